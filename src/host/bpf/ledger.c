#include "host/bpf/ledger.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <bpf/bpf.h>

#include "base/io.h"
#include "base/text.h"
#include "base/vec.h"
#include "host/bpf/ledger.skel.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"
#define KPROBE_PMU "/sys/bus/event_source/devices/kprobe"
#define KERNEL_NEEDS \
	"It needs Linux 5.10 or later with CONFIG_BPF_EVENTS and CONFIG_DEBUG_INFO_BTF."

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
	struct ledger_bpf *programs;
	VEC(int) links;
	struct ledger_row *rows;
	size_t rows_size;
	int cpu_count, rows_per_account;
};

static struct error *explain(struct error *err)
{
	if (err && (err->errnum == EPERM))
		return error_advise(err, "Run as root, or with the capabilities CAP_BPF and "
					 "CAP_PERFMON, on a kernel that is not locked down.");
	return error_advise(err, KERNEL_NEEDS);
}

static struct error *configure(struct ledger *ledger, const struct ledger_options *options)
{
	struct ledger_bpf *programs = ledger->programs;
	unsigned int accounts =
		ACCOUNT_TARGET + (options->account_per_thread ? options->thread_count : 1);
	struct stat identity;

	if (options->scope == LEDGER_CGROUP) {
		if (fstat(options->cgroup_fd, &identity))
			return error_os(errno, "identify the cgroup");
		programs->rodata->cgroup_id = identity.st_ino;
	} else if (options->scope == LEDGER_TASKS) {
		if (stat("/proc/self/ns/pid", &identity))
			return error_advise(error_os(errno, "read /proc/self/ns/pid"),
					    "Mount /proc.");
		programs->rodata->pid_namespace = identity.st_ino;
	}
	programs->rodata->scope = options->scope;
	programs->rodata->inherit = options->inherit;
	programs->rodata->keeps_own_softirqs = options->keeps_own_softirqs;
	programs->rodata->value_count = 1 + options->counter_count;
	programs->rodata->cpu_count = ledger->cpu_count;
	programs->rodata->rows_per_account = ledger->rows_per_account;
	ledger->rows_size = (size_t)accounts * ledger->rows_per_account * sizeof(struct ledger_row);
	bpf_map__set_max_entries(programs->maps.rows, accounts * ledger->rows_per_account);
	bpf_map__set_max_entries(programs->maps.counters,
				 MAX(options->counter_count, 1) * ledger->cpu_count);
	bpf_map__set_max_entries(programs->maps.seeds, MAX(options->thread_count, 1));
	return NULL;
}

static struct error *load(struct ledger *ledger, const struct ledger_options *options,
			  bool with_read_value)
{
	struct error *err;
	int status;

	ledger_bpf__destroy(ledger->programs);
	ledger->programs = ledger_bpf__open();
	if (!ledger->programs)
		return error_os(errno, "open the BPF programs");
	if ((err = configure(ledger, options)))
		return err;
	ledger->programs->rodata->has_read_value = with_read_value;
	status = ledger_bpf__load(ledger->programs);
	return status ? explain(error_os(-status, "load the BPF programs")) : NULL;
}

