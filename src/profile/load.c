// A profile from a whole recording.
#include "base/parallel.h"
#include "base/progress.h"
#include "profile/read_ahead.h"

#define MOST_EXPECTED 300000
#define PREFETCH_BYTES 1024

struct loading {
	struct profile *profile;
	struct progress progress;
	struct read_ahead read_ahead;
};

static void replay_side_records(struct profile *profile)
{
	const struct recording *recording = profile->recording;
	VEC(struct timed_record) records = { 0 };

	for (size_t i = 0; i < recording->side_record_count; i++) {
		const struct perf_event_header *record = recording->side_records[i];

		if (record->type >= RECORD_FIRST_OF_TOOL)
			continue;
		uint64_t time =
			builder_moment(profile, record, recording_time_of(recording, record));

		vec_push(&records, (struct timed_record){ time == UINT64_MAX ? 0 : time, record });
	}
	vec_sort(&records, timed_record_compare);
	vec_for_each(timed, &records)
		builder_replay(profile, timed->record, timed->time);
	vec_free(&records);
}

static void decode_chunk(void *context, size_t item, unsigned int worker)
{
	struct profile *profile = ((struct loading *)context)->profile;
	const struct recording_chunk *chunk = &profile->recording->chunks[item];
	struct decoder *decoder = builder_decoder(profile, worker);

	FOR_EACH_RECORD(record, chunk->data, chunk->size) {
		for (size_t line = 0; line < 3; line++)
			__builtin_prefetch((const char *)record + PREFETCH_BYTES + line * 64);
		if (record->type == PERF_RECORD_SAMPLE)
			decode_sample(decoder, record);
	}
}

static bool merge_chunk(void *context, size_t item, unsigned int worker)
{
	struct loading *loading = context;

	merge_batch(loading->profile, &loading->profile->builder->decoders[worker]->batch);
	read_ahead_wake(&loading->read_ahead);
	progress_update(&loading->progress, item);
	return true;
}

// Growing these tables would cost more than filling them. What stays untouched takes no memory.
static void expect_stacks(struct profile *profile)
{
	const struct recording *recording = profile->recording;
	uint32_t samples =
		(uint32_t)MIN(recording->record_counts[PERF_RECORD_SAMPLE], MOST_EXPECTED);

	if (profile->options.keep_samples)
		vec_reserve(&profile->samples, recording->record_counts[PERF_RECORD_SAMPLE]);
	if (!profile->options.callers)
		return;
	index_expect(&profile->stacks->index, samples * 2);
	vec_reserve(&profile->stacks->nodes, 2 * (size_t)samples);
	vec_reserve(&profile->entries, samples);
}

static void decode_samples(struct profile *profile)
{
	size_t chunk_count = profile->recording->chunk_count;
	struct loading loading = {
		profile, progress_start(profile->options.show_progress ? "Reading samples" : NULL,
					chunk_count)
	};

	read_ahead_start(&loading.read_ahead, profile);
	parallel_run(&(struct parallel_job){ chunk_count, profile->builder->thread_count, &loading,
					     decode_chunk, merge_chunk });
	read_ahead_end(&loading.read_ahead);
	progress_end(&loading.progress);
	// Nothing is looked up in these again.
	index_free(&profile->stacks->index);
	set_free(&profile->stacks->later_entries);
}

static int compare_samples(const void *left, const void *right)
{
	const struct profile_sample *a = left, *b = right;

	return COMPARE(a->time, b->time);
}

static void order_samples(struct profile *profile)
{
	struct profile_sample *samples = profile->samples.items;

	for (size_t i = 1; i < profile->samples.count; i++) {
		if (samples[i].time < samples[i - 1].time) {
			vec_sort_stable(&profile->samples, compare_samples);
			return;
		}
	}
}

struct error *profile_load(const struct recording *recording, struct binaries *binaries,
			   const struct profile_options *options, struct profile **ret)
{
	AUTO(profile_destroyp)
	struct profile *profile = profile_create(recording, binaries, options);
	struct error *err = weighing_prepare(profile);

	if (err)
		return err;
	gather_counters(profile);
	replay_side_records(profile);
	expect_stacks(profile);
	decode_samples(profile);
	order_samples(profile);
	profile_update(profile);
	weighing_finish(profile);
	*ret = TAKE(profile);
	return NULL;
}

const char *profile_last_comm(const struct profile *profile, const struct profile_origin *origin)
{
	return tasks_find(profile->builder->tasks, origin->pid, origin->tid, UINT64_MAX).comm ?:
		       origin->comm;
}

struct task_state profile_task_of(const struct profile *profile,
				  const struct profile_sample *sample)
{
	const struct profile_origin *origin =
		&profile->origins.items[profile->entries.items[sample->entry].origin];

	return tasks_find(profile->builder->tasks, origin->pid, origin->tid,
			  builder_moment(profile, sample->record, sample->time));
}

uint32_t profile_frame_at(const struct profile *profile, const struct task_state *task,
			  uint64_t time, uint64_t address)
{
	struct address_context where = address_context_in(
		profile, task, is_kernel_address(&profile->recording->architecture, address), time);
	struct site_key key = site_key_at(&where, address, SITE_EXACT);
	uint32_t site = set_find(&profile->stacks->sites, &key);

	if (site == INDEX_ABSENT) {
		key = site_key_at(&where, address, SITE_DATA);
		site = set_find(&profile->stacks->sites, &key);
	}
	return site == INDEX_ABSENT ? NO_FRAME : stacks_outer_frame(profile->stacks, site);
}
