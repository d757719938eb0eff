#include "present/counts/format.h"

#include <math.h>
#include <string.h>

struct figure figure_of(double value, int decimals, bool group_digits)
{
	struct figure figure = { 0 };
	char plain[sizeof(figure.text) * 2 / 3];
	size_t length = 0, sign, point;

	g_snprintf(plain, sizeof(plain), "%.*f", decimals, value);
	sign = plain[0] == '-';
	point = strcspn(plain, ".");
	for (size_t i = 0; plain[i]; i++) {
		if (group_digits && i > sign && i < point && (point - i) % 3 == 0)
			figure.text[length++] = ',';
		figure.text[length++] = plain[i];
	}
	return figure;
}

int row_decimals(const struct count_row *row)
{
	return *row->unit && !g_str_equal(row->unit, "ns") && !g_str_equal(row->unit, "bytes") ? 2 :
												 0;
}

struct figure row_figure(const struct count_row *row, int decimals, bool group_digits)
{
	if (row->state == ROW_NOT_SUPPORTED)
		return (struct figure){ "<not supported>" };
	if (row->state == ROW_NOT_COUNTED)
		return (struct figure){ "<not counted>" };
	return figure_of(row->summary.mean, decimals, group_digits);
}

const char *part_name(enum part part)
{
	static const char *const names[PARTS] = {
		[PART_TASK] = "task",
		[PART_IDLE] = "idle",
		[PART_HARDIRQ] = "hardirq",
		[PART_SOFTIRQ] = "softirq",
		[PART_TASKLET] = "tasklet",
		[PART_NMI] = "nmi",
		[PART_ENTRY] = "entry-estimate",
	};

	return names[part];
}

char *kept_contexts(unsigned int parts)
{
	GString *list = g_string_new(NULL);

	for (int part = 0; part < PART_ENTRY; part++)
		if (parts & PART_BIT(part))
			g_string_append_printf(list, "%s%s", list->len ? "," : "", part_name(part));
	return g_string_free(list, false);
}

const char *aggregation_name(enum aggregation aggregation)
{
	static const char *const names[] = {
		[AGGREGATE_CPU] = "cpu",   [AGGREGATE_CORE] = "core",
		[AGGREGATE_DIE] = "die",   [AGGREGATE_SOCKET] = "socket",
		[AGGREGATE_NODE] = "node", [AGGREGATE_THREAD] = "thread",
	};

	return names[aggregation];
}

bool aggregation_has_cpu_count(enum aggregation aggregation)
{
	return aggregation >= AGGREGATE_CORE && aggregation <= AGGREGATE_NODE;
}

const char *place_prefix(enum aggregation aggregation)
{
	return aggregation == AGGREGATE_CPU ? "CPU" : "";
}

json_t *json_number_or_null(double value)
{
	return isfinite(value) ? json_real(value) : json_null();
}

void set_number(json_t *object, const char *name, double value)
{
	json_object_set_new(object, name, json_number_or_null(value));
}

// Scripts cut perf's lines at " : ". The names are ours, and need no quoting.
void print_json_line(json_t *object, FILE *out)
{
	const char *name, *before = "{";
	json_t *value;

	json_object_foreach(object, name, value)
	{
		fprintf(out, "%s\"%s\" : ", before, name);
		json_dumpf(value, out, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
		before = ", ";
	}
	fputs("}\n", out);
}

char *metric_title(const struct chosen_metric *metric)
{
	return g_strconcat(metric->unit, *metric->unit ? "  " : "", metric->name, NULL);
}

// Rates have no column, as in perf: their unit changes with their size.
static char *derived_title(const struct count_row *row)
{
	const char *unit = row->metric.unit;

	if (!unit || strchr(unit, '/'))
		return NULL;
	return row->metric.is_percentage ? g_strconcat(row->name, " ", unit, NULL) : g_strdup(unit);
}

// Takes over the title. It is added if `values` is NULL.
static void place_metric(GPtrArray *titles, char *title, double *values, double value)
{
	guint column;

	if (title && g_ptr_array_find_with_equal_func(titles, title, g_str_equal, &column)) {
		if (values)
			values[column] = value;
	} else if (title && !values) {
		g_ptr_array_add(titles, TAKE(title));
	}
	g_free(title);
}

static void place_metrics(const struct count_table *table, GPtrArray *titles, double *values)
{
	vec_for_each(row, &table->metrics)
		place_metric(titles, metric_title(row->metric),
			     values ? values + row->cell * titles->len : NULL,
			     row->summary.count ? row->summary.mean : NAN);
	vec_for_each(row, &table->rows) {
		if (!table->metrics.count)
			place_metric(titles, derived_title(row),
				     values ? values + row->cell * titles->len : NULL,
				     row->metric.value);
	}
}

GPtrArray *metric_titles(const struct count_table *table)
{
	GPtrArray *titles = g_ptr_array_new_with_free_func(g_free);

	place_metrics(table, titles, NULL);
	return titles;
}

double *metric_values(const struct count_table *table, const GPtrArray *titles)
{
	size_t count = table->layout->cell_count * titles->len;
	double *values = g_new(double, count + 1);

	for (size_t i = 0; i < count; i++)
		values[i] = NAN;
	place_metrics(table, (GPtrArray *)titles, values);
	return values;
}
