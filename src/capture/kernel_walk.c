#include "capture/kernel_walk.h"

#include <inttypes.h>
#include <signal.h>
#include <stdatomic.h>

#include "base/io.h"
#include "binary/runtime_frames.h"
#include "capture/saved_registers.h"
#include "host/bpf/targets.h"
#include "unwind/kernel_tables.h"

#define LONGEST_WAIT_NS (5 * NSEC_PER_SEC)
// Between the two records of one sample.
#define LONGEST_LAG_NS (100 * NSEC_PER_USEC)

enum {
	COPIES_WORTH_LOADING = 2000,
	// There the copies slow a service down, and the loading delays no command.
	COPIES_WORTH_LOADING_ON_ATTACH = 100,
	RING_BYTES_FOR_EACH_CPU = 512 << 10,
	// What a report stands in for.
	REPORTED_FIELDS = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
			  PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD |
			  PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER |
			  PERF_SAMPLE_CGROUP,
};

// One of a sample's two stacks, until the other comes.
struct first_opinion {
	uint64_t time;
	uint16_t marks;
	size_t count;
	uint64_t chain[];
};

struct kernel_walk {
	const struct plan *plan;
	const struct recording *layout;
	const struct hooks *hooks;
	enum unwind_place place;
	uint64_t created_at, copies;
	uint32_t ring_bytes;
	bool has_tried;

	struct programs *_Atomic programs;
	struct kernel_tables tables;
	struct walk_process *processes;
	uint64_t serials[WALK_PROCESSES]; // Of the space that each describes.
	GHashTable *slots;		  // One more than each, by token.
	uint32_t next_slot;
	uint64_t last_edition;
	size_t lessons_due;

	GHashTable *opinions; // By thread.
	uint64_t compared, differing;

	// The draining thread's.
	void (*take)(void *context, const struct perf_event_header *record, struct sample_id id,
		     size_t event);
	void *context;
	size_t taken_bytes;
	uint64_t chain[WALK_KERNEL_FRAMES + WALK_USER_FRAMES + 2];
	uint64_t record[RECORD_MAX_SIZE / sizeof(uint64_t)];
};

const char *hook_obstacle(const struct plan *plan, const struct plan_event *event)
{
	AUTO(error_freep) struct error *unsupported = programs_check_support();

	if (!plan->machine->cap_bpf || !plan->machine->cap_perfmon)
		return "that needs root, or CAP_BPF and CAP_PERFMON";
	if (unsupported)
		return "that needs a build with BPF and a kernel with BTF";
	if (event->waits || event->tracepoint || event->attr.type == PERF_TYPE_TRACEPOINT ||
	    event->attr.type == PERF_TYPE_BREAKPOINT)
		return "that is for timers and counters only";
	return event->batched ? "that would end the batching of samples" : NULL;
}

const char *kernel_walk_obstacle(const struct plan *plan, const struct plan_event *event)
{
	if (hook_obstacle(plan, event))
		return hook_obstacle(plan, event);
	if (!hooks_can_loop())
		return "that needs Linux 5.17, for bpf_loop";
	if (plan->clock != CLOCK_MONOTONIC)
		return "that needs the monotonic clock";
	if (event->attr.sample_type & ~(uint64_t)REPORTED_FIELDS ||
	    !event->registers_are_internal || event - plan->events > UINT8_MAX)
		return "these samples hold more than a stack";
	return NULL;
}

struct kernel_walk *kernel_walk_create(const struct plan *plan, const struct recording *layout,
				       const struct hooks *hooks, enum unwind_place place)
{
	struct kernel_walk *walk = g_new0(struct kernel_walk, 1);

	walk->plan = plan;
	walk->layout = layout;
	walk->hooks = hooks;
	walk->place = place;
	walk->ring_bytes =
		hooks_ring_size(cpu_list_count(&plan->machine->online), RING_BYTES_FOR_EACH_CPU);
	walk->created_at = clock_ns(CLOCK_MONOTONIC);
	walk->tables.abi = abi_of(&(struct architecture[]){ architecture_of_host() }[0],
				  PERF_SAMPLE_REGS_ABI_64);
	walk->slots = g_hash_table_new(NULL, NULL);
	walk->opinions = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return walk;
}

void kernel_walk_destroy(struct kernel_walk *walk)
{
	if (!walk)
		return;
	programs_close(walk->programs);
	g_hash_table_unref(walk->slots);
	g_hash_table_unref(walk->opinions);
	g_free(walk);
}

bool kernel_walk_is_due(const struct kernel_walk *walk)
{
	uint64_t enough = walk->plan->scope == SCOPE_THREADS ? COPIES_WORTH_LOADING_ON_ATTACH :
							       COPIES_WORTH_LOADING;

	return !walk->has_tried &&
	       (walk->place != UNWIND_WHERE_CHEAPER || walk->copies >= enough ||
		(walk->copies && clock_ns(CLOCK_MONOTONIC) - walk->created_at >= LONGEST_WAIT_NS));
}

