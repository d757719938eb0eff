#include "present/browser/actions.h"

#include "capture/live/live.h"
#include "present/browser/code_view.h"
#include "present/browser/dialog.h"
#include "present/browser/overview.h"

struct action {
	int key;
	const char *label; // NULL leaves a second key out of the help.
	const char *help;
	void (*run)(struct browser *browser, int argument);
	int argument;
	bool live_only;
};

enum fold_action {
	FOLD_ONE,
	FOLD_DEEP,
	FOLD_OPEN_ALL,
	FOLD_CLOSE_ALL,
};

static void fold(struct browser *browser, int action)
{
	struct outline *outline = &browser->outline;
	const struct outline_line *line = browser_selection(browser);

	if (!outline->options.has_trees)
		browser_say(browser, "There are no call trees here; %s with -g",
			    browser->live ? "start top" : "record");
	if (!line || !outline->options.has_trees)
		return;
	size_t at = browser->pane.cursor;

	while (outline->lines.items[at].depth &&
	       (action == FOLD_CLOSE_ALL || outline->lines.items[at].fold == FOLD_NONE))
		at = outline_parent(outline, at);
	uint64_t identity = outline->lines.items[at].identity;

	if (action == FOLD_OPEN_ALL)
		outline_open_all(outline);
	else if (action == FOLD_CLOSE_ALL)
		outline_close_all(outline);
	else
		outline_toggle(outline, at, action == FOLD_DEEP);
	browser->pane.cursor = outline_find(outline, identity, 0);
}

static void flip_direction(struct browser *browser, int unused)
{
	enum tree_direction *direction = &browser->format.tree.direction;

	*direction = *direction == TREE_CALLEES ? TREE_CALLERS : TREE_CALLEES;
	browser_rebuild(browser);
}

static void flip(struct browser *browser, int offset)
{
	bool *setting = G_STRUCT_MEMBER_P(browser, offset);

	*setting = !*setting;
	browser_rebuild(browser);
}

static void flip_live(struct browser *browser, int offset)
{
	bool *setting = G_STRUCT_MEMBER_P(live_state(browser->live), offset);

	*setting = !*setting;
}

static void zoom(struct browser *browser, int kind)
{
	const struct outline_line *line = browser_selection(browser);
	AUTO(subject_clear)
	struct zoom_subject subject =
		line ? browser_subject(browser, line) : (struct zoom_subject){ 0 };

	if (!line && kind != ZOOM_KERNEL && !zoom_subject(&browser->zoom, kind))
		return;
	zoom_toggle(&browser->zoom, kind, &subject);
	browser_rebuild(browser);
}

static void annotate(struct browser *browser, int unused)
{
	const struct outline_line *line = browser_selection(browser);

	if (!line)
		return;
	AUTO(subject_clear) struct zoom_subject subject = browser_subject(browser, line);

	code_view_run(browser, &subject);
}

static void open_menu(struct browser *browser, int unused)
{
	const struct outline_line *line = browser_selection(browser);

	if (!line)
		return;
	AUTO(subject_clear) struct zoom_subject subject = browser_subject(browser, line);
	g_auto(GStrv) items = g_new0(char *, ZOOM_KIND_COUNT + 2);

	items[0] = g_strconcat("Annotate ", subject.function, NULL);
	for (int kind = 0; kind < ZOOM_KIND_COUNT; kind++) {
		const struct zoom_subject *zoomed = zoom_subject(&browser->zoom, kind);
		g_autofree char *what = zoom_describe(kind, zoomed ?: &subject);

		items[kind + 1] = g_strconcat(zoomed ? "Zoom out of " : "Zoom into ", what, NULL);
	}
	int choice = dialog_choose(browser->screen, subject.function, items);

	if (choice == 0) {
		code_view_run(browser, &subject);
	} else if (choice > 0) {
		zoom_toggle(&browser->zoom, choice - 1, &subject);
		browser_rebuild(browser);
	}
}

static void enter(struct browser *browser, int unused)
{
	const struct outline_line *line = browser_selection(browser);

	if (line && line->fold != FOLD_NONE)
		fold(browser, FOLD_ONE);
	else
		open_menu(browser, 0);
}

static void go_back(struct browser *browser, int unused)
{
	if (browser->search)
		g_clear_pointer(&browser->search, g_free);
	else if (browser->zoom.count)
		zoom_out(&browser->zoom);
	else
		browser_say(browser, "Nothing to zoom out of; q quits");
	browser_rebuild(browser);
}

static void draw_overview(void *context)
{
	struct browser *browser = context;

	overview_compose(browser);
	pane_draw(&browser->pane, browser->screen);
}

static void search(struct browser *browser, int unused)
{
	g_autofree char *answer =
		dialog_ask(browser->screen, "Show names with:", draw_overview, browser);

	if (!answer)
		return;
	g_free(browser->search);
	browser->search = *answer ? g_utf8_casefold(answer, -1) : NULL;
	browser_rebuild(browser);
}

