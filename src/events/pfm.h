// The vendors' own event names, through libpfm4. Its header clashes with the kernel's, so no type
// of either appears here. libpfm4 keeps global state: use these from one thread.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct pfm_encoding {
	uint32_t type;
	uint64_t config, config1, config2;
	unsigned int precise;
	bool exclude_user, exclude_kernel;
};

enum pfm_outcome {
	PFM_OUTCOME_FOUND,
	PFM_OUTCOME_UNKNOWN,
	PFM_OUTCOME_INVALID
};

bool pfm_is_built_in(void);

// `prefix` picks another machine's PMU, such as "skl"; NULL takes this machine's. For a known
// event with a bad unit mask or attribute, *why is libpfm4's complaint.
enum pfm_outcome pfm_encode(const char *prefix, const char *name, struct pfm_encoding *ret,
			    const char **why);

typedef void pfm_visitor(const char *name, const char *description, void *context);
// Visits each event of the core PMU, once per unit mask.
void pfm_visit_events(const char *prefix, pfm_visitor *visit, void *context);
