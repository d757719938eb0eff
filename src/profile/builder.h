// How a profile is built; private to profile/.
//
// Mappings are replayed first, so that a sample can be resolved against its own moment. Then any
// thread decodes any chunk into a batch, and batches are merged in the order of the file. Last,
// each distinct site is named and each entry classified.
#pragma once

#include "perfdata/trace_format.h"
#include "profile/address_cache.h"
#include "profile/profile.h"
#include "sample/fold.h"
#include "sample/rules.h"
#include "sample/trace_context.h"
#include "tasks/tasks.h"

// A decoded sample, or one counter, branch or block of one, that waits to be merged.
struct pending_sample {
	struct profile_origin origin;
	struct profile_sample sample; // With a read id, `period` is the counter's running total.
	uint64_t read_id;
	uint64_t whole_period; // Before --time or a weight changed it.
	// For its labels. They point into the record.
	const struct wait_details *wait;
	const uint8_t *raw;
	uint64_t cgroup;
	uint32_t raw_size;
	uint16_t record_event; // With a group read, the leader.
	uint32_t stack;	       // In the batch.
	enum fate {
		FATE_KEPT,
		FATE_UNSELECTED,
		FATE_SKID_DROPPED,
		FATE_NOTHING_TO_KEEP
	} fate;
	bool is_read, skidded, flagged_exact, has_labels, lacks_weight;
	struct named_interrupt interrupt;
	bool is_repeat; // Another branch or block of the sample before.
};

struct batch {
	VEC(struct pending_sample) pending;
	struct stack_batch stacks;
	uint64_t unreadable;
};

// One thread's tools.
struct decoder {
	const struct profile *profile;
	struct batch batch;
	struct task_state task; // Of the last sample.
	int32_t task_pid, task_tid;
	struct sample_rules *rules;
	address_list folded;
	struct address_cache addresses;
};

struct last_read {
	struct read_key {
		uint64_t id;
		int64_t tid;
	} key;
	uint64_t value;
};

// The periods of one event's samples in one interval of the weighed counter.
struct interval_load {
	struct load_key {
		uint32_t event, interval;
	} key;
	uint64_t period;
};

struct thread_time {
	int64_t tid;
	uint64_t all_ns, busy_ns, blocked_ns, waits;
};

struct thread_life {
	int64_t tid;
	uint64_t born;	   // 0 once it has ended.
	uint64_t lived_ns; // By all the threads that have had the id.
};

struct throttling {
	uint64_t stream_id;
	uint64_t since; // 0 while it runs.
};

// The fields that the options name, as one event has them, or NULL.
struct event_fields {
	const struct trace_field *labels[PROFILE_MOST_FIELDS], *weight;
};

struct builder {
	struct tasks *tasks;
	struct recording *live; // The description of a live profile.
	bool owns_binaries, owns_tasks, has_final_names;
	bool timed; // Records carry times; otherwise only their order tells.
	pthread_mutex_t sites_lock;
	struct decoder **decoders;
	unsigned int thread_count;

	struct counter_series where;
	VEC(bool) where_passes; // By interval.
	SET(struct interval_load) interval_loads;
	SET(struct last_read) last_reads;
	SET(struct throttling) throttlings;
	bool has_waits;
	SET(struct thread_time) thread_times; // With waits.
	SET(struct thread_life) thread_lives; // With polled ones, of the threads that were born.
	struct trace_contexts *trace_contexts;
	GHashTable *interrupt_names;  // Of devices, by number.
	struct trace_format *formats; // These two are by event, or NULL.
	struct event_fields *fields;
	GHashTable *cgroups; // struct known_cgroup by id.
	bool labels_every_sample;
	struct event_quality *counted;		 // What the records themselves show, by event.
	GStringChunk *strings, *lasting_strings; // The second outlive a decay.
	size_t classified_entries;
	uint64_t next_forgetting;
};

// build.c
struct profile *profile_create(const struct recording *recording, struct binaries *binaries,
			       struct tasks *tasks, const struct profile_options *options);
struct decoder *builder_decoder(struct profile *profile, unsigned int worker);
// Makes the series anew, from all the reads that the recording holds.
void gather_counters(struct profile *profile);
// For when what they know of binaries is void.
void builder_drop_decoders(struct builder *builder);
// Moves the interned tables and their strings out, and starts empty ones.
struct profile profile_take_tables(struct profile *profile, GStringChunk **strings);
void profile_free_tables(struct profile *profile, GStringChunk *strings);
// Takes a record that is no sample.
void builder_replay(struct profile *profile, const struct perf_event_header *record, uint64_t time);

// The time by which a record is ordered against mappings.
static inline uint64_t builder_moment(const struct profile *profile, uint64_t position,
				      uint64_t time)
{
	return profile->builder->timed ? time : position;
}

// stored_names.c
struct error *binaries_of_recording(const struct recording *recording,
				    struct binaries_options options, struct binaries **ret);
// Gives the pool what the recording has said of names so far.
void update_binaries(struct profile *profile, bool is_arriving);

// wholes.c
// Sets each event's `whole` and `core_type`, and renames those that have parts.
void join_parts(struct profile *profile);

// decode.c
// `sample` is changed.
void decoder_take(struct decoder *decoder, size_t event, struct perf_sample *sample,
		  uint64_t position);
void decode_sample(struct decoder *decoder, const struct perf_event_header *record,
		   uint64_t position);
struct address_context address_context_in(const struct profile *profile,
					  const struct task_state *task, bool in_kernel,
					  uint64_t time);

// labels.c
void labels_prepare(struct profile *profile);
void labels_note_cgroup(struct profile *profile, const struct perf_event_header *record);
uint32_t labels_of_sample(struct profile *profile, const struct pending_sample *pending);
// Of those that no record has named since the last call.
void labels_forget_cgroups(struct profile *profile);
// Takes them over from the tables before a decay.
uint32_t labels_carry(struct profile *profile, struct profile_labels labels);

// merge.c
uint32_t intern_origin(struct profile *profile, struct profile_origin origin);
uint32_t intern_entry(struct profile *profile, struct entry_key key);
void merge_batch(struct profile *profile, struct batch *batch);

// quality.c
void quality_count_record(struct profile *profile, const struct perf_event_header *record);
void quality_settle(struct profile *profile);
void quality_join_parts(struct profile *profile);

// thread_times.c
void thread_times_count(struct profile *profile, const struct pending_sample *pending);
void thread_times_replay(struct profile *profile, const struct perf_event_header *record);
void thread_times_settle(struct profile *profile);

// symbolize.c
struct code_name;
void look_up_site(const struct profile *profile, const struct site_key *key,
		  struct code_name *name);
void name_new_sites(struct profile *profile);
// The first one's padding must be zero.
uint32_t profile_intern_dso(struct profile *profile, const struct profile_dso *dso);
uint32_t profile_intern_function(struct profile *profile, const struct profile_function *function);

// namesakes.c
// Sets the `name` and `symbol` of every function.
void name_namesakes(struct profile *profile);

// executions.c
uint32_t intern_execution(struct profile *profile, struct execution found);
void classify_new_entries(struct profile *profile);

// weighing.c
struct error *weighing_prepare(struct profile *profile);
bool weighing_selects(const struct builder *builder, uint64_t time);
void weighing_count(struct profile *profile, const struct pending_sample *pending);
void weighing_finish(struct profile *profile);