static struct error *attach(struct ledger *ledger, const struct bpf_program *program,
			    const char *tracepoint, bool required)
{
	int link = bpf_raw_tracepoint_open(tracepoint, bpf_program__fd(program));

	if (link >= 0)
		vec_push(&ledger->links, link);
	else if (required || link != -ENOENT)
		return explain(error_os(-link, "attach to the tracepoint %s", tracepoint));
	return NULL;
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

static struct error *attach_all(struct ledger *ledger)
{
	const struct bpf_program *entry = ledger->programs->progs.on_hardirq_entry;
	struct bpf_program *program;
	struct error *err;

	bpf_object__for_each_program(program, ledger->programs->obj)
	{
		const char *slash = strchr(bpf_program__section_name(program), '/');

		if (slash && (err = attach(ledger, program, slash + 1, is_required(slash + 1))))
			return err;
	}
	for (int source = SOURCE_NMI + 1; source < SOURCE_FIRST_DEVICE; source++) {
		g_autofree char *tracepoint = g_strconcat(source_names[source], "_entry", NULL);

		if ((err = attach(ledger, entry, tracepoint, is_required(tracepoint))))
			return err;
	}
	return attach(ledger, entry, "irq_handler_entry", true);
}

DEFINE_CLEANUP(struct ledger, ledger_close)

struct error *ledger_open(const struct ledger_options *options, struct ledger **ret)
{
	AUTO(ledger_closep) struct ledger *ledger = g_new0(struct ledger, 1);
	struct error *err;
	void *rows;

	if (access(KERNEL_BTF, R_OK))
		return error_advise(error_os(errno, "read " KERNEL_BTF), KERNEL_NEEDS);
	libbpf_set_print(NULL);
	ledger->cpu_count = options->cpu_count;
	ledger->rows_per_account = options->account_per_thread ? 1 : options->cpu_count;
	err = load(ledger, options, true);
	// Some kernels offer bpf_perf_event_read_value() to no type of program.
	if (err && err->errnum == EINVAL && options->counter_count) {
		error_free(err);
		err = load(ledger, options, false);
	}
	if (err || (err = attach_all(ledger)))
		return err;
	// Optional. Without the PMU, libbpf would leave a probe behind in tracefs if we were
	// killed.
	if (options->scope == LEDGER_TASKS && !access(KPROBE_PMU, F_OK))
		ledger->programs->links.on_counters_stop = bpf_program__attach_kprobe(
			ledger->programs->progs.on_counters_stop, false, "perf_event_exit_task");
	rows = mmap(NULL, ledger->rows_size, PROT_READ, MAP_SHARED,
		    bpf_map__fd(ledger->programs->maps.rows), 0);
	if (rows == MAP_FAILED)
		return explain(error_os(errno, "map the BPF programs' counts"));
	ledger->rows = rows;
	*ret = TAKE(ledger);
	return NULL;
}

void ledger_close(struct ledger *ledger)
{
	if (!ledger)
		return;
	vec_for_each(link, &ledger->links)
		close(*link);
	vec_free(&ledger->links);
	if (ledger->rows)
		munmap(ledger->rows, ledger->rows_size);
	ledger_bpf__destroy(ledger->programs);
	g_free(ledger);
}

struct error *ledger_set_counter(struct ledger *ledger, unsigned int counter, int cpu, int fd)
{
	uint32_t key = counter * ledger->cpu_count + cpu;
	int status =
		bpf_map_update_elem(bpf_map__fd(ledger->programs->maps.counters), &key, &fd, 0);

	return status ? error_os(-status, "read it from BPF on CPU %d", cpu) : NULL;
}

bool ledger_knows_running_times(const struct ledger *ledger)
{
	return ledger->programs->rodata->has_read_value;
}

struct error *ledger_follow(struct ledger *ledger, pid_t thread, struct ledger_seed seed)
{
	int status =
		bpf_map_update_elem(bpf_map__fd(ledger->programs->maps.seeds), &thread, &seed, 0);

	return status ? error_os(-status, "follow thread %d", thread) : NULL;
}

static void empty_map(const struct bpf_map *map)
{
	uint64_t key;

	// Bounded, because followed tasks may go on forking.
	for (uint32_t left = bpf_map__max_entries(map);
	     left && !bpf_map_get_next_key(bpf_map__fd(map), NULL, &key); left--)
		bpf_map_delete_elem(bpf_map__fd(map), &key);
}

void ledger_forget_tasks(struct ledger *ledger)
{
	empty_map(ledger->programs->maps.seeds);
	empty_map(ledger->programs->maps.followed);
}

uint64_t ledger_tasks_missed(const struct ledger *ledger)
{
	return ledger->programs->bss->tasks_missed;
}

static struct error *run_settle(const struct ledger *ledger, uint64_t caller, int cpu)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &caller, .ctx_size_in = sizeof(caller),
		    .flags = cpu < 0 ? 0 : BPF_F_TEST_RUN_ON_CPU, .cpu = MAX(cpu, 0));

	for (int attempt = 0; attempt < SETTLE_ATTEMPTS; attempt++) {
		int status = bpf_prog_test_run_opts(bpf_program__fd(ledger->programs->progs.settle),
						    &run);

		// A CPU that has gone offline has nothing more to book.
		if (status && status != -ENXIO)
			return explain(error_os(-status, "read the counts of CPU %d", cpu));
		if (!run.retval)
			break;
	}
	return NULL;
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
	return &ledger->rows[account * ledger->rows_per_account + cpu % ledger->rows_per_account];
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
		&ledger->programs->bss->devices[source - SOURCE_FIRST_DEVICE];
	g_autofree char *name = g_strdup_printf("%u:%.*s", device->irq_plus_one - 1,
						LEDGER_NAME_SIZE, device->name);

	return text_clean(name);
}

bool ledger_source_is_tasklet(enum ledger_source source)
{
	return source == SOURCE_FIRST_SOFTIRQ + SOFTIRQ_HI ||
	       source == SOURCE_FIRST_SOFTIRQ + SOFTIRQ_TASKLET;
}
