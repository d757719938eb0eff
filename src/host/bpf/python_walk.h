// Reads one thread's Python frames. BPF does that at the sample's moment, and user space whenever
// it can, so this is written for both. The memory is the target's: nothing in it is trusted.
//
// Whoever includes it defines the three functions that are declared here.
#pragma once

#include <stdbool.h>

#include "python_layout.h"

#define PYTHON_INLINE static inline __attribute__((always_inline))

enum {
	// The same in every version.
	PYTHON_OBJECT_TYPE = 8,
	PYTHON_OBJECT_SIZE = 16,
	PYTHON_BYTES_DATA = 32,
	PYTHON_TEXT_STATE = 32,
	PYTHON_TEXT_COMPACT = 1 << 5,
	PYTHON_TEXT_ASCII = 1 << 6,
	PYTHON_OWNED_BY_C = 3, // From here on, a frame only marks where native code called.
	PYTHON_ARGUMENT_COUNT = 16,
};

struct python_walk {
	struct python_process process;
	__u64 thread; // The state that a search is at.
	__u64 frame;  // The next one.
	__u64 salt;   // Keeps the keys of processes apart.
	__u32 pid, is_busy;
	void *context;
	__u64 frame_words[32], code_words[32];
	struct python_stack stack;
	struct python_code code;
};

PYTHON_INLINE bool python_read(const struct python_walk *walk, void *to, __u32 size, __u64 from);
PYTHON_INLINE bool python_knows_code(const struct python_walk *walk, __u64 key);
PYTHON_INLINE void python_report_code(struct python_walk *walk, __u32 size);

PYTHON_INLINE __u64 python_word_at(const struct python_walk *walk, __u64 address)
{
	__u64 word = 0;

	return python_read(walk, &word, sizeof(word), address) ? word : 0;
}

PYTHON_INLINE __u64 python_field(const __u64 *words, __u8 offset)
{
	return words[offset / 8] >> offset % 8 * 8;
}

// The verifier must see the bound on the very register that is passed on.
PYTHON_INLINE __u32 python_at_most(__u64 size, __u32 most)
{
#ifdef __bpf__
	asm volatile("if %0 <= %1 goto +1; %0 = %1" : "+r"(size) : "i"(most));
	return size;
#else
	return size < most ? (__u32)size : most;
#endif
}

PYTHON_INLINE void python_read_text(const struct python_walk *walk, __u64 address,
				    struct python_text *ret)
{
	__u64 state = python_word_at(walk, address + PYTHON_TEXT_STATE);
	__u64 size = python_word_at(walk, address + PYTHON_OBJECT_SIZE) * (state >> 2 & 7);
	__u64 start = address + walk->process.layout.ascii_size;

	// Other text has a length and a pointer more, and before 3.12 a second length.
	if (!(state & PYTHON_TEXT_ASCII))
		start += walk->process.layout.minor < 12 ? 24 : 16;
	__u32 kept = python_at_most(size, PYTHON_TEXT_BYTES);

	ret->character_size = state >> 2 & 7;
	ret->size = python_read(walk, ret->bytes, kept, start + size - kept) &&
				    state & PYTHON_TEXT_COMPACT ?
			    kept :
			    0;
}

PYTHON_INLINE void python_describe_code(struct python_walk *walk, __u64 address, __u64 key)
{
	const struct python_layout *layout = &walk->process.layout;
	struct python_code *code = &walk->code;
	__u64 lines = python_field(walk->code_words, layout->code_lines);

	code->kind = PYTHON_CODE;
	code->pid = walk->pid;
	code->key = key;
	code->address = address;
	code->minor = layout->minor;
	code->first_line = (__s32)python_field(walk->code_words, layout->code_first_line);
	code->first_argument =
		layout->frame_locals && (__u32)walk->code_words[PYTHON_ARGUMENT_COUNT / 8] ?
			python_word_at(walk, walk->frame + layout->frame_locals) :
			0;
	code->its_type = code->first_argument ?
				 python_word_at(walk, code->first_argument + PYTHON_OBJECT_TYPE) :
				 0;
	python_read_text(walk, python_field(walk->code_words, layout->code_name), &code->name);
	python_read_text(walk, python_field(walk->code_words, layout->code_file), &code->file);
	__u32 size =
		python_at_most(python_word_at(walk, lines + PYTHON_OBJECT_SIZE), PYTHON_LINE_BYTES);

	code->line_size =
		python_read(walk, code->lines, size, lines + PYTHON_BYTES_DATA) ? (__u16)size : 0;
	python_report_code(walk, __builtin_offsetof(struct python_code, lines) + size);
}

