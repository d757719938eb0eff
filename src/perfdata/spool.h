// Collects bytes that are needed all at once: in memory, and past a limit in an unlinked file.
#pragma once

#include <glib.h>
#include <stdio.h>

#include "base/error.h"

struct error *map_file(int fd, const char *path, GBytes **ret);

// A zeroed one is empty.
struct spool {
	GByteArray *bytes;
	FILE *file;
};

struct error *spool_write(struct spool *spool, const void *bytes, size_t size);
struct error *spool_finish(struct spool *spool, GBytes **ret);
void spool_clear(struct spool *spool);
