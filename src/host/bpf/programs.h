// The one door to libbpf: loads a set of the BPF programs that are built in, and reaches its maps.
// Whatever is attached goes with the set, or with the process.
#pragma once

#include "base/error.h"

enum program_set {
	PROGRAMS_OF_ACCOUNTING,
	PROGRAMS_OF_WAITS,
	PROGRAMS_OF_HOOK,
	PROGRAMS_OF_PYTHON,
	PROGRAMS_OF_WALK,
};

struct map_size {
	const char *map; // NULL ends a list.
	uint32_t entries;
};

struct programs_request {
	enum program_set set;
	// The set's one constant, so that the verifier removes the branches that it rules out.
	const void *settings;
	size_t settings_size;
	const struct map_size *map_sizes; // This and the rest may be NULL.
	// Where it has a map of that name, it takes the other set's.
	const struct programs *shares_maps_of;
	const char *const *left_out; // Programs that are not to be loaded, and NULL.
};

struct programs;

// NULL if this build and this kernel can run BPF programs, whoever asks.
struct error *programs_check_support(void);
// An error names the privilege or the kernel feature that is missing.
struct error *programs_load(const struct programs_request *request, struct programs **ret);
void programs_close(struct programs *programs); // Accepts NULL.
struct error *programs_explain(struct error *err);

// These return 0 or a negative errno; -ENOENT where the kernel has no such place. A program
// with typed arguments names its tracepoint itself, and takes NULL.
int programs_attach(struct programs *programs, const char *program, const char *tracepoint);
int programs_attach_kprobe(struct programs *programs, const char *program, const char *function);
// Attaches each program whose section names a tracepoint.
struct error *programs_attach_all(struct programs *programs,
				  bool (*is_required)(const char *tracepoint));
// Runs a program with one argument on a CPU, or for -1 on this one. Returns its result if it can.
int programs_run(const struct programs *programs, const char *program, uint64_t argument, int cpu);

// Runs an iterator to its end, and appends what it writes. Returns 0 or a negative errno.
int programs_iterate(const struct programs *programs, const char *program, GByteArray *out);

// The memory of an array that can be mapped; ".bss" holds the variables. NULL if that fails.
void *programs_map_memory(struct programs *programs, const char *map);
int programs_map_set(const struct programs *programs, const char *map, const void *key,
		     const void *value);
int programs_map_get(const struct programs *programs, const char *map, const void *key, void *ret);
void programs_map_delete(const struct programs *programs, const char *map, const void *key);
// Puts a program into an array of programs, which may be another set's.
int programs_chain(const struct programs *to, const char *map, uint32_t slot,
		   const struct programs *from, const char *program);
int programs_descriptor(const struct programs *programs, const char *program);

// The ring buffer "reports". The second passes what is in it to the function that the first was
// given.
bool programs_open_reports(struct programs *programs,
			   int (*take)(void *context, void *data, size_t size), void *context);
void programs_consume(struct programs *programs);
// Whether any process has loaded a program for kprobes or plain tracepoints.
bool programs_trace_kernel(void);

// For a hash with keys of up to 8 bytes.
void programs_map_clear(const struct programs *programs, const char *map);
