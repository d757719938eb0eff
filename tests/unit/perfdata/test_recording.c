// What the writer writes, the reader gives back: whole, cut anywhere, and before it is finished.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <sys/mman.h>

#include "base/io.h"
#include "perfdata/record_stream.h"
#include "perfdata/spool.h"
#include "perfdata/writer.h"

enum {
	ROUNDS = 4,
	SAMPLES_PER_ROUND = 5,
	SAMPLE_COUNT = ROUNDS * SAMPLES_PER_ROUND,
};

static const struct form {
	bool pipe;
	int compression_level;
} forms[] = { { false, 0 }, { false, 1 }, { true, 0 }, { true, 3 } };

struct written {
	GBytes *bytes;
	GBytes *after_round[ROUNDS]; // The file as a crash would have left it.
};

static void written_clear(struct written *written)
{
	g_bytes_unref(written->bytes);
	for (size_t round = 0; round < ROUNDS; round++)
		g_bytes_unref(written->after_round[round]);
}

static GBytes *snapshot(int fd)
{
	g_autoptr(GBytes) mapped = NULL;

	assert_null(map_file(fd, "test", &mapped));
	return g_bytes_new(g_bytes_get_data(mapped, NULL), g_bytes_get_size(mapped));
}

static void write_round(struct writer *writer, const struct perf_event_attr *attr, size_t round)
{
	g_autoptr(GByteArray) notes = g_byte_array_new();
	uint64_t record[RECORD_MAX_SIZE / 8];

	for (size_t i = round * SAMPLES_PER_ROUND; i < (round + 1) * SAMPLES_PER_ROUND; i++) {
		struct perf_sample sample = { .id = 7 + i % 2, .ip = 0x1000 + i, .time = i };

		assert_null(writer_write(writer, record, sample_encode(attr, &sample, record)));
	}
	if (!round) {
		note_encode_settings(notes, &(struct note_settings){ .flags = NOTE_UNWOUND });
		note_encode_counter(notes, &(struct note_counter){ "energy", "J", 0.5 });
	}
	note_encode_reads(notes, &(struct note_read){ .time = ROUNDS - round, .value = round }, 1);
	note_encode_run(notes, &(struct note_run){ .finished = round + 1 == ROUNDS });
	assert_null(writer_write(writer, notes->data, notes->len));
	assert_null(writer_commit(writer, true));
}

static struct written write_recording(struct form form)
{
	struct perf_event_attr attr = { .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP |
						       PERF_SAMPLE_TIME };
	uint64_t ids[] = { 7, 8 };
	struct recorded_event events[] = { { { attr }, "first", &ids[0], 1, 2, "pair" },
					   { { attr }, "second", &ids[1], 1 } };
	AUTO(features_clear) struct features features = { 0 };
	AUTO(writer_destroyp) struct writer *writer = NULL;
	AUTO(closep) int fd = memfd_create("test", 0);
	g_autoptr(GBytes) trailer = g_bytes_new_static("names", 5);
	struct writer_options options = { "test", form.compression_level, events, 2, &features };
	struct written written;

	features_set_string(&features, FEATURE_ARCH, "aarch64");
	assert_null(writer_create(fd, form.pipe, &options, &writer));
	for (size_t round = 0; round < ROUNDS; round++) {
		write_round(writer, &attr, round);
		written.after_round[round] = snapshot(fd);
	}
	assert_null(writer_finish(writer, NULL, trailer));
	written.bytes = snapshot(fd);
	return written;
}

// Checks that the samples are the first of those written, and returns how many there are.
static size_t count_samples(const struct record_stream *stream)
{
	const struct recording *recording = stream->recording;
	size_t count = 0;

	FOR_EACH_HELD_RECORD(record, stream) {
		const struct recorded_event *event = recording_event_of(recording, record);
		struct perf_sample sample;

		if (record->type != PERF_RECORD_SAMPLE)
			continue;
		assert_ptr_equal(event, &recording->events[count % 2]);
		assert_true(sample_decode(&event->attr, record, &sample));
		assert_int_equal(sample.ip, 0x1000 + count++);
	}
	return count;
}

static void test_a_finished_recording_reads_whole(void **state)
{
	for (size_t i = 0; i < ARRAY_LEN(forms); i++) {
		AUTO(written_clear) struct written written = write_recording(forms[i]);
		AUTO(record_stream_closep) struct record_stream *stream = NULL;

		assert_null(record_stream_open_bytes(written.bytes, 0, &stream));
		assert_null(stream->recording->damage);
		assert_int_equal(count_samples(stream), SAMPLE_COUNT);
		assert_int_equal(stream->recording->storage.compressed,
				 forms[i].compression_level != 0);
		assert_string_equal(stream->recording->events[0].group_name, "pair");
		assert_int_equal(stream->recording->notes.settings.flags, NOTE_UNWOUND);
		assert_int_equal(stream->recording->notes.reads.count, ROUNDS);
		assert_int_equal(stream->recording->notes.reads.items[0].time, 1);
		assert_memory_equal(g_bytes_get_data(stream->recording->trailer, NULL), "names", 5);
	}
}

static void test_each_commit_survives_a_crash(void **state)
{
	for (size_t i = 0; i < ARRAY_LEN(forms); i++) {
		AUTO(written_clear) struct written written = write_recording(forms[i]);

		for (size_t round = 0; round + 1 < ROUNDS; round++) {
			AUTO(record_stream_closep) struct record_stream *stream = NULL;

			assert_null(
				record_stream_open_bytes(written.after_round[round], 0, &stream));
			assert_non_null(stream->recording->damage);
			assert_int_equal(count_samples(stream), (round + 1) * SAMPLES_PER_ROUND);
			assert_string_equal(stream->recording->events[1].name, "second");
			assert_int_equal(stream->recording->architecture.id, ARCH_ARM64);
		}
	}
}

static void check_cut(const struct written *written, size_t size)
{
	g_autoptr(GBytes) cut = g_bytes_new(g_bytes_get_data(written->bytes, NULL), size);
	AUTO(record_stream_closep) struct record_stream *stream = NULL;
	AUTO(error_freep) struct error *err = record_stream_open_bytes(cut, 0, &stream);
	size_t whole_rounds = 0;

	while (whole_rounds < ROUNDS &&
	       g_bytes_get_size(written->after_round[whole_rounds]) <= size)
		whole_rounds++;
	assert_true((err ? 0 : count_samples(stream)) >= whole_rounds * SAMPLES_PER_ROUND);
	if (whole_rounds && count_samples(stream) < SAMPLE_COUNT)
		assert_non_null(stream->recording->damage);
}

static void test_a_cut_at_any_byte_keeps_what_came_before(void **state)
{
	for (size_t i = 0; i < ARRAY_LEN(forms); i++) {
		AUTO(written_clear) struct written written = write_recording(forms[i]);

		for (size_t size = 0; size < g_bytes_get_size(written.bytes); size++)
			check_cut(&written, size);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_finished_recording_reads_whole),
		cmocka_unit_test(test_each_commit_survives_a_crash),
		cmocka_unit_test(test_a_cut_at_any_byte_keeps_what_came_before),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
