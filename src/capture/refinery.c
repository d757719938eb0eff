#include "capture/refinery.h"

#include "binary/binary.h"
#include "binary/hold.h"
#include "capture/command_lines.h"
#include "capture/preamble.h"
#include "capture/sample_rules.h"
#include "capture/watch.h"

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

struct refinery {
	struct refinery_options options;
	struct tasks *tasks;
	struct sample_rules *rules;
	struct command_lines *command_lines; // Or NULL.
	struct event_state *events;
	uint64_t announced_losses;
};

struct refinery *refinery_create(const struct refinery_options *options)
{
	struct refinery *refinery = g_new0(struct refinery, 1);

	refinery->options = *options;
	refinery->tasks = tasks_create(options->pool);
	refinery->rules = sample_rules_create(options, refinery->tasks);
	refinery->events = g_new0(struct event_state, options->from->event_count);
	if (options->options->command_lines)
		refinery->command_lines = command_lines_create();
	return refinery;
}

void refinery_destroy(struct refinery *refinery)
{
	if (!refinery)
		return;
	sample_rules_destroy(refinery->rules);
	command_lines_destroy(refinery->command_lines);
	tasks_destroy(refinery->tasks);
	g_free(refinery->events);
	g_free(refinery);
}

static void append(GByteArray *out, const struct perf_event_header *record)
{
	g_byte_array_append(out, (const void *)record, record->size);
}

// Loaders move a program's code to anonymous memory at the same address, to put it on huge pages.
static void recognize_moved_code(const struct refinery *refinery, struct mmap_record *mapping)
{
	if (binary_identity_of(mapping, 0).kind != BINARY_JIT)
		return;
	const struct mapping *before = space_find(
		tasks_find(refinery->tasks, mapping->pid, mapping->tid, UINT64_MAX).space,
		mapping->start);

	if (before && before->executable && binary_kind(before->binary) == BINARY_ELF)
		binary_recognize_copy(before->binary, mapping_offset(before, mapping->start),
				      MIN(mapping->size, before->end - mapping->start), mapping);
}

static void take_mapping(struct refinery *refinery, const struct queued_record *item,
			 GByteArray *out)
{
	const struct perf_event_attr *attr = &refinery->options.from->events[item->event].attr;
	struct mmap_record mapping;
	struct sample_id id;

	if (!mmap_decode(item->record, &mapping) || !sample_id_decode(attr, item->record, &id)) {
		append(out, item->record);
		return;
	}
	mapping.generation = hold_mapping(
		refinery->options.pool,
		item->time && refinery->options.is_watched ? NULL : refinery->options.runtimes,
		&mapping, item->time);
	recognize_moved_code(refinery, &mapping);
	mmap_encode(out, attr, &id, &mapping);
}

static void count_loss(struct refinery *refinery, const struct queued_record *item)
{
	struct lost_record lost;

	if (!lost_decode(&refinery->options.from->events[item->event].attr, item->record, &lost))
		return;
	if (lost.kind == LOSS_RING)
		refinery->announced_losses += lost.count;
	else
		refinery->events[item->event].collisions += lost.count;
}

static void take_side_record(struct refinery *refinery, const struct queued_record *item,
			     GByteArray *out)
{
	const struct refinery_options *options = &refinery->options;
	uint32_t type = item->record->type;
	struct task_record task;
	size_t start = out->len;

	if (options->plan->user_only && options->options->skid != SKID_KEEP &&
	    skid_record_shows_kernel(&options->to->architecture, item->record))
		return;
	if (type == PERF_RECORD_MMAP2)
		take_mapping(refinery, item, out);
	else
		append(out, item->record);
	tasks_apply(refinery->tasks, (const void *)(out->data + start), item->time);

	if (type == PERF_RECORD_LOST || type == PERF_RECORD_LOST_SAMPLES)
		count_loss(refinery, item);
	if (type != PERF_RECORD_EXIT || !task_decode(item->record, &task))
		return;
	sample_rules_forget_thread(refinery->rules, task.tid);
	if (task.pid != task.tid)
		return;
	binaries_process_exited(options->pool, task.pid);
	if (options->runtimes)
		runtimes_exited(options->runtimes, task.pid);
}

static void note_command_line(struct refinery *refinery, const struct queued_record *item,
			      GByteArray *out)
{
	struct perf_sample sample = { 0 };

	if (item->record->type == PERF_RECORD_SAMPLE)
		sample_decode(&refinery->options.from->events[item->event].attr, item->record,
			      &sample);
	command_lines_take(refinery->command_lines, item->record, sample.pid, item->time, out);
}

void refinery_take(struct refinery *refinery, const struct queued_record *item, GByteArray *out)
{
	struct event_state *event = &refinery->events[item->event];

	if (item->record->type == RECORD_MISSED_TABLE) {
		int32_t pid = missed_table_pid(item->record);

		kernel_walk_take_miss(refinery->options.kernel_walk,
				      tasks_find(refinery->tasks, pid, pid, item->time).space,
				      item->record);
		return;
	}
	if (refinery->command_lines)
		note_command_line(refinery, item, out);
	if (item->record->type != PERF_RECORD_SAMPLE) {
		take_side_record(refinery, item, out);
		return;
	}

	sample_rules_apply(refinery->rules, item, &event->tallies, out);
	event->samples++;
}

void refinery_forget(struct refinery *refinery, uint64_t now, bool batched)
{
	uint64_t memory = (batched ? BATCHED_MEMORY_SECONDS : MEMORY_SECONDS) * NSEC_PER_SEC;

	if (now > memory)
		tasks_forget(refinery->tasks, now - memory);
}

bool refinery_sweep(struct refinery *refinery, struct sweep_ages ages)
{
	tasks_mark_binaries(refinery->tasks);
	bool has_freed = binaries_sweep(refinery->options.pool, ages);

	if (has_freed)
		sample_rules_forget_binaries(refinery->rules);
	return has_freed;
}

void refinery_settle_losses(struct refinery *refinery, uint64_t total, uint64_t time,
			    GByteArray *out)
{
	const struct recorded_event *event = refinery->options.from->events;
	struct sample_id id = made_up_id(event, -1, -1);

	if (total <= refinery->announced_losses)
		return;
	id.time = time;
	lost_encode(out, &event->attr, &id,
		    &(struct lost_record){ LOSS_RING, id.id, total - refinery->announced_losses });
	refinery->announced_losses = total;
}

struct note_tallies *refinery_tallies(struct refinery *refinery, size_t event)
{
	return &refinery->events[event].tallies;
}

void refinery_reset_tallies(struct refinery *refinery)
{
	if (refinery->command_lines)
		command_lines_repeat(refinery->command_lines);
	for (size_t i = 0; i < refinery->options.from->event_count; i++)
		refinery->events[i].tallies = refinery->events[i].noted =
			(struct note_tallies){ 0 };
}

void refinery_note_tallies(struct refinery *refinery, GByteArray *out)
{
	for (size_t i = 0; i < refinery->options.from->event_count; i++) {
		struct event_state *event = &refinery->events[i];

		if (memcmp(&event->tallies, &event->noted, sizeof(event->noted)) != 0)
			note_encode_tallies(out, i, &event->tallies);
		event->noted = event->tallies;
	}
}

double refinery_collision_share(const struct refinery *refinery, size_t event)
{
	const struct event_state *state = &refinery->events[event];

	return (double)state->collisions / (double)MAX(state->samples + state->collisions, 1);
}
