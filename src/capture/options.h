// What a capture samples and where its records go. Zero is the default of every field. Strings and
// arrays are borrowed for the life of the capture.
#pragma once

#include "events/request.h"
#include "host/process/signals.h"
#include "host/process/target.h"
#include "sample/skid/skid.h"

struct profile;
struct profile_options;

// When --switch-output closes one file and begins the next.
struct rotation {
	bool is_enabled; // Then also on SIGUSR2, which `signals` must catch.
	uint64_t size, interval_ns;
	uint64_t max_files; // Older ones are deleted; 0 keeps all.
};

// The flight recorder.
struct retention {
	uint64_t length_ns; // 0 without one.
	uint64_t most_bytes;
};

enum unwind_place {
	UNWIND_WHERE_CHEAPER,
	UNWIND_IN_KERNEL,
	UNWIND_IN_USER_SPACE,
	UNWIND_IN_BOTH, // To compare them. The samples are those of user space.
};

// When sampling is on. Tasks and mappings are followed all along.
struct schedule {
	bool starts_off;
	size_t count;
	uint64_t turns_ns[64]; // Since the start: sampling goes on, off, on ...
};

// All of it lasts for the call that gets it.
struct finished_file {
	const char *path; // NULL with `profiling`.
	int fd;
	uint64_t size;
	const struct profile *profile; // What a reader will see in it; NULL with `no_names`.
};

struct capture_output {
	const char *path; // "-" is standard output. NULL needs `deliver` or `profiling`.
	int compression_level;
	bool timestamp_name;	  // Append the time to the file's name.
	bool no_names, no_caches; // Store no names in the file; write no cache outside it.
	bool unbuffered;	  // Write records as soon as their order is certain.
	uint64_t max_size;	  // End the run at about this many bytes.
	struct rotation rotation;
	struct retention retention;
	const GPtrArray
		*triggers; // "COUNTER > VALUE", or NULL. Each rotates, or dumps what is retained.
	const char *const *command_line; // Ours, for the file's header.

	// Whole records and notes in time order, several times a second; they last for the call.
	void (*deliver)(void *context, const void *records, size_t size);

	// Makes a profile of each rotation's records, and no file.
	const struct profile_options *profiling;

	// A file, a pipe or such a profile is complete. May be NULL.
	void (*finished)(void *context, const struct finished_file *file);
};

struct capture_options {
	// The capture fills in the purpose, the scope and what unwinding and the filters need.
	struct plan_request request;
	bool plan_only; // Nothing will run, so the plan may be for another machine.

	// With a command and none of the others, the command is sampled. Beside one of them it only
	// sets how long the run lasts.
	char *const *command;
	int command_output_fd; // See struct workload_options.
	struct target_request target;
	const char *cpus; // -C
	bool all_cpus;

	enum skid_policy skid;
	unsigned int contexts; // Those to keep, a bit for each; 0 keeps all.
	bool raw_stacks;       // Write the stack copies instead of unwinding them.
	enum unwind_place unwind_place;
	bool no_runtime_frames;
	bool no_bpf_events;
	// Binaries are opened in their turn, and not the moment that they are mapped. That spares
	// several wake-ups for each process, and misses the files that are gone within 0.2 s.
	bool holds_lazily;
	bool command_lines;
	bool keeps_own_softirqs; // To `contexts`, those that a task runs on its own way are
				 // `kernel`.
	const char *vmlinux;

	uint64_t read_interval_ns; // The default is 10 ms.
	struct schedule schedule;
	uint64_t timeout_ns;
	const char *control; // See control_open().
	size_t ring_size;    // In bytes, for each CPU.
	int realtime_priority;

	struct capture_output output;
	struct signals *signals; // These end the run. NULL leaves signals to the caller.

	// One line for the user, such as a fallback or a lost CPU. May be NULL.
	void (*notify)(void *context, const char *line);
	void *context; // For the callbacks, which run on the thread that called into the capture.
};
