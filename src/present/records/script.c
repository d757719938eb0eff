#include "present/records/script.h"

#include "base/io.h"
#include "base/parallel.h"
#include "present/records/record_line.h"
#include "present/records/script_sample.h"
#include "present/records/tracepoints.h"
#include "tasks/tasks.h"
#include "unwind/unwind.h"

// Their text then stays in a core's cache until it is written.
enum {
	SAMPLES_PER_BATCH = 256
};
// One absurd name must not blow up the lines of every other event.
enum {
	WIDEST_PADDING = 1024
};

// A thread's state, on cache lines of its own.
struct script_worker {
	struct script_printer printer;
	char gap[128];
};

struct shown_record {
	struct timed_record timed;
	const char *comm; // As it stood just after the record; NULL if unknown.
};

struct script_run {
	struct script script;
	struct script_texts texts[2 * (PERF_TYPE_MAX + 1)]; // By type, unwound or not.
	VEC(struct shown_record) records;		    // Other than samples, to be shown.
	struct script_progress *progress;
	size_t sample_count; // Of the profile's, those that are due.
	struct script_worker *workers;
	size_t batch_count;
	int fd, errnum;
};

void script_prepare(const struct script_options *options, const struct recording *recording,
		    struct profile_options *profile)
{
	profile->keep_samples = profile->splits_core_types = true;
	for (size_t i = 0; i < recording->event_count; i++) {
		const struct perf_event_attr *attr = &recording->events[i].attr;
		bool callers = !options->hide_callers && event_has_callers(recording, i);
		uint64_t fields = field_choice_for(&options->fields, attr, callers);

		profile->callers |= callers && fields & FIELD_IP;
		profile->lines |= (fields & FIELD_SRCLINE) != 0;
		profile->name_addresses |= script_names_branches(fields) ||
					   (fields & FIELD_ADDR && script_names_data(attr));
		// Without their names, inlined frames would only repeat an address.
		profile->inlines |= callers && fields & FIELD_IP && fields & FIELD_SYM;
	}
}

static bool is_within(struct stream_mark mark, uint64_t position, uint64_t time)
{
	return position < mark.position && time <= mark.time;
}

// Returns the fields that any event has.
static uint64_t lay_out_events(struct script_run *run)
{
	struct script *script = &run->script;
	const struct profile *profile = script->view->profile;
	uint64_t all = 0;
	int width = 0;

	script->events = g_new0(struct script_event, profile->event_count);
	for (size_t i = 0; i < profile->event_count; i++)
		width = MAX(width, (int)strlen(profile->events[i].name));
	for (size_t i = 0; i < profile->event_count; i++) {
		const struct profile_event *source = &profile->events[i];
		struct script_event *event = &script->events[i];
		bool unwound = unwind_concerns(source->attr);
		struct script_texts *texts =
			&run->texts[2 * MIN(source->attr->type, PERF_TYPE_MAX) + unwound];
		bool callers = source->has_callers && profile->options.callers;

		event->fields = field_choice_for(&script->options->fields, source->attr, callers);
		event->stacks = callers && event->fields & FIELD_IP;
		event->unwound = unwound;
		event->label = g_strdup_printf("%*s: ", MIN(width, WIDEST_PADDING), source->name);
		event->texts = texts;
		script_texts_add(texts, script, event);
		all |= event->fields;
	}
	return all;
}

static bool *find_stack_ends(const struct profile *profile, GPtrArray *names)
{
	bool *ends = g_new0(bool, profile->frames.count);

	for (uint32_t frame = 0; names && frame < profile->frames.count; frame++)
		ends[frame] = g_ptr_array_find_with_equal_func(
			names, profile_function_of(profile, frame)->name, g_str_equal, NULL);
	return ends;
}

static bool names_a_task(uint32_t type)
{
	return type == PERF_RECORD_COMM || type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT;
}

// The task that a record is about. That of its sample id may be the one that caused it, or none.
static struct sample_id subject_of(const struct perf_event_header *record, struct sample_id id)
{
	struct task_record task;
	int32_t ids[2];

