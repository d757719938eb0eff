// Where the branches of an x86 binary can land; private to repair/.
#pragma once

#include "disasm/disasm.h"
#include "tasks/space.h"

struct branch_targets;

struct branch_targets *branch_targets_create(void);
void branch_targets_destroy(struct branch_targets *branch_targets);

// Whether a branch that the filter leaves out could land on this offset of the mapping's binary.
// True whenever that cannot be ruled out. The instruction before the offset is no call.
bool branch_targets_include(struct branch_targets *branch_targets,
			    struct disassembler *disassembler, const struct mapping *mapping,
			    uint64_t offset, uint64_t filter);