static void ask_limit(struct browser *browser, int unused)
{
	g_autofree char *answer =
		dialog_ask(browser->screen, "Hide rows under (percent):", draw_overview, browser);
	char *end = NULL;

	if (!answer)
		return;
	double limit = g_ascii_strtod(g_strstrip(answer), &end);

	if (end[*end == '%'] || !(limit >= 0 && limit <= 100)) {
		browser_say(browser, "'%s' is not a percentage from 0 to 100", answer);
		return;
	}
	browser->format.percent_limit = limit;
	browser_rebuild(browser);
}

static void switch_event(struct browser *browser, int step)
{
	uint32_t event = browser_neighbour_event(browser, step);

	if (event == browser->event)
		browser_say(browser, "There is only one event");
	browser->event = event;
	browser_rebuild(browser);
}

static void show_details(struct browser *browser, int unused)
{
	overview_show_details(browser);
}

static void show_help(struct browser *browser, int unused);

#define FLIP(member) flip, offsetof(struct browser, member)
#define FLIP_LIVE(member) flip_live, offsetof(struct live_state, member), true

static const struct action actions[] = {
	{ '+', "+", "Expand or collapse one level", fold, FOLD_ONE },
	{ PRESS_ENTER, "Enter", "The same; on a line without a tree, the menu", enter },
	{ 'e', "e", "Expand everything under this line, or collapse it", fold, FOLD_DEEP },
	{ 'E', "E", "Expand all", fold, FOLD_OPEN_ALL },
	{ 'C', "C", "Collapse all", fold, FOLD_CLOSE_ALL },
	{ 'g', "g", "Switch between callers and callees", flip_direction },
	{ 'o', "o", "Rank functions with their children, or alone", FLIP(format.children) },
	{ 'a', "a", "Annotate the function", annotate },
	{ 'm', "m Right", "Menu for this line", open_menu },
	{ PRESS_RIGHT, .run = open_menu },
	{ 't', "t", "Zoom into the thread, or out of it", zoom, ZOOM_THREAD },
	{ 'd', "d", "Zoom into the DSO", zoom, ZOOM_DSO },
	{ 'k', "k", "Zoom into the kernel", zoom, ZOOM_KERNEL },
	{ 'x', "x", "Zoom into the context", zoom, ZOOM_CONTEXT },
	{ '/', "/", "Show only the names that hold some text", search },
	{ PRESS_ESCAPE, "Esc Left", "Undo the search, or the last zoom", go_back },
	{ PRESS_LEFT, .run = go_back },
	{ 'I', "I", "Leave interrupts out, or bring them back", FLIP(filter.no_irq) },
	{ 'B', "B", "Bill interrupts to the tasks that they hit", FLIP(filter.irq_in_task) },
	{ PRESS_TAB, "Tab", "Next event; Shift-Tab goes back", switch_event, 1 },
	{ PRESS_BACK_TAB, .run = switch_event, -1 },
	{ 'F', "F", "Shares of everything, or of what the zoom keeps", FLIP(format.relative) },
	{ 'L', "L", "Hide rows under a percentage", ask_limit },
	{ 'n', "n", "Show numbers of samples", FLIP(format.show_samples) },
	{ 'H', "H", "Hide the column titles", FLIP(hides_titles) },
	{ 'V', "V", "Show DSOs in call trees", FLIP(shows_dsos) },
	{ 'w', "w", "Show long names whole; < and > scroll sideways", FLIP(whole_names) },
	{ 'i', "i", "Quality, counters and the recording's header", show_details },
	{ 'f', "f", "Freeze the numbers", FLIP_LIVE(frozen) },
	{ 'z', "z", "Show only the last interval", FLIP_LIVE(zeroing) },
	{ '?', "? h F1", "This help", show_help },
	{ 'h', .run = show_help },
	{ PRESS_HELP, .run = show_help },
};

static bool applies(const struct action *action, const struct browser *browser)
{
	return browser->live || !action->live_only;
}

static void show_help(struct browser *browser, int unused)
{
	g_autoptr(GString) text =
		g_string_new("Up Down   Move; also PgUp, PgDn, Space, Home and End\n");

	for (const struct action *action = actions; action < actions + ARRAY_LEN(actions);
	     action++) {
		if (action->label && applies(action, browser))
			g_string_append_printf(text, "%-10s%s\n", action->label, action->help);
	}
	g_string_append(text, "q Ctrl-C  Quit");
	dialog_show(browser->screen, "Keys", text->str);
}

bool actions_press(struct browser *browser, int key)
{
	if (key == PRESS_NOTHING)
		return true;
	g_clear_pointer(&browser->message, g_free);
	for (const struct action *action = actions; action < actions + ARRAY_LEN(actions);
	     action++) {
		if (action->key == key && applies(action, browser)) {
			action->run(browser, action->argument);
			return true;
		}
	}
	if (key != PRESS_MOVE)
		browser_say(browser, "That key does nothing here; ? lists the keys");
	return key != 'q' && key != PRESS_QUIT;
}
