// What one build of CPython says of itself.
#pragma once

#include "binary/binary.h"
#include "host/bpf/python_layout.h"

struct python_build {
	enum {
		PYTHON_NONE,
		PYTHON_UNKNOWN, // It is an interpreter, of a version or kind that we cannot read.
		PYTHON_KNOWN,
	} kind;
	struct python_process at_link_time;
	uint64_t evaluator, evaluator_size; // The function that runs Python frames.
};

// Cheap enough to ask of every binary.
bool python_may_be_in(struct binary *binary);
struct python_build python_build_of(struct binary *binary);
