#include "present/compare/format.h"

#include <math.h>

#include <inttypes.h>

#include "base/text.h"
#include "present/summary.h"

struct compared_file source_describe(enum side side, const char *path, const struct view *view)
{
	const struct profile *profile = view->profile;
	struct compared_file source = {
		.side = side,
		.path = text_clean(path),
		.complete = !profile->recording->damage,
		.quality = quality_line(view),
		.counters = g_ptr_array_new_with_free_func(g_free),
	};

	source.lacks_samples = !source.complete;
	for (size_t i = 0; i < profile->event_count; i++) {
		const struct event_quality *quality = &profile->events[i].quality;

		source.samples += view->events[i].kept.samples;
		source.lacks_samples |= quality->lost || quality->throttled || quality->collisions;
	}
	if (source.samples)
		source.contexts = contexts_line(view, view_main_event(view));
	for (size_t i = 0; i < profile->counter_count; i++)
		g_ptr_array_add(source.counters, counter_line(profile, &profile->counters[i]));
	return source;
}

void source_clear(struct compared_file *source)
{
	g_free(source->path);
	g_free(source->contexts);
	g_free(source->quality);
	g_ptr_array_unref(source->counters);
}

const char *side_name(enum side side)
{
	return side == BEFORE ? "before" : "after";
}

struct figure period_figure(const struct compared_event *event, double period, bool sign)
{
	struct figure figure;

	g_snprintf(figure.text, sizeof(figure.text), "%s%s", sign && period >= 0 ? "+" : "",
		   figure_of(event->is_clock ? period / 1e6 : period, event->is_clock, true).text);
	return figure;
}

const char *period_unit(const struct compared_event *event)
{
	if (event->is_per_second)
		return event->is_clock ? "ms/s" : "events/s";
	return event->is_clock ? "ms" : "events";
}

struct figure percent_figure(const struct change *change)
{
	struct figure figure = { "gone" };

	if (change->means[AFTER] > 0 && change->means[BEFORE] == 0)
		return (struct figure){ "new" };
	if (change->means[AFTER] > 0 || change->means[BEFORE] == 0)
		g_snprintf(figure.text, sizeof(figure.text), "%+.1f%%", change_percent(change));
	return figure;
}

static void add_source(GPtrArray *notes, const struct compared_file *source)
{
	g_ptr_array_add(notes,
			g_strdup_printf("%s: %s, %" PRIu64 " samples%s%s", side_name(source->side),
					source->path, source->samples, source->contexts ? ": " : "",
					source->contexts ?: ""));
	for (guint i = 0; i < source->counters->len; i++)
		g_ptr_array_add(notes, g_strconcat("  ", source->counters->pdata[i], NULL));
	g_ptr_array_add(notes, g_strconcat("  ", source->quality, NULL));
}

static void add_side(GPtrArray *notes, const struct compared *compared, enum side side)
{
	size_t described = 0, others = 0;

	for (size_t i = 0; i < compared->source_count; i++) {
		const struct compared_file *source = &compared->sources[i];

		if (source->side != side)
			continue;
		if (described && !source->lacks_samples && !compared->all_sources) {
			others++;
			continue;
		}
		add_source(notes, source);
		described++;
	}
	if (others)
		g_ptr_array_add(notes,
				g_strdup_printf("%s: %zu more, with no sample lost; -v lists them.",
						side_name(side), others));
}

// Whether interrupts add more to the doubt about a total than the assumed drift does.
static bool interrupts_blur(const struct compared_event *event)
{
	const struct sample_tally *tallies = event->total.tallies;

	return tallies[BEFORE].ambient + tallies[AFTER].ambient >
	       event->noise.drift * tallies_period(tallies);
}

static void add_method(GPtrArray *notes, const struct comparison *comparison)
{
	g_ptr_array_add(notes,
			g_strdup("An event's intervals hold all together with 95% confidence."));
	if (comparison->is_of_hosts)
		g_ptr_array_add(
			notes,
			g_strdup_printf(
				"Hosts are the repeats, and a drift of %g%% is allowed for (--drift). "
				"More requests a second also show as more time.",
				100 * comparison->options.drift));
	else if (comparison->turns.paired)
		g_ptr_array_add(
			notes,
			g_strdup("The recordings were made in turn, and are compared in pairs."));
	else
		g_ptr_array_add(
			notes,
			g_strdup_printf(
				"The sides were not recorded in turn, so a drift of %g%% is allowed for (--drift)%s. "
				"To see smaller changes, run: cleanperf compare -g 'BEFORE' 'AFTER'",
				100 * comparison->options.drift,
				comparison->is_disturbed ?
					", and more as the program waited or was interrupted" :
					""));
	vec_for_each(event, &comparison->events) {
		if (!interrupts_blur(event))
			continue;
		g_ptr_array_add(notes, g_strdup("Interrupts widen these intervals. --no-irq leaves "
						"them out, and --context irq compares them."));
		break;
	}
}

GStrv comparison_notes(const struct compared *compared)
{
	GPtrArray *notes = g_ptr_array_new();

	for (enum side side = 0; side < SIDES; side++)
		add_side(notes, compared, side);
	vec_for_each(event, &compared->comparison->events) {
		if (!event->in_all)
			g_ptr_array_add(notes,
					g_strdup_printf("%s is not in every recording, and is "
							"left out.",
							event->name));
	}
	add_method(notes, compared->comparison);
	g_ptr_array_add(notes, NULL);
	return (GStrv)g_ptr_array_free(notes, false);
}

double change_shade(const struct change *change)
{
	const double faintest = 0.3; // It must still stand out from grey.
	double size = fabs(change->difference.change),
	       least = fmin(change->means[BEFORE], change->means[AFTER]);

	if (!change->difference.significant)
		return 0;
	return copysign(faintest + (1 - faintest) * (size < least ? size / least : 1),
			change->difference.change);
}
