// The interned model of a recording. Samples that agree in everything but time are one entry, and
// each distinct address is named once. Ids index the arrays here, and neither they nor any order
// depend on the number of threads. Strings are clean text and equal ones share a pointer.
// A loaded profile is read-only: any number of threads may query it. Read it through query/view.h.
#pragma once

#include "base/index.h"
#include "perfdata/record_stream.h"
#include "profile/counters.h"
#include "profile/frames.h"
#include "profile/quality.h"
#include "sample/context.h"
#include "sample/skid/skid.h"
#include "tasks/tasks.h"

// What one entry's samples are.
enum profile_mode {
	PROFILE_SAMPLES,
	PROFILE_BRANCHES, // Each taken branch, at its source.
	PROFILE_BLOCKS,	  // Each straight run between two taken branches, at its start.
	PROFILE_MEMORY,	  // Each access, weighted by its latency.
};

#define PROFILE_MOST_FIELDS 8

// A zeroed one gives a flat profile of everything.
struct profile_options {
	enum profile_mode mode;
	bool callers;	     // Keep whole stacks. Without it a stack is its leaf.
	bool inlines;	     // Inlined functions are frames of their own.
	bool lines;	     // Frames have a file and a line.
	bool keep_samples;   // Fill `samples`.
	bool keep_reads;     // A live profile has whole counter series, of what has not faded.
	bool name_addresses; // Let profile_frame_at() name branch ends and data addresses.
	// Name the addresses of callers and branches too, kept or not, for profile_store_names().
	bool name_everything;
	bool ignore_tasks;   // Entries have no comm, pid, tid or CPU, so new tasks add none.
	bool branch_history; // A stack is the latest branches, and then the callers.
	bool by_cycles;	     // Branches and blocks weigh their cycles instead of 1.
	bool fix_ip;
	bool interpreter_frames; // The native code that runs Python or Java is not folded away.
	bool splits_core_types;	 // The parts of one event on a hybrid CPU stay events of their own.
	bool wall;		 // Waits join the clock's event, as "wall-time".
	bool keeps_own_softirqs; // Those that a task runs on its own way are its kernel time.
	enum skid_policy skid;
	unsigned int max_stack; // Frames kept from the leaf on; 0 for all.
	unsigned int threads;	// 0 for one per CPU.
	bool show_progress;

	struct selection selection; // Borrowed for the profile's life, as the strings are.
	const char *where;	    // "COUNTER > VALUE"
	const char *weigh_by;	    // A counter to share out among the samples.

	// What labels the entries, beside their waits. Fields are "NAME" or "EVENT.NAME".
	const char *fields[PROFILE_MOST_FIELDS];
	bool cgroups, command_lines;
	uint64_t time_quantum;
	const char *weight_field; // Its value replaces the period.
};

enum ip_precision {
	IP_INEXACT,
	IP_REPAIRED,
	IP_EXACT,
	IP_PRECISION_COUNT
};

// "inexact", "repaired", "exact" and NULL.
extern const char *const ip_precision_names[];

// What the other modes know of an entry.
struct profile_detail {
	uint64_t data_address, data_source;
	uint64_t weight; // A latency, or the cycles since the branch before.
	uint32_t site;	 // Private: the branch's target, the block's end, the data or the waker.
	uint32_t mispredicted; // 0 unknown, 1 no, 2 yes.
};

// The machine that samples came from, and what its agent was told about it.
struct profile_source {
	const char *host;
	const char **labels; // "NAME=VALUE", sorted, and NULL. Equal ones share a pointer.
};

// What only some samples have, or few readers want. Texts are NULL where there is none.
struct profile_labels {
	const char *waker, *cgroup, *unit, *command_line;
	const struct profile_source *source; // NULL in a profile of one recording.
	uint64_t wait_reason;
	uint64_t time; // Where its quantum starts.
	struct field_value {
		const char *text; // NULL for a number.
		int64_t number;
	} fields[PROFILE_MOST_FIELDS];
};

