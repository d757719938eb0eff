// The bytes of a file as they were when we verified it, or nothing.
//
// Files are read and never mapped, because a mapped file that somebody truncates raises SIGBUS.
// Every read of a file that others can write checks afterwards that it has not changed.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

struct file_cache;

struct file_stamp {
	uint64_t size;
	uint64_t modified; // Nanoseconds since 1970.
};

struct content {
	char *path; // NULL for memory.
	struct stat status;
	GBytes *memory;
	int fd;			       // -1 once copied or let go.
	struct file_cache *file_cache; // Set if it holds the copy at `position`, or counts `fd`.
	uint64_t position;
	bool changed; // A read failed because the file is no longer what it was.
};

void content_init_file(struct content *content, int fd, const char *path,
		       const struct stat *status);
void content_init_memory(struct content *content, GBytes *memory); // Both take over their source.
void content_clear(struct content *content);

// Decides how the bytes are reached from now on: by a private copy or the descriptor where a file
// cache allows it, and otherwise by the path. `file cache` may be NULL.
void content_settle(struct content *content, struct file_cache *file_cache);

bool content_read(struct content *content, uint64_t offset, void *buffer, size_t size);

static inline uint64_t content_size(const struct content *content)
{
	return (uint64_t)content->status.st_size;
}

struct file_stamp file_stamp_of(const struct stat *status);
bool file_stamp_equal(struct file_stamp a, struct file_stamp b);

// The wall-clock time, as in a stamp, of a past reading of another clock, and the reverse.
uint64_t wall_time_of(clockid_t clock, uint64_t time);
uint64_t clock_time_of(clockid_t clock, uint64_t wall_time);

// Whether a path lies where package managers install files.
bool path_is_installed(const char *path);
