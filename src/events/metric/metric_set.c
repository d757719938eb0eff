#include "events/metric/metric_set.h"

#include <glib/gstdio.h>
#include <math.h>

#include "base/text.h"
#include "events/cpu_model.h"
#include "events/metric/definitions.h"
#include "events/metric/grouping.h"

enum {
	MOST_METRICS = 256,
	LARGEST_FILE = 1 << 20,
};

struct chooser {
	struct metric_definitions definitions;
	const struct machine *machine;
	struct metric_set *set;
};

static struct error *refuse_name(const struct chooser *chooser, const char *name)
{
	const GPtrArray *names = chooser->definitions.names;
	g_autoptr(GString) all = g_string_new(NULL);
	struct near_miss near = { .word = name };

	if (!g_ascii_strncasecmp(name, "TopdownL", strlen("TopdownL")))
		return error_advise(
			error_new("no formulas for %s are known here (%s)", name,
				  machine_cpu_title(chooser->machine)),
			"'cleanperf list metric' shows what there is, and --metric-file adds more");
	for (guint i = 0; i < names->len; i++) {
		const char *known = (char *)names->pdata[i] + (*(char *)names->pdata[i] == '@');

		near_miss_offer(&near, known);
		g_string_append_printf(all, "%s%s", i ? ", " : "", known);
	}
	struct error *err = error_misuse("there is no metric '%s' for this machine", name);

	return near.best ? error_advise(err, "did you mean '%s'?", near.best) :
			   error_advise(err, "choose from %s, or write NAME=FORMULA", all->str);
}

static struct error *add_metric(struct chooser *chooser, const char *written)
{
	const struct metric_definitions *definitions = &chooser->definitions;
	bool has_perfs_prefix = g_str_has_prefix(written, "tma_") &&
				!metric_definitions_get(definitions, "", written, "");
	const char *name = written + (has_perfs_prefix ? strlen("tma_") : 0);
	const char *text = metric_definitions_get(definitions, "", name, "");
	struct metric_set *set = chooser->set;

	if (!text || g_str_has_suffix(name, ".unit") || g_str_has_suffix(name, ".about"))
		return refuse_name(chooser, written);
	vec_for_each(metric, &set->metrics) {
		if (!g_ascii_strcasecmp(metric->name, name))
			return NULL;
	}
	if (set->metrics.count == MOST_METRICS)
		return error_misuse("there are over %d metrics", MOST_METRICS);
	vec_push(&set->metrics,
		 (struct chosen_metric){
			 text_clean(name),
			 text_clean(metric_definitions_get(definitions, "", name, ".unit") ?: ""),
			 text_clean(metric_definitions_get(definitions, "", name, ".about") ?:
											      "") });
	struct formula *formula = &vec_last(&set->metrics)->formula;
	struct error *err = formula_compile(text, definitions->texts, formula);

	if (!err && !formula->events->len)
		err = error_new("it names no event");
	return error_wrap(err, "cannot use the metric '%s'", name);
}

// perf's IPC is one metric, so a metric goes before a group of its name.
static struct error *add_name(struct chooser *chooser, const char *name)
{
	const char *members = metric_definitions_get(&chooser->definitions, "@", name, "");
	g_auto(GStrv) names = g_strsplit_set(members ?: "", ", \t", -1);
	struct error *err = NULL;

	if (!members || metric_definitions_get(&chooser->definitions, "", name, ""))
		return add_metric(chooser, name);
	for (char **member = names; *member && !err; member++)
		err = **member ? add_metric(chooser, *member) : NULL;
	return err;
}

// The size of the list's first item, which a comma ends outside parentheses and quotes.
static size_t item_size(const char *list)
{
	size_t size = 0;
	int depth = 0;

	for (bool quoted = false; list[size] && (list[size] != ',' || quoted || depth > 0);
	     size++) {
		quoted ^= list[size] == '"';
		depth += quoted ? 0 : (list[size] == '(') - (list[size] == ')');
	}
	return size;
}

static struct error *add_list(struct chooser *chooser, const char *list)
{
	struct error *err = NULL;

	do {
		g_autofree char *item = g_strndup(list, item_size(list));
		char *formula = item + strcspn(item, "=\"");

		list += strlen(item);
		if (*formula == '=') {
			*formula = '\0';
			metric_definitions_set(&chooser->definitions, g_strstrip(item),
					       formula + 1);
		}
		err = add_name(chooser, g_strstrip(item));
	} while (!err && *list++);
	return err;
}

static struct error *add_file(struct chooser *chooser, const char *path, bool chooses_all)
{
	g_autoptr(GError) failure = NULL;
	g_autofree char *bytes = NULL;
	size_t size;
	GStatBuf status;

