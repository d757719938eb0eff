#include <unistd.h>

#include "cli/commands.h"
#include "cli/exit.h"
#include "cli/reader.h"
#include "cli/report_flags.h"
#include "cli/terminal.h"
#include "events/dynamic/probe_spec.h"
#include "present/browser/browser.h"
#include "present/records/describe.h"
#include "present/records/tracepoints.h"
#include "present/report/json.h"
#include "present/report_text.h"
#include "present/summary.h"

// Rows under this percentage are hidden from text that a person reads.
#define TINY_PERCENT 0.05

struct report_settings {
	struct reader_flags reader;
	struct report_flags report;
	bool stdio, tui, json, stats, header, header_only, full_header, dump;
	bool branches, blocks, memory;
	enum color_choice color;
};

#define AT(field) offsetof(struct report_settings, field)

static const struct flag output_flags[] = {
	{ "stdio", 0, FLAG_BOOL, AT(stdio), NULL, "Print text (default without a terminal)" },
	{ "tui", 0, FLAG_BOOL, AT(tui), NULL, "Browse (default on a terminal)" },
	{ "json", 0, FLAG_BOOL, AT(json), NULL, "Print every row as JSON" },
	{ "field-separator", 't', FLAG_STRING, AT(report.format.separator), "TEXT",
	  "Print every row, with TEXT between unpadded fields" },
	{ "fields", 'F', FLAG_STRING, AT(report.fields), "LIST",
	  "The columns, from overhead, overhead_children, sample, period and the sort keys; +LIST "
	  "adds to the usual ones" },
	{ "hierarchy", 'H', FLAG_BOOL, AT(report.format.hierarchy), NULL,
	  "Print each sort key's rows under those of the key before it" },
	{ "group", 0, FLAG_BOOL, AT(report.format.group), NULL,
	  "Print the events of each group side by side; without groups, all events" },
	{ "quiet", 'q', FLAG_BOOL, AT(report.format.quiet), NULL, "Print the rows alone" },
	{ "stdio-color", 0, FLAG_CHOICE, AT(color), "WHEN", "auto (default), always or never",
	  "always", color_choice_names },
	{ "stats", 0, FLAG_BOOL, AT(stats), NULL, "Count the records of each type" },
	{ "header", 0, FLAG_BOOL, AT(header), NULL, "Describe the recording first" },
	{ "header-only", 0, FLAG_BOOL, AT(header_only), NULL, "Only describe the recording" },
	{ "show-info", 'I', FLAG_BOOL, AT(full_header), NULL, "Describe its CPUs too" },
	{ "dump-raw-trace", 'D', FLAG_BOOL, AT(dump), NULL,
	  "Print every record and counter read, in time order" },
	{ 0 },
};

static const struct flag subject_flags[] = {
	{ "branch-stack", 'b', FLAG_BOOL, AT(branches), NULL,
	  "Rank taken branches; adds the keys dso_from, symbol_from, addr_from, srcline_from, the "
	  "same with _to, mispredict and cycles" },
	{ "hot-blocks", 0, FLAG_BOOL, AT(blocks), NULL,
	  "Rank the straight runs of code between taken branches" },
	{ "total-cycles", 0, FLAG_BOOL, AT(reader.profile.by_cycles), NULL,
	  "Rank those runs by the cycles spent in them" },
	{ "branch-history", 0, FLAG_BOOL, AT(reader.profile.branch_history), NULL,
	  "Show the branches that led to each sample" },
	{ "mem-mode", 0, FLAG_BOOL, AT(memory), NULL,
	  "Rank memory accesses by latency; adds the keys mem, local_weight, symbol_daddr, "
	  "dso_daddr, daddr, snoop, tlb and locked" },
	{ "symbol-filter", 0, FLAG_STRING, AT(reader.filter.symbol_part), "TEXT",
	  "Only functions with TEXT in their name; a bare word does the same" },
	{ "hide-unresolved", 'U', FLAG_BOOL, AT(reader.filter.named_only), NULL,
	  "Only functions that have a name" },
	{ "counter", 0, FLAG_STRING, AT(reader.profile.weigh_by), "NAME",
	  "Rank by an estimate of each row's share of a read counter" },
	{ 0 },
};

static struct error *take_bare_word(struct report_settings *settings, char **words)
{
	if (!words[0])
		return NULL;
	if (words[1] || settings->reader.filter.symbol_part)
		return error_advise(error_misuse("unexpected word '%s'", words[!!words[1]]),
				    "one word keeps the functions that have it in their name");
	if (strstr(words[0], ".data"))
		return error_advise(error_misuse("'%s' would be taken for a function", words[0]),
				    "name a recording with -i, or a function with --symbol-filter");
	settings->reader.filter.symbol_part = words[0];
	return NULL;
}

