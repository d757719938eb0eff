#include "capture/waits/snapshot.h"

#include <sys/uio.h>

#include "base/vec.h"
#include "capture/saved_registers.h"

enum {
	PAGE = 4096,
};

#ifdef __x86_64__
enum {
	PERF_SP = 7,
	PERF_PC = 8,
	SAVED_CS = 17,
	CS_OF_32_BITS = 0x23,
};

static bool is_32_bits(const uint64_t *saved)
{
	return saved && (uint16_t)saved[SAVED_CS] == CS_OF_32_BITS;
}
#else
enum {
	PERF_SP = 31,
	PERF_PC = 32,
};

static bool is_32_bits(const uint64_t *saved)
{
	return false;
}
#endif

static uint64_t register_of(const struct snapshot *snapshot, int bit)
{
	if (snapshot->saved_registers)
		return saved_register(snapshot->saved_registers, bit);
	return bit == PERF_SP ? snapshot->sp : bit == PERF_PC ? snapshot->pc : 0;
}

// A page at a time, as the call gives up a whole piece that runs past the stack's end.
static size_t copy_stack(pid_t tid, uint64_t sp, void *copy, size_t size)
{
	struct iovec pages[UINT16_MAX / PAGE + 2];
	size_t count = 0;

	for (uint64_t at = sp, end; at - sp < size; at = end) {
		end = at + MIN(PAGE - at % PAGE, size - (at - sp));
		pages[count++] = (struct iovec){ GSIZE_TO_POINTER(at), end - at };
	}
	ssize_t copied = process_vm_readv(tid, &(struct iovec){ copy, size }, 1, pages, count, 0);

	return (size_t)MAX(copied, 0);
}

static struct perf_event_header *encode(const struct recorded_event *event,
					struct perf_sample *sample,
					const struct wait_report *report)
{
	struct perf_event_header *record = g_malloc(RECORD_MAX_SIZE);
	uint8_t raw[sizeof(*report) + sizeof(uint32_t)] = { 0 }; // With its size, whole words.

	sample->raw = memcpy(raw, report, sizeof(*report));
	sample->raw_size = sizeof(raw);
	size_t size = sample_encode(&event->attr, sample, record);

	sample->raw = NULL;
	return g_realloc(record, size);
}

struct perf_event_header *snapshot_take(const struct recorded_event *event,
					const struct snapshot *snapshot)
{
	uint64_t registers[MOST_SAMPLED_REGISTERS],
		chain[1 + WAITS_KERNEL_FRAMES] = { PERF_CONTEXT_KERNEL };
	size_t frames = MIN(snapshot->kernel_frame_count, WAITS_KERNEL_FRAMES), count = 0;
	size_t room = MIN(event->attr.sample_stack_user, RECORD_MAX_SIZE - 2 * PAGE);
	g_autofree uint8_t *stack = g_malloc(room);
	uint64_t pc = register_of(snapshot, PERF_PC), mask = event->attr.sample_regs_user;
	struct perf_sample sample = {
		.misc = frames ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER,
		.pid = snapshot->pid,
		.tid = snapshot->tid,
		.cpu = -1,
		.id = event->ids[0],
		.ip = frames ? snapshot->kernel_frames[0] : pc,
		.time = snapshot->time,
		.chain = chain,
		.chain_count = frames ? frames + 1 : 0,
		.stack = stack,
	};

	for (size_t i = 0; i < frames; i++)
		chain[i + 1] = snapshot->kernel_frames[i];
	for (int bit = 0; pc && bit < MOST_SAMPLED_REGISTERS; bit++) {
		if (mask >> bit & 1)
			registers[count++] = register_of(snapshot, bit);
	}
	if (pc) {
		sample.user_regs =
			(struct sample_registers){ is_32_bits(snapshot->saved_registers) ?
							   PERF_SAMPLE_REGS_ABI_32 :
							   PERF_SAMPLE_REGS_ABI_64,
						   mask, registers };
		sample.stack_dyn_size =
			copy_stack(snapshot->tid, register_of(snapshot, PERF_SP), stack, room);
		sample.stack_size = (sample.stack_dyn_size + 7) & ~UINT64_C(7);
	}
	return encode(event, &sample, &snapshot->report);
}

void snapshot_amend(const struct recorded_event *event, struct perf_event_header **record,
		    uint64_t time, const struct wait_report *report)
{
	g_autofree struct perf_event_header *old = *record;
	struct perf_sample sample;

	sample_decode(&event->attr, old, &sample);
	sample.time = time;
	*record = encode(event, &sample, report);
}
