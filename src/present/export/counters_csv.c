#include <inttypes.h>

#include "present/export/export.h"

static void write_field(struct out *out, const char *text)
{
	// A spreadsheet would run such a field as a formula.
	bool formula = *text && strchr("=+-@", *text);

	if (!formula && !strpbrk(text, ",\"")) {
		out_text(out, text);
		return;
	}
	out_text(out, formula ? "\"'" : "\"");
	for (; *text; text++)
		out_repeat(out, *text, *text == '"' ? 2 : 1);
	out_char(out, '"');
}

static void write_value(struct out *out, uint64_t count, double scale)
{
	char text[G_ASCII_DTOSTR_BUF_SIZE];

	if (scale == 1)
		out_decimal(out, count, 0);
	else
		out_text(out, g_ascii_dtostr(text, sizeof(text), (double)count * scale));
}

void export_counters_csv(struct out *out, const struct export_request *request)
{
	const struct profile *profile = request->view->profile;
	const struct notes *notes = &profile->recording->notes;

	out_text(out, "time,cpu,event,value,unit\n");
	for (size_t i = 0; i < notes->reads.count && !out->errnum; i++) {
		const struct note_read *read = &notes->reads.items[i];
		const struct counter_series *series = &profile->counters[read->counter];

		if (!counter_read_selected(&profile->options.selection, read))
			continue;
		out_printf(out, "%" PRIu64 ".%09" PRIu64 ",%d,", read->time / NSEC_PER_SEC,
			   read->time % NSEC_PER_SEC, read->cpu);
		write_field(out, series->name);
		out_char(out, ',');
		write_value(out, read->value, notes->counters.items[read->counter].scale);
		out_char(out, ',');
		write_field(out, series->unit);
		out_char(out, '\n');
	}
}
