#include "profile/counters.h"

#include "base/index.h"
#include "base/text.h"

// One counter on one CPU.
struct counter_source {
	struct source_key {
		int32_t cpu;
		uint32_t counter;
	} key;
	size_t last_round;   // One more than the index of the interval of its last read.
	size_t first_failed; // Likewise, for the first of the failed reads since its last good one.
	double total;
};

struct gathering {
	struct counter_series *series;
	SET(struct counter_source) sources;
	bool opens_with_baseline;
};

bool counter_read_selected(const struct selection *selection, const struct note_read *read)
{
	return spans_hold(&selection->times, read->time) &&
	       (read->cpu < 0 || spans_hold(&selection->cpus, (uint64_t)read->cpu));
}

static const struct note_counter *counter_at(const struct notes *notes, size_t index)
{
	return &notes->counters.items[index];
}

void counter_series_count(struct counter_series *series, const struct note_read *read)
{
	series->reads++;
	series->late += !!(read->flags & NOTE_READ_LATE);
	series->failed += !!(read->flags & NOTE_READ_FAILED);
	series->multiplexed += !!(read->flags & NOTE_READ_MULTIPLEXED);
}

static void gather(struct gathering *gathering, const struct note_counter *counter,
		   const struct note_read *read)
{
	struct counter_series *series = gathering->series;
	struct source_key key = { read->cpu, read->counter };
	uint32_t id = set_intern(&gathering->sources, &key);
	struct counter_source *source = &gathering->sources.items[id];
	double value = (double)read->value * counter->scale;
	double rate = 0;

	// A round ends when a source is read again.
	if (source->last_round == series->intervals.count) {
		uint64_t start = series->intervals.count ?
					 vec_last(&series->intervals)->end :
					 read->time - MIN(read->duration, read->time);

		vec_push(&series->intervals, (struct counter_interval){ .start = start });
	}
	source->last_round = series->intervals.count;
	vec_last(&series->intervals)->end = read->time;
	if (!series->reads)
		gathering->opens_with_baseline = !read->duration && !counter->snapshot;
	counter_series_count(series, read);
	if (read->flags & NOTE_READ_FAILED) {
		if (!source->first_failed)
			source->first_failed = source->last_round;
		return;
	}
	if (counter->snapshot)
		rate = value;
	else if (read->duration)
		rate = value * NSEC_PER_SEC / (double)read->duration;
	// The next good read's rate holds for the failed ones before it too.
	for (size_t round = source->first_failed ? source->first_failed : source->last_round;
	     round <= source->last_round; round++)
		series->intervals.items[round - 1].rate += rate;
	source->first_failed = 0;
	source->total += value;
	vec_last(&series->intervals)->value += value;
}

static int compare_cpus(const void *left, const void *right)
{
	return COMPARE(((const struct cpu_total *)left)->cpu,
		       ((const struct cpu_total *)right)->cpu);
}

static void conclude(struct gathering *gathering)
{
	struct counter_series *series = gathering->series;
	double weighted = 0, duration = 0;
	size_t kept = 0;

	vec_for_each(source, &gathering->sources) {
		series->total += source->total;
		vec_push(&series->cpu_totals, (struct cpu_total){ source->key.cpu, source->total });
	}
	vec_sort(&series->cpu_totals, compare_cpus);
	set_free(&gathering->sources);
	vec_for_each(interval, &series->intervals) {
		double length = (double)(interval->end - interval->start);

		// The round that opens a recording measures nothing yet.
		if (interval == series->intervals.items && gathering->opens_with_baseline)
			continue;
		weighted += interval->rate * length;
		duration += length;
		series->peak_rate = MAX(series->peak_rate, interval->rate);
		series->intervals.items[kept++] = *interval;
	}
	series->intervals.count = kept;
	series->mean_rate = duration > 0 ? weighted / duration : 0;
}

static struct gathering begin(struct counter_series *series, const char *name,
			      const struct note_counter *counter)
{
	*series = (struct counter_series){ .name = text_clean(name),
					   .unit = text_clean(counter->unit),
					   .snapshot = counter->snapshot };
	return (struct gathering){ series };
}

struct counter_series *counter_series_of_all(const struct notes *notes,
					     const struct selection *selection)
{
	size_t count = notes->counters.count;
	struct counter_series *all = g_new(struct counter_series, count);
	g_autofree struct gathering *gatherings = g_new(struct gathering, count);

	for (size_t i = 0; i < count; i++)
		gatherings[i] = begin(&all[i], counter_at(notes, i)->name, counter_at(notes, i));
	for (size_t i = 0; count && i < notes->reads.count; i++) {
		const struct note_read *read = &notes->reads.items[i];

		if (counter_read_selected(selection, read))
			gather(&gatherings[read->counter], counter_at(notes, read->counter), read);
	}
	for (size_t i = 0; i < count; i++)
		conclude(&gatherings[i]);
	return all;
}

static struct error *refuse_name(const struct notes *notes, const char *name)
{
	g_autoptr(GString) known = g_string_new(NULL);

	if (!notes->counters.count)
		return error_advise(error_new("the recording holds no counter reads"),
				    "record with --read %s", name);
	for (size_t i = 0; i < notes->counters.count; i++)
		g_string_append_printf(known, "%s%s", i ? ", " : "", counter_at(notes, i)->name);
	return error_advise(error_new("the recording holds no counter '%s'", name),
			    "choose from %s", known->str);
}

// Marks the counters that the name stands for, and returns one of them or NULL.
static const struct note_counter *choose(const struct notes *notes, const char *name, bool *chosen)
{
	const struct note_counter *found = NULL;
	size_t size = strlen(name);

	for (int by_prefix = 0; by_prefix < 2 && !found && size; by_prefix++) {
		for (size_t i = 0; i < notes->counters.count; i++) {
			const struct note_counter *counter = counter_at(notes, i);

			bool is_named =
				!g_ascii_strncasecmp(counter->name, name, size + !by_prefix) &&
				!g_ascii_isalnum(counter->name[size]);

			chosen[i] = (is_named || g_pattern_match_simple(name, counter->name)) &&
				    (!found || g_str_equal(found->unit, counter->unit));
			if (chosen[i])
				found = counter;
		}
	}
	return found;
}

struct error *counter_series_named(const struct notes *notes, const struct selection *selection,
				   const char *name, struct counter_series *ret)
{
	g_autofree bool *chosen = g_new0(bool, notes->counters.count + 1);
	const struct note_counter *counter = choose(notes, name, chosen);

	if (!counter)
		return refuse_name(notes, name);
	struct gathering gathering = begin(ret, name, counter);

	for (size_t i = 0; i < notes->reads.count; i++) {
		const struct note_read *read = &notes->reads.items[i];

		if (chosen[read->counter] && counter_read_selected(selection, read))
			gather(&gathering, counter_at(notes, read->counter), read);
	}
	conclude(&gathering);
	return NULL;
}

void counter_series_clear(struct counter_series *series)
{
	g_free(series->name);
	g_free(series->unit);
	vec_free(&series->intervals);
	vec_free(&series->cpu_totals);
	*series = (struct counter_series){ 0 };
}

static int compare_to_interval(const void *key, const void *item)
{
	uint64_t time = *(const uint64_t *)key;
	const struct counter_interval *interval = item;

	return (time > interval->end) - (time <= interval->start);
}

const struct counter_interval *counter_interval_at(const struct counter_series *series,
						   uint64_t time)
{
	if (!series->intervals.count)
		return NULL;
	return bsearch(&time, series->intervals.items, series->intervals.count,
		       sizeof(struct counter_interval), compare_to_interval);
}
