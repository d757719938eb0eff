#include "cli/reader.h"

#include "cli/exit.h"
#include "profile/where.h"
#include "query/name_set.h"

#define AT(field) offsetof(struct reader_flags, field)

static struct error *parse_spans(void *spans, const char *value)
{
	return spans_parse(value, spans);
}

static struct error *parse_contexts(void *mask, const char *value)
{
	return contexts_parse(value, mask);
}

static struct error *parse_precisions(void *mask, const char *value)
{
	g_auto(GStrv) names = g_strsplit(*value ? value : " ", ",", -1);

	for (char **name = names; *name; name++) {
		int precision;
		struct error *err = flags_choose(ip_precision_names, g_strstrip(*name), &precision);

		if (err)
			return err;
		*(unsigned int *)mask |= 1U << precision;
	}
	return NULL;
}

static struct error *parse_where(void *variable, const char *value)
{
	struct where_test test = { 0 };
	struct error *err = where_parse(value, &test);

	g_free(test.counter);
	*(const char **)variable = value;
	return err;
}

static struct error *parse_names(void *variable, const char *value)
{
	GHashTable **names = variable;

	if (!*names)
		*names = name_set_of(NULL);
	return name_set_parse(*names, value);
}

static struct error *add_input(void *variable, const char *path)
{
	struct reader_flags *flags = variable;

	if (!flags->inputs)
		flags->inputs = g_ptr_array_new();
	if (!g_ptr_array_find_with_equal_func(flags->inputs, path, g_str_equal, NULL))
		g_ptr_array_add(flags->inputs, (char *)path);
	flags->input = flags->inputs->pdata[0];
	if (flags->inputs->len > 1 && !flags->merges)
		return error_advise(error_new("given twice, as '%s' and '%s'; only one can count",
					      flags->input, path),
				    "report and export merge several");
	return NULL;
}

const struct flag reader_input_flags[] = {
	{ "input", 'i', FLAG_CALL, 0, "FILE",
	  "The recording; - is standard input (default: perf.data)", .parse = add_input },
	{ "force", 'f', FLAG_BOOL, AT(force), NULL,
	  "As in perf; here any file that you can read is accepted" },
	{ "num-thread", 0, FLAG_UNSIGNED, AT(threads), "N",
	  "Decode on this many threads (default: one per CPU)" },
	{ 0 },
};

const struct flag reader_filter_flags[] = {
	{ "time", 0, FLAG_ONCE, AT(times), "RANGE",
	  "START,STOP in seconds or as times of day, or parts such as 10%-30% and 25%/2" },
	{ "cpu", 'C', FLAG_CALL, AT(profile.selection.cpus), "LIST", "Only these CPUs",
	  .parse = parse_spans },
	{ "pid", 0, FLAG_CALL, AT(profile.selection.pids), "LIST", "Only these processes",
	  .parse = parse_spans },
	{ "tid", 0, FLAG_CALL, AT(profile.selection.tids), "LIST", "Only these threads",
	  .parse = parse_spans },
	{ "comms", 'c', FLAG_CALL, AT(comms), "LIST", "Only these commands or interrupt entities",
	  .parse = parse_names },
	{ "dsos", 'd', FLAG_CALL, AT(dsos), "LIST", "Only samples in these binaries",
	  .parse = parse_names },
	{ "symbols", 'S', FLAG_CALL, AT(symbols), "LIST", "Only samples in these functions",
	  .parse = parse_names },
	{ "cgroups", 0, FLAG_CALL, AT(cgroups), "LIST", "Only these cgroups, units or containers",
	  .parse = parse_names },
	{ "stack", 0, FLAG_CALL, AT(filter.stack), "REGEX",
	  "Only samples whose stack, as 'comm;root;...;leaf', matches", .parse = flags_regex },
	{ "fold-recursion", 0, FLAG_BOOL, AT(filter.folds_recursion), NULL,
	  "For --stack, a function that is on the stack already goes on from there" },
	{ "context", 0, FLAG_CALL, AT(filter.contexts), "LIST",
	  "Only these of user, kernel, hardirq, softirq, tasklet, nmi, idle, guest, unknown, "
	  "blocked, runnable, task and irq",
	  .parse = parse_contexts },
	{ "no-irq", 0, FLAG_BOOL, AT(filter.no_irq), NULL, "Leave out interrupts" },
	{ "exclude-idle", 0, FLAG_BOOL, AT(filter.exclude_idle), NULL,
	  "Leave out idle, the interrupts that hit it, and threads that only wait for work" },
	{ "precision", 0, FLAG_CALL, AT(filter.precisions), "LIST",
	  "Only samples whose IP is exact, repaired or inexact", .parse = parse_precisions },
	{ "where", 0, FLAG_CALL, AT(profile.where), "TEST",
	  "Only the intervals where a read counter's rate passes 'COUNTER > VALUE'; VALUE may be "
	  "a percentile such as p90",
	  .parse = parse_where },
	{ 0 },
};

