#include <inttypes.h>

#include "present/export/export.h"
#include "present/export/flame_svg.h"
#include "present/summary.h"
#include "query/timeline/flame_tree.h"

struct event_graph {
	struct flame_tree flames;
	char *heading;
	GPtrArray *names;
};

static void describe(const void *context, uint32_t node, struct flame_look *ret)
{
	const struct event_graph *graph = context;
	const struct tree_node *nodes = graph->flames.tree.nodes.items;
	struct amount total = nodes[node].total;

	g_string_printf(ret->detail, "%" PRIu64 " sample%s, %.2f%%", total.samples,
			total.samples == 1 ? "" : "s",
			100 * (double)total.period / (double)nodes[TREE_ROOT].total.period);
	if (node == TREE_ROOT) {
		ret->name = "all";
		return;
	}
	const struct flame_label *label = flame_label_of(&graph->flames, node);

	ret->name = label->name;
	ret->context = label->context;
}

static struct event_graph build_graph(const struct view *view, uint32_t event)
{
	const struct profile *profile = view->profile;
	g_autofree char *contexts = contexts_line(view, event);

	struct event_graph graph = {
		flame_tree_of_event(view, event),
		g_strdup_printf("%s: %" PRIu64 " samples%s%s", profile->events[event].name,
				view->events[event].kept.samples, contexts ? "; " : "",
				contexts ? contexts : ""),
		g_ptr_array_new(),
	};

	vec_for_each(label, &graph.flames.labels)
		g_ptr_array_add(graph.names, (void *)label->name);
	return graph;
}

void export_svg(struct out *out, const struct export_request *request)
{
	const struct view *view = request->view;
	const struct profile *profile = view->profile;
	g_autofree struct event_graph *built = g_new(struct event_graph, profile->event_count);
	g_autofree struct flame_graph *graphs = g_new(struct flame_graph, profile->event_count);
	g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
	char *why_empty = empty_reason(view);
	size_t count = 0;

	for (uint32_t event = 0; event < profile->event_count; event++) {
		if (!request->events[event])
			continue;
		built[count] = build_graph(view, event);
		graphs[count] =
			(struct flame_graph){ built[count].heading,
					      &built[count].flames.tree,
					      describe,
					      &built[count],
					      (const char *const *)built[count].names->pdata,
					      built[count].names->len };
		count++;
	}
	if (why_empty)
		g_ptr_array_add(notes, why_empty);
	for (size_t i = 0; i < profile->counter_count; i++)
		g_ptr_array_add(notes, counter_line(profile, &profile->counters[i]));
	g_ptr_array_add(notes, quality_line(view));
	g_ptr_array_add(notes, NULL);
	flame_svg_write(out, &(struct flame_image){ request->title, graphs, count,
						    (const char *const *)notes->pdata });
	for (size_t i = 0; i < count; i++) {
		flame_tree_clear(&built[i].flames);
		g_free(built[i].heading);
		g_ptr_array_unref(built[i].names);
	}
}
