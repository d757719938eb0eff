#include <sys/ioctl.h>
#include <unistd.h>

#include "capture/live/live.h"
#include "cli/commands.h"
#include "cli/exit.h"
#include "cli/reader.h"
#include "cli/record/settings.h"
#include "cli/report_flags.h"
#include "cli/terminal.h"
#include "cli/views/code_flags.h"
#include "host/process/proc.h"
#include "present/browser/browser.h"
#include "present/report_text.h"

#define SHORTEST_DELAY 0.1
#define LONGEST_DELAY 3600
#define ROWS_IN_A_PIPE 20
#define LINES_AROUND_ROWS 14

struct top_settings {
	struct record_settings record;
	struct reader_flags reader;
	struct report_flags report;
	struct listing_options listing;
	bool stdio, tui, zeroing, hide_kernel, hide_user, inlines;
	double delay;
	uint64_t entries;
};

#define AT(field) offsetof(struct top_settings, field)

static const struct flag display_flags[] = {
	{ "delay", 'd', FLAG_DOUBLE, AT(delay), "SECONDS", "Between refreshes (default: 2)" },
	{ "zero", 'z', FLAG_BOOL, AT(zeroing), NULL,
	  "Show only the last interval, instead of letting samples fade" },
	{ "entries", 'E', FLAG_UNSIGNED, AT(entries), "N", "Show at most N rows" },
	{ "hide_kernel_symbols", 'K', FLAG_BOOL, AT(hide_kernel), NULL, "Only user code" },
	{ "hide_user_symbols", 'U', FLAG_BOOL, AT(hide_user), NULL, "No user code" },
	{ "inline", 0, FLAG_BOOL, AT(inlines), NULL,
	  "Show inlined functions in stacks, which means reading debug information" },
	{ "fields", 0, FLAG_STRING, AT(report.fields), "LIST", "The columns, as in report" },
	{ "hierarchy", 'H', FLAG_BOOL, AT(report.format.hierarchy), NULL,
	  "Print each sort key's rows under those of the key before it, as text" },
	{ "vmlinux", 'k', FLAG_STRING, AT(record.options.vmlinux), "FILE",
	  "The running kernel's image, for its code and source lines" },
	{ "stdio", 0, FLAG_BOOL, AT(stdio), NULL, "Print text (default without a terminal)" },
	{ "tui", 0, FLAG_BOOL, AT(tui), NULL, "Browse (default on a terminal)" },
	{ 0 },
};

// Adds the rows of another command's table that mean the same here, by name or by letter.
static const struct flag *borrow(GPtrArray *tables, const struct flag *flags, const char *names)
{
	g_auto(GStrv) wanted = g_strsplit(names, " ", -1);
	VEC(struct flag) table = { 0 };

	for (const struct flag *flag = flags; flag->name || flag->letter; flag++) {
		if (g_strv_contains((const char *const *)wanted,
				    flag->name ?: (char[]){ flag->letter, '\0' }))
			vec_push(&table, *flag);
	}
	vec_push(&table, (struct flag){ 0 });
	g_ptr_array_add(tables, table.items);
	return tables->pdata[tables->len - 1];
}

