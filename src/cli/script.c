#include "present/records/script.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/exit.h"
#include "cli/reader.h"
#include "cli/script_follow.h"
#include "cli/terminal.h"
#include "present/records/describe.h"
#include "present/summary.h"

struct script_flags {
	struct script_options options;
	bool header, header_only, full_header, dump;
	bool relative_time, delta_time;
	bool no_itrace;
};

#define AT(field) offsetof(struct script_flags, field)
#define SHOWN(type) AT(options.shown_records[PERF_RECORD_##type])

static struct error *parse_fields(void *choice, const char *value)
{
	return field_choice_add(choice, value);
}

static const struct flag layout_flags[] = {
	{ "fields", 'F', FLAG_CALL, AT(options.fields), "LIST",
	  "The fields to print, or +FIELD and -FIELD to change the default; a prefix hw:, sw:, "
	  "trace:, raw: or break: names the events. Fields: comm, tid, pid, cpu, misc, context, irq, "
	  "skid, precision, tod, time, period, event, trace, addr, data_src, weight, ins_lat, ip, "
	  "sym, symoff, dso, srcline, iregs, uregs, brstack, brstacksym, brstackoff, insn, insnlen, "
	  "phys_addr, data_page_size, code_page_size",
	  .parse = parse_fields },
	{ "hide-call-graph", 'G', FLAG_BOOL, AT(options.hide_callers), NULL,
	  "Print each sample on one line, without its callers" },
	{ "stop-bt", 0, FLAG_LIST, AT(options.stack_ends), "LIST",
	  "End each stack at the first of these functions" },
	{ "no-itrace", 0, FLAG_BOOL, AT(no_itrace), NULL,
	  "Skip hardware trace data, as is always done" },
	{ "ns", 0, FLAG_BOOL, AT(options.nanoseconds), NULL, "Print times with nine decimals" },
	{ "reltime", 0, FLAG_BOOL, AT(relative_time), NULL,
	  "Print the time since the first sample" },
	{ "deltatime", 0, FLAG_BOOL, AT(delta_time), NULL, "Print the time since the line before" },
	{ "full-source-path", 0, FLAG_BOOL, AT(options.full_source_path), NULL,
	  "Print whole paths in srcline" },
	{ "header", 0, FLAG_BOOL, AT(header), NULL, "Start with the recording's header" },
	{ "header-only", 0, FLAG_BOOL, AT(header_only), NULL, "Print only the header" },
	{ "show-info", 'I', FLAG_BOOL, AT(full_header), NULL,
	  "Add the CPU topology to the header" },
	{ "dump-raw-trace", 'D', FLAG_BOOL, AT(dump), NULL, "Print every record as it is stored" },
	{ 0 },
};

static const struct flag record_flags[] = {
	{ "show-task-events", 0, FLAG_BOOL, SHOWN(COMM), NULL, "Forks, new names and exits" },
	{ "show-mmap-events", 0, FLAG_BOOL, SHOWN(MMAP), NULL, "Mappings" },
	{ "show-switch-events", 0, FLAG_BOOL, SHOWN(SWITCH), NULL, "Context switches" },
	{ "show-lost-events", 0, FLAG_BOOL, SHOWN(LOST), NULL, "Losses to a full ring" },
	{ "show-namespace-events", 0, FLAG_BOOL, SHOWN(NAMESPACES), NULL, "Namespaces" },
	{ "show-cgroup-events", 0, FLAG_BOOL, SHOWN(CGROUP), NULL, "Control groups" },
	{ "show-bpf-events", 0, FLAG_BOOL, SHOWN(KSYMBOL), NULL, "BPF programs and their symbols" },
	{ 0 },
};

static struct error *parse_flags(int argc, char **argv, struct script_flags *flags,
				 struct reader_flags *common)
{
	const struct flag_group groups[] = {
		{ "Layout", layout_flags, flags },
		{ "Other records to print", record_flags, flags },
		READER_FLAG_GROUPS(common),
		{ 0 },
	};
	const struct command_line line = {
		.name = "script",
		.usage = "[FLAGS]",
		.description =
			"Prints a recording one sample at a time, in the layout of perf script.\n",
		.examples = "  cleanperf script | stackcollapse-perf.pl > stacks.folded\n"
			    "  cleanperf script -G -F +context,+irq\n"
			    "  cleanperf script -F ip,brstack\n"
			    "  cleanperf record -o - -- make | cleanperf script -i -\n",
		.groups = groups,
		.absent =
			"-a --all-cpus --debug-mode -g --gen-script -l --list -s --script -v --verbose "
			"-L --Latency --addr-range --call-ret-trace --call-trace --demangle-kernel "
			"--dlarg --dlfilter --dump-unsorted-raw-trace --graph-function --guest-code "
			"--guestkallsyms --guestmodules --guestmount --guestvmlinux --insn-trace "
			"--itrace --list-dlfilters --max-blocks --per-event-dump --show-kernel-path "
			"--show-on-off-events --show-round-events --show-text-poke-events "
			"--stitch-lbr --switch-off --switch-on --xed",
	};
	struct error *err = flags_parse(&line, argc, argv, NULL);
	bool *shown = flags->options.shown_records;

