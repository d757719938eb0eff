// What the user narrowed the profile to. Names are copies, since a live profile's do not last.
#pragma once

#include "query/table.h"

enum zoom_kind {
	ZOOM_THREAD,
	ZOOM_COMMAND,
	ZOOM_DSO,
	ZOOM_KERNEL,
	ZOOM_CONTEXT,
	ZOOM_KIND_COUNT,
};

// The things that one line of the browser stands for.
struct zoom_subject {
	char *comm, *dso, *function;
	int32_t tid; // -1 for an interrupt.
	enum context context;
};

struct zoom_subject subject_of_frame(const struct profile *profile, uint32_t frame);
struct zoom_subject subject_of(const struct view *view, uint32_t entry, uint32_t frame);
void subject_clear(struct zoom_subject *subject);
// A frame of the subject's function, or NO_FRAME if the profile has none any more.
uint32_t subject_frame(const struct zoom_subject *subject, const struct profile *profile);

// A zeroed one narrows nothing.
struct zoom {
	struct zoom_step {
		enum zoom_kind kind;
		struct zoom_subject subject;
	} steps[ZOOM_KIND_COUNT];
	size_t count;
	GHashTable *comms, *dsos; // Back the filter.
};

// NULL unless this kind is in force.
const struct zoom_subject *zoom_subject(const struct zoom *zoom, enum zoom_kind kind);
// Zooms into the subject, or out again if this kind is in force.
void zoom_toggle(struct zoom *zoom, enum zoom_kind kind, const struct zoom_subject *subject);
// Undoes the latest step.
void zoom_out(struct zoom *zoom);
void zoom_clear(struct zoom *zoom);

// "thread spin (42)", for g_free().
char *zoom_describe(enum zoom_kind kind, const struct zoom_subject *subject);

// Narrows a filter, which then lasts until the next call. A binary is left to zoom_keeps_dso()
// unless `by_leaf`.
void zoom_narrow(struct zoom *zoom, const struct profile *profile, bool by_leaf,
		 struct view_filter *filter);
bool zoom_keeps_dso(const struct zoom *zoom, const struct profile_dso *dso);
