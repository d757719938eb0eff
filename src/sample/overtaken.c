#include "sample/overtaken.h"

#include <string.h>

bool overtaken_move(const struct architecture *architecture, const struct perf_event_attr *attr,
		    struct perf_sample *sample, size_t own_frames, uint64_t *room)
{
	struct chain chain;

	chain_split(architecture, attr, sample, false, &chain);
	if (!own_frames || own_frames > chain.kernel_count + 1 || !chain.kernel_count)
		return false;
	const uint64_t *rest = chain.kernel + own_frames - 1;
	size_t count = (size_t)(sample->chain + sample->chain_count - rest);
	bool hit_kernel = own_frames <= chain.kernel_count;
	uint64_t ip = hit_kernel ? *rest : chain.user_count ? *chain.user : 0;

	if (!ip && !sample_register(&sample->user_regs, architecture->ip_register, &ip))
		return false;
	*room = PERF_CONTEXT_KERNEL;
	memcpy(room + hit_kernel, rest, count * sizeof(*rest));
	sample->chain = room;
	sample->chain_count = hit_kernel + count;
	sample->ip = ip;
	sample->misc &= (uint16_t)~PERF_RECORD_MISC_CPUMODE_MASK;
	sample->misc |= hit_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
	sample->marks |= MARK_OVERTAKEN;
	return true;
}
