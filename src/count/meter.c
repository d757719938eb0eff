#include "count/meter.h"

#include <errno.h>

struct meter {
	struct opened_plan *opened;
	struct event_count *latest; // For each descriptor.
};

struct error *meter_open(struct plan *plan, struct host *host, const struct open_targets *targets,
			 struct meter **ret)
{
	AUTO(meter_closep) struct meter *meter = g_new0(struct meter, 1);
	struct error *err;

	if ((err = plan_open(plan, host, targets, &meter->opened)) ||
	    (err = opened_plan_start(meter->opened, false)))
		return err;
	meter->latest = g_new0(struct event_count, meter->opened->count);
	*ret = TAKE(meter);
	return NULL;
}

void meter_close(struct meter *meter)
{
	if (!meter)
		return;
	if (meter->opened)
		opened_plan_close(meter->opened);
	g_free(meter->latest);
	g_free(meter);
}

const struct opened_plan *meter_events(const struct meter *meter)
{
	return meter->opened;
}

struct error *meter_read_one(struct meter *meter, size_t descriptor, struct event_count *ret)
{
	const struct opened_plan *opened = meter->opened;
	const struct plan_event *event =
		&opened->plan->events[opened->descriptors[descriptor].event];
	struct event_count now, *latest = &meter->latest[descriptor];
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

struct error *meter_read(struct meter *meter, const struct layout *layout, bool scale,
			 struct run *run)
{
	const struct opened_plan *opened = meter->opened;
	const struct plan *plan = opened->plan;

	for (size_t i = 0; run && i < opened->count; i++)
		if (plan->counters[plan->events[opened->descriptors[i].event].counter].snapshot)
			count_of(opened, i, layout, run)->raw = 0;
	for (size_t i = 0; i < opened->count; i++) {
		const struct plan_event *event = &plan->events[opened->descriptors[i].event];
		struct event_count counted = { 0 };
		struct error *err = meter_read_one(meter, i, &counted);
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

void meter_mark_present(const struct meter *meter, const struct layout *layout, struct run *run)
{
	for (size_t i = 0; i < meter->opened->count; i++)
		count_of(meter->opened, i, layout, run)->present = true;
}
