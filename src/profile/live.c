// A profile that is fed as the recorder runs.
#include "base/text.h"
#include "binary/pin.h"
#include "profile/builder.h"

// Samples can trail their task's exit, batched ones by far.
#define GRACE (2 * NSEC_PER_SEC)

struct profile *profile_create_live(struct recording *description, struct binaries *binaries,
				    struct tasks *tasks, const struct profile_options *options)
{
	struct profile *profile = profile_create(description, binaries, tasks, options);

	profile->builder->live = description;
	profile->builder->timed = true;
	profile->options.keep_samples = false;
	return profile;
}

// The reads themselves are not kept, so that memory stays flat.
static void count_reads(struct profile *profile, struct notes *notes)
{
	profile->counters =
		g_renew(struct counter_series, profile->counters, notes->counters.count);
	for (size_t i = profile->counter_count; i < notes->counters.count; i++) {
		const char *name = notes->counters.items[i].name;

		profile->counters[i] = (struct counter_series){ .name = text_clean(name) };
	}
	profile->counter_count = notes->counters.count;
	for (size_t i = 0; i < notes->reads.count; i++) {
		const struct note_read *read = &notes->reads.items[i];

		counter_series_count(&profile->counters[read->counter], read);
	}
	notes->reads.count = 0;
}

void profile_feed(struct profile *profile, const void *records, size_t size)
{
	struct builder *builder = profile->builder;
	struct decoder *decoder = builder_decoder(profile, 0);

	FOR_EACH_RECORD(record, records, size) {
		if (record->type == PERF_RECORD_SAMPLE) {
			decode_sample(decoder, record, 0);
			continue;
		}
		notes_apply(&builder->live->notes, record);
		builder_replay(profile, record, recording_time_of(builder->live, record));
		decoder->task.until = 0;
	}
	merge_batch(profile, &decoder->batch);
	if (!profile->options.keep_reads)
		count_reads(profile, &builder->live->notes);
	uint64_t now = MAX(profile->last_time, tasks_now(builder->tasks));

	if (builder->owns_tasks && now > builder->next_forgetting + GRACE) {
		tasks_forget(builder->tasks, builder->next_forgetting);
		builder->next_forgetting = now;
		decoder->task.until = 0;
	}
}

void profile_add_sample(struct profile *profile, size_t event, struct perf_sample sample,
			const struct task_state *task)
{
	struct decoder *decoder = builder_decoder(profile, 0);

	decoder->task = *task;
	decoder->task_pid = sample.pid;
	decoder->task_tid = sample.tid;
	decoder_take(decoder, event, &sample, 0);
	merge_batch(profile, &decoder->batch);
}

struct error *profile_choose_intervals(struct profile *profile, uint64_t *ret_until)
{
	struct counter_series *series = &profile->builder->where;

	counter_series_clear(series);
	profile->builder->where_passes.count = 0;
	struct error *err = weighing_prepare(profile);

	*ret_until = series->intervals.count ? vec_last(&series->intervals)->end : 0;
	return err;
}

// Dropping the oldest part leaves as long a stretch of reads as the faded samples are worth.
static void forget_reads(note_read_list *reads, double keep)
{
	const struct note_read *all = reads->items;
	unsigned int count = (unsigned int)((1 - keep) * reads->count);

	// A round starts where its first source is read again, and only whole ones add up.
	while (count < reads->count &&
	       (all[count].counter != all->counter || all[count].cpu != all->cpu))
		count++;
	vec_remove_first(reads, count);
}

static uint32_t carry_site(struct profile *profile, const struct profile *old, uint32_t site)
{
	return set_intern(&profile->stacks->sites, &old->stacks->sites.items[site].key);
}

static uint32_t carry_stack(struct profile *profile, const struct profile *old, uint32_t leaf,
			    uint32_t *new_nodes, node_list *path)
{
	uint32_t node = stacks_list_unmapped(old->stacks, leaf, new_nodes, path);

	for (size_t i = path->count; i--;) {
		uint32_t site =
			carry_site(profile, old, stacks_at(old->stacks, path->items[i])->site);

		new_nodes[path->items[i]] = node = stacks_child(profile->stacks, node, site);
	}
	return node;
}

static uint32_t carry_origin(struct profile *profile, const struct profile *old, uint32_t id)
{
	struct profile_origin origin = old->origins.items[id];

	if (origin.detail.site != NO_SITE)
		origin.detail.site = carry_site(profile, old, origin.detail.site);
	if (origin.labels)
		origin.labels = labels_carry(profile, old->labels.items[origin.labels]);
	if (origin.task_flags & TASK_UNNAMED)
		origin.comm = NULL;
	return intern_origin(profile, origin);
}

// Building the tables anew from what is left is what bounds their size.
void profile_decay(struct profile *profile, double keep)
{
	GStringChunk *old_strings;
	struct profile old = profile_take_tables(profile, &old_strings);
	g_autofree uint32_t *new_nodes = g_new0(uint32_t, old.stacks->nodes.count);
	AUTO(vec_clear) node_list path = { 0 };
	double carried = 0;

	forget_reads(&profile->builder->live->notes.reads, keep);
	address_cache_forget(&builder_decoder(profile, 0)->addresses);
	vec_for_each(entry, &old.entries) {
		// Most entries hold one sample. Carrying the fractions over thins them out evenly,
		// where rounding each would keep all of them or none.
		carried += (double)entry->samples * keep;
		uint64_t samples = (uint64_t)carried;

		carried -= (double)samples;
		if (!samples)
			continue;
		struct entry_key key = { carry_origin(profile, &old, entry->origin),
					 carry_stack(profile, &old, entry->stack, new_nodes,
						     &path) };
		uint32_t id = intern_entry(profile, key);

		profile->entries.items[id].samples = samples;
		profile->entries.items[id].period = entry->period / entry->samples * samples;
	}
	profile_free_tables(&old, old_strings);
}

void profile_restart(struct profile *profile)
{
	struct builder *builder = profile->builder;

	profile_decay(profile, 0);
	notes_clear(&builder->live->notes);
	notes_init(&builder->live->notes, profile->event_count);
	gather_counters(profile);
	labels_forget_cgroups(profile);
	memset(builder->counted, 0, profile->event_count * sizeof(*builder->counted));
	profile->first_time = UINT64_MAX;
	profile->last_time = profile->unreadable_records = 0;
}

void profile_mark_binaries(const struct profile *profile)
{
	if (profile->builder->owns_tasks)
		tasks_mark_binaries(profile->builder->tasks);
	vec_for_each(site, &profile->stacks->sites) {
		if (site->key.binary)
			binary_mark(site->key.binary);
	}
}

void profile_forget_binaries(struct profile *profile)
{
	builder_drop_decoders(profile->builder);
}
