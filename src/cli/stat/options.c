#include "cli/stat/options.h"

#include <unistd.h>

#include "cli/flags.h"
#include "sample/context.h"

#define AT(member) offsetof(struct stat_options, member)
// A year: far from where nanoseconds overflow.
#define LONGEST_MS (UINT64_C(365) * 24 * 3600 * 1000)

static struct error *add_events(void *variable, const char *value)
{
	struct stat_options *options = variable;

	vec_push(&options->selections, (struct event_selection){ .list = value });
	return NULL;
}

static struct error *add_filter(void *variable, const char *value)
{
	struct stat_options *options = variable;

	if (!options->selections.count || vec_last(&options->selections)->filter)
		return error_misuse("each --filter must follow an -e of its own");
	vec_last(&options->selections)->filter = value;
	return NULL;
}

static struct error *add_cgroups(void *variable, const char *value)
{
	struct stat_options *options = variable;
	options->lists_before_cgroups = options->selections.count;
	return flags_append(&options->cgroups, value);
}

static struct error *add_contexts(void *variable, const char *value)
{
	return contexts_parse(value, variable);
}

#define AGGREGATION_PARSER(name, chosen)                             \
	static struct error *name(void *variable, const char *value) \
	{                                                            \
		*(enum aggregation *)variable = (chosen);            \
		return NULL;                                         \
	}
AGGREGATION_PARSER(per_cpu, AGGREGATE_CPU)
AGGREGATION_PARSER(per_core, AGGREGATE_CORE)
AGGREGATION_PARSER(per_die, AGGREGATE_DIE)
AGGREGATION_PARSER(per_socket, AGGREGATE_SOCKET)
AGGREGATION_PARSER(per_node, AGGREGATE_NODE)
AGGREGATION_PARSER(per_thread, AGGREGATE_THREAD)

static const struct flag event_flags[] = {
	{ "event", 'e', FLAG_CALL, 0, "EVENTS",
	  "Events, {groups} and sets such as memory-bandwidth; see 'cleanperf list'",
	  .parse = add_events },
	{ "pfm-events", 0, FLAG_CALL, 0, "EVENTS", .parse = add_events },
	{ "filter", 0, FLAG_CALL, 0, "FILTER", "Count only these hits of the tracepoint before",
	  .parse = add_filter },
	{ "detailed", 'd', FLAG_COUNT, AT(detail), NULL, "Add cache events; up to three times" },
	{ "null", 'n', FLAG_BOOL, AT(null_run), NULL, "Count nothing; only time the runs" },
	{ "all-user", 0, FLAG_BOOL, AT(all_user), NULL, "Count in user mode only" },
	{ "all-kernel", 0, FLAG_BOOL, AT(all_kernel), NULL, "Count in kernel mode only" },
	{ "scale", 'c', FLAG_BOOL, AT(scale), NULL,
	  "--no-scale leaves multiplexed counts as read" },
	{ "no-irq", 0, FLAG_BOOL, AT(no_irq), NULL, "Leave out what interrupts add (needs BPF)" },
	{ "own-softirq", 0, FLAG_BOOL, AT(keeps_own_softirqs), NULL,
	  "Count the softirqs that a task raises as its own work" },
	{ "context", 0, FLAG_CALL, AT(contexts), "LIST",
	  "Keep only task, idle, irq, hardirq, softirq, tasklet or nmi (needs BPF)",
	  .parse = add_contexts },
	{ "explain", 0, FLAG_BOOL, AT(explain), NULL,
	  "Print the plan and its reasons; run nothing" },
	{ 0 },
};

