#include "cli/terminal.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define USUAL_WIDTH 80

const char *const color_choice_names[] = { "auto", "always", "never", NULL };

int terminal_width(void)
{
	struct winsize size;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size))
		return 0;
	return size.ws_col ? size.ws_col : USUAL_WIDTH;
}

static bool is_capable_terminal(void)
{
	const char *type = g_getenv("TERM");

	return isatty(STDOUT_FILENO) && type && *type && !g_str_equal(type, "dumb");
}

bool terminal_can_browse(void)
{
	return is_capable_terminal() && isatty(STDIN_FILENO);
}

bool terminal_has_color(void)
{
	const char *forbidden = g_getenv("NO_COLOR");

	return is_capable_terminal() && !(forbidden && *forbidden);
}

static const char *pager_command(void)
{
	const char *command = g_getenv("PERF_PAGER");

	if (!command)
		command = g_getenv("PAGER");
	if (command)
		return *command && !g_str_equal(command, "cat") ? command : NULL;
	g_autofree char *less = g_find_program_in_path("less");

	return less ? "less" : NULL;
}

static pid_t spawn_pager(const char *command, int input)
{
	// Quit if it fits one screen, pass colours, cut long lines, and leave the text on screen.
	g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "LESS", "FRSX", false);
	char *arguments[] = { "sh", "-c", (char *)command, NULL };
	posix_spawn_file_actions_t actions;
	pid_t pager = 0;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
	if (posix_spawn(&pager, "/bin/sh", &actions, NULL, arguments, environment))
		pager = 0;
	posix_spawn_file_actions_destroy(&actions);
	return pager;
}

pid_t pager_start(void)
{
	const char *command = isatty(STDOUT_FILENO) ? pager_command() : NULL;
	pid_t pager = 0;
	int ends[2];

	if (command && !pipe2(ends, O_CLOEXEC)) {
		pager = spawn_pager(command, ends[0]);
		if (pager)
			dup2(ends[1], STDOUT_FILENO);
		close(ends[0]);
		close(ends[1]);
	}
	return pager;
}

void pager_wait(const pid_t *pager)
{
	if (!*pager)
		return;
	// Ctrl-C is now the pager's; ending on it would leave that to fight the shell for the keys.
	(void)signal(SIGINT, SIG_IGN);
	close(STDOUT_FILENO);
	waitpid(*pager, NULL, 0);
}
