#include <sys/prctl.h>

#include "cli/record/settings.h"
#include "cli/record/values.h"

#define SETTING(member) offsetof(struct record_settings, member)
#define OPTION(member) SETTING(options.member)
#define REQUEST(member) OPTION(request.member)
#define OUTPUT(member) OPTION(output.member)

void record_settings_add_events(struct record_settings *settings, const char *list)
{
	vec_push(&settings->selections, (struct event_selection){ .list = list });
}

static struct error *add_events(void *settings, const char *list)
{
	record_settings_add_events(settings, list);
	return NULL;
}

static struct error *add_trigger(void *triggers, const char *test)
{
	g_ptr_array_add(*(GPtrArray **)triggers, g_strdup(test));
	return NULL;
}

// Counting it tells as well as sampling it would.
static struct error *add_trigger_event(void *variable, const char *event)
{
	struct record_settings *settings = variable;

	// A PMU's event has commas of its own.
	g_auto(GStrv) names = g_strsplit(event, ",", strchr(event, '/') ? 1 : -1);

	for (char **name = names; *name; name++)
		g_ptr_array_add(settings->triggers, g_strconcat(*name, " > 0", NULL));
	settings->options.output.rotation.is_enabled = true;
	return flags_append(&settings->read_events, event);
}

static struct error *add_filter(void *variable, const char *filter)
{
	struct record_settings *settings = variable;
	event_selection_list *selections = &settings->selections;

	if (!selections->count)
		return error_new("must follow the -e that it filters");

	struct event_selection *last = &selections->items[selections->count - 1];
	char *joined = last->filter ? g_strdup_printf("(%s) && (%s)", last->filter, filter) :
				      g_strdup(filter);

	g_ptr_array_add(settings->filters, joined);
	last->filter = joined;
	return NULL;
}

// By name, because the threads that will do the work do not exist yet.
static struct error *exclude_recorder(void *settings, const char *unused)
{
	char name[16] = "";

	prctl(PR_GET_NAME, name);

	g_autofree char *filter = g_strdup_printf("comm != \"%s\"", name);
	return add_filter(settings, filter);
}

static struct error *want_stacks(void *variable, const char *unused)
{
	struct call_graph *graph = variable;

	if (graph->mode == CALL_GRAPH_NONE)
		graph->mode = CALL_GRAPH_UNWIND;
	return NULL;
}

static struct error *choose_stacks(void *graph, const char *text)
{
	return call_graph_parse(text ?: "no", graph);
}

static struct error *choose_branches(void *filter, const char *text)
{
	return branch_filter_parse(text ?: "any", filter);
}

static struct error *choose_conflict(void *policy, const char *text)
{
	return precise_conflict_parse(text, policy);
}

// For perf's flags that ask for what we always do.
static struct error *already_so(void *unused, const char *nothing)
{
	return NULL;
}

static const char *const unwind_places[] = { "auto", "kernel", "user", "both", NULL };

const struct flag record_target_flags[] = {
	{ "pid", 'p', FLAG_CALL, SETTING(pids), "PID,...", "running processes",
	  .parse = flags_append },
	{ "descendants", 0, FLAG_BOOL, OPTION(target.descendants), NULL,
	  "with -p, also the children that exist already" },
	{ "tid", 't', FLAG_CALL, SETTING(tids), "TID,...", "running threads",
	  .parse = flags_append },
	{ "uid", 'u', FLAG_STRING, OPTION(target.user), "USER", "the running processes of a user" },
	{ "all-cpus", 'a', FLAG_BOOL, OPTION(all_cpus), NULL, "everything on every CPU" },
	{ "cpu", 'C', FLAG_CALL, SETTING(cpus), "LIST", "everything on these CPUs, as in 0-3,8",
	  .parse = flags_append },
	{ "cgroup", 'G', FLAG_CALL, SETTING(cgroups), "NAME,...", "everything in these cgroups",
	  .parse = flags_append },
	{ "no-inherit", 'i', FLAG_BOOL, REQUEST(no_inherit), NULL,
	  "leave out new threads and children" },
	{ "per-thread", 0, FLAG_BOOL, REQUEST(no_inherit) },
	{ 0 },
};

