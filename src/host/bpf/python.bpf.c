// Reads the Python frames of a thread that is being sampled, or whose wait is being reported.
#include "hook_maps.bpf.h"
#include "python_walk.h"

enum {
	NESTING = 3, // A wait's report, an interrupt's within that, and a sample within both.
	KNOWN_CODES = 1 << 16,
	KNOWN_THREAD_BITS = 12,
	// A pthread_t is the thread pointer, or on arm64 a little below it.
	MOST_BELOW_THREAD_POINTER = 4096,
};

const volatile struct python_settings settings;

// NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables)
__u64 epoch; // User space raises it when it forgets the code that it has been told of.

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, PYTHON_MOST_PROCESSES);
	__type(key, __u64);
	__type(value, struct python_process);
} images SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, NESTING);
	__type(key, __u32);
	__type(value, struct python_walk);
} walks SEC(".maps");

// An array, since the locks of an LRU hash are not safe in an NMI.
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, KNOWN_CODES);
	__type(key, __u32);
	__type(value, __u64);
} known_codes SEC(".maps");

// Where each thread's state was last found. That is kept XORed with the thread's key, so that a
// single word holds both, and another thread gets no address out of it.
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1 << KNOWN_THREAD_BITS);
	__type(key, __u32);
	__type(value, __u64);
} known_threads SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} reports SEC(".maps");
// NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables)

PYTHON_INLINE bool python_read(const struct python_walk *walk, void *to, __u32 size, __u64 from)
{
	return !bpf_probe_read_user(to, size, (void *)from);
}

PYTHON_INLINE bool python_knows_code(const struct python_walk *walk, __u64 key)
{
	__u64 *known = bpf_map_lookup_elem(&known_codes, &(__u32){ key % KNOWN_CODES });

	return known && *known == key;
}

PYTHON_INLINE void python_report_code(struct python_walk *walk, __u32 size)
{
	__u64 *known = bpf_map_lookup_elem(&known_codes, &(__u32){ walk->code.key % KNOWN_CODES });

	if (known &&
	    !bpf_ringbuf_output(&reports, &walk->code, python_at_most(size, sizeof(walk->code)),
				BPF_RB_NO_WAKEUP))
		*known = walk->code.key;
}

static __always_inline bool is_own_thread(const struct python_walk *walk, __u64 thread_pointer)
{
	return thread_pointer - python_field(walk->frame_words, walk->process.layout.thread_id) <
	       MOST_BELOW_THREAD_POINTER;
}

// These two are global, so that the verifier checks each once, and not on every turn of its loop.
__noinline int step(__u32 level)
{
	struct python_walk *walk = bpf_map_lookup_elem(&walks, &level);

	return walk && python_step(walk);
}

// Whether there is another to try. If not, `thread` is the running one's, or 0.
__noinline int try_thread(__u32 level, __u64 thread_pointer)
{
	struct python_walk *walk = bpf_map_lookup_elem(&walks, &level);

	if (!walk)
		return false;
	if (!python_read_thread(walk, walk->thread))
		walk->thread = 0;
	if (!walk->thread || is_own_thread(walk, thread_pointer))
		return false;
	walk->thread = python_field(walk->frame_words, walk->process.layout.thread_next);
	return true;
}

// From Linux 5.11 the running task's fields can be loaded without a call for each.
static __always_inline bool has_typed_task(void)
{
	return bpf_core_enum_value_exists(enum bpf_func_id___5_11,
					  BPF_FUNC_get_current_task_btf___5_11);
}

// 0 for a task without memory of its own.
static __always_inline __u64 image_token_of(struct task_struct *task)
{
	if (has_typed_task()) {
		const struct mm_struct *own = bpf_get_current_task_btf()->mm;

		return own ? image_token(own->start_code, own->end_code, own->start_stack) : 0;
	}
	struct mm_struct *mm = BPF_CORE_READ(task, mm);

	return mm ? image_token(BPF_CORE_READ(mm, start_code), BPF_CORE_READ(mm, end_code),
				BPF_CORE_READ(mm, start_stack)) :
		    0;
}

// A state that has been deleted has no frames. Searching costs a read for each newer thread.
static __always_inline bool begin_at_own_thread(struct python_walk *walk, __u32 level, __u64 *known,
						__u64 key, __u64 thread_pointer)
{
	int tried = 0;

	if (python_read_thread(walk, *known ^ key) && is_own_thread(walk, thread_pointer)) {
		python_begin(walk);
		if (walk->frame)
			return true;
	}
	walk->thread = python_first_thread(walk);
	while (tried < PYTHON_MOST_THREADS && try_thread(level, thread_pointer))
		tried++;
	if (!walk->thread || tried == PYTHON_MOST_THREADS)
		return false;
	*known = walk->thread ^ key;
	python_begin(walk);
	return true;
}

static __always_inline void report_stack(struct python_walk *walk, __u32 level,
					 struct task_struct *task, __u64 since)
{
	__u64 own_ids = bpf_get_current_pid_tgid(), ids = current_ids(settings.pid_namespace);
	__u64 key = (walk->salt ^ own_ids) * 0x9e3779b97f4a7c15;
	__u64 *known =
		bpf_map_lookup_elem(&known_threads, &(__u32){ key >> (64 - KNOWN_THREAD_BITS) });

	walk->stack.since = since ?: bpf_ktime_get_ns();
	walk->stack.tid = (__u32)ids;
	walk->pid = ids >> 32;
	walk->salt ^= (own_ids & ~0xffffffffUL) ^ epoch << 56;
	if (!known || !begin_at_own_thread(walk, level, known, key, thread_pointer_of(task)))
		return;
	// A frame that marks a call from native code takes a turn too.
	for (int turn = 0; turn < 2 * PYTHON_MOST_FRAMES && step(level); turn++)
		continue;
	walk->stack.time = bpf_ktime_get_ns();
	if (!walk->stack.count)
		*known = 0;
	__u32 size = __builtin_offsetof(struct python_stack, frames) +
		     walk->stack.count * sizeof(struct python_frame);

	bpf_ringbuf_output(&reports, &walk->stack, python_at_most(size, sizeof(walk->stack)),
			   BPF_RB_NO_WAKEUP);
}

__noinline int read_frames(__u64 since)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	__u64 token = image_token_of(task);
	const struct python_process *process = bpf_map_lookup_elem(&images, &token);
	struct python_walk *walk = NULL;
	__u32 level = 0;

	for (__u32 key; process && level < NESTING; level++) {
		key = level;
		walk = bpf_map_lookup_elem(&walks, &key);
		if (!walk || !SHARED(walk->is_busy))
			break;
	}
	if (!walk || level == NESTING)
		return 0;
	SHARED(walk->is_busy) = true;
	asm volatile("" ::: "memory");
	walk->process = *process;
	walk->salt = token;
	report_stack(walk, level, task, since);
	SHARED(walk->is_busy) = false;
	return 0;
}

// The report's stack copy, and any interrupt, came between its time and now.
static __always_inline int read_frames_of_report(void)
{
	const __u64 *began = bpf_map_lookup_elem(&report_began, &(__u32){ 0 });

	return read_frames(began ? *began : 0);
}

SEC("perf_event")
int on_sample(void *context)
{
	read_frames(0);
	bpf_tail_call(context, &hooked, HOOK_WALK);
	return write_sample(context);
}

SEC("raw_tp")
int on_wait(void *context)
{
	return read_frames_of_report();
}

SEC("kprobe")
int on_switch_wait(void *context)
{
	return read_frames_of_report();
}
