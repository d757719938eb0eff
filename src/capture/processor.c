#include "capture/processor.h"

#include "binary/binary.h"
#include "binary/pin.h"
#include "capture/command_lines.h"
#include "capture/mapping_watcher.h"
#include "capture/sample_processor.h"
#include "capture/synthesize.h"

// How long the past is kept for late samples. A batch waits in the CPU until it is full or its task
// leaves the CPU; any other sample is late by a round at most.
enum {
	MEMORY_SECONDS = 1,
	BATCHED_MEMORY_SECONDS = 60
};

struct event_state {
	struct note_tallies tallies, noted;
	uint64_t samples, collisions;
};

struct processor {
	struct processor_options options;
	struct sample_processor *samples;
	GByteArray *records;		     // On their way to the sink.
	struct command_lines *command_lines; // Or NULL.
	struct event_state *events;
	uint64_t announced_losses;
};

struct processor *processor_create(const struct processor_options *options)
{
	struct processor *processor = g_new0(struct processor, 1);

	processor->options = *options;
	processor->records = g_byte_array_new();
	processor->samples = sample_processor_create(&processor->options);
	processor->events = g_new0(struct event_state, options->from->event_count);
	if (options->options->command_lines)
		processor->command_lines = command_lines_create();
	return processor;
}

void processor_destroy(struct processor *processor)
{
	if (!processor)
		return;
	sample_processor_destroy(processor->samples);
	command_lines_destroy(processor->command_lines);
	g_byte_array_unref(processor->records);
	g_free(processor->events);
	g_free(processor);
}

static void append(GByteArray *out, const struct perf_event_header *record)
{
	g_byte_array_append(out, (const void *)record, record->size);
}

// Loaders move a program's code to anonymous memory at the same address, to put it on huge pages.
static void recognize_moved_code(const struct processor *processor, struct mmap_record *mapping)
{
	if (binary_identity_of(mapping, 0).kind != BINARY_JIT)
		return;
	const struct mapping *before = space_find(
		tasks_find(processor->options.tasks, mapping->pid, mapping->tid, UINT64_MAX).space,
		mapping->start);

	if (before && before->executable && binary_kind(before->binary) == BINARY_ELF)
		binary_recognize_copy(before->binary, mapping_offset(before, mapping->start),
				      MIN(mapping->size, before->end - mapping->start), mapping);
}

static void take_mapping(struct processor *processor, const struct queued_record *item,
			 GByteArray *out)
{
	const struct perf_event_attr *attr = &processor->options.from->events[item->event].attr;
	struct mmap_record mapping;
	struct sample_id id;

	if (!mmap_decode(item->record, &mapping) || !sample_id_decode(attr, item->record, &id)) {
		append(out, item->record);
		return;
	}
	mapping.generation = pin_mapping(
		processor->options.pool,
		item->time && processor->options.is_watched ? NULL : processor->options.runtimes,
		&mapping, item->time);
	recognize_moved_code(processor, &mapping);
	mmap_encode(out, attr, &id, &mapping);
}

static void count_loss(struct processor *processor, const struct queued_record *item)
{
	struct lost_record lost;

	if (!lost_decode(&processor->options.from->events[item->event].attr, item->record, &lost))
		return;
	if (lost.kind == LOSS_RING)
		processor->announced_losses += lost.count;
	else
		processor->events[item->event].collisions += lost.count;
}

static void take_side_record(struct processor *processor, const struct queued_record *item,
			     GByteArray *out)
{
	const struct processor_options *options = &processor->options;
	uint32_t type = item->record->type;
	struct task_record task;
	size_t start = out->len;

	if (options->plan->user_only && options->options->skid != SKID_KEEP &&
	    skid_record_shows_kernel(&options->to->architecture, item->record))
		return;
	if (type == PERF_RECORD_MMAP2)
		take_mapping(processor, item, out);
	else
		append(out, item->record);
	tasks_apply(processor->options.tasks, (const void *)(out->data + start), item->time);

	if (type == PERF_RECORD_LOST || type == PERF_RECORD_LOST_SAMPLES)
		count_loss(processor, item);
	if (type != PERF_RECORD_EXIT || !task_decode(item->record, &task))
		return;
	sample_processor_forget_thread(processor->samples, task.tid);
	if (task.pid != task.tid)
		return;
	binaries_process_exited(options->pool, task.pid);
	if (options->runtimes)
		runtimes_exited(options->runtimes, task.pid);
}

