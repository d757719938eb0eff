// From a frame in the code cache to its caller, on x86-64. Compiled code has a frame of a fixed
// size, and the interpreter keeps a frame pointer. A sample may land while either is being built or
// taken down, so each way out is checked: it must lead to where a call returns.
#include "binary/runtime_frames.h"
#include "runtime/hotspot/jvm.h"

// By their DWARF numbers.
enum {
	RAX = 0,
	RBX = 3,
	RBP = 6,
	RSP = 7,
	R13 = 13,
	RIP = 16,
};

// Below the interpreter's frame pointer.
enum {
	SLOT_CALLER_SP = 8,
	SLOT_METHOD = 24,
	SLOT_BYTECODE = 64,
};

enum {
	LARGEST_FRAME = 1 << 16,
	LONGEST_PROLOGUE = 48,
	MOST_PUSHED = 16,
};

struct java_step {
	struct jvm *jvm;
	struct generated_step *step;
	const struct blob *blob;
	uint64_t pc, sp, fp;
	bool interrupted;
};

static uint64_t on_stack(const struct java_step *s, uint64_t address)
{
	uint64_t word = 0;

	stack_read(s->step->stack, address, &word);
	return word;
}

static bool is_near_above(uint64_t address, uint64_t sp)
{
	return address - sp < LARGEST_FRAME;
}

// A frame that was deoptimized returns to a handler, and keeps its true place in a slot.
static uint64_t true_return(const struct java_step *s, const struct blob *blob, uint64_t pc,
			    uint64_t sp)
{
	uint64_t original = on_stack(s, sp + blob->original_pc);

	if (blob->kind != BLOB_METHOD || !blob->places || blob_has_call(s->jvm, blob, pc))
		return pc;
	return original - blob->code < blob->end - blob->code && original < pc &&
			       blob_has_call(s->jvm, blob, original) ?
		       original :
		       0;
}

static bool leave_to(struct java_step *s, uint64_t pc, uint64_t sp, uint64_t fp)
{
	const struct mapping *mapping = space_find(s->step->space, pc);
	const struct blob *blob = mapping && mapping->is_jit ? jvm_blob(s->jvm, pc) : NULL;
	struct frame *caller = &s->step->caller;

	// Only stubs are called from native code. Compiled code also calls some that cannot stop.
	if (!mapping || !mapping->executable || sp < s->sp + !s->interrupted ||
	    (mapping->is_jit ? !blob || pc < blob->code : s->blob->kind != BLOB_STUB) ||
	    (blob && s->blob->kind != BLOB_STUB && !true_return(s, blob, pc, sp)))
		return false;
	// The stack is full of the interpreter's stale return addresses.
	if (blob && blob->kind == BLOB_INTERPRETER &&
	    fp - s->step->stack->start < s->step->stack->size &&
	    !(fp >= sp && jvm_method(s->jvm, on_stack(s, fp - SLOT_METHOD))))
		return false;
	*caller = (struct frame){ 0 };
	frame_set(caller, RIP, pc);
	frame_set(caller, RSP, sp);
	frame_set(caller, RBP, fp);
	return s->step->has_caller = true;
}

static bool leave_without_frame(struct java_step *s)
{
	return leave_to(s, on_stack(s, s->sp), s->sp + 8, s->fp);
}

// `size` holds the return address, and the frame pointer beneath it.
static bool leave_by_size(struct java_step *s, uint64_t size)
{
	s->step->outruns_copy |= s->sp + size > s->step->stack->start + s->step->stack->size;
	return size >= 16 && leave_to(s, on_stack(s, s->sp + size - 8), s->sp + size,
				      on_stack(s, s->sp + size - 16));
}

static bool leave_by_record(struct java_step *s)
{
	return is_near_above(s->fp, s->sp) && leave_by_size(s, s->fp + 16 - s->sp);
}

// Empty if they are not known.
static struct cursor instructions_at(const struct blob *blob, uint64_t pc)
{
	struct cursor code = cursor_of_bytes(blob->instructions);

	return cursor_skip(&code, pc - blob->code) ? code : (struct cursor){ 0 };
}

struct instruction_pattern {
	uint8_t bytes[3], matched, size;
};

static size_t skip_any(const struct instruction_pattern *known, const uint8_t *code, size_t left)
{
	for (; known->size; known++) {
		if (known->size <= left && !memcmp(code, known->bytes, known->matched))
			return known->size;
	}
	return 0;
}

