#include "present/browser/overview.h"

#include <inttypes.h>

#include "base/text.h"
#include "capture/live/live.h"
#include "present/browser/dialog.h"
#include "present/records/describe.h"
#include "present/summary.h"

#define ROWS_THAT_SIZE_COLUMNS 1000
#define MOST_COUNTER_LINES 3
#define MOST_QUALITY_LINES 3
#define TREE_INDENT 2
#define SHARE_WIDTH 7
#define LEAST_WIDTH_PER_KEY 18

static void write_node_value(struct out *out, const struct browser *browser,
			     const struct outline_line *line)
{
	const struct tree_format *tree = &browser->format.tree;
	struct amount whole =
		tree->style == TREE_FRACTAL ? line->parent_amount : browser->columns.whole;
	size_t start = out->size;

	if (tree->value == TREE_PERCENT)
		out_percent(out, percent_of(line->amount.period, whole.period), SHARE_WIDTH, false);
	else
		out_decimal(out,
			    tree->value == TREE_COUNT ? line->amount.samples : line->amount.period,
			    SHARE_WIDTH);
	if (line->continues)
		memset(out->data + start, ' ', out->size - start);
	out_char(out, ' ');
}

static void write_node(struct out *out, const struct browser *browser,
		       const struct outline_line *line)
{
	const struct profile *profile = browser->profile;
	const struct profile_function *function = outline_function(&browser->outline, line);

	write_node_value(out, browser, line);
	int room = MAX(browser->format.width - (int)out->size, browser->format.width / 2);
	g_autofree char *label =
		tree_label(profile, line->label, browser->format.tree.by_address, room);

	out_text(out, label);
	if (browser->shows_dsos)
		out_printf(out, "  %s", profile->dsos.items[function->dso].name);
}

static struct pane_line list_line(const void *context, size_t index)
{
	static const char *const marks[] = {
		[FOLD_NONE] = "  ", [FOLD_CLOSED] = "+ ", [FOLD_OPEN] = "- "
	};
	const struct browser *browser = context;
	const struct outline_line *line = &browser->outline.lines.items[index];
	AUTO(out_discard) struct out out = OUT_MEMORY;

	out_repeat(&out, ' ', (int)line->depth * TREE_INDENT);
	out_text(&out, marks[line->fold]);
	if (line->depth)
		write_node(&out, browser, line);
	else
		columns_row(&out, &browser->columns, &browser->table->rows.items[line->row]);
	return (struct pane_line){
		g_strndup(out.data, out.size),
		line->depth ? LOOK_PLAIN :
			      look_of_percent(percent_of(line->amount.period,
							 browser->columns.whole.period)),
	};
}

static void lay_out_columns(struct browser *browser)
{
	// Scrolling sideways is better than many columns that each show nothing.
	int least = (int)browser->format.order.count * LEAST_WIDTH_PER_KEY;
	int width = browser->whole_names ?
			    0 :
			    MAX(screen_columns(browser->screen) - FOLD_MARK_WIDTH, least);
	struct columns *columns = &browser->columns;

	if (columns->table && browser->format.width == width)
		return;
	browser->format.width = width;
	*columns = columns_lay_out(browser->table, &browser->format,
				   MIN(browser->row_count, ROWS_THAT_SIZE_COLUMNS));
	columns_widen_last(columns);
}

static void append_live_status(GString *text, const struct live_state *state)
{
	if (state->ended)
		g_string_append(text, ", ended");
	else
		g_string_append_printf(text, ", %.0f samples/s", state->sample_rate);
	g_string_append(text, state->frozen ? ", frozen" : "");
	g_string_append(text, state->zeroing ? ", last interval only" : ", fading");
}

static char *title_of(const struct browser *browser)
{
	const struct profile *profile = browser->profile;
	GString *text = g_string_new(NULL);
	g_autofree char *period = short_number((double)browser->table->total.period);
	unsigned int place = 0, shown = 0;

	for (uint32_t event = 0; event < profile->event_count; event++) {
		shown += view_shows_event(browser->view, event);
		place = event == browser->event ? shown : place;
	}
	g_string_printf(text, "Samples: %" PRIu64 " of event '%s'", browser->table->total.samples,
			profile->events[browser->event].name);
	if (shown > 1)
		g_string_append_printf(text, " (%u of %u, Tab)", place, shown);
	if (browser->live)
		append_live_status(text, live_state(browser->live));
	else
		g_string_append_printf(text, ", event count %s", period);
	return g_string_free(text, false);
}

// Whatever changes the meaning of the numbers, or hides some.
static char *settings_of(const struct browser *browser)
{
	const struct report_format *format = &browser->format;
	g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(g_free);

	for (size_t i = 0; i < browser->zoom.count; i++)
		g_ptr_array_add(parts, zoom_describe(browser->zoom.steps[i].kind,
						     &browser->zoom.steps[i].subject));
	if (browser->search)
		g_ptr_array_add(parts, g_strdup_printf("names with '%s'", browser->search));
	if (browser->filter.no_irq)
		g_ptr_array_add(parts, g_strdup("no interrupts"));
	else if (browser->filter.irq_in_task)
		g_ptr_array_add(parts, g_strdup("interrupts billed to tasks"));
	if (format->relative)
		g_ptr_array_add(parts, g_strdup("shares of what is kept"));
	if (browser->row_count < browser->table->rows.count)
		g_ptr_array_add(parts,
				g_strdup_printf("%zu smaller rows hidden",
						browser->table->rows.count - browser->row_count));
	if (browser->outline.options.has_trees)
		g_ptr_array_add(parts,
				g_strdup(format->tree.direction == TREE_CALLERS ? "callers" :
					 browser->table->options.children	? "callees" :
									    "paths from the root"));
	g_ptr_array_add(parts, NULL);
	return parts->len > 1 ? g_strjoinv(", ", (char **)parts->pdata) : NULL;
}

