#include "present/browser/code_view.h"

#include "base/text.h"
#include "present/browser/dialog.h"
#include "present/browser/overview.h"

#define VALUE_WIDTH 9

static const char help[] = "Up Down      Move; also PgUp, PgDn, Space, Home and End\n"
			   "H            Go to the hottest instruction\n"
			   "Tab          Go to the next hottest; Shift-Tab goes back\n"
			   "Enter Right  Follow a jump or a call\n"
			   "/            Search; n finds the next match\n"
			   "s            Hide or show the source\n"
			   "r            Show the instructions' bytes\n"
			   "M            AT&T or Intel syntax\n"
			   "p            Shares of the function, or of the event\n"
			   "b            Shares by period, or by samples\n"
			   "t            Shares, samples or periods\n"
			   "i            Quality, counters and the recording's header\n"
			   "< >          Scroll sideways\n"
			   "q Esc Left   Back";

struct code_view {
	struct browser *browser;
	const struct zoom_subject *subject;
	struct listing *listing;
	uint64_t generation;
	enum tree_value value;
	char *search; // Case-folded.
	struct pane pane;
};

static void code_view_clear(struct code_view *view)
{
	listing_destroy(view->listing);
	pane_clear(&view->pane);
	g_free(view->search);
}

// How many instructions come before a line.
static size_t instruction_at(const struct listing *listing, size_t line)
{
	size_t count = 0;

	for (size_t i = 0; i < line; i++)
		count += listing->lines.items[i].kind == LINE_INSTRUCTION;
	return count;
}

static size_t line_of_instruction(const struct listing *listing, size_t instruction)
{
	vec_for_each(line, &listing->lines) {
		if (line->kind == LINE_INSTRUCTION && !instruction--)
			return (size_t)(line - listing->lines.items);
	}
	return 0;
}

// A function that has faded from a live profile keeps its last listing, and says so.
static void list_again(struct code_view *view)
{
	struct browser *browser = view->browser;
	uint32_t frame = subject_frame(view->subject, browser->profile);
	struct listing *old = view->listing;

	view->generation = browser->generation;
	if (frame == NO_FRAME) {
		browser_say(browser, "%s has no samples%s", view->subject->function,
			    old ? " any more; these are its last" : "");
		return;
	}
	view->listing = listing_at(browser->view, browser->event, frame, &browser->listing);
	if (!old)
		view->pane.cursor = view->listing->hottest;
	else if (old->lines.count != view->listing->lines.count)
		view->pane.cursor =
			line_of_instruction(view->listing, instruction_at(old, view->pane.cursor));
	listing_destroy(old);
}

static struct pane_line code_line(const void *context, size_t index)
{
	const struct code_view *view = context;
	const struct listing_line *line = &view->listing->lines.items[index];
	bool is_target = view->listing->lines.items[view->pane.cursor].target == index;
	AUTO(out_discard) struct out out = OUT_MEMORY;

	if (!line->amount.samples)
		out_repeat(&out, ' ', VALUE_WIDTH);
	else if (view->value == TREE_PERCENT)
		out_percent(&out, line->percent, VALUE_WIDTH, false);
	else
		out_decimal(&out,
			    view->value == TREE_COUNT ? line->amount.samples : line->amount.period,
			    VALUE_WIDTH);
	out_printf(&out, "%c%c %s", line->doubtful ? '~' : ' ', is_target ? '>' : '|', line->text);
	return (struct pane_line){ g_strndup(out.data, out.size),
				   line->kind == LINE_INSTRUCTION ? look_of_percent(line->percent) :
								    LOOK_FAINT };
}

static const char *value_title(const struct code_view *view)
{
	static const char *const shares[] = {
		[SHARE_LOCAL_PERIOD] = "Share of the function's period",
		[SHARE_GLOBAL_PERIOD] = "Share of the event's period",
		[SHARE_LOCAL_HITS] = "Share of the function's samples",
		[SHARE_GLOBAL_HITS] = "Share of the event's samples",
	};

	if (view->value == TREE_PERCENT)
		return shares[view->browser->listing.basis];
	return view->value == TREE_COUNT ? "Samples" : "Period";
}

