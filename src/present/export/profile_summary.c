#include "present/export/profile_summary.h"

#include <inttypes.h>

#include "base/text.h"
#include "present/export/palette.h"
#include "present/summary.h"
#include "query/timeline/flame_tree.h"

#define BOLD "1"
#define FAINT "2"
#define PATH_SEPARATOR " > "

enum {
	MOST_ROWS = 10,	 // Over all events,
	FEWEST_ROWS = 2, // but this many for each.
	BAR_WIDTH = 12,
	NUMBERS_WIDTH = 7 + 8 + 2 + BAR_WIDTH + 2,
	PLACE_WIDTH = 20,
	STATE_WIDTH = 10,
};

enum key {
	KEY_SYMBOL,
	KEY_DSO,
	KEY_COMM
};

struct profile_summary {
	struct out *out;
	const struct view *view;
	int width;
	bool color;
};

static void write_styled(const struct profile_summary *summary, const char *style, const char *text)
{
	if (summary->color)
		out_printf(summary->out, "\033[%sm%s\033[m", style, text);
	else
		out_text(summary->out, text);
}

// Takes over the text. What stands before its first colon is bold.
static void write_paragraph(const struct profile_summary *summary, char *text)
{
	g_auto(GStrv) lines = text_wrap(text, summary->width - 2);

	for (char **line = lines; *line; line++) {
		const char *colon = line == lines ? strstr(*line, ": ") : NULL;
		g_autofree char *lead = colon ? g_strndup(*line, colon + 1 - *line) : NULL;

		if (lead)
			write_styled(summary, BOLD, lead);
		out_printf(summary->out, "%s%s\n", line == lines ? "" : "  ",
			   colon ? colon + 1 : *line);
	}
	g_free(text);
}

