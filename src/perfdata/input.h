// A recording's bytes, wherever they come from: a mapped file, a folder of them, or a pipe.
#pragma once

#include <glib.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

struct input {
	GBytes *bytes; // Those that are at hand. They are replaced, and never changed.
	size_t used;   // Of those.
	bool is_heap;
	bool is_arriving; // A pipe has more.
	GQueue parts;	  // GBytes: the files of a folder that follow.
	uint64_t size;	  // Of all files, or what a pipe has sent.
	int64_t modified; // Seconds since the epoch; 0 for a pipe.

	int fd;
	struct sigaction on_interrupt;
};

// These start from a zeroed one, which needs input_close() even if they fail.
struct error *input_open(struct input *input, const char *path);
struct error *input_open_fd(struct input *input, int fd); // The descriptor stays the caller's.
void input_open_bytes(struct input *input, GBytes *bytes);
void input_close(struct input *input);

// Waits until so many unused bytes are at hand, or the pipe ends.
struct error *input_want(struct input *input, size_t size);
struct error *input_want_all(struct input *input);
// False if a pipe sends nothing before the deadline, on the monotonic clock.
bool input_await(const struct input *input, uint64_t deadline);
// Leaves only this part of the bytes at hand.
void input_narrow(struct input *input, size_t start, size_t size);
// Goes on to the folder's next file, if there is one.
bool input_next_part(struct input *input);

static inline size_t input_left(const struct input *input)
{
	return g_bytes_get_size(input->bytes) - input->used;
}

static inline const uint8_t *input_data(const struct input *input)
{
	return (const uint8_t *)(g_bytes_get_data(input->bytes, NULL) ?: "") + input->used;
}

// Fails, naming what the bytes are instead, unless they start like perf.data.
struct error *input_check_magic(const void *bytes, size_t size);
