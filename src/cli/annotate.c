#include <unistd.h>

#include "cli/commands.h"
#include "cli/exit.h"
#include "cli/reader.h"
#include "cli/report_flags.h"
#include "cli/terminal.h"
#include "cli/views/code_flags.h"
#include "present/browser/browser.h"
#include "present/code/print.h"
#include "present/summary.h"

struct annotate_settings {
	struct reader_flags reader;
	struct code_format format;
	struct report_flags report; // For the browser's list of functions.
	bool stdio, tui;
	enum color_choice color;
};

#define AT(field) offsetof(struct annotate_settings, field)

static const struct flag output_flags[] = {
	{ "symbol", 's', FLAG_STRING, AT(format.symbol), "NAME",
	  "Only the functions of this name, with their clones" },
	{ "stdio", 0, FLAG_BOOL, AT(stdio), NULL, "Print text (default without a terminal)" },
	{ "stdio2", 0, FLAG_BOOL, AT(stdio) },
	{ "tui", 0, FLAG_BOOL, AT(tui), NULL, "Browse (default on a terminal)" },
	{ "quiet", 'q', FLAG_BOOL, AT(format.quiet), NULL, "Leave out the notes" },
	{ "stdio-color", 0, FLAG_CHOICE, AT(color), "WHEN", "auto (default), always or never",
	  "always", color_choice_names },
	{ "percent-limit", 0, FLAG_DOUBLE, AT(format.percent_limit), "PERCENT",
	  "Leave out functions with a smaller share of their event" },
	{ "print-line", 'l', FLAG_BOOL, AT(format.hot_lines), NULL,
	  "Start each function with its heaviest source lines" },
	{ "skip-missing", 0, FLAG_BOOL, AT(format.skip_missing), NULL,
	  "Leave out functions whose code cannot be had" },
	{ "percent-type", 0, FLAG_CHOICE, AT(format.listing.basis), "TYPE",
	  "Shares of the function (local) or the event (global): local-period (default), "
	  "global-period, local-hits or global-hits",
	  .choices = (const char *const[]){ "local-period", "global-period", "local-hits",
					    "global-hits", NULL } },
	{ "show-nr-samples", 'n', FLAG_BOOL, AT(format.show_samples), NULL,
	  "Show numbers of samples in place of shares" },
	{ "show-total-period", 0, FLAG_BOOL, AT(format.show_period), NULL,
	  "Show sums of periods in place of shares" },
	{ 0 },
};

static struct error *parse(struct annotate_settings *settings, int argc, char **argv)
{
	const struct flag_group groups[] = {
		{ "Output", output_flags, settings },
		{ "Code", code_flags, &settings->format.listing },
		READER_FLAG_GROUPS(&settings->reader),
		{ 0 },
	};
	const struct command_line line = {
		.name = "annotate",
		.usage = "[FLAGS] [FUNCTION]",
		.description = "Shows the instructions and source lines on which samples fell.\n",
		.examples = "  cleanperf annotate\n"
			    "  cleanperf annotate --stdio -l hash_word\n"
			    "  cleanperf annotate --precision exact -M intel\n",
		.groups = groups,
		.absent = "-D --dump-raw-trace -m --modules -v --verbose --group --gtk --itrace "
			  "--objdump --addr2line --ignore-vmlinux --demangle-kernel --data-type "
			  "--type-stat --insn-stat --skip-empty --code-with-type",
		.operands = OPERANDS_ANYWHERE,
	};
	char **operands;
	struct error *err = flags_parse(&line, argc, argv, &operands);

	if (err || !operands[0])
		return err;
	if (operands[1] || settings->format.symbol)
		return error_advise(error_misuse("annotate takes one function"),
				    "quote a name that has spaces, or list several with -S");
	settings->format.symbol = operands[0];
	return NULL;
}

static struct error *settle(struct annotate_settings *settings)
{
	struct code_format *format = &settings->format;

	if (format->show_samples && format->show_period)
		return error_advise(error_misuse("-n and --show-total-period exclude each other"),
				    "choose one");
	if (settings->stdio && settings->tui)
		return error_advise(error_misuse("--stdio and --tui exclude each other"),
				    "choose one");
	format->color = settings->color == COLOR_AUTO ? terminal_has_color() :
							settings->color == COLOR_ALWAYS;
	settings->report.sort = "dso,symbol";
	settings->report.format.children = false;
	settings->report.format.tree.style = TREE_NONE;
	return report_flags_settle(&settings->report, format->percent_limit, &settings->reader);
}

static bool wants_browser(const struct annotate_settings *settings)
{
	const struct code_format *format = &settings->format;
	bool shapes_text = settings->stdio || format->quiet || format->hot_lines ||
			   format->show_samples || format->show_period || format->skip_missing;

	return settings->tui ||
	       (!shapes_text && terminal_can_browse() && !g_str_equal(settings->reader.input, "-"));
}

static struct error *browse(const struct annotate_settings *settings, const struct reader *reader)
{
	struct browser_options options = { .filter = settings->reader.filter,
					   .format = settings->report.format,
					   .listing = settings->format.listing };
	uint32_t event, frame;
	struct error *err = first_function(reader->view, settings->format.symbol, &event, &frame);

	return err ? err : browser_annotate(reader->profile, &options, event, frame);
}

static struct error *print(const struct annotate_settings *settings, const struct reader *reader)
{
	AUTO(pager_wait) pid_t pager = pager_start();
	AUTO(out_discard) struct out out = OUT_DESCRIPTOR(STDOUT_FILENO);
	struct error *err = print_code(&out, reader->view, &settings->format);

	return err ? err : out_close(&out);
}

static struct error *run(struct annotate_settings *settings)
{
	AUTO(reader_close) struct reader reader = { 0 };
	settings->reader.profile.interpreter_frames = true; // Only those have instructions.
	struct error *err = reader_open(&reader, &settings->reader, settings->reader.input);

	if (!err)
		err = reader_load(&reader, &settings->reader);
	if (err)
		return err;
	g_autofree char *nothing = empty_reason(reader.view);

	return wants_browser(settings) && !nothing ? browse(settings, &reader) :
						     print(settings, &reader);
}

int command_annotate(struct host *host, int argc, char **argv)
{
	struct annotate_settings settings = { READER_FLAGS, .report = REPORT_FLAGS };
	struct error *err = parse(&settings, argc, argv);

	if (!err)
		err = code_flags_check(&settings.format.listing) ?: settle(&settings);
	if (!err)
		err = run(&settings);
	reader_flags_clear(&settings.reader);
	return cli_exit(err);
}
