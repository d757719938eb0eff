// What loaded and live profiles share: their making, their last steps and their end.
#include "base/parallel.h"
#include "base/text.h"
#include "profile/builder.h"

#define STRING_BLOCK 65536

const char *const ip_precision_names[] = { "inexact", "repaired", "exact", NULL };

static void start_tables(struct profile *profile)
{
	profile->stacks = stacks_create();
	profile->builder->strings = g_string_chunk_new(STRING_BLOCK);
	set_intern(&profile->labels, &(struct profile_labels){ 0 });
}

struct profile *profile_create(const struct recording *recording, struct binaries *binaries,
			       struct tasks *tasks, const struct profile_options *options)
{
	struct profile *profile = g_new(struct profile, 1);
	struct builder *builder = g_new(struct builder, 1);

	*builder = (struct builder){
		.tasks = tasks ?: tasks_create(binaries),
		.owns_tasks = !tasks,
		.timed = recording_is_timed(recording),
		.sites_lock = PTHREAD_MUTEX_INITIALIZER,
		.has_waits = recording_has_waits(recording),
		.thread_count = parallel_thread_count(options->threads),
		.counted = g_new0(struct event_quality, recording->event_count),
		.trace_contexts = trace_contexts_create(recording),
		.interrupt_names = g_hash_table_new(NULL, NULL),
		.lasting_strings = g_string_chunk_new(256),
	};
	builder->decoders = g_new0(struct decoder *, builder->thread_count);
	*profile = (struct profile){
		.recording = recording_share(recording),
		.binaries = binaries,
		.options = *options,
		.events = g_new0(struct profile_event, recording->event_count),
		.event_count = recording->event_count,
		.first_time = UINT64_MAX,
		.idle_threads = g_hash_table_new(NULL, NULL),
		.builder = builder,
	};
	profile->options.keep_samples |= options->weigh_by != NULL;
	for (size_t i = 0; i < recording->event_count; i++) {
		profile->events[i].name = text_clean(recording->events[i].name);
		profile->events[i].attr = &recording->events[i].attr;
	}
	join_parts(profile);
	labels_prepare(profile);
	start_tables(profile);
	return profile;
}

struct decoder *builder_decoder(struct profile *profile, unsigned int worker)
{
	struct decoder **decoder = &profile->builder->decoders[worker];

	if (!*decoder) {
		*decoder = g_new0(struct decoder, 1);
		(*decoder)->profile = profile;
		(*decoder)->addresses.sites_lock = &profile->builder->sites_lock;

		address_cache_forget(&(*decoder)->addresses);
		(*decoder)->rules = sample_rules_create(&profile->recording->architecture,
							profile->options.skid);
	}
	(*decoder)->addresses.stacks = profile->stacks;
	return *decoder;
}

void builder_replay(struct profile *profile, const struct perf_event_header *record, uint64_t time)
{
	if (profile->builder->owns_tasks)
		profile->unreadable_records += !tasks_apply(profile->builder->tasks, record, time);
	quality_count_record(profile, record);
	labels_note_cgroup(profile, record);
	thread_times_replay(profile, record);
}

bool event_has_callers(const struct recording *recording, size_t event)
{
	const struct perf_event_attr *attr = &recording->events[event].attr;

	if (recording->notes.settings.flags & NOTE_CHAINS_FOR_CONTEXT)
		return false;
	return attr->sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER) ||
	       attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
}

static void free_counters(struct profile *profile)
{
	for (size_t i = 0; i < profile->counter_count; i++)
		counter_series_clear(&profile->counters[i]);
	g_free(profile->counters);
}

