// Ties read counters to samples: by choosing intervals, and by sharing a counter out.
#include "profile/builder.h"
#include "profile/where.h"

static struct error *prepare_where(struct profile *profile)
{
	struct builder *builder = profile->builder;
	struct where_test test;
	struct error *err = where_parse(profile->options.where, &test);

	if (err)
		return err;
	err = counter_series_named(&profile->recording->notes, &profile->options.selection,
				   test.counter, &builder->where);
	profile->where_threshold = where_threshold(&test, &builder->where);
	vec_for_each(interval, &builder->where.intervals)
		vec_push(&builder->where_passes,
			 where_passes(&test, profile->where_threshold, interval->rate));
	g_free(test.counter);
	return err;
}

struct error *weighing_prepare(struct profile *profile)
{
	const struct profile_options *options = &profile->options;
	struct error *err = options->where ? error_wrap(prepare_where(profile), "--where") : NULL;

	if (err || !options->weigh_by)
		return err;
	return error_wrap(counter_series_named(&profile->recording->notes, &options->selection,
					       options->weigh_by, &profile->weighed),
			  "--counter");
}

bool weighing_selects(const struct builder *builder, uint64_t time)
{
	const struct counter_interval *interval = counter_interval_at(&builder->where, time);

	return interval && builder->where_passes.items[interval - builder->where.intervals.items];
}

static struct interval_load *load_at(struct profile *profile, uint32_t event, uint64_t time)
{
	const struct counter_interval *interval = counter_interval_at(&profile->weighed, time);

	if (!interval)
		return NULL;
	struct load_key key = { event, (uint32_t)(interval - profile->weighed.intervals.items) };
	uint32_t id = set_intern(&profile->builder->interval_loads, &key);

	return &profile->builder->interval_loads.items[id];
}

// Samples of other tasks count too: a filter must not hand their part to those that it keeps.
void weighing_count(struct profile *profile, const struct pending_sample *pending)
{
	if (!spans_hold(&profile->options.selection.cpus, (uint64_t)pending->origin.cpu))
		return;
	struct interval_load *load = load_at(profile, pending->origin.event, pending->sample.time);

	if (load)
		load->period += pending->sample.period;
}

void weighing_finish(struct profile *profile)
{
	if (!profile->options.weigh_by)
		return;
	profile->counter_shares = g_new0(double, profile->entries.count + 1);
	vec_for_each(sample, &profile->samples) {
		uint32_t origin = profile->entries.items[sample->entry].origin;
		const struct interval_load *load =
			load_at(profile, profile->origins.items[origin].event, sample->time);

		if (load && load->period)
			profile->counter_shares[sample->entry] +=
				profile->weighed.intervals.items[load->key.interval].value *
				(double)sample->period / (double)load->period;
	}
}
