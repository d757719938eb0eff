#include "present/records/script_sample.h"

#include <inttypes.h>

#include "present/records/data_source.h"

enum {
	// With only these, and its stack, a sample's record need not be read at all.
	FIELDS_OF_MODEL = FIELD_COMM | FIELD_TID | FIELD_PID | FIELD_TIME | FIELD_TOD | FIELD_CPU |
			  FIELD_EVENT | FIELD_PERIOD | FIELD_TRACE | FIELD_CONTEXT | FIELD_IRQ |
			  FIELD_SKID | FIELD_PRECISION,
	LONGEST_INSTRUCTION = 15,
};

// The sample being printed.
struct printed_sample {
	struct out *out;
	const struct profile *profile;
	const struct profile_sample *sample;
	struct view_entry entry;
	uint64_t fields;
	const struct perf_event_attr *attr; // With `decoded`: NULL unless the fields need them.
	struct perf_sample decoded;
};

// The model keeps offsets, not addresses. A repair leads to the newest branch's source, or to the
// instruction before, and an offset agrees with its address in the low bits.
static uint64_t repaired_ip(const struct printed_sample *subject)
{
	const struct perf_sample *sample = &subject->decoded;
	uint64_t offset = subject->profile->frames.items[subject->entry.leaf].offset;

	if (sample->branch_count && sample->branches[0].to == sample->ip)
		return sample->branches[0].from;
	return sample->ip - ((sample->ip - offset) & LONGEST_INSTRUCTION);
}

// The profile has decoded this record before, so it cannot fail now.
static void decode(struct printed_sample *subject, const struct record_stream *stream,
		   struct skid_scratch *scratch)
{
	const struct perf_event_header *record =
		record_stream_at(stream, subject->sample->position);
	const struct recording *recording = subject->profile->recording;
	struct perf_sample *sample = &subject->decoded;

	subject->attr = &recording_event_of(recording, record)->attr;
	sample_decode(subject->attr, record, sample);
	skid_apply(subject->profile->options.skid, &recording->architecture, subject->attr, sample,
		   scratch);
	if (subject->entry.origin->marks & ~sample->marks & MARK_IP_REPAIRED)
		sample->ip = repaired_ip(subject);
}

static void print_data_address(const struct printed_sample *subject)
{
	out_hex(subject->out, subject->decoded.addr, 16);
	if (!script_names_data(subject->attr))
		return;

	struct task_state task = profile_task_of(subject->profile, subject->sample);
	uint32_t frame = profile_frame_at(subject->profile, &task, subject->sample->time,
					  subject->decoded.addr);
	if (subject->fields & FIELD_SYM) {
		out_char(subject->out, ' ');
		print_symbol(subject->out, subject->profile, frame, subject->fields & FIELD_SYMOFF);
	}
	if (subject->fields & FIELD_DSO) {
		out_char(subject->out, ' ');
		print_dso(subject->out, subject->profile, frame);
	}
}

static void print_memory(struct script_printer *printer, const struct printed_sample *subject)
{
	const struct perf_sample *sample = &subject->decoded;
	struct out *out = subject->out;

	if (subject->fields & FIELD_ADDR)
		print_data_address(subject);
	if (subject->fields & FIELD_DATA_SRC) {
		size_t start = out->size;

		out_hex(out, sample->data_src, 16);
		out_char(out, ' ');
		data_source_print(out, sample->data_src);
		printer->data_source_width = MAX(printer->data_source_width, out->size - start);
		out_repeat(out, ' ', (int)(printer->data_source_width - (out->size - start)));
	}
	if (subject->fields & FIELD_WEIGHT)
		out_decimal(out, sample_weight(subject->attr, sample), 16);
	if (subject->fields & FIELD_INS_LAT)
		out_decimal(out, (uint16_t)(sample->weight >> 32), 16);
}

static void print_stack(struct script_printer *printer, const struct frame_texts *lines,
			uint32_t entry)
{
	unsigned int most = printer->script->view->profile->options.max_stack;

	view_stack(printer->script->view, entry, &printer->frames);
	if (most) // Inlined frames and the mark of a cut count too.
		printer->frames.count = MIN(printer->frames.count, most);
	out_char(&printer->out, '\n');
	vec_for_each(frame, &printer->frames) {
		frame_text_print(&printer->out, lines, *frame);
		if (printer->script->ends_stack[*frame])
			break;
	}
}

