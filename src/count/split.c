#include "count/split.h"

#include <sched.h>

#include "count/attribution.h"
#include "count/counter_reader.h"

enum {
	MOST_THREADS_APART = 4096,
	// The probe wants a quarter as many interrupts as the run had, within these bounds.
	FEWEST_PROBED = 8,
	MOST_PROBED = 2500,
	PROVOKED = 100,
};

#define FIRST_PROBE_NS (30 * NSEC_PER_MSEC)
#define PROVOKED_PROBE_NS (10 * NSEC_PER_MSEC)
#define SHORTEST_PROBE_NS (5 * NSEC_PER_MSEC)
#define LONGEST_PROBE_NS (200 * NSEC_PER_MSEC)

// One row of the accounting that belongs to the target.
struct tracked_row {
	const struct accounting_row *live;
	struct accounting_row latest;
	struct collected collected;
};

struct split {
	struct split_options options;
	struct cpu_list cpus;
	struct accounting *accounting;
	struct calibration *calibration;
	unsigned int *value_of_event; // For the events that the accounting measures.
	unsigned int counter_count;
	struct plan *cpu_plan; // NULL where clocks are all that the accounting measures.
	struct counter_reader *cpu_reader;
	struct event_count *cpu_times; // Collected, by CPU and value.
	VEC(struct tracked_row) rows;
};

const char *split_reason(const struct plan *plan, const struct plan_event *event)
{
	static const char *const reasons[] = {
		[TREAT_CLOCK] = "Split: BPF reads the clock at context switches and around "
				"interrupts, in place of this event.",
		[TREAT_COUNTER] = "Split: it is opened once per CPU, and BPF reads it at context "
				  "switches and around interrupts.",
		[TREAT_AS_TASK] = "Only tasks cause this event, so all of it is the task's.",
		[TREAT_RAW] = "It belongs to no one CPU and cannot be split; it is shown raw.",
	};

	return reasons[treatment_of(plan, event)];
}

static struct error *open_cpu_counters(struct split *split)
{
	const struct split_options *options = &split->options;
	struct plan_request request = *options->request;
	struct error *err;

	request.scope = SCOPE_CPUS;
	request.start_disabled = false;
	if ((err = plan_create(&request, options->plan->machine, options->host, &split->cpu_plan)))
		return err;
	if (split->cpu_plan->event_count != options->plan->event_count)
		return error_new("these events differ between a task and a CPU");
	for (size_t i = 0; i < options->plan->event_count; i++)
		split->cpu_plan->events[i].skip =
			treatment_of(options->plan, &options->plan->events[i]) != TREAT_COUNTER;
	return counter_reader_open(split->cpu_plan, options->host,
				   &(struct open_targets){ .cpus = &split->cpus },
				   &split->cpu_reader);
}

static struct error *take_over_events(struct split *split)
{
	struct plan *plan = split->options.plan;

	split->value_of_event = g_new0(unsigned int, plan->event_count);
	for (size_t i = 0; i < plan->event_count; i++) {
		struct plan_event *event = &plan->events[i];
		enum treatment treatment = treatment_of(plan, event);
		struct error *err;

		event->skip = treatment == TREAT_CLOCK || treatment == TREAT_COUNTER;
		if (treatment != TREAT_COUNTER || event->unsupported)
			continue;
		if (!split->cpu_plan && (err = open_cpu_counters(split)))
			return err;
		event->unsupported = split->cpu_plan->events[i].unsupported;
		if (!event->unsupported)
			split->value_of_event[i] = ++split->counter_count;
	}
	if (split->counter_count > ACCOUNTING_MAX_COUNTERS)
		return error_advise(error_new("%u counters are too many", split->counter_count),
				    "Choose at most %d hardware events and tracepoints.",
				    ACCOUNTING_MAX_COUNTERS);
	return NULL;
}

static const struct opened_plan *cpu_events(const struct split *split)
{
	return split->cpu_reader ? counter_reader_events(split->cpu_reader) : NULL;
}

static bool threads_apart(const struct split *split)
{
	return split->options.layout->aggregation == AGGREGATE_THREAD;
}

static struct error *open_accounting(struct split *split)
{
	const struct open_targets *targets = split->options.targets;
	const struct opened_plan *opened = cpu_events(split);
	struct accounting_options options = {
		.scope = split->options.plan->scope == SCOPE_CPUS ? FOLLOW_ALL : FOLLOW_TASKS,
		.cpu_count = split->options.plan->machine->possible_cpus,
		.counter_count = split->counter_count,
		.keeps_own_softirqs = split->options.keeps_own_softirqs,
		.thread_count = targets->thread_count,
		.account_per_thread = threads_apart(split),
		.inherit = !split->options.request->no_inherit,
	};
	struct error *err;

	if (targets->cgroup_count) {
		options.scope = FOLLOW_CGROUP;
		options.cgroup_fd = targets->cgroups[0];
	}
	if ((err = accounting_open(&options, &split->accounting)))
		return err;
	for (size_t i = 0; opened && i < opened->count; i++) {
		const struct descriptor *descriptor = &opened->descriptors[i];

		err = accounting_set_counter(split->accounting,
					     split->value_of_event[descriptor->event] - 1,
					     descriptor->cpu, descriptor->fd);
		if (err)
			return error_wrap(err, "%s", opened->plan->events[descriptor->event].name);
	}
	return NULL;
}

