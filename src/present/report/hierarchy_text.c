#include "present/report/hierarchy_text.h"

#define INDENT 3
#define NO_ROW UINT32_MAX

// The table by the first few keys. Its rows are linked by rank under those of the level above.
struct hierarchy_level {
	struct report_format format;
	struct table *table;
	struct columns columns;
	size_t row_count;
	uint32_t *first_child, *next_sibling;
};

char *hierarchy_title(const struct sort_order *order)
{
	GString *title = g_string_new(NULL);

	for (size_t i = 0; i < order->count; i++)
		g_string_append_printf(title, "%s%s", i ? " / " : "", order->keys[i]->title);
	return g_string_free(title, false);
}

static void level_init(struct hierarchy_level *level, const struct columns *whole, size_t depth)
{
	const struct table *table = whole->table;
	int indent = INDENT * (int)depth;

	level->format = *whole->format;
	level->format.order.count = depth + 1;
	if (level->format.width)
		level->format.width = MAX(level->format.width - indent, 1);
	level->table = report_table(table->view, &level->format, table->options.event);
	level->row_count = report_row_count(level->table, &level->format);
	level->columns = columns_lay_out(level->table, &level->format, level->row_count);
	level->first_child = g_new(uint32_t, level->row_count);
	level->next_sibling = g_new(uint32_t, level->row_count);
	for (size_t row = 0; row < level->row_count; row++) {
		level->first_child[row] = NO_ROW;
		level->next_sibling[row] = depth || row + 1 == level->row_count ? NO_ROW : row + 1;
	}
}

static GBytes *first_values(const struct table *table, size_t row, size_t count)
{
	struct key_value values[SORT_MOST_KEYS];

	for (size_t key = 0; key < count; key++)
		values[key] = table_value(table, &table->rows.items[row], key);
	return g_bytes_new(values, count * sizeof(*values));
}

static void link_under(struct hierarchy_level *parents, struct hierarchy_level *level)
{
	size_t shared = parents->format.order.count;
	g_autoptr(GHashTable) first_children = g_hash_table_new_full(
		g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);

	for (size_t row = 0; row < parents->row_count; row++)
		g_hash_table_insert(first_children, first_values(parents->table, row, shared),
				    &parents->first_child[row]);
	for (size_t row = level->row_count; row-- > 0;) {
		g_autoptr(GBytes) values = first_values(level->table, row, shared);
		uint32_t *first = g_hash_table_lookup(first_children, values);

		if (first) {
			level->next_sibling[row] = *first;
			*first = row;
		}
	}
}

static void write_siblings(struct out *out, const struct hierarchy_level *levels, size_t depth,
			   uint32_t row)
{
	const struct hierarchy_level *level = &levels[depth];

	for (; row != NO_ROW && !out->errnum; row = level->next_sibling[row]) {
		out_repeat(out, ' ', ROW_MARGIN + INDENT * (int)depth);
		columns_row(out, &level->columns, &level->table->rows.items[row]);
		out_char(out, '\n');
		write_siblings(out, levels, depth + 1, level->first_child[row]);
	}
}

void hierarchy_text(struct out *out, const struct columns *columns)
{
	size_t count = columns->format->order.count;
	g_autofree struct hierarchy_level *levels = g_new0(struct hierarchy_level, count + 1);

	for (size_t depth = 0; depth < count; depth++) {
		level_init(&levels[depth], columns, depth);
		if (depth)
			link_under(&levels[depth - 1], &levels[depth]);
	}
	write_siblings(out, levels, 0, levels->row_count ? 0 : NO_ROW);
	for (size_t depth = 0; depth < count; depth++) {
		table_destroy(levels[depth].table);
		g_free(levels[depth].first_child);
		g_free(levels[depth].next_sibling);
	}
}
