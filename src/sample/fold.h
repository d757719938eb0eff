// Leaves out the native code that only runs a language's own functions.
#pragma once

#include "base/vec.h"
#include "sample/chain.h"
#include "tasks/space.h"

typedef VEC(uint64_t) address_list;

// For a chain that has runtime frames. The new one points into `room`.
void chain_fold_interpreter(struct chain *chain, const struct space *space, address_list *room);
