// Walks a sampled thread's user stack by the rows that user space has compiled. If that reaches a
// root, its report takes the sample's place, and no stack is copied. If it cannot, and the stack's
// end is near, the report has a copy up to there. Otherwise the sample goes on.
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
	ARM64_WORDS = WALK_REGISTER_WORDS,
	X86_FLAG_EXACT = 1 << 3,
	MAPPING_STEPS = 9,
	BLOCK_BYTES = 512, // Of the stack, read at once: the call costs more than the bytes.
	FRAME_POINTER_FRAMES = 127,
	RECENT_ROW_BITS = 10, // They fill the largest value that a CPU can have of its own.
};

#define ARM64_ADDRESS_MASK ((1UL << 48) - 1)

struct walk_state {
	__u64 pc, sp, fp, link;
	struct walk_mapping mapping; // The last one that was found.
	__u64 edition;		     // Of the process's description, or 0.
	__u32 process, low, high;
	bool is_whole, is_in_generated_code;
	__u64 registers[ARM64_WORDS];
	__u64 block_start, block[BLOCK_BYTES / 8];
	struct walk_report report;
};

struct recent_row {
	__u64 address, edition;
	struct walk_row row;
};

struct recent_rows {
	struct recent_row by_hash[1 << RECENT_ROW_BITS];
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

// Callers repeat from sample to sample, and this spares them two searches each. It is one value,
// as each has a pointer of its own that would miss the cache too.
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct recent_rows);
} recent_rows SEC(".maps");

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

static __always_inline bool read_slot(struct walk_state *walk, __u64 *ret, __u64 address)
{
	__u64 start = address & -BLOCK_BYTES;

	if (address % 8 || (start != walk->block_start &&
			    bpf_probe_read_user(walk->block, BLOCK_BYTES, (void *)start)))
		return false;
	walk->block_start = start;
	*ret = walk->block[AT_MOST(address % BLOCK_BYTES / 8, BLOCK_BYTES / 8 - 1)];
	return true;
}

static __always_inline bool follow(struct walk_state *walk, const struct walk_row *row)
{
	__u64 cfa = (row->kind == ROW_FROM_FP ? walk->fp : walk->sp) + row->cfa;

	// Only a function that has called no other can have an empty frame, or its link register.
	if (cfa < walk->sp + (walk->link == 0) || (!row->return_slot && !walk->link))
		return false;
	walk->pc = walk->link;
	if ((row->return_slot && !read_slot(walk, &walk->pc, cfa + row->return_slot)) ||
	    (row->fp_slot && (!row->may_keep_record || walk->fp == cfa + row->fp_slot) &&
	     !read_slot(walk, &walk->fp, cfa + row->fp_slot)))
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
	struct recent_rows *recents = bpf_map_lookup_elem(&recent_rows, &(__u32){ 0 });

	if (!walk || !recents)
		return 1;
	// A call that never returns can be a function's last instruction.
	__u64 address = walk->pc - (index > 0);
	struct recent_row *recent =
		&recents->by_hash[address * 0x9e3779b97f4a7c15 >> (64 - RECENT_ROW_BITS)];

	walk->report.frames[AT_MOST(walk->report.kernel_count + index,
				    WALK_KERNEL_FRAMES + WALK_USER_FRAMES - 1)] = walk->pc;
	walk->report.user_count = index + 1;
	if (!walk->edition || recent->edition != walk->edition || recent->address != address) {
		const struct walk_row *found = NULL;

		if (find_mapping(walk, address)) {
			if ((walk->is_in_generated_code = !walk->mapping.to_place))
				return 1;
			found = find_row(walk, address + walk->mapping.to_place);
		}
		if (!found) {
			walk->report.missed = address;
			return 1;
		}
		*recent = (struct recent_row){ address, walk->edition, *found };
	}
	const struct walk_row *row = &recent->row;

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
	__u64 size = __builtin_offsetof(struct walk_report, frames) + 8 * count;
	__u64 ids = current_ids(settings.pid_namespace);

	if (report->copied_bytes)
		size += 8 * WALK_REGISTER_WORDS + report->copied_bytes;
	report->pid = ids >> 32;
	report->tid = (__u32)ids;
	report->cpu = bpf_get_smp_processor_id();
	if (settings.wants_cgroups) {
		struct cgroup_subsys_state *state = perf_cgroup_of(task);

		report->cgroup = BPF_CORE_READ(state, cgroup, kn, id);
	}
	return !bpf_ringbuf_output(&reports, report, AT_MOST(size, sizeof(*report)),
				   BPF_RB_NO_WAKEUP);
}

