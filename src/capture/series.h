// Turns the running totals of a plan's counted events into one series of increases for each counter
// and CPU. One thread at a time uses it.
#pragma once

#include "capture/sample_clock.h"
#include "events/open.h"
#include "perfdata/notes.h"

struct series;

struct series *series_create(const struct opened_plan *opened, const struct sample_clock *clock);
void series_destroy(struct series *series); // Accepts NULL.

// Reads every counter, and gives one read for each series; the list lasts until the
// next call. The first call sets the baseline: its increases and durations are 0.
const note_read_list *series_read(struct series *series, bool late);

// Appends the notes that define the plan's counters.
void series_define(const struct plan *plan, GByteArray *out);
