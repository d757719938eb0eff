// Fills the tables by which BPF walks stacks, from the rules that our own walk follows. Code is
// compiled a window at a time, when a sample first needs it, and shared by all processes that map
// it.
#pragma once

#include "host/bpf/walk_layout.h"
#include "tasks/space.h"
#include "unwind/abi.h"

// The memory is the kernel's, which reads it meanwhile.
struct kernel_tables {
	const struct abi *abi;
	struct walk_row *rows;
	struct walk_window *windows;
	uint32_t row_count;
};

// Makes sure that the address has its rows.
void kernel_tables_cover(struct kernel_tables *tables, const struct space *space, uint64_t address);
// From now on, a stack with this address is left to user space.
void kernel_tables_distrust(struct kernel_tables *tables, const struct space *space,
			    uint64_t address);
void kernel_tables_empty(struct kernel_tables *tables);

void kernel_tables_describe(const struct space *space, struct walk_process *ret);
