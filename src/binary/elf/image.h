// A small ELF file in memory, made of chosen sections, for libdw to read.
//
// Given the real file, libdw would decompress every debug section whether needed or not, and would
// open the files that it names by itself, with our rights, and map them. Given an image it cannot.
#pragma once

#include "binary/elf/elf_file.h"

struct image;

// `model` gives the machine. NULL if it is of the other byte order.
struct image *image_create(const struct elf_file *model);
struct image *image_create_like(const struct image *model); // Empty.
struct image *image_create_for(uint16_t machine);
void image_destroy(struct image *image); // Accepts NULL.

// Takes over `bytes`, which are not copied. Does nothing if they are NULL or empty.
void image_add(struct image *image, const char *name, uint64_t address, GBytes *bytes);
void image_add_section(struct image *image, struct elf_file *file, const char *name);

// The bytes that were added under a name, or NULL.
GBytes *image_bytes(const struct image *image, const char *name);

// Call once, after adding. The result belongs to the image, and is NULL if nothing was added.
Elf *image_finish(struct image *image);
