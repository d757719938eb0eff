// The one serial walk over an image, which checks it and indexes it.
#pragma once

#include "perfdata/recording.h"

// Makes `bytes` the recording's image, with its chunks, side records and counts. False if they
// are not all whole, plain and aligned records: the image then ends before the first that is not.
bool record_index_build(struct recording *recording, GBytes *bytes);
// Whether the walk stopped at LIMIT_OF_SIDE_RECORDS, which only an unpacked image can reach.
bool record_index_is_past_limit(const struct recording *recording);

// The recording's architecture, with a 32-bit address split corrected from its mappings.
struct architecture find_architecture(const struct recording *recording);
