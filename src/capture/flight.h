// The flight recorder: holds the latest records in memory, in slices that expire whole, and writes
// them as a recording that stands alone. One thread at a time uses it.
#pragma once

#include "capture/output.h"

struct flight;

// The arguments outlive it.
struct flight *flight_create(const struct capture_options *options,
			     const struct recording *description, struct binaries *pool);
void flight_destroy(struct flight *flight); // Accepts NULL.

struct sink *flight_sink(struct flight *flight);
// What was written so far describes what existed before the run.
void flight_end_preamble(struct flight *flight);

// How often to cut a slice.
uint64_t flight_slice_ns(const struct retention *retention);
// The tallies that were written in a slice must count from its start.
void flight_cut(struct flight *flight);

// Writes the slices to an output that is still empty, and finishes it.
struct error *flight_write_out(struct flight *flight, struct output *output);
// The same, to a new file beside the options' own. Only `is_triggered` ones are deleted unasked.
struct error *flight_dump(struct flight *flight, bool is_triggered);
