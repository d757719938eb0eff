// A profile from a stream of records, a window at a time.
#include "base/parallel.h"
#include "base/progress.h"
#include "profile/read_ahead.h"

#define MOST_EXPECTED 300000
#define PREFETCH_BYTES 1024

struct loading {
	struct profile *profile;
	struct record_window window;
	size_t merged_count; // Of its chunks.
	struct progress progress;
	struct read_ahead read_ahead;
};

static void replay_side_records(struct profile *profile, const struct record_window *window)
{
	struct builder *builder = profile->builder;

	for (unsigned int i = 0; i < builder->thread_count; i++) {
		if (builder->decoders[i])
			builder->decoders[i]->task.until = 0;
	}
	if (builder->timed) {
		vec_for_each(timed, &window->side_records)
			builder_replay(profile, timed->record, timed->time);
		return;
	}
	for (size_t i = 0; i < window->chunk_count; i++) {
		const struct record_chunk *chunk = &window->chunks[i];

		FOR_EACH_RECORD(record, chunk->data, chunk->size)
			builder_replay(profile, record, record_position(chunk, record));
	}
}

static void decode_chunk(void *context, size_t item, unsigned int worker)
{
	const struct loading *loading = context;
	const struct record_chunk *chunk = &loading->window.chunks[item];
	struct decoder *decoder = builder_decoder(loading->profile, worker);

	FOR_EACH_RECORD(record, chunk->data, chunk->size) {
		for (size_t line = 0; line < 3; line++)
			__builtin_prefetch((const char *)record + PREFETCH_BYTES + line * 64);
		if (record->type == PERF_RECORD_SAMPLE)
			decode_sample(decoder, record, record_position(chunk, record));
	}
}

static bool merge_chunk(void *context, size_t item, unsigned int worker)
{
	struct loading *loading = context;

	if (binaries_asked_early(loading->profile->binaries))
		return false;
	merge_batch(loading->profile, &loading->profile->builder->decoders[worker]->batch);
	read_ahead_wake(&loading->read_ahead);
	progress_update(&loading->progress, loading->merged_count++);
	return true;
}

// Growing these tables would cost more than filling them. What stays untouched takes no memory.
static void expect_stacks(struct profile *profile)
{
	uint64_t all = profile->recording->record_counts[PERF_RECORD_SAMPLE];
	uint32_t samples = (uint32_t)MIN(all, MOST_EXPECTED);

	if (profile->options.keep_samples)
		vec_reserve(&profile->samples, all);
	if (!profile->options.callers)
		return;
	index_expect(&profile->stacks->index, samples * 2);
	vec_reserve(&profile->stacks->nodes, 2 * (size_t)samples);
	vec_reserve(&profile->entries, samples);
}

// A file's names are known from the start, and a pipe's come last.
static bool awaits_names(const struct record_stream *stream)
{
	return stream->recording->storage.pipe && !stream->has_ended;
}

struct error *profile_start_loading(struct record_stream *stream,
				    const struct binaries_options *names,
				    const struct profile_options *options, struct profile **ret)
{
	// Samples are judged by the counters of the whole run, and a field may hold a kernel
	// address.
	bool needs_end =
		options->where || options->weigh_by || (options->fields[0] && awaits_names(stream));
	struct error *err = needs_end ? record_stream_read_all(stream) : NULL;
	struct binaries_options places = *names;
	struct binaries *binaries;

	places.is_arriving = awaits_names(stream);
	if (err || (err = binaries_of_recording(stream->recording, places, &binaries)))
		return err;
	AUTO(profile_destroyp)
	struct profile *profile = profile_create(stream->recording, binaries, NULL, options);

	profile->builder->owns_binaries = true;
	if ((err = weighing_prepare(profile)))
		return err;
	expect_stacks(profile);
	*ret = TAKE(profile);
	return NULL;
}

static void finish(struct profile *profile)
{
	// Nothing is looked up in these again.
	index_free(&profile->stacks->index);
	set_free(&profile->stacks->later_entries);
	gather_counters(profile);
	profile_update(profile);
	weighing_finish(profile);
}

struct stream_mark profile_load_window(struct profile *profile, struct record_stream *stream)
{
	bool shows_progress = profile->options.show_progress && stream->has_ended;
	struct loading loading = { profile, record_stream_take(stream) };
	const struct record_window *window = &loading.window;

	loading.progress =
		progress_start(shows_progress ? "Reading samples" : NULL, window->chunk_count);
	update_binaries(profile, awaits_names(stream));
	replay_side_records(profile, window);
	read_ahead_start(&loading.read_ahead, profile);
	parallel_run(&(struct parallel_job){ window->chunk_count, profile->builder->thread_count,
					     &loading, decode_chunk, merge_chunk });
	read_ahead_end(&loading.read_ahead);
	progress_end(&loading.progress);
	vec_free(&loading.window.side_records);
	if (loading.merged_count < window->chunk_count) {
		record_stream_put_back(stream, &window->chunks[loading.merged_count]);
		return (struct stream_mark){ 0 };
	}
	if (stream->has_ended)
		finish(profile);
	return window->mark;
}

struct error *profile_load(struct record_stream *stream, const struct binaries_options *names,
			   const struct profile_options *options, struct profile **ret)
{
	const struct input *input = &stream->input;
	bool shows_progress = options->show_progress && !input->is_heap;
	struct progress progress = progress_start(shows_progress ? "Reading samples" : NULL,
						  g_bytes_get_size(input->bytes));
	AUTO(profile_destroyp) struct profile *profile = NULL;
	struct error *err = profile_start_loading(stream, names, options, &profile);

	while (!err && !stream->has_ended) {
		record_stream_release(stream, profile_load_window(profile, stream));
		progress_update(&progress, input->used);
		err = binaries_asked_early(profile->binaries) ? record_stream_read_all(stream) :
								record_stream_read_more(stream);
	}
	progress_end(&progress);
	if (err)
		return err;
	profile_load_window(profile, stream);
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
			  builder_moment(profile, sample->position, sample->time));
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
