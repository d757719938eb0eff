#include "binary/file/file_cache.h"

#include "base/lock_guard.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
	MAX_DESCRIPTORS = 512,
	COPY_BLOCK = 128 << 10
};
#define MAX_COPIED (UINT64_C(1) << 30)

struct file_cache {
	pthread_mutex_t lock;
	size_t spare_descriptors;
	int fd; // Created by the first copy.
	uint64_t used, room;
};

static uint64_t soft_limit(int resource)
{
	struct rlimit limit;

	return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : 0;
}

struct file_cache *file_cache_create(void)
{
	struct file_cache *file_cache = g_new0(struct file_cache, 1);

	pthread_mutex_init(&file_cache->lock, NULL);
	file_cache->spare_descriptors = MIN(soft_limit(RLIMIT_NOFILE) / 4, MAX_DESCRIPTORS);
	// Writing past the file size limit would raise SIGXFSZ.
	file_cache->room = MIN(soft_limit(RLIMIT_FSIZE), MAX_COPIED);
	file_cache->fd = -1;
	return file_cache;
}

void file_cache_destroy(struct file_cache *file_cache)
{
	if (!file_cache)
		return;
	if (file_cache->fd >= 0)
		close(file_cache->fd);
	pthread_mutex_destroy(&file_cache->lock);
	g_free(file_cache);
}

bool file_cache_claim_descriptor(struct file_cache *file_cache)
{
	LOCK_GUARD(&file_cache->lock);
	bool spare = file_cache->spare_descriptors > 0;
	file_cache->spare_descriptors -= spare;
	return spare;
}

void file_cache_release_descriptor(struct file_cache *file_cache)
{
	LOCK_GUARD(&file_cache->lock);
	file_cache->spare_descriptors++;
}

static bool reserve(struct file_cache *file_cache, uint64_t size, uint64_t *position)
{
	LOCK_GUARD(&file_cache->lock);
	if (file_cache->fd < 0)
		file_cache->fd = open(g_get_tmp_dir(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);

	bool fits = file_cache->fd >= 0 && size <= file_cache->room - file_cache->used;
	*position = file_cache->used;
	if (fits)
		file_cache->used += size;
	return fits;
}

bool file_cache_copy(struct file_cache *file_cache, int fd, uint64_t offset, uint64_t size,
		     uint64_t *position)
{
	if (!reserve(file_cache, size, position))
		return false;

	g_autofree void *block = g_malloc(MIN(size, COPY_BLOCK));
	for (uint64_t done = 0; done < size; done += COPY_BLOCK) {
		size_t part = MIN(size - done, COPY_BLOCK);

		if (!read_exactly(fd, offset + done, block, part) ||
		    pwrite(file_cache->fd, block, part, (off_t)(*position + done)) != (ssize_t)part)
			return false;
	}
	return true;
}

bool file_cache_read(struct file_cache *file_cache, uint64_t position, void *buffer, size_t size)
{
	return read_exactly(file_cache->fd, position, buffer, size);
}

bool read_exactly(int fd, uint64_t offset, void *buffer, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = pread(fd, (char *)buffer + done, size - done, (off_t)(offset + done));

		if (got > 0)
			done += (size_t)got;
		else if (got == 0 || errno != EINTR)
			return false;
	}
	return true;
}
