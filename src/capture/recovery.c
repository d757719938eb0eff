#include "capture/recovery.h"

#include "base/index.h"

// The kernel writes a record for one event after the other.
#define TWIN_DELAY (2 * NSEC_PER_MSEC)
#define MOST_UNMATCHED 65536

void recovery_clear(struct recovery *recovery)
{
	g_clear_pointer(&recovery->unmatched, g_hash_table_unref);
	vec_for_each(item, &recovery->watched)
		g_free((void *)item->record);
	vec_free(&recovery->watched);
}

static int newest_first(const void *left, const void *right)
{
	return COMPARE(((const struct queued_record *)right)->time,
		       ((const struct queued_record *)left)->time);
}

bool recovery_collect(struct recovery *recovery, struct mapping_watcher *watcher,
		      const struct recorded_event *event)
{
	g_autoptr(GByteArray) records = g_byte_array_new();
	bool is_whole = watcher && mapping_watcher_collect(watcher, event, records);
	struct sample_id id;

	FOR_EACH_RECORD(record, records->data, records->len) {
		sample_id_decode(&event->attr, record, &id);
		vec_push(&recovery->watched,
			 (struct queued_record){ id.time, 0, g_memdup2(record, record->size) });
	}
	if (records->len)
		vec_sort(&recovery->watched, newest_first);
	return is_whole;
}

// Twins differ in their times and ids only.
static void *digest_of(const struct perf_event_attr *attr, const struct perf_event_header *record)
{
	size_t size = record->size - MIN(record->size, sizeof(*record) + sample_id_size(attr));

	if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT)
		size = MIN(size, 4 * sizeof(uint32_t));
	return GSIZE_TO_POINTER(XXH3_64bits_withSeed(record + 1, size, record->type));
}

void recovery_tick_off(struct recovery *recovery, const struct perf_event_attr *attr,
		       const struct perf_event_header *record)
{
	if (record->type != PERF_RECORD_MMAP2 && record->type != PERF_RECORD_COMM &&
	    record->type != PERF_RECORD_FORK && record->type != PERF_RECORD_EXIT)
		return;
	void *digest = digest_of(attr, record);

	if (!recovery->unmatched)
		recovery->unmatched = g_hash_table_new(NULL, NULL);
	if (g_hash_table_size(recovery->unmatched) >= MOST_UNMATCHED)
		g_hash_table_remove_all(recovery->unmatched);
	g_hash_table_insert(
		recovery->unmatched, digest,
		GSIZE_TO_POINTER(
			GPOINTER_TO_SIZE(g_hash_table_lookup(recovery->unmatched, digest)) + 1));
}

bool recovery_next(struct recovery *recovery, const struct perf_event_attr *attr, uint64_t time,
		   struct queued_record *ret)
{
	while (recovery->watched.count && vec_last(&recovery->watched)->time + TWIN_DELAY <= time) {
		*ret = recovery->watched.items[--recovery->watched.count];
		void *digest = digest_of(attr, ret->record);
		size_t count =
			recovery->unmatched ?
				GPOINTER_TO_SIZE(g_hash_table_lookup(recovery->unmatched, digest)) :
				0;

		if (!count)
			return true;
		if (count > 1)
			g_hash_table_insert(recovery->unmatched, digest,
					    GSIZE_TO_POINTER(count - 1));
		else
			g_hash_table_remove(recovery->unmatched, digest);
		g_free((void *)ret->record);
	}
	return false;
}