// The kernel would copy on into whatever is mapped above the stack. The first thread's ends where
// it began, and the C library puts another's below its thread pointer.
static __always_inline bool copy_stack(void *context, struct walk_state *walk,
				       struct task_struct *task)
{
	struct walk_report *report = &walk->report;
	__u64 sp = report->user_sp, size = task->mm->start_stack + 8 - sp;

	if (size > WALK_COPY_BYTES)
		size = thread_pointer_of(task) - sp;
	// A low one may be a 32-bit task's. Half of the ring is kept for the smaller reports.
	if (!size || size > WALK_COPY_BYTES || size % 8 || !(sp >> 32) ||
	    bpf_ringbuf_query(&reports, BPF_RB_AVAIL_DATA) >
		    bpf_ringbuf_query(&reports, BPF_RB_RING_SIZE) / 2)
		return false;
	__u64 *frames = report->frames + AT_MOST(report->kernel_count, WALK_KERNEL_FRAMES);
	long bytes = 8;

	// Frame pointers matter only where they lead on to another stack. Generated code that keeps
	// none breaks their chain first, and following it would cost a fault.
	if (!walk->is_in_generated_code || walk->fp - sp < size)
		bytes = bpf_get_stack(context, frames, 8 * FRAME_POINTER_FRAMES, BPF_F_USER_STACK);
	// The kernel's own may be allowed more.
	if (bytes <= 0 || bytes >= 8 * FRAME_POINTER_FRAMES)
		return false;
	report->user_count = bytes >> 3;
	report->copied_bytes = size;
	__u64 *registers = frames + AT_MOST(bytes >> 3, FRAME_POINTER_FRAMES);

	return !bpf_probe_read_kernel(registers, sizeof(walk->registers), walk->registers) &&
	       !bpf_probe_read_user(registers + WALK_REGISTER_WORDS, AT_MOST(size, WALK_COPY_BYTES),
				    (void *)sp);
}

// Whether a report has taken the sample's place.
static __always_inline bool walk_stack(void *context)
{
	const struct hooked_event *event = bpf_map_lookup_elem(&hooked_event, &(__u32){ 0 });
	struct walk_state *walk = bpf_map_lookup_elem(&walks, &(__u32){ 0 });
	struct task_struct *task = bpf_get_current_task_btf();
	const struct mm_struct *mm = task->mm;

	if (!event || !event->may_be_walked || !walk || !mm ||
	    task->flags & (PF_VCPU | PF_KTHREAD | PF_EXITING))
		return false;
	struct walk_report *report = &walk->report;

	report->time = bpf_ktime_get_ns();
	report->token = image_token(mm->start_code, mm->end_code, mm->start_stack) ^
			bpf_get_current_pid_tgid() >> 32;
	report->event = event->index;
	report->missed = report->kernel_count = report->copied_bytes = 0;
	describe_interrupt(context, report);
	// Skid is for user space to judge.
	if ((report->in_kernel && event->excludes_kernel) || !take_user_registers(walk))
		return false;
	if (report->in_kernel && event->has_kernel_chain) {
		long size = bpf_get_stack(context, report->frames, 8 * WALK_KERNEL_FRAMES, 0);

		if (size <= 0)
			return false;
		report->kernel_count = size >> 3;
	}
	const __u32 *slot = bpf_map_lookup_elem(&process_slots, &report->token);

	walk->process = slot ? *slot : WALK_PROCESSES;
	const struct walk_process *process = bpf_map_lookup_elem(&processes, &walk->process);

	walk->edition = process && process->token == report->token ? process->edition : 0;
	walk->mapping.end = 0;
	walk->block_start = 1;
	walk->is_whole = walk->is_in_generated_code = false;
	bpf_loop(WALK_USER_FRAMES, step, NULL, 0);
	if (report->missed) {
		send(report, task);
		return false;
	}
	if (!walk->is_whole && (settings.keeps_samples || !copy_stack(context, walk, task)))
		return false;
	return send(report, task) && !settings.keeps_samples;
}

SEC("perf_event")
int on_sample(void *context)
{
	return walk_stack(context) ? SAMPLE_IS_TAKEN : write_sample(context);
}
