// Runs before each sample of one event is written, and passes it to whatever has been plugged in.
#include "hook_maps.bpf.h"

const volatile struct hooked_event settings;

SEC("perf_event")
int on_sample(void *context)
{
	struct hooked_event *current = bpf_map_lookup_elem(&hooked_event, &(__u32){ 0 });

	if (current)
		*current = (struct hooked_event){ settings.index,
						  settings.may_be_walked,
						  settings.excludes_kernel,
						  settings.has_kernel_chain,
						  .has_outputs = settings.has_outputs,
						  .place = settings.place };
	if (!settings.is_filtered)
		return pass_sample_on(context);
	bpf_tail_call(context, &hooked, HOOK_FILTER);
	return SAMPLE_IS_TAKEN;
}