	if ((record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT) &&
	    task_decode(record, &task))
		return (struct sample_id){ task.pid, task.tid, id.cpu, id.time };
	if ((record->type == PERF_RECORD_COMM || record->type == PERF_RECORD_MMAP ||
	     record->type == PERF_RECORD_MMAP2 || record->type == PERF_RECORD_NAMESPACES) &&
	    record_body(record, ids, sizeof(ids)))
		return (struct sample_id){ ids[0], ids[1], id.cpu, id.time };
	return id;
}

// Records that perf made up itself may not say which event they belong to.
static const struct recorded_event *identify(const struct recording *recording,
					     const struct perf_event_header *record,
					     struct sample_id *ret)
{
	const struct recorded_event *event = recording_event_of(recording, record);

	if (!event)
		event = recording->events;
	sample_id_decode(&event->attr, record, ret);
	return event;
}

static void replay_record(struct script_run *run, struct timed_record timed)
{
	const struct profile *profile = run->script.view->profile;
	struct sample_id id;

	if (names_a_task(timed.record->type))
		tasks_apply(run->progress->tasks, timed.record, timed.time);
	identify(profile->recording, timed.record, &id);
	id = subject_of(timed.record, id);
	if (run->script.options->shown_records[timed.record->type] &&

	    id_is_selected(&profile->options.selection, &id))
		vec_push(&run->records,
			 (struct shown_record){
				 timed, tasks_find(run->progress->tasks, id.pid, id.tid, UINT64_MAX)
						.comm });
}

static void collect_records(struct script_run *run, struct stream_mark until)
{
	const struct recording *recording = run->script.view->profile->recording;
	const bool *shown = run->script.options->shown_records;
	VEC(struct timed_record) records = { 0 };

	if (!memchr(shown, true, RECORD_TYPE_LIMIT))
		return;
	FOR_EACH_HELD_RECORD(record, run->script.stream) {
		if (record->type >= RECORD_TYPE_LIMIT ||
		    !(shown[record->type] || names_a_task(record->type)))
			continue;
		uint64_t position = record_position(chunk, record),
			 time = recording_time_of(recording, record);
		uint64_t due = record_stream_time_of(run->script.stream, record);

		if (is_within(until, position, due) &&
		    !is_within(run->progress->printed, position, due))
			vec_push(&records, (struct timed_record){ time, record });
	}
	vec_sort_stable(&records, timed_record_compare);
	if (!run->progress->tasks)
		run->progress->tasks = tasks_create(run->script.view->profile->binaries);
	vec_for_each(timed, &records)
		replay_record(run, *timed);
	vec_free(&records);
}

static void print_record(const struct script_run *run, struct script_printer *printer, size_t index)
{
	const struct recording *recording = run->script.view->profile->recording;
	const struct shown_record *shown = &run->records.items[index];
	const struct perf_event_header *record = shown->timed.record;
	struct script_line line = { shown->comm, .type = record->type, .misc = record->misc };
	const struct recorded_event *event = identify(recording, record, &line.id);
	g_autofree char *unnamed =
		line.comm ? NULL : g_strdup_printf(":%d", subject_of(record, line.id).tid);

	if (unnamed)
		line.comm = unnamed;
	script_print_start(printer, &run->script.events[event - recording->events], &line, NULL);
	record_line_print(&printer->out, recording, record);
}

