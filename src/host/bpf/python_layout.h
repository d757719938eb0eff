// What the reader of CPython's frames takes and gives. Both sides of the kernel's boundary use it.
#pragma once

#include <linux/types.h>

enum {
	PYTHON_MOST_FRAMES = 1000,
	PYTHON_MOST_THREADS = 1024,
	PYTHON_MOST_PROCESSES = 16384,
	PYTHON_TEXT_BYTES = 512,
	PYTHON_LINE_BYTES = 8192,
	PYTHON_ABSENT = 255,
};

// Offsets into the interpreter's structures.
struct python_layout {
	__u16 runtime_interpreter, interpreter_threads;
	__u16 frame_locals; // Before 3.11.
	__u8 minor;
	__u8 thread_next, thread_id, thread_frame;
	__u8 cframe_frame; // Where a thread points at its frame through another structure.
	__u8 frame_previous, frame_code, frame_instruction, frame_role, frame_size;
	__u8 code_name, code_file, code_lines, code_first_line, code_instructions, code_size;
	__u8 ascii_size;
};

struct python_process {
	__u64 runtime, code_type; // Addresses.
	struct python_layout layout;
};

enum python_report_kind {
	PYTHON_STACK,
	PYTHON_CODE,
};

struct python_frame {
	__u64 code;	   // A key of the code object's.
	__s32 instruction; // In bytes; negative before the first.
	__u32 is_entry;	   // Native code called it.
};

// Innermost first. A report ends after `count` frames.
struct python_stack {
	__u32 kind, tid;
	__u64 since, time; // The thread was in the kernel from the first until it was read.
	__u64 thread_id;   // Its pthread_t.
	__u32 count, is_whole;
	struct python_frame frames[PYTHON_MOST_FRAMES];
};

// Its end, if it is too long.
struct python_text {
	__u32 size, character_size;
	__u8 bytes[PYTHON_TEXT_BYTES];
};

// It comes before the first stack that has its key. A report ends after `line_size` bytes.
struct python_code {
	__u32 kind, pid;
	__u64 key, address;
	__u64 first_argument, its_type; // Before 3.11, where these lead to its class.
	__s32 first_line;
	__u16 minor, line_size;
	struct python_text name, file;
	__u8 lines[PYTHON_LINE_BYTES];
};

struct python_settings {
	__u32 pid_namespace;
};
