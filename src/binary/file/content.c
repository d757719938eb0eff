#include "binary/file/content.h"

#include "base/io.h"
#include "binary/file/access.h"
#include "binary/file/file_cache.h"

#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
	MAX_COPIED_FILE = 64 << 20,
	RECENT_SECONDS = 3600
};

static uint64_t wall_lead_over(clockid_t clock)
{
	uint64_t other = clock_ns(clock);

	return clock_ns(CLOCK_REALTIME) - other;
}

uint64_t wall_time_of(clockid_t clock, uint64_t time)
{
	return time + wall_lead_over(clock);
}

uint64_t clock_time_of(clockid_t clock, uint64_t wall_time)
{
	return wall_time - wall_lead_over(clock);
}

struct file_stamp file_stamp_of(const struct stat *status)
{
	return (struct file_stamp){ (uint64_t)status->st_size,
				    (uint64_t)status->st_mtim.tv_sec * NSEC_PER_SEC +
					    (uint64_t)status->st_mtim.tv_nsec };
}

bool file_stamp_equal(struct file_stamp a, struct file_stamp b)
{
	return a.size == b.size && a.modified == b.modified;
}

bool path_is_installed(const char *path)
{
	static const char *const places[] = { "/usr/", "/lib", "/bin/", "/sbin/", "/nix/store/" };

	for (size_t i = 0; i < G_N_ELEMENTS(places); i++)
		if (g_str_has_prefix(path, places[i]))
			return !g_str_has_prefix(path, "/usr/local/");
	return false;
}

void content_init_file(struct content *content, int fd, const char *path, const struct stat *status)
{
	*content = (struct content){ .fd = fd, .path = g_strdup(path), .status = *status };
}

void content_init_memory(struct content *content, GBytes *memory)
{
	*content = (struct content){ .fd = -1, .memory = memory };
	content->status.st_size = (off_t)g_bytes_get_size(memory);
}

static void close_descriptor(struct content *content)
{
	if (content->fd >= 0)
		close(content->fd);
	content->fd = -1;
}

void content_clear(struct content *content)
{
	if (content->fd >= 0 && content->file_cache)
		file_cache_release_descriptor(content->file_cache);
	close_descriptor(content);
	g_clear_pointer(&content->memory, g_bytes_unref);
	g_clear_pointer(&content->path, g_free);
}

static bool is_unchanged(const struct content *content, int fd)
{
	struct stat now;

	return fstat(fd, &now) == 0 && now.st_dev == content->status.st_dev &&
	       now.st_ino == content->status.st_ino &&
	       file_stamp_equal(file_stamp_of(&now), file_stamp_of(&content->status));
}

static bool take_copy(struct content *content, struct file_cache *file_cache)
{
	if (content_size(content) > MAX_COPIED_FILE ||
	    !file_cache_copy(file_cache, content->fd, 0, content_size(content),
			     &content->position) ||
	    !is_unchanged(content, content->fd))
		return false;
	close_descriptor(content);
	return true;
}

void content_settle(struct content *content, struct file_cache *file_cache)
{
	// Package managers replace a file by renaming, which a descriptor survives. Anything else
	// may be overwritten in place, which only a copy survives.
	bool stable = path_is_installed(content->path) &&
		      time(NULL) - content->status.st_mtime > RECENT_SECONDS;

	if (file_cache &&
	    ((!stable && take_copy(content, file_cache)) ||
	     file_cache_claim_descriptor(file_cache) || (stable && take_copy(content, file_cache))))
		content->file_cache = file_cache;
	else
		close_descriptor(content);
}

static bool read_shared_file(struct content *content, uint64_t offset, void *buffer, size_t size)
{
	struct stat status;
	// Our own rights are safe here: only the very file that was opened before is read.
	int fd = content->fd >= 0 ? content->fd :
				    access_open(&(struct access){ 0 }, content->path, &status);
	bool read = fd >= 0 && is_unchanged(content, fd) &&
		    read_exactly(fd, offset, buffer, size) && is_unchanged(content, fd);

	if (fd >= 0 && fd != content->fd)
		close(fd);
	content->changed |= !read;
	return read;
}

bool content_read(struct content *content, uint64_t offset, void *buffer, size_t size)
{
	if (offset > content_size(content) || size > content_size(content) - offset)
		return false;
	if (!size)
		return true;
	if (content->memory) {
		memcpy(buffer, (const char *)g_bytes_get_data(content->memory, NULL) + offset,
		       size);
		return true;
	}
	if (content->file_cache && content->fd < 0)
		return file_cache_read(content->file_cache, content->position + offset, buffer,
				       size);
	return read_shared_file(content, offset, buffer, size);
}