static size_t chain_of(const struct walk_report *report, uint64_t *chain)
{
	size_t count = 0;

	if (report->kernel_count)
		chain[count++] = PERF_CONTEXT_KERNEL;
	for (size_t i = 0; i < report->kernel_count; i++) {
		if (!chain_is_marker(report->frames[i]))
			chain[count++] = report->frames[i];
	}
	// bpf_get_stack() may have given the marker too.
	if (!report->user_count ||
	    report->frames[report->kernel_count] != (uint64_t)PERF_CONTEXT_USER)
		chain[count++] = PERF_CONTEXT_USER;
	memcpy(chain + count, report->frames + report->kernel_count,
	       report->user_count * sizeof(*chain));
	return count + report->user_count;
}

// It is then like a sample that the kernel has written.
static void add_copy(const struct walk_report *report, uint64_t *registers,
		     struct perf_sample *sample)
{
	const uint64_t *saved =
		(const uint64_t *)report->frames + report->kernel_count + report->user_count;

	for (uint64_t mask = sample->user_regs.mask; mask; mask &= mask - 1)
		*registers++ = saved_register(saved, __builtin_ctzll(mask));
	sample->marks = 0;
	sample->stack = (const uint8_t *)(saved + WALK_REGISTER_WORDS);
	sample->stack_size = sample->stack_dyn_size = report->copied_bytes;
}

static int take_report(void *context, void *data, size_t size)
{
	struct kernel_walk *walk = context;
	const struct walk_report *report = data;
	const struct recorded_event *event = &walk->layout->events[report->event];
	struct perf_event_header *record = (void *)walk->record;
	uint64_t mask = event->attr.sample_regs_user, registers[MOST_REGISTERS] = { 0 };
	const struct abi *abi = walk->tables.abi;

	walk->taken_bytes += size;
	if (report->missed) {
		*record = (struct perf_event_header){ RECORD_MISSED_TABLE,
						      .size = (uint16_t)(sizeof(*record) + size) };
		memcpy(record + 1, report, size);
	} else {
		struct perf_sample sample = {
			.misc = (report->in_kernel ? PERF_RECORD_MISC_KERNEL :
						     PERF_RECORD_MISC_USER) |
				(report->is_exact && event->attr.precise_ip ?
					 PERF_RECORD_MISC_EXACT_IP :
					 0),
			.marks = MARK_STACK_WHOLE | MARK_UNWOUND_IN_KERNEL,
			.pid = (int32_t)report->pid,
			.tid = (int32_t)report->tid,
			.cpu = (int32_t)report->cpu,
			.id = event->ids[0],
			.ip = report->ip,
			.time = report->time,
			.period = report->period,
			.chain_count = chain_of(report, walk->chain),
			.chain = walk->chain,
			.user_regs = { PERF_SAMPLE_REGS_ABI_64, mask, registers },
			.cgroup = report->cgroup,
		};

		registers[__builtin_popcountll(
			mask & (REGISTER_BIT(abi->sample_bit[abi->sp]) - 1))] = report->user_sp;
		if (report->copied_bytes)
			add_copy(report, registers, &sample);
		sample_encode(&event->attr, &sample, record);
	}
	walk->take(walk->context, record,
		   (struct sample_id){ .cpu = (int32_t)report->cpu, .time = report->time },
		   report->event);
	return 0;
}

struct error *kernel_walk_load(struct kernel_walk *walk)
{
	const struct map_size sizes[] = { { "reports", walk->ring_bytes }, { 0 } };
	struct followed_target target;
	struct programs *programs = NULL;
	struct error *err = followed_target_of(FOLLOW_ALL, -1, &target);
	struct walk_settings settings = { target.pid_namespace,
					  abi_has_link_register(walk->tables.abi),
					  .keeps_samples = walk->place == UNWIND_IN_BOTH };

	walk->has_tried = true;
	for (size_t i = 0; i < walk->layout->event_count; i++)
		settings.wants_cgroups |=
			!!(walk->layout->events[i].attr.sample_type & PERF_SAMPLE_CGROUP);
	if (err || (err = programs_load(&(struct programs_request){ PROGRAMS_OF_WALK, &settings,
								    sizeof(settings), sizes,
								    *walk->hooks->stubs },
					&programs)))
		return err;
	if (!(walk->tables.rows = programs_map_memory(programs, "rows")) ||
	    !(walk->tables.windows = programs_map_memory(programs, "windows")) ||
	    !(walk->processes = programs_map_memory(programs, "processes")) ||
	    !programs_open_reports(programs, take_report, walk))
		err = error_os(errno, "map the unwind tables");
	if (err || (err = hooks_plug_in(walk->hooks, HOOK_WALK, programs, "on_sample")))
		programs_close(programs);
	else
		walk->programs = programs;
	return err;
}

double kernel_walk_drain(struct kernel_walk *walk,
			 void (*take)(void *context, const struct perf_event_header *record,
				      struct sample_id id, size_t event),
			 void *context)
{
	walk->take = take;
	walk->context = context;
	walk->taken_bytes = 0;
	if (walk->programs)
		programs_consume(walk->programs);
	return (double)walk->taken_bytes / walk->ring_bytes;
}

