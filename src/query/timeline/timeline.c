#include "query/timeline/timeline.h"

#define NO_TRACK UINT32_MAX

static uint32_t add_to_track(struct timeline *timeline, const struct view *view,
			     const struct view_entry *entry)
{
	const struct profile *profile = view->profile;
	const char *entity =
		profile->executions.items[profile->entries.items[entry->id].execution].entity;
	const struct profile_labels *labels = view_labels(view, entry);
	struct track_key track = { entry->event,
				   entry->cpu,
				   NO_ACTOR,
				   NO_ACTOR,
				   entry->comm,
				   labels->cgroup,
				   labels->unit,
				   labels->source ? labels->source->host : NULL,
				   view_is_idle(view, entry) };

	if (entity) {
		struct actor_key key = { entity, -1, -1 };

		track.interrupt = set_intern(&timeline->actors, &key);
		timeline->actors.items[track.interrupt].name = entity;
	}
	if (!entity || view->filter.irq_in_task) {
		struct actor_key key = { NULL, entry->pid, entry->tid };

		track.thread = set_intern(&timeline->actors, &key);
	}
	uint32_t id = set_intern(&timeline->tracks, &track);

	amount_add(&timeline->tracks.items[id].amount, entry->amount);
	return id;
}

static bool is_wait(const struct profile *profile, uint32_t entry)
{
	return context_is_waiting(
		profile->executions.items[profile->entries.items[entry].execution].context);
}

// Within the selected times, as its period is.
static uint64_t end_of_wait(const struct profile *profile, const struct profile_sample *sample)
{
	uint64_t last = 0;

	vec_for_each(span, &profile->options.selection.times)
		last = MAX(last, span->last);
	return MIN(sample->wait_end, last ?: UINT64_MAX);
}

static int by_time(const void *left, const void *right)
{
	const struct timed_sample *a = left, *b = right;

	return COMPARE(a->time, b->time)	   ?:
		       COMPARE(a->entry, b->entry) ?:
						     COMPARE(a->period, b->period);
}

static void set_span(struct timeline *timeline, const struct profile *profile, bool has_waits)
{
	uint64_t first = UINT64_MAX, last = 0;

	vec_for_each(sample, &timeline->samples) {
		uint64_t length = has_waits && is_wait(profile, sample->entry) ? sample->period : 0;

		if (sample->time)
			first = MIN(first, sample->time - MIN(sample->time, length));
		last = MAX(last, sample->time);
	}
	for (size_t i = 0; i < profile->counter_count; i++) {
		vec_for_each(interval, &profile->counters[i].intervals) {
			first = MIN(first, interval->start);
			last = MAX(last, interval->end);
		}
	}
	timeline->start = MIN(first, last);
	timeline->duration = last - timeline->start;
	vec_for_each(sample, &timeline->samples)
		sample->time -= MIN(sample->time, timeline->start);
}

struct timeline timeline_build(const struct view *view, const bool *events)
{
	const struct profile *profile = view->profile;
	struct timeline timeline = { 0 };
	bool has_waits = timeline_spreads_waits(profile);
	// Apart from the entries, which are too large to stay in the cache.
	g_autofree uint32_t *tracks = g_new(uint32_t, profile->entries.count + 1);

	for (uint32_t id = 0; id < profile->entries.count; id++) {
		struct view_entry entry;

		tracks[id] = view_entry(view, id, &entry) && events[entry.event] ?
				     add_to_track(&timeline, view, &entry) :
				     NO_TRACK;
	}
	vec_reserve(&timeline.samples, profile->samples.count);
	vec_for_each(sample, &profile->samples) {
		uint32_t track = tracks[sample->entry];

		if (track >= timeline.tracks.count) // NO_TRACK
			continue;
		const struct track_key *key = &timeline.tracks.items[track].key;

		if (key->thread != NO_ACTOR)
			timeline.actors.items[key->thread].name = key->comm;
		vec_push(&timeline.samples,
			 (struct timed_sample){ sample->time, sample->period, sample->entry, track,
						sample->count });
		if (has_waits && is_wait(profile, sample->entry))
			vec_last(&timeline.samples)->time = end_of_wait(profile, sample);
	}
	if (has_waits)
		vec_sort(&timeline.samples, by_time);
	set_span(&timeline, profile, has_waits);
	return timeline;
}

void timeline_clear(struct timeline *timeline)
{
	set_free(&timeline->actors);
	set_free(&timeline->tracks);
	vec_free(&timeline->samples);
}
