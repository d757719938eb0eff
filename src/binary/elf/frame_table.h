// Call frame information that is safe to give to libdw.
//
// libdw takes 16 bytes for every register up to the highest that a rule names, and again for each
// remembered state, so a few hostile bytes would cost gigabytes.
#pragma once

#include "binary/elf/image.h"

// These add nothing if the table asks for more than any real one. That of a 32-bit file is read as
// a 64-bit one, which suits only the relative addresses of .eh_frame.
void image_add_eh_frame(struct image *image, struct elf_file *file);
void image_add_debug_frame(struct image *image, struct elf_file *file);
// As .eh_frame.
void image_add_frame_bytes(struct image *image, uint64_t address, GBytes *bytes);
