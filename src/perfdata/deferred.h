// Deferred callchains: the kernel ends a sample's chain with a cookie, and sends the user part in
// a record of its own when the task returns to user code.
#pragma once

#include "perfdata/record_stream.h"

// A copy of a stream that is held whole, in which the samples have their whole chains. A sample
// whose user part never came is marked as cut.
struct error *deferred_chains_join(const struct record_stream *stream, GBytes **ret);
