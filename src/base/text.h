// Names from outside as harmless text. Returned strings are the caller's to g_free().
#pragma once

#include "base/macros.h"

// Valid UTF-8 with U+FFFD for each bad byte, and '?' for each control, line-separator or
// direction-changing character. Formats still add their own quoting.
char *text_clean(const char *text);

// These three take clean text and count terminal columns.
int text_width(const char *text);
// Ends in ".." where it had to be cut.
char *text_fit(const char *text, int width);
// Breaks lines at newlines, and at spaces to keep within the width; for g_strfreev().
GStrv text_wrap(const char *text, int width);

// g_strv_builder_addv(), which needs GLib 2.70.
void strv_builder_add_all(GStrvBuilder *builder, const char *const *strings);

// Finds the candidate that a misspelt word most likely meant. Set word, offer each, read best.
struct near_miss {
	const char *word;
	const char *best; // NULL while none is near.
	size_t distance;
};

void near_miss_offer(struct near_miss *search, const char *candidate);
