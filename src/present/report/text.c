#include <inttypes.h>

#include "base/parallel.h"
#include "base/text.h"
#include "present/report/hierarchy_text.h"
#include "present/report/tree_text.h"
#include "present/report_text.h"
#include "present/summary.h"

#define COMMENT "# "
#define NODES_WORTH_THREADS 4096

// Rows with trees are drawn on all cores, and written in order.
struct forest {
	struct out *out;
	const struct columns *columns;
	struct row_members members;
	struct out drafts[PARALLEL_MOST_THREADS];
};

// A paragraph behind perf's comment sign, broken at spaces if there is a width to keep.
PRINTF_LIKE(3, 4)
static void comment(struct out *out, const struct report_format *format, const char *text, ...)
{
	va_list arguments;

	va_start(arguments, text);
	g_autofree char *paragraph = g_strdup_vprintf(text, arguments);

	va_end(arguments);
	g_auto(GStrv) lines =
		text_wrap(paragraph, format->width ? MAX(format->width - 4, 1) : INT_MAX);

	for (char **line = lines; *line; line++)
		out_printf(out, COMMENT "%s%s\n", line == lines ? "" : "  ", *line);
}

static void write_counter_heading(struct out *out, const struct columns *columns)
{
	const struct counter_series *counter = &columns->table->view->profile->weighed;
	double shared = 0;

	vec_for_each(row, &columns->table->rows)
		shared += row->counter;
	comment(out, columns->format,
		"Estimate: each interval's %s%s%s is shared among the samples in it, by period; "
		"these rows take %.1f%% of the total",
		counter->name, *counter->unit ? ", in " : "", counter->unit,
		counter->total > 0 ? 100 * shared / counter->total : 0);
}