const struct flag record_event_flags[] = {
	{ "event", 'e', FLAG_CALL, 0, "EVENTS", "what to sample; default cycles, or else cpu-clock",
	  .parse = add_events },
	{ "filter", 0, FLAG_CALL, 0, "FILTER", "a condition on the tracepoint before it",
	  .parse = add_filter },
	{ "exclude-perf", 0, FLAG_CALL, 0, NULL,
	  "leave our own hits out of the tracepoint before it", .parse = exclude_recorder },
	{ "freq", 'F', FLAG_CALL, REQUEST(frequency), "HZ",
	  "samples a second, or max; default 4000", .parse = parse_frequency },
	{ "count", 'c', FLAG_CALL, REQUEST(period), "N", "one sample every N events",
	  .parse = parse_period },
	{ "strict-freq", 0, FLAG_BOOL, REQUEST(strict_frequency), NULL,
	  "fail rather than lower the frequency" },
	{ "all-user", 0, FLAG_BOOL, REQUEST(all_user), NULL, "as :u on every event" },
	{ "all-kernel", 0, FLAG_BOOL, REQUEST(all_kernel), NULL, "as :k on every event" },
	{ "read", 0, FLAG_CALL, SETTING(read_events), "EVENTS", "counters to read while sampling",
	  .parse = flags_append },
	{ "counter-read-interval", 0, FLAG_DOUBLE, SETTING(read_interval_ms), "MS",
	  "how often to read them; default 10" },
	{ "precise-conflict", 0, FLAG_CALL, REQUEST(precise_conflict), "POLICY",
	  "if -j conflicts with :pp: best-effort, downgrade or error", .parse = choose_conflict },
	{ "large-pebs", 0, FLAG_BOOL, REQUEST(large_pebs), NULL,
	  "let the CPU batch precise samples" },
	{ 0 },
};

