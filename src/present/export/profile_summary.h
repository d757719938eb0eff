// The one screen that `profile` prints: the busiest functions and stack, counters and quality.
#pragma once

#include "base/out.h"
#include "query/view.h"

void profile_summary_write(struct out *out, const struct view *view, int width, bool color);