const struct flag reader_name_flags[] = {
	{ "wall", 0, FLAG_BOOL, AT(profile.wall), NULL,
	  "Show CPU time and waiting as one event, wall-time" },
	{ "weight-by", 0, FLAG_STRING, AT(profile.weight_field), "FIELD",
	  "Weigh each sample by this field of its tracepoint or probe" },
	{ "own-softirq", 0, FLAG_BOOL, AT(profile.keeps_own_softirqs), NULL,
	  "Count the softirqs that a task raises as its own kernel time" },
	{ "irq-in-task", 0, FLAG_BOOL, AT(filter.irq_in_task), NULL,
	  "Bill interrupts to the task that they hit, as perf does" },
	{ "no-merge", 0, FLAG_BOOL, AT(profile.splits_core_types), NULL,
	  "On a hybrid CPU, keep each type of core an event of its own" },
	{ "hybrid-merge", 0, FLAG_BOOL, AT(hybrid_merge), NULL,
	  "Join the types of core also in JSON" },
	{ "skid", 0, FLAG_CHOICE, AT(profile.skid), "POLICY",
	  "attribute (default), drop or keep the kernel samples of a user-only event",
	  .choices = skid_policy_names },
	{ "fix-ip", 0, FLAG_BOOL, AT(profile.fix_ip), NULL,
	  "Repair inexact IPs from the branch stack where that is certain" },
	{ "inline", 0, FLAG_BOOL, AT(allow_inlines), NULL,
	  "Show inlined functions in stacks (default); --no-inline does not" },
	{ "interpreter-frames", 0, FLAG_BOOL, AT(profile.interpreter_frames), NULL,
	  "Also show the native code that runs Python or Java" },
	{ "demangle", 0, FLAG_BOOL, AT(demangle), NULL,
	  "Demangle C++ and Rust names (default); --no-demangle does not" },
	{ "max-stack", 0, FLAG_UNSIGNED, AT(max_stack), "N", "Show at most N frames of a stack" },
	{ "symfs", 0, FLAG_STRING, AT(binaries.symfs), "DIR", "Look for binaries under DIR" },
	{ "kallsyms", 0, FLAG_STRING, AT(binaries.kallsyms), "FILE",
	  "The recorded kernel's symbol list" },
	{ "vmlinux", 'k', FLAG_STRING, AT(binaries.vmlinux), "FILE",
	  "The recorded kernel's image" },
	{ 0 },
};

void reader_flags_settle(struct reader_flags *flags)
{
	flags->binaries.mangled = !flags->demangle;
	flags->profile.inlines |= flags->filter.stack != NULL;
	flags->profile.inlines &= flags->allow_inlines;
	flags->profile.splits_core_types &= !flags->hybrid_merge;
	flags->profile.threads = (unsigned int)MIN(flags->threads, UINT_MAX);
	flags->profile.max_stack = (unsigned int)MIN(flags->max_stack, UINT_MAX);
	flags->filter.comms = flags->comms;
	flags->filter.dsos = flags->dsos;
	flags->filter.symbols = flags->symbols;
	flags->filter.cgroups = flags->cgroups;
	flags->profile.cgroups |= flags->cgroups != NULL;
	flags->profile.callers |= flags->filter.stack != NULL;
}

void reader_flags_clear(struct reader_flags *flags)
{
	selection_clear(&flags->profile.selection);
	field_keys_clear(&flags->field_keys);
	if (flags->filter.parent)
		g_regex_unref((GRegex *)flags->filter.parent);
	if (flags->filter.ignored_callers)
		g_regex_unref((GRegex *)flags->filter.ignored_callers);
	if (flags->filter.stack)
		g_regex_unref((GRegex *)flags->filter.stack);
	g_clear_pointer(&flags->uses, g_ptr_array_unref);
	g_clear_pointer(&flags->inputs, g_ptr_array_unref);
	g_clear_pointer(&flags->store.labels, g_ptr_array_unref);
	g_clear_pointer(&flags->cgroups, g_hash_table_unref);
	g_clear_pointer(&flags->comms, g_hash_table_unref);
	g_clear_pointer(&flags->dsos, g_hash_table_unref);
	g_clear_pointer(&flags->symbols, g_hash_table_unref);
}

void reader_warn(struct reader *reader)
{
	AUTO(error_freep)
	struct error *of_names = reader->profile ? TAKE(reader->profile->names_warning) : NULL;

	if (reader->recording->damage && !reader->has_warned)
		cli_notice("warning: %s: %s; showing what is readable", reader->recording->path,
			   reader->recording->damage);
	reader->has_warned = reader->recording->damage;
	if (of_names)
		cli_notice("warning: %s", of_names->message);
}