const struct flag record_field_flags[] = {
	{ "off-cpu", 0, FLAG_BOOL, SETTING(off_cpu), NULL,
	  "also the time that threads wait, and whole stacks" },
	{ "wall", 0, FLAG_BOOL, SETTING(wall), NULL,
	  "the same; profile then shows running and waiting as one" },
	{ NULL, 'g', FLAG_CALL, REQUEST(call_graph), NULL, "whole stacks, unwound while recording",
	  .parse = want_stacks },
	{ "call-graph", 0, FLAG_CALL, REQUEST(call_graph), "MODE",
	  "stacks by fp[,DEPTH], dwarf[,BYTES] or lbr", .parse = choose_stacks },
	{ "no-call-graph", 0, FLAG_CALL, REQUEST(call_graph), .parse = choose_stacks },
	{ "raw-stacks", 0, FLAG_BOOL, OPTION(raw_stacks), NULL,
	  "store the stack's bytes, secrets and all, to unwind later" },
	{ "unwind", 0, FLAG_CHOICE, OPTION(unwind_place), "WHERE",
	  "auto, kernel or user; both compares the two", .choices = unwind_places },
	{ "no-runtime-frames", 0, FLAG_BOOL, OPTION(no_runtime_frames), NULL,
	  "leave Python, Java and Node as native code" },
	{ "kernel-callchains", 0, FLAG_BOOL, REQUEST(kernel_callchains), NULL,
	  "only the kernel's part of each stack" },
	{ "user-callchains", 0, FLAG_BOOL, REQUEST(user_callchains), NULL, "only the user's part" },
	{ "no-context", 0, FLAG_BOOL, SETTING(no_context), NULL,
	  "collect nothing extra to tell interrupts apart" },
	{ "branch-any", 'b', FLAG_CALL, REQUEST(branch_filter), NULL, "the last taken branches",
	  .parse = choose_branches },
	{ "branch-filter", 'j', FLAG_CALL, REQUEST(branch_filter), "KINDS",
	  "those of some kinds, as in any_call,u", .parse = choose_branches },
	{ "data", 'd', FLAG_BOOL, REQUEST(data_addresses), NULL,
	  "the data address and its source" },
	{ "weight", 'W', FLAG_BOOL, REQUEST(weights), NULL,
	  "the weight, such as a load's latency" },
	{ "phys-data", 0, FLAG_BOOL, SETTING(fields.physical), NULL, "the physical data address" },
	{ "data-page-size", 0, FLAG_BOOL, SETTING(fields.data_page), NULL,
	  "the size of the data's page" },
	{ "code-page-size", 0, FLAG_BOOL, SETTING(fields.code_page), NULL,
	  "the size of the code's page" },
	{ "transaction", 0, FLAG_BOOL, SETTING(fields.transaction), NULL,
	  "the flags of a memory transaction" },
	{ "raw-samples", 'R', FLAG_BOOL, SETTING(fields.raw), NULL, "the event's raw record" },
	{ "period", 'P', FLAG_BOOL, SETTING(fields.period), NULL,
	  "the period, even if it is fixed" },
	{ "sample-cpu", 0, FLAG_BOOL, SETTING(fields.cpu), NULL, "the CPU" },
	{ "sample-identifier", 0, FLAG_BOOL, SETTING(fields.identifier), NULL, "the event's id" },
	{ "timestamp", 'T', FLAG_BOOL, SETTING(fields.time), NULL,
	  "the time, even at the cost of batching" },
	{ "clockid", 'k', FLAG_STRING, REQUEST(clock), "CLOCK",
	  "the clock of the times; default monotonic" },
	{ "user-regs", 0, FLAG_CALL, REQUEST(user_registers), "NAMES", "the user's registers",
	  "all", .parse = parse_registers },
	{ "intr-regs", 'I', FLAG_CALL, REQUEST(interrupt_registers), "NAMES",
	  "the interrupted registers", "all", .parse = parse_registers },
	{ "switch-events", 0, FLAG_BOOL, REQUEST(switch_events), NULL,
	  "also record context switches" },
	{ "namespaces", 0, FLAG_BOOL, REQUEST(namespaces), NULL,
	  "also record new tasks' namespaces" },
	{ "all-cgroups", 0, FLAG_BOOL, REQUEST(cgroups), NULL, "each sample's cgroup" },
	{ "command-lines", 0, FLAG_BOOL, OPTION(command_lines), NULL,
	  "also record command lines, secrets and all" },
	{ "no-bpf-event", 0, FLAG_BOOL, OPTION(no_bpf_events), NULL,
	  "do not record the loading of BPF programs" },
	{ 0 },
};

const struct flag record_rule_flags[] = {
	{ "context", 0, FLAG_CALL, SETTING(contexts), "LIST",
	  "keep only these contexts, as in user,softirq", .parse = flags_append },
	{ "no-irq", 0, FLAG_BOOL, SETTING(no_irq), NULL,
	  "leave out hardirq, softirq, tasklet and nmi" },
	{ "own-softirq", 0, FLAG_BOOL, OPTION(keeps_own_softirqs), NULL,
	  "count the softirqs that a task raises as its own kernel time" },
	{ "exclude-idle", 0, FLAG_BOOL, REQUEST(exclude_idle), NULL,
	  "leave out idle and the interrupts that hit it" },
	{ "skid", 0, FLAG_CHOICE, OPTION(skid), "POLICY",
	  "for kernel samples of a :u event: attribute, drop or keep",
	  .choices = skid_policy_names },
	{ 0 },
};

const struct flag record_run_flags[] = {
	{ "delay", 'D', FLAG_CALL, OPTION(schedule), "MS",
	  "wait this long, or for --control (-1), or sample in 10-20,50-60",
	  .parse = parse_schedule },
	{ "timeout", 0, FLAG_INT, SETTING(timeout_ms), "MS",
	  "end the run, and the command, after this long" },
	{ "control", 0, FLAG_STRING, OPTION(control), "SPEC",
	  "obey fifo:CONTROL[,ACK] or fd:CONTROL[,ACK]" },
	{ "mmap-pages", 'm', FLAG_CALL, OPTION(ring_size), "SIZE",
	  "each CPU's ring, in pages or as in 16M", .parse = parse_ring_size },
	{ "realtime", 'r', FLAG_INT, OPTION(realtime_priority), "PRIORITY",
	  "record at this real-time priority" },
	{ "quiet", 'q', FLAG_BOOL, SETTING(quiet), NULL, "print only errors" },
	{ "verbose", 'v', FLAG_BOOL, SETTING(verbose), NULL, "print the plan before recording" },
	{ 0 },
};

