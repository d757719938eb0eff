// Why a thread waits, from the names of the kernel's functions that it waits in.
#pragma once

#include "sample/context.h"

// Recordings hold these numbers.
enum wait_reason {
	WAIT_OTHER,
	WAIT_SLEEP,
	WAIT_LOCK,
	WAIT_DISK,
	WAIT_PIPE,
	WAIT_SOCKET,
	WAIT_POLL,
	WAIT_CHILD,
	WAIT_FAULT,
	WAIT_CPU,
	WAIT_REASON_COUNT,
};

// A number that is no reason is "other".
const char *wait_reason_name(unsigned int reason);
enum wait_reason wait_reason_in(const char *function);

// Frames are leaf first.
enum wait_reason wait_reason_of(const struct kernel_frame *frames, size_t count);
// How many frames from the leaf on are the sampler's and the scheduler's, and say nothing of the
// wait. For a thread that was preempted in its own code, that is all of them.
size_t wait_frames_of_scheduler(const struct kernel_frame *frames, size_t count);

// By the name of its file. The loader and the vDSO count too.
bool is_c_library(const char *name);
