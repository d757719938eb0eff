// What a recording says about a piece of mapped code.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/vec.h"
#include "perfdata/records.h"

// A GNU build id. Size 0 means unknown.
struct binary_id {
	uint8_t size;
	uint8_t bytes[BUILD_ID_MAX_SIZE];
};

// An address is named as (binary, offset). The offset is a file offset for ELF and vDSO, and the
// run-time address for every other kind. These values are written into recordings.
enum binary_kind {
	BINARY_ELF,
	BINARY_VDSO,
	BINARY_KERNEL,
	BINARY_MODULE,
	BINARY_JIT,	// All the anonymous executable memory of one process.
	BINARY_JITDUMP, // The marker mapping of jit-PID.dump; it feeds the process's BINARY_JIT.
	BINARY_KSYMBOL, // A KSYMBOL record (BPF program, trampoline): `path` is the function's
			// name.
	BINARY_OTHER,	// Holds nothing that has a name: [vsyscall], [uprobes], devices.
	BINARY_RUNTIME, // A language's functions; see runtime_frames.h.
};

// The fields of an MMAP, MMAP2 or KSYMBOL record, unchanged; zero where the record has none.
// The pool picks those that tell one binary from another, so equal records give one binary.
struct binary_identity {
	enum binary_kind kind;
	const char *path; // Borrowed for the call.
	struct binary_id build_id;
	uint32_t major, minor;
	uint64_t inode, generation;
	uint32_t pid;
	uint64_t time; // Of the record.
	uint64_t start, size, page_offset;
	bool writable;
	bool injected; // `perf inject` made up both the record and its file, after the run.
};

typedef VEC(struct binary_identity) identity_list;

struct binary_identity binary_identity_of(const struct mmap_record *mmap, uint64_t time);

static inline bool binary_kind_uses_file_offsets(enum binary_kind kind)
{
	return kind == BINARY_ELF || kind == BINARY_VDSO;
}

// Cuts `bytes` to BUILD_ID_MAX_SIZE.
struct binary_id binary_id_from(const void *bytes, size_t size);

// Both are known and the same. Old recordings pad short ids with zeros, which is ignored.
bool binary_id_matches(const struct binary_id *a, const struct binary_id *b);

struct binary_id_text {
	char hex[2 * BUILD_ID_MAX_SIZE + 1];
};
struct binary_id_text binary_id_format(const struct binary_id *id);