static void add_head(struct browser *browser)
{
	const struct profile *profile = browser->profile;
	struct pane *pane = &browser->pane;
	g_autofree char *title = title_of(browser), *settings = settings_of(browser);
	g_autofree char *contexts = contexts_line(browser->view, browser->event);
	AUTO(out_discard) struct out titles = OUT_MEMORY;

	pane_add_head(pane, LOOK_BAR, "%s", title);
	if (contexts)
		pane_add_head(pane, LOOK_PLAIN, "Contexts: %s", contexts);
	for (size_t i = 0; i < MIN(profile->counter_count, MOST_COUNTER_LINES); i++) {
		g_autofree char *line = counter_line(profile, &profile->counters[i]);

		pane_add_head(pane, LOOK_PLAIN, "Counter %s", line);
	}
	if (profile->counter_count > MOST_COUNTER_LINES)
		pane_add_head(pane, LOOK_FAINT, "%zu more counters under i",
			      profile->counter_count - MOST_COUNTER_LINES);
	if (settings)
		pane_add_head(pane, LOOK_PLAIN, "Showing: %s", settings);
	columns_titles(&titles, &browser->columns);
	if (!browser->hides_titles)
		pane_add_head(pane, LOOK_HEADING, "%*s%.*s", FOLD_MARK_WIDTH, "", (int)titles.size,
			      titles.data);
}

// What a live capture had to say, less what the quality line says too. The texts are borrowed.
static GPtrArray *notices_of(const struct browser *browser, const char *quality)
{
	const GPtrArray *all = browser->live ? live_state(browser->live)->notices : NULL;
	GPtrArray *notices = g_ptr_array_new();

	for (size_t i = 0; all && i < all->len; i++) {
		if (!strstr(quality, all->pdata[i]))
			g_ptr_array_add(notices, all->pdata[i]);
	}
	return notices;
}

static void add_quality(const struct browser *browser, struct pane *pane, const char *quality)
{
	g_auto(GStrv) findings = quality_findings(browser->view);
	g_auto(GStrv) lines = text_wrap(quality, screen_columns(browser->screen));
	size_t count = g_strv_length(lines);
	enum look look = findings[0] ? LOOK_NOTICE : LOOK_FAINT;

	for (size_t i = 0; i < MIN(count, MOST_QUALITY_LINES); i++) {
		bool is_cut = i + 1 == MOST_QUALITY_LINES && i + 1 < count;

		pane_add_foot(pane, look, "%s", is_cut ? "... i shows the rest" : lines[i]);
	}
}

static char *why_empty(const struct browser *browser)
{
	if (browser->table->rows.count)
		return g_strdup("No row is left. Esc undoes the last search or zoom.");
	if (browser->live && !live_state(browser->live)->ended)
		return g_strdup("Waiting for samples.");
	return empty_reason(browser->view) ?: g_strdup("This event has no samples here.");
}

void overview_add_foot(const struct browser *browser, struct pane *pane, const char *hint)
{
	g_autofree char *quality = quality_line(browser->view);
	g_autoptr(GPtrArray) notices = notices_of(browser, quality);

	if (notices->len)
		pane_add_foot(pane, LOOK_NOTICE, "%s", (char *)notices->pdata[notices->len - 1]);
	add_quality(browser, pane, quality);
	pane_add_foot(pane, LOOK_BAR, "%s", browser->message ?: hint);
}

void overview_compose(struct browser *browser)
{
	struct pane *pane = &browser->pane;

	lay_out_columns(browser);
	pane_clear(pane);
	pane->count = browser->outline.lines.count;
	pane->line = list_line;
	pane->context = browser;
	pane->if_empty = pane->count ? NULL : why_empty(browser);
	add_head(browser);
	overview_add_foot(
		browser, pane,
		"? help  + expand  g callers/callees  a annotate  / find  I irqs  q quit");
}

void overview_show_details(const struct browser *browser)
{
	const struct profile *profile = browser->profile;
	g_auto(GStrv) findings = quality_findings(browser->view);
	g_autofree char *quality = quality_line(browser->view);
	g_autoptr(GPtrArray) notices = notices_of(browser, quality);
	AUTO(out_discard) struct out out = OUT_MEMORY;

	out_printf(&out, "%s\n", findings[0] ? "Quality:" : quality);
	for (char **finding = findings; *finding; finding++)
		out_printf(&out, "- %s\n", *finding);
	for (size_t i = 0; i < notices->len; i++)
		out_printf(&out, "- %s\n", (char *)notices->pdata[i]);
	for (size_t i = 0; i < profile->counter_count; i++) {
		g_autofree char *line = counter_line(profile, &profile->counters[i]);

		out_printf(&out, "Counter %s\n", line);
	}
	out_char(&out, '\n');
	describe_header(&out, profile->recording, false);
	out_char(&out, '\0');
	dialog_show(browser->screen, "Quality, counters and the recording", out.data);
}
