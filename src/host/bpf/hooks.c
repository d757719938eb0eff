#include "host/bpf/hooks.h"

#include <string.h>
#include <sys/utsname.h>

enum {
	SMALLEST_RING = 1 << 20,
	LARGEST_RING = 128 << 20,
};

struct error *hooks_add(struct hooks *hooks, struct hooked_event event, int cpu_count)
{
	const struct map_size sizes[] = { { "sample_outputs", cpu_count * HOOKS_MOST_EVENTS },
					  { 0 } };

	if (hooks->count == HOOKS_MOST_EVENTS)
		return error_new("there are more than %d events", HOOKS_MOST_EVENTS);
	event.place = (uint8_t)hooks->count;
	struct error *err =
		programs_load(&(struct programs_request){ PROGRAMS_OF_HOOK, &event, sizeof(event),
							  sizes, *hooks->stubs },
			      &hooks->stubs[hooks->count]);

	if (!err)
		hooks->events[hooks->count++] = event;
	return err;
}

// The count if it has none.
static size_t place_of(const struct hooks *hooks, size_t event)
{
	size_t place = 0;

	while (place < hooks->count && hooks->events[place].index != event)
		place++;
	return place;
}

int hooks_stub_of(const struct hooks *hooks, size_t event)
{
	size_t place = place_of(hooks, event);

	return place < hooks->count ? programs_descriptor(hooks->stubs[place], "on_sample") : -1;
}

int hooks_set_output(const struct hooks *hooks, size_t event, int cpu, int fd)
{
	uint32_t slot = (uint32_t)(cpu * HOOKS_MOST_EVENTS) + (uint32_t)place_of(hooks, event);

	return programs_map_set(*hooks->stubs, "sample_outputs", &slot, &fd);
}

uint64_t hooks_take_unwritten(struct hooks *hooks, size_t event)
{
	uint32_t place = (uint32_t)place_of(hooks, event);

	if (place == hooks->count)
		return 0;
	uint64_t before = hooks->unwritten[place];

	programs_map_get(*hooks->stubs, "unwritten", &place, &hooks->unwritten[place]);
	return hooks->unwritten[place] - before;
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
