#include "present/browser/state.h"

static bool has_frame_key(const struct sort_order *order)
{
	for (size_t i = 0; i < order->count; i++) {
		if (order->keys[i]->source == KEY_OF_FRAME)
			return true;
	}
	return false;
}

// A caller's row belongs to its binary wherever the samples under it fell.
static bool zooms_by_row(const struct browser *browser)
{
	return browser->format.children && browser->profile->events[browser->event].has_callers &&
	       has_frame_key(&browser->format.order);
}

static bool matches_search(const struct browser *browser, const struct row *row)
{
	const struct sort_order *order = &browser->format.order;
	bool has_symbols = false;

	for (size_t i = 0; i < order->count; i++)
		has_symbols |= order->keys[i]->style == STYLE_SYMBOL;
	for (size_t i = 0; i < order->count; i++) {
		if (has_symbols && order->keys[i]->style != STYLE_SYMBOL)
			continue;
		g_autofree char *text =
			key_value_text(order->keys[i], table_value(browser->table, row, i));
		g_autofree char *folded = g_utf8_casefold(text, -1);

		if (strstr(folded, browser->search))
			return true;
	}
	return false;
}

static bool shows_row(const void *context, const struct row *row)
{
	const struct browser *browser = context;

	return row < browser->table->rows.items + browser->row_count &&
	       (!browser->zoom.count || !zooms_by_row(browser) ||
		zoom_keeps_dso(&browser->zoom, profile_dso_of(browser->profile, row->frame))) &&
	       (!browser->search || matches_search(browser, row));
}

static void query(struct browser *browser)
{
	struct view_filter filter = browser->filter;

	table_destroy(browser->table);
	view_destroy(browser->view);
	zoom_narrow(&browser->zoom, browser->profile, !zooms_by_row(browser), &filter);
	browser->view = view_create(browser->profile, &filter);
	browser->table = report_table(browser->view, &browser->format, browser->event);
	browser->row_count = report_row_count(browser->table, &browser->format);
}

void browser_rebuild(struct browser *browser)
{
	const struct tree_format *tree = &browser->format.tree;
	const struct outline_line *selected = browser_selection(browser);
	// At the top, the cursor stays with the first place rather than with its holder.
	uint64_t identity = selected && browser->pane.cursor ? selected->identity : 0;

	query(browser);
	double whole = (double)report_whole(browser->table, &browser->format).period;

	outline_show(&browser->outline, browser->table,
		     &(struct outline_options){
			     .has_trees = tree->style != TREE_NONE &&
					  browser->profile->events[browser->event].has_callers,
			     .tree = { tree->direction, tree->by_address,
				       (uint64_t)(whole * MIN(tree->percent_limit, 100) / 100) },
			     .shows_row = shows_row,
			     .context = browser,
		     });
	browser->pane.count = browser->outline.lines.count;
	browser->pane.cursor = outline_find(&browser->outline, identity, 0);
	browser->columns.table = NULL;
	browser->generation++;
}

void browser_clear(struct browser *browser)
{
	pane_clear(&browser->pane);
	outline_clear(&browser->outline);
	table_destroy(browser->table);
	view_destroy(browser->view);
	zoom_clear(&browser->zoom);
	g_free(browser->search);
	g_free(browser->message);
	screen_closep(&browser->screen);
}

void browser_say(struct browser *browser, const char *format, ...)
{
	va_list arguments;

	g_free(browser->message);
	va_start(arguments, format);
	browser->message = g_strdup_vprintf(format, arguments);
	va_end(arguments);
}

const struct outline_line *browser_selection(const struct browser *browser)
{
	const struct outline *outline = &browser->outline;

	return browser->pane.cursor < outline->lines.count ?
		       &outline->lines.items[browser->pane.cursor] :
		       NULL;
}

struct zoom_subject browser_subject(const struct browser *browser, const struct outline_line *line)
{
	return subject_of(browser->view, browser->table->rows.items[line->row].entry,
			  outline_frame(&browser->outline, line));
}

uint32_t browser_neighbour_event(const struct browser *browser, int step)
{
	size_t count = browser->profile->event_count;
	uint32_t event = browser->event;

	do
		event = (uint32_t)((event + count + step) % count);
	while (event != browser->event && !view_shows_event(browser->view, event));
	return event;
}
