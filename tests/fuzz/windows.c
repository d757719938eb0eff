// Any bytes as perf.data, read in small windows and at once.
#include "present/records/script.h"

#include "base/out.h"
#include "require.h"

static uint64_t count_samples(const struct profile *profile)
{
	uint64_t count = profile->unreadable_records;

	vec_for_each(entry, &profile->entries)
		count += entry->samples;
	return count;
}

static void print_window(struct out *out, struct profile *profile, struct record_stream *stream,
			 const struct script_options *script, struct script_progress *progress)
{
	struct stream_mark mark = profile_load_window(profile, stream);

	if (profile_awaited_binary(profile)) {
		error_free(record_stream_read_all(stream));
		return;
	}
	profile_update(profile);
	AUTO(view_destroyp) struct view *view = view_create(profile, &(struct view_filter){ 0 });

	error_free(script_print(out->fd, profile, view, stream, script, mark, progress));
	record_stream_release(stream, mark);
}

// However small its windows are, a stream gives each sample once, and script prints them all.
static void check_windows(struct out *out, GBytes *input, size_t window_size,
			  struct record_stream *whole)
{
	struct binaries_options places = { .symfs = "/proc/self/ns", .no_kernel_cache = true };
	struct profile_options options = { .keep_samples = true, .threads = 1 };
	struct script_options script = { .shown_records = { [PERF_RECORD_COMM] = true } };
	AUTO(script_progress_clear) struct script_progress progress = { 0 };
	AUTO(record_stream_closep) struct record_stream *stream = NULL;
	AUTO(profile_destroyp) struct profile *profile = NULL;
	AUTO(error_freep)
	struct error *err = record_stream_open_bytes(input, window_size, &stream) ?:
				    profile_start_loading(stream, &places, &options, &profile);

	for (size_t type = 0; type < ARRAY_LEN(script.fields.by_type); type++)
		script.fields.by_type[type].removed = FIELD_TRACE;
	while (!err && !stream->has_ended) {
		print_window(out, profile, stream, &script, &progress);
		err = record_stream_read_more(stream);
	}
	if (err)
		return;
	print_window(out, profile, stream, &script, &progress);
	require(!profile->samples.count);
	require(!memcmp(stream->recording->record_counts, whole->recording->record_counts,
			sizeof(whole->recording->record_counts)));
	AUTO(profile_destroyp) struct profile *at_once = NULL;

	// Events that a pipe describes late are not known.
	if (stream->recording->event_count == whole->recording->event_count &&
	    !(err = profile_load(whole, &places, &options, &at_once)))
		require(count_samples(profile) == count_samples(at_once));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GBytes) input = g_bytes_new_static(data, size);
	AUTO(record_stream_closep) struct record_stream *whole = NULL;
	AUTO(error_freep) struct error *err = record_stream_open_bytes(input, 0, &whole);
	AUTO(out_discard) struct out out = OUT_MEMORY;

	// What unpacks to more is only slower.
	if (err || whole->position > 1 << 20)
		return 0;
	require(!out_open("/dev/null", NULL, &out));
	check_windows(&out, input, (size_t)64 << size % 7, whole);
	error_free(out_close(&out));
	return 0;
}