// Returns whether the event has samples.
static bool write_event_heading(struct out *out, const struct table *table,
				const struct report_format *format)
{
	static const struct {
		const char *samples, *period;
	} nouns[] = {
		[PROFILE_SAMPLES] = { "Samples", "Event count (approx.)" },
		[PROFILE_BRANCHES] = { "Branches" },
		[PROFILE_BLOCKS] = { "Blocks" },
		[PROFILE_MEMORY] = { "Samples", "Total weight" },
	};
	const struct profile *profile = table->view->profile;
	const struct profile_event *event = &profile->events[table->options.event];
	g_autofree char *contexts = contexts_line(table->view, table->options.event);
	enum profile_mode mode = profile->options.mode;

	comment(out, format, "%s: %" PRIu64 " of event '%s'", nouns[mode].samples,
		table->total.samples, event->name);
	if (!contexts)
		return table->rows.count;
	if (nouns[mode].period || profile->options.by_cycles)
		comment(out, format, "%s: %" PRIu64,
			nouns[mode].period ? nouns[mode].period : "Total cycles",
			table->total.period);
	comment(out, format, "Contexts: %s", contexts);
	if (mode == PROFILE_SAMPLES && !event->has_callers &&
	    event->attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
		comment(out, format, "These samples hold branches: -b shows them");
	return true;
}

static void write_heading(struct out *out, const struct section *section,
			  const struct columns *columns)
{
	const struct report_format *format = columns->format;
	bool has_samples = false;

	for (size_t i = 0; i < section->count; i++)
		has_samples |= write_event_heading(out, section->tables[i], format);
	if (!has_samples)
		return;
	if (columns->table->view->profile->counter_shares)
		write_counter_heading(out, columns);
	out_text(out, "#\n" COMMENT);
	columns_titles(out, columns);
	if (!format->separator) {
		out_text(out, "\n" COMMENT);
		columns_rules(out, columns);
	}
	out_text(out, "\n#\n");
}

static void write_row(struct out *out, const struct columns *columns, size_t row)
{
	out_repeat(out, ' ', columns->format->separator ? 0 : ROW_MARGIN);
	columns_row(out, columns, &columns->table->rows.items[row]);
	out_char(out, '\n');
}

static void draft_tree(void *context, size_t row, unsigned int worker)
{
	struct forest *forest = context;

	write_row(&forest->drafts[worker], forest->columns, row);
	tree_text(&forest->drafts[worker], forest->columns, &forest->members, row);
}

static bool commit_tree(void *context, size_t row, unsigned int worker)
{
	struct forest *forest = context;

	out_bytes(forest->out, forest->drafts[worker].data, forest->drafts[worker].size);
	forest->drafts[worker].size = 0;
	return !forest->out->errnum;
}

static void write_trees(struct out *out, const struct columns *columns, size_t row_count)
{
	struct forest forest = { out, columns, table_members(columns->table, row_count) };
	unsigned int threads =
		forest.members.stacks.nodes.count < NODES_WORTH_THREADS ?
			1 :
			parallel_thread_count(columns->table->view->profile->options.threads);

	for (unsigned int i = 0; i < threads; i++)
		forest.drafts[i] = OUT_MEMORY;
	parallel_run(
		&(struct parallel_job){ row_count, threads, &forest, draft_tree, commit_tree });
	for (unsigned int i = 0; i < threads; i++)
		out_discard(&forest.drafts[i]);
	if (columns->table->options.children && !columns->format->quiet &&
	    forest.members.deepest > tree_most_levels(&forest.members))
		comment(out, columns->format,
			"Trees stop after %zu levels, and go on under the rows of their last "
			"functions; -S FUNCTION shows a whole one",
			tree_most_levels(&forest.members));
	row_members_clear(&forest.members);
}

static void write_hidden(struct out *out, const struct columns *columns, size_t row_count,
			 bool has_trees)
{
	const struct report_format *format = columns->format;
	size_t rows = columns->table->rows.count - row_count;
	struct amount hidden = report_hidden(columns->table, row_count);

	if (rows)
		comment(out, format, "%zu smaller row%s hidden, with %s of the period%s", rows,
			rows == 1 ? " is" : "s are",
			share_text(hidden.period, columns->whole.period).text,
			format->most_rows ? "" : "; --percent-limit 0 shows all");
	if (has_trees && format->tree.percent_limit > 0)
		comment(out, format, "Call paths under %g%% are hidden; -g 0 shows all",
			format->tree.percent_limit);
}

static void write_rows(struct out *out, const struct columns *columns, size_t row_count,
		       size_t tree_count)
{
	if (tree_count)
		write_trees(out, columns, tree_count);
	for (size_t row = tree_count; row < row_count && !out->errnum; row++)
		write_row(out, columns, row);
}

static void write_section(struct out *out, const struct section *section,
			  const struct report_format *format)
{
	const struct table *table = section->tables[0];
	size_t row_count = report_row_count(table, format), tree_count = 0;
	struct report_format inner = *format;

	inner.width = format->width ? MAX(format->width - ROW_MARGIN, 1) : 0;
	struct columns columns = columns_lay_out_section(section, &inner, row_count);
	g_autofree char *title = format->hierarchy ? hierarchy_title(&format->order) : NULL;

	if (title)
		columns.items[columns.count - 1] =
			(struct column){ COLUMN_KEY, 0, title, text_width(title) };
	if (!format->quiet)
		write_heading(out, section, &columns);
	while (tree_count < row_count && row_has_tree(&columns, &table->rows.items[tree_count]))
		tree_count++;
	if (format->hierarchy)
		hierarchy_text(out, &columns);
	else
		write_rows(out, &columns, row_count, tree_count);
	if (!format->quiet) {
		write_hidden(out, &columns, row_count, tree_count);
		out_char(out, '\n');
	}
}

void report_text(struct out *out, const struct view *view, const struct report_format *format)
{
	const struct profile *profile = view->profile;
	g_autofree char *nothing = empty_reason(view);

	for (uint32_t event = 0; !nothing && event < profile->event_count;) {
		AUTO(section_clear)
		struct section section = report_next_section(view, format, &event);

		if (section.count)
			write_section(out, &section, format);
	}
	if (nothing)
		comment(out, format, "%s", nothing);
	if (format->quiet)
		return;
	for (size_t i = 0; i < profile->counter_count; i++) {
		g_autofree char *line = counter_line(profile, &profile->counters[i]);

		comment(out, format, "Counter %s", line);
	}
	g_autofree char *quality = quality_line(view);

	comment(out, format, "%s", quality);
}
