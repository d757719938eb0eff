#include "query/annotate/functions.h"

struct range_key {
	uint64_t dso, start, moment;
};

struct sampled_range {
	struct range_key key;
};

void hits_add(struct hits *sum, const struct hits *more)
{
	amount_add(&sum->amount, more->amount);
	for (size_t i = 0; i < IP_PRECISION_COUNT; i++)
		sum->precisions[i] += more->precisions[i];
}

static struct range_key range_of(const struct profile *profile, uint32_t frame)
{
	const struct profile_frame *place = &profile->frames.items[frame];

	return (struct range_key){ profile_function_of(profile, frame)->dso, place->start,
				   place->moment };
}

static void add_entry(struct sampled_function *function, const struct profile *profile,
		      const struct view_entry *entry)
{
	struct spot spot = { profile->frames.items[entry->leaf].offset, { entry->amount } };

	spot.hits.precisions[entry->origin->precision] = entry->amount.samples;
	hits_add(&function->hits, &spot.hits);
	vec_push(&function->spots, spot);
}

static int by_offset(const void *a, const void *b)
{
	return COMPARE(((const struct spot *)a)->offset, ((const struct spot *)b)->offset);
}

static void merge_spots(struct sampled_function *function)
{
	struct spot *spots = function->spots.items;
	size_t count = 0;

	vec_sort(&function->spots, by_offset);
	for (size_t i = 0; i < function->spots.count; i++) {
		if (count && spots[count - 1].offset == spots[i].offset)
			hits_add(&spots[count - 1].hits, &spots[i].hits);
		else
			spots[count++] = spots[i];
	}
	function->spots.count = count;
}

static int heaviest_first(const void *first, const void *second)
{
	const struct sampled_function *a = first, *b = second;

	if (a->hits.amount.period != b->hits.amount.period)
		return COMPARE(b->hits.amount.period, a->hits.amount.period);
	return COMPARE(a->frame, b->frame);
}

struct sampled_functions sampled_functions_of(const struct view *view, uint32_t event)
{
	const struct profile *profile = view->profile;
	struct sampled_functions all = { 0 };
	SET(struct sampled_range) ranges = { 0 };

	view_for_each_of(entry, view, event)
	{
		if (!profile->frames.items[entry.leaf].size) {
			amount_add(&all.outside, entry.amount);
			continue;
		}
		struct range_key key = range_of(profile, entry.leaf);
		uint32_t id = set_intern(&ranges, &key);

		if (id == all.functions.count)
			vec_push(&all.functions, (struct sampled_function){ entry.leaf });
		add_entry(&all.functions.items[id], profile, &entry);
	}
	set_free(&ranges);
	vec_for_each(function, &all.functions)
		merge_spots(function);
	vec_sort(&all.functions, heaviest_first);
	return all;
}

void sampled_functions_clear(struct sampled_functions *all)
{
	vec_for_each(function, &all->functions)
		sampled_function_clear(function);
	vec_free(&all->functions);
}

struct sampled_function sampled_function_at(const struct view *view, uint32_t event, uint32_t frame)
{
	const struct profile *profile = view->profile;
	struct range_key wanted = range_of(profile, frame);
	struct sampled_function function = { frame };

	while (profile_function_of(profile, function.frame)->inlined)
		function.frame++;
	view_for_each_of(entry, view, event)
	{
		struct range_key key = range_of(profile, entry.leaf);
		bool has_range = profile->frames.items[entry.leaf].size;

		if (has_range ? !memcmp(&key, &wanted, sizeof(key)) : entry.leaf == function.frame)
			add_entry(&function, profile, &entry);
	}
	merge_spots(&function);
	return function;
}

void sampled_function_add(struct sampled_function *sum, const struct sampled_function *more)
{
	hits_add(&sum->hits, &more->hits);
	vec_for_each(spot, &more->spots)
		vec_push(&sum->spots, *spot);
	merge_spots(sum);
}

void sampled_function_clear(struct sampled_function *function)
{
	vec_free(&function->spots);
}
