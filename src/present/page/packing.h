// The compact form in which a page or an image carries its data; unpack.js is the other end.
// Numbers are LEB128. Columns of like numbers, most of them small, are what compresses.
#pragma once

#include <jansson.h>

#include "base/out.h"
#include "query/call_tree.h"

// The size of the text, and the text. It takes over the value.
void pack_json(struct out *out, json_t *value);

// A linked tree in depth-first order, without its root, as two columns:
//   how many levels above the node before it its parent is
//   0 for the label that last followed the parent's label, or else one more than its label
void pack_tree(struct out *out, const struct call_tree *tree, size_t label_count);

// Writes the bytes as base64 of gzip.
void pack_finish(struct out *out, const struct out *packed);

// Short names that still tell the functions apart; null where a name is short enough.
json_t *pack_short_names(const char *const *names, size_t count);
