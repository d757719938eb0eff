#include "perfdata/deferred.h"

#include <stdlib.h>

#include "perfdata/growth.h"
#include "perfdata/spool.h"

struct user_chain {
	uint64_t cookie, count;
	const uint64_t *addresses;
};

typedef VEC(struct user_chain) user_chain_list;

struct joiner {
	const struct recording *recording;
	user_chain_list chains; // By cookie, which is unique across CPUs and time.
	uint64_t chain[2 * RECORD_MAX_SIZE / 8];
	uint64_t record[RECORD_MAX_SIZE / 8];
};

static int compare_cookies(const void *left, const void *right)
{
	const struct user_chain *a = left, *b = right;
	return COMPARE(a->cookie, b->cookie);
}

static user_chain_list collect_chains(const record_list *side_records)
{
	user_chain_list chains = { 0 };

	for (size_t i = 0; i < side_records->count; i++) {
		const struct perf_event_header *record = side_records->items[i];
		const uint64_t *words = (const uint64_t *)record;

		if (record->type == RECORD_CALLCHAIN_DEFERRED && record->size >= 24 &&
		    words[2] <= record->size / 8U - 3)
			vec_push(&chains, (struct user_chain){ words[1], words[2], words + 3 });
	}
	vec_sort_stable(&chains, compare_cookies);
	return chains;
}

// Returns the size of the joined sample in joiner->record, or 0 if the record stays as it is.
static size_t join(struct joiner *joiner, const struct perf_event_header *record)
{
	const struct recorded_event *event = recording_event_of(joiner->recording, record);
	struct perf_sample sample;

	if (!event || !sample_decode(&event->attr, record, &sample) || sample.chain_count < 2 ||
	    sample.chain[sample.chain_count - 2] != CHAIN_USER_DEFERRED)
		return 0;

	struct user_chain key = { .cookie = sample.chain[sample.chain_count - 1] };
	size_t own_count = sample.chain_count - 2;

	memcpy(joiner->chain, sample.chain, own_count * 8);
	sample.chain = joiner->chain;
	const struct user_chain *user =
		joiner->chains.count ? bsearch(&key, joiner->chains.items, joiner->chains.count,
					       sizeof(key), compare_cookies) :
				       NULL;

	if (user) {
		joiner->chain[own_count] = PERF_CONTEXT_USER;
		memcpy(&joiner->chain[own_count + 1], user->addresses, user->count * 8);
		sample.chain_count = own_count + 1 + user->count;

		size_t size = sample_encode(&event->attr, &sample, joiner->record);
		if (size)
			return size;
	}
	sample.chain_count = own_count;
	sample.marks |= MARK_STACK_CUT;
	return sample_encode(&event->attr, &sample, joiner->record);
}

struct error *deferred_chains_join(const struct record_stream *stream, GBytes **ret)
{
	g_autofree struct joiner *joiner = g_new(struct joiner, 1);
	AUTO(vec_clear) user_chain_list chains = collect_chains(&stream->side_records);
	AUTO(spool_clear) struct spool spool = { 0 };
	uint64_t joined_size = 0;

	joiner->recording = stream->recording;
	joiner->chains = chains;
	FOR_EACH_HELD_RECORD(record, stream) {
		size_t size = record->type == PERF_RECORD_SAMPLE ? join(joiner, record) : 0;

		joined_size += size;
		if (growth_exceeds(LIMIT_OF_JOINING, record_position(chunk, record), joined_size))
			return growth_error(LIMIT_OF_JOINING);
		struct error *err = size ? spool_write(&spool, joiner->record, size) :
					   spool_write(&spool, record,
						       record->size + record_payload_size(record));

		if (err)
			return err;
	}
	return spool_finish(&spool, ret);
}