enum {
	TASK_UNNAMED = 1, // No record names it, so its comm is ":TID", as in perf.
	TASK_IDLE = 2,	  // It was one of the idle threads of the profile that it came from.
};

// Everything about an entry but its stack.
struct profile_origin {
	const char *comm; // The task's.
	const char *irq;  // The interrupt that a tracepoint's record names, or NULL.
	int32_t pid, tid, cpu;
	uint16_t event, part; // The event that it is shown under, and the one that sampled it.
	struct context_facts facts;
	uint16_t marks; // enum sample_mark
	uint8_t precision;
	uint8_t task_flags;
	struct profile_detail detail;
	uint64_t labels; // 0 is the empty set.
};

struct profile_execution {
	const char *irq;    // "NET_RX"; NULL outside interrupts.
	const char *entity; // "[softirq:NET_RX]"; NULL outside interrupts.
	uint32_t context;
	uint16_t own_sites, is_own_softirq;
};

struct profile_entry {
	uint32_t origin, stack;
	uint64_t samples, period;
	uint32_t execution;
};

struct profile_sample {
	uint64_t time, period;
	uint64_t position; // Of its record in the stream. With a group read that is the leader's.
	uint64_t wait_end; // Of a wait, which is sampled later.
	uint32_t entry;
	uint32_t count; // 1, but in a store, which sums up the like samples of an interval.
};

struct profile_event {
	char *name;
	const struct perf_event_attr *attr;
	bool has_callers;	      // False where callchains only serve to tell contexts apart.
	struct event_quality quality; // Of all its parts. A part has none of its own.
	uint16_t whole;	 // The event that it is shown under: itself, or the first of its parts.
	char *core_type; // Its PMU on a hybrid CPU, or NULL.
	uint64_t own_period;
};

// What a profile that was merged from intervals stands for.
struct profile_coverage {
	bool is_stored;		// Its times are nanoseconds since the epoch.
	uint64_t resolution_ns; // The longest time that one of its samples sums up.
	uint64_t step_ns;	// Its samples' times are multiples of this.
	size_t host_count;
	// Summed over the sources: from the first interval to the last, in intervals, and dropped.
	uint64_t spanned_ns, covered_ns, dropped_ns;
	uint64_t dropped_samples;
};

struct profile {
	const struct recording *recording; // The description, without records.
	struct binaries *binaries;	   // NULL in a profile of an aggregate.
	struct error *names_warning;	   // Or NULL.
	struct profile_options options;
	struct profile_event *events; // As in the recording, dummies too.
	size_t event_count;
	uint64_t first_time, last_time; // Of the recording's samples.
	uint64_t unreadable_records;	// Malformed, or of no known event.

	SET(struct profile_dso) dsos;
	SET(struct profile_function) functions;
	VEC(struct profile_frame) frames;
	SET(struct profile_labels) labels;
	SET(struct profile_origin) origins;
	SET(struct profile_execution) executions;
	VEC(struct profile_entry) entries;
	VEC(const char *) entry_labels;	    // After profile_label_samples().
	VEC(struct profile_sample) samples; // In time order, with keep_samples.

	// Only where it was made from an aggregate, and so has no single samples.
	struct profile_coverage *coverage;
	GHashTable *idle_threads; // The ids of those that only wait for work.
	// The time in all threads' samples, and what polling missed of the lives of new threads.
	uint64_t thread_ns, unpolled_ns;

	struct counter_series *counters; // Within the selection.
	size_t counter_count;
	double where_threshold; // The rate that `where` came to.
	// With weigh_by: the counter, and each entry's estimated part of it.
	struct counter_series weighed;
	double *counter_shares;

	struct stacks *stacks;	 // Private to profile/, the view and its subtrees.
	struct builder *builder; // Private to profile/.
};

// Whether the event's samples have stacks that are meant to be shown.
bool event_has_callers(const struct recording *recording, size_t event);

