#include "query/compare/comparison.h"

#include <math.h>

#define USUAL_DRIFT 0.025
// A neighbour on the same core can change a CPU's speed by a third.
#define DISTURBED_SPEED_DRIFT 0.15
#define DISTURBING_SHARE 0.1

static void free_row(void *element)
{
	struct compared_row *row = element;

	g_strfreev(row->values);
	g_free(row->dso);
	g_free(row->linker_name);
	g_free(row);
}

struct comparison *comparison_create(const struct comparison_options *options)
{
	struct comparison *comparison = g_new0(struct comparison, 1);

	comparison->options = *options;
	return comparison;
}

void comparison_destroy(struct comparison *comparison)
{
	vec_for_each(event, &comparison->events) {
		g_free(event->name);
		g_free(event->identity);
		g_hash_table_unref(event->row_by_identity);
		g_hash_table_unref(event->row_by_plain_values);
		g_ptr_array_unref(event->rows);
		paths_clear(&event->paths);
	}
	vec_free(&comparison->events);
	for (enum side side = 0; side < SIDES; side++)
		vec_free(&comparison->starts[side]);
	g_free(comparison);
}

// Tools name the same generic event differently ("cycles", "cycles:P"), while the numbers of
// tracepoints and other PMUs change from boot to boot.
static char *identity_of(const struct profile_event *event)
{
	const struct perf_event_attr *attr = event->attr;
	const char *generic = event_generic_name(attr->type, attr->config);

	if (!generic)
		return g_strdup(event->name);
	return g_strconcat(generic, ":", attr->exclude_user ? "" : "u",
			   attr->exclude_kernel ? "" : "k", NULL);
}

// `seen` counts the identities of this recording, whose second `cycles` meets the others' second.
static struct compared_event *find_event(struct comparison *comparison, GHashTable *indexes,
					 GHashTable *seen, const struct profile_event *described)
{
	char *plain = identity_of(described);
	unsigned int occurrence = GPOINTER_TO_UINT(g_hash_table_lookup(seen, plain));
	g_autofree char *identity = g_strdup_printf("%u %s", occurrence, plain);
	void *index;

	g_hash_table_replace(seen, plain, GUINT_TO_POINTER(occurrence + 1));
	if (g_hash_table_lookup_extended(indexes, identity, NULL, &index))
		return &comparison->events.items[GPOINTER_TO_SIZE(index)];
	vec_push(&comparison->events,
		 (struct compared_event){
			 .name = g_strdup(described->name),
			 .is_clock = event_counts_time(described->attr),
			 .rows = g_ptr_array_new_with_free_func(free_row),
			 .identity = TAKE(identity),
			 .row_by_identity =
				 g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
			 .row_by_plain_values =
				 g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		 });
	return vec_last(&comparison->events);
}

static char *dso_beside(const struct table *table, const struct row *row)
{
	bool has_symbol = false;

	for (size_t i = 0; i < table->options.order.count; i++) {
		const char *key = table->options.order.keys[i]->name;

		if (g_str_equal(key, "dso"))
			return NULL;
		has_symbol |= g_str_equal(key, "symbol");
	}
	return has_symbol ? g_strdup(profile_dso_of(table->view->profile, row->frame)->name) : NULL;
}

static char **values_of(const struct table *table, const struct row *row, bool plain)
{
	const struct sort_order *order = &table->options.order;
	char **values = g_new0(char *, order->count + 1);

	for (size_t i = 0; i < order->count; i++) {
		struct key_value value = table_value(table, row, i);

		values[i] = key_value_text(
			order->keys[i],
			plain ? key_value_plain(table->view->profile, order->keys[i], value) :
				value);
	}
	return values;
}

static const char *linker_name_of(const struct table *table, const struct row *row)
{
	for (size_t i = 0; i < table->options.order.count; i++) {
		const struct profile_function *function =
			key_value_function(table->view->profile, table->options.order.keys[i],
					   table_value(table, row, i));

		if (function)
			return function->linker_name;
	}
	return NULL;
}

// For g_free(). Clean text holds no line break.
static char *identity_of_row(const struct table *table, const struct row *row)
{
	g_auto(GStrv) values = values_of(table, row, false);
	g_autofree char *joined = g_strjoinv("\n", values), *dso = dso_beside(table, row);

	return g_strjoin("\n", joined, dso ?: "", NULL);
}