	if (!g_stat(path, &status) && (status.st_size > LARGEST_FILE || S_ISCHR(status.st_mode)))
		return error_new("%s is no text of at most 1 MiB", path);
	if (!g_file_get_contents(path, &bytes, &size, &failure))
		return error_new("%s", failure->message);
	if (!g_utf8_validate(bytes, (gssize)size, NULL))
		return error_advise(error_new("%s is not UTF-8 text", path), "save it as UTF-8");
	const char *text = bytes + (g_str_has_prefix(bytes, "\xef\xbb\xbf") ? 3 : 0);
	struct error *err = metric_definitions_read(&chooser->definitions, text);
	AUTO(metric_definitions_clear)
	struct metric_definitions own = metric_definitions_of(chooser->machine);

	g_hash_table_remove_all(own.texts);
	g_ptr_array_set_size(own.names, 0);
	err = err ?: metric_definitions_read(&own, text);
	if (!err && chooses_all && !own.names->len)
		err = error_new("it has no metric for this machine");
	for (guint i = 0; !err && chooses_all && i < own.names->len; i++)
		err = *(char *)own.names->pdata[i] == '@' ?
			      NULL :
			      add_metric(chooser, own.names->pdata[i]);
	return error_wrap(err, "%s", path);
}

struct error *metric_set_create(const struct metric_request *request, const struct machine *machine,
				struct metric_set *ret)
{
	if (metric_request_is_empty(request))
		return NULL;
	struct chooser chooser = { metric_definitions_of(machine), machine, ret };
	bool topdown = request->topdown || request->topdown_level;
	struct error *err =
		request->topdown_level > 2 ? error_misuse("--td-level must be 1 or 2") : NULL;

	if (!err && request->file)
		err = add_file(&chooser, request->file, !request->list && !topdown);
	if (!err && topdown)
		err = add_list(&chooser,
			       request->topdown_level == 2 ? "TopdownL1,TopdownL2" : "TopdownL1");
	if (!err && request->list)
		err = add_list(&chooser, request->list);
	if (!err && !ret->metrics.count)
		err = error_misuse("no metric is chosen");
	metric_definitions_clear(&chooser.definitions);
	return err ?: metrics_group_events(ret, machine);
}

void metric_set_clear(struct metric_set *set)
{
	vec_for_each(metric, &set->metrics) {
		g_free(metric->name);
		g_free(metric->unit);
		g_free(metric->about);
		g_free(metric->places);
		formula_clear(&metric->formula);
	}
	vec_free(&set->metrics);
	g_free(set->events);
}

// A written event may stand for several counters: the boxes of a unit, or the types of core.
static struct metric_input sum_of_origin(const struct plan *plan, const struct metric_input *inputs,
					 size_t origin)
{
	struct metric_input sum = { NAN, 100 };
	g_autofree bool *seen = g_new0(bool, plan->counter_count);

	for (const struct plan_event *event = plan->events;
	     event < plan->events + plan->event_count; event++) {
		const struct metric_input *input = &inputs[event->counter];

		if (event->origin != origin || !input->is_present || seen[event->counter])
			continue;
		seen[event->counter] = sum.is_present = true;
		if (!isnan(input->value)) {
			sum.value = input->value + (isnan(sum.value) ? 0 : sum.value);
			sum.running_percent = fmin(sum.running_percent, input->running_percent);
		}
	}
	return sum;
}

struct metric_input metric_evaluate(const struct metric_set *set,
				    const struct chosen_metric *metric, const struct plan *plan,
				    const struct metric_input *inputs, double seconds)
{
	g_autofree double *counts = g_new(double, metric->formula.events->len);
	struct metric_input result = { 0, 100, true };
	size_t last_origin = 0;

	for (size_t i = 0; i < plan->event_count; i++)
		last_origin = MAX(last_origin, plan->events[i].origin);
	for (guint i = 0; i < metric->formula.events->len; i++) {
		struct metric_input sum = sum_of_origin(
			plan, inputs, last_origin - set->event_count + 1 + metric->places[i]);

		counts[i] = sum.value;
		result.running_percent = fmin(result.running_percent, sum.running_percent);
		result.is_present &= sum.is_present;
	}
	result.value = formula_value(&metric->formula, counts, seconds) *
		       (g_str_equal(metric->unit, "%") ? 100 : 1);
	return result;
}

struct error *metric_set_check(const struct metric_set *set, const struct plan *plan)
{
	g_autofree struct metric_input *inputs =
		g_new0(struct metric_input, plan->counter_count + 1);
	const char *lacking = "";

	for (size_t i = 0; i < plan->event_count; i++) {
		inputs[plan->events[i].counter].is_present |= !plan->events[i].unsupported;
		lacking = plan->events[i].unsupported ? plan->events[i].name : lacking;
	}
	vec_for_each(metric, &set->metrics) {
		if (metric_evaluate(set, metric, plan, inputs, 1).is_present)
			return NULL;
	}
	return set->metrics.count ?
		       error_advise(
			       error_new(
				       "the metric '%s' needs events that cannot be counted here, such as %s",
				       set->metrics.items->name, lacking),
			       "'cleanperf doctor' shows what this machine lacks") :
		       NULL;
}
