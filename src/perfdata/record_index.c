#include "perfdata/record_index.h"

#include "perfdata/framing.h"

enum {

	PREFETCH_DISTANCE = 2048,
};

// Samples are nearly all there is, and each hop waits for memory: this loop is the floor of every
// report. Returns the end of the run of samples, or the first end of a sample past `stop`.
static const uint8_t *skip_samples(const uint8_t *at, const uint8_t *stop, const uint8_t *end,
				   size_t *count)
{
	while (at < stop && end - at >= 8) {
		const struct perf_event_header *record = (const void *)at;

		__builtin_prefetch(at + PREFETCH_DISTANCE);
		__builtin_prefetch(at + PREFETCH_DISTANCE + 64);
		if (record->type != PERF_RECORD_SAMPLE || !record->size || record->size % 8 ||
		    record->size > end - at)
			break;
		at += record->size;
		++*count;
	}
	return at;
}

static void count_record(struct recording *recording, const struct record_frame *frame)
{
	if (record_type_name(frame->header.type))
		recording->record_counts[frame->header.type]++;
	else
		recording->unknown_records++;
	if (frame->header.type == RECORD_AUXTRACE)
		recording->aux_bytes += frame->payload_size;
}

// Switches can outnumber samples, and hardly any reader wants them.
static bool is_side_record(uint32_t type)
{
	return record_type_name(type) && type != RECORD_FINISHED_ROUND &&
	       type != PERF_RECORD_SWITCH && type != PERF_RECORD_SWITCH_CPU_WIDE;
}

size_t record_index_run(struct recording *recording, const uint8_t *start, size_t left,
			size_t wanted, record_list *side_records)
{
	const uint8_t *at = start, *stop = start + MIN(wanted, left), *end = start + left;
	size_t sample_count = 0;

	if ((uintptr_t)start % 8)
		return 0;
	while ((at = skip_samples(at, stop, end, &sample_count)) < stop) {
		struct record_frame frame = frame_at(at, (size_t)(end - at));

		if (frame.state != FRAME_WHOLE || frame_is_compressed(&frame) ||
		    (frame.header.size | frame.payload_size) % 8)
			break;
		count_record(recording, &frame);
		if (is_side_record(frame.header.type)) {
			vec_push(side_records, (const void *)at);
			recording->side_record_bytes += frame.header.size;
		}
		at += frame.header.size + frame.payload_size;
	}
	recording->record_counts[PERF_RECORD_SAMPLE] += sample_count;
	return (size_t)(at - start);
}

struct architecture find_architecture(const struct recording *recording,
				      const record_list *side_records)
{
	const uint64_t arm_modules = 16 << 20, arm_vectors = 0xffff0000, split_mask = 0xf8000000;
	const uint64_t wide_split = architecture_named(NULL).kernel_start;
	struct architecture found =
		architecture_named(features_string(&recording->features, FEATURE_ARCH));
	uint64_t user_end = 0;
	struct mmap_record mmap;

	if (found.id != ARCH_UNKNOWN && found.kernel_start > UINT32_MAX)
		return found;
	for (size_t i = 0; i < side_records->count; i++) {
		const struct perf_event_header *record = side_records->items[i];

		if ((record->type != PERF_RECORD_MMAP && record->type != PERF_RECORD_MMAP2) ||
		    !mmap_decode(record, &mmap))
			continue;
		if (mmap.cpumode == PERF_RECORD_MISC_USER && mmap.start != arm_vectors)
			user_end = MAX(user_end, mmap.start + mmap.size);
		// The offset of the kernel's mapping is the address of its text, or 0 if that is
		// hidden.
		if (mmap.cpumode == PERF_RECORD_MISC_KERNEL && mmap.offset >> 30 &&
		    g_str_has_prefix(mmap.path, KERNEL_PATH))
			found.kernel_start =
				mmap.offset > UINT32_MAX ?
					wide_split :
					(mmap.offset & split_mask) -
						(found.id == ARCH_ARM32 ? arm_modules : 0);
	}
	if (user_end > found.kernel_start) // A 32-bit system on a 64-bit kernel has all 4 GB.
		found.kernel_start = wide_split;
	return found;
}
