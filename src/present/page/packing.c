#include "present/page/packing.h"

#include "base/json.h"
#include "binary/shorten.h"
#include "present/export/encoding.h"
#include "query/timeline/flame_tree.h"

#define NAME_WIDTH 48

void pack_json(struct out *out, json_t *value)
{
	AUTO(out_discard) struct out text = OUT_MEMORY;

	out_json(&text, value);
	out_leb128(out, text.size);
	out_bytes(out, text.data, text.size);
}

void pack_tree(struct out *out, const struct call_tree *tree, size_t label_count)
{
	const struct tree_node *nodes = tree->nodes.items;
	g_autofree uint32_t *followers = g_new0(uint32_t, label_count + 1);
	AUTO(out_discard) struct out labels = OUT_MEMORY;
	uint32_t depth = 0, last_depth = 0;

	for (uint32_t id = TREE_ROOT; (id = tree_walk_next(tree, id, true, &depth)) != TREE_ROOT;) {
		uint32_t parent = nodes[id].parent;
		uint32_t *follower = &followers[parent == TREE_ROOT ? 0 : nodes[parent].label];

		out_leb128(out, last_depth + 1 - depth);
		out_leb128(&labels, *follower == nodes[id].label ? 0 : nodes[id].label + 1);
		*follower = nodes[id].label;
		last_depth = depth;
	}
	out_bytes(out, labels.data, labels.size);
}

void pack_finish(struct out *out, const struct out *packed)
{
	AUTO(out_discard) struct out compressed = OUT_MEMORY;

	out_gzip(&compressed, packed->data, packed->size);
	g_autofree char *text =
		g_base64_encode((const unsigned char *)compressed.data, compressed.size);

	out_text(out, text);
}

json_t *pack_short_names(const char *const *names, size_t count)
{
	g_autoptr(GPtrArray) shortened = g_ptr_array_new_with_free_func(g_free);
	json_t *list = json_array();

	for (size_t i = 0; i < count; i++) {
		if (strlen(names[i]) > NAME_WIDTH)
			g_ptr_array_add(shortened, g_strdup(names[i]));
	}
	names_shorten_apart((char **)shortened->pdata, shortened->len, NAME_WIDTH);
	for (size_t i = 0, taken = 0; i < count; i++)
		json_array_append_new(list, strlen(names[i]) > NAME_WIDTH ?
						    json_string(shortened->pdata[taken++]) :
						    json_null());
	return list;
}
