#include "cli/commands.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "cli/exit.h"
#include "host/process/signals.h"
#include "version.h"

static const struct command {
	const char *name;
	int (*run)(struct host *host, int argc, char **argv);
	const char *job;
} commands[] = {
	{ "profile", command_profile, "Record a command, print a summary and write a page" },
	{ "record", command_record, "Sample a command, tasks or CPUs into perf.data" },
	{ "report", command_report, "Show where the samples went" },
	{ "script", command_script, "Print one sample at a time" },
	{ "stat", command_stat, "Count events, with or without interrupt noise" },
	{ "top", command_top, "Show where the samples go, live" },
	{ "agent", command_agent, "Sample without end into a folder or ClickHouse" },
	{ "annotate", command_annotate, "Show a function's instructions with their shares" },
	{ "compare", command_compare, "Run two commands in turn until their difference is known" },
	{ "diff", command_diff, "Compare recordings, or stat results" },
	{ "export", command_export, "Write a page, a flame graph or another tool's format" },
	{ "scrub", command_scrub, "Remove leaked kernel addresses from a recording" },
	{ "list", command_list, "List the events that this machine has" },
	{ "doctor", command_doctor, "Say what can be measured here, and how to unlock the rest" },
	{ "evlist", command_evlist, "List the events in a recording" },
	{ "buildid-list", command_buildid_list, "List the build ids in a recording" },
};

static const char *const absent_commands[] = {
	"archive", "bench",  "buildid-cache", "c2c",	   "config", "daemon", "data", "ftrace",
	"inject",  "iostat", "kallsyms",      "kmem",	   "kvm",    "kwork",  "lock", "mem",
	"probe",   "sched",  "test",	      "timechart", "trace",  NULL,
};

static int print_overview(int fd, int status)
{
	dprintf(fd, "Usage: cleanperf COMMAND [FLAGS]\n\n"
		    "A Linux profiler whose numbers belong to your program. It takes perf's\n"
		    "commands and flags, and reads and writes perf.data.\n\nCommands:\n");
	for (size_t i = 0; i < ARRAY_LEN(commands); i++)
		dprintf(fd, "  %-14s%s\n", commands[i].name, commands[i].job);
	dprintf(fd, "\nOptions:\n"
		    "  -h, --help    Show this; after a command, show its flags\n"
		    "  --version     Show the version\n"
		    "\nExamples:\n"
		    "  cleanperf profile -- ./app\n"
		    "  cleanperf record -g -- ./app && cleanperf report\n"
		    "  cleanperf stat --no-irq -r 10 -- ./app\n");
	return status;
}

static int refuse(const char *name)
{
	struct near_miss near = { .word = name };

	if (g_strv_contains(absent_commands, name))
		return cli_exit(error_advise(error_misuse("perf's '%s' is not supported", name),
					     "run 'perf %s': the two share their recordings",
					     name));
	for (size_t i = 0; i < ARRAY_LEN(commands); i++)
		near_miss_offer(&near, commands[i].name);
	struct error *err = error_misuse("unknown command '%s'", name);

	return cli_exit(near.best ? error_advise(err, "did you mean '%s'?", near.best) :
				    error_advise(err, "see 'cleanperf --help'"));
}

static bool is_any(const char *word, const char *plain, const char *letter)
{
	return g_str_equal(word, letter) ||
	       g_str_equal(g_str_has_prefix(word, "--") ? word + 2 : word, plain);
}

int cleanperf_main(struct host *host, int argc, char **argv)
{
	signals_set_handlers();
	if (argc > 1 && g_str_equal(argv[1], "--no-pager")) {
		g_setenv("PERF_PAGER", "cat", true);
		argc--;
		argv++;
	}
	if (argc < 2)
		return print_overview(fileno(stderr), EXIT_MISUSE);
	if (is_any(argv[1], "help", "-h"))
		return argc == 2 || argv[2][0] == '-' || is_any(argv[2], "help", "-h") ?
			       print_overview(fileno(stdout), EXIT_SUCCESS) :
			       cleanperf_main(host, 3,
					      (char *[]){ argv[0], argv[2], "--help", NULL });
	if (is_any(argv[1], "version", "-v")) {
		puts("cleanperf " CLEANPERF_VERSION);
		return EXIT_SUCCESS;
	}
	if (g_str_equal(argv[1], "--list-cmds")) {
		for (size_t i = 0; i < ARRAY_LEN(commands); i++)
			puts(commands[i].name);
		return EXIT_SUCCESS;
	}
	for (size_t i = 0; i < ARRAY_LEN(commands); i++) {
		if (g_str_equal(argv[1], commands[i].name))
			return commands[i].run(host, argc - 1, argv + 1);
	}
	return refuse(argv[1]);
}