void gather_counters(struct profile *profile)
{
	const struct notes *notes = &profile->recording->notes;

	free_counters(profile);
	profile->counters = counter_series_of_all(notes, &profile->options.selection);
	profile->counter_count = notes->counters.count;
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

void profile_update(struct profile *profile)
{
	const struct profile_options *options = &profile->options;
	bool by_sample = options->mode == PROFILE_SAMPLES || options->mode == PROFILE_MEMORY;
	size_t leader = 0;

	for (size_t i = 0; i < profile->event_count; i++) {
		const struct recorded_event *events = profile->recording->events;

		if (i >= leader + events[leader].group_size ||
		    !(events[leader].attr.sample_type & PERF_SAMPLE_READ))
			leader = i;
		// The members of a group that is read with each sample share their leader's stacks.
		profile->events[i].has_callers =
			options->callers && by_sample &&
			(options->branch_history || event_has_callers(profile->recording, leader));
	}
	if (options->keep_reads)
		gather_counters(profile);
	order_samples(profile);
	name_new_sites(profile);
	classify_new_entries(profile);
	thread_times_settle(profile);
	quality_settle(profile);
}

void profile_free_tables(struct profile *profile, GStringChunk *strings)
{
	set_free(&profile->dsos);
	set_free(&profile->functions);
	vec_free(&profile->frames);
	set_free(&profile->labels);
	set_free(&profile->origins);
	set_free(&profile->executions);
	vec_free(&profile->entries);
	vec_free(&profile->samples);
	vec_free(&profile->entry_labels);
	stacks_destroy(profile->stacks);
	g_string_chunk_free(strings);
}

struct profile profile_take_tables(struct profile *profile, GStringChunk **strings)
{
	struct profile old = *profile;

	*strings = profile->builder->strings;
	*profile = (struct profile){
		.recording = old.recording,
		.binaries = old.binaries,
		.options = old.options,
		.events = old.events,
		.event_count = old.event_count,
		.first_time = old.first_time,
		.last_time = old.last_time,
		.unreadable_records = old.unreadable_records,
		.counters = old.counters,
		.counter_count = old.counter_count,
		.idle_threads = old.idle_threads,
		.builder = old.builder,
	};
	set_free(&profile->builder->thread_times);
	set_free(&profile->builder->thread_lives);
	profile->builder->classified_entries = 0;
	start_tables(profile);
	return old;
}

static void decoder_destroy(struct decoder *decoder)
{
	if (!decoder)
		return;
	vec_free(&decoder->batch.pending);
	stack_batch_clear(&decoder->batch.stacks);
	vec_free(&decoder->folded);
	sample_rules_destroy(decoder->rules);
	g_free(decoder->addresses.slots);
	g_free(decoder);
}

void builder_drop_decoders(struct builder *builder)
{
	for (unsigned int i = 0; i < builder->thread_count; i++)
		decoder_destroy(TAKE(builder->decoders[i]));
}

static void builder_destroy(struct builder *builder)
{
	builder_drop_decoders(builder);
	g_free(builder->decoders);
	if (builder->owns_tasks)
		tasks_destroy(builder->tasks);
	counter_series_clear(&builder->where);
	vec_free(&builder->where_passes);
	set_free(&builder->interval_loads);
	set_free(&builder->last_reads);
	set_free(&builder->throttlings);
	set_free(&builder->thread_times);
	set_free(&builder->thread_lives);
	g_free(builder->counted);
	trace_contexts_destroy(builder->trace_contexts);
	g_hash_table_unref(builder->interrupt_names);
	g_hash_table_unref(builder->cgroups);
	g_free(builder->fields);
	g_string_chunk_free(builder->lasting_strings);
	g_free(builder);
}

void profile_destroy(struct profile *profile)
{
	if (!profile)
		return;
	profile_free_tables(profile, profile->builder->strings);
	if (profile->builder->formats)
		trace_formats_free(profile->builder->formats, profile->event_count);
	bool owns_binaries = profile->builder->owns_binaries;

	builder_destroy(profile->builder);
	if (owns_binaries)
		binaries_destroy(profile->binaries);
	error_free(profile->names_warning);
	for (size_t i = 0; i < profile->event_count; i++) {
		g_free(profile->events[i].name);
		g_free(profile->events[i].core_type);
	}
	g_free(profile->events);
	free_counters(profile);
	counter_series_clear(&profile->weighed);
	g_free(profile->counter_shares);
	g_hash_table_unref(profile->idle_threads);
	g_free(profile->coverage);
	recording_close((struct recording *)profile->recording);
	g_free(profile);
}
