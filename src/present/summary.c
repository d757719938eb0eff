#include "present/summary.h"

#include <inttypes.h>
#include <math.h>

#define SPARKLINE_CELLS 32

struct share_text share_text(uint64_t part, uint64_t whole)
{
	double percent = percent_of(MIN(part, whole), whole);
	struct share_text share;

	if (part && percent < 0.05)
		g_strlcpy(share.text, "<0.1%", sizeof(share.text));
	else if (part < whole && percent >= 99.95)
		g_strlcpy(share.text, ">99.9%", sizeof(share.text));
	else
		g_snprintf(share.text, sizeof(share.text), "%.1f%%", percent);
	return share;
}

char *short_number(double value)
{
	static const char *const prefixes[] = { "", " k", " M", " G", " T", " P", " E" };
	size_t power = 0;

	for (; fabs(value) >= 999.5 && power + 1 < ARRAY_LEN(prefixes); power++)
		value /= 1000;
	return g_strdup_printf("%.3g%s", value, prefixes[power]);
}

char *contexts_line(const struct view *view, uint32_t event)
{
	const struct view_event *split = &view->events[event];

	if (!split->kept.samples)
		return NULL;
	GString *line = g_string_new(NULL);

	for (enum context context = 0; context < CONTEXT_COUNT; context++) {
		if (split->contexts[context].samples)
			g_string_append_printf(
				line, "%s%s %s", line->len ? ", " : "", context_name(context),
				share_text(split->contexts[context].period, split->kept.period)
					.text);
	}
	return g_string_free(line, false);
}

char *empty_reason(const struct view *view)
{
	const struct profile *profile = view->profile;
	uint64_t recorded = 0, taken = 0, filtered = 0, interrupts = 0;

	for (size_t i = 0; i < profile->event_count; i++) {
		const struct event_quality *quality = &profile->events[i].quality;
		const struct view_event *event = &view->events[i];

		if (event->kept.samples || event->only_in_callers.samples)
			return NULL;
		interrupts += event->removed_interrupts.samples + event->interrupts_of_comms;
		recorded += quality->samples;
		taken += quality->taken;
		filtered += quality->unselected + quality->skid_dropped +
			    event->removed_by_context.samples + event->removed_by_name.samples +
			    event->removed_idle.samples;
	}
	if (interrupts)
		return g_strdup_printf(
			"None of the %" PRIu64 " samples passes the filters, but %" PRIu64
			" are interrupts that hit those tasks; --irq-in-task shows them.",
			recorded, interrupts);
	if (filtered)
		return g_strdup_printf("None of the %" PRIu64
				       " samples passes the filters; widen or remove them.",
				       recorded);
	if (recorded)
		return g_strdup("The samples hold no branches to show; record with -b or -j.");
	if (profile->recording->record_counts[RECORD_STAT])
		return g_strdup(
			"The recording holds the counts of 'perf stat record', and no samples; "
			"read it with 'perf stat report'.");
	if (taken)
		return g_strdup("The recorder's filters left no samples; record without them.");
	return g_strdup("The recording holds no samples; run the workload for longer, raise -F or "
			"lower -c.");
}

// Each cell shows its highest interval, so that a short spike survives.
static void append_sparkline(GString *line, const struct counter_series *series)
{
	static const char *const bars[] = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	const size_t highest_bar = ARRAY_LEN(bars) - 1;
	size_t count = series->intervals.count, cells = MIN(count, SPARKLINE_CELLS);

	for (size_t cell = 0; cell < cells; cell++) {
		double rate = 0;

		for (size_t i = cell * count / cells; i < (cell + 1) * count / cells; i++)
			rate = MAX(rate, series->intervals.items[i].rate);
		double height = rate / series->peak_rate;

		g_string_append(
			line, bars[height > 0 ? lround(MIN(height, 1) * (double)highest_bar) : 0]);
	}
}

static void append_figure(GString *line, const char *label, double value, const char *unit,
			  const char *per)
{
	if (g_str_equal(unit, "Joules") && *per) {
		unit = "W";
		per = "";
	} else if (g_str_equal(unit, "ns") && *per) {
		value /= NSEC_PER_SEC;
		unit = "CPUs";
		per = "";
	} else if (g_str_equal(unit, "bytes")) {
		g_autofree char *amount = short_number(value);

		g_string_append_printf(line, "%s %s%sB%s", label, amount, value < 999.5 ? " " : "",
				       per);
		return;
	}
	// A prefix would make nonsense of a unit that has one, as in "1.2 k MiB".
	g_autofree char *number =
		*unit ? g_strdup_printf(value < 999.5 ? "%.3g %s" : "%.0f %s", value, unit) :
			short_number(value);

	g_string_append_printf(line, "%s %s%s", label, number, per);
}

char *counter_line(const struct profile *profile, const struct counter_series *series)
{
	const char *per = series->snapshot ? "" : "/s";
	GString *line = g_string_new(series->name);

	if (series->reads == series->failed)
		return g_string_free(g_string_append(line, ": no reads"), false);
	g_string_append_c(line, ':');
	if (!series->snapshot)
		g_string_append_printf(line, " total %.*f%s%s,",
				       series->total == floor(series->total) ? 0 : 2, series->total,
				       *series->unit ? " " : "", series->unit);
	append_figure(line, " mean", series->mean_rate, series->unit, per);
	append_figure(line, ", peak", series->peak_rate, series->unit, per);
	g_string_append_c(line, ' ');
	append_sparkline(line, series);
	return g_string_free(line, false);
}
