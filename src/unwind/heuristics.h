// Rules for code that has no call frame information, read off its instructions: the PLTs of lld and
// mold, signal trampolines, entry points, and functions whose frame is not yet or no longer set.
#pragma once

#include "unwind/rule.h"

struct binary;

// Each gives RULE_UNKNOWN if the instruction at `offset`, the next to run, is none that it knows.
struct rule heuristic_signal_return(const struct abi *abi, struct binary *binary, uint64_t offset,
				    struct rule_store *store);
struct rule heuristic_frameless(const struct abi *abi, struct binary *binary, uint64_t offset,
				struct rule_store *store);

// For a return address in code that never returns: whether that code has just cleared the frame
// pointer, which is how every C library's clone() marks a new thread's first frame.
bool heuristic_starts_thread(const struct abi *abi, struct binary *binary, uint64_t offset);

// Whether the offset lies in the few instructions at which the kernel starts a program.
bool heuristic_is_entry(struct binary *binary, uint64_t offset);