static const struct flag target_flags[] = {
	{ "pid", 'p', FLAG_CALL, AT(pids), "PIDS", "Running processes", .parse = flags_append },
	{ "descendants", 0, FLAG_BOOL, AT(target.descendants), NULL,
	  "With -p, also the children that exist already" },
	{ "tid", 't', FLAG_CALL, AT(tids), "TIDS", "Running threads", .parse = flags_append },
	{ "uid", 'u', FLAG_STRING, AT(target.user), "USER", "The running threads of a user" },
	{ "all-cpus", 'a', FLAG_BOOL, AT(all_cpus), NULL,
	  "Everything; the default with no command" },
	{ "cpu", 'C', FLAG_STRING, AT(cpus), "LIST", "These CPUs, such as 0,2-3" },
	{ "cgroup", 'G', FLAG_CALL, 0, "NAMES",
	  "One cgroup for the events before it, or one for each", .parse = add_cgroups },
	{ "for-each-cgroup", 0, FLAG_STRING, AT(each_cgroup), "NAMES",
	  "All events in each of these cgroups; takes regular expressions" },
	{ "no-inherit", 'i', FLAG_BOOL, AT(no_inherit), NULL,
	  "Leave out new threads and children" },
	{ "no-aggr", 'A', FLAG_CALL, AT(aggregation), NULL, "Show each CPU", .parse = per_cpu },
	{ "per-core", 0, FLAG_CALL, AT(aggregation), NULL, "Show each core", .parse = per_core },
	{ "per-die", 0, FLAG_CALL, AT(aggregation), NULL, "Show each die", .parse = per_die },
	{ "per-socket", 0, FLAG_CALL, AT(aggregation), NULL, "Show each socket",
	  .parse = per_socket },
	{ "per-node", 0, FLAG_CALL, AT(aggregation), NULL, "Show each NUMA node",
	  .parse = per_node },
	{ "per-thread", 0, FLAG_CALL, AT(aggregation), NULL, "Show each thread of -p, -t, -u or -a",
	  .parse = per_thread },
	{ 0 },
};

static const struct flag run_flags[] = {
	{ "repeat", 'r', FLAG_UNSIGNED, AT(repeat), "N",
	  "Run N times; 0 prints runs until Ctrl-C" },
	{ "warmup", 0, FLAG_UNSIGNED, AT(warmup), "N", "Run N more times first, uncounted" },
	{ "pre", 0, FLAG_STRING, AT(pre), "COMMAND", "A shell command to run before each run" },
	{ "post", 0, FLAG_STRING, AT(post), "COMMAND", "A shell command to run after each run" },
	{ "sync", 'S', FLAG_BOOL, AT(sync), NULL, "Call sync() before each run" },
	{ "delay", 'D', FLAG_INT, AT(delay_ms), "MS",
	  "Start counting late; -1 waits for --control" },
	{ "timeout", 0, FLAG_UNSIGNED, AT(timeout_ms), "MS",
	  "End the run after counting this long" },
	{ "control", 0, FLAG_STRING, AT(control), "CHANNEL",
	  "Take enable, disable and stop from fifo:CTL[,ACK] or fd:CTL[,ACK]" },
	{ "interval-print", 'I', FLAG_UNSIGNED, AT(interval_ms), "MS", "Print counts this often" },
	{ "interval-count", 0, FLAG_UNSIGNED, AT(interval_count), "N", "Stop after N intervals" },
	{ 0 },
};

static const struct flag output_flags[] = {
	{ "output", 'o', FLAG_STRING, AT(output), "FILE",
	  "Write here, not to standard error; - is standard output" },
	{ "append", 0, FLAG_BOOL, AT(append), NULL, "Add to the end of that file" },
	{ "log-fd", 0, FLAG_INT, AT(log_fd), "FD", "Write to this descriptor" },
	{ "field-separator", 'x', FLAG_STRING, AT(separator), "SEP", "Print CSV" },
	{ "json", 'j', FLAG_BOOL, AT(json), NULL, "Print one JSON object a line" },
	{ "json-output", 0, FLAG_BOOL, AT(json) },
	{ "hybrid-merge", 0, FLAG_BOOL, AT(hybrid_merge), NULL,
	  "Add up the types of core also in CSV and JSON" },
	{ "no-merge", 0, FLAG_BOOL, AT(hybrid_split), NULL, "Give each type of core its own rows" },
	{ "big-num", 'B', FLAG_BOOL, AT(group_digits), NULL, "Group digits, as on a terminal" },
	{ "table", 0, FLAG_BOOL, AT(list_runs), NULL, "List the time of each run" },
	{ "metric-only", 0, FLAG_BOOL, AT(metric_only), NULL, "Print only the derived figures" },
	{ "summary", 0, FLAG_BOOL, AT(summary), NULL, "Print the total after the intervals" },
	{ "csv-summary", 0, FLAG_BOOL, AT(csv_summary), NULL,
	  "--no-csv-summary drops the total's first column" },
	{ "interval-clear", 0, FLAG_BOOL, AT(interval_clear), NULL,
	  "Clear the screen each interval" },
	{ "verbose", 'v', FLAG_COUNT, AT(verbosity), NULL, "Print the plan as well" },
	{ "quiet", 'q', FLAG_BOOL, AT(quiet), NULL, "Print no counts and no notices" },
	{ 0 },
};