// A function stays itself when its binary is renamed, when its parameters change, and when only one
// recording has sampled a namesake of it.
static struct compared_row *unclaimed_namesake(struct compared_row *first, const char *linker_name,
					       bool is_alone)
{
	for (struct compared_row *row = first; row; row = row->next_namesake) {
		if (!row->is_claimed && !g_strcmp0(row->linker_name, linker_name))
			return row;
	}
	return is_alone && first && !first->is_claimed && !first->next_namesake ? first : NULL;
}

static struct compared_row *find_row(struct compared_event *event, const struct table *table,
				     const struct row *row)
{
	g_autofree char *identity = identity_of_row(table, row);
	struct compared_row *found = g_hash_table_lookup(event->row_by_identity, identity);

	if (found)
		return found;
	g_auto(GStrv) values = values_of(table, row, false), plain = values_of(table, row, true);
	g_autofree char *joined = g_strjoinv("\n", plain);
	struct compared_row *first = g_hash_table_lookup(event->row_by_plain_values, joined);
	bool is_alone = g_strv_equal((const char *const *)values, (const char *const *)plain);

	found = unclaimed_namesake(first, linker_name_of(table, row), is_alone);
	if (!found) {
		found = g_new(struct compared_row, 1);
		*found = (struct compared_row){ .dso = dso_beside(table, row),
						.linker_name =
							g_strdup(linker_name_of(table, row)) };
		g_ptr_array_add(event->rows, found);
		if (first) {
			found->next_namesake = first->next_namesake;
			first->next_namesake = found;
		} else {
			g_hash_table_insert(event->row_by_plain_values, TAKE(joined), found);
		}
	}
	if (!found->values || !is_alone) {
		g_strfreev(found->values);
		found->values = TAKE(values);
	}
	found->is_claimed = true;
	g_hash_table_insert(event->row_by_identity, TAKE(identity), found);
	return found;
}

static void add_rows(struct compared_event *event, enum side side, const struct table *table)
{
	struct sampled whole = view_sampled(table->view, table->options.event);

	for (guint i = 0; i < event->rows->len; i++)
		((struct compared_row *)event->rows->pdata[i])->is_claimed = false;
	vec_for_each(row, &table->rows) {
		g_autofree char *identity = identity_of_row(table, row);
		struct compared_row *same = g_hash_table_lookup(event->row_by_identity, identity);

		if (same)
			same->is_claimed = true;
	}
	// Several rows of a table can have the same text, and must enter a tally as one.
	vec_for_each(row, &table->rows)
		amount_add(&find_row(event, table, row)->pending, row->children);
	for (guint i = 0; i < event->rows->len; i++) {
		struct compared_row *row = event->rows->pdata[i];

		tally_add(row->tallies, side, row->pending, whole);
		row->pending = (struct amount){ 0 };
	}
	tally_add(event->total.tallies, side, table->total, whole);
	tally_add(event->noise.wholes, side, whole.all, whole);
	event->noise.recordings[side]++;
	if (whole.all.samples)
		event->noise.resolution =
			fmax(event->noise.resolution,
			     whole.scale * (double)whole.all.period / (double)whole.all.samples);
}

static void add_ambient(struct compared_event *event, enum side side, const struct view *interrupts,
			const struct table_options *options)
{
	AUTO(table_destroyp) struct table *table = table_build(interrupts, options);

	double scale = view_sampled(interrupts, options->event).scale;

	vec_for_each(row, &table->rows)
		find_row(event, table, row)->tallies[side].ambient +=
			scale * (double)row->children.period;
	event->total.tallies[side].ambient += scale * (double)table->total.period;
}

static struct view *ambient_view(const struct view *view)
{
	struct view_filter filter = view->filter;

	filter.contexts = CONTEXTS_IRQ;
	return interrupts_are_ambient(view) ? view_create(view->profile, &filter) : NULL;
}

static bool is_disturbed(const struct view *view, uint32_t event)
{
	const struct profile *profile = view->profile;
	const struct note_run *run = &profile->recording->notes.run;
	const struct event_quality *quality = &profile->events[event].quality;
	double off_cpu = run->has_cpu_times ? 1 - (double)(run->user_ns + run->system_ns) /
							      (double)run->wall_ns :
					      0;
	uint64_t interrupts =
		view->filter.no_irq ? view->events[event].removed_by_context.samples : 0;

	for (enum context context = 0; context < CONTEXT_COUNT; context++)
		interrupts +=
			context_is_irq(context) ? view->events[event].contexts[context].samples : 0;
	if (!run->has_cpu_times && !profile_is_stored(profile) &&
	    event_counts_time(profile->events[event].attr))
		off_cpu = 1 - (double)quality->period /
				      (double)(profile->last_time - profile->first_time + 1);
	return off_cpu > DISTURBING_SHARE ||
	       (double)interrupts > DISTURBING_SHARE * (double)quality->samples;
}

