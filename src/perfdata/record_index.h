// The one serial walk over a recording's records, which checks them and indexes them.
#pragma once

#include "perfdata/recording.h"

// The size of the next run of whole, plain and aligned records, up to about `wanted` bytes; 0 if
// none starts here. It counts them, and lists those of known types but samples, switches and
// FINISHED_ROUND.
size_t record_index_run(struct recording *recording, const uint8_t *start, size_t left,
			size_t wanted, record_list *side_records);

// The recording's architecture, with a 32-bit address split corrected from its mappings.
struct architecture find_architecture(const struct recording *recording,
				      const record_list *side_records);