// How many of the other records are no later than this.
static size_t records_until(const struct script_run *run, uint64_t time)
{
	size_t low = 0, high = run->records.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (run->records.items[middle].timed.time <= time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void format_batch(void *context, size_t batch, unsigned int worker)
{
	const struct script_run *run = context;
	const struct profile *profile = run->script.view->profile;
	const struct profile_sample *samples = profile->samples.items;
	struct script_printer *printer = &run->workers[worker].printer;
	size_t first = batch * SAMPLES_PER_BATCH;
	size_t end = MIN(first + SAMPLES_PER_BATCH, run->sample_count);
	size_t next = batch ? records_until(run, samples[first - 1].time) : 0;

	if (profile->options.callers && first < end)
		view_prefetch_stacks(run->script.view, samples + first, end - first);
	for (size_t i = first; i < end; i++) {
		while (next < run->records.count &&
		       run->records.items[next].timed.time <= samples[i].time)
			print_record(run, printer, next++);
		script_print_sample(printer, i);
	}
	while (batch + 1 == run->batch_count && next < run->records.count)
		print_record(run, printer, next++);
}

static bool write_batch(void *context, size_t batch, unsigned int worker)
{
	struct script_run *run = context;
	struct out *out = &run->workers[worker].printer.out;

	run->errnum = write_all(run->fd, out->data, out->size);
	out->size = 0;
	return !run->errnum;
}

static void print_batches(struct script_run *run, bool serial)
{
	const struct profile *profile = run->script.view->profile;
	unsigned int threads = serial ? 1 : parallel_thread_count(profile->options.threads);

	run->batch_count = MAX(1, (run->sample_count + SAMPLES_PER_BATCH - 1) / SAMPLES_PER_BATCH);
	run->workers = g_new0(struct script_worker, threads);
	for (unsigned int i = 0; i < threads; i++)
		run->workers[i].printer =
			(struct script_printer){ &run->script,
						 OUT_MEMORY,
						 .scratch = g_new0(struct skid_scratch, 1),
						 .branches = branch_cache_create(),
						 run->progress->previous_time,
						 run->progress->data_source_width };
	parallel_run(&(struct parallel_job){ run->batch_count, threads, run, format_batch,
					     write_batch });
	run->progress->previous_time = run->workers->printer.previous_time;
	run->progress->data_source_width = run->workers->printer.data_source_width;
	for (unsigned int i = 0; i < threads; i++) {
		out_discard(&run->workers[i].printer.out);
		vec_free(&run->workers[i].printer.frames);
		g_free(run->workers[i].printer.scratch);
		branch_cache_destroy(run->workers[i].printer.branches);
	}
	g_free(run->workers);
}

static void count_due_samples(struct script_run *run, uint64_t until)
{
	const struct view *view = run->script.view;
	struct script_progress *progress = run->progress;

	vec_for_each(sample, &view->profile->samples) {
		if (sample->time > until)
			break;
		run->sample_count++;
		if (!progress->has_first_time && view->kept[sample->entry]) {
			progress->has_first_time = true;
			progress->first_time = sample->time;
		}
	}
	run->script.first_time = progress->first_time;
}

void script_progress_clear(struct script_progress *progress)
{
	tasks_destroy(progress->tasks);
}

static void run_clear(struct script_run *run)
{
	for (size_t i = 0; i < run->script.view->profile->event_count; i++)
		g_free(run->script.events[i].label);
	for (size_t i = 0; i < ARRAY_LEN(run->texts); i++)
		script_texts_clear(&run->texts[i]);
	g_free(run->script.ends_stack);
	g_free(run->script.events);
	vec_free(&run->records);
}

struct error *script_print(int fd, struct profile *profile, const struct view *view,
			   const struct record_stream *stream, const struct script_options *options,
			   struct stream_mark until, struct script_progress *progress)
{
	AUTO(run_clear)
	struct script_run run = { { view, stream, options }, .progress = progress, .fd = fd };
	AUTO(tracepoint_texts_clear) struct tracepoint_texts traces = { 0 };
	uint64_t fields = lay_out_events(&run);

	count_due_samples(&run, until.time);
	struct error *err = fields & FIELD_TRACE ?
				    tracepoint_texts_make(view, stream, run.sample_count, &traces) :
				    NULL;

	if (err)
		return err;
	run.script.ends_stack = find_stack_ends(profile, options->stack_ends);
	run.script.traces = traces.by_sample;
	features_get(&profile->recording->features, FEATURE_CLOCK_DATA, &run.script.clock,
		     sizeof(run.script.clock));
	collect_records(&run, until);
	print_batches(&run, fields & FIELD_DATA_SRC || options->time == TIME_SINCE_PREVIOUS);
	vec_remove_first(&profile->samples, run.sample_count);
	progress->unformatted += traces.failures;
	progress->printed = until;
	return run.errnum ? error_os(run.errnum, "cannot write the output") : NULL;
}
