// evlist: the events of a recording, one to a line.
#include "perfdata/trace_format.h"
#include "present/records/attr_text.h"
#include "present/records/describe.h"
#include "present/records/record_line.h"

void describe_group(struct out *out, const struct recorded_event *leader)
{
	print_clean(out, leader->group_name ? leader->group_name : "");
	for (size_t i = 0; i < leader->group_size; i++) {
		out_char(out, i ? ',' : '{');
		print_clean(out, leader[i].name);
	}
	out_text(out, "}\n");
}

static void describe_fields(struct out *out, const struct trace_format *format)
{
	const char *before = ": trace_fields: ";

	if (!format->name)
		out_text(out, ": (not a tracepoint)");
	vec_for_each(field, &format->fields) {
		if (!trace_field_is_common(field)) {
			out_text(out, before);
			print_clean(out, field->name);
			before = ",";
		}
	}
}

void describe_events(struct out *out, const struct recording *recording,
		     const struct event_list_options *options)
{
	struct trace_format *formats = trace_formats_of(recording);
	for (size_t i = 0; i < recording->event_count; i++) {
		const struct recorded_event *event = &recording->events[i];

		if (options->groups && event->group_size > 1) {
			describe_group(out, event);
			i += event->group_size - 1;
			continue;
		}
		print_clean(out, event->name);
		if (options->attribute) {
			out_text(out, ": ");
			attr_print(out, &event->attr, ": ");
		} else if (options->rate) {
			out_printf(out, ": sample_%s=%llu", event->attr.freq ? "freq" : "period",
				   event->attr.sample_period);
		}
		if (options->fields)
			describe_fields(out, &formats[i]);
		out_char(out, '\n');
	}
	trace_formats_free(formats, recording->event_count);
}
