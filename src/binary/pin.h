// Getting hold of code while it can still be reached, for pools created with `live`.
// Every call may come from any thread. Failures surface in binary_why_unnamed().
#pragma once

#include "binary/identity.h"

struct binary;
struct binaries;

// As binaries_get(), and secures the file and its debug file through the process `identity->pid`,
// with that process's rights. Call it for every executable user mapping, as soon after the record
// as possible. A repeat costs a hash lookup, and one stat call if the record has no build id.
//
// A file without a build id that is overwritten in place keeps its inode, so two programs would
// share one identity. The call then changes `identity->generation`: write that into the record.
// The same record always gets the same generation.
struct binary *binaries_pin(struct binaries *pool, struct binary_identity *identity);

// After holding an anonymous mapping: whether its start has the bytes of `file` from `offset` on,
// as when a program moves its own code to huge pages. If so, turns the record into one of that
// file.
bool binary_recognize_copy(struct binary *file, uint64_t offset, uint64_t size,
			   struct mmap_record *mapping);

// Takes in what JIT compilers have added to their map files. Call it every 20 to 100 ms, and once
// at the end, with the time on the samples' clock (that of the newest record will do). It costs
// one stat call for each live process that has anonymous executable memory.
void binaries_poll(struct binaries *pool, uint64_t time);

// Takes in the rest of an ended process's JIT files and closes them. Free for other processes.
void binaries_process_exited(struct binaries *pool, uint32_t pid);

// How long a binary stays after it was last interned or marked.
struct sweep_ages {
	uint64_t file_ns, other_ns;
};

// A recording may run for months. Mark what is still needed, and then sweep: that frees the old
// binaries, and says whether there were any. Whoever caches by binary must then start afresh.
// Both are for the thread that names and unwinds.
void binary_mark(struct binary *binary);
bool binaries_sweep(struct binaries *pool, struct sweep_ages ages);

// Starts loading the kernel's symbols on another thread, so that they are ready when the recording
// ends. Call it first thing if kernel samples are expected.
void binaries_prefetch_kernel(struct binaries *pool);
