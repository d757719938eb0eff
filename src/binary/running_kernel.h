// The code of the kernel that runs on this machine.
#pragma once

#include "binary/identity.h"

struct binary_id running_kernel_build_id(void);

// Calls `visit` with what an MMAP2 record should say of the kernel's text
// ("[kernel.kallsyms]_text", with its build id), and then of each module ("[ext4]"). Calls it not
// at all if addresses are hidden from this user. Takes well under a millisecond.
void running_kernel_mappings(void (*visit)(const struct binary_identity *mapping, void *context),
			     void *context);

// Calls `visit` with what a KSYMBOL record should say of each function of the BPF programs that
// were loaded after `last_id`, which it advances. Only a user with CAP_SYS_ADMIN sees any.
void running_bpf_functions(uint32_t *last_id,
			   void (*visit)(const struct binary_identity *function, void *context),
			   void *context);
