// Compiles a row of a binary's call frame information, or of Go's own table, to a rule.
#pragma once

#include "binary/code.h"
#include "unwind/rule.h"

struct rule go_rule(const struct abi *abi, const struct go_frame *frame, struct rule_store *store);

// RULE_UNKNOWN if neither .eh_frame nor .debug_frame has a usable row for the offset.
struct rule cfi_rule(const struct abi *abi, struct binary *binary, uint64_t offset,
		     struct rule_store *store);

// The same from the table that the binary has for all of its code, with the offset up to which the
// rule holds. That is at least the next.
struct rule cfi_row(const struct abi *abi, struct binary *binary, uint64_t offset,
		    struct rule_store *store, uint64_t *ret_end);