struct error *reader_open(struct reader *reader, struct reader_flags *flags, const char *path)
{
	if (reader_wants_store(&flags->store, path))
		return reader_open_store(reader, flags, path, false);
	struct error *err = record_stream_open(path, flags->patience_ns, &reader->stream);

	if (err)
		return err;
	reader->recording = recording_share(reader->stream->recording);
	if (flags->keeps_records && (err = record_stream_read_all(reader->stream)))
		return err;
	reader_warn(reader);
	return NULL;
}

struct error *reader_skip_rest(struct reader *reader)
{
	struct error *err = NULL;

	while (!err && reader->stream && !reader->stream->has_ended) {
		struct record_window window = record_stream_take(reader->stream);

		vec_free(&window.side_records);
		record_stream_release(reader->stream, window.mark);
		err = record_stream_read_more(reader->stream);
	}
	reader_warn(reader);
	return err;
}

static bool all_events_lack(const struct recording *recording, uint64_t field)
{
	for (size_t i = 0; i < recording->event_count; i++) {
		if (recording->events[i].attr.sample_type & field)
			return false;
	}
	return true;
}

void reader_flags_sort(struct reader_flags *flags, const struct sort_order *order)
{
	flags->order = *order;
	sort_order_request(order, &flags->profile);
}

struct error *reader_flags_check(const struct reader_flags *flags,
				 const struct recording *recording)
{
	const struct profile_options *options = &flags->profile;
	bool needs_branches = options->mode == PROFILE_BRANCHES ||
			      options->mode == PROFILE_BLOCKS || options->branch_history;

	if (needs_branches && all_events_lack(recording, PERF_SAMPLE_BRANCH_STACK))
		return error_advise(error_new("these samples hold no branches"),
				    "record with -b or -j");
	if (options->mode == PROFILE_MEMORY &&
	    all_events_lack(recording, PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC))
		return error_advise(error_new("these samples hold no data addresses"),
				    "record with -d and -W");
	if (flags->cgroups && all_events_lack(recording, PERF_SAMPLE_CGROUP))
		return error_advise(error_new("--cgroups: these samples have no cgroup"),
				    "record with --all-cgroups");
	if (options->wall && !recording_has_waits(recording))
		return error_advise(error_new("--wall: this recording holds no waits"),
				    "record with --off-cpu");
	if (options->wall && !recording_wall_clock(recording))
		return error_advise(
			error_new("--wall: no event of this recording measures time on a CPU"),
			"record with --off-cpu and -e cpu-clock, or no -e");
	return sort_order_check(&flags->order, options->weight_field, recording);
}

struct error *reader_fit_selection(const struct reader *reader, struct reader_flags *flags)
{
	const struct recording *recording = reader->recording;

	if (flags->profile.selection.cpus.count && all_events_lack(recording, PERF_SAMPLE_CPU))
		return error_advise(
			error_new("--cpu: these samples do not say which CPU took them"),
			"record with --sample-cpu, -C or -a");
	if (!flags->times)
		return NULL;
	if (all_events_lack(recording, PERF_SAMPLE_TIME))
		return error_advise(error_new("--time: these samples have no times"),
				    "record with -T");
	return selection_parse_times(&flags->profile.selection, flags->times, reader->stream);
}

struct error *reader_prepare(struct reader *reader, struct reader_flags *flags)
{
	// The texts of tracepoints are made from their records.
	flags->keeps_records |= sort_order_needs(&flags->order, NEEDS_TRACES);
	struct error *err =
		(flags->keeps_records ? record_stream_read_all(reader->stream) : NULL) ?:
			reader_fit_selection(reader, flags)			       ?:
			reader_flags_check(flags, reader->recording);

	reader_flags_settle(flags);
	flags->profile.show_progress = true;
	return err;
}

static struct error *load_recording(struct reader *reader, struct reader_flags *flags)
{
	struct error *err = reader_prepare(reader, flags) ?:
				    profile_load(reader->stream, &flags->binaries, &flags->profile,
						 &reader->profile);

	reader_warn(reader);
	if (!flags->keeps_records)
		g_clear_pointer(&reader->stream, record_stream_close);
	return err;
}

struct error *reader_load(struct reader *reader, struct reader_flags *flags)
{
	struct error *err = reader->aggregate ? reader_flags_check(flags, reader->recording) :
			    flags->inputs && flags->inputs->len > 1 ?
						reader_merge_inputs(reader, flags) :
						load_recording(reader, flags);

	reader_flags_settle(flags);
	if (!err && reader->aggregate)
		err = profile_from_aggregate(reader->aggregate, NULL, reader->recording,
					     &flags->profile, &reader->profile);
	if (!err)
		reader->view = view_create(reader->profile, &flags->filter);
	return err;
}

void reader_close(struct reader *reader)
{
	view_destroy(reader->view);
	profile_destroy(reader->profile);
	record_stream_close(reader->stream);
	recording_close(reader->recording);
	aggregate_destroy(reader->aggregate);
	*reader = (struct reader){ 0 };
}
