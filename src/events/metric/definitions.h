// The metrics that a machine has: those of metrics.ini, and the user's own.
#pragma once

#include "host/machine.h"

struct metric_definitions {
	// By their keys in lower case: "NAME", "NAME.unit", "NAME.about" and "@GROUP".
	GHashTable *texts;
	GPtrArray *names; // Of metrics and groups, as they were written, in order.
	char **traits;	  // What the titles of sections can ask of the machine.
};

struct metric_definitions metric_definitions_of(const struct machine *machine);
void metric_definitions_clear(struct metric_definitions *definitions);

// Later ones replace earlier ones of the same name.
struct error *metric_definitions_read(struct metric_definitions *definitions, const char *text);
void metric_definitions_set(struct metric_definitions *definitions, const char *key,
			    const char *text);

// NULL if there is none.
const char *metric_definitions_get(const struct metric_definitions *definitions, const char *before,
				   const char *name, const char *after);