static void print_registers(const struct printed_sample *subject,
			    const struct sample_registers *registers)
{
	const struct architecture *architecture = &subject->profile->recording->architecture;
	uint64_t value;

	if (registers->abi)
		out_printf(subject->out, " ABI:%" PRIu64 " ", registers->abi);
	for (int bit = 0; bit < 64; bit++) {
		const char *name = architecture_register_name(architecture, bit);
		if (sample_register(registers, bit, &value))
			out_printf(subject->out, "%5s:0x%" PRIx64 " ", name ? name : "unknown",
				   value);
	}
}

static void print_page_size(struct out *out, uint64_t size)
{
	const char *unit = "BKMG";

	for (; size >= 1024 && unit[1]; unit++)
		size /= 1024;
	if (size)
		out_printf(out, " %" PRIu64 "%c", size, *unit);
	else
		out_text(out, " N/A");
}

static void print_hardware(struct script_printer *printer, const struct printed_sample *subject,
			   const struct script_texts *texts)
{
	const struct perf_sample *sample = &subject->decoded;

	if (subject->fields & FIELD_IREGS)
		print_registers(subject, &sample->intr_regs);
	if (subject->fields & FIELD_UREGS)
		print_registers(subject, &sample->user_regs);
	if (subject->fields & FIELDS_OF_BRANCHES)
		script_print_branches(printer, subject->sample, sample, subject->fields);
	if (subject->fields & FIELDS_OF_INSTRUCTION)
		frame_text_print(subject->out, &texts->instructions, subject->entry.leaf);
	if (subject->fields & FIELD_PHYS_ADDR)
		out_hex(subject->out, sample->phys_addr, 16);
	if (subject->fields & FIELD_DATA_PAGE_SIZE)
		print_page_size(subject->out, sample->data_page_size);
	if (subject->fields & FIELD_CODE_PAGE_SIZE)
		print_page_size(subject->out, sample->code_page_size);
}

static void print_heading(struct script_printer *printer, const struct script_event *event,
			  const struct printed_sample *subject)
{
	const struct profile_origin *origin = subject->entry.origin;
	// An interrupt keeps its victim's ids: the scripts that read this layout expect numbers.
	struct script_line line = {
		.comm = subject->entry.comm,
		.id = { origin->pid, origin->tid, origin->cpu, subject->sample->time },
		.type = PERF_RECORD_SAMPLE,
		.misc = subject->attr ? subject->decoded.misc : 0,
	};

	script_print_start(printer, event, &line, &subject->entry);
	if (event->fields & FIELD_PERIOD) {
		out_decimal(subject->out, subject->sample->period, 10);
		out_char(subject->out, ' ');
	}
	if (event->fields & FIELD_EVENT)
		out_text(subject->out, event->label);
}

void script_print_sample(struct script_printer *printer, size_t index)
{
	const struct script *script = printer->script;
	struct printed_sample
		subject; // Left uninitialised: most samples never fill the large part.

	subject.out = &printer->out;
	subject.profile = script->view->profile;
	subject.sample = &subject.profile->samples.items[index];
	subject.attr = NULL;
	if (!view_entry(script->view, subject.sample->entry, &subject.entry))
		return;

	const struct script_event *event = &script->events[subject.entry.event];
	if (!(subject.fields = event->fields))
		return;
	if (event->fields & ~(FIELDS_OF_MODEL | (event->stacks ? FIELDS_OF_FRAME : 0)))
		decode(&subject, script->stream, printer->scratch);
	print_heading(printer, event, &subject);
	if (event->fields & FIELD_TRACE)
		out_text(subject.out,
			 script->traces[index] ? script->traces[index] : "[fields unreadable]");
	if (subject.attr)
		print_memory(printer, &subject);
	if (event->stacks) {
		print_stack(printer, &event->texts->stack_lines, subject.sample->entry);
	} else if (subject.attr && event->fields & FIELD_IP) {
		out_char(subject.out, ' ');
		out_hex(subject.out, subject.decoded.ip, 16);
		print_frame_names(subject.out, script, subject.entry.leaf, event->fields, 0);
	}
	if (subject.attr)
		print_hardware(printer, &subject, event->texts);
	out_char(subject.out, '\n');
}
