// The insides of a pool and its binaries, shared by the files of this folder.
#pragma once

#include "base/index.h"
#include "base/lock_guard.h"
#include "binary/binaries.h"
#include "binary/elf/object.h"
#include "binary/jit/jit.h"
#include "binary/kernel/kernel.h"
#include "binary/stored/stored.h"

struct binaries {
	struct binaries_options options;
	GStringChunk *option_strings;
	bool same_host, same_kernel; // False too where the recording's header does not tell.
	struct debug_paths places;
	struct kernel *kernel;
	struct stored_names *stored;
	const struct binary *_Atomic asked_early;

	pthread_rwlock_t holding; // Keeps a sweep away from a binary that is being secured.

	pthread_mutex_t lock; // Guards what follows. Never wait for a binary while holding it.
	size_t interned;
	uint64_t swept_at;
	GPtrArray *all;
	GHashTable *by_key;
	GHashTable *expected_ids; // By path.
	struct binary *kernel_image;
	GHashTable *polled;   // The BINARY_JIT of each living process, by pid.
	bool met_other_users; // A held process was not root's.
};

// A file without a build id, as rewritten in place.
struct version {
	uint64_t since; // A time between the records that map it and those that do not.
	struct file_stamp stamp;
};

struct binary {
	struct binaries *pool;
	size_t index;
	uint64_t needed_at; // The time of the sweep before it was last marked; under the pool's
			    // lock.
	struct binary_identity identity; // Of the first record.
	const char *key, *path, *short_name;
	const struct stored_binary *stored;

	pthread_mutex_t cfi_lock;
	pthread_mutex_t lock; // Guards what follows.
	GStringChunk *strings;
	GHashTable *shown_names; // By the address of the raw name.
	GPtrArray *frame_arrays;
	const char *why_unnamed;

	struct object *object;
	bool searched;	      // For the object.
	const char *problem;  // Why there is none.
	bool is_other_format; // Its file is there, but is not ELF.
	struct jit *jit;
	SET(struct runtime_source { const char *name, *file; }) functions; // Of a BINARY_RUNTIME.
	struct kernel_view kernel_view;
	bool has_kernel_view;

	VEC(struct version) versions; // In the first of them.
	uint64_t checked_time;	      // Of the newest record for which the version was checked.
	uint32_t checked_pid;
};

void binary_destroy(struct binary *binary);

// The BINARY_JIT of a process.
struct binary *binaries_generated(struct binaries *pool, uint32_t pid);

// For asking it about code; see binaries_asked_early().
static inline struct jit *binary_jit(struct binary *binary)
{
	if (binary->pool->options.is_arriving)
		binary->pool->asked_early = binary;
	return binary->jit;
}

// The id that the recording gives, in the mapping's record or in its table.
struct binary_id binary_recorded_id(const struct binary *binary);

// Whether `file` is the one that the mapping's record means. If not, sets the binary's problem.
bool binary_accepts(struct binary *binary, const struct elf_file *file);

// These need the binary's lock.
struct object *binary_object(struct binary *binary); // NULL if its file cannot be had.
void binary_set_problem(struct binary *binary, const char *format, ...) PRINTF_LIKE(2, 3);

void runtime_find(const struct binary *binary, uint64_t address, struct symbol_match *ret);

// What turns a run-time address of the kernel or a module into a link-time one, by subtraction.
uint64_t binary_load_bias(struct binary *binary, struct object *object);

// Before demangling; the strings live as long as the pool.
void binary_find(struct binary *binary, uint64_t offset, uint64_t moment, enum lookup_depth depth,
		 struct symbol_match *ret);
enum name_detail binary_detail(struct binary *binary, enum lookup_depth depth);

// binary_moment(), and then the later moments of the offset. Returns how many, at least one.
size_t binary_moments(struct binary *binary, uint64_t offset, uint64_t time, uint64_t *ret,
		      size_t room);
