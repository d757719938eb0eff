// The kernel's tracepoints and their formats.
#pragma once

#include <glib.h>

#include "host/machine.h"

struct tracefs;

// Finds tracefs. Where it is not mounted and we may mount it, the mount is private to the handle
// and leaves the machine as it was.
struct error *tracefs_open(const struct machine *machine, struct tracefs **ret);
void tracefs_close(struct tracefs *tracefs);

DEFINE_CLEANUP(struct tracefs, tracefs_close)

// The folder that holds events/ and printk_formats; valid until the handle is closed.
const char *tracefs_root(const struct tracefs *tracefs);

// The sorted "system:name" of each tracepoint that matches both wildcards. Free with g_strfreev().
char **tracefs_match(const struct tracefs *tracefs, const char *system, const char *name);
// The id of "system:name", or -1.
int64_t tracefs_id(const struct tracefs *tracefs, const char *tracepoint);
