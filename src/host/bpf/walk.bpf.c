// Walks a sampled thread's user stack by the rows that user space has compiled. If that reaches a
// root, its report takes the sample's place, and no stack is copied. Otherwise the sample goes on.
#include "hook_maps.bpf.h"
#include "walk_layout.h"

// Words of struct pt_regs, which a sample's period follows.
enum {
	X86_FP = 4,
	X86_PC = 16,
	X86_CS = 17,
	X86_FLAGS = 18,
	X86_SP = 19,
	X86_WORDS = 21,
	ARM64_FP = 29,
	ARM64_LINK = 30,
	ARM64_SP = 31,
	ARM64_PC = 32,
	ARM64_STATE = 33,
	ARM64_WORDS = 34,
	X86_FLAG_EXACT = 1 << 3,
	MAPPING_STEPS = 9,
};

#define ARM64_ADDRESS_MASK ((1UL << 48) - 1)

struct walk_state {
	__u64 pc, sp, fp, link;
	struct walk_mapping mapping; // The last one that was found.
	__u32 process, low, high;
	bool is_whole;
	__u64 registers[ARM64_WORDS];
	struct walk_report report;
};

const volatile struct walk_settings settings;

// NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables)
#define SHARED_ARRAY(name, type_name, entries)     \
	struct {                                   \
		__uint(type, BPF_MAP_TYPE_ARRAY);  \
		__uint(map_flags, BPF_F_MMAPABLE); \
		__uint(max_entries, entries);      \
		__type(key, __u32);                \
		__type(value, struct type_name);   \
	} name SEC(".maps")

SHARED_ARRAY(rows, walk_row, WALK_ROWS);
SHARED_ARRAY(windows, walk_window, WALK_WINDOWS);
SHARED_ARRAY(processes, walk_process, WALK_PROCESSES);

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, WALK_PROCESSES);
	__type(key, __u64);
	__type(value, __u32);
} process_slots SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct walk_state);
} walks SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} reports SEC(".maps");
// NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables)

// The verifier must see the bound on the very register that is used.
#define AT_MOST(value, most)                                                              \
	({                                                                                \
		__u64 bounded = (value);                                                  \
		asm volatile("if %0 <= %1 goto +1; %0 = %1" : "+r"(bounded) : "i"(most)); \
		bounded;                                                                  \
	})

// The searches keep their bounds in the map, where the verifier does not follow them turn by turn.
static __always_inline bool find_mapping(struct walk_state *walk, __u64 address)
{
	if (address >= walk->mapping.start && address < walk->mapping.end)
		return true;
	const struct walk_process *process = bpf_map_lookup_elem(&processes, &walk->process);

	if (!process || process->token != walk->report.token)
		return false;
	walk->low = 0;
	walk->high = process->mapping_count;
	for (int i = 0; i < MAPPING_STEPS && SHARED(walk->high) - SHARED(walk->low) > 1; i++) {
		__u32 middle = (walk->low + walk->high) / 2;

		if (process->mappings[AT_MOST(middle, WALK_MAPPINGS - 1)].start <= address)
			walk->low = middle;
		else
			walk->high = middle;
	}
	walk->mapping = process->mappings[AT_MOST(walk->low, WALK_MAPPINGS - 1)];
	return address >= walk->mapping.start && address < walk->mapping.end;
}

static __always_inline const struct walk_row *find_row(struct walk_state *walk, __u64 place)
{
	__u64 key = place >> WALK_WINDOW_BITS;
	const struct walk_window *window =
		bpf_map_lookup_elem(&windows, &(__u32){ walk_window_slot(key, 0) });

	if (window && window->key != key)
		window = bpf_map_lookup_elem(&windows, &(__u32){ walk_window_slot(key, 1) });
	if (!window || window->key != key)
		return NULL;
	walk->low = window->first_row;
	walk->high = walk->low + window->row_count;
	for (int i = 0; i < WALK_WINDOW_BITS && SHARED(walk->high) - SHARED(walk->low) > 1; i++) {
		__u32 middle = (walk->low + walk->high) / 2;
		const struct walk_row *row = bpf_map_lookup_elem(&rows, &(__u32){ middle });

		if (row && row->start <= place % (1 << WALK_WINDOW_BITS))
			walk->low = middle;
		else
			walk->high = middle;
	}
	return bpf_map_lookup_elem(&rows, &walk->low);
}

static __always_inline bool read_slot(__u64 *ret, __u64 address)
{
	return !bpf_probe_read_user(ret, sizeof(*ret), (void *)address);
}

static __always_inline bool follow(struct walk_state *walk, const struct walk_row *row)
{
	__u64 cfa = (row->kind == ROW_FROM_FP ? walk->fp : walk->sp) + row->cfa;

	// Only a function that has called no other can have an empty frame, or its link register.
	if (cfa < walk->sp + (walk->link == 0) || (!row->return_slot && !walk->link))
		return false;
	walk->pc = walk->link;
	if ((row->return_slot && !read_slot(&walk->pc, cfa + row->return_slot)) ||
	    (row->fp_slot && (!row->may_keep_record || walk->fp == cfa + row->fp_slot) &&
	     !read_slot(&walk->fp, cfa + row->fp_slot)))
		return false;
	if (settings.is_arm64)
		walk->pc &= ARM64_ADDRESS_MASK;
	walk->sp = cfa;
	walk->link = 0;
	return true;
}

