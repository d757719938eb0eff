// The generated code of one process, named from its perf map and its jitdump. Not thread-safe.
#pragma once

#include "binary/binaries.h"
#include "binary/code.h"
#include "binary/file/access.h"
#include "binary/jit/copies.h"
#include "binary/table/symbol_match.h"

struct jit;

// `options` must outlive the result. Unless they are `live`, files are read on the first lookup.
struct jit *jit_create(uint32_t pid, const struct binaries_options *options, bool same_host);
void jit_destroy(struct jit *jit); // Accepts NULL.

// The recorder has read its files, so only a map that has changed since is news.
void jit_note_was_read(struct jit *jit);
// `path` must outlive the jit, and `time` is that of the dump's mapping.
void jit_expect_dump(struct jit *jit, const char *path, uint64_t time);
bool jit_has_late_map(struct jit *jit);

struct code_copies *jit_copies(struct jit *jit);
// The unwind table that the dump gives for the newest function at the address, and the address's
// place in that table; or NULL.
Dwarf_CFI *jit_cfi(struct jit *jit, uint64_t address, uint64_t *ret_place);

// While recording: start with a mapping's record, poll, and end when the process has.
bool jit_is_followed(const struct jit *jit);
void jit_follow(struct jit *jit, const struct process_facts *facts, const struct access *access,
		const struct binary_identity *mapping);
void jit_poll(struct jit *jit, uint64_t time);
void jit_end(struct jit *jit);

// As their namesakes in binary.h.
bool jit_varies(struct jit *jit);
void jit_find(struct jit *jit, uint64_t address, uint64_t moment, struct symbol_match *ret);
const char *jit_why_unnamed(struct jit *jit);

// The moment of `address` at `time`, and then its later ones. Returns how many, at least one.
size_t jit_moments(struct jit *jit, uint64_t address, uint64_t time, uint64_t *ret, size_t room);
