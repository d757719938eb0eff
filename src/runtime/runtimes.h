// Gives samples the frames of Python and Java, and has Node name its code. Unless a function says
// otherwise, it is for the thread that unwinds.
#pragma once

#include "binary/binaries.h"
#include "host/bpf/hooks.h"
#include "tasks/space.h"
#include "unwind/unwind.h"

// All of it outlives the runtimes, and all but the pool may be filled in until runtimes_start().
struct runtimes_options {
	struct binaries *pool;
	bool wants_frames;	      // Stacks are unwound while recording.
	const struct hooks *hooks;    // NULL without any.
	const struct programs *waits; // The BPF programs that time them, or NULL.
	bool has_unhooked_samples;
	size_t cpu_count;
};

struct runtimes;

struct runtimes *runtimes_create(const struct runtimes_options *options);
void runtimes_destroy(struct runtimes *runtimes); // Accepts NULL.

// The environment for a command, for g_strfreev().
char **runtimes_prepare(struct runtimes *runtimes, char *const *command);
// Returns once what is known of the command or the targets can be sampled.
void runtimes_start(struct runtimes *runtimes);

// From any thread.
void runtimes_mapped(struct runtimes *runtimes, int32_t pid, const struct mapping *mapping);
// Call it after the process's JIT files have been read.
void runtimes_exited(struct runtimes *runtimes, int32_t pid);
// Call it before each batch of samples. `lead` is that of their clock over CLOCK_MONOTONIC.
void runtimes_attend(struct runtimes *runtimes, uint64_t lead);
// A thread of the process has been waiting since this time on the monotonic clock, and is reported
// as of then.
void runtimes_note_waiting(struct runtimes *runtimes, int32_t pid, uint64_t time);
// See runtime.h.
bool runtimes_are_urgent(const struct runtimes *runtimes);
void runtimes_forget_binaries(struct runtimes *runtimes);

// Whether the process has a runtime whose frames are wanted. Takes NULL for `runtimes`.
bool runtimes_are_in(struct runtimes *runtimes, const struct space *space);
// The same from any thread, while no other call is under way; false where it is not yet known.
bool runtimes_known_in(const struct runtimes *runtimes, const struct space *space);

// As unwind_sample(), with the frames of the process's runtime. The chain lasts until the next
// call.
void runtimes_unwind(struct runtimes *runtimes, struct unwinder *unwinder,
		     const struct space *space, struct perf_sample *sample);

// For g_free(); NULL when there is no more to tell.
char *runtimes_take_notice(struct runtimes *runtimes);
