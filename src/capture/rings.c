#include "capture/rings.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
	UNSAMPLED_RING_SIZE = 256 * 1024
};

struct cpu_ring {
	struct ring ring;
	int number;
	// The first maps the ring and the others write into it. All are woken alike, but one whose
	// thread has ended always polls as hung up, so we wait on the first that has not.
	fd_list fds;
	size_t polled;
	fd_list unpolled; // Those of the whole CPU among those of threads: they would never hang
			  // up.
};

struct rings {
	struct host *host;
	struct cpu_ring *cpus;
	size_t count;
	struct pollfd *polls; // One for each ring, and then the interruption.
	int interruption;
	atomic_size_t abandoned;
};

static int fd_at(const struct cpu_ring *cpu, size_t index)
{
	return index < cpu->fds.count ? cpu->fds.items[index] : -1;
}

static void group_by_cpu(struct rings *rings, const struct descriptor *descriptors, size_t count)
{
	g_autofree struct cpu_ring **by_cpu = g_new0(struct cpu_ring *, CPU_LIST_MAX);

	bool has_threads = false;

	for (size_t i = 0; i < count; i++)
		has_threads |= descriptors[i].thread >= 0;
	rings->cpus = g_new0(struct cpu_ring, MIN(count, CPU_LIST_MAX));
	for (size_t i = 0; i < count; i++) {
		struct cpu_ring **cpu = &by_cpu[descriptors[i].cpu];

		if (!*cpu) {
			*cpu = &rings->cpus[rings->count++];
			(*cpu)->number = descriptors[i].cpu;
		}
		fd_list *fds =
			has_threads && descriptors[i].thread < 0 ? &(*cpu)->unpolled : &(*cpu)->fds;

		vec_push(fds, descriptors[i].fd);
	}
	// The threads' events may be on other CPUs only.
	for (struct cpu_ring *cpu = rings->cpus; cpu < rings->cpus + rings->count; cpu++) {
		if (!cpu->fds.count)
			vec_push(&cpu->fds, cpu->unpolled.items[--cpu->unpolled.count]);
	}
}

static void unmap_all(struct rings *rings)
{
	for (size_t i = 0; i < rings->count; i++) {
		struct ring *ring = &rings->cpus[i].ring;

		if (ring->control)
			rings->host->unmap_ring(rings->host, ring->control,
						ring->size + getpagesize());
		ring->control = NULL;
	}
}

// Returns 0 or an errno.
static int map_all(struct rings *rings, struct ring_sizes sizes)
{
	for (size_t i = 0; i < rings->count; i++) {
		bool sampled = !sizes.sampled || cpu_list_has(sizes.sampled, rings->cpus[i].number);
		size_t size = sampled ? sizes.size : MIN(sizes.size, UNSAMPLED_RING_SIZE);
		void *mapping;
		int result = rings->host->map_ring(rings->host, fd_at(&rings->cpus[i], 0),
						   size + getpagesize(), &mapping);
		if (result < 0) {
			unmap_all(rings);
			return -result;
		}
		ring_init(&rings->cpus[i].ring, mapping, size);
	}
	return 0;
}

static struct error *map_rings(struct rings *rings, struct ring_sizes sizes)
{
	int cause = map_all(rings, sizes);

	return cause ? error_os(cause, "lock %zu KB of memory for each of %zu rings",
				sizes.size / 1024, rings->count) :
		       NULL;
}

static struct error *share_rings(struct rings *rings)
{
	for (struct cpu_ring *cpu = rings->cpus; cpu < rings->cpus + rings->count; cpu++) {
		for (size_t i = 1; i < cpu->fds.count + cpu->unpolled.count; i++) {
			int fd = i < cpu->fds.count ? fd_at(cpu, i) :
						      cpu->unpolled.items[i - cpu->fds.count];
			int result = rings->host->control_event(
				rings->host, fd, PERF_EVENT_IOC_SET_OUTPUT, fd_at(cpu, 0));
			if (result < 0)
				return error_os(-result, "let the events of a CPU share one ring");
		}
	}
	return NULL;
}

struct error *rings_create(struct host *host, const struct descriptor *descriptors, size_t count,
			   struct ring_sizes sizes, struct rings **ret)
{
	int interruption = eventfd(0, EFD_CLOEXEC);

	if (interruption < 0)
		return error_os(errno, "prepare to wait for samples");

	struct rings *rings = g_new(struct rings, 1);
	*rings = (struct rings){ .host = host, .interruption = interruption };
	group_by_cpu(rings, descriptors, count);
	rings->polls = g_new(struct pollfd, rings->count + 1);
	for (size_t i = 0; i <= rings->count; i++)
		rings->polls[i] = (struct pollfd){
			.fd = i < rings->count ? fd_at(&rings->cpus[i], 0) : interruption,
			.events = POLLIN,
		};

	struct error *err = map_rings(rings, sizes) ?: share_rings(rings);
	if (err)
		rings_destroy(rings);
	else
		*ret = rings;
	return err;
}

void rings_destroy(struct rings *rings)
{
	if (!rings)
		return;
	unmap_all(rings);
	for (size_t i = 0; i < rings->count; i++) {
		vec_free(&rings->cpus[i].fds);
		vec_free(&rings->cpus[i].unpolled);
	}
	close(rings->interruption);
	g_free(rings->cpus);
	g_free(rings->polls);
	g_free(rings);
}

size_t rings_count(const struct rings *rings)
{
	return rings->count;
}

struct ring *rings_at(struct rings *rings, size_t index)
{
	return &rings->cpus[index].ring;
}

int rings_cpu(const struct rings *rings, size_t index)
{
	return rings->cpus[index].number;
}

bool rings_wait(struct rings *rings, int timeout_ms)
{
	if (poll(rings->polls, rings->count + 1, timeout_ms) <= 0)
		return true;
	for (size_t i = 0; i < rings->count; i++) {
		if (!(rings->polls[i].revents & (POLLHUP | POLLERR | POLLNVAL)))
			continue;
		rings->polls[i].fd = fd_at(&rings->cpus[i], ++rings->cpus[i].polled);
		rings->abandoned += rings->polls[i].fd < 0;
	}
	return !rings->polls[rings->count].revents;
}

void rings_interrupt(struct rings *rings)
{
	eventfd_write(rings->interruption, 1);
}

bool rings_abandoned(const struct rings *rings)
{
	return rings->abandoned == rings->count;
}