// After its frame is gone, a method polls for a safepoint and returns.
static bool is_about_to_return(const uint8_t *code, size_t size)
{
	static const struct instruction_pattern polling[] = {
		{ { 0x49, 0x3b, 0xa7 }, 3, 7 },
		{ { 0x49, 0x3b, 0x67 }, 3, 4 }, // cmp rsp, [r15+N]
		{ { 0x4d, 0x8b, 0x97 }, 3, 7 },
		{ { 0x4d, 0x8b, 0x57 }, 3, 4 }, // mov r10, [r15+N]
		{ { 0x41, 0x85, 0x02 }, 3, 3 },
		{ { 0x0f, 0x87 }, 2, 6 }, // test [r10], eax; ja
		{ .size = 0 },
	};
	size_t at = 0;

	for (size_t length; (length = skip_any(polling, code + at, size - at));)
		at += length;
	return at < size && code[at] == 0xc3;
}

// How much of the frame the prologue has built up to the pc, and whether it holds the frame
// pointer.
static uint64_t built_size(const struct java_step *s, uint64_t entry, bool *ret_has_fp)
{
	static const struct instruction_pattern harmless[] = {
		{ { 0x89, 0x84, 0x24 }, 3, 7 }, // mov [rsp-N], eax
		{ { 0x0f, 0x1f, 0x44 }, 3, 5 }, // nop
		{ { 0x48, 0x8b, 0xec }, 3, 3 }, // mov rbp, rsp
		{ .size = 0 },
	};
	struct cursor prologue = instructions_at(s->blob, entry);
	const uint8_t *code = prologue.pos;
	size_t size = s->pc - entry, at = 0;
	uint64_t built = 8;

	*ret_has_fp = false;
	if (size >= MIN(cursor_left(&prologue), LONGEST_PROLOGUE))
		return 0;
	for (size_t length; at < size; at += length) {
		if (code[at] == 0x55) { // push rbp
			*ret_has_fp = true;
			built += 8;
			length = 1;
		} else if (size - at >= 4 && code[at] == 0x48 && (code[at + 1] | 2) == 0x83 &&
			   code[at + 2] == 0xec) {
			// sub rsp, N. Without a push, the next instruction saves the frame pointer.
			*ret_has_fp |= at + (code[at + 1] == 0x83 ? 4 : 7) < size;
			return s->blob->frame_size;
		} else if (!(length = skip_any(harmless, code + at, size - at))) {
			return 0;
		}
	}
	return built;
}

static bool leave_interrupted_method(struct java_step *s)
{
	const struct blob *blob = s->blob;
	bool has_fp = false, is_checking_receiver = s->pc < blob->entry && !blob->replaces_frame;
	uint64_t size = is_checking_receiver ? 8 : built_size(s, blob->entry, &has_fp);
	struct cursor code = instructions_at(blob, s->pc);

	if (!cursor_left(&code))
		return false;
	if (*code.pos == 0x5d) // pop rbp
		return leave_by_size(s, 16);
	if (is_about_to_return(code.pos, cursor_left(&code)))
		return leave_without_frame(s);
	if (size && (has_fp ? leave_by_size(s, size) :
			      leave_to(s, on_stack(s, s->sp + size - 8), s->sp + size, s->fp)))
		return true;
	// Some intrinsics push a word or two. Before the frame is built, its size leads to an outer
	// one.
	for (uint64_t pushed = 0; s->pc >= blob->frame_complete && pushed <= MOST_PUSHED;
	     pushed += 8) {
		if (leave_by_size(s, blob->frame_size + pushed))
			return true;
	}
	// The stubs at a method's end have no frame.
	return !s->step->outruns_copy && (leave_without_frame(s) || leave_by_size(s, 16));
}

static size_t step_in_method(struct java_step *s)
{
	uint64_t pc = s->interrupted ? s->pc : true_return(s, s->blob, s->pc, s->sp);

	if (s->interrupted)
		leave_interrupted_method(s);
	else
		leave_by_size(s, s->blob->frame_size);
	return blob_name_frames(s->jvm, s->blob, pc ?: s->pc, pc && !s->interrupted, s->step->names,
				s->step->room);
}

static size_t name_stub(const struct java_step *s)
{
	*s->step->names = runtime_line_address(s->blob->function, 0);
	return s->blob->function != 0;
}

