// Adds each entry to the rows of all its frames. Threads sum ranges of entries apart, and the sums
// are joined in the order of the ranges.
#include "base/parallel.h"
#include "query/grouping.h"

// Fewer are not worth a thread.
#define ENTRIES_PER_THREAD 16384

struct caller_sum {
	struct amount amount;
	uint32_t last_place;
	uint32_t first_place, first_frame;
};

struct summing {
	struct table *table;
	size_t range_count;
	VEC(struct caller_sum) sums[PARALLEL_MOST_THREADS];
};

static void sum_range(void *context, size_t range, unsigned int worker)
{
	struct summing *summing = context;
	const struct table *table = summing->table;
	const struct profile *profile = table->view->profile;
	const struct grouping *grouping = table->grouping;
	size_t end = grouping->id_count * (range + 1) / summing->range_count;
	struct pairing pairing = pairing_start(table);
	struct frame_list stack = { 0 };
	__auto_type sums = summing->sums[range]; // A copy, off the other threads' cache lines.

	for (uint32_t place = grouping->id_count * range / summing->range_count; place < end;
	     place++) {
		const uint32_t id = grouping->ids[place];
		const struct profile_entry *entry = &profile->entries.items[id];
		bool is_own = profile->origins.items[entry->origin].event == table->options.event;
		const struct amount amount = { is_own * entry->samples, is_own * entry->period };
		const uint32_t who = grouping->whos_by_place[place];

		view_stack(table->view, id, &stack);
		vec_for_each(frame, &stack) {
			if (!view_keeps_frame(table->view, *frame))
				continue;
			uint32_t pair = pairing_id(&pairing, table, who, *frame);

			if (G_UNLIKELY(pair == sums.count))
				vec_push(&sums,
					 (struct caller_sum){ amount, place, place, *frame });
			struct caller_sum *sum = &sums.items[pair];

			// A function that recurses counts once.
			if (sum->last_place != place) {
				sum->last_place = place;
				amount_add(&sum->amount, amount);
			}
		}
	}
	summing->sums[range] = sums;
	vec_free(&stack);
	pairing_clear(&pairing);
}

void grouping_add_callers(struct table *table)
{
	const struct profile *profile = table->view->profile;
	size_t worth = table->grouping->frame_whats_plus_one ?
			       table->grouping->id_count / ENTRIES_PER_THREAD + 1 :
			       1;
	unsigned int threads =
		worth > 1 ? MIN(parallel_thread_count(profile->options.threads), worth) : 1;
	struct summing summing = { table, threads };

	for (uint32_t frame = 0; threads > 1 && frame < profile->frames.count; frame++)
		grouping_what(table, frame);
	parallel_run(&(struct parallel_job){ threads, threads, &summing, sum_range });
	for (size_t range = 0; range < summing.range_count; range++) {
		vec_for_each(sum, &summing.sums[range]) {
			struct row *row = grouping_row(table, sum->first_place, sum->first_frame);

			amount_add(&row->children, sum->amount);
		}
		vec_free(&summing.sums[range]);
	}
}
