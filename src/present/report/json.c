#include "present/report/json.h"

#include <math.h>

#include "base/json.h"
#include "present/summary.h"

static json_t *count(uint64_t value)
{
	return json_integer((json_int_t)MIN(value, INT64_MAX));
}

// Whole amounts read as integers.
static json_t *quantity(double value)
{
	if (!isfinite(value))
		return json_null();
	return value == floor(value) && fabs(value) < 0x1p53 ? json_integer((json_int_t)value) :
							       json_real(value);
}

static json_t *amount_object(struct amount amount)
{
	return json_pack("{so so}", "samples", count(amount.samples), "period",
			 count(amount.period));
}

static json_t *quality_object(const struct event_quality *quality, const struct view_event *viewed)
{
	const struct {
		const char *name;
		uint64_t value;
	} fields[] = {
		{ "lost", quality->lost },
		{ "collisions", quality->collisions },
		{ "throttled", quality->throttled },
		{ "skid", quality->skid },
		{ "exact_ip", quality->exact_ip },
		{ "fixed_ip", quality->fixed_ip },
		{ "truncated_stacks", quality->truncated_stacks },
		{ "recorded", quality->samples },
		{ "skipped", MIN(quality->skipped, quality->lost) },
		{ "lost_copies", quality->lost_copies },
		{ "bpf_filtered", quality->bpf_filtered },
		{ "throttled_ns", quality->throttled_ns },
		{ "skid_dropped", quality->skid_dropped },
		{ "skid_unplaced", quality->skid_unplaced },
		{ "shortened_stacks", quality->shortened_stacks },
		{ "reconciled", quality->reconciled },
		{ "overtaken", quality->overtaken },
		{ "unwound_in_kernel", quality->unwound_in_kernel },
		{ "with_runtime_frames", quality->with_runtime_frames },
		{ "runtime_frames_missed", quality->runtime_frames_missed },
		{ "removed_by_recorder", quality->removed_by_recorder },
		{ "removed_by_selection",
		  quality->unselected + viewed->removed_interrupts.samples },
		{ "removed_by_context", viewed->removed_by_context.samples },
		{ "removed_idle", viewed->removed_idle.samples },
		{ "removed_by_name", viewed->removed_by_name.samples },
	};
	json_t *object = json_object();

	for (size_t i = 0; i < ARRAY_LEN(fields); i++)
		json_object_set_new(object, fields[i].name, count(fields[i].value));
	return object;
}

static void add_key(json_t *object, const struct profile *profile, const struct sort_key *key,
		    struct key_value value)
{
	const char *plain = key_value_plain(profile, key, value).text;

	if (plain != value.text) {
		g_autofree char *member = g_strconcat("distinct_", key->name, NULL);

		json_object_set_new(object, member, json_string(value.text));
		value.text = plain;
	}
	if (key->style == STYLE_NUMBER || key->style == STYLE_CPU || key->style == STYLE_THREAD ||
	    (key->style == STYLE_FIELD && !value.text)) {
		json_object_set_new(object, key->name, json_integer((json_int_t)value.number));
	} else {
		g_autofree char *text = key_value_text(key, value);

		json_object_set_new(object, key->name, json_string(text));
	}
	if (key->style == STYLE_THREAD && !json_object_get(object, "comm"))
		json_object_set_new(object, "comm", json_string(value.text));
	if (key->style == STYLE_SYMBOL && value.number & SYMBOL_INLINED)
		json_object_set_new(object, "inlined", json_true());
}

static json_t *row_object(const struct table *table, const struct row *row)
{
	const struct profile *profile = table->view->profile;
	json_t *object = json_object();

	for (size_t key = 0; key < table->options.order.count; key++)
		add_key(object, profile, table->options.order.keys[key],
			table_value(table, row, key));
	json_object_update_new(object, amount_object(row->self));
	json_object_set_new(object, "children_period", count(row->children.period));
	json_object_set_new(object, "children_samples", count(row->children.samples));
	if (profile->counter_shares)
		json_object_set_new(object, "counter_estimate", quantity(row->counter));
	if (profile->options.mode == PROFILE_BLOCKS)
		json_object_set_new(object, "total_cycles", count(row->weight));
	return object;
}

static json_t *event_object(const struct table *table, size_t row_count)
{
	const struct view_event *viewed = &table->view->events[table->options.event];
	const struct profile_event *event = &table->view->profile->events[table->options.event];
	struct amount hidden = report_hidden(table, row_count);
	json_t *contexts = json_object();

	for (enum context context = 0; context < CONTEXT_COUNT; context++) {
		if (viewed->contexts[context].samples)
			json_object_set_new(contexts, context_name(context),
					    amount_object(viewed->contexts[context]));
	}
	return json_pack("{ss so so so so so}", "name", event->name, "samples",
			 count(table->total.samples - hidden.samples), "period",
			 count(table->total.period - hidden.period), "hidden",
			 amount_object(hidden), "contexts", contexts, "quality",
			 quality_object(&event->quality, viewed));
}

// Rows are written one at a time: there can be millions.
static void write_event(struct out *out, const struct view *view,
			const struct report_format *format, uint32_t event)
{
	AUTO(table_destroyp) struct table *table = report_table(view, format, event);
	size_t row_count = report_row_count(table, format);

	out_char(out, '{');
	out_json_members(out, event_object(table, row_count));
	out_text(out, ", \"rows\": [");
	for (size_t i = 0; i < row_count && !out->errnum; i++) {
		out_text(out, i ? ",\n  " : "\n  ");
		out_json(out, row_object(table, &table->rows.items[i]));
	}
	out_text(out, "]}");
}

static json_t *counter_object(const struct counter_series *series)
{
	json_t *cpus = json_array();

	vec_for_each(part, &series->cpu_totals)
		json_array_append_new(cpus, json_pack("{si so}", "cpu", part->cpu, "total",
						      quantity(part->total)));
	return json_pack("{ss ss so so so so so so so sb so}", "name", series->name, "unit",
			 series->unit, "total", quantity(series->total), "reads",
			 count(series->reads), "mean_rate", quantity(series->mean_rate),
			 "peak_rate", quantity(series->peak_rate), "late", count(series->late),
			 "failed", count(series->failed), "multiplexed", count(series->multiplexed),
			 "snapshot", series->snapshot, "cpus", cpus);
}

static json_t *closing_object(const struct view *view)
{
	g_auto(GStrv) texts = quality_findings(view);
	json_t *counters = json_array(), *findings = json_array();

	for (size_t i = 0; i < view->profile->counter_count; i++)
		json_array_append_new(counters, counter_object(&view->profile->counters[i]));
	for (char **text = texts; *text; text++)
		json_array_append_new(findings, json_string(*text));
	return json_pack("{so so}", "counters", counters, "findings", findings);
}

void report_json(struct out *out, const struct view *view, const struct report_format *format)
{
	const char *separator = "\n ";

	out_printf(out, "{\"complete\": %s, \"events\": [",
		   view->profile->recording->damage ? "false" : "true");
	for (uint32_t event = 0; event < view->profile->event_count; event++) {
		if (!view_shows_event(view, event))
			continue;
		out_text(out, separator);
		write_event(out, view, format, event);
		separator = ",\n ";
	}
	out_text(out, "],\n ");
	out_json_members(out, closing_object(view));
	out_text(out, "}\n");
}
