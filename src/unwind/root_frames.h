// What well-known functions say about a stack that could not be followed to a marked root.
#pragma once

#include "tasks/space.h"

// Whether the frames, innermost first, end in start-up code. Such code often has neither frame
// pointers nor a mark of the root, yet nothing of the program is missing.
bool root_frame_ends_stack(const struct space *space, const uint64_t *frames, size_t count);

// For a task in the kernel whose stack could not be read: whether that is because it entered from
// `pc` to exec or exit, and so has no user stack any more.
bool root_frame_gave_up_memory(const struct space *space, uint64_t pc);
