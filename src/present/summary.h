// The lines that every view of a profile shows. Results are clean text, for g_free().
#pragma once

#include "query/view.h"

// All that is missing or uncertain, the most important first, each with its cause and remedy.
GStrv quality_findings(const struct view *view);
// "Quality: " and those on one line, but for what concerns under 1% and is no loss.
char *quality_line(const struct view *view);
// For the recorder, which has just printed its notices.
char *quality_line_without_notices(const struct view *view);

// "user 61.0%, softirq 38.2% ...", or NULL for an event without samples.
char *contexts_line(const struct view *view, uint32_t event);

// Why there is nothing to show, or NULL if some sample is kept.
char *empty_reason(const struct view *view);

// A counter's name, total, mean and peak rate, and a sparkline.
char *counter_line(const struct profile *profile, const struct counter_series *series);

// "12.3 M" and the like.
char *short_number(double value);

// 0 of nothing.
static inline double percent_of(uint64_t part, uint64_t whole)
{
	return whole ? 100 * (double)part / (double)whole : 0;
}

// "12.3%", but never "0.0%" for something nor "100.0%" for less than all.
struct share_text {
	char text[sizeof("<100.0%")];
};
struct share_text share_text(uint64_t part, uint64_t whole);
