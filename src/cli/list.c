#include <errno.h>

#include "cli/commands.h"
#include "cli/exit.h"
#include "cli/flags.h"
#include "present/plan/machine_report.h"

struct list_options {
	bool describe, json, raw_dump;
};

#define OPTION(field) .offset = offsetof(struct list_options, field)

static const struct flag list_flags[] = {
	{ "desc", 'd', OPTION(describe), .help = "Describe each event; --no-desc does not" },
	{ "long-desc", 'v', OPTION(describe) },
	{ "details", OPTION(describe) },
	{ "json", 'j', OPTION(json), .help = "Print JSON" },
	{ "raw-dump", OPTION(raw_dump), .help = "Print only the names that can be used here" },
	{ 0 },
};

static struct error *list_events(struct host *host, char **words, enum list_style style)
{
	AUTO(machine_destroyp) struct machine *machine = NULL;
	AUTO(catalog_destroyp) struct catalog *catalog = NULL;
	struct error *error = machine_describe(&machine);
	if (error ||
	    (error = catalog_search(machine, machine->is_foreign ? NULL : host, words, &catalog)))
		return error;
	catalog_print(catalog, style, stdout);
	if (fflush(stdout) != 0)
		return error_os(errno, "write the list");
	if (catalog->tracefs_failure && style != LIST_NAMES)
		cli_fail(error_wrap(TAKE(catalog->tracefs_failure), "tracepoints are left out"), 0);
	return NULL;
}

int command_list(struct host *host, int argc, char **argv)
{
	struct list_options options = { .describe = true };
	const struct command_line line = {
		.name = "list",
		.usage = "[FLAGS] [KIND | PATTERN]...",
		.description =
			"Lists the events that -e and --read take on this machine, or on the one whose\n"
			"sysfs tree SYSFS_PATH names. KIND is hw, sw, cache, pmu, set, vendor, tracepoint\n"
			"or metric. PATTERN is a wildcard, a part of a name, or usdt:BINARY.\n",
		.examples = "  cleanperf list\n"
			    "  cleanperf list 'sched:*'\n"
			    "  cleanperf list set\n",
		.groups = (const struct flag_group[]){ { "Flags", list_flags, &options }, { 0 } },
		.absent = "--deprecated --debug --cputype --unit -o --output",
		.operands = OPERANDS_ANYWHERE,
	};
	char **words;
	struct error *error = flags_parse(&line, argc, argv, &words);
	if (error)
		return cli_exit(error);
	enum list_style style = options.describe ? LIST_DESCRIBED : LIST_PLAIN;
	if (options.json || options.raw_dump)
		style = options.json ? LIST_JSON : LIST_NAMES;
	return cli_exit(list_events(host, words, style));
}