static struct error *parse(struct top_settings *settings, int argc, char **argv)
{
	g_autoptr(GPtrArray) tables = g_ptr_array_new_with_free_func(g_free);
	const struct flag_group groups[] = {
		{ "Display", display_flags, settings },
		{ "What to sample", record_target_flags, &settings->record },
		{ "Events",
		  borrow(tables, record_event_flags,
			 "event filter freq count all-user all-kernel precise-conflict read "
			 "counter-read-interval"),
		  &settings->record },
		{ "What a sample holds",
		  borrow(tables, record_field_flags,
			 "g call-graph no-context branch-any branch-filter sample-cpu off-cpu all-cgroups "
			 "no-bpf-event"),
		  &settings->record },
		{ "The run", borrow(tables, record_run_flags, "timeout mmap-pages realtime"),
		  &settings->record },
		{ "Rows and trees",
		  borrow(tables, report_shape_flags,
			 "sort children show-nr-samples show-total-period percent-limit percentage "
			 "column-widths ignore-callees verbose"),
		  &settings->report },
		{ "Filters",
		  borrow(tables, reader_filter_flags,
			 "comms dsos symbols context no-irq exclude-idle precision where"),
		  &settings->reader },
		{ "Code", code_flags, &settings->listing },
		{ "Rules",
		  borrow(tables, reader_name_flags,
			 "wall weight-by own-softirq irq-in-task no-merge skid fix-ip max-stack"),
		  &settings->reader },
		{ 0 },
	};
	const struct command_line line = {
		.name = "top",
		.usage = "[FLAGS]",
		.description =
			"Shows where the samples go, live: on every CPU, unless a target is\n"
			"named. Each refresh forgets an eighth of the older samples.\n",
		.examples = "  cleanperf top\n"
			    "  cleanperf top -g -p 1234\n"
			    "  cleanperf top --read page-faults --where 'page-faults > p90'\n"
			    "  cleanperf top --stdio --exclude-idle --sort context,irq\n",
		.groups = groups,
		.absent =
			"-D --dump-symtab -f --count-filter --kallsyms --ignore-vmlinux --objdump "
			"--sym-annotate --demangle-kernel --force --group "
			"--group-sort-idx  --namespaces "
			"--num-thread-synthesize --overwrite --proc-map-timeout "
			"--raw-trace --stitch-lbr --switch-on --switch-off --show-on-off-events "
			"--branch-history",
	};

	return flags_parse(&line, argc, argv, NULL);
}

static struct error *settle_contexts(struct top_settings *settings)
{
	unsigned int *contexts = &settings->reader.filter.contexts;

	*contexts = *contexts ?: CONTEXTS_ALL;
	if (settings->hide_kernel)
		*contexts &= CONTEXT_BIT(CONTEXT_USER);
	if (settings->hide_user)
		*contexts &= ~CONTEXT_BIT(CONTEXT_USER);
	return *contexts ? NULL : error_misuse("-K, -U and --context together leave nothing");
}

static void settle_capture(struct top_settings *settings)
{
	struct capture_options *capture = &settings->record.options;
	const struct target_request *target = &capture->target;
	const struct sort_order *order = &settings->report.format.order;

	capture->all_cpus |= !capture->cpus && !target->pids && !target->tids && !target->user &&
			     !target->cgroups;
	capture->skid = settings->reader.profile.skid;
	for (size_t i = 0; i < order->count; i++) {
		if (g_str_equal(order->keys[i]->name, "cpu") || order->keys[i]->need == NEEDS_CPUS)
			capture->request.extra_fields |= PERF_SAMPLE_CPU;
	}
	capture->request.cgroups |= sort_order_needs(order, NEEDS_CGROUPS);
	capture->command_lines = sort_order_needs(order, NEEDS_COMMAND_LINES);
	if (settings->reader.profile.wall || sort_order_needs(order, NEEDS_WAITS))
		capture->request.waits = WAITS_TIMED;
}

static void look_for_language(const struct proc_mapping *mapping, void *found)
{
	*(bool *)found |= g_regex_match_simple("/((lib)?python[\\d.]+(\\.so[\\d.]*)?|libjvm\\.so)$",
					       mapping->path, G_REGEX_RAW, 0);
}

static bool targets_run_a_language(const char *ids)
{
	g_auto(GStrv) words = g_strsplit(ids ?: "", ",", -1);
	bool found = false;

	for (char **word = words; *word && !found; word++)
		proc_mappings((pid_t)g_ascii_strtoll(*word, NULL, 10), look_for_language, &found);
	return found;
}

static struct error *settle(struct top_settings *settings, char **argv)
{
	const struct plan_request *request = &settings->record.options.request;
	struct profile_options *profile = &settings->reader.profile;
	struct error *err = NULL;