static void note_command_line(struct processor *processor, const struct queued_record *item,
			      GByteArray *out)
{
	struct perf_sample sample = { 0 };

	if (item->record->type == PERF_RECORD_SAMPLE)
		sample_decode(&processor->options.from->events[item->event].attr, item->record,
			      &sample);
	command_lines_take(processor->command_lines, item->record, sample.pid, item->time, out);
}

size_t processor_look_ahead(struct processor *processor, const struct queue *queue)
{
	return sample_processor_look_ahead(processor->samples, queue);
}

void processor_take(struct processor *processor, const struct queued_record *item)
{
	GByteArray *out = processor->records;
	struct event_state *event = &processor->events[item->event];

	if (item->record->type == RECORD_MISSED_TABLE) {
		int32_t pid = missed_table_pid(item->record);

		kernel_walk_take_miss(
			processor->options.kernel_walk,
			tasks_find(processor->options.tasks, pid, pid, item->time).space,
			item->record);
		return;
	}
	if (processor->command_lines)
		note_command_line(processor, item, out);
	if (item->record->type != PERF_RECORD_SAMPLE)
		take_side_record(processor, item, out);
	if (out->len)
		sink_take_all(processor->options.sink, out);
	if (item->record->type == PERF_RECORD_SAMPLE) {
		sample_processor_take(processor->samples, item, &event->tallies);
		event->samples++;
	}
}

void processor_forget(struct processor *processor, uint64_t now, bool batched)
{
	uint64_t memory = (batched ? BATCHED_MEMORY_SECONDS : MEMORY_SECONDS) * NSEC_PER_SEC;

	if (now > memory)
		tasks_forget(processor->options.tasks, now - memory);
}

bool processor_sweep(struct processor *processor, struct sweep_ages ages)
{
	tasks_mark_binaries(processor->options.tasks);
	bool has_freed = binaries_sweep(processor->options.pool, ages);

	if (has_freed)
		sample_processor_forget_binaries(processor->samples);
	return has_freed;
}

void processor_settle_losses(struct processor *processor, uint64_t total, uint64_t time)
{
	const struct recorded_event *event = processor->options.from->events;
	struct sample_id id = made_up_id(event, -1, -1);

	if (total <= processor->announced_losses)
		return;
	id.time = time;
	lost_encode(processor->records, &event->attr, &id,
		    &(struct lost_record){ LOSS_RING, id.id, total - processor->announced_losses });
	sink_take_all(processor->options.sink, processor->records);
	processor->announced_losses = total;
}

struct note_tallies *processor_tallies(struct processor *processor, size_t event)
{
	return &processor->events[event].tallies;
}

void processor_reset_tallies(struct processor *processor)
{
	if (processor->command_lines)
		command_lines_repeat(processor->command_lines);
	for (size_t i = 0; i < processor->options.from->event_count; i++)
		processor->events[i].tallies = processor->events[i].noted =
			(struct note_tallies){ 0 };
}

void processor_note_tallies(struct processor *processor, GByteArray *out)
{
	for (size_t i = 0; i < processor->options.from->event_count; i++) {
		struct event_state *event = &processor->events[i];

		if (memcmp(&event->tallies, &event->noted, sizeof(event->noted)) != 0)
			note_encode_tallies(out, i, &event->tallies);
		event->noted = event->tallies;
	}
}

double processor_collision_share(const struct processor *processor, size_t event)
{
	const struct event_state *state = &processor->events[event];

	return (double)state->collisions / (double)MAX(state->samples + state->collisions, 1);
}
