// One running HotSpot JVM, as its own tables describe it.
#pragma once

#include "base/cursor.h"
#include "binary/binaries.h"
#include "runtime/memory.h"
#include "unwind/unwind.h"

#define ABSENT UINT64_MAX

// Offsets and sizes, or the addresses of static fields; ABSENT where this version has none.
struct jvm_layout {
	uint64_t major_version, cache_start, cache_end, heaps, call_stub_return, array_length,
		array_items;
	uint64_t heap_memory, heap_segments, heap_segment_shift, space_low, space_high;
	uint64_t block_size, block_used;
	uint64_t blob_name, blob_size, blob_data, blob_frame_size, blob_frame_complete, blob_code,
		blob_code_offset;
	uint64_t blob_mutable_data, blob_mutable_size, blob_relocation_size;
	uint64_t nmethod_size, nmethod_method, nmethod_id, nmethod_original_pc, nmethod_osr_entry,
		nmethod_entry_bytecode;
	uint64_t nmethod_entry, nmethod_entry_offset, nmethod_metadata, nmethod_scopes,
		nmethod_scopes_offset;
	uint64_t nmethod_places, nmethod_dependencies, nmethod_immutable, nmethod_immutable_size;
	uint64_t place_size, place_pc, place_scope;
	uint64_t method_constant, constant_size, constant_whole_size, constant_pool, constant_flags,
		constant_code_size;
	uint64_t constant_name, constant_signature;
	uint64_t pool_size, pool_holder, pool_length, pool_source, class_source, class_name;
	uint64_t symbol_length, symbol_text;
	uint64_t flags, flag_count, flag_size, flag_name, flag_value;
};

struct jvm {
	struct memory memory;
	struct binaries *pool;
	struct jvm_layout layout;
	unsigned int major;
	uint64_t call_stub_return, cache_start, cache_end;
	uint64_t now;	      // On the monotonic clock, as of the present batch of samples.
	GTree *blobs;	      // By their ranges.
	GPtrArray *all_blobs; // Also those that were replaced.
	size_t blob_bytes;
	GHashTable *methods;
};

// tables.c
// The exported variables that lead to the tables, in this order, and NULL.
extern const char *const jvm_table_symbols[];

enum jvm_state {
	JVM_UNREADABLE, // errno says why.
	JVM_STARTING,
	JVM_UNKNOWN,
	JVM_READY,
};

// `symbols` has the address of each of those variables.
enum jvm_state jvm_read_tables(struct jvm *jvm, const uint64_t *symbols);
bool jvm_flag_is_set(const struct jvm *jvm, const char *name);

// methods.c
struct java_method {
	uint64_t function; // See binaries_add_function().
	uint64_t bytecodes, bytecode_size;
	GBytes *lines;
	uint64_t read_at;
};

void java_method_destroy(void *method);
// NULL if that is no method. It lasts until the next call.
const struct java_method *jvm_method(struct jvm *jvm, uint64_t address);
uint64_t java_line_address(const struct jvm *jvm, const struct java_method *method,
			   int64_t bytecode);
// HotSpot's own encoding of numbers.
bool jvm_take_number(const struct jvm *jvm, struct cursor *in, uint32_t *ret);

// code.c
// One piece of the code cache.
struct blob {
	uint64_t start, end, code;
	enum {
		BLOB_METHOD,
		BLOB_INTERPRETER,
		BLOB_STUB,
		BLOB_JUMP, // A stub that passes a call on, and has no frame.
	} kind;
	uint64_t function; // Of a stub.
	uint64_t frame_size, frame_complete;
	uint64_t method, entry, original_pc;
	bool replaces_frame;  // It was compiled for a loop that is running, and is entered there.
	GBytes *instructions; // From `code` on; may be NULL.
	GBytes *places, *scopes, *metadata; // NULL for a native method.
	uint64_t identity, confirmed_at, trusted_from;
};

void jvm_init(struct jvm *jvm, struct memory memory, struct binaries *pool);
void jvm_clear(struct jvm *jvm);
// NULL outside the code cache. It lasts until jvm_trim().
const struct blob *jvm_blob(struct jvm *jvm, uint64_t pc);
void jvm_trim(struct jvm *jvm);
// Whether the compiler has described a call that returns there.
bool blob_has_call(const struct jvm *jvm, const struct blob *blob, uint64_t pc);
// The methods that are inlined at the pc, innermost first, and then its own. Returns how many.
size_t blob_name_frames(struct jvm *jvm, const struct blob *blob, uint64_t pc, bool is_return,
			uint64_t *names, size_t room);

// frames.c
size_t jvm_step(struct jvm *jvm, struct generated_step *step);
