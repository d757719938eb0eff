// PERF_RECORD_SAMPLE, and the sample id that ends every other kernel record, in both directions.
// Everything here is pure: no allocation, no state, safe on any thread. Records are 8-byte aligned.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "perfdata/abi.h"

// What the sample rules did to a sample. Marks survive encoding, in a last word that perf ignores.
enum sample_mark {
	MARK_SKID_MOVED = 1 << 0, // Moved to the instruction that crossed the privilege boundary.
	MARK_SKID_UNPLACED = 1 << 1, // Skidded with nowhere to go: its IP is 0, its row [skid].
	MARK_IP_REPAIRED = 1 << 2,
	MARK_STACK_WHOLE = 1 << 3,
	MARK_STACK_CUT = 1 << 4,
	MARK_CHAIN_RECONCILED = 1 << 5,
	// Why a stack is cut, where we know.
	MARK_CUT_BY_COPY = 1 << 6,
	MARK_CUT_IN_GENERATED_CODE = 1 << 7,
	MARK_CUT_WITHOUT_BINARY = 1 << 8,
	MARK_CUT_WITHOUT_RULE = 1 << 9,
	MARK_RUNNABLE = 1 << 10,       // A wait for a CPU. Any other wait is blocked.
	MARK_RUNTIME_FRAMES = 1 << 11, // Its chain has some; see binary/runtime_frames.h.
	MARK_RUNTIME_MISSED = 1 << 12, // An interpreter ran, and its frames could not be had.
	MARK_UNWOUND_IN_KERNEL = 1 << 13,
	MARK_OVERTAKEN = 1 << 14,   // Moved from an interrupt to the code that it hit.
	MARK_KERNEL_TIME = 1 << 15, // No wait, but running time that no sample stands for.
	MARKS_OF_SKID = MARK_SKID_MOVED | MARK_SKID_UNPLACED,
};

struct sample_registers {
	uint64_t abi;		// PERF_SAMPLE_REGS_ABI_NONE: there are no values.
	uint64_t mask;		// The attribute's mask.
	const uint64_t *values; // One for each bit of the mask, lowest first.
};

// What we know of a blocked thread's wait. Like the marks, it travels where perf does not look.
struct wait_details {
	uint64_t ended_ago_ns;	// Before the sample's time.
	uint64_t waker_address; // In its innermost function outside the kernel and the C library,
				// or 0.
	int32_t waker_pid, waker_tid;
	uint8_t reason; // enum wait_reason
	char waker[47]; // A comm or an interrupt's entity; not always terminated.
};

// Fields that the attribute does not ask for are 0, but pid, tid and cpu are -1 and period is the
// attribute's fixed period (1 for a frequency). Arrays point into the record, or a rule's scratch.
struct perf_sample {
	uint16_t misc;
	uint16_t marks;
	int32_t pid, tid, cpu;
	uint64_t id, ip, time, period;

	size_t chain_count;
	const uint64_t *chain; // Leaf first, with PERF_CONTEXT_* markers.

	uint64_t addr, stream_id;
	const uint64_t *read; // See sample_read_value().
	uint32_t read_words;

	uint32_t raw_size;
	const uint8_t *raw; // Only 4-byte aligned.

	size_t branch_count;
	const struct perf_branch_entry *branches; // Newest first.
	const uint64_t *branch_counters;	  // One per branch, or NULL.
	uint64_t branch_hw_index;

	struct sample_registers user_regs, intr_regs;

	const uint8_t *stack;
	uint64_t stack_size;	 // The room reserved in the record.
	uint64_t stack_dyn_size; // The bytes that are the stack's; never above stack_size.

	uint64_t weight; // With WEIGHT_STRUCT, a union perf_sample_weight; see sample_weight().
	uint64_t data_src, transaction, phys_addr, cgroup, data_page_size, code_page_size;

	uint64_t aux_size;
	const uint8_t *aux;

	const struct wait_details *wait; // Or NULL.
};

// A blocked thread's sample is taken later, when it has a CPU again.
static inline uint64_t sample_wait_end(const struct perf_sample *sample)
{
	uint64_t ago = sample->wait ? sample->wait->ended_ago_ns : 0;

	return ago < sample->time ? sample->time - ago : 0;
}

// False if the record is too short for what `attr` promises.
bool sample_decode(const struct perf_event_attr *attr, const struct perf_event_header *record,
		   struct perf_sample *ret);

// Writes the fields that `attr` asks for, which need not be the attribute that decoded the sample.
// A callchain that `attr` does not ask for goes where other readers do not look.
// Stack bytes past stack_dyn_size become zeros. `out` has room for RECORD_MAX_SIZE bytes and
// overlaps none of the sample's arrays. Returns the record's size, or 0 if it would be too large.
size_t sample_encode(const struct perf_event_attr *attr, const struct perf_sample *sample,
		     void *out);

// One counter of a PERF_SAMPLE_READ, as a running total. What read_format lacks is 0.
struct sample_read_value {
	uint64_t value, enabled, running, id, lost;
};

size_t sample_read_count(const struct perf_event_attr *attr, const struct perf_sample *sample);
struct sample_read_value sample_read_value(const struct perf_event_attr *attr,
					   const struct perf_sample *sample, size_t index);

static inline unsigned int sample_cpumode(const struct perf_sample *sample)
{
	return sample->misc & PERF_RECORD_MISC_CPUMODE_MASK;
}

static inline uint64_t sample_weight(const struct perf_event_attr *attr,
				     const struct perf_sample *sample)
{
	return attr->sample_type & PERF_SAMPLE_WEIGHT_STRUCT ? (uint32_t)sample->weight :
							       sample->weight;
}

static inline bool chain_is_marker(uint64_t entry)
{
	return entry >= (uint64_t)PERF_CONTEXT_MAX;
}

// How many of the chain's entries precede the marker of its user part; all, if it has none.
static inline size_t sample_entries_before_user(const struct perf_sample *sample)
{
	size_t count = 0;

	while (count < sample->chain_count && sample->chain[count] != (uint64_t)PERF_CONTEXT_USER)
		count++;
	return count;
}

// Where the user's frames begin; the chain's end if there are none.
static inline size_t sample_first_user_entry(const struct perf_sample *sample)
{
	size_t marker = sample_entries_before_user(sample);

	return marker < sample->chain_count ? marker + 1 : marker;
}

// False if the register with this bit of the mask was not sampled.
static inline bool sample_register(const struct sample_registers *registers, int bit, uint64_t *ret)
{
	if (!registers->abi || bit < 0 || !(registers->mask >> bit & 1))
		return false;
	*ret = registers
		       ->values[__builtin_popcountll(registers->mask & ((UINT64_C(1) << bit) - 1))];
	return true;
}

// Who and when. What the attribute lacks is 0, or -1 for pid, tid and cpu.
struct sample_id {
	int32_t pid, tid, cpu;
	uint64_t time, id, stream_id;
};

// The bytes that the sample id takes at the end of a record; 0 without sample_id_all.
size_t sample_id_size(const struct perf_event_attr *attr);

// For any record: a sample's leading fields, another kernel record's last ones, nothing for a
// record of the tool. False, with an empty id, if the record is too short.
bool sample_id_decode(const struct perf_event_attr *attr, const struct perf_event_header *record,
		      struct sample_id *ret);

// Writes sample_id_size() bytes.
void sample_id_encode(const struct perf_event_attr *attr, const struct sample_id *id, void *out);
