#include "capture/series.h"

#include <math.h>

// One descriptor: a box of an uncore PMU, a thread, or a core event on one CPU.
struct series_source {
	const struct descriptor *descriptor;
	size_t counter;
	double weight; // Its scale over the counter's.
	struct event_count accounted, latest;
};

// The sources of one counter on one CPU.
struct series_line {
	struct series_source *sources;
	size_t count;
	uint64_t accounted_time; // 0 before the baseline.
};

struct series {
	const struct opened_plan *opened;
	struct sample_clock clock;
	VEC(struct series_source) sources;
	VEC(struct series_line) lines;
	note_read_list reads;
};

static double counter_scale(const struct plan *plan, size_t counter)
{
	for (size_t i = plan->ring_event_count; i < plan->event_count; i++)
		if (plan->events[i].counter == counter)
			return plan->events[i].scale;
	return 1;
}

void series_define(const struct plan *plan, GByteArray *out)
{
	for (size_t i = 0; i < plan->counter_count; i++)
		note_encode_counter(
			out, &(struct note_counter){ .name = plan->counters[i].name,
						     .unit = plan->counters[i].unit,
						     .scale = counter_scale(plan, i),
						     .snapshot = plan->counters[i].snapshot });
}

static int compare_sources(const void *left, const void *right)
{
	const struct series_source *a = left, *b = right;

	if (a->counter != b->counter)
		return a->counter < b->counter ? -1 : 1;
	return a->descriptor->cpu - b->descriptor->cpu;
}

static void collect_sources(struct series *series)
{
	const struct plan *plan = series->opened->plan;

	for (size_t i = 0; i < series->opened->count; i++) {
		const struct descriptor *descriptor = &series->opened->descriptors[i];
		const struct plan_event *event = &plan->events[descriptor->event];

		if (event->role != EVENT_COUNTED)
			continue;
		struct series_source source = { .descriptor = descriptor,
						.counter = event->counter,
						.weight = event->scale /
							  counter_scale(plan, event->counter) };
		vec_push(&series->sources, source);
	}
	vec_sort_stable(&series->sources, compare_sources);
}

struct series *series_create(const struct opened_plan *opened, const struct sample_clock *clock)
{
	struct series *series = g_new(struct series, 1);

	*series = (struct series){ .opened = opened, .clock = *clock };
	collect_sources(series);
	for (size_t i = 0; i < series->sources.count; i++) {
		struct series_source *source = &series->sources.items[i];

		if (!i || compare_sources(source - 1, source))
			vec_push(&series->lines, (struct series_line){ .sources = source });
		series->lines.items[series->lines.count - 1].count++;
	}
	vec_extend_to(&series->reads, series->lines.count);
	return series;
}

void series_destroy(struct series *series)
{
	if (!series)
		return;
	vec_free(&series->sources);
	vec_free(&series->lines);
	vec_free(&series->reads);
	g_free(series);
}

// False if any source has nothing to tell: its read failed, or it waited for a hardware counter
// all along. Then nothing is accounted, so that the next good read holds the whole increase.
static bool read_sources(const struct series *series, struct series_line *line)
{
	for (struct series_source *source = line->sources; source < line->sources + line->count;
	     source++) {
		if (opened_plan_read(series->opened, source->descriptor, &source->latest))
			return false;
		if (line->accounted_time && !source->descriptor->next_part &&
		    source->latest.enabled > source->accounted.enabled &&
		    source->latest.running == source->accounted.running)
			return false;
	}
	return true;
}

static uint64_t take_increase(struct series_source *source, bool snapshot, uint16_t *flags)
{
	uint64_t value = source->latest.value - (snapshot ? 0 : source->accounted.value);
	uint64_t enabled =
		source->latest.enabled - MIN(source->accounted.enabled, source->latest.enabled);
	uint64_t running = source->latest.running - source->accounted.running;
	double factor = source->weight;

	source->accounted = source->latest;
	if (!snapshot && running && running < enabled) {
		factor *= (double)enabled / (double)running;
		*flags |= NOTE_READ_MULTIPLEXED;
	}
	return factor == 1 ? value : (uint64_t)llround((double)value * factor);
}

static struct note_read read_line(const struct series *series, struct series_line *line, bool late)
{
	bool good = read_sources(series, line);
	struct note_read read = {
		.time = sample_clock_now(&series->clock),
		.cpu = line->sources->descriptor->cpu,
		.counter = (uint16_t)line->sources->counter,
		.flags = (late ? NOTE_READ_LATE : 0) | (good ? 0 : NOTE_READ_FAILED),
	};
	bool snapshot = series->opened->plan->counters[read.counter].snapshot;

	if (!good)
		return read;
	for (size_t i = 0; i < line->count; i++)
		read.value += take_increase(&line->sources[i], snapshot, &read.flags);
	if (line->accounted_time)
		read.duration = read.time - line->accounted_time;
	else if (!snapshot)
		read.value = 0;
	line->accounted_time = read.time;
	return read;
}

const note_read_list *series_read(struct series *series, bool late)
{
	for (size_t i = 0; i < series->lines.count; i++)
		series->reads.items[i] = read_line(series, &series->lines.items[i], late);
	return &series->reads;
}
