#include <unistd.h>

#include "cli/commands.h"
#include "cli/exit.h"
#include "cli/reader.h"
#include "present/records/describe.h"

static const struct flag own_flags[] = {
	{ "freq", 'F', FLAG_BOOL, offsetof(struct event_list_options, rate), NULL,
	  "Show each event's frequency or period" },
	{ "verbose", 'v', FLAG_BOOL, offsetof(struct event_list_options, attribute), NULL,
	  "Show each event's whole attribute" },
	{ "group", 'g', FLAG_BOOL, offsetof(struct event_list_options, groups), NULL,
	  "Show the groups" },
	{ "trace-fields", 0, FLAG_BOOL, offsetof(struct event_list_options, fields), NULL,
	  "Show each tracepoint's fields" },
	{ 0 },
};

int command_evlist(struct host *host, int argc, char **argv)
{
	AUTO(reader_close) struct reader reader = { 0 };
	AUTO(reader_flags_clear) struct reader_flags common = READER_FLAGS;
	struct event_list_options options = { 0 };
	const struct flag_group groups[] = {
		{ "Input", reader_input_flags, &common },
		{ "Details", own_flags, &options },
		{ 0 },
	};
	const struct command_line line = {
		.name = "evlist",
		.usage = "[FLAGS]",
		.description = "Lists the events of a recording.\n",
		.examples = "  cleanperf evlist\n  cleanperf evlist -v -i old.data\n",
		.groups = groups,
	};
	struct error *err = flags_parse(&line, argc, argv, NULL);

	if (!err && options.groups && (options.rate || options.attribute))
		err = error_misuse("--group goes with neither --freq nor --verbose");
	if (err || (err = reader_open(&reader, &common, common.input) ?: reader_skip_rest(&reader)))
		return cli_exit(err);

	struct out out = OUT_DESCRIPTOR(STDOUT_FILENO);
	describe_events(&out, reader.recording, &options);
	return cli_exit(out_close(&out));
}