void comparison_add(struct comparison *comparison, enum side side, const struct view *view)
{
	const struct comparison_options *options = &comparison->options;
	g_autoptr(GHashTable) indexes = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	AUTO(view_destroyp) struct view *interrupts = ambient_view(view);

	for (size_t i = 0; i < comparison->events.count; i++)
		g_hash_table_insert(indexes, comparison->events.items[i].identity,
				    GSIZE_TO_POINTER(i));
	comparison->recordings[side]++;
	comparison->is_of_hosts = profile_is_stored(view->profile);
	// Hosts take no turns.
	vec_push(&comparison->starts[side],
		 comparison->is_of_hosts ? side : (double)view->profile->first_time);
	for (uint32_t id = 0; id < view->profile->event_count; id++) {
		if (!view_shows_event(view, id))
			continue;

		struct compared_event *event =
			find_event(comparison, indexes, seen, &view->profile->events[id]);
		const struct table_options rows = { id, options->order, options->children };
		AUTO(table_destroyp) struct table *table = table_build(view, &rows);

		add_rows(event, side, table);
		comparison->is_disturbed |= is_disturbed(view, id);
		if (interrupts)
			add_ambient(event, side, interrupts, &rows);
		if (options->with_paths)
			paths_add(&event->paths, side, view, id);
	}
}

static double rank_of(const struct compared_row *row)
{
	const struct change *change = &row->change;

	return change->difference.significant ? fabs(change->difference.change) :
						change->means[BEFORE] + change->means[AFTER];
}

static int in_rank_order(const void *left, const void *right)
{
	const struct compared_row *a = *(void *const *)left, *b = *(void *const *)right;
	int order = COMPARE(b->change.difference.significant, a->change.difference.significant) ?:
			    COMPARE(rank_of(b), rank_of(a));

	for (size_t i = 0; !order && a->values[i]; i++)
		order = strcmp(a->values[i], b->values[i]);
	return order;
}

static bool is_dropped(const struct compared_event *event, const struct compared_row *row,
		       const struct comparison_options *options)
{
	return (options->baseline_only && !row->tallies[BEFORE].samples) ||
	       fmax(compared_row_percent(event, row, BEFORE),
		    compared_row_percent(event, row, AFTER)) < options->least_percent;
}

static void finish_event(struct compared_event *event, const struct comparison_options *options)
{
	double all_rows = 0;

	for (guint i = 0; i < event->rows->len; i++)
		all_rows += tallies_period(((struct compared_row *)event->rows->pdata[i])->tallies);
	event->total.change =
		change_between(event->total.tallies, &event->noise, TOTAL_SHARE_OF_RISK);
	g_hash_table_remove_all(event->row_by_identity);
	g_hash_table_remove_all(event->row_by_plain_values);
	for (guint i = event->rows->len; i-- > 0;) {
		struct compared_row *row = event->rows->pdata[i];

		row->change = change_between(row->tallies, &event->noise,
					     share_of_risk(tallies_period(row->tallies), all_rows));
		if (is_dropped(event, row, options)) {
			g_ptr_array_remove_index_fast(event->rows, i);
			event->dropped_rows++;
		}
	}
	g_ptr_array_sort(event->rows, in_rank_order);
	paths_link(&event->paths);
}

void comparison_finish(struct comparison *comparison)
{
	bool is_given = comparison->options.drift >= 0;

	comparison->options.drift = is_given ? comparison->options.drift : USUAL_DRIFT;
	comparison->is_disturbed &= !is_given;
	comparison->turns =
		turns_of(comparison->starts[BEFORE].items, comparison->recordings[BEFORE],
			 comparison->starts[AFTER].items, comparison->recordings[AFTER]);
	vec_for_each(event, &comparison->events) {
		event->is_per_second = comparison->is_of_hosts;
		event->noise.drift = comparison->options.drift;
		event->noise.turns = comparison->turns;
		if (comparison->is_disturbed && (event->is_clock || strstr(event->name, "cycles")))
			event->noise.speed_drift = DISTURBED_SPEED_DRIFT;
		event->in_all = event->noise.recordings[BEFORE] == comparison->recordings[BEFORE] &&
				event->noise.recordings[AFTER] == comparison->recordings[AFTER];
		if (event->in_all)
			finish_event(event, &comparison->options);
	}
}