// An address is used again once its code is freed, but hardly with all of these the same.
PYTHON_INLINE __u64 python_key_of(const struct python_walk *walk, __u64 address)
{
	const struct python_layout *layout = &walk->process.layout;
	const __u64 odd = 0x9e3779b97f4a7c15;
	__u64 key = (walk->salt ^ address) * odd;

	key = (key ^ key >> 32 ^ python_field(walk->code_words, layout->code_name)) * odd;
	key = (key ^ key >> 32 ^ python_field(walk->code_words, layout->code_file)) * odd;
	key = (key ^ key >> 32 ^ python_field(walk->code_words, layout->code_lines)) * odd;
	key = (key ^ key >> 32 ^ walk->code_words[PYTHON_OBJECT_SIZE / 8] << 32 ^
	       (__u32)python_field(walk->code_words, layout->code_first_line)) *
	      odd;
	return key ^ key >> 32;
}

// Into `frame_words`.
PYTHON_INLINE bool python_read_thread(struct python_walk *walk, __u64 thread)
{
	const struct python_layout *layout = &walk->process.layout;
	__u64 last =
		layout->thread_id > layout->thread_frame ? layout->thread_id : layout->thread_frame;

	return thread && python_read(walk, walk->frame_words,
				     python_at_most(last + 8, sizeof(walk->frame_words)), thread);
}

// At the thread that has just been read.
PYTHON_INLINE void python_begin(struct python_walk *walk)
{
	const struct python_layout *layout = &walk->process.layout;

	walk->frame = python_field(walk->frame_words, layout->thread_frame);
	if (walk->frame && layout->cframe_frame != PYTHON_ABSENT)
		walk->frame = python_word_at(walk, walk->frame + layout->cframe_frame);
	walk->stack.kind = PYTHON_STACK;
	walk->stack.count = 0;
	walk->stack.is_whole = !walk->frame;
}

// Whether there is more to do.
PYTHON_INLINE bool python_step(struct python_walk *walk)
{
	const struct python_layout *layout = &walk->process.layout;
	__u32 count = walk->stack.count;

	if (!walk->frame || count >= PYTHON_MOST_FRAMES ||
	    !python_read(walk, walk->frame_words, layout->frame_size, walk->frame))
		return false;
	__u8 role = (__u8)python_field(walk->frame_words, layout->frame_role);
	__u64 code =
		python_field(walk->frame_words, layout->frame_code) & ~(__u64)3; // 3.14 tags it.
	__u64 place = python_field(walk->frame_words, layout->frame_instruction);

	if (layout->minor >= 12 && role >= PYTHON_OWNED_BY_C) {
		if (count)
			walk->stack.frames[python_at_most(count - 1, PYTHON_MOST_FRAMES - 1)]
				.is_entry = true;
	} else {
		if (!python_read(walk, walk->code_words, layout->code_size, code) ||
		    walk->code_words[PYTHON_OBJECT_TYPE / 8] != walk->process.code_type)
			return false;
		struct python_frame *frame =
			&walk->stack.frames[python_at_most(count, PYTHON_MOST_FRAMES - 1)];

		frame->code = python_key_of(walk, code);
		frame->instruction =
			(__s32)(layout->minor >= 11 ? place - code - layout->code_instructions :
						      place << (layout->minor == 10));
		frame->is_entry = layout->minor < 11 || (layout->minor == 11 && role);
		walk->stack.count = count + 1;
		if (!python_knows_code(walk, frame->code))
			python_describe_code(walk, code, frame->code);
	}
	walk->frame = python_field(walk->frame_words, layout->frame_previous);
	walk->stack.is_whole = !walk->frame;
	return walk->frame;
}

PYTHON_INLINE __u64 python_first_thread(const struct python_walk *walk)
{
	__u64 interpreter = python_word_at(walk, walk->process.runtime +
							 walk->process.layout.runtime_interpreter);

	return interpreter ? python_word_at(
				     walk, interpreter + walk->process.layout.interpreter_threads) :
			     0;
}
