#include "host/bpf/ledger.h"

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
							       LEDGER_VECTORS(NAME)
#undef NAME
};

struct ledger {
	struct programs *programs;
	struct ledger_settings settings;
	const struct ledger_variables *variables;
	const struct ledger_row *rows;
};

static struct error *load(struct ledger *ledger, const struct ledger_options *options)
{
	unsigned int accounts =
		ACCOUNT_TARGET + (options->account_per_thread ? options->thread_count : 1);
	const struct map_size sizes[] = {
		{ "rows", accounts * ledger->settings.rows_per_account },
		{ "counters", MAX(options->counter_count, 1) * options->cpu_count },
		{ "seeds", MAX(options->thread_count, 1) },
		{ 0 },
	};

	return programs_load(&(struct programs_request){ PROGRAMS_OF_LEDGER, &ledger->settings,
							 sizeof(ledger->settings), sizes },
			     &ledger->programs);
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

static struct error *attach_entry(struct ledger *ledger, const char *interrupt)
{
	g_autofree char *tracepoint = g_strconcat(interrupt, "_entry", NULL);
	int status = programs_attach(ledger->programs, "on_hardirq_entry", tracepoint);

	return status && (status != -ENOENT || is_required(tracepoint)) ?
		       programs_explain(
			       error_os(-status, "attach to the tracepoint %s", tracepoint)) :
		       NULL;
}

static struct error *attach_all(struct ledger *ledger)
{
	struct error *err = programs_attach_all(ledger->programs, is_required);

	for (int source = SOURCE_NMI + 1; !err && source < SOURCE_FIRST_DEVICE; source++)
		err = attach_entry(ledger, source_names[source]);
	if (!err && ledger->settings.target.scope == FOLLOW_TASKS) // Optional.
		programs_attach_kprobe(ledger->programs, "on_counters_stop",
				       "perf_event_exit_task");
	return err ?: attach_entry(ledger, "irq_handler");
}

DEFINE_CLEANUP(struct ledger, ledger_close)

struct error *ledger_open(const struct ledger_options *options, struct ledger **ret)
{
	AUTO(ledger_closep) struct ledger *ledger = g_new0(struct ledger, 1);

	ledger->settings = (struct ledger_settings){
		.value_count = 1 + options->counter_count,
		.cpu_count = options->cpu_count,
		.rows_per_account = options->account_per_thread ? 1 : options->cpu_count,
		.inherit = options->inherit,
		.has_read_value = true,
		.keeps_own_softirqs = options->keeps_own_softirqs,
	};
	struct error *err =
		followed_target_of(options->scope, options->cgroup_fd, &ledger->settings.target) ?:
			load(ledger, options);

	// Some kernels offer bpf_perf_event_read_value() to no type of program.
	if (err && err->errnum == EINVAL && options->counter_count) {
		error_free(err);
		ledger->settings.has_read_value = false;
		err = load(ledger, options);
	}
	if (err || (err = attach_all(ledger)))
		return err;
	if (!(ledger->rows = programs_map_memory(ledger->programs, "rows")) ||
	    !(ledger->variables = programs_map_memory(ledger->programs, ".bss")))
		return programs_explain(error_os(errno, "map the BPF programs' counts"));
	*ret = TAKE(ledger);
	return NULL;
}

void ledger_close(struct ledger *ledger)
{
	if (ledger)
		programs_close(ledger->programs);
	g_free(ledger);
}

struct error *ledger_set_counter(struct ledger *ledger, unsigned int counter, int cpu, int fd)
{
	uint32_t key = counter * ledger->settings.cpu_count + cpu;
	int status = programs_map_set(ledger->programs, "counters", &key, &fd);

	return status ? error_os(-status, "read it from BPF on CPU %d", cpu) : NULL;
}

bool ledger_knows_running_times(const struct ledger *ledger)
{
	return ledger->settings.has_read_value;
}

struct error *ledger_follow(struct ledger *ledger, pid_t thread, struct ledger_seed seed)
{
	int status = programs_map_set(ledger->programs, "seeds", &thread, &seed);

	return status ? error_os(-status, "follow thread %d", thread) : NULL;
}

void ledger_forget_tasks(struct ledger *ledger)
{
	programs_map_clear(ledger->programs, "seeds");
	programs_map_clear(ledger->programs, "followed");
}

uint64_t ledger_tasks_missed(const struct ledger *ledger)
{
	return ledger->variables->tasks_missed;
}

static struct error *run_settle(const struct ledger *ledger, uint64_t caller, int cpu)
{
	int status = 1;

	for (int attempt = 0; attempt < SETTLE_ATTEMPTS && status > 0; attempt++)
		status = programs_run(ledger->programs, "settle", caller, cpu);
	// A CPU that has gone offline has nothing more to book.
	return status < 0 && status != -ENXIO ?
		       programs_explain(error_os(-status, "read the counts of CPU %d", cpu)) :
		       NULL;
}

struct error *ledger_settle(const struct ledger *ledger, int cpu)
{
	return run_settle(ledger, CALLER_READER, cpu);
}

struct error *ledger_become_probe(const struct ledger *ledger)
{
	return run_settle(ledger, CALLER_PROBE, -1);
}

const struct ledger_row *ledger_row(const struct ledger *ledger, unsigned int account, int cpu)
{
	unsigned int count = ledger->settings.rows_per_account;

	return &ledger->rows[account * count + cpu % count];
}

char *ledger_source_name(const struct ledger *ledger, enum ledger_source source)
{
	if (source < SOURCE_FIRST_DEVICE)
		return g_strdup(source_names[source]);
	if (source == SOURCE_OTHER_DEVICES)
		return g_strdup("other devices");
	if (source == SOURCE_PREEMPTION)
		return g_strdup("preemption");

	const struct ledger_device *device =
		&ledger->variables->devices[source - SOURCE_FIRST_DEVICE];
	g_autofree char *name = g_strdup_printf("%u:%.*s", device->irq_plus_one - 1,
						LEDGER_NAME_SIZE, device->name);

	return text_clean(name);
}

bool ledger_source_is_tasklet(enum ledger_source source)
{
	return source == SOURCE_FIRST_SOFTIRQ + SOFTIRQ_HI ||
	       source == SOURCE_FIRST_SOFTIRQ + SOFTIRQ_TASKLET;
}
