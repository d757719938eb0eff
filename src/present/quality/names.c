// Code without a name.
#include "present/quality/findings.h"

static void find_unnamed(struct findings *findings)
{
	const struct profile *profile = findings->profile;
	g_autofree uint64_t *by_dso = g_new0(uint64_t, profile->dsos.count + 1);
	uint64_t unnamed = 0;
	uint32_t worst = 0;

	for (uint32_t frame = 0; frame < profile->frames.count; frame++) {
		const struct profile_function *function = profile_function_of(profile, frame);

		if (function->naming != NAMED_BY_RANGE && function->naming != NAMED_BY_ADDRESS)
			continue;
		unnamed += findings->view->leaf_samples[frame];
		by_dso[function->dso] += findings->view->leaf_samples[frame];
		if (by_dso[function->dso] > by_dso[worst])
			worst = function->dso;
	}
	if (!unnamed)
		return;
	const struct profile_dso *dso = &profile->dsos.items[worst];

	findings_add(findings, FINDING_DOUBT, percent_of(unnamed, findings->kept),
		     "%s unnamed (%s in %s: %s)", share_text(unnamed, findings->kept).text,
		     by_dso[worst] == unnamed ? "all" :
						share_text(by_dso[worst], findings->kept).text,
		     dso->name, profile_why_unnamed(dso));
}

void check_names(struct findings *findings)
{
	find_unnamed(findings);
}