const struct flag record_file_flags[] = {
	{ "output", 'o', FLAG_STRING, OUTPUT(path), "FILE",
	  "default perf.data; - is standard output" },
	{ "compression-level", 'z', FLAG_CALL, OUTPUT(compression_level), "LEVEL",
	  "compress with zstd, from 1 to 22", "1", .parse = parse_compression },
	{ "no-buffering", 0, FLAG_BOOL, OUTPUT(unbuffered), NULL,
	  "write records as soon as they are in order" },
	{ "max-size", 0, FLAG_CALL, OUTPUT(max_size), "SIZE",
	  "end the run at about this size, as in 100M", .parse = parse_size },
	{ "switch-output", 0, FLAG_CALL, OUTPUT(rotation), "WHEN",
	  "begin a new file on SIGUSR2, or at 100M or 30s", "signal", .parse = parse_rotation },
	{ "switch-max-files", 0, FLAG_UNSIGNED, OUTPUT(rotation.max_files), "N",
	  "keep only the last N of those files" },
	{ "timestamp-filename", 0, FLAG_BOOL, OUTPUT(timestamp_name), NULL,
	  "append the time to the file's name" },
	{ "no-buildid", 'B', FLAG_BOOL, OUTPUT(no_names), NULL,
	  "end at once, with no stored names or quality line" },
	{ "no-buildid-cache", 'N', FLAG_BOOL, OUTPUT(no_caches), NULL,
	  "write nothing but the recording" },
	{ "vmlinux", 0, FLAG_STRING, OPTION(vmlinux), "FILE",
	  "the running kernel's image, for its source lines" },
	{ "timestamp-boundary", 0, FLAG_CALL, .parse = already_so },
	{ "force", 'f', FLAG_CALL, .parse = already_so },
	{ "buildid-all", 0, FLAG_CALL, .parse = already_so },
	{ "buildid-mmap", 0, FLAG_CALL, .parse = already_so },
	{ "explain", 0, FLAG_BOOL, SETTING(explain), NULL,
	  "print the plan and its reasons, and run nothing" },
	{ "json", 0, FLAG_BOOL, SETTING(json), NULL, "print that as JSON" },
	{ "dry-run", 0, FLAG_BOOL, SETTING(dry_run), NULL,
	  "check the flags and events, and run nothing" },
	{ 0 },
};

const struct flag record_flight_flags[] = {
	{ "keep-last", 0, FLAG_CALL, OUTPUT(retention.length_ns), "SECONDS",
	  "hold only this much, in memory, and write it on SIGUSR2", .parse = parse_seconds },
	{ "overwrite", 0, FLAG_BOOL, SETTING(overwrite), NULL, "the same, with 30 seconds" },
	{ "keep-size", 0, FLAG_CALL, OUTPUT(retention.most_bytes), "SIZE",
	  "hold less if it would take more memory; default 256M", .parse = parse_size },
	{ "trigger", 0, FLAG_CALL, SETTING(triggers), "TEST",
	  "also write it when a rate passes 'COUNTER > VALUE'", .parse = add_trigger },
	{ "switch-output-event", 0, FLAG_CALL, 0, "EVENT",
	  "write it, or begin a new file, when this event occurs", .parse = add_trigger_event },
	{ 0 },
};

const char record_absent_flags[] =
	"--affinity --aio  --aux-sample --clang-opt --clang-path --debuginfod "
	"--group --kcore --mmap-flush -n --no-samples "
	"--num-thread-synthesize --off-cpu-thresh --proc-map-timeout "
	"--running-time -S --snapshot -s --stat --synth --tail-synthesize "
	"--threads --latency --sample-mem-info --setup-filter --no-buildid-mmap --data-mmap";
