// Decides which list of kernel symbols belongs to a recording. Thread-safe.
#pragma once

#include "base/error.h"
#include "binary/binaries.h"
#include "binary/kernel/running.h"
#include "binary/table/symbol_match.h"

struct kernel;

// The symbols of the kernel's image or of one module.
struct kernel_view {
	GBytes *symbols;     // Belongs to the kernel. NULL if there are none.
	const char *problem; // Why there are none.
	const char *module;  // NULL for the image.
	uint64_t bias;	     // Added to an address in the list, gives the one in the recording.
	bool running;	     // The list is that of the kernel that runs now.
};

// `options` must outlive the result. Fails if they name a list that cannot be used.
struct error *kernel_create(const struct binaries_options *options, bool same_kernel,
			    struct kernel **ret);
void kernel_destroy(struct kernel *kernel); // Accepts NULL.

// Starts loading the running kernel's symbols on another thread.
void kernel_prefetch(struct kernel *kernel);

struct kernel_anchor kernel_anchor_of(const struct binary_identity *image);

// `module` is NULL for the image itself. Its path is its short name, and must outlive the view.
struct kernel_view kernel_view(struct kernel *kernel, const struct binary_identity *image,
			       const struct binary_identity *module);
void kernel_view_find(const struct kernel_view *view, uint64_t address, struct symbol_match *ret);