static void track(struct split *split, unsigned int account, int cpu, pid_t thread)
{
	vec_extend_to(&split->rows, split->rows.count + 1);

	struct tracked_row *row = vec_last(&split->rows);

	row->live = accounting_row(split->accounting, account, MAX(cpu, 0));
	row->collected.cpu = cpu;
	row->collected.cell = layout_cell(split->options.layout, cpu, thread, 0);
	row->collected.is_idle = account == ACCOUNT_IDLE;
}

static void track_rows(struct split *split)
{
	const struct open_targets *targets = split->options.targets;

	if (threads_apart(split)) {
		for (size_t i = 0; i < targets->thread_count; i++)
			track(split, ACCOUNT_TARGET + i, -1, targets->threads[i]);
		return;
	}
	CPU_LIST_FOR_EACH(cpu, &split->cpus) {
		track(split, ACCOUNT_TARGET, cpu, -1);
		if (split->options.plan->scope == SCOPE_CPUS)
			track(split, ACCOUNT_IDLE, cpu, -1);
	}
}

static probe_hit_list probe(const struct split *split, const struct probe_request *request)
{
	return probe_interrupts(
		split->accounting,
		&(struct probed_counters){ cpu_events(split), split->value_of_event }, request);
}

static int likely_cpu(const struct split *split)
{
	int cpu = sched_getcpu();

	return cpu_list_has(&split->cpus, cpu) ? cpu : cpu_list_next(&split->cpus, -1);
}

static void calibrate_first(struct split *split)
{
	const struct cpu_list *online = &split->options.plan->machine->online;
	int cpu = likely_cpu(split), other = cpu_list_next(online, cpu);
	struct probe_request request = {
		.cpu = cpu,
		.source = ACCOUNTING_SOURCES,
		.interrupts = PROVOKED,
		.nanoseconds = PROVOKED_PROBE_NS,
		.provoke = true,
		.provoking_cpu = other < 0 ? cpu_list_next(online, -1) : other,
	};

	if (request.provoking_cpu != cpu) {
		AUTO(vec_clear) probe_hit_list provoked = probe(split, &request);

		calibration_set_fallback(split->calibration, &provoked);
	}
	request.provoke = false;
	request.interrupts = MOST_PROBED;
	request.nanoseconds = FIRST_PROBE_NS;

	AUTO(vec_clear) probe_hit_list hits = probe(split, &request);

	calibration_add(split->calibration, &hits);
}

static void calibrate_switches(struct split *split)
{
	int cpu = likely_cpu(split);
	AUTO(vec_clear)
	probe_hit_list hits = probe(split, &(struct probe_request){
						   .cpu = cpu,
						   .source = SOURCE_PREEMPTION,
						   .interrupts = PROVOKED,
						   .nanoseconds = SHORTEST_PROBE_NS,
						   .provoke = true,
						   .provoking_cpu = cpu,
					   });

	calibration_set_switches(split->calibration, &hits);
}

static struct error *check_targets(const struct split_options *options)
{
	const struct open_targets *targets = options->targets;

	if (targets->cgroup_count > 1)
		return error_advise(error_new("only one cgroup can be followed"),
				    "Run one stat for each cgroup.");
	if (options->layout->aggregation != AGGREGATE_THREAD)
		return NULL;
	if (targets->thread_count > MOST_THREADS_APART)
		return error_advise(error_new("%zu threads are too many", targets->thread_count),
				    "Leave out --per-thread, or choose at most %d threads with -t.",
				    MOST_THREADS_APART);
	return targets->cpus ? error_new("--per-thread does not go with -C") : NULL;
}

struct error *split_create(const struct split_options *options, struct split **ret)
{
	AUTO(split_destroyp) struct split *split = g_new0(struct split, 1);
	const struct machine *machine = options->plan->machine;
	struct error *err;

	split->options = *options;
	split->cpus = options->targets->cpus ? *options->targets->cpus : machine->online;
	if ((err = check_targets(options)) || (err = take_over_events(split)) ||
	    (err = open_accounting(split)))
		return error_wrap(err, "cannot tell interrupts apart");
	split->cpu_times =
		g_new0(struct event_count, (size_t)machine->possible_cpus * ACCOUNTING_VALUES);
	split->calibration = calibration_create();
	track_rows(split);
	calibrate_switches(split);
	calibrate_first(split);
	*ret = TAKE(split);
	return NULL;
}

void split_destroy(struct split *split)
{
	if (!split)
		return;
	accounting_close(split->accounting);
	counter_reader_close(split->cpu_reader);
	if (split->cpu_plan)
		plan_destroy(split->cpu_plan);
	calibration_destroy(split->calibration);
	vec_free(&split->rows);
	g_free(split->cpu_times);
	g_free(split->value_of_event);
	g_free(split);
}