static const char description[] =
	"Counts events while a command runs, or in running processes, CPUs or cgroups.\n"
	"With --no-irq, each count is split into the task's part and the interrupts',\n"
	"so that a small change shows on a busy machine. Exits with the command's status.\n";

static const char examples[] =
	"  cleanperf stat make -j8\n"
	"  cleanperf stat -e '{cycles,instructions}' -p 1234 --timeout 5000\n"
	"  cleanperf stat -a -I 1000 --per-socket -e memory-bandwidth\n"
	"  cleanperf stat --no-irq -r 10 --json -o before.json ./app\n"
	"  cleanperf diff --fail-above 2 before.json after.json\n";

static const char absent[] =
	"-b --bpf-prog --bpf-counters --bpf-attr-map -g --group --metric-no-group "
	"--metric-no-merge --metric-no-threshold -T --transaction  --smi-cost "
	"--iostat --cputype --pmu-filter --percore-show-thread --per-cache "
	"--per-cluster --no-affinity --record-tpebs --tpebs-mode";

static void add_default_events(struct stat_options *options)
{
	static const char *const details[] = {
		"L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
		("L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,iTLB-loads,"
		 "iTLB-load-misses"),
		"L1-dcache-prefetches,L1-dcache-prefetch-misses",
	};

	if (!options->selections.count && metric_request_is_empty(&options->metrics)) {
		add_events(options, options->scope == SCOPE_CPUS ? "cpu-clock" : "task-clock");
		add_events(options, "context-switches,cpu-migrations,page-faults");
		add_events(options, "cycles,instructions,branches,branch-misses");
	}
	for (size_t level = 0; level < ARRAY_LEN(details) && (int)level < options->detail;
	     level++) {
		add_events(options, details[level]);
	}
}

static struct error *choose_scope(struct stat_options *options)
{
	bool threads = options->target.pids || options->target.tids || options->target.user;
	bool cgroups = options->target.cgroups || options->each_cgroup;
	bool per_thread = options->aggregation == AGGREGATE_THREAD;

	if (threads && (cgroups || options->all_cpus))
		return error_misuse("-p, -t and -u do not go with -a or a cgroup");
	if (options->target.cgroups && options->each_cgroup)
		return error_misuse("-G does not go with --for-each-cgroup");
	options->all_cpus |= !threads && !options->command;
	if (per_thread && (cgroups || (!threads && !options->all_cpus)))
		return error_misuse("--per-thread needs -p, -t, -u or -a, and no cgroup");
	if (threads || per_thread)
		options->scope = SCOPE_THREADS;
	else if (options->all_cpus || options->cpus || cgroups)
		options->scope = SCOPE_CPUS;
	if (options->aggregation && !per_thread && options->scope != SCOPE_CPUS)
		return error_misuse("-A and --per-core, -die, -socket and -node need -a or -C");
	return NULL;
}

static struct error *choose_parts(struct stat_options *options)
{
	static const unsigned int parts_of[CONTEXT_COUNT] = {
		[CONTEXT_USER] = PART_BIT(PART_TASK),
		[CONTEXT_IDLE] = PART_BIT(PART_IDLE),
		[CONTEXT_HARDIRQ] = PART_BIT(PART_HARDIRQ) | PART_BIT(PART_ENTRY),
		[CONTEXT_SOFTIRQ] = PART_BIT(PART_SOFTIRQ),
		[CONTEXT_TASKLET] = PART_BIT(PART_TASKLET),
		[CONTEXT_NMI] = PART_BIT(PART_NMI),
	};
	unsigned int contexts = options->contexts, task = contexts & CONTEXTS_TASK;

	if (!contexts && !options->no_irq)
		return NULL;
	if (task && task != CONTEXTS_TASK)
		return error_advise(
			error_misuse(
				"--context: counts are split at interrupts, not at system calls"),
			"Use --context task, with the modifier :u or :k on hardware events.");
	if (contexts &
	    (CONTEXT_BIT(CONTEXT_GUEST) | CONTEXT_BIT(CONTEXT_UNKNOWN) | CONTEXTS_WAITING))
		return error_advise(
			error_misuse("--context: counts have no guest, unknown or waiting part"),
			"The modifiers :G and :H count guests and the host apart.");
	contexts = (contexts ?: CONTEXTS_ALL) & ~(options->no_irq ? CONTEXTS_IRQ : 0);
	for (int context = 0; context < CONTEXT_COUNT; context++)
		if (contexts & CONTEXT_BIT(context))
			options->kept_parts |= parts_of[context];
	if (!options->kept_parts)
		return error_misuse("--no-irq leaves nothing of this --context");
	return options->null_run ? error_misuse("-n counts nothing that could be split") : NULL;
}

