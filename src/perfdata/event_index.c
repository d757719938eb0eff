#include "perfdata/event_index.h"

#include <stdlib.h>

#include "perfdata/recording.h"

struct id_entry {
	uint64_t id;
	size_t event;
};

// The kernel hands out ids in sequence, so a table by distance from the lowest nearly always
// serves. Where they are scattered, a search does: no choice of ids can make either slow.
struct event_index {
	VEC(struct id_entry) sorted;
	uint16_t *table; // An event's index plus one, or 0.
	uint64_t lowest, table_size;
	// In words from a sample's start and from another record's end; 0 for nowhere.
	struct id_place {
		unsigned int from_start, from_end;
	} place;
};

static int compare_ids(const void *left, const void *right)
{
	const struct id_entry *a = left, *b = right;
	return COMPARE(a->id, b->id);
}

static struct id_place place_of_id(const struct perf_event_attr *attr)
{
	uint64_t type = attr->sample_type;
	uint64_t before = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
	uint64_t after = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
	struct id_place place = { 0 };

	if (type & PERF_SAMPLE_IDENTIFIER) {
		place.from_start = place.from_end = 1;
	} else if (type & PERF_SAMPLE_ID) {
		place.from_start = 1 + (unsigned int)__builtin_popcountll(type & before);
		place.from_end = 1 + (unsigned int)__builtin_popcountll(type & after);
	}
	if (!attr->sample_id_all)
		place.from_end = 0;
	return place;
}

static void build_table(struct event_index *index)
{
	const struct id_entry *entries = (const void *)index->sorted.items;
	size_t count = index->sorted.count;

	if (!count || entries[count - 1].id - entries[0].id > 4 * count + UINT16_MAX)
		return;
	index->lowest = entries[0].id;
	index->table_size = entries[count - 1].id - index->lowest + 1;
	index->table = g_new0(uint16_t, index->table_size);
	for (size_t i = 0; i < count; i++)
		index->table[entries[i].id - index->lowest] = (uint16_t)(entries[i].event + 1);
}

struct event_index *event_index_create(const struct recorded_event *events, size_t count)
{
	struct event_index *index = g_new0(struct event_index, 1);

	if (count > 1)
		index->place = place_of_id(&events[0].attr);
	for (size_t event = 0; event < count; event++) {
		// A file has one place for ids. An event with another is damaged: what leads to it
		// is some other field, so its samples count as unreadable.
		if (index->place.from_start &&
		    index->place.from_start != place_of_id(&events[event].attr).from_start)
			continue;
		for (size_t i = 0; i < events[event].id_count; i++)
			vec_push(&index->sorted, (struct id_entry){ events[event].ids[i], event });
	}
	vec_sort_stable(&index->sorted, compare_ids);
	build_table(index);
	return index;
}

void event_index_destroy(struct event_index *index)
{
	if (!index)
		return;
	vec_free(&index->sorted);
	g_free(index->table);
	g_free(index);
}

const struct recorded_event *recording_event_by_id(const struct recording *recording, uint64_t id)
{
	const struct event_index *index = recording->index;

	if (!id || recording->event_count == 1 || !index->sorted.count)
		return recording->events;
	if (index->table) {
		uint64_t slot = id - index->lowest;
		size_t found = slot < index->table_size ? index->table[slot] : 0;
		return found ? &recording->events[found - 1] : NULL;
	}

	const struct id_entry *entry = bsearch(&(struct id_entry){ .id = id }, index->sorted.items,
					       index->sorted.count, sizeof(*entry), compare_ids);
	return entry ? &recording->events[entry->event] : NULL;
}

const struct recorded_event *recording_event_of(const struct recording *recording,
						const struct perf_event_header *record)
{
	bool sample = record->type == PERF_RECORD_SAMPLE;
	size_t distance =
		sample ? recording->index->place.from_start : recording->index->place.from_end;
	size_t word_count = record->size / 8;

	if (!distance || record->type >= RECORD_FIRST_OF_TOOL)
		return recording->events;
	if (distance >= word_count)
		return NULL;
	return recording_event_by_id(
		recording, ((const uint64_t *)record)[sample ? distance : word_count - distance]);
}

uint64_t recording_time_of(const struct recording *recording,
			   const struct perf_event_header *record)
{
	const struct recorded_event *event = recording_event_of(recording, record);
	struct sample_id id;

	return event && sample_id_decode(&event->attr, record, &id) ? id.time : 0;
}
