#include "events/pfm.h"

#include <perfmon/pfmlib_perf_event.h>

// The environment is libpfm4's only switch for encoding events of a CPU other than this one.
static bool start_library(void)
{
	static const char variable[] = "LIBPFM_ENCODE_INACTIVE";
	bool was_set = g_getenv(variable) != NULL;
	g_setenv(variable, "1", FALSE);
	bool started = pfm_initialize() == PFM_SUCCESS;
	if (!was_set)
		g_unsetenv(variable);
	return started;
}

bool pfm_is_built_in(void)
{
	return true;
}

enum pfm_outcome pfm_encode(const char *prefix, const char *name, struct pfm_encoding *ret,
			    const char **why)
{
	if (!start_library())
		return PFM_OUTCOME_UNKNOWN;
	g_autofree char *full = prefix && !strstr(name, "::") ?
					g_strconcat(prefix, "::", name, NULL) :
					g_strdup(name);
	struct perf_event_attr attr = { 0 };
	pfm_perf_encode_arg_t argument = { .attr = &attr, .size = sizeof(argument) };
	int status = pfm_get_os_event_encoding(full, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT_EXT,
					       &argument);
	if (status == PFM_ERR_NOTFOUND || status == PFM_ERR_INVAL)
		return PFM_OUTCOME_UNKNOWN;
	if (status != PFM_SUCCESS) {
		*why = pfm_strerror(status);
		return PFM_OUTCOME_INVALID;
	}
	*ret = (struct pfm_encoding){
		.type = attr.type,
		.config = attr.config,
		.config1 = attr.config1,
		.config2 = attr.config2,
		.precise = attr.precise_ip,
		.exclude_user = attr.exclude_user,
		.exclude_kernel = attr.exclude_kernel,
	};
	return PFM_OUTCOME_FOUND;
}

static void visit_event(int index, pfm_visitor *visit, void *context)
{
	pfm_event_info_t event = { .size = sizeof(event) };
	if (pfm_get_event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS)
		return;
	bool has_masks = false;
	for (int i = 0; i < event.nattrs; i++) {
		pfm_event_attr_info_t mask = { .size = sizeof(mask) };
		if (pfm_get_event_attr_info(index, i, PFM_OS_NONE, &mask) != PFM_SUCCESS ||
		    mask.type != PFM_ATTR_UMASK)
			continue;
		g_autofree char *name = g_strconcat(event.name, ".", mask.name, NULL);
		visit(name, mask.desc, context);
		has_masks = true;
	}
	if (!has_masks)
		visit(event.name, event.desc, context);
}

void pfm_visit_events(const char *prefix, pfm_visitor *visit, void *context)
{
	if (!start_library())
		return;
	for (int id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++) {
		pfm_pmu_info_t pmu = { .size = sizeof(pmu) };
		if (pfm_get_pmu_info((pfm_pmu_t)id, &pmu) != PFM_SUCCESS ||
		    pmu.type != PFM_PMU_TYPE_CORE ||
		    !(prefix ? g_str_equal(pmu.name, prefix) : pmu.is_present))
			continue;
		for (int index = pmu.first_event; index != -1; index = pfm_get_event_next(index))
			visit_event(index, visit, context);
	}
}
