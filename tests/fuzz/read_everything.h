// What the reading commands do with a recording, for the targets that make one.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>

#include "base/io.h"
#include "present/records/build_ids.h"
#include "present/records/describe.h"
#include "present/records/script.h"
#include "present/summary.h"
#include "require.h"
#include "sample/skid/scrub.h"

// Whatever scrub is given, its copy opens, has all the samples, and no longer leaks.
static void check_scrubbed_copy(const struct record_stream *stream, bool pipe)
{
	AUTO(closep) int fd = memfd_create("scrubbed", 0);
	AUTO(error_freep) struct error *err = scrub_copy(stream, fd, pipe, "copy", NULL);
	AUTO(record_stream_closep) struct record_stream *copy = NULL;
	struct scrub_report before, after;

	if (err)
		return;
	require(!record_stream_open_fd(fd, "copy", &copy));
	require(!record_stream_read_all(copy));
	scrub_check(stream, &before);
	scrub_check(copy, &after);
	require(after.samples == before.samples);
	// A description that came in records may have named another machine than the copy's header.
	if (copy->recording->architecture.kernel_start ==
	    stream->recording->architecture.kernel_start)
		require(!scrub_report_leaks(&after));
}

static void print_view(struct out *out, struct profile *profile, const struct record_stream *stream,
		       const struct script_options *script)
{
	AUTO(view_destroyp) struct view *view = view_create(profile, &(struct view_filter){ 0 });
	AUTO(script_progress_clear) struct script_progress progress = { 0 };

	g_free(quality_line(view));
	for (size_t i = 0; i < profile->counter_count; i++)
		g_free(counter_line(profile, &profile->counters[i]));
	build_ids_print(out, stream, view);
	if (profile->options.mode == PROFILE_SAMPLES)
		error_free(script_print(out->fd, profile, view, stream, script,
					(struct stream_mark){ UINT64_MAX, UINT64_MAX }, &progress));
}

static void load_and_print(struct out *out, struct record_stream *stream,
			   struct profile_options options)
{
	// Tracepoint fields are left out: another process formats them, and may die of them.
	struct script_options script = { .hide_callers = options.skid == SKID_KEEP };
	// The paths that a fuzzer makes up lead nowhere under this root.
	struct binaries_options places = { .symfs = "/proc/self/ns", .no_kernel_cache = true };

	struct profile *profile = NULL;

	for (size_t type = 0; type < ARRAY_LEN(script.fields.by_type); type++)
		script.fields.by_type[type] =
			(struct field_changes){ .added = UINT64_MAX, .removed = FIELD_TRACE };
	memset(script.shown_records, true, sizeof(script.shown_records));
	script_prepare(&script, stream->recording, &options);
	options.threads = 1;
	error_free(profile_load(stream, &places, &options, &profile));
	if (profile)
		print_view(out, profile, stream, &script);
	profile_destroy(profile);
}

// `choice` picks among the readers' options; `options` has those that the caller insists on.
static void read_everything(GBytes *input, size_t choice, struct profile_options options)
{
	AUTO(record_stream_closep) struct record_stream *stream = NULL;
	AUTO(error_freep) struct error *err = record_stream_open_bytes(input, 0, &stream);
	AUTO(out_discard) struct out out = OUT_MEMORY;

	// What unpacks to more is only slower.
	if (err || stream->position > 1 << 20)
		return;
	require(!out_open("/dev/null", NULL, &out));
	describe_header(&out, stream->recording, true);
	describe_records(&out, stream, &options.selection);
	check_scrubbed_copy(stream, choice % 2);
	options.skid = choice % 3;
	options.mode = choice % 7 <= PROFILE_MEMORY ? choice % 7 : PROFILE_SAMPLES;
	options.fix_ip = options.branch_history = choice % 5 == 0;
	load_and_print(&out, stream, options);
	error_free(out_close(&out));
}
