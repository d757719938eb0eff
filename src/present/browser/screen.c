#include "present/browser/screen.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <errno.h>
#include <locale.h>
#include <poll.h>
#include <unistd.h>

#include "base/text.h"
#include "host/process/signals.h"
#include "present/columns.h"

// ncurses notes a resize in a signal handler, which may run on another thread and not wake ours.
#define TICK_MS 100
#define ESCAPE_DELAY_MS 50

struct screen {
	FILE *keyboard;
	SCREEN *terminal;
	struct signals signals;
	bool coloured, ended;
	bool (*tick)(void *context);
	void *tick_context;
};

static const struct rendition {
	attr_t attributes;
	short colour; // 0 for none.
} renditions[] = {
	[LOOK_PLAIN] = { A_NORMAL },
	[LOOK_BAR] = { A_REVERSE },
	[LOOK_SELECTED] = { A_REVERSE | A_BOLD },
	[LOOK_HEADING] = { A_BOLD },
	[LOOK_FAINT] = { A_DIM },
	[LOOK_WARM] = { A_NORMAL, COLOR_GREEN },
	[LOOK_HOT] = { A_NORMAL, COLOR_RED },
	[LOOK_NOTICE] = { A_NORMAL, COLOR_YELLOW },
};

static const int crash_signals[] = { SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL, SIGTRAP };

static void restore_and_crash(int signal)
{
	// Not async-signal-safe, but the process is lost anyway, and the terminal need not be.
	endwin();
	signals_die(signal);
}

static void on_crash(void (*handler)(int))
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = SA_RESETHAND };

	for (size_t i = 0; i < ARRAY_LEN(crash_signals); i++)
		sigaction(crash_signals[i], &action, NULL);
}

static bool start_colours(void)
{
	const char *no_colour = g_getenv("NO_COLOR");

	if ((no_colour && *no_colour) || !has_colors())
		return false;
	start_color();
	use_default_colors();
	for (size_t i = 0; i < ARRAY_LEN(renditions); i++) {
		if (renditions[i].colour)
			init_pair(renditions[i].colour, renditions[i].colour, -1);
	}
	return true;
}

static struct error *take_terminal(struct screen *screen)
{
	// Standard input may be the recording.
	screen->keyboard = fopen("/dev/tty", "re");
	if (!screen->keyboard)
		return error_os(errno, "open the terminal");
	if (!isatty(STDOUT_FILENO))
		return error_new("standard output is not a terminal");
	setlocale(LC_CTYPE, "");
	screen->terminal = newterm(NULL, stdout, screen->keyboard);
	if (!screen->terminal || !tigetstr("cup"))
		return error_new("cannot draw on a terminal of type '%s'", g_getenv("TERM") ?: "");
	on_crash(restore_and_crash);
	cbreak();
	noecho();
	keypad(stdscr, true);
	nodelay(stdscr, true);
	set_escdelay(ESCAPE_DELAY_MS);
	curs_set(0);
	screen->coloured = start_colours();
	return NULL;
}

struct error *screen_open(struct screen **ret)
{
	struct signals signals;
	struct error *err = signals_init(&signals, 0);

	if (err)
		return err;
	AUTO(screen_closep) struct screen *screen = g_new0(struct screen, 1);

	screen->signals = signals;
	if ((err = take_terminal(screen)))
		return error_advise(err, "use --stdio");
	*ret = TAKE(screen);
	return NULL;
}

void screen_close(struct screen *screen)
{
	if (screen->terminal) {
		endwin();
		delscreen(screen->terminal);
		on_crash(SIG_DFL);
		signals_set_handlers();
	}
	if (screen->keyboard)
		fclose(screen->keyboard);
	signals_deinit(&screen->signals);
	g_free(screen);
}

int screen_rows(const struct screen *screen)
{
	return getmaxy(stdscr);
}

int screen_columns(const struct screen *screen)
{
	return getmaxx(stdscr);
}

void screen_erase(struct screen *screen)
{
	erase();
}

void screen_line(struct screen *screen, int row, enum look look, int skip, const char *text)
{
	g_autofree char *clean = text_clean(text);
	int columns = screen_columns(screen), column = -skip;

	if (move(row, 0) == ERR)
		return;
	attr_t attributes = renditions[look].attributes |
			    (screen->coloured ? COLOR_PAIR(renditions[look].colour) : 0);

	attrset(attributes);
	hline(' ' | attributes, columns);
	for (const char *next = clean; *next; next = g_utf8_next_char(next)) {
		wchar_t character = (wchar_t)g_utf8_get_char(next);

		// The locale's character set may lack it.
		if (wcwidth(character) < 0)
			character = '?';
		if (column + wcwidth(character) > columns)
			break;
		if (column >= 0)
			mvaddnwstr(row, column, &character, 1);
		column += wcwidth(character);
	}
}

static int translate_function_key(wint_t code)
{
	static const struct {
		wint_t code;
		int key;
	} keys[] = {
		{ KEY_UP, PRESS_UP },	      { KEY_DOWN, PRESS_DOWN },
		{ KEY_LEFT, PRESS_LEFT },     { KEY_RIGHT, PRESS_RIGHT },
		{ KEY_PPAGE, PRESS_PAGE_UP }, { KEY_NPAGE, PRESS_PAGE_DOWN },
		{ KEY_HOME, PRESS_HOME },     { KEY_END, PRESS_END },
		{ KEY_BTAB, PRESS_BACK_TAB }, { KEY_BACKSPACE, PRESS_BACKSPACE },
		{ KEY_ENTER, PRESS_ENTER },   { KEY_F(1), PRESS_HELP },
	};

	for (size_t i = 0; i < ARRAY_LEN(keys); i++) {
		if (keys[i].code == code)
			return keys[i].key;
	}
	return PRESS_NOTHING;
}

static int translate_character(wint_t character)
{
	return character == '\b' || character == 0x7f ? PRESS_BACKSPACE : (int)character;
}

void screen_set_ticker(struct screen *screen, bool (*tick)(void *context), void *context)
{
	screen->tick = tick;
	screen->tick_context = context;
}

int screen_wait(struct screen *screen)
{
	struct pollfd sources[] = {
		{ .fd = screen->signals.fd, .events = POLLIN },
		{ .fd = fileno(screen->keyboard), .events = POLLIN },
	};

	refresh();
	while (!screen->ended) {
		wint_t code = 0;
		int kind = get_wch(&code);

		if (kind != ERR)
			return kind == OK ? translate_character(code) :
					    translate_function_key(code);
		poll(sources, ARRAY_LEN(sources), TICK_MS);
		screen->ended = sources[0].revents || (sources[1].revents & ~POLLIN);
		// A key that is waiting was meant for what is on the screen now.
		if (!screen->ended && !sources[1].revents && screen->tick &&
		    screen->tick(screen->tick_context))
			return PRESS_NOTHING;
	}
	return PRESS_QUIT;
}

enum look look_of_percent(double percent)
{
	if (percent >= HOT_PERCENT)
		return LOOK_HOT;
	return percent >= WARM_PERCENT ? LOOK_WARM : LOOK_PLAIN;
}
