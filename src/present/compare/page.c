// The data of a comparison's page; diff.js is the other end.
#include "present/page/page.h"

#include <math.h>

#include "present/compare/format.h"
#include "present/page/assets.h"
#include "present/page/packing.h"
#include "query/timeline/flame_tree.h"

// Lighter paths would only make the page large: no change in them can be told from chance.
#define LEAST_SHARE 5e-5

static json_t *finite_or_null(double value)
{
	return isfinite(value) ? json_real(value) : json_null();
}

static json_t *describe_change(const struct change *change)
{
	return json_pack("[o o o o f s]", finite_or_null(change->means[BEFORE]),
			 finite_or_null(change->means[AFTER]),
			 finite_or_null(change->difference.change),
			 finite_or_null(change->difference.margin), change_shade(change),
			 percent_figure(change).text);
}

// In depth-first order: depth, name and change.
static json_t *describe_paths(const struct compared_event *event)
{
	const struct paths *paths = &event->paths;
	double least = LEAST_SHARE * tallies_period(paths->nodes.items[TREE_ROOT].sides);
	json_t *nodes = json_array();
	uint32_t node = TREE_ROOT, depth = 0;

	do {
		bool is_heavy = tallies_period(paths->nodes.items[node].sides) >= least;

		if (is_heavy) {
			struct change change = paths_change(paths, node, &event->noise);

			json_array_append_new(
				nodes, json_pack("[i i o]", (int)depth,
						 node == TREE_ROOT ?
							 -1 :
							 (int)paths->tree.nodes.items[node].label,
						 describe_change(&change)));
		}
		node = tree_walk_next(&paths->tree, node, is_heavy, &depth);
	} while (node != TREE_ROOT);
	return nodes;
}

static json_t *describe_event(const struct compared_event *event)
{
	const char *const *names = (const char *const *)event->paths.names.items;
	g_autoptr(GPtrArray) row_names = g_ptr_array_new_with_free_func(g_free);
	json_t *rows = json_array(), *frames = json_array();

	for (guint i = 0; i < event->rows->len; i++) {
		const struct compared_row *row = event->rows->pdata[i];

		g_ptr_array_add(row_names, g_strjoinv(" ", row->values));
		json_array_append_new(rows,
				      json_pack("[s s o]", row_names->pdata[i], row->dso ?: "",
						describe_change(&row->change)));
	}
	for (size_t i = 0; i < event->paths.names.count; i++)
		json_array_append_new(frames, json_string(names[i]));
	return json_pack(
		"{ss sb so so so so so so}", "name", event->name, "isTime", event->is_clock,
		"total", describe_change(&event->total.change), "rows", rows, "shortRows",
		pack_short_names((const char *const *)row_names->pdata, row_names->len), "names",
		frames, "shortNames", pack_short_names(names, event->paths.names.count), "nodes",
		describe_paths(event));
}

static char *title_of(const struct compared *compared)
{
	const char *paths[SIDES] = { "", "" };

	for (size_t i = compared->source_count; i-- > 0;)
		paths[compared->sources[i].side] = compared->sources[i].path;
	return compared->source_count > SIDES ?
		       g_strdup("What changed") :
		       g_strdup_printf("%s \u2192 %s", paths[BEFORE], paths[AFTER]);
}

void compare_page(struct out *out, const struct compared *compared, const char *preface)
{
	AUTO(out_discard) struct out data = OUT_MEMORY;
	AUTO(out_discard) struct out text = OUT_MEMORY;
	g_auto(GStrv) notes = comparison_notes(compared);
	g_autofree char *title = title_of(compared);
	json_t *events = json_array(), *lines = json_array();

	vec_for_each(event, &compared->comparison->events) {
		if (compared_event_has_samples(event))
			json_array_append_new(events, describe_event(event));
	}
	for (char **note = notes; *note; note++)
		json_array_append_new(lines, json_string(*note));
	pack_json(&data, json_pack("{ss ss? so so}", "title", title, "preface", preface, "notes",
				   lines, "events", events));
	compare_text(&text, compared, &(struct compare_format){ 0 });
	out_char(&text, '\0');
	page_write(out, &(struct page_parts){ title, text.data, diff_body, diff_script, &data });
}
