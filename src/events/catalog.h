// Every event that a machine can name: what `list` prints and suggestions are drawn from.
#pragma once

#include "base/vec.h"
#include "host/host.h"
#include "host/machine.h"

enum event_kind {
	KIND_HARDWARE,
	KIND_SOFTWARE,
	KIND_CACHE,
	KIND_PMU,
	KIND_SET,
	KIND_VENDOR, // libpfm4's names.
	KIND_TRACEPOINT,
	KIND_METRIC, // For -M, and only on request.
	KIND_USDT,   // Only of a binary that is named.
	KIND_COUNT,
};

#define ALL_EVENT_KINDS ((1U << KIND_METRIC) - 1)

struct catalog_entry {
	enum event_kind kind;
	char *name;
	char *alias;	   // Or NULL.
	char *description; // Or NULL.
	bool available;	   // False for a generic event or a set that this machine lacks.
	bool is_pattern;   // Shows a form, such as a PMU's terms, and names no event.
};

typedef VEC(struct catalog_entry) catalog_entry_list;

void catalog_entry_clear(struct catalog_entry *entry);

struct catalog {
	catalog_entry_list entries;    // In order of kind.
	struct error *tracefs_failure; // Why there are no tracepoints, or NULL.
};

// `kinds` has a bit for each kind wanted. With a host, generic events are probed.
struct catalog *catalog_create(const struct machine *machine, struct host *host,
			       unsigned int kinds);
void catalog_destroy(struct catalog *catalog);

DEFINE_CLEANUP(struct catalog, catalog_destroy)

// The usable entries that any of the NULL-terminated words selects, or all without a word. A word
// is a kind such as "hw", a wildcard, or a part of a name.
struct error *catalog_search(const struct machine *machine, struct host *host, char *const *words,
			     struct catalog **ret);

// Adds the USDT probes of a binary.
struct error *catalog_add_usdt(struct catalog *catalog, const char *binary);

// The name nearest to a misspelt one, or NULL. The caller frees it.
char *catalog_suggest(const struct machine *machine, const char *misspelt);
// Whether libpfm4 has a table for the machine; *prefix is then what pfm_encode() takes.
bool machine_pfm_prefix(const struct machine *machine, const char **prefix);