	if (settings->delay < SHORTEST_DELAY || settings->delay > LONGEST_DELAY)
		return error_misuse("-d must be from %g to %d seconds", SHORTEST_DELAY,
				    LONGEST_DELAY);
	if (settings->stdio && settings->tui)
		return error_misuse("--stdio and --tui exclude each other");
	if (settings->report.format.hierarchy) {
		if (settings->tui || settings->report.fields)
			return error_misuse("--hierarchy goes with neither --tui nor --fields");
		settings->stdio = true;
		settings->report.format.children = false;
		settings->report.format.tree.style = TREE_NONE;
	}
	if (profile->where && !settings->record.read_events)
		return error_advise(error_misuse("--where tests a counter, and none is read"),
				    "name it with --read too");
	settings->record.options.output.path = NULL;
	// Only a stack tells which of their functions runs.
	if (!request->call_graph.mode && !request->branch_filter &&
	    !settings->record.options.no_runtime_frames &&
	    targets_run_a_language(settings->record.pids ?: settings->record.tids)) {
		settings->record.options.request.call_graph.mode = CALL_GRAPH_UNWIND;
		settings->report.format.children = false;
		settings->report.format.tree.style = TREE_NONE;
	}
	profile->keep_reads = true;
	profile->mode = request->branch_filter ? PROFILE_BRANCHES : PROFILE_SAMPLES;
	if ((err = code_flags_check(&settings->listing)) ||
	    (err = record_settings_complete(&settings->record, argv, NULL)) ||
	    (err = report_flags_settle(&settings->report, 0, &settings->reader)) ||
	    (err = settle_contexts(settings)))
		return err;
	profile->inlines &= settings->inlines && request->call_graph.mode != CALL_GRAPH_NONE;
	reader_flags_settle(&settings->reader);
	settle_capture(settings);
	settings->report.format.most_rows = settings->entries;
	return NULL;
}

static size_t rows_that_fit(void)
{
	struct winsize size;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) || !size.ws_row)
		return ROWS_IN_A_PIPE;
	return MAX(size.ws_row - LINES_AROUND_ROWS, 1);
}

static struct error *print_refresh(struct live *live, const struct top_settings *settings)
{
	struct live_state *state = live_state(live);
	struct report_format format = settings->report.format;
	struct out out = OUT_DESCRIPTOR(STDOUT_FILENO);
	AUTO(view_destroyp)
	struct view *view = view_create(live_profile(live), &settings->reader.filter);

	format.width = terminal_width();
	format.color = terminal_has_color();
	format.most_rows = format.most_rows ?: rows_that_fit();
	if (terminal_can_browse())
		out_text(&out, "\033[H\033[2J");
	out_printf(&out, "# top: %.0f samples/s, %s\n", state->sample_rate,
		   state->zeroing ? "last interval only" : "fading");
	report_text(&out, view, &format);
	out_char(&out, '\n');
	struct error *err = out_close(&out);

	for (size_t i = 0; i < state->notices->len; i++)
		cli_notice("%s", (char *)state->notices->pdata[i]);
	g_ptr_array_set_size(state->notices, 0);
	return err;
}

static struct error *print(struct live *live, const struct top_settings *settings)
{
	struct error *err = NULL;

	while (!err && !live_state(live)->ended) {
		if (live_advance(live, true) == LIVE_INTERVAL_ENDED)
			err = print_refresh(live, settings);
	}
	return err;
}

static struct error *browse(struct live *live, const struct top_settings *settings)
{
	return browser_run(live_profile(live),
			   &(struct browser_options){ settings->reader.filter,
						      settings->report.format, live,
						      settings->listing });
}

static struct error *watch(struct host *host, const struct top_settings *settings,
			   struct signals *signals)
{
	bool browsing = settings->tui || (!settings->stdio && terminal_can_browse());
	struct live_options options = { settings->record.options, settings->reader.profile,
					(uint64_t)(settings->delay * NSEC_PER_SEC),
					settings->zeroing };
	AUTO(live_destroyp) struct live *live = NULL;

	// The browser takes the signals itself.
	options.capture.signals = browsing ? NULL : signals;
	struct error *err = live_start(host, &options, &live);

	if (!err)
		err = reader_flags_check(&settings->reader, live_profile(live)->recording);
	if (!err)
		err = browsing ? browse(live, settings) : print(live, settings);
	return err ?: live_stop(live);
}

int command_top(struct host *host, int argc, char **argv)
{
	struct top_settings settings = { record_settings_default(), READER_FLAGS, REPORT_FLAGS,
					 .delay = 2 };
	struct signals signals;
	struct error *err = parse(&settings, argc, argv) ?: settle(&settings, argv);

	if (!err && !(err = signals_init(&signals, 0))) {
		err = watch(host, &settings, &signals);
		signals_deinit(&signals);
	}
	record_settings_clear(&settings.record);
	reader_flags_clear(&settings.reader);
	return cli_exit(err);
}
