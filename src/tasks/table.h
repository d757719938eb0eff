// The insides of the task table, for this folder.
#pragma once

#include "tasks/history.h"
#include "tasks/tasks.h"

#define STILL_ALIVE UINT64_MAX

// A thread or a process. One that reuses an id continues the history of the one before.
struct task {
	history eras;
	uint64_t died;
	int32_t pid;	     // Of a thread.
	size_t live_threads; // Of a process, among those that we have heard of.
};

struct tasks {
	struct binaries *binaries;
	GHashTable *threads, *processes;
	history kernel;
	// Old recordings stretch the image's mapping over the modules, so it lies beneath them.
	struct space kernel_image, kernel_modules;
	GStringChunk *comms;
	const char *idle_comm;
	uint64_t now, serial;
	GHashTable *cgroups; // Paths by id; NULL unless records are kept.
};
