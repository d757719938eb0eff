// Each event is drawn twice, with the widths of each side, so that vanished code shows as well.

#include "present/compare/format.h"
#include "present/export/flame_svg.h"

struct flame_drawing {
	const struct compared_event *event;
	struct call_tree tree;
	char *heading;
};

static void describe(const void *context, uint32_t node, struct flame_look *ret)
{
	const struct compared_event *event = ((const struct flame_drawing *)context)->event;
	const struct paths *paths = &event->paths;
	struct change change = paths_change(paths, node, &event->noise);

	ret->name =
		node == TREE_ROOT ? "all" : paths->names.items[paths->tree.nodes.items[node].label];
	ret->change = change_shade(&change);
	if (change.difference.significant)
		g_string_printf(ret->caption, "%s %s ",
				period_figure(event, change.difference.change, true).text,
				period_unit(event));
	g_string_printf(ret->detail, "%s to %s %s, %s +- %s, %s",
			period_figure(event, change.means[BEFORE], false).text,
			period_figure(event, change.means[AFTER], false).text, period_unit(event),
			period_figure(event, change.difference.change, true).text,
			period_figure(event, change.difference.margin, false).text,
			change.difference.significant ? percent_figure(&change).text :
							"no significant change");
}

void compare_flame_graph(struct out *out, const struct compared *compared)
{
	static const enum side top_down[] = { AFTER, BEFORE };
	const struct comparison *comparison = compared->comparison;
	g_autofree struct flame_drawing *drawings =
		g_new(struct flame_drawing, SIDES * comparison->events.count);
	g_autofree struct flame_graph *graphs =
		g_new(struct flame_graph, SIDES * comparison->events.count);
	g_auto(GStrv) notes = comparison_notes(compared);
	size_t count = 0;

	vec_for_each(event, &comparison->events) {
		for (size_t i = 0; event->in_all && i < SIDES; i++) {
			enum side side = top_down[i];
			struct flame_drawing *drawing = &drawings[count];

			if (!event->total.tallies[side].samples)
				continue;
			*drawing = (struct flame_drawing){
				event, paths_of_side(&event->paths, side),
				g_strdup_printf(
					"%s %s: %s %s", event->name, side_name(side),
					period_figure(event, event->total.change.means[side], false)
						.text,
					period_unit(event))
			};
			graphs[count++] =
				(struct flame_graph){ drawing->heading,
						      &drawing->tree,
						      describe,
						      drawing,
						      (const char *const *)event->paths.names.items,
						      event->paths.names.count };
		}
	}
	flame_svg_write(out, &(struct flame_image){ .title = "Differential flame graph",
						    .graphs = graphs,
						    .graph_count = count,
						    .notes = (const char *const *)notes,
						    .differential = true });
	for (size_t i = 0; i < count; i++) {
		call_tree_clear(&drawings[i].tree);
		g_free(drawings[i].heading);
	}
}