	if (!err && flags->relative_time && flags->delta_time)
		return error_misuse("--reltime and --deltatime exclude each other");
	if (flags->relative_time || flags->delta_time)
		flags->options.time = flags->relative_time ? TIME_SINCE_FIRST : TIME_SINCE_PREVIOUS;
	shown[PERF_RECORD_FORK] = shown[PERF_RECORD_EXIT] = shown[PERF_RECORD_COMM];
	shown[PERF_RECORD_MMAP2] = shown[PERF_RECORD_MMAP];
	shown[PERF_RECORD_SWITCH_CPU_WIDE] = shown[PERF_RECORD_SWITCH];
	shown[PERF_RECORD_BPF_EVENT] = shown[PERF_RECORD_KSYMBOL];
	return err;
}

static struct error *print_all(const struct reader *reader, const struct script_flags *flags,
			       const struct reader_flags *common, uint64_t *unformatted)
{
	AUTO(pager_wait) pid_t pager = flags->options.printed.offset ? 0 : pager_start();
	struct out out = OUT_DESCRIPTOR(STDOUT_FILENO);

	if (flags->header || flags->header_only)
		describe_header(&out, reader->recording, flags->full_header);
	if (flags->dump && !flags->header_only)
		describe_records(&out, reader->recording, &common->profile.selection);

	struct error *err = out_close(&out);
	if (err || flags->dump || flags->header_only)
		return err;
	return script_print(STDOUT_FILENO, reader->view, reader->binaries, &flags->options,
			    unformatted);
}

// Standard output has no room for these: programs read it.
static void print_notices(const struct view *view, uint64_t unformatted)
{
	g_autofree char *empty = empty_reason(view);
	g_auto(GStrv) findings = quality_findings(view);

	if (empty)
		cli_notice("%s", empty);
	if (*findings) {
		g_autofree char *line = quality_line(view);
		cli_notice("%s", line);
	}
	if (unformatted)
		cli_notice("warning: the fields of %" PRIu64 " tracepoint samples are not shown: "
			   "their format is missing from the recording, or damaged",
			   unformatted);
}

// These flags need the whole recording, or the lines before.
static bool can_follow(const struct script_flags *flags, const struct reader_flags *common)
{
	struct stat input;

	return g_str_equal(common->input, "-") && !fstat(STDIN_FILENO, &input) &&
	       !S_ISREG(input.st_mode) && !flags->header && !flags->header_only && !flags->dump &&
	       flags->options.time == TIME_ABSOLUTE && !common->times && !common->profile.where;
}

static struct error *run_script(struct script_flags *flags, struct reader_flags *common,
				struct follow_progress *early)
{
	AUTO(reader_close) struct reader reader = { 0 };
	uint64_t unformatted = 0;
	struct error *err = can_follow(flags, common) ?
				    script_follow(&reader, common, &flags->options, early) :
				    reader_open(&reader, common, common->input);

	if (!err && !flags->header_only) {
		script_prepare(&flags->options, reader.recording, &common->profile);
		err = field_choice_check(&flags->options.fields, reader.recording);
		if (!err)
			err = reader_load(&reader, common);
	}
	if (!err && early->printed.offset)
		script_narrow(&flags->options, reader.profile);
	if (!err)
		err = print_all(&reader, flags, common, &unformatted);
	if (!err && reader.view)
		print_notices(reader.view, early->unformatted + unformatted);
	return err;
}

int command_script(struct host *host, int argc, char **argv)
{
	AUTO(reader_flags_clear) struct reader_flags common = READER_FLAGS;
	struct script_flags flags = { 0 };
	struct follow_progress early = { 0 };
	struct error *err = parse_flags(argc, argv, &flags, &common);

	err = err ? err : run_script(&flags, &common, &early);
	g_clear_pointer(&flags.options.stack_ends, g_ptr_array_unref);
	int status = cli_exit(err);

	return status ?: early.status;
}
