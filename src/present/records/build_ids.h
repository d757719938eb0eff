// The build ids that a recording holds, in its header or in its mappings.
#pragma once

#include "base/out.h"
#include "query/view.h"

// One "ID PATH" a line, each once. With a view, only the binaries in which it has samples.
// Returns the number of lines. The stream must be held whole.
size_t build_ids_print(struct out *out, const struct record_stream *stream,
		       const struct view *view);
