// Files of metrics, and their formulas.
#include "events/metric/definitions.h"
#include "events/metric/formula.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
	AUTO(metric_definitions_clear)
	struct metric_definitions all =
		metric_definitions_of(&(struct machine){ .sysfs = (char *)"/nonexistent" });

	error_free(metric_definitions_read(&all, text));
	metric_definitions_set(&all, "whole", text);
	for (guint i = 0; i < all.names->len; i++) {
		AUTO(formula_clear) struct formula formula;
		struct error *err =
			formula_compile(metric_definitions_get(&all, "", all.names->pdata[i], ""),
					all.texts, &formula);
		g_autofree double *counts = g_new0(double, formula.events->len + 1);

		if (!err)
			formula_value(&formula, counts, 1);
		error_free(err);
	}
	return 0;
}
