// Losses and throttling, from the kernel's records and from our recorder's notes.
#include "profile/builder.h"

#define LONGEST_TICK_NS (10 * NSEC_PER_MSEC)

// A ring is shared, so a loss that names an event without samples is shown under one with them.
static size_t accountable_event(const struct recording *recording, size_t named)
{
	if (!event_is_dummy(&recording->events[named].attr))
		return named;
	for (size_t i = 0; i < recording->event_count; i++) {
		if (!event_is_dummy(&recording->events[i].attr))
			return i;
	}
	return 0;
}

static void count_throttling(struct builder *builder, const struct perf_event_header *record,
			     struct event_quality *quality)
{
	struct throttle_record throttle;
	bool begins = record->type == PERF_RECORD_THROTTLE;

	quality->throttled += begins;
	if (!throttle_decode(record, &throttle))
		return;
	uint32_t id = set_intern(&builder->throttlings, &throttle.stream_id);
	uint64_t *since = &builder->throttlings.items[id].since;

	// The next tick ends it. A later end means that the task slept, and missed no samples then.
	if (!begins && *since && throttle.time > *since)
		quality->throttled_ns += MIN(throttle.time - *since, LONGEST_TICK_NS);
	*since = begins ? throttle.time : 0;
}

void quality_count_record(struct profile *profile, const struct perf_event_header *record)
{
	if (record->type != PERF_RECORD_LOST && record->type != PERF_RECORD_LOST_SAMPLES &&
	    record->type != PERF_RECORD_THROTTLE && record->type != PERF_RECORD_UNTHROTTLE)
		return;
	const struct recording *recording = profile->recording;
	const struct recorded_event *event = recording_event_of(recording, record);
	size_t named = event ? (size_t)(event - recording->events) : 0;
	struct event_quality *quality =
		&profile->builder->counted[accountable_event(recording, named)];
	struct lost_record lost;

	if (record->type == PERF_RECORD_THROTTLE || record->type == PERF_RECORD_UNTHROTTLE)
		count_throttling(profile->builder, record, quality);
	else if (!lost_decode(&(event ? event : recording->events)->attr, record, &lost))
		profile->unreadable_records++;
	else if (lost.kind == LOSS_RING)
		quality->lost += lost.count;
	else if (lost.kind == LOSS_COLLISION)
		quality->collisions += lost.count;
	else if (lost.kind == LOSS_RING_COPY)
		quality->lost_copies += lost.count;
	else
		quality->bpf_filtered += lost.count;
}

// A LOST record appears only once a later record fits, and names the next writer rather than the
// loser, so the kernel's own counts by event are better where the recorder could read them all.
static bool has_better_ring_losses(const struct profile *profile)
{
	uint64_t in_records = 0, in_notes = 0;

	for (size_t i = 0; i < profile->event_count; i++) {
		in_records += profile->builder->counted[i].lost;
		in_notes += profile->recording->notes.tallies[i].counts[TALLY_RING_LOST];
	}
	return in_notes >= in_records;
}

void quality_join_parts(struct profile *profile)
{
	for (size_t i = 0; i < profile->event_count; i++)
		profile->events[i].own_period = profile->events[i].quality.period;
	for (struct profile_event *part = profile->events;
	     part < profile->events + profile->event_count; part++) {
		uint64_t *from = (uint64_t *)&part->quality,
			 *to = (uint64_t *)&profile->events[part->whole].quality;

		for (size_t i = 0; from != to && i < sizeof(part->quality) / sizeof(*from); i++) {
			to[i] += from[i];
			from[i] = 0;
		}
	}
}

void quality_settle(struct profile *profile)
{
	const struct recording *recording = profile->recording;
	bool from_notes = has_better_ring_losses(profile);

	for (size_t i = 0; i < profile->event_count; i++) {
		profile->events[i].quality = profile->builder->counted[i];
		if (from_notes)
			profile->events[i].quality.lost = 0;
	}
	for (size_t i = 0; i < profile->event_count; i++) {
		const uint64_t *tallies = recording->notes.tallies[i].counts;
		uint64_t lost =
			tallies[TALLY_QUEUE_LOST] + (from_notes ? tallies[TALLY_RING_LOST] : 0);
		struct event_quality *quality = &profile->events[i].quality;

		if (lost)
			profile->events[accountable_event(recording, i)].quality.lost += lost;
		quality->lost += tallies[TALLY_KERNEL_SKIPPED];
		// Each of a CPU's timers is throttled alone.
		if (event_counts_time(&recording->events[i].attr))
			quality->throttled_ns /= MAX(recording->notes.settings.clock_timers, 1);
		quality->skipped = tallies[TALLY_KERNEL_SKIPPED];
		quality->skid += tallies[TALLY_SKID_DROPPED];
		quality->skid_dropped += tallies[TALLY_SKID_DROPPED];
		quality->shortened_stacks = tallies[TALLY_STACKS_SHORTENED];
		quality->removed_by_recorder = tallies[TALLY_IDLE_REMOVED];
		for (int context = 0; context <= CONTEXT_UNKNOWN; context++)
			quality->removed_by_recorder += tallies[TALLY_CONTEXT_REMOVED + context];
		quality->taken = quality->samples + quality->removed_by_recorder +
				 tallies[TALLY_SKID_DROPPED];
	}
	quality_join_parts(profile);
}
