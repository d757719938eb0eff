#include "present/export/export.h"
#include "query/timeline/flame_tree.h"

// The format has no quoting, so a name gives up its semicolons.
static GPtrArray *frame_texts(const struct flame_tree *flames)
{
	GPtrArray *texts = g_ptr_array_new_with_free_func(g_free);

	vec_for_each(label, &flames->labels) {
		char *text = g_strdup(*label->name ? label->name : "[unnamed]");

		g_ptr_array_add(texts, g_strdelimit(text, ";", ':'));
	}
	return texts;
}

void export_folded(struct out *out, const struct export_request *request)
{
	AUTO(flame_tree_clear)
	struct flame_tree flames = flame_tree_build(
		request->view, &(struct flame_options){ request->events, .by_name = true });
	g_autoptr(GPtrArray) texts = frame_texts(&flames);
	g_autoptr(GString) path = g_string_new(NULL);
	VEC(size_t) path_sizes = { 0 }; // By depth.
	uint32_t depth = 0;

	bool by_period = request->by_period || request->view->profile->options.weight_field;

	// A count of waits would say nothing of their length.
	for (size_t i = 0; i < request->view->profile->event_count; i++)
		by_period |=
			request->events[i] && profile_event_has_waits(request->view->profile, i);
	vec_push(&path_sizes, 0);
	for (uint32_t id = TREE_ROOT;
	     (id = tree_walk_next(&flames.tree, id, true, &depth)) != TREE_ROOT && !out->errnum;) {
		const struct tree_node *node = &flames.tree.nodes.items[id];

		vec_extend_to(&path_sizes, depth + 1);
		g_string_truncate(path, path_sizes.items[depth - 1]);
		if (depth > 1)
			g_string_append_c(path, ';');
		g_string_append(path, texts->pdata[node->label]);
		path_sizes.items[depth] = path->len;
		if (!node->self.samples)
			continue;
		out_bytes(out, path->str, path->len);
		out_char(out, ' ');
		out_decimal(out, by_period ? node->self.period : node->self.samples, 0);
		out_char(out, '\n');
	}
	vec_free(&path_sizes);
}
