#include <inttypes.h>

#include "base/index.h"
#include "present/records/describe.h"
#include "present/records/record_line.h"

static void print_count(struct out *out, const char *name, uint64_t count, uint64_t total)
{
	if (count)
		out_printf(out, "%16s events: %10" PRIu64 "  (%4.1f%%)\n", name, count,
			   100.0 * (double)count / (double)total);
}

static void print_totals(struct out *out, const struct recording *recording, uint64_t notes)
{
	uint64_t total = recording->unknown_records;

	for (uint32_t type = 0; type < RECORD_TYPE_LIMIT; type++)
		total += recording->record_counts[type];

	out_printf(out, "\nAggregated stats:\n%16s events: %10" PRIu64 "\n", "TOTAL", total);
	for (uint32_t type = 0; type < RECORD_TYPE_LIMIT; type++)
		print_count(out, record_type_name(type),
			    recording->record_counts[type] -
				    (type == RECORD_FINISHED_INIT ? notes : 0),
			    total);
	print_count(out, "CLEANPERF_NOTE", notes, total);
	print_count(out, "UNKNOWN", recording->unknown_records, total);
	if (recording->aux_bytes)
		out_printf(out, "%16s bytes:  %10" PRIu64 "  (skipped)\n", "AUX data",
			   recording->aux_bytes);
	if (recording->notes.reads.count)
		out_printf(out, "%16s reads:  %10zu\n", "counter", recording->notes.reads.count);
}

struct last_total {
	uint64_t id, tid, value;
};

struct sample_counts {
	uint64_t *by_event;
	SET(struct last_total) totals;
};

// With :S, each counter of the group that has moved is a sample of its own event.
static void count_sample(struct sample_counts *counts, const struct recording *recording,
			 const struct perf_event_header *record)
{
	const struct recorded_event *event = recording_event_of(recording, record);
	struct perf_sample sample;

	if (!event)
		return;
	const struct perf_event_attr *attr = &event->attr;

	if (!(attr->sample_type & PERF_SAMPLE_READ) || !(attr->read_format & PERF_FORMAT_ID) ||
	    !sample_decode(attr, record, &sample)) {
		counts->by_event[event - recording->events]++;
		return;
	}
	for (size_t i = 0; i < sample_read_count(attr, &sample); i++) {
		struct sample_read_value read = sample_read_value(attr, &sample, i);
		uint64_t key[] = { read.id, attr->inherit ? (uint32_t)sample.tid : 0 };
		uint32_t known = set_intern(&counts->totals, &key);

		event = recording_event_by_id(recording, read.id);
		if (event && counts->totals.items[known].value != read.value)
			counts->by_event[event - recording->events]++;
		counts->totals.items[known].value = read.value;
	}
}

void describe_statistics(struct out *out, const struct record_stream *stream)
{
	const struct recording *recording = stream->recording;
	uint64_t notes = 0;
	g_autofree uint64_t *samples = g_new0(uint64_t, recording->event_count);
	struct sample_counts counts = { samples };

	FOR_EACH_HELD_RECORD(record, stream) {
		if (record->type == PERF_RECORD_SAMPLE)
			count_sample(&counts, recording, record);
		else
			notes += note_kind_name(record) != NULL;
	}
	set_free(&counts.totals);
	print_totals(out, recording, notes);
	for (size_t i = 0; i < recording->event_count; i++) {
		if (!samples[i])
			continue;
		print_clean(out, recording->events[i].name);
		out_printf(out, " stats:\n%16s events: %10" PRIu64 "\n", "SAMPLE", samples[i]);
	}
}
