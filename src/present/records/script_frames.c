// What script prints of a frame.
#include "binary/binary.h"
#include "binary/code.h"
#include "disasm/disasm.h"
#include "present/records/script_sample.h"

static void print_symbol_before(struct out *out, const struct profile *profile, uint32_t frame,
				bool offset, uint64_t back)
{
	const struct profile_function *function =
		frame == NO_FRAME ? NULL : profile_function_of(profile, frame);

	if (!function || function->naming == NAMED_BY_ADDRESS) {
		out_text(out, "[unknown]");
		return;
	}
	out_text(out, function->plain_name);
	if (offset && function->naming != NAMED_BY_US) {
		out_text(out, "+0x");
		out_hex(out,
			profile->frames.items[frame].offset - back -
				profile->frames.items[frame].start,
			0);
	}
}

void print_symbol(struct out *out, const struct profile *profile, uint32_t frame, bool offset)
{
	print_symbol_before(out, profile, frame, offset, 0);
}

// perf knows a module by its path only if it knows which file that was.
static const char *dso_label(const struct profile_dso *dso)
{
	bool unidentified_module = dso->binary && binary_kind(dso->binary) == BINARY_MODULE &&
				   !binary_build_id(dso->binary).size;
	return unidentified_module ? dso->name : dso->path;
}

void print_dso(struct out *out, const struct profile *profile, uint32_t frame)
{
	out_char(out, '(');
	out_text(out, frame == NO_FRAME ? "[unknown]" : dso_label(profile_dso_of(profile, frame)));
	out_char(out, ')');
}

static void print_source_line(struct out *out, const struct script *script, uint32_t id)
{
	const struct profile *profile = script->view->profile;
	const struct profile_frame *frame = &profile->frames.items[id];
	const struct profile_dso *dso = profile_dso_of(profile, id);

	if (frame->file) {
		const char *slash =
			script->options->full_source_path ? NULL : strrchr(frame->file, '/');
		out_printf(out, "\n  %s:%u", slash ? slash + 1 : frame->file, frame->line);
	} else if (dso->binary) {
		out_printf(out, "\n  %s[", dso->name);
		out_hex(out, frame->address, 0);
		out_char(out, ']');
	}
}

void print_frame_names(struct out *out, const struct script *script, uint32_t frame,
		       uint64_t fields, uint64_t back)
{
	const struct profile *profile = script->view->profile;
	bool inlined = profile_function_of(profile, frame)->inlined;

	if (fields & FIELD_SYM) {
		out_char(out, ' ');
		print_symbol_before(out, profile, frame, fields & FIELD_SYMOFF, back);
	}
	if (fields & FIELD_DSO && !inlined) {
		out_char(out, ' ');
		print_dso(out, profile, frame);
	}
	if (fields & FIELD_SRCLINE)
		print_source_line(out, script, frame);
	if (inlined)
		out_text(out, " (inlined)");
}

static struct frame_texts frame_texts_start(const struct profile *profile)
{
	return (struct frame_texts){ OUT_MEMORY, g_new0(size_t, profile->frames.count + 1) };
}

static struct frame_texts make_stack_lines(const struct script *script,
					   const struct script_event *event)
{
	const struct profile *profile = script->view->profile;
	struct frame_texts lines = frame_texts_start(profile);

	for (uint32_t frame = 0; frame < profile->frames.count; frame++) {
		// Where perf unwinds a stack itself, it shows the last byte of each call.
		bool back = event->unwound && profile->frames.items[frame].is_return &&
			    !profile_dso_of(profile, frame)->kernel;

		out_char(&lines.text, '\t');
		out_hex(&lines.text, profile->frames.items[frame].offset - back, 16);
		print_frame_names(&lines.text, script, frame, event->fields, back);
		out_char(&lines.text, '\n');
		lines.starts[frame + 1] = lines.text.size;
	}
	return lines;
}

// A disassembler for the machine of the binary that was read last.
struct code_reader {
	unsigned int machine;
	struct disassembler *disassembler;
};

// Returns the instruction's size, or 0 if it cannot be had.
static size_t read_instruction(struct code_reader *reader, struct binary *binary, uint64_t offset,
			       uint8_t code[INSTRUCTION_MAX_SIZE])
{
	size_t size = binary ? binary_read_code(binary, offset, code, INSTRUCTION_MAX_SIZE) : 0;

	if (!size)
		return 0;
	if (reader->machine != binary_machine(binary)) {
		reader->machine = binary_machine(binary);
		g_clear_pointer(&reader->disassembler, disassembler_destroy);
		error_free(disassembler_create(reader->machine, SYNTAX_ATT, &reader->disassembler));
	}
	if (!reader->disassembler)
		return 0;

	struct instruction instruction = disassemble(reader->disassembler, code, size, offset);
	return instruction.kind == INSTRUCTION_INVALID ? 0 : instruction.size;
}

static struct frame_texts make_instructions(const struct view *view, uint64_t fields)
{
	const struct profile *profile = view->profile;
	struct frame_texts texts = frame_texts_start(profile);
	struct code_reader reader = { 0 };

	for (uint32_t frame = 0; frame < profile->frames.count; frame++) {
		struct binary *binary =
			view->leaf_samples[frame] ? profile_dso_of(profile, frame)->binary : NULL;
		uint8_t code[INSTRUCTION_MAX_SIZE];
		size_t size = read_instruction(&reader, binary, profile->frames.items[frame].offset,
					       code);

		if (fields & FIELD_INSNLEN)
			out_printf(&texts.text, " ilen: %zu", size);
		for (size_t i = 0; fields & FIELD_INSN && i < size; i++)
			out_printf(&texts.text, "%s %02x", i ? "" : " insn:", code[i]);
		texts.starts[frame + 1] = texts.text.size;
	}
	disassembler_destroy(reader.disassembler);
	return texts;
}

void script_texts_add(struct script_texts *texts, const struct script *script,
		      const struct script_event *event)
{
	if (event->stacks && !texts->stack_lines.starts)
		texts->stack_lines = make_stack_lines(script, event);
	if (event->fields & FIELDS_OF_INSTRUCTION && !texts->instructions.starts)
		texts->instructions = make_instructions(script->view, event->fields);
}

void script_texts_clear(struct script_texts *texts)
{
	out_discard(&texts->stack_lines.text);
	out_discard(&texts->instructions.text);
	g_free(texts->stack_lines.starts);
	g_free(texts->instructions.starts);
}
