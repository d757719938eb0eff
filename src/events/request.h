// What the user asks to measure. Zero is the default of every field. Strings are borrowed, and
// only for the duration of plan_create().
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "base/vec.h"

// One -e, with the --filter that follows it. As in perf, the filter belongs to the list's last
// event, or to all that its wildcard matches.
struct event_selection {
	const char *list;
	const char *filter;
};

typedef VEC(struct event_selection) event_selection_list;

enum plan_purpose {
	PLAN_SAMPLING,
	PLAN_COUNTING
};

enum plan_scope {
	SCOPE_WORKLOAD, // A command that waits to exec.
	SCOPE_THREADS,	// -p, -t, -u
	SCOPE_CPUS,	// -a, -C, -G
};

enum call_graph_mode {
	CALL_GRAPH_NONE,
	CALL_GRAPH_FP,
	CALL_GRAPH_UNWIND,
	CALL_GRAPH_LBR
};

// A record holds at most 64 KB.
#define CALL_GRAPH_MAX_STACK_SIZE 65528

struct call_graph {
	enum call_graph_mode mode;
	uint32_t stack_size; // Bytes of stack to copy; 0 takes the request's `default_stack_size`.
	uint16_t max_stack;  // Frames; 0 is the kernel's limit.
};

enum precise_conflict {
	CONFLICT_BEST_EFFORT,
	CONFLICT_DOWNGRADE,
	CONFLICT_ERROR
};

enum context_need {
	CONTEXT_WANTED,	  // Collect kernel callchains where that is allowed and costs no batching.
	CONTEXT_UNWANTED, // --no-context
	CONTEXT_REQUIRED, // --context, --no-irq
};

enum wait_sampling {
	WAITS_UNWANTED,
	WAITS_TIMED,  // By BPF programs.
	WAITS_POLLED, // Through /proc.
};

struct plan_request {
	enum plan_purpose purpose;
	enum plan_scope scope;
	// With none, sampling takes cycles or cpu-clock. Counting has no default.
	const struct event_selection *selections;
	size_t selection_count;
	bool no_inherit;
	bool leaves_out_cpus; // The target may run where it is not sampled.
	bool start_disabled;  // -D, --control: no enable_on_exec, the caller enables the events.
	bool all_user, all_kernel;
	bool splits_core_types; // On a hybrid CPU, each type of core has counters of its own.

	// The rest is for sampling.
	const char *read_events; // --read; join several with commas.
	uint64_t frequency;	 // -F; UINT64_MAX is "max".
	uint64_t period;	 // -c
	bool strict_frequency;
	struct call_graph call_graph;
	uint32_t default_stack_size;
	uint64_t unwind_registers; // The user registers that the unwinder needs.
	bool kernel_callchains, user_callchains;
	uint64_t branch_filter; // -j; -b is PERF_SAMPLE_BRANCH_ANY.
	enum precise_conflict precise_conflict;
	bool large_pebs;
	bool data_addresses; // -d
	bool weights;	     // -W
	// PERF_SAMPLE_* bits of the flags that add one field each: -R, -P, --phys-data and so on.
	uint64_t extra_fields;
	uint64_t user_registers, interrupt_registers; // --user-regs, -I
	enum context_need contexts;
	bool exclude_idle;
	enum wait_sampling waits;
	bool in_cgroups;	  // -G
	bool clock_may_take_cpus; // With timed waits; see `is_filtered`.
	bool no_skid_attribution; // --skid drop or keep
	const char *clock;	  // -k
	bool switch_events, namespaces, cgroups;
};

// The arguments of --call-graph, -j and --precise-conflict.
struct error *call_graph_parse(const char *text, struct call_graph *ret);
struct error *branch_filter_parse(const char *text, uint64_t *ret);
struct error *precise_conflict_parse(const char *text, enum precise_conflict *ret);
// A branch filter as -j spells it. The caller frees it.
char *branch_filter_format(uint64_t filter);
// The kernel's name, in lower case, of one PERF_SAMPLE_BRANCH_* or PERF_SAMPLE_* bit.
const char *branch_bit_name(uint64_t bit);
const char *sample_field_name(uint64_t bit);
