// A recording's events and features, as a file's header or a pipe's records hold them.
#pragma once

#include "perfdata/layout.h"
#include "perfdata/recording.h"

#define ANONYMOUS_GROUP "{anon_group}"

enum {
	EVENT_UPDATE_NAME = 2
};

// Reading. Each fills in part of the recording.
struct error *description_read_attrs(struct recording *recording, GBytes *file,
				     const struct file_header *header);
// From the side records: a pipe's attributes and features, and build ids.
struct error *description_read_records(struct recording *recording, const record_list *records);
// From those that come once the description is in use. They only add to it.
void description_read_late_records(struct recording *recording, const record_list *records);
// Names and groups, once the events are indexed.
void description_name_events(struct recording *recording, const record_list *records);

// Writing. The size that holds all of these attributes: 128 if it can be, as perf 6.1 demands.
uint32_t description_attr_size(const struct recorded_event *events, size_t count);
void description_append_attr(GByteArray *out, const struct recorded_event *event, uint32_t size);
// Sets EVENT_DESC, GROUP_DESC and BRANCH_STACK.
void description_set_features(struct features *features, const struct recorded_event *events,
			      size_t count);
// The records that carry events and features down a pipe.
struct error *description_append_event_records(GByteArray *out, const struct recorded_event *events,
					       size_t count);
void description_append_feature_records(GByteArray *out, const struct features *features);