// The clock whose samples, with the waits, make up wall time; or NULL.
const struct recorded_event *recording_wall_clock(const struct recording *recording);
bool recording_has_waits(const struct recording *recording);

// A profile and its pool of binaries, which is made with `names` and what the recording says. It
// needs nothing of the stream afterwards.
struct error *profile_load(struct record_stream *stream, const struct binaries_options *names,
			   const struct profile_options *options, struct profile **ret);

// The same a window at a time, for a reader that cannot wait for the end. Each step adds the
// samples that have been read and are settled. The one in which the stream has ended finishes the
// profile; after another it takes profile_update() to be queried.
struct error *profile_start_loading(struct record_stream *stream,
				    const struct binaries_options *names,
				    const struct profile_options *options, struct profile **ret);
struct stream_mark profile_load_window(struct profile *profile, struct record_stream *stream);
// After a step: a binary whose names are needed and may yet come, or NULL. Read all before the
// next.
const struct binary *profile_awaited_binary(const struct profile *profile);

void profile_destroy(struct profile *profile); // Accepts NULL.
DEFINE_CLEANUP(struct profile, profile_destroy)

// A live profile takes whole records in time order, notes too, instead of a stream.
// It keeps no samples, and without keep_reads only how its counters' reads went. Query it only
// right after profile_update(), from the thread that feeds it; feeding and decaying void every id,
// string and view. `tasks` are those that the recorder keeps up to date, or NULL for its own.
struct profile *profile_create_live(struct recording *description, struct binaries *binaries,
				    struct tasks *tasks, const struct profile_options *options);
void profile_feed(struct profile *profile, const void *records, size_t size);
// With the recorder's tasks, samples come this way.
void profile_add_sample(struct profile *profile, size_t event, struct perf_sample sample,
			const struct task_state *task);
void profile_update(struct profile *profile);
// With `where`: judges the intervals between the reads fed so far. Samples can then be fed up to
// `ret_until`; later ones would count as not selected.
struct error *profile_choose_intervals(struct profile *profile, uint64_t *ret_until);
// Multiplies every entry by `keep` and frees what fades away; 0 starts afresh.
void profile_decay(struct profile *profile, double keep);
// Forgets the samples, the notes and what was counted, and keeps the tasks and their mappings.
void profile_restart(struct profile *profile);
// Tells the pool which binaries are still needed; see binaries_sweep().
void profile_mark_binaries(const struct profile *profile);
// After a sweep that freed some.
void profile_forget_binaries(struct profile *profile);

// With keep_samples and without weigh_by: splits the entries so that the samples of each have one
// label. There is a label for each sample, clean text or NULL. Views of the profile are void.
void profile_label_samples(struct profile *profile, const char *const *labels);

// Whether waits are among the samples that are shown under the event.
bool profile_event_has_waits(const struct profile *profile, size_t event);

// The name that the origin's thread had last.
const char *profile_last_comm(const struct profile *profile, const struct profile_origin *origin);
// The sample's task at its moment.
struct task_state profile_task_of(const struct profile *profile,
				  const struct profile_sample *sample);
// With name_addresses: the frame, not inlined, of an address that a sample holds, or NO_FRAME.
uint32_t profile_frame_at(const struct profile *profile, const struct task_state *task,
			  uint64_t time, uint64_t address);

// Why some of its code has no name, and the remedy.
const char *profile_why_unnamed(const struct profile_dso *dso);

// With name_everything: the trailer that lets any reader name this recording's addresses.
GBytes *profile_store_names(const struct profile *profile);

static inline bool profile_is_stored(const struct profile *profile)
{
	return profile->coverage && profile->coverage->is_stored;
}

static inline const struct profile_function *profile_function_of(const struct profile *profile,
								 uint32_t frame)
{
	return &profile->functions.items[profile->frames.items[frame].function];
}

static inline const struct profile_dso *profile_dso_of(const struct profile *profile,
						       uint32_t frame)
{
	return &profile->dsos.items[profile_function_of(profile, frame)->dso];
}