// While the interpreter enters a method, rbx holds that and r13 the caller's stack pointer. The
// return address moves from the stack to rax and back.
static size_t step_in_entry(struct java_step *s, const uint64_t *registers)
{
	const struct java_method *method = jvm_method(s->jvm, registers[RBX]);
	uint64_t caller_sp = registers[R13];
	size_t count = name_stub(s);

	if (method)
		*s->step->names = java_line_address(s->jvm, method, 0);
	if (!(s->fp >= s->sp && s->fp < caller_sp &&
	      leave_to(s, on_stack(s, s->fp + 8), caller_sp, on_stack(s, s->fp))) &&
	    !leave_to(s, on_stack(s, s->sp), caller_sp, s->fp) &&
	    !leave_to(s, registers[RAX], caller_sp, s->fp))
		leave_to(s, on_stack(s, s->sp + 8), caller_sp, s->fp);
	return count;
}

static size_t step_in_interpreter(struct java_step *s)
{
	const uint64_t *registers = s->step->frame->registers;

	if (s->interrupted && is_near_above(registers[R13], s->sp)) {
		size_t count = step_in_entry(s, registers);

		// Just after a return, r13 still holds the stack pointer, and the frame is whole.
		if (s->step->has_caller || registers[R13] != s->sp)
			return count;
	}
	// On its way back to compiled code, r13 holds the return address and rbx the stack pointer.
	if (s->interrupted && registers[R13] - s->blob->start >= s->blob->end - s->blob->start &&
	    is_near_above(registers[RBX], s->sp) &&
	    leave_to(s, registers[R13], registers[RBX], s->fp))
		return name_stub(s);
	s->step->outruns_copy = is_near_above(s->fp, s->sp) &&
				s->fp + 16 > s->step->stack->start + s->step->stack->size;
	const struct java_method *method =
		is_near_above(s->fp, s->sp) ? jvm_method(s->jvm, on_stack(s, s->fp - SLOT_METHOD)) :
					      NULL;

	if (!method)
		return name_stub(s);
	uint64_t bytecode =
		s->interrupted && registers[R13] - method->bytecodes < method->bytecode_size ?
			registers[R13] :
			on_stack(s, s->fp - SLOT_BYTECODE);

	*s->step->names =
		java_line_address(s->jvm, method, (int64_t)(bytecode - method->bytecodes));
	leave_to(s, on_stack(s, s->fp + 8), on_stack(s, s->fp - SLOT_CALLER_SP),
		 on_stack(s, s->fp));
	return 1;
}

static void leave_stub(struct java_step *s)
{
	const uint64_t *registers = s->step->frame->registers;
	bool has_size = s->blob->frame_size && s->pc != s->jvm->call_stub_return;

	if (!s->interrupted) {
		if (!has_size || !leave_by_size(s, s->blob->frame_size))
			leave_by_record(s);
	} else if (s->blob->kind == BLOB_JUMP) {
		// An adapter moves the arguments, and meanwhile has the return address in rax.
		if (!leave_without_frame(s) && is_near_above(registers[R13], s->sp) &&
		    !leave_to(s, registers[RAX], registers[R13], s->fp))
			leave_to(s, on_stack(s, s->sp), registers[R13], s->fp);
	} else {
		uint8_t next = (uint8_t)memory_number(&s->jvm->memory, s->pc, 1);

		// At `push rbp` or `ret`; and otherwise its record is set, if it keeps one.
		if (!((next == 0x55 || next == 0xc3) && leave_without_frame(s)) &&
		    !(on_stack(s, s->sp) == s->fp && leave_by_size(s, 16)) &&
		    !(has_size && leave_by_size(s, s->blob->frame_size)) && !leave_by_record(s))
			leave_without_frame(s);
	}
}

size_t jvm_step(struct jvm *jvm, struct generated_step *step)
{
	struct java_step s = { jvm, step, .interrupted = step->frame->interrupted };

	if (!frame_register(step->frame, RIP, &s.pc) || !frame_register(step->frame, RSP, &s.sp) ||
	    s.pc < jvm->cache_start || s.pc >= jvm->cache_end)
		return 0;
	// Frame pointers would lead past compiled frames, so the stack ends here.
	if (!(s.blob = jvm_blob(jvm, s.pc))) {
		s.blob = &(struct blob){ .function = binaries_add_function(
						 jvm->pool, LANGUAGE_JAVA,
						 &(struct runtime_function){
							 "[code that was gone]" }) };
		return name_stub(&s);
	}
	frame_register(step->frame, RBP, &s.fp);
	if (s.blob->kind == BLOB_METHOD)
		return step_in_method(&s);
	if (s.blob->kind == BLOB_INTERPRETER)
		return step_in_interpreter(&s);
	leave_stub(&s);
	return name_stub(&s);
}