static struct error *parse(struct report_settings *settings, int argc, char **argv)
{
	const struct flag_group groups[] = {
		{ "Output", output_flags, settings },
		{ "Rows and trees", report_shape_flags, &settings->report },
		{ "What to rank", subject_flags, settings },
		READER_FLAG_GROUPS(&settings->reader),
		READER_STORE_GROUP(&settings->reader),
		{ 0 },
	};
	const struct command_line line = {
		.name = "report",
		.usage = "[FLAGS] [TEXT]",
		.description =
			"Shows where a recording's samples went, and how far to trust them.\n",
		.examples = "  cleanperf report --stdio --no-children\n"
			    "  cleanperf report --sort context,irq -g none\n"
			    "  cleanperf report --no-irq --json\n"
			    "  cleanperf report --where 'page-faults > p90'\n"
			    "  cleanperf report -i one.data -i two.data\n"
			    "  cleanperf report -i /var/lib/cleanperf --since 1h --sort unit\n",
		.groups = groups,
		.absent =
			"-T --threads -m --modules "
			"-M --disassembler-style --group-sort-idx --gtk --stdio2 "
			"--tasks --mmaps --pretty  --ignore-vmlinux --itrace "
			"--socket-filter --raw-trace --show-cpu-utilization --source --asm-raw "
			"--objdump --addr2line --prefix --prefix-strip --demangle-kernel --samples --ns "
			"--switch-on --switch-off --show-on-off-events --stitch-lbr "
			"--full-source-path --show-ref-call-graph --skip-empty --disable-order "
			"--percent-type --latency --parallelism",
		.operands = OPERANDS_ANYWHERE,
	};
	char **words;
	struct error *err = flags_parse(&line, argc, argv, &words);

	return err ? err : take_bare_word(settings, words);
}

static bool wants_browser(const struct report_settings *settings)
{
	const struct report_format *format = &settings->report.format;

	return settings->tui ||
	       (!settings->stdio && !settings->json && !settings->header && !format->separator &&
		!format->quiet && !format->hierarchy && !format->group && terminal_can_browse() &&
		!g_str_equal(settings->reader.input, "-"));
}

static struct error *settle(struct report_settings *settings)
{
	struct profile_options *profile = &settings->reader.profile;
	struct report_format *format = &settings->report.format;
	bool describes = settings->stats || settings->header_only || settings->dump;
	bool blocks = settings->blocks || profile->by_cycles;
	bool branches = settings->branches && !blocks && !profile->branch_history;

	if (settings->json + settings->tui + describes > 1 || (settings->json && settings->header))
		return error_advise(error_misuse("these outputs exclude each other"),
				    "choose one of --json, --tui, --stats, --header-only and -D");
	if (blocks + branches + profile->branch_history + settings->memory + !!profile->weigh_by >
	    1)
		return error_advise(error_misuse("these rankings exclude each other"),
				    "choose one of -b, --hot-blocks, --branch-history, --mem-mode "
				    "and --counter");
	if (format->separator && !*format->separator)
		return error_advise(error_misuse("-t is empty"), "give a separator, as in -t,");
	profile->mode = blocks		 ? PROFILE_BLOCKS :
			branches	 ? PROFILE_BRANCHES :
			settings->memory ? PROFILE_MEMORY :
					   PROFILE_SAMPLES;
	if (format->hierarchy &&
	    (settings->json || settings->tui || format->separator || settings->report.fields))
		return error_misuse("--hierarchy goes with none of --json, --tui, -t and -F");
	if (format->group &&
	    (settings->json || settings->tui || format->hierarchy || profile->weigh_by))
		return error_misuse(
			"--group goes with none of --json, --tui, --hierarchy and --counter");
	if ((describes || settings->header) && settings->reader.inputs &&
	    settings->reader.inputs->len > 1)
		return error_misuse("--header, --stats and -D describe one recording");
	settings->reader.merges = !describes;
	profile->splits_core_types |= settings->json;
	settings->report.takes_traces = !profile->weigh_by;
	format->children &= !format->hierarchy;
	if (settings->json || format->hierarchy)
		format->tree.style = TREE_NONE;
	format->width = terminal_width();
	format->color = settings->color == COLOR_AUTO ? terminal_has_color() && !format->separator :
							settings->color == COLOR_ALWAYS;
	bool shows_all = settings->json || format->separator || format->quiet || format->group ||
			 settings->reader.symbols || settings->reader.filter.symbol_part ||
			 wants_browser(settings);

	return report_flags_settle(&settings->report, shows_all ? 0 : TINY_PERCENT,
				   &settings->reader);
}

