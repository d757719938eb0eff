#include "present/records/build_ids.h"

#include "base/text.h"

struct build_id_listing {
	struct out *out;
	GHashTable *printed; // Lines.
	GHashTable *hit;     // Paths; NULL for all.
};

static void list_once(struct build_id_listing *listing, const uint8_t *bytes, size_t size,
		      const char *raw_path)
{
	// The kernel's mapping carries the name of a symbol too.
	g_autofree char *path =
		text_clean(g_str_has_prefix(raw_path, KERNEL_PATH) ? KERNEL_PATH : raw_path);
	struct binary_id id = binary_id_from(bytes, size);
	struct binary_id_text text = binary_id_format(&id);

	if (!size || (listing->hit && !g_hash_table_contains(listing->hit, path)))
		return;

	char *line = g_strdup_printf("%-40s %s\n", text.hex, path);
	if (g_hash_table_add(listing->printed, line))
		out_text(listing->out, line);
}

static GHashTable *paths_with_samples(const struct view *view)
{
	GHashTable *paths = g_hash_table_new(g_str_hash, g_str_equal);

	view_for_each(entry, view)
		g_hash_table_add(paths, (char *)profile_dso_of(view->profile, entry.leaf)->path);
	return paths;
}

size_t build_ids_print(struct out *out, const struct record_stream *stream, const struct view *view)
{
	g_autoptr(GHashTable) printed =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) hit = view ? paths_with_samples(view) : NULL;
	AUTO(vec_clear) build_id_list ids = features_build_ids(&stream->recording->features);
	struct build_id_listing listing = { out, printed, hit };
	struct mmap_record mmap;

	for (size_t i = 0; i < ids.count; i++) {
		const struct feature_build_id *id = &ids.items[i];
		list_once(&listing, id->bytes, id->size, id->path);
	}
	FOR_EACH_HELD_RECORD(record, stream)
		if (record->type == PERF_RECORD_MMAP2 && mmap_decode(record, &mmap))
			list_once(&listing, mmap.build_id, mmap.build_id_size, mmap.path);
	return g_hash_table_size(printed);
}
