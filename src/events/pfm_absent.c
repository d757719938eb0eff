// Takes the place of pfm.c in a build without libpfm4.
#include "events/pfm.h"

bool pfm_is_built_in(void)
{
	return false;
}

enum pfm_outcome pfm_encode(const char *prefix, const char *name, struct pfm_encoding *ret,
			    const char **why)
{
	return PFM_OUTCOME_UNKNOWN;
}

void pfm_visit_events(const char *prefix, pfm_visitor *visit, void *context)
{
}
