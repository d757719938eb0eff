#include "base/json.h"
#include "present/compare/format.h"

static json_t *side_object(const struct compared_event *event, const struct compared_row *row,
			   enum side side)
{
	return json_pack("{sf sf sf}", "samples",
			 (double)row->tallies[side].samples / (double)event->noise.recordings[side],
			 "period", row->change.means[side], "percent",
			 compared_row_percent(event, row, side));
}

static json_t *with_change(json_t *object, const struct compared_event *event,
			   const struct compared_row *row)
{
	const struct difference *difference = &row->change.difference;

	for (enum side side = 0; side < SIDES; side++)
		json_object_set_new(object, side_name(side), side_object(event, row, side));
	set_number(object, "change", difference->change);
	set_number(object, "margin", difference->margin);
	set_number(object, "change_percent", change_percent(&row->change));
	json_object_set_new(object, "significant", json_boolean(difference->significant));
	return object;
}

static json_t *keys_object(const struct sort_order *order, const struct compared_row *row)
{
	json_t *object = json_object();

	for (size_t i = 0; i < order->count; i++)
		json_object_set_new(object, order->keys[i]->name, json_string(row->values[i]));
	if (row->dso)
		json_object_set_new(object, "dso", json_string(row->dso));
	return object;
}

static void write_event(struct out *out, const struct compared_event *event,
			const struct sort_order *order)
{
	out_char(out, '{');
	out_json_members(out, json_pack("{ss ss so sI}", "name", event->name, "unit",
					event->is_clock ? "ns" : "", "total",
					with_change(json_object(), event, &event->total),
					"dropped_rows", (json_int_t)event->dropped_rows));
	out_text(out, ", \"rows\": [");
	for (guint i = 0; i < event->rows->len && !out->errnum; i++) {
		const struct compared_row *row = event->rows->pdata[i];

		out_text(out, i ? ",\n  " : "\n  ");
		out_json(out, with_change(keys_object(order, row), event, row));
	}
	out_text(out, "]}");
}

static json_t *source_list(const struct compared *compared, enum side side)
{
	json_t *list = json_array();

	for (size_t i = 0; i < compared->source_count; i++) {
		const struct compared_file *source = &compared->sources[i];

		if (source->side == side)
			json_array_append_new(list,
					      json_pack("{ss sb sI ss}", "path", source->path,
							"complete", source->complete, "samples",
							(json_int_t)MIN(source->samples, INT64_MAX),
							"quality", source->quality));
	}
	return list;
}

void compare_json(struct out *out, const struct compared *compared)
{
	const struct comparison *comparison = compared->comparison;
	json_t *left_out = json_array();
	const char *separator = "\n ";

	out_text(out, "{\"events\": [");
	vec_for_each(event, &comparison->events) {
		if (!event->in_all) {
			json_array_append_new(left_out, json_string(event->name));
			continue;
		}
		out_text(out, separator);
		write_event(out, event, &comparison->options.order);
		separator = ",\n ";
	}
	out_text(out, "],\n ");
	out_json_members(out,
			 json_pack("{so sb sb sf so so}", "events_left_out", left_out, "per_second",
				   comparison->is_of_hosts, "paired", comparison->turns.paired,
				   "drift_percent", 100 * comparison->options.drift, "before",
				   source_list(compared, BEFORE), "after",
				   source_list(compared, AFTER)));
	out_text(out, "}\n");
}
