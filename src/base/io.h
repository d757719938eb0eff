#pragma once

#include <errno.h>
#include <time.h>
#include <unistd.h>

#include "base/macros.h"

#ifndef TEMP_FAILURE_RETRY // Only glibc has it.
#define TEMP_FAILURE_RETRY(call)                                 \
	({                                                       \
		long result_;                                    \
		while ((result_ = (call)) < 0 && errno == EINTR) \
			continue;                                \
		result_;                                         \
	})
#endif

// Returns 0 or an errno.
int write_all(int fd, const void *bytes, size_t size);

// For AUTO(closep) int fd = -1.
static inline void closep(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

static inline uint64_t clock_ns(clockid_t clock)
{
	struct timespec now = { 0 };

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * NSEC_PER_SEC + (uint64_t)now.tv_nsec;
}
