// What a language's runtime gives the recorder. To add one, fill in a struct runtime and list it in
// runtimes.c. Every function but `create` and `destroy` may be NULL.
#pragma once

#include "runtime/runtimes.h"

struct runtime {
	void *(*create)(struct runtimes *owner);
	void (*destroy)(void *state);

	// Before the command is forked. `program` is its file's name, or its interpreter's.
	void (*prepare)(void *state, const char *program, char *const *command,
			char ***environment);
	// Returns once the processes that it has been told of can be sampled.
	void (*settle)(void *state);
	// For each executable file that a process maps, from any thread, as soon as that is known.
	void (*mapped)(void *state, int32_t pid, const struct mapping *mapping);
	void (*exited)(void *state, int32_t pid);
	// Several times a second, and before the waits that have not ended are reported.
	void (*attend)(void *state);
	void (*waits)(void *state, int32_t pid, uint64_t time);

	// The next two are for the samples of a process that maps a binary which this one accepts.
	// `home` is that mapping.
	bool (*accepts)(void *state, struct binary *binary);
	// Follows one frame of the code that it generates; see struct generated_code.
	size_t (*step)(void *state, int32_t pid, const struct mapping *home,
		       struct generated_step *step);
	// Adds its frames to a chain that has been unwound. The sample's time is CLOCK_MONOTONIC.
	void (*amend)(void *state, const struct mapping *home, struct perf_sample *sample);

	// Whether samples should come sooner: they need the memory of a process that may soon end.
	bool (*is_urgent)(const void *state);
};

extern const struct runtime python_runtime, hotspot_runtime, node_runtime;

const struct runtimes_options *runtimes_options(const struct runtimes *runtimes);
// From any thread. The user is told each text once.
void runtimes_notice(struct runtimes *runtimes, const char *format, ...) PRINTF_LIKE(2, 3);

// What turns the link-time addresses of a mapped file into the process's.
bool mapping_load_bias(const struct mapping *mapping, uint64_t *ret);