static const struct walk_report *report_in(const struct perf_event_header *record)
{
	return (const void *)(record + 1);
}

int32_t missed_table_pid(const struct perf_event_header *record)
{
	return (int32_t)report_in(record)->pid;
}

// Each change takes a fresh slot, since a walk may be reading the present one.
static void describe_process(struct kernel_walk *walk, uint64_t token, const struct space *space)
{
	uint32_t known =
		GPOINTER_TO_UINT(g_hash_table_lookup(walk->slots, GSIZE_TO_POINTER(token)));

	if (known && walk->serials[known - 1] == space->serial)
		return;
	uint32_t slot = walk->next_slot++ % WALK_PROCESSES;
	struct walk_process *process = &walk->processes[slot];
	uint64_t old = process->token;

	if (GPOINTER_TO_UINT(g_hash_table_lookup(walk->slots, GSIZE_TO_POINTER(old))) == slot + 1) {
		g_hash_table_remove(walk->slots, GSIZE_TO_POINTER(old));
		programs_map_delete(walk->programs, "process_slots", &old);
	}
	__atomic_store_n(&process->token, 0, __ATOMIC_SEQ_CST);
	kernel_tables_describe(space, process);
	process->edition = ++walk->last_edition;
	__atomic_store_n(&process->token, token, __ATOMIC_RELEASE);
	walk->serials[slot] = space->serial;
	g_hash_table_insert(walk->slots, GSIZE_TO_POINTER(token), GUINT_TO_POINTER(slot + 1));
	programs_map_set(walk->programs, "process_slots", &token, &slot);
}

void kernel_walk_take_miss(struct kernel_walk *walk, const struct space *space,
			   const struct perf_event_header *record)
{
	const struct walk_report *report = report_in(record);

	// Most processes have ended by the time that their samples come.
	if (kill((pid_t)report->pid, 0) && errno == ESRCH)
		return;
	describe_process(walk, report->token, space);
	kernel_tables_cover(&walk->tables, space, report->missed);
	walk->lessons_due++;
}

// A copy may end before the stack does, so only as far as both go.
static void compare(struct kernel_walk *walk, const struct perf_sample *sample)
{
	const struct first_opinion *other =
		g_hash_table_lookup(walk->opinions, GINT_TO_POINTER(sample->tid));
	struct first_opinion *own = g_malloc(sizeof(*own) + sample->chain_count * sizeof(uint64_t));

	*own = (struct first_opinion){ sample->time, sample->marks };
	for (size_t i = 0; i < sample->chain_count; i++) {
		if (!is_runtime_address(sample->chain[i]))
			own->chain[own->count++] = sample->chain[i];
	}
	if (other && sample->time - other->time < LONGEST_LAG_NS &&
	    (other->marks ^ own->marks) & MARK_UNWOUND_IN_KERNEL) {
		size_t count = MIN(own->count, other->count);

		walk->compared++;
		walk->differing +=
			memcmp(own->chain, other->chain, count * sizeof(uint64_t)) != 0 ||
			(own->count != other->count &&
			 !((own->marks | other->marks) & MARK_CUT_BY_COPY));
		own->time = 0;
	}
	g_hash_table_insert(walk->opinions, GINT_TO_POINTER(sample->tid), own);
}

bool kernel_walk_check(struct kernel_walk *walk, struct unwinder *unwinder,
		       const struct space *space, struct perf_sample *sample)
{
	if (!(sample->marks & MARK_UNWOUND_IN_KERNEL))
		return true;
	uint64_t wrong = unwind_check_walked(unwinder, space, sample);

	if (wrong) {
		kernel_tables_distrust(&walk->tables, space, wrong);
		for (size_t slot = 0; slot < MIN(walk->next_slot, WALK_PROCESSES); slot++)
			__atomic_store_n(&walk->processes[slot].edition, ++walk->last_edition,
					 __ATOMIC_RELEASE);
	}
	if (walk->place == UNWIND_IN_BOTH)
		compare(walk, sample);
	return walk->place != UNWIND_IN_BOTH;
}

// The kernel stops at the first table that it lacks; a whole stack shows the others.
void kernel_walk_learn(struct kernel_walk *walk, const struct space *space,
		       const struct perf_sample *sample)
{
	if (sample->marks & MARK_UNWOUND_IN_KERNEL || !sample->stack_dyn_size)
		return;
	walk->copies++;
	if (walk->place == UNWIND_IN_BOTH)
		compare(walk, sample);
	if (!walk->lessons_due)
		return;
	walk->lessons_due--;
	for (size_t first = sample_first_user_entry(sample), i = first; i < sample->chain_count;
	     i++)
		kernel_tables_cover(&walk->tables, space, sample->chain[i] - (i > first));
}

char *kernel_walk_verdict(const struct kernel_walk *walk)
{
	return walk->place != UNWIND_IN_BOTH ?
		       NULL :
		       g_strdup_printf("both unwinders had %" PRIu64 " of the %" PRIu64
				       " stacks, and %" PRIu64 " differ",
				       walk->compared, walk->copies, walk->differing);
}
