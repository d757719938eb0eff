#include "present/records/script.h"

#include <inttypes.h>

#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "binary/binary.h"
#include "cli/commands.h"
#include "cli/exit.h"
#include "cli/reader.h"

#include "cli/terminal.h"
#include "present/records/describe.h"
#include "present/summary.h"

#define PATIENCE_NS (300 * NSEC_PER_MSEC)
// Printing also costs a pass over the profile so far, which new samples or time have to pay for.
#define ENTRIES_FOR_A_SAMPLE 8
#define NS_FOR_AN_ENTRY 1000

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

struct script_job {
	const struct script_flags *flags;
	struct reader_flags *common;
	struct reader reader;
	struct script_progress progress;
	uint64_t printed_at; // 0 until the output has begun.
	pid_t pager;
};

static struct error *begin_output(struct script_job *job)
{
	const struct script_flags *flags = job->flags;
	struct out out = OUT_DESCRIPTOR(STDOUT_FILENO);

	// A pager would take the terminal from a recorder that still runs.
	job->pager = job->reader.stream->input.is_arriving ? 0 : pager_start();
	if (flags->header || flags->header_only)
		describe_header(&out, job->reader.recording, flags->full_header);
	if (flags->dump && !flags->header_only)
		describe_records(&out, job->reader.stream, &job->common->profile.selection);
	return out_close(&out);
}

static struct error *print_until(struct script_job *job, struct stream_mark mark)
{
	struct reader *reader = &job->reader;
	struct error *err =
		(job->printed_at ? NULL : begin_output(job)) ?:
			script_print(STDOUT_FILENO, reader->profile, reader->view, reader->stream,
				     &job->flags->options, mark, &job->progress);

	record_stream_release(reader->stream, mark);
	job->printed_at = clock_ns(CLOCK_MONOTONIC);
	return err;
}

static void update_view(struct script_job *job)
{
	view_destroy(job->reader.view);
	job->reader.view = view_create(job->reader.profile, &job->common->filter);
}

static struct error *print_window(struct script_job *job)
{
	struct profile *profile = job->reader.profile;
	struct stream_mark mark = profile_load_window(profile, job->reader.stream);
	const struct binary *awaited = profile_awaited_binary(profile);
	size_t size = profile->entries.count + profile->frames.count;

	if (awaited) {
		g_autofree char *name = text_clean(binary_short_name(awaited));

		cli_notice("the rest is printed when the pipe ends, to wait for the names of %s",
			   name);
		return record_stream_read_all(job->reader.stream);
	}
	if (profile->samples.count * ENTRIES_FOR_A_SAMPLE < size &&
	    clock_ns(CLOCK_MONOTONIC) - job->printed_at < size * NS_FOR_AN_ENTRY)
		return record_stream_read_more(job->reader.stream);
	profile_update(profile);
	update_view(job);
	return print_until(job, mark) ?: record_stream_read_more(job->reader.stream);
}

static struct error *print_samples(struct script_job *job)
{
	struct reader *reader = &job->reader;
	struct error *err = NULL;

	while (!err && !reader->stream->has_ended)
		err = print_window(job);
	if (err)
		return err;
	struct stream_mark end = profile_load_window(reader->profile, reader->stream);

	reader_warn(reader);
	update_view(job);
	return job->flags->dump ? begin_output(job) : print_until(job, end);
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

static struct error *start_loading(struct script_job *job)
{
	struct reader *reader = &job->reader;
	struct reader_flags *common = job->common;

	script_prepare(&job->flags->options, reader->recording, &common->profile);
	// Whether a thread is idle takes all of its samples to tell.
	common->keeps_records |=
		common->filter.exclude_idle && recording_has_waits(reader->recording);
	return field_choice_check(&job->flags->options.fields, reader->recording) ?:
		       reader_prepare(reader, common)				  ?:
		       profile_start_loading(reader->stream, &common->binaries, &common->profile,
					     &reader->profile);
}

static struct error *run_script(const struct script_flags *flags, struct reader_flags *common)
{
	struct script_job job = { flags, common };

	common->keeps_records = flags->dump || (flags->header && !flags->header_only);
	common->patience_ns = PATIENCE_NS;
	struct error *err =
		reader_open(&job.reader, common, common->input) ?:
			(flags->header_only  ? reader_skip_rest(&job.reader) ?: begin_output(&job) :
			 start_loading(&job) ?:
					       print_samples(&job));

	pager_wait(&job.pager);

	if (!err && job.reader.view)
		print_notices(job.reader.view, job.progress.unformatted);
	script_progress_clear(&job.progress);
	reader_close(&job.reader);
	return err;
}

int command_script(struct host *host, int argc, char **argv)
{
	AUTO(reader_flags_clear) struct reader_flags common = READER_FLAGS;
	struct script_flags flags = { 0 };
	struct error *err = parse_flags(argc, argv, &flags, &common) ?: run_script(&flags, &common);

	g_clear_pointer(&flags.options.stack_ends, g_ptr_array_unref);
	return cli_exit(err);
}
