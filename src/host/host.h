// The one door to the kernel's performance events. Everything that opens, controls, reads or maps
// an event goes through this table, so that tests can put a simulated PMU in the kernel's place.
#pragma once

#include <linux/perf_event.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/macros.h"

// Operations return a negative errno on failure and may be called from several threads at once.
// Descriptors are real and pollable, but only these operations may read, map or close them.
struct host {
	// perf_event_open(2), always close-on-exec. Returns the descriptor.
	int (*open_event)(struct host *host, const struct perf_event_attr *attr, pid_t pid, int cpu,
			  int group_fd, unsigned long flags);
	// One of the PERF_EVENT_IOC_* requests.
	int (*control_event)(struct host *host, int fd, unsigned long request, uintptr_t argument);
	// Returns the number of bytes read.
	ssize_t (*read_event)(struct host *host, int fd, void *buffer, size_t size);
	// Maps the control page and the ring, writable: `size` is 1 + 2^n pages.
	int (*map_ring)(struct host *host, int fd, size_t size, void **ret);
	void (*unmap_ring)(struct host *host, void *ring, size_t size);
	void (*close_event)(struct host *host, int fd);
	void (*destroy)(struct host *host);
};

// The running kernel.
struct host *host_create(void);

static inline void host_destroy(struct host *host)
{
	if (host)
		host->destroy(host);
}

DEFINE_CLEANUP(struct host, host_destroy)
