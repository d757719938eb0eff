// What the browser shows, as the user's keys have left it. Private to this folder.
#pragma once

#include "present/browser/browser.h"
#include "present/browser/outline.h"
#include "present/browser/pane.h"
#include "present/browser/zoom.h"
#include "present/columns.h"

#define FOLD_MARK_WIDTH 2

struct browser {
	struct screen *screen;
	const struct profile *profile;
	struct live *live;

	// Call browser_rebuild() after changing these.
	struct view_filter filter;
	struct report_format format;
	uint32_t event;
	struct zoom zoom;
	char *search; // Case-folded, or NULL.

	struct listing_options listing;
	bool whole_names, hides_titles, shows_dsos;
	char *message; // Shown until the next key.

	struct view *view;
	struct table *table;
	size_t row_count; // Those that pass the format's limits.
	struct columns columns;
	struct outline outline;
	struct pane pane;
	uint64_t generation; // Grows with each rebuild.
};

void browser_rebuild(struct browser *browser);
void browser_clear(struct browser *browser);

void browser_say(struct browser *browser, const char *format, ...) PRINTF_LIKE(2, 3);

// NULL if there are no lines.
const struct outline_line *browser_selection(const struct browser *browser);
struct zoom_subject browser_subject(const struct browser *browser, const struct outline_line *line);

// The event after this one (1) or before it (-1) that deserves showing; it wraps around.
uint32_t browser_neighbour_event(const struct browser *browser, int step);
