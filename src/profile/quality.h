#pragma once

#include <stdint.h>

// In the order of their marks.
enum cut_cause {
	CUT_BY_COPY,
	CUT_IN_GENERATED_CODE,
	CUT_WITHOUT_BINARY,
	CUT_WITHOUT_RULE,
	CUT_CAUSE_COUNT,
};

// What happened to an event's samples, when recording and when reading. Every member is a sum.
struct event_quality {
	uint64_t samples, period; // In the recording.
	uint64_t taken;		  // Those, and the samples that the recorder left out on request.
	uint64_t lost, skipped;	  // The second is the part that no full ring or queue explains.
	uint64_t collisions, lost_copies, bpf_filtered;
	uint64_t throttled, throttled_ns; // How many times, and for how long in all.
	uint64_t skid, skid_dropped, skid_unplaced;
	uint64_t exact_ip, fixed_ip, overtaken;
	uint64_t truncated_stacks, shortened_stacks, reconciled;
	uint64_t cut_by[CUT_CAUSE_COUNT]; // The truncated stacks whose cause is known.
	uint64_t unwound_in_kernel, with_runtime_frames, runtime_frames_missed;
	uint64_t unselected;	      // Left out by the selection or by `where`.
	uint64_t without_weight;      // Their weight field holds no amount, so they weigh nothing.
	uint64_t removed_by_recorder; // By its context and idle filters.
};