static void compose(struct code_view *view)
{
	struct browser *browser = view->browser;
	struct pane *pane = &view->pane;

	if (view->generation != browser->generation)
		list_again(view);
	pane_clear(pane);
	pane->count = view->listing->lines.count;
	pane_add_head(pane, LOOK_BAR, "%s", view->listing->title);
	for (size_t i = 0; i < view->listing->notes->len; i++) {
		g_auto(GStrv) lines =
			text_wrap(view->listing->notes->pdata[i], screen_columns(browser->screen));

		for (char **line = lines; *line; line++)
			pane_add_head(pane, LOOK_PLAIN, "%s", *line);
	}
	pane_add_head(pane, LOOK_HEADING, "%s", value_title(view));
	overview_add_foot(browser, pane,
			  "? help  Tab next hottest  Enter follow  s source  / search  q back");
}

static void draw(void *context)
{
	struct code_view *view = context;

	compose(view);
	pane_draw(&view->pane, view->browser->screen);
}

// Positive if `a` comes after `b` when lines go from hot to cold.
static int compare_heat(const struct listing_line *a, const struct listing_line *b)
{
	return COMPARE(b->amount.period, a->amount.period) ?: COMPARE(a, b);
}

static void step_by_heat(struct code_view *view, int direction)
{
	const struct listing_line *lines = view->listing->lines.items, *next = NULL;

	vec_for_each(line, &view->listing->lines) {
		if (line->amount.samples &&
		    compare_heat(line, &lines[view->pane.cursor]) * direction > 0 &&
		    (!next || compare_heat(line, next) * direction < 0))
			next = line;
	}
	view->pane.cursor = next ? (size_t)(next - lines) : view->listing->hottest;
}

static void follow(struct code_view *view)
{
	const struct listing *listing = view->listing;
	const struct listing_line *line = &listing->lines.items[view->pane.cursor];

	if (line->target != NO_LINE) {
		view->pane.cursor = line->target;
	} else if (line->callee) {
		// The listing may be replaced while the callee's is shown.
		g_autofree char *name = g_strdup(line->callee);

		code_view_run(view->browser, &(struct zoom_subject){ .function = name,
								     .dso = view->subject->dso });
	} else {
		browser_say(view->browser, "This line neither jumps nor calls");
	}
}

static void find_next(struct code_view *view)
{
	size_t count = view->listing->lines.count;

	for (size_t step = 1; step <= count; step++) {
		size_t index = (view->pane.cursor + step) % count;
		g_autofree char *text = g_utf8_casefold(view->listing->lines.items[index].text, -1);

		if (strstr(text, view->search)) {
			view->pane.cursor = index;
			return;
		}
	}
	browser_say(view->browser, "No line holds '%s'", view->search);
}

static void search(struct code_view *view)
{
	g_autofree char *answer = dialog_ask(view->browser->screen, "Find:", draw, view);

	if (!answer || !*answer)
		return;
	g_free(view->search);
	view->search = g_utf8_casefold(answer, -1);
	find_next(view);
}

static bool change_listing(struct listing_options *options, int key)
{
	if (key == 's')
		options->no_source = !options->no_source;
	else if (key == 'r')
		options->raw_bytes = !options->raw_bytes;
	else if (key == 'M')
		options->syntax = !options->syntax;
	else if (key == 'p')
		options->basis ^= SHARE_GLOBAL_PERIOD;
	else if (key == 'b')
		options->basis ^= SHARE_LOCAL_HITS;
	else
		return false;
	return true;
}

static void press(struct code_view *view, int key)
{
	if (key == '?' || key == 'h' || key == PRESS_HELP)
		dialog_show(view->browser->screen, "Keys", help);
	else if (key == 'i')
		overview_show_details(view->browser);
	else if (change_listing(&view->browser->listing, key))
		list_again(view);
	else if (key == 't')
		view->value = (view->value + TREE_COUNT) % (TREE_COUNT + 1);
	else if (!view->listing->lines.count)
		return;
	else if (key == 'H')
		view->pane.cursor = view->listing->hottest;
	else if (key == PRESS_TAB || key == PRESS_BACK_TAB)
		step_by_heat(view, key == PRESS_TAB ? 1 : -1);
	else if (key == PRESS_ENTER || key == PRESS_RIGHT)
		follow(view);
	else if (key == 'n' && view->search)
		find_next(view);
	else if (key == '/' || key == 'n')
		search(view);
}

void code_view_run(struct browser *browser, const struct zoom_subject *subject)
{
	AUTO(code_view_clear) struct code_view view = { browser, subject };

	view.pane = (struct pane){ .line = code_line, .context = &view };
	list_again(&view);
	while (view.listing) {
		compose(&view);
		int key = pane_interact(&view.pane, browser->screen);

		if (key != PRESS_NOTHING)
			g_clear_pointer(&browser->message, g_free);
		if (key_goes_back(key))
			return;
		press(&view, key);
	}
}
