// Words and numbers that the forms of a comparison share.
#pragma once

#include "present/compare/compare.h"
#include "present/counts/format.h"

// "before" or "after".
const char *side_name(enum side side);

// Milliseconds of a clock, else events. `sign` puts a plus before what is not negative.
struct figure period_figure(const struct compared_event *event, double period, bool sign);
// "ms" or "events".
const char *period_unit(const struct compared_event *event);
// "+12.5%", "new" or "gone".
struct figure percent_figure(const struct change *change);

// From -1 to 1, where halving and doubling give the ends; 0 unless it is significant.
double change_shade(const struct change *change);

// How sure the intervals are, each recording's contexts, counters and quality, and the events that
// could not be compared: one line each, for g_strfreev().
GStrv comparison_notes(const struct compared *compared);
