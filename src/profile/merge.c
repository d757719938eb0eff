// Batches into the model, one at a time and in the order of the file.
#include "base/text.h"
#include "profile/builder.h"

// False if the counter did not move, in which case it has no sample.
static bool total_to_increase(struct profile *profile, struct pending_sample *pending)
{
	struct builder *builder = profile->builder;
	bool per_thread = profile->events[pending->origin.part].attr->inherit;
	struct read_key key = { pending->read_id, per_thread ? pending->origin.tid : 0 };
	uint32_t id = set_intern(&builder->last_reads, &key);
	uint64_t *last = &builder->last_reads.items[id].value;
	uint64_t total = pending->sample.period;

	// A smaller total belongs to a new thread with an old id.
	pending->sample.period = total >= *last ? total - *last : total;
	*last = total;
	return pending->sample.period;
}

static void count_sample(struct profile *profile, const struct pending_sample *pending)
{
	struct event_quality *quality = &profile->builder->counted[pending->origin.part];
	unsigned int marks = pending->origin.marks;

	quality->samples++;
	quality->period += pending->sample.period;
	quality->skid += pending->skidded;
	quality->without_weight += pending->lacks_weight;
	quality->exact_ip += pending->flagged_exact;
	profile->first_time = MIN(profile->first_time, pending->sample.time);
	profile->last_time = MAX(profile->last_time, pending->sample.time);
	if (pending->fate == FATE_SKID_DROPPED) {
		quality->skid_dropped++;
		return;
	}
	quality->unselected += pending->fate == FATE_UNSELECTED;
	quality->skid_unplaced += !!(marks & MARK_SKID_UNPLACED);
	quality->fixed_ip += !!(marks & MARK_IP_REPAIRED);
	quality->truncated_stacks += !!(marks & MARK_STACK_CUT);
	for (enum cut_cause cause = 0; marks & MARK_STACK_CUT && cause < CUT_CAUSE_COUNT; cause++)
		quality->cut_by[cause] += !!(marks & MARK_CUT_BY_COPY << cause);
	quality->unwound_in_kernel += !!(marks & MARK_UNWOUND_IN_KERNEL);
	quality->with_runtime_frames += !!(marks & MARK_RUNTIME_FRAMES);
	quality->runtime_frames_missed += !!(marks & MARK_RUNTIME_MISSED);
	quality->overtaken += !!(marks & MARK_OVERTAKEN);
	quality->reconciled += !!(marks & MARK_CHAIN_RECONCILED);
}

uint32_t intern_origin(struct profile *profile, struct profile_origin origin)
{
	if (!origin.comm) {
		char name[sizeof(":-2147483648")];

		g_snprintf(name, sizeof(name), ":%d", origin.tid);
		origin.task_flags |= TASK_UNNAMED;
		origin.comm = g_string_chunk_insert_const(profile->builder->strings, name);
	}
	return set_intern(&profile->origins, &origin);
}

uint32_t intern_entry(struct profile *profile, struct entry_key key)
{
	struct stacks *stacks = profile->stacks;
	uint32_t *first = &stacks->nodes.items[key.stack].first_entry;
	uint32_t id = (uint32_t)profile->entries.count;

	if (*first == INDEX_ABSENT) {
		*first = id;
	} else if (profile->entries.items[*first].origin == key.origin) {
		return *first;
	} else {
		uint32_t later = set_intern(&stacks->later_entries, &key);
		uint32_t *id_plus_one = &stacks->later_entries.items[later].id_plus_one;

		if (*id_plus_one)
			return *id_plus_one - 1;
		*id_plus_one = id + 1;
	}
	vec_push(&profile->entries, (struct profile_entry){ key.origin, key.stack });
	return id;
}

static bool count_and_keep(struct profile *profile, struct pending_sample *pending)
{
	if (pending->is_read && !total_to_increase(profile, pending))
		return false;
	if (!pending->is_repeat)
		count_sample(profile, pending);
	if (profile->builder->has_waits)
		thread_times_count(profile, pending);
	if (profile->options.weigh_by)
		weighing_count(profile, pending);
	return pending->fate == FATE_KEPT;
}

static const char *name_interrupt(struct builder *builder, const struct named_interrupt *interrupt)
{
	void *number = GUINT_TO_POINTER(interrupt->number_plus_one);
	const char *known =
		interrupt->name ? NULL : g_hash_table_lookup(builder->interrupt_names, number);

	if (known)
		return known;
	g_autofree char *raw = interrupt->name ?
				       g_strndup(interrupt->name, interrupt->name_size) :
				       g_strdup_printf("%u", interrupt->number_plus_one - 1);
	g_autofree char *clean = text_clean(raw);
	char *name = g_string_chunk_insert_const(builder->lasting_strings, clean);

	g_hash_table_insert(builder->interrupt_names, number, name);
	return name;
}

void merge_batch(struct profile *profile, struct batch *batch)
{
	const struct profile_origin *previous = NULL;
	struct entry_key key = { 0 };

	stacks_intern(profile->stacks, &batch->stacks);
	vec_for_each(stack, &batch->stacks.stacks) {
		uint32_t entry = stacks_at(profile->stacks, stack->node)->first_entry;

		if (entry != INDEX_ABSENT)
			__builtin_prefetch(&profile->entries.items[entry]);
	}
	vec_for_each(pending, &batch->pending) {
		if (!count_and_keep(profile, pending))
			continue;
		if (pending->interrupt.name || pending->interrupt.number_plus_one)
			pending->origin.irq = name_interrupt(profile->builder, &pending->interrupt);
		if (pending->has_labels)
			pending->origin.labels = labels_of_sample(profile, pending);
		if (profile->options.ignore_tasks) {
			pending->origin.comm = "";
			pending->origin.pid = pending->origin.tid = pending->origin.cpu = -1;
		}
		// NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): origins have no padding.
		if (!previous || memcmp(previous, &pending->origin, sizeof(*previous)) != 0)
			key.origin = intern_origin(profile, pending->origin);
		previous = &pending->origin;
		key.stack = batch->stacks.stacks.items[pending->stack].node;
		pending->sample.entry = intern_entry(profile, key);
		profile->entries.items[pending->sample.entry].samples++;
		profile->entries.items[pending->sample.entry].period += pending->sample.period;
		if (profile->options.keep_samples)
			vec_push(&profile->samples, pending->sample);
	}
	profile->unreadable_records += batch->unreadable;
	batch->pending.count = batch->unreadable = 0;
	batch->stacks.sites.count = batch->stacks.hashes.count = batch->stacks.stacks.count = 0;
}
