// The start of a line: who, where and when.
#include <time.h>

#include "present/records/script_sample.h"

static void print_signed(struct out *out, int32_t value, int width)
{
	if (value < 0)
		out_printf(out, "%*d", width, value);
	else
		out_decimal(out, (uint64_t)value, width);
}

static void print_with_zeros(struct out *out, uint64_t value, int digits)
{
	for (uint64_t rest = value / 10; rest; rest /= 10)
		digits--;
	out_repeat(out, '0', digits - 1);
	out_decimal(out, value, 0);
}

static void print_task(struct out *out, uint64_t fields, const struct sample_id *id)
{
	if (fields & FIELD_PID) {
		print_signed(out, id->pid, 5);
		out_char(out, fields & FIELD_TID ? '/' : ' ');
	}
	if (fields & FIELD_TID) {
		print_signed(out, id->tid, fields & FIELD_PID ? -5 : 5);
		out_char(out, ' ');
	}
	if (fields & FIELD_CPU) {
		out_char(out, '[');
		if (id->cpu < 0)
			out_printf(out, "%03d", id->cpu);
		else
			print_with_zeros(out, (uint64_t)id->cpu, 3);
		out_text(out, "] ");
	}
}

static void print_misc(struct out *out, uint32_t type, uint16_t misc)
{
	static const char *const modes[8] = { "", "K", "U", "H", "G", "g", "", "" };
	const char *detail = "";
	size_t start = out->size;

	// One bit, with a meaning for each type of record.
	if (misc & PERF_RECORD_MISC_SWITCH_OUT) {
		if (type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2)
			detail = "M";
		else if (type == PERF_RECORD_COMM)
			detail = "E";
		else if (type == PERF_RECORD_SWITCH || type == PERF_RECORD_SWITCH_CPU_WIDE)
			detail = misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? "Sp" : "S";
	}
	out_printf(out, "%s%s", modes[misc & PERF_RECORD_MISC_CPUMODE_MASK], detail);
	out_repeat(out, ' ', 6 - (int)(out->size - start));
}

// Our own fields. Each is always one word, so that columns stay columns.
static void print_tags(struct out *out, uint64_t fields, const struct view_entry *entry)
{
	uint16_t marks = entry ? entry->origin->marks : 0;

	if (fields & FIELD_CONTEXT)
		out_printf(out, "%-7s ", entry ? context_name(entry->context) : "-");
	if (fields & FIELD_IRQ)
		out_printf(out, "%-11s ", entry && entry->irq ? entry->irq : "-");
	if (fields & FIELD_SKID)
		out_text(out, marks & MARKS_OF_SKID ? "skid " : "-    ");
	if (fields & FIELD_PRECISION)
		out_printf(out, "%-8s ",
			   entry ? ip_precision_names[entry->origin->precision] : "-");
}

static void print_fraction(struct out *out, uint64_t time, bool nanoseconds)
{
	out_char(out, '.');
	if (nanoseconds)
		print_with_zeros(out, time % NSEC_PER_SEC, 9);
	else
		print_with_zeros(out, time % NSEC_PER_SEC / NSEC_PER_USEC, 6);
}

static void print_time_of_day(struct out *out, const struct script *script, uint64_t time)
{
	uint64_t wall = script->clock.wall_ns + time - script->clock.clock_ns;
	time_t seconds = (time_t)(wall / NSEC_PER_SEC);
	struct tm local;
	char date[64];

	if (localtime_r(&seconds, &local))
		out_bytes(out, date, strftime(date, sizeof(date), "%F %T", &local));
	print_fraction(out, wall, script->options->nanoseconds);
	out_char(out, ' ');
}

static void print_time(struct script_printer *printer, uint64_t time)
{
	const struct script *script = printer->script;
	uint64_t since = 0;

	if (script->options->time == TIME_SINCE_FIRST)
		since = MIN(time, script->first_time);
	else if (script->options->time == TIME_SINCE_PREVIOUS)
		since = printer->previous_time ? printer->previous_time : time;
	printer->previous_time = time;
	out_decimal(&printer->out, (time - since) / NSEC_PER_SEC, 5);
	print_fraction(&printer->out, time - since, script->options->nanoseconds);
	out_text(&printer->out, ": ");
}

void script_print_start(struct script_printer *printer, const struct script_event *event,
			const struct script_line *line, const struct view_entry *entry)
{
	struct out *out = &printer->out;
	uint64_t fields = event->fields;

	if (fields & FIELD_COMM) {
		if (!event->stacks)
			out_repeat(out, ' ', 16 - (int)strlen(line->comm));
		out_text(out, line->comm);
		out_char(out, ' ');
	}
	print_task(out, fields, &line->id);
	if (fields & FIELD_MISC)
		print_misc(out, line->type, line->misc);
	print_tags(out, fields, entry);
	if (fields & FIELD_TOD)
		print_time_of_day(out, printer->script, line->id.time);
	if (fields & FIELD_TIME)
		print_time(printer, line->id.time);
}
