// The pool of the binaries that one recording mentions. Every call may come from any thread.
#pragma once

#include "binary/identity.h"

#include <time.h>

struct error;
struct binary;
struct binaries;

// Strings are copied. All zeros suits a recording about which nothing is known.
struct binaries_options {
	const char *symfs; // Root under which files are looked up; inodes are then not compared.
	const char *kallsyms;
	const char *vmlinux;
	const char *build_id_cache; // perf's cache; NULL for $PERF_BUILDID_DIR or ~/.debug.
	bool mangled;		    // Leave names as the linker spells them.

	// From the recording's header, NULL or 0 where absent. They decide whether this machine's
	// kernel, vDSO and /tmp/perf-PID.map can be those of the recording.
	const char *host_name;
	const char *kernel_release;
	time_t written_at;		    // The file's modification time.
	time_t began_at;		    // When the recording did.
	uint64_t first_sample, last_sample; // On the samples' clock.
	bool monotonic_clock; // Sample times are CLOCK_MONOTONIC, as those of jitdump are.

	// The recording still arrives, and generated code can be named only after its end.
	bool is_arriving;

	// Recording now, on this machine: user files come only from binaries_pin() (pin.h).
	bool live;
	bool no_kernel_cache; // Neither read nor write the per-boot copy of the kernel's symbols.
};

// Opens nothing yet. Fails if `symfs`, `kallsyms` or `vmlinux` is given and unusable.
struct error *binaries_create(const struct binaries_options *options, struct binaries **ret);
void binaries_destroy(struct binaries *pool); // Accepts NULL. Ends every binary and string.

// Declares an entry of the recording's build-id table. Call before that binary is looked up in.
void binaries_expect_build_id(struct binaries *pool, const char *path, const struct binary_id *id);

// Answers lookups first from `bytes`, which name_store_encode() made; they are not kept.
// Call it once at most, while no other thread looks names up. After an error the pool works as if
// the call had not been made.
struct error *binaries_use_stored_names(struct binaries *pool, const void *bytes, size_t size);

// What may be generated code and was asked for while the recording was arriving, or NULL.
const struct binary *binaries_asked_early(const struct binaries *pool);
// The recording is complete, and its build ids and stored names are in. Files that were judged
// without those are judged again; returns one that was used and is not the one that ran, or NULL.
// No other thread may be looking names up.
const struct binary *binaries_end_arriving(struct binaries *pool);

// Interns the binary; never NULL, and no file is touched. Pass every executable mapping and every
// KSYMBOL registration, sampled or not.
struct binary *binaries_get(struct binaries *pool, const struct binary_identity *identity);

// In the order of their interning.
size_t binaries_count(struct binaries *pool);
struct binary *binaries_at(struct binaries *pool, size_t index);
