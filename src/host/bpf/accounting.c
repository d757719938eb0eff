#include "host/bpf/accounting.h"

#include <errno.h>

#include "base/text.h"
#include "host/bpf/programs.h"

enum {
	SOFTIRQ_HI = 0,
	SOFTIRQ_TASKLET = 6,
	SETTLE_ATTEMPTS = 100
};

#ifdef __x86_64__
#define HAS_VECTORS true
#else
#define HAS_VECTORS false
#endif

static const char *const source_names[SOURCE_FIRST_DEVICE] = { "HI",
							       "TIMER",
							       "NET_TX",
							       "NET_RX",
							       "BLOCK",
							       "IRQ_POLL",
							       "TASKLET",
							       "SCHED",
							       "HRTIMER",
							       "RCU",
							       "NMI",
#define NAME(vector) #vector,
							       ACCOUNTING_VECTORS(NAME)
#undef NAME
};

struct accounting {
	struct programs *programs;
	struct accounting_settings settings;
	const struct accounting_variables *variables;
	const struct accounting_row *rows;
};

static struct error *load(struct accounting *accounting, const struct accounting_options *options)
{
	unsigned int accounts =
		ACCOUNT_TARGET + (options->account_per_thread ? options->thread_count : 1);
	const struct map_size sizes[] = {
		{ "rows", accounts * accounting->settings.rows_per_account },
		{ "counters", MAX(options->counter_count, 1) * options->cpu_count },
		{ "seeds", MAX(options->thread_count, 1) },
		{ 0 },
	};

	return programs_load(&(struct programs_request){ PROGRAMS_OF_ACCOUNTING,
							 &accounting->settings,
							 sizeof(accounting->settings), sizes },
			     &accounting->programs);
}

// A kernel without a vector's tracepoints is one that does not use the vector.
static bool is_required(const char *tracepoint)
{
	for (int source = SOURCE_NMI + 1; source < SOURCE_FIRST_DEVICE; source++)
		if (g_str_has_prefix(tracepoint, source_names[source]))
			return HAS_VECTORS && source == SOURCE_local_timer;
	if (g_str_equal(tracepoint, "sched_exit_tp"))
		return false;
	return HAS_VECTORS || strcmp(tracepoint, "nmi_handler") != 0;
}

static struct error *attach_entry(struct accounting *accounting, const char *interrupt)
{
	g_autofree char *tracepoint = g_strconcat(interrupt, "_entry", NULL);
	int status = programs_attach(accounting->programs, "on_hardirq_entry", tracepoint);

	return status && (status != -ENOENT || is_required(tracepoint)) ?
		       programs_explain(
			       error_os(-status, "attach to the tracepoint %s", tracepoint)) :
		       NULL;
}

static struct error *attach_all(struct accounting *accounting)
{
	struct error *err = programs_attach_all(accounting->programs, is_required);

	for (int source = SOURCE_NMI + 1; !err && source < SOURCE_FIRST_DEVICE; source++)
		err = attach_entry(accounting, source_names[source]);
	if (!err && accounting->settings.target.scope == FOLLOW_TASKS) // Optional.
		programs_attach_kprobe(accounting->programs, "on_counters_stop",
				       "perf_event_exit_task");
	return err ?: attach_entry(accounting, "irq_handler");
}

DEFINE_CLEANUP(struct accounting, accounting_close)

struct error *accounting_open(const struct accounting_options *options, struct accounting **ret)
{
	AUTO(accounting_closep) struct accounting *accounting = g_new0(struct accounting, 1);

	accounting->settings = (struct accounting_settings){
		.value_count = 1 + options->counter_count,
		.cpu_count = options->cpu_count,
		.rows_per_account = options->account_per_thread ? 1 : options->cpu_count,
		.inherit = options->inherit,
		.has_read_value = true,
		.keeps_own_softirqs = options->keeps_own_softirqs,
	};
	struct error *err =
		followed_target_of(options->scope, options->cgroup_fd, &accounting->settings.target) ?:
			load(accounting, options);

	// Some kernels offer bpf_perf_event_read_value() to no type of program.
	if (err && err->errnum == EINVAL && options->counter_count) {
		error_free(err);
		accounting->settings.has_read_value = false;
		err = load(accounting, options);
	}
	if (err || (err = attach_all(accounting)))
		return err;
	if (!(accounting->rows = programs_map_memory(accounting->programs, "rows")) ||
	    !(accounting->variables = programs_map_memory(accounting->programs, ".bss")))
		return programs_explain(error_os(errno, "map the BPF programs' counts"));
	*ret = TAKE(accounting);
	return NULL;
}

void accounting_close(struct accounting *accounting)
{
	if (accounting)
		programs_close(accounting->programs);
	g_free(accounting);
}

struct error *accounting_set_counter(struct accounting *accounting, unsigned int counter, int cpu,
				     int fd)
{
	uint32_t key = counter * accounting->settings.cpu_count + cpu;
	int status = programs_map_set(accounting->programs, "counters", &key, &fd);

	return status ? error_os(-status, "read it from BPF on CPU %d", cpu) : NULL;
}

bool accounting_knows_running_times(const struct accounting *accounting)
{
	return accounting->settings.has_read_value;
}

struct error *accounting_follow(struct accounting *accounting, pid_t thread,
				struct accounting_seed seed)
{
	int status = programs_map_set(accounting->programs, "seeds", &thread, &seed);

	return status ? error_os(-status, "follow thread %d", thread) : NULL;
}

void accounting_forget_tasks(struct accounting *accounting)
{
	programs_map_clear(accounting->programs, "seeds");
	programs_map_clear(accounting->programs, "followed");
}

uint64_t accounting_tasks_missed(const struct accounting *accounting)
{
	return accounting->variables->tasks_missed;
}

static struct error *run_settle(const struct accounting *accounting, uint64_t caller, int cpu)
{
	int status = 1;

	for (int attempt = 0; attempt < SETTLE_ATTEMPTS && status > 0; attempt++)
		status = programs_run(accounting->programs, "settle", caller, cpu);
	// A CPU that has gone offline has nothing more to charge.
	return status < 0 && status != -ENXIO ?
		       programs_explain(error_os(-status, "read the counts of CPU %d", cpu)) :
		       NULL;
}

struct error *accounting_settle(const struct accounting *accounting, int cpu)
{
	return run_settle(accounting, CALLER_READER, cpu);
}

struct error *accounting_become_probe(const struct accounting *accounting)
{
	return run_settle(accounting, CALLER_PROBE, -1);
}

const struct accounting_row *accounting_row(const struct accounting *accounting,
					    unsigned int account, int cpu)
{
	unsigned int count = accounting->settings.rows_per_account;

	return &accounting->rows[account * count + cpu % count];
}

char *accounting_source_name(const struct accounting *accounting, enum accounting_source source)
{
	if (source < SOURCE_FIRST_DEVICE)
		return g_strdup(source_names[source]);
	if (source == SOURCE_OTHER_DEVICES)
		return g_strdup("other devices");
	if (source == SOURCE_PREEMPTION)
		return g_strdup("preemption");

	const struct accounting_device *device =
		&accounting->variables->devices[source - SOURCE_FIRST_DEVICE];
	g_autofree char *name = g_strdup_printf("%u:%.*s", device->irq_plus_one - 1,
						ACCOUNTING_NAME_SIZE, device->name);

	return text_clean(name);
}

bool accounting_source_is_tasklet(enum accounting_source source)
{
	return source == SOURCE_FIRST_SOFTIRQ + SOFTIRQ_HI ||
	       source == SOURCE_FIRST_SOFTIRQ + SOFTIRQ_TASKLET;
}
