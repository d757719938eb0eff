// An event's samples by function, and within each function by instruction.
#pragma once

#include "query/view.h"

struct hits {
	struct amount amount;
	uint64_t precisions[IP_PRECISION_COUNT]; // In samples.
};

void hits_add(struct hits *sum, const struct hits *more);

struct spot {
	uint64_t offset; // In the binary.
	struct hits hits;
};

// One range of code. Two that share a name, as static functions can, stay apart.
struct sampled_function {
	uint32_t frame; // Any of its frames that is not inlined.
	struct hits hits;
	VEC(struct spot) spots; // By offset.
};

struct sampled_functions {
	VEC(struct sampled_function) functions; // The heaviest first.
	struct amount outside;			// Samples in no function's range.
};

struct sampled_functions sampled_functions_of(const struct view *view, uint32_t event);
void sampled_functions_clear(struct sampled_functions *all);

// The function whose code holds the frame. It has no spots if no sample fell in it.
struct sampled_function sampled_function_at(const struct view *view, uint32_t event,
					    uint32_t frame);
// Adds the samples of the same code in another event.
void sampled_function_add(struct sampled_function *sum, const struct sampled_function *more);
void sampled_function_clear(struct sampled_function *function);
