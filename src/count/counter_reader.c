#include "count/counter_reader.h"

#include <errno.h>

struct counter_reader {
	struct opened_plan *opened;
	struct event_count *latest; // For each descriptor.
};

struct error *counter_reader_open(struct plan *plan, struct host *host,
				  const struct open_targets *targets, struct counter_reader **ret)
{
	AUTO(counter_reader_closep)
	struct counter_reader *reader = g_new0(struct counter_reader, 1);
	struct error *err;

	if ((err = plan_open(plan, host, targets, &reader->opened)) ||
	    (err = opened_plan_start(reader->opened, false)))
		return err;
	reader->latest = g_new0(struct event_count, reader->opened->count);
	*ret = TAKE(reader);
	return NULL;
}

void counter_reader_close(struct counter_reader *reader)
{
	if (!reader)
		return;
	if (reader->opened)
		opened_plan_close(reader->opened);
	g_free(reader->latest);
	g_free(reader);
}

const struct opened_plan *counter_reader_events(const struct counter_reader *reader)
{
	return reader->opened;
}

struct error *counter_reader_read_one(struct counter_reader *reader, size_t descriptor,
				      struct event_count *ret)
{
	const struct opened_plan *opened = reader->opened;
	const struct plan_event *event =
		&opened->plan->events[opened->descriptors[descriptor].event];
	struct event_count now, *latest = &reader->latest[descriptor];
	int status = opened_plan_read(opened, &opened->descriptors[descriptor], &now);

	// A pinned event that found no counter reads as empty: it has not counted.
	if (status && event->attr.pinned)
		now = *latest;
	else if (status)
		return error_os(-status, "read %s", event->name);
	*ret = (struct event_count){
		.value = opened->plan->counters[event->counter].snapshot ?
				 now.value :
				 now.value - latest->value,
		.enabled = now.enabled - MIN(latest->enabled, now.enabled),
		.running = now.running - latest->running,
	};
	*latest = now;
	return NULL;
}

static struct count *count_of(const struct opened_plan *opened, size_t index,
			      const struct layout *layout, struct run *run)
{
	const struct descriptor *descriptor = &opened->descriptors[index];

	return run_count(
		run, layout_cell(layout, descriptor->cpu, descriptor->thread, descriptor->cgroup),
		opened->plan->events[descriptor->event].counter);
}

struct error *counter_reader_read(struct counter_reader *reader, const struct layout *layout,
				  bool scale, struct run *run)
{
	const struct opened_plan *opened = reader->opened;
	const struct plan *plan = opened->plan;

	for (size_t i = 0; run && i < opened->count; i++)
		if (plan->counters[plan->events[opened->descriptors[i].event].counter].snapshot)
			count_of(opened, i, layout, run)->raw = 0;
	for (size_t i = 0; i < opened->count; i++) {
		const struct plan_event *event = &plan->events[opened->descriptors[i].event];
		struct event_count counted = { 0 };
		struct error *err = counter_reader_read_one(reader, i, &counted);
		double factor = event_scale(event);

		if (err)
			return err;
		if (!run)
			continue;
		// CPUs are multiplexed each in its own way, so each is scaled before the sum.
		if (scale && !plan->counters[event->counter].snapshot)
			factor *= multiplexing_factor(counted.enabled, counted.running);
		count_add(count_of(opened, i, layout, run),
			  &(struct count){ .enabled = counted.enabled,
					   .running = counted.running,
					   .raw = (double)counted.value * factor });
	}
	return NULL;
}

void counter_reader_mark_present(const struct counter_reader *reader, const struct layout *layout,
				 struct run *run)
{
	for (size_t i = 0; i < reader->opened->count; i++)
		count_of(reader->opened, i, layout, run)->present = true;
}
