// A recording as it is stored, for report --header, --stats and -D. No names are looked up.
#pragma once

#include "base/out.h"
#include "perfdata/record_stream.h"
#include "profile/counters.h"

// perf's block of "# key : value" lines. `full` (-I) adds the topology.
void describe_header(struct out *out, const struct recording *recording, bool full);

struct event_list_options {
	bool rate, attribute, fields;
	bool groups; // A group is one line: "{cycles,instructions}".
};

// "name{leader,member}" and a newline.
void describe_group(struct out *out, const struct recorded_event *leader);
// One event a line.
void describe_events(struct out *out, const struct recording *recording,
		     const struct event_list_options *options);

// These two take a stream that is held whole.
// How many records there are of each type, and how many samples of each event.
void describe_statistics(struct out *out, const struct record_stream *stream);

// Every record and every counter read, in time order, and then the statistics.
// The selection applies to the samples and the reads.
void describe_records(struct out *out, const struct record_stream *stream,
		      const struct selection *selection);
