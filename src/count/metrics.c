#include "count/metrics.h"

#include <math.h>
#include <string.h>

#define HARDWARE(event, per) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##event, PERF_COUNT_HW_##per
#define MISSES_OF(cache)                                                                         \
	PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_RESULT_MISS << 16, \
		PERF_COUNT_HW_CACHE_##cache

static const struct ratio {
	uint32_t type;
	uint64_t event, per;
	const char *unit;
	bool is_percentage;
} ratios[] = {
	{ HARDWARE(INSTRUCTIONS, CPU_CYCLES), "insn per cycle", false },
	{ HARDWARE(BRANCH_MISSES, BRANCH_INSTRUCTIONS), "of all branches", true },
	{ HARDWARE(CACHE_MISSES, CACHE_REFERENCES), "of all cache refs", true },
	{ HARDWARE(STALLED_CYCLES_FRONTEND, CPU_CYCLES), "frontend cycles idle", true },
	{ HARDWARE(STALLED_CYCLES_BACKEND, CPU_CYCLES), "backend cycles idle", true },
	{ MISSES_OF(L1D), "of all L1-dcache accesses", true },
	{ MISSES_OF(L1I), "of all L1-icache accesses", true },
	{ MISSES_OF(LL), "of all LL-cache accesses", true },
	{ MISSES_OF(DTLB), "of all dTLB cache accesses", true },
	{ MISSES_OF(ITLB), "of all iTLB cache accesses", true },
};

// On a hybrid CPU the upper half of the config names the PMU.
static bool is_event(const struct count_row *row, uint32_t type, uint64_t config)
{
	return !row->event->tool && row->event->attr.type == type &&
	       (uint32_t)row->event->attr.config == config;
}

static bool count_the_same_code(const struct plan_event *a, const struct plan_event *b)
{
	return a->pmu == b->pmu && a->attr.exclude_user == b->attr.exclude_user &&
	       a->attr.exclude_kernel == b->attr.exclude_kernel;
}

static struct metric ratio_metric(const struct count_row *row, const struct ratio *ratio,
				  const struct count_row *rows, size_t count)
{
	const struct count_row *per = NULL;

	for (size_t i = 0; i < count; i++) {
		if (!is_event(&rows[i], ratio->type, ratio->per) || rows[i].summary.mean <= 0 ||
		    !count_the_same_code(row->event, rows[i].event))
			continue;
		// A member of the same group has counted over the same stretches of time.
		if (!per || rows[i].event->leader == row->event->leader)
			per = &rows[i];
	}
	if (!per)
		return (struct metric){ 0 };
	return (struct metric){
		.value = row->summary.mean / per->summary.mean * (ratio->is_percentage ? 100 : 1),
		.unit = ratio->unit,
		.is_percentage = ratio->is_percentage,
	};
}

static struct metric with_prefix(double value, const char *const units[4])
{
	int prefix = 0;

	for (; prefix < 3 && value >= 1000; prefix++)
		value /= 1000;
	return (struct metric){ .value = value, .unit = units[prefix] };
}

static struct metric rate_metric(const struct plan_counter *counter, double per_second)
{
	if (!strcmp(counter->rate_unit, "B/s"))
		return with_prefix(per_second, (const char *[]){ "B/s", "kB/s", "MB/s", "GB/s" });
	return (struct metric){ .value = per_second, .unit = counter->rate_unit };
}

static struct metric metric_of(const struct plan_counter *counter, const struct count_row *row,
			       double seconds, double cpu_seconds)
{
	double value = row->summary.mean;

	if (seconds <= 0 || counter->snapshot || row->event->tool)
		return (struct metric){ 0 };
	if (event_is_clock(row->event))
		return (struct metric){ .value = value / 1e3 / seconds, .unit = "CPUs utilized" };
	if (counter->rate_unit)
		return rate_metric(counter, value / seconds);
	// A whole socket's events do not happen in the task's time.
	if (plan_event_is_uncore(row->event))
		cpu_seconds = seconds;
	if (cpu_seconds <= 0 || *counter->unit)
		return (struct metric){ 0 };
	if (is_event(row, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES))
		return (struct metric){ .value = value / cpu_seconds / 1e9, .unit = "GHz" };
	return with_prefix(value / cpu_seconds,
			   (const char *[]){ "/sec", "K/sec", "M/sec", "G/sec" });
}

void derive_metrics(const struct plan *plan, struct count_row *rows, size_t count, double seconds)
{
	double cpu_seconds = 0;

	for (size_t i = 0; i < count && cpu_seconds == 0; i++)
		if (event_is_clock(rows[i].event))
			cpu_seconds = rows[i].summary.mean / 1e3;
	for (struct count_row *row = rows; row < rows + count; row++) {
		if (row->state != ROW_COUNTED)
			continue;
		for (size_t i = 0; i < G_N_ELEMENTS(ratios); i++)
			if (is_event(row, ratios[i].type, ratios[i].event))
				row->metric = ratio_metric(row, &ratios[i], rows, count);
		if (!row->metric.unit)
			row->metric =
				metric_of(&plan->counters[row->counter], row, seconds, cpu_seconds);
	}
}

void add_metric_rows(struct count_table *table, const struct metric_set *set,
		     const struct count_row *rows, size_t count)
{
	g_autofree struct metric_input *inputs =
		g_new0(struct metric_input, table->plan->counter_count);
	g_autofree double *values = g_new(double, table->run_count);

	vec_for_each(metric, &set->metrics) {
		struct metric_input result = { 0 };
		size_t known = 0;

		for (size_t run = 0; run < table->run_count; run++) {
			for (const struct count_row *row = rows; row < rows + count; row++)
				inputs[row->counter] =
					(struct metric_input){ row->values[run],
							       row_running_percent(row), true };
			result = metric_evaluate(set, metric, table->plan, inputs,
						 table->seconds[run]);
			values[known] = result.value;
			known += !isnan(result.value);
		}
		if (result.is_present)
			vec_push(&table->metrics,
				 (struct metric_row){ metric, rows->place, rows->cgroup, rows->cell,
						      summarize(values, known),
						      result.running_percent });
	}
}