struct error *split_start(struct split *split, const struct open_targets *targets, bool from_exec)
{
	accounting_forget_tasks(split->accounting);
	for (size_t i = 0; i < targets->thread_count; i++) {
		struct accounting_seed seed = { ACCOUNT_TARGET + (threads_apart(split) ? i : 0),
						from_exec };
		struct error *err = accounting_follow(split->accounting, targets->threads[i], seed);

		if (err)
			return err;
	}
	return split_collect(split, false);
}

static void collect_row(struct tracked_row *row, bool keep)
{
	const volatile __u64 *live = (const __u64 *)row->live;
	__u64 *latest = (__u64 *)&row->latest, *collected = (__u64 *)&row->collected.row;

	for (size_t i = 0; i < sizeof(struct accounting_row) / sizeof(__u64); i++) {
		__u64 now = live[i];

		collected[i] += keep ? now - latest[i] : 0;
		latest[i] = now;
	}
}

static struct error *collect_cpu_times(struct split *split, bool keep)
{
	const struct opened_plan *opened = cpu_events(split);

	for (size_t i = 0; opened && i < opened->count; i++) {
		const struct descriptor *descriptor = &opened->descriptors[i];
		struct event_count
			counted = { 0 },
			*sum = &split->cpu_times[(size_t)descriptor->cpu * ACCOUNTING_VALUES +
						 split->value_of_event[descriptor->event]];
		struct error *err = counter_reader_read_one(split->cpu_reader, i, &counted);

		if (err)
			return err;
		sum->enabled += keep ? counted.enabled : 0;
		sum->running += keep ? counted.running : 0;
	}
	return NULL;
}

struct error *split_collect(struct split *split, bool keep)
{
	CPU_LIST_FOR_EACH(cpu, &split->cpus) {
		struct error *err = accounting_settle(split->accounting, cpu);

		if (err)
			return err;
	}
	vec_for_each(row, &split->rows)
		collect_row(row, keep);
	if (accounting_tasks_missed(split->accounting))
		return error_advise(error_new("the workload had over %d threads at once, and some "
					      "were not counted",
					      ACCOUNTING_MAX_TASKS),
				    "Put it in a cgroup and count that with -G.");
	return collect_cpu_times(split, keep);
}

void split_calibrate(struct split *split)
{
	const struct collected *busiest = NULL;
	enum accounting_source source = SOURCE_NMI;
	uint64_t most = 0;

	vec_for_each(row, &split->rows) {
		for (int i = SOURCE_NMI; i < SOURCE_PREEMPTION && !row->collected.is_idle; i++) {
			if (row->collected.row.sources[i].count > most) {
				busiest = &row->collected;
				source = i;
				most = busiest->row.sources[i].count;
			}
		}
	}
	if (!busiest)
		return;

	// Interrupts come in bursts, so the probe may have to wait for longer than the run took.
	uint64_t patience = 2 * busiest->row.sums.values[ACCOUNTING_CLOCK].raw;
	struct probe_request request = {
		.cpu = busiest->cpu < 0 ? likely_cpu(split) : busiest->cpu,
		.source = source,
		.interrupts = CLAMP(most / 4, FEWEST_PROBED, MOST_PROBED),
		.nanoseconds = CLAMP(patience, SHORTEST_PROBE_NS, LONGEST_PROBE_NS),
	};
	AUTO(vec_clear) probe_hit_list hits = probe(split, &request);

	calibration_add(split->calibration, &hits);
}

// Where the kernel does not tell BPF for how long a counter ran, the CPU's own share stands in.
static void estimate_running_times(const struct split *split, struct collected *collected)
{
	struct accounting_sum *values = collected->row.sums.values;

	for (unsigned int value = 1; value <= split->counter_count; value++) {
		double enabled = 0, running = 0;

		CPU_LIST_FOR_EACH(cpu, &split->cpus) {
			const struct event_count *times =
				&split->cpu_times[(size_t)cpu * ACCOUNTING_VALUES + value];

			if (collected->cpu >= 0 && collected->cpu != cpu)
				continue;
			enabled += (double)times->enabled;
			running += (double)times->running;
		}
		// BPF's own time differs from the kernel's by the moments between two reads.
		if (running == enabled && running > 0)
			values[value].running = values[ACCOUNTING_CLOCK].raw;
		else if (running > 0 && !accounting_knows_running_times(split->accounting))
			values[value].running = (uint64_t)((double)values[ACCOUNTING_CLOCK].raw *
							   running / enabled);
	}
}

void split_charge(struct split *split, struct run *run)
{
	const struct plan *plan = split->options.plan;
	const struct attribution attribution = {
		.plan = plan,
		.accounting = split->accounting,
		.calibration = split->calibration,
		.value_of_event = split->value_of_event,
		.scale = split->options.scale,
	};

	vec_for_each(row, &split->rows) {
		estimate_running_times(split, &row->collected);
		charge_row(&attribution, &row->collected, run);
		memset(&row->collected.row, 0, sizeof(row->collected.row));
	}
	charge_task_events(plan, run);
	memset(split->cpu_times, 0,
	       sizeof(*split->cpu_times) * plan->machine->possible_cpus * ACCOUNTING_VALUES);
}
