#include "present/report_format.h"

#include "present/summary.h"

static struct table_options options_of(const struct view *view, const struct report_format *format,
				       uint32_t event)
{
	bool children = format->children && view->profile->events[event].has_callers;

	return (struct table_options){ event, format->order, children };
}

struct table *report_table(const struct view *view, const struct report_format *format,
			   uint32_t event)
{
	struct table_options options = options_of(view, format, event);

	return table_build(view, &options);
}

// As in perf, the events of a recording without groups make one.
static uint32_t end_of_group(const struct recording *recording, uint32_t event)
{
	uint32_t end = event + 1;
	bool has_groups = false;

	for (uint32_t leader = 0; leader < recording->event_count; leader++) {
		has_groups |= recording->events[leader].group_size > 1;
		if (leader <= event)
			end = MAX(end, leader + recording->events[leader].group_size);
	}
	return has_groups ? MIN(end, recording->event_count) : recording->event_count;
}

struct section report_next_section(const struct view *view, const struct report_format *format,
				   uint32_t *event)
{
	const struct profile *profile = view->profile;
	struct section section = { 0 };

	while (*event < profile->event_count && !view_shows_event(view, *event))
		++*event;
	if (*event == profile->event_count)
		return section;
	struct table_options options = options_of(view, format, *event);
	uint32_t end = format->group ? end_of_group(profile->recording, *event) : *event + 1;

	options.group = (struct event_range){ *event, MIN(end, *event + MOST_SIDE_BY_SIDE) };
	for (; options.event < options.group.end; options.event++) {
		if (view_shows_event(view, options.event))
			section.tables[section.count++] = table_build(view, &options);
	}
	*event = options.group.end;
	return section;
}

void section_clear(struct section *section)
{
	while (section->count)
		table_destroy(section->tables[--section->count]);
}

struct amount report_whole(const struct table *table, const struct report_format *format)
{
	const struct view_event *event = &table->view->events[table->options.event];
	struct amount whole = table->total;

	if (!format->relative)
		amount_add(&whole, event->removed_by_name);
	else if (table->options.children)
		amount_add(&whole, event->only_in_callers);
	return whole;
}

size_t report_row_count(const struct table *table, const struct report_format *format)
{
	const struct profile *profile = table->view->profile;
	uint64_t whole = report_whole(table, format).period;
	size_t count =
		format->most_rows ? MIN(format->most_rows, table->rows.count) : table->rows.count;

	for (; count; count--) {
		const struct row *row = &table->rows.items[count - 1];

		if (percent_of(row->children.period, whole) >= format->percent_limit ||
		    (row->counter > 0 &&
		     100 * row->counter >= format->percent_limit * profile->weighed.total))
			break;
	}
	return count;
}

struct amount report_hidden(const struct table *table, size_t row_count)
{
	struct amount hidden = { 0 };

	for (size_t i = row_count; i < table->rows.count; i++)
		amount_add(&hidden, table->rows.items[i].self);
	return hidden;
}