static struct error *check_combinations(const struct stat_options *options)
{
	bool repeats = options->repeat != 1 || options->warmup;
	const struct {
		bool broken;
		const char *rule;
	} rules[] = {
		{ options->json && options->separator, "-x does not go with --json" },
		{ options->separator && !*options->separator, "-x needs a separator, as in -x," },
		{ options->output && options->log_fd >= 0, "-o does not go with --log-fd" },
		{ options->all_user && options->all_kernel,
		  "--all-user does not go with --all-kernel" },
		{ options->repeat > STAT_MOST_RUNS || options->warmup > STAT_MOST_RUNS,
		  "-r and --warmup take at most " G_STRINGIFY(STAT_MOST_RUNS) },
		{ repeats && !options->command && !options->timeout_ms,
		  "-r and --warmup need a command or --timeout" },
		{ repeats && options->interval_ms, "-r and --warmup do not go with -I" },
		{ options->list_runs && options->repeat < 2, "--table needs -r" },
		{ options->interval_count && !options->interval_ms, "--interval-count needs -I" },
		{ options->interval_ms > LONGEST_MS || options->timeout_ms > LONGEST_MS,
		  "-I and --timeout take at most a year" },
		{ options->delay_ms < -1, "-D takes milliseconds, or -1" },
		{ options->delay_ms == -1 && !options->control,
		  "-D -1 needs --control to ever count" },
		{ options->null_run && (options->selections.count || options->detail ||
					!metric_request_is_empty(&options->metrics)),
		  "-n does not go with -e or -d, or with metrics" },
	};

	for (size_t i = 0; i < ARRAY_LEN(rules); i++)
		if (rules[i].broken)
			return error_misuse("%s", rules[i].rule);
	return NULL;
}

static bool names_perf_subcommand(char **command)
{
	bool after_dashes = g_str_equal(command[-1], "--");

	return !after_dashes &&
	       (g_str_equal(*command, "record") || g_str_equal(*command, "report"));
}

struct error *stat_options_parse(int argc, char **argv, struct stat_options *options)
{
	const struct flag_group groups[] = {
		{ "Events", event_flags, options },
		{ "Metrics", metric_flags, &options->metrics },
		{ "Where to count", target_flags, options },
		{ "Runs", run_flags, options },
		{ "Output", output_flags, options },
		{ 0 },
	};
	const struct command_line line = {
		"stat",
		"[FLAGS] [--] [COMMAND [ARG...]]",
		description,
		examples,
		groups,
		absent,
		OPERANDS_END_FLAGS,
	};
	struct error *err;

	*options = (struct stat_options){
		.scale = true,
		.repeat = 1,
		.log_fd = -1,
		.csv_summary = true,
		.group_digits = isatty(STDERR_FILENO),
	};
	if ((err = flags_parse(&line, argc, argv, &options->command)))
		return err;
	if (options->command && !*options->command)
		options->command = NULL;
	if (options->command && names_perf_subcommand(options->command))
		return error_advise(error_misuse("perf's 'stat %s' is absent", *options->command),
				    "Save counts with --json -o FILE, and compare them with diff.");
	if (options->separator && g_str_equal(options->separator, "\\t"))
		options->separator = "\t";
	options->target.pids = options->pids;
	options->target.tids = options->tids;
	options->target.cgroups = options->cgroups;
	if ((err = check_combinations(options)) || (err = choose_scope(options)) ||
	    (err = choose_parts(options)))
		return err;
	options->events_after_cgroups = options->lists_before_cgroups &&
					options->lists_before_cgroups < options->selections.count;
	if (!options->null_run)
		add_default_events(options);
	return NULL;
}

void stat_options_deinit(struct stat_options *options)
{
	vec_free(&options->selections);
	g_free((char *)options->metrics.list);
	g_free(options->pids);
	g_free(options->tids);
	g_free(options->cgroups);
}
