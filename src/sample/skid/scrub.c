#include "sample/skid/scrub.h"

#include "perfdata/tracing_data.h"

struct scrubber {
	const struct recording *recording;
	struct scrub_report *report;
	struct skid_scratch scratch;
	uint64_t record[RECORD_MAX_SIZE / 8];
};

static bool is_user_only(const struct perf_event_attr *attr)
{
	return attr->exclude_kernel && skid_concerns(attr);
}

static bool hides_kernel(const struct scrub_report *report)
{
	return report->has_user_only_events && !report->has_other_events;
}

static struct scrubber *scrubber_create(const struct recording *recording,
					struct scrub_report *report)
{
	struct scrubber *scrubber = g_new0(struct scrubber, 1);

	*report = (struct scrub_report){ .aux_bytes = recording->aux_bytes,
					 .unknown_records = recording->unknown_records };
	for (size_t i = 0; i < recording->event_count; i++) {
		const struct perf_event_attr *attr = &recording->events[i].attr;

		if (!event_is_dummy(attr))
			*(is_user_only(attr) ? &report->has_user_only_events :
					       &report->has_other_events) = true;
	}
	scrubber->recording = recording;
	scrubber->report = report;
	return scrubber;
}

static const void *scrub_sample(struct scrubber *scrubber, const struct perf_event_header *record)
{
	const struct architecture *architecture = &scrubber->recording->architecture;
	const struct recorded_event *event = recording_event_of(scrubber->recording, record);
	struct scrub_report *report = scrubber->report;
	struct perf_sample sample;

	if (!event || !sample_decode(&event->attr, record, &sample)) {
		report->unreadable++;
		return NULL;
	}

	enum skid_verdict verdict =
		skid_apply(SKID_ATTRIBUTE, architecture, &event->attr, &sample, &scrubber->scratch);
	bool changed = verdict != SKID_UNTOUCHED;

	if (is_user_only(&event->attr))
		changed |= skid_has_stale_stack(architecture, &sample, &scrubber->scratch);
	if (changed && !sample_encode(&event->attr, &sample, scrubber->record)) {
		report->unreadable++;
		return NULL;
	}
	report->samples++;
	report->moved += verdict == SKID_MOVED;
	report->unplaced += verdict == SKID_MOVED && !sample.ip;
	report->stack_copies += sample.stack_dyn_size != 0;
	report->raw_samples += sample.raw_size != 0;
	report->aux_bytes += sample.aux_size;
	return changed ? (const void *)scrubber->record : record;
}

// The writer describes the recording afresh, and deferred chains are already in their samples.
static bool is_superseded(const struct perf_event_header *record)
{
	switch (record->type) {
	case RECORD_ATTR:
	case RECORD_EVENT_TYPE:
	case RECORD_TRACING_DATA:
	case RECORD_BUILD_ID:
	case RECORD_FEATURE:
	case RECORD_CALLCHAIN_DEFERRED:
		return true;
	default:
		return note_is_trailer(record);
	}
}

// The record to write in its place, or NULL.
static const struct perf_event_header *scrub_record(struct scrubber *scrubber,
						    const struct perf_event_header *record)
{
	if (record->type == PERF_RECORD_SAMPLE)
		return scrub_sample(scrubber, record);
	if (hides_kernel(scrubber->report) &&
	    skid_record_shows_kernel(&scrubber->recording->architecture, record)) {
		// A process's own page among kernel addresses, [vsyscall], is no secret: it never
		// moves.
		scrubber->report->kernel_records +=
			(record->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
		return NULL;
	}
	return is_superseded(record) ? NULL : record;
}

static void scrub_features(struct scrubber *scrubber, struct features *features)
{
	uint32_t program_count = 0;

	features_merge(features, &scrubber->recording->features);
	if (!hides_kernel(scrubber->report))
		return;
	features_get(features, FEATURE_BPF_PROG_INFO, &program_count, sizeof(program_count));
	features_take(features, FEATURE_BPF_PROG_INFO, NULL);
	features_take(features, FEATURE_BPF_BTF, NULL);
	scrubber->report->kernel_sections =
		(program_count != 0) + tracing_data_remove_addresses(features);
}

void scrub_check(const struct record_stream *stream, struct scrub_report *report)
{
	g_autofree struct scrubber *scrubber = scrubber_create(stream->recording, report);
	AUTO(features_clear) struct features features = { 0 };

	scrub_features(scrubber, &features);
	FOR_EACH_HELD_RECORD(record, stream)
		scrub_record(scrubber, record);
	memcpy(report->removed, scrubber->scratch.removed, sizeof(report->removed));
}

bool scrub_report_leaks(const struct scrub_report *report)
{
	bool leaks = report->kernel_records || report->kernel_sections;

	for (size_t field = 0; field < SKID_FIELD_COUNT; field++)
		leaks |= report->removed[field] != 0;
	return leaks;
}

// The copy is well-formed, so it has to say itself that something is missing.
static struct error *note_damage(struct writer *writer, const char *damage)
{
	g_autofree char *notice =
		g_strdup_printf("scrubbed from an incomplete recording: %s", damage);
	g_autoptr(GByteArray) note = g_byte_array_new();

	note_encode_notice(note, notice);
	return writer_write(writer, note->data, note->len);
}

struct error *scrub_copy(const struct record_stream *stream, int fd, bool pipe, const char *path,
			 GBytes *trailer)
{
	const struct recording *recording = stream->recording;
	struct scrub_report report;
	g_autofree struct scrubber *scrubber = scrubber_create(recording, &report);
	AUTO(features_clear) struct features features = { 0 };
	AUTO(writer_destroyp) struct writer *writer = NULL;
	// perf 6.1 reads no compressed pipe.
	struct writer_options options = { path, recording->storage.compressed && !pipe,
					  recording->events, recording->event_count, &features };

	scrub_features(scrubber, &features);

	struct error *err = writer_create(fd, pipe, &options, &writer);
	if (err)
		return err;
	FOR_EACH_HELD_RECORD(record, stream) {
		const struct perf_event_header *clean = scrub_record(scrubber, record);

		if (clean &&
		    (err = writer_write(writer, clean, clean->size + record_payload_size(clean))))
			return err;
	}
	if (recording->damage && (err = note_damage(writer, recording->damage)))
		return err;
	return writer_finish(writer, NULL, trailer);
}