static void write_bar(const struct profile_summary *summary, double percent, enum context context)
{
	static const char *const eighths[] = { "", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█" };
	int length = CLAMP((int)(percent * BAR_WIDTH * 8 / 100 + 0.5), 1, BAR_WIDTH * 8);
	g_autoptr(GString) bar = g_string_new(NULL);

	for (int cell = 0; cell < BAR_WIDTH; cell++, length -= 8)
		g_string_append(bar, length > 0 ? eighths[MIN(length, 8)] : " ");
	write_styled(summary, context_tints[context].terminal, bar->str);
}

static int most_self_first(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	if (a->self.period != b->self.period)
		return COMPARE(b->self.period, a->self.period);
	return a->entry != b->entry ? COMPARE(a->entry, b->entry) : COMPARE(a->frame, b->frame);
}

static const char *text_of(const struct table *table, size_t row, enum key key)
{
	return table_value(table, &table->rows.items[row], key).text;
}

// Where a function is: its binary, after the command unless that is the first row's or the same.
static char *place_of(const struct table *table, size_t row)
{
	const char *comm = text_of(table, row, KEY_COMM), *dso = text_of(table, row, KEY_DSO);

	return comm == text_of(table, 0, KEY_COMM) || g_str_equal(comm, dso) ?
		       g_strdup(dso) :
		       g_strconcat(comm, " ", dso, NULL);
}

static void write_rows(const struct profile_summary *summary, const struct table *table,
		       size_t count)
{
	struct out *out = summary->out;
	int room = MAX(summary->width - NUMBERS_WIDTH, 2 * PLACE_WIDTH), name_width = 8;

	for (size_t i = 0; i < count; i++)
		name_width = MAX(name_width, text_width(text_of(table, i, KEY_SYMBOL)));
	name_width = MIN(name_width, room - PLACE_WIDTH);
	g_autofree char *titles = g_strdup_printf("%7s%8s  %*s  %-*s  Binary", "Self", "Total",
						  BAR_WIDTH, "", name_width, "Function");

	write_styled(summary, FAINT, titles);
	out_char(out, '\n');
	for (size_t i = 0; i < count; i++) {
		const struct row *row = &table->rows.items[i];
		g_autofree char *name = text_fit(text_of(table, i, KEY_SYMBOL), name_width);
		g_autofree char *place = place_of(table, i);
		g_autofree char *fitted_place = text_fit(place, room - name_width - 2);
		bool in_kernel = table_value(table, row, KEY_SYMBOL).number & SYMBOL_KERNEL;
		struct view_entry entry;

		view_entry(summary->view, row->entry, &entry);
		out_printf(out, "%7s%8s  ", share_text(row->self.period, table->total.period).text,
			   share_text(row->children.period, table->total.period).text);
		write_bar(summary, percent_of(row->self.period, table->total.period),
			  in_kernel ? entry.context : CONTEXT_USER);
		out_text(out, "  ");
		out_padded(out, name, -name_width - 2);
		write_styled(summary, FAINT, fitted_place);
		out_char(out, '\n');
	}
}

// The node's name, with how often it calls itself. Moves the node up to the caller of all those.
static char *take_frames(const struct flame_tree *flames, uint32_t *node)
{
	const struct tree_node *nodes = flames->tree.nodes.items;
	const struct flame_label *label = flame_label_of(flames, *node);
	unsigned int count = 0;

	for (; *node != TREE_ROOT && flame_label_of(flames, *node) == label; count++)
		*node = nodes[*node].parent;
	return count > 1 ? g_strdup_printf("%s (%u deep)", label->name, count) :
			   g_strdup(label->name);
}

// As many of the innermost frames as fit one line.
static void write_hottest_stack(const struct profile_summary *summary, uint32_t event)
{
	AUTO(flame_tree_clear)
	struct flame_tree flames = flame_tree_of_event(summary->view, event);
	const struct tree_node *nodes = flames.tree.nodes.items;
	uint32_t node = flame_tree_hottest(&flames);

	if (node == TREE_ROOT)
		return;
	g_autofree char *lead = g_strdup_printf(
		"Top stack, %s:",
		share_text(nodes[node].self.period, nodes[TREE_ROOT].total.period).text);
	int room = MAX(summary->width - text_width(lead) - text_width(" .." PATH_SEPARATOR), 8);
	g_autofree char *whole_leaf = take_frames(&flames, &node);
	g_autofree char *leaf = text_fit(whole_leaf, room);
	g_autoptr(GString) path = g_string_new(leaf);

	for (bool fits = true; fits && node != TREE_ROOT;) {
		g_autofree char *name = take_frames(&flames, &node);

		g_string_prepend(path, PATH_SEPARATOR);
		fits = text_width(name) + text_width(path->str) <= room;
		g_string_prepend(path, fits ? name : "..");
	}
	write_styled(summary, BOLD, lead);
	out_printf(summary->out, " %s\n", path->str);
}

static void write_event(const struct profile_summary *summary, uint32_t event, size_t most_rows)
{
	const struct view *view = summary->view;
	struct table_options options = { event, .children = true };
	g_autofree char *contexts = contexts_line(view, event);
	size_t count = 0;

	error_free(sort_order_parse("symbol,dso,comm", PROFILE_SAMPLES, &options.order));
	AUTO(table_destroyp) struct table *table = table_build(view, &options);

	vec_sort(&table->rows, most_self_first);
	while (count < MIN(most_rows, table->rows.count) && table->rows.items[count].self.samples)
		count++;
	write_paragraph(summary, g_strdup_printf("%s: %" PRIu64 " samples; %s",
						 view->profile->events[event].name,
						 table->total.samples, contexts));
	write_rows(summary, table, count);
	out_char(summary->out, '\n');
}

enum wall_key {
	WALL_FUNCTION,
	WALL_WAIT,
	WALL_WAKER,
	WALL_WAKER_SYMBOL,
};

static struct table *wall_table(const struct view *view, uint32_t event, const char *keys)
{
	struct table_options options = { event };

	error_free(sort_order_parse(keys, PROFILE_SAMPLES, &options.order));
	return table_build(view, &options);
}

static const char *wall_text(const struct table *table, size_t row, enum wall_key key)
{
	return table_value(table, &table->rows.items[row], key).text;
}

// Whoever ended the most of the row's waits; `details` splits the rows by that.
static char *main_waker(const struct table *table, size_t row, const struct table *details)
{
	for (size_t i = 0; i < details->rows.count; i++) {
		const char *waker = wall_text(details, i, WALL_WAKER);
		const char *function = wall_text(details, i, WALL_WAKER_SYMBOL);

		if (wall_text(details, i, WALL_FUNCTION) != wall_text(table, row, WALL_FUNCTION) ||
		    wall_text(details, i, WALL_WAIT) != wall_text(table, row, WALL_WAIT))
			continue;
		return g_strdup(*function != '-' ? function : *waker != '-' ? waker : "");
	}
	return g_strdup("");
}

static void write_wall_rows(const struct profile_summary *summary, const struct view *view,
			    uint32_t event)
{
	AUTO(table_destroyp) struct table *table = wall_table(view, event, "user_symbol,wait");
	AUTO(table_destroyp)
	struct table *details = wall_table(view, event, "user_symbol,wait,waker,waker_symbol");
	size_t count = MIN(MOST_ROWS, table->rows.count);
	int room = MAX(summary->width - NUMBERS_WIDTH - STATE_WIDTH - 1, 2 * PLACE_WIDTH),
	    name_width = 8;
	struct out *out = summary->out;

	for (size_t i = 0; i < count; i++)
		name_width = MAX(name_width, text_width(wall_text(table, i, WALL_FUNCTION)));
	name_width = MIN(name_width, room / 2);
	g_autofree char *titles =
		g_strdup_printf("%7s%9s  %*s  %-*s%-*s  Woken by", "Share", "Seconds", BAR_WIDTH,
				"", STATE_WIDTH, "State", name_width, "Function");

	write_styled(summary, FAINT, titles);
	for (size_t i = 0; i < count; i++) {
		const struct row *row = &table->rows.items[i];
		g_autofree char *name = text_fit(wall_text(table, i, WALL_FUNCTION), name_width);
		g_autofree char *waker = main_waker(table, i, details);
		g_autofree char *fitted_waker = text_fit(waker, room - name_width - 2);
		struct view_entry entry;

		view_entry(view, row->entry, &entry);
		out_printf(out, "\n%7s%9.3f  ",
			   share_text(row->self.period, table->total.period).text,
			   (double)row->self.period / NSEC_PER_SEC);
		write_bar(summary, percent_of(row->self.period, table->total.period),
			  context_is_waiting(entry.context) ? entry.context : CONTEXT_USER);
		out_printf(out, "  %-*s", STATE_WIDTH,
			   entry.context == CONTEXT_BLOCKED  ? wall_text(table, i, WALL_WAIT) :
			   entry.context == CONTEXT_RUNNABLE ? "runnable" :
							       "running");
		out_padded(out, name, *waker ? -name_width - 2 : 0);
		write_styled(summary, FAINT, fitted_waker);
	}
	out_text(out, "\n\n");
}

static void write_idle_threads(const struct profile_summary *summary, uint32_t event)
{
	const struct view *view = summary->view;
	AUTO(table_destroyp) struct table *table = wall_table(view, event, "user_symbol,wait,tid");
	unsigned int count = g_hash_table_size(view->profile->idle_threads);

	for (size_t i = 0; count && i < table->rows.count; i++) {
		uint64_t tid = table_value(table, &table->rows.items[i], 2).number;

		if (!g_hash_table_contains(view->profile->idle_threads, GINT_TO_POINTER(tid)))
			continue;
		write_paragraph(
			summary,
			g_strdup_printf(
				"Not in the table: %u idle thread%s, for %.3f s, as in %s (%s)",
				count, count == 1 ? "" : "s",
				(double)view->events[event].of_idle_threads.period / NSEC_PER_SEC,
				wall_text(table, i, WALL_FUNCTION),
				wall_text(table, i, WALL_WAIT)));
		return;
	}
}

// A row is a function of the program in one state, since a wait's leaf is always the kernel.
static void write_waits(const struct profile_summary *summary, uint32_t event)
{
	struct view_filter filter = summary->view->filter;

	filter.exclude_idle = true;
	AUTO(view_destroyp) struct view *busy = view_create(summary->view->profile, &filter);
	g_autofree char *contexts = contexts_line(busy, event);

	write_paragraph(summary,
			g_strdup_printf("%s: %.3f s over all threads; %s",
					busy->profile->events[event].name,
					(double)busy->events[event].kept.period / NSEC_PER_SEC,
					contexts ?: "all idle"));
	write_wall_rows(summary, busy, event);
	write_idle_threads(summary, event);
}

void profile_summary_write(struct out *out, const struct view *view, int width, bool color)
{
	const struct profile_summary summary = { out, view, width, color };
	const struct profile *profile = view->profile;
	char *why_empty = empty_reason(view);
	size_t events = 0;

	for (uint32_t event = 0; event < profile->event_count; event++)
		events += view->events[event].kept.samples > 0;
	out_char(out, '\n');
	for (uint32_t event = 0; event < profile->event_count; event++) {
		if (view->events[event].kept.samples && profile_event_has_waits(profile, event))
			write_waits(&summary, event);
		else if (view->events[event].kept.samples)
			write_event(&summary, event, MAX(MOST_ROWS / MAX(events, 1), FEWEST_ROWS));
	}
	if (why_empty)
		write_paragraph(&summary, why_empty);
	else if (!profile->options.wall)
		write_hottest_stack(&summary, view_main_event(view));
	for (size_t i = 0; i < profile->counter_count; i++)
		write_paragraph(&summary, counter_line(profile, &profile->counters[i]));
	write_paragraph(&summary, quality_line(view));
}
