// Runs before each sample of one event is written, and passes it to whatever has been plugged in.
#include "hook_maps.bpf.h"

const volatile struct hooked_event settings;

SEC("perf_event")
int on_sample(void *context)
{
	struct hooked_event *current = bpf_map_lookup_elem(&hooked_event, &(__u32){ 0 });

	if (current)
		*current = (struct hooked_event){ settings.index, settings.may_be_walked,
						  settings.excludes_kernel,
						  settings.has_kernel_chain };
	bpf_tail_call(context, &hooked, HOOK_PYTHON);
	bpf_tail_call(context, &hooked, HOOK_WALK);
	return SAMPLE_GOES_ON;
}