// Returns 1 to stop.
static long step(__u32 index, void *unused)
{
	struct walk_state *walk = bpf_map_lookup_elem(&walks, &(__u32){ 0 });

	if (!walk)
		return 1;
	// A call that never returns can be a function's last instruction.
	__u64 address = walk->pc - (index > 0);
	const struct walk_row *row = NULL;

	walk->report.frames[AT_MOST(walk->report.kernel_count + index,
				    WALK_KERNEL_FRAMES + WALK_USER_FRAMES - 1)] = walk->pc;
	walk->report.user_count = index + 1;
	if (find_mapping(walk, address)) {
		if (!walk->mapping.to_place)
			return 1;
		row = find_row(walk, address + walk->mapping.to_place);
	}
	if (!row) {
		walk->report.missed = address;
		return 1;
	}
	walk->is_whole = row->kind == ROW_ROOT;
	return row->kind == ROW_ROOT || row->kind == ROW_LEFT_TO_USER_SPACE || !follow(walk, row) ?
		       1 :
		       0;
}

// The verifier wants each offset into the context to be a constant in the instruction.
#define CONTEXT_WORD(context, index)                            \
	({                                                      \
		__u64 word;                                     \
		asm volatile("%0 = *(u64 *)(%1 + %2)"           \
			     : "=r"(word)                       \
			     : "r"(context), "i"(8 * (index))); \
		word;                                           \
	})

static __always_inline void describe_interrupt(void *context, struct walk_report *report)
{
	if (settings.is_arm64) {
		report->ip = CONTEXT_WORD(context, ARM64_PC);
		report->period = CONTEXT_WORD(context, ARM64_WORDS);
		report->in_kernel = (CONTEXT_WORD(context, ARM64_STATE) & 15) != 0;
	} else {
		report->ip = CONTEXT_WORD(context, X86_PC);
		report->period = CONTEXT_WORD(context, X86_WORDS);
		report->in_kernel = (CONTEXT_WORD(context, X86_CS) & 3) == 0;
		report->is_exact = (CONTEXT_WORD(context, X86_FLAGS) & X86_FLAG_EXACT) != 0;
	}
}

// Those of the entry into the kernel, which go together even where a precise IP is older.
static __always_inline bool take_user_registers(struct walk_state *walk)
{
	const __u64 *saved = walk->registers;

	if (bpf_probe_read_kernel(walk->registers,
				  8 * (settings.is_arm64 ? ARM64_WORDS : X86_WORDS),
				  (void *)bpf_task_pt_regs(bpf_get_current_task_btf())))
		return false;
	walk->pc = settings.is_arm64 ? saved[ARM64_PC] : saved[X86_PC];
	walk->sp = settings.is_arm64 ? saved[ARM64_SP] : saved[X86_SP];
	walk->fp = settings.is_arm64 ? saved[ARM64_FP] : saved[X86_FP];
	walk->link = settings.is_arm64 ? saved[ARM64_LINK] : 0;
	walk->report.user_sp = walk->sp;
	return walk->pc;
}

static __always_inline bool send(struct walk_report *report, struct task_struct *task)
{
	__u64 count = report->missed ? 0 : report->kernel_count + report->user_count;

	report->pid = tid_in_namespace(BPF_CORE_READ(task, group_leader), settings.pid_namespace);
	report->tid = tid_in_namespace(task, settings.pid_namespace);
	report->cpu = bpf_get_smp_processor_id();
	if (settings.wants_cgroups) {
		struct cgroup_subsys_state *state = perf_cgroup_of(task);

		report->cgroup = BPF_CORE_READ(state, cgroup, kn, id);
	}
	return !bpf_ringbuf_output(
		&reports, report,
		AT_MOST(__builtin_offsetof(struct walk_report, frames) + 8 * count,
			sizeof(*report)),
		BPF_RB_NO_WAKEUP);
}

SEC("perf_event")
int on_sample(void *context)
{
	const struct hooked_event *event = bpf_map_lookup_elem(&hooked_event, &(__u32){ 0 });
	struct walk_state *walk = bpf_map_lookup_elem(&walks, &(__u32){ 0 });
	struct task_struct *task = (void *)bpf_get_current_task();
	__u64 token = image_token_of(task);

	if (!event || !event->may_be_walked || !walk || !token ||
	    BPF_CORE_READ(task, flags) & (PF_VCPU | PF_KTHREAD | PF_EXITING))
		return SAMPLE_GOES_ON;
	struct walk_report *report = &walk->report;

	report->time = bpf_ktime_get_ns();
	report->token = token ^ bpf_get_current_pid_tgid() >> 32;
	report->event = event->index;
	report->missed = report->kernel_count = 0;
	describe_interrupt(context, report);
	// Skid is for user space to judge.
	if ((report->in_kernel && event->excludes_kernel) || !take_user_registers(walk))
		return SAMPLE_GOES_ON;
	if (report->in_kernel && event->has_kernel_chain) {
		long size = bpf_get_stack(context, report->frames, 8 * WALK_KERNEL_FRAMES, 0);

		if (size <= 0)
			return SAMPLE_GOES_ON;
		report->kernel_count = size >> 3;
	}
	const __u32 *slot = bpf_map_lookup_elem(&process_slots, &report->token);

	walk->process = slot ? *slot : WALK_PROCESSES;
	walk->mapping.end = 0;
	walk->is_whole = false;
	bpf_loop(WALK_USER_FRAMES, step, NULL, 0);
	if (report->missed)
		send(report, task);
	return !report->missed && walk->is_whole && send(report, task) && !settings.keeps_samples ?
		       SAMPLE_IS_TAKEN :
		       SAMPLE_GOES_ON;
}
