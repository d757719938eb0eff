// The recording that an aggregate's profile seems to come from.
#include "profile/aggregate/measures.h"

static int by_position(const void *left, const void *right)
{
	const struct aggregate_event *a = left, *b = right;

	return COMPARE(a->position, b->position) ?: g_strcmp0(a->name, b->name);
}

static uint64_t fields_of(const struct aggregate *aggregate)
{
	uint64_t fields = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD;

	vec_for_each(origin, &aggregate->origins)
		fields |= (origin->labels.cgroup ? PERF_SAMPLE_CGROUP : 0) |
			  (origin->cpu ? PERF_SAMPLE_CPU : 0);
	return fields;
}

static struct recorded_event describe_event(const struct aggregate_event *event, uint64_t fields)
{
	return (struct recorded_event){
		.name = (char *)(event->name ?: "unknown"),
		.attr = { .type = (uint32_t)event->type,
			  .size = sizeof(struct perf_event_attr),
			  .config = event->config,
			  .sample_type =
				  fields |
				  (event->traits & EVENT_HAS_STACKS ? PERF_SAMPLE_CALLCHAIN : 0),
			  .exclude_user = !!(event->traits & EVENT_WITHOUT_USER),
			  .exclude_kernel = !!(event->traits & EVENT_WITHOUT_KERNEL),
			  .precise_ip = event->traits >> EVENT_PRECISION_SHIFT & 3 },
	};
}

struct recording *aggregate_describe(const struct aggregate *aggregate, const char *host)
{
	size_t count = MIN(aggregate->events.count, AGGREGATE_MOST_EVENTS);
	g_autofree struct aggregate_event *sorted =
		g_memdup2(aggregate->events.items, count * sizeof(*sorted));
	g_autofree struct recorded_event *events = g_new(struct recorded_event, count);
	uint64_t fields = fields_of(aggregate);

	qsort(sorted, count, sizeof(*sorted), by_position);
	for (size_t i = 0; i < count; i++)
		events[i] = describe_event(&sorted[i], fields);
	struct recording *description =
		recording_create_live(events, count, &(struct features){ 0 });

	description->damage = g_strdup(aggregate->damage);
	measures_to_notes(aggregate, host, description);
	return description;
}
