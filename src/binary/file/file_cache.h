// What a recorder may spend on keeping files reachable: a share of its descriptors, and one
// unlinked temporary file that holds private copies. Thread-safe.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct file_cache;

struct file_cache *file_cache_create(void);
void file_cache_destroy(struct file_cache *file_cache); // Accepts NULL.

// Counts one more open descriptor against the share; false if that is used up.
bool file_cache_claim_descriptor(struct file_cache *file_cache);
void file_cache_release_descriptor(struct file_cache *file_cache);

// Copies part of a file, and tells where the copy is. False if there is no room or the file shrank.
bool file_cache_copy(struct file_cache *file_cache, int fd, uint64_t offset, uint64_t size,
		     uint64_t *position);
bool file_cache_read(struct file_cache *file_cache, uint64_t position, void *buffer, size_t size);

// Reads exactly `size` bytes.
bool read_exactly(int fd, uint64_t offset, void *buffer, size_t size);
