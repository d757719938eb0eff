// The places in an ELF file that a probe can name: functions and USDT notes.
#pragma once

#include "base/error.h"
#include "base/vec.h"

struct probed_function {
	const char *name; // As the linker knows it, without a version.
	uint64_t offset;  // In the file.
	bool is_indirect; // It only picks the code that runs, once, at load time.
};

struct usdt_site {
	const char *provider, *name;
	const char *arguments;	    // As the assembler wrote them: "-4@%edi 8@16(%rbp)".
	uint64_t offset, semaphore; // In the file; the second may be 0.
};

struct probed_file {
	char *path;
	int fd;
	bool is_32_bits, is_go;
	VEC(struct probed_function) functions;
	VEC(struct usdt_site) usdt_sites;
	GStringChunk *strings;
};

// `name` is a path, a program on PATH, or a library such as "libc".
struct error *probed_file_open(const char *name, struct probed_file *ret);
void probed_file_clear(struct probed_file *file);