static struct error *label_with_traces(struct reader *reader, const struct view_filter *filter)
{
	AUTO(tracepoint_texts_clear) struct tracepoint_texts texts = { 0 };
	struct error *err = tracepoint_texts_make(reader->view, reader->stream,
						  reader->profile->samples.count, &texts);

	if (err)
		return err;
	profile_label_samples(reader->profile, texts.by_sample);
	view_destroy(reader->view);
	reader->view = view_create(reader->profile, filter);
	return NULL;
}

static bool has_only_tracepoints(const struct recording *recording)
{
	bool any = false;

	for (size_t i = 0; i < recording->event_count; i++) {
		const struct recorded_event *event = &recording->events[i];

		if (event_is_dummy(&event->attr))
			continue;
		// A probe's text is its raw arguments.
		if (event->attr.type != PERF_TYPE_TRACEPOINT ||
		    !(event->attr.sample_type & PERF_SAMPLE_RAW) || probe_is_named(event->name))
			return false;
		any = true;
	}
	return any && recording->features.sections[FEATURE_TRACING_DATA];
}

// As in perf, a tracepoint's rows are its texts. What scripts read keeps its columns.
static struct error *choose_usual_order(struct report_settings *settings,
					const struct recording *recording)
{
	struct report_flags *report = &settings->report;
	const struct profile_options *profile = &settings->reader.profile;

	if (report->sort || report->fields || report->parent || !report->takes_traces ||
	    settings->json || report->format.separator || report->format.hierarchy ||
	    (settings->reader.inputs && settings->reader.inputs->len > 1) ||
	    profile->mode != PROFILE_SAMPLES || profile->weight_field ||
	    !has_only_tracepoints(recording))
		return NULL;
	struct error *err = sort_order_parse("trace", profile->mode, &report->format.order);

	reader_flags_sort(&settings->reader, &report->format.order);
	return err;
}

static struct error *load(struct report_settings *settings, struct reader *reader)
{
	struct profile_options *profile = &settings->reader.profile;
	bool has_callers = profile->branch_history;

	for (size_t i = 0; i < reader->recording->event_count; i++)
		has_callers |= event_has_callers(reader->recording, i);
	// Inlined functions show only in stacks, and finding them means reading DWARF.
	profile->inlines &=
		has_callers || (settings->reader.inputs && settings->reader.inputs->len > 1);
	struct error *err = choose_usual_order(settings, reader->recording) ?:
				    reader_load(reader, &settings->reader);

	if (!err && sort_order_needs(&settings->report.format.order, NEEDS_TRACES))
		err = label_with_traces(reader, &settings->reader.filter);
	return err;
}

static struct error *browse(const struct report_settings *settings, const struct reader *reader)
{
	return browser_run(reader->profile,
			   &(struct browser_options){ .filter = settings->reader.filter,
						      .format = settings->report.format });
}

static struct error *print(const struct report_settings *settings, const struct reader *reader)
{
	AUTO(pager_wait) pid_t pager = settings->json ? 0 : pager_start();
	struct out out = OUT_DESCRIPTOR(STDOUT_FILENO);

	if (settings->header || settings->header_only)
		describe_header(&out, reader->recording, settings->full_header);
	if (settings->dump)
		describe_records(&out, reader->stream, &settings->reader.profile.selection);
	else if (settings->stats)
		describe_statistics(&out, reader->stream);
	else if (settings->json)
		report_json(&out, reader->view, &settings->report.format);
	else if (reader->view)
		report_text(&out, reader->view, &settings->report.format);
	return out_close(&out);
}

static struct error *run(struct report_settings *settings)
{
	AUTO(reader_close) struct reader reader = { 0 };
	settings->reader.keeps_records = settings->dump || settings->stats;
	struct error *err = reader_open(&reader, &settings->reader, settings->reader.input);

	if (err)
		return err;
	if (settings->dump || settings->stats || settings->header_only) {
		return reader_fit_selection(&reader, &settings->reader) ?:
			       reader_skip_rest(&reader)		?:
									  print(settings, &reader);
	}
	if ((err = load(settings, &reader)))
		return err;
	g_autofree char *nothing = empty_reason(reader.view);

	return wants_browser(settings) && !nothing ? browse(settings, &reader) :
						     print(settings, &reader);
}

int command_report(struct host *host, int argc, char **argv)
{
	struct report_settings settings = { READER_FLAGS, REPORT_FLAGS };
	settings.reader.merges = true;
	struct error *err = parse(&settings, argc, argv);

	if (!err)
		err = settle(&settings);
	if (!err)
		err = run(&settings);
	reader_flags_clear(&settings.reader);
	return cli_exit(err);
}
