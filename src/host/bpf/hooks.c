#include "host/bpf/hooks.h"

#include <string.h>
#include <sys/utsname.h>

enum {
	SMALLEST_RING = 1 << 20,
	LARGEST_RING = 128 << 20,
};

struct error *hooks_add(struct hooks *hooks, struct hooked_event event)
{
	if (hooks->count == HOOKS_MOST_EVENTS)
		return error_new("there are more than %d events", HOOKS_MOST_EVENTS);
	struct error *err =
		programs_load(&(struct programs_request){ PROGRAMS_OF_HOOK, &event, sizeof(event),
							  .shares_maps_of = *hooks->stubs },
			      &hooks->stubs[hooks->count]);

	if (!err)
		hooks->events[hooks->count++] = event;
	return err;
}

int hooks_stub_of(const struct hooks *hooks, size_t event)
{
	for (size_t i = 0; i < hooks->count; i++) {
		if (hooks->events[i].index == event)
			return programs_descriptor(hooks->stubs[i], "on_sample");
	}
	return -1;
}

struct error *hooks_plug_in(const struct hooks *hooks, enum hook_slot slot,
			    const struct programs *programs, const char *program)
{
	int status = programs_chain(*hooks->stubs, "hooked", slot, programs, program);

	return status ? error_os(-status, "put a BPF program in the way of the samples") : NULL;
}

void hooks_clear(struct hooks *hooks)
{
	while (hooks->count)
		programs_close(TAKE(hooks->stubs[--hooks->count]));
}

uint32_t hooks_ring_size(size_t cpu_count, size_t bytes_for_each)
{
	return 1U << g_bit_storage(CLAMP(cpu_count * bytes_for_each, SMALLEST_RING, LARGEST_RING) -
				   1);
}

bool hooks_can_loop(void)
{
	struct utsname system;

	uname(&system);
	return strverscmp(system.release, "5.17") >= 0;
}
