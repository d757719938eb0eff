#include "capture/output.h"

#include <errno.h>
#include <stdio.h>

#include "base/io.h"
#include "base/output_file.h"
#include "capture/description.h"

#include "perfdata/writer.h"
#include "profile/profile.h"

struct output {
	struct sink sink;
	const struct capture_options *options;
	const struct recording *description;
	struct binaries *pool;
	struct tasks *tasks;
	struct output_file *file; // Both are NULL where records go to the caller.
	struct writer *writer;

	// The names to store and the quality line come from the profile that a reader would see.
	// Building it as the records pass spares reading a large file back at its end.
	struct recording *recording;
	struct profile *profile;

	GQueue finished_paths;
	uint64_t finished_size;
	uint64_t encoded[RECORD_MAX_SIZE / sizeof(uint64_t)];
};

static struct error *begin_file(struct output *output)
{
	const struct capture_output *options = &output->options->output;
	const struct recording *description = output->description;
	char *const *command = output->options->command;
	g_autofree char *program = command ? g_find_program_in_path(*command) : NULL;
	struct writer_options contents = { .path = options->path,
					   .compression_level = options->compression_level,
					   .events = description->events,
					   .event_count = description->event_count,
					   .features = &description->features };

	return output_file_open(options->path, OUTPUT_RECORDING, (const char *[]){ program, NULL }, &output->file) ?:
		       writer_create(output_file_fd(output->file), output_is_stream(options->path),
				     &contents, &output->writer);
}

static void begin_profile(struct output *output)
{
	const struct recording *description = output->description;
	struct profile_options naming = { .name_everything = true,
					  .ignore_tasks = true,
					  .skid = output->options->skid };

	output->recording = recording_create_live(description->events, description->event_count,
						  &description->features);
	output->profile = profile_create_live(output->recording, output->pool, output->tasks,
					      output->options->output.profiling ?: &naming);
}

static void forget_file(struct output *output)
{
	g_clear_pointer(&output->writer, writer_destroy);
	g_clear_pointer(&output->file, output_file_close);
}

static bool is_renamed(const struct capture_output *options)
{
	return (options->rotation.is_enabled && !options->retention.length_ns) ||
	       options->timestamp_name;
}

static void send(struct output *output, const void *records, size_t size)
{
	if (output->options->output.deliver)
		output->options->output.deliver(output->options->context, records, size);
	if (output->writer)
		error_free(writer_write(output->writer, records, size));
}

static bool take_sample(struct sink *sink, size_t event, const struct perf_sample *sample,
			const struct task_state *task)
{
	struct output *output = (struct output *)sink;

	if (output->writer || output->options->output.deliver) {
		size_t size = sample_encode(&output->description->events[event].attr, sample,
					    output->encoded);

		if (!size)
			return false;
		send(output, output->encoded, size);
	}
	if (output->profile)
		profile_add_sample(output->profile, event, *sample, task);
	return true;
}

static void take_records(struct sink *sink, const void *records, size_t size)
{
	struct output *output = (struct output *)sink;

	send(output, records, size);
	if (output->profile)
		profile_feed(output->profile, records, size);
}

struct sink *output_sink(struct output *output)
{
	return &output->sink;
}

struct error *output_create(const struct capture_options *options,
			    const struct recording *description, struct binaries *pool,
			    struct tasks *tasks, struct output **ret)
{
	const char *path = options->output.path;

	if (path && (is_renamed(&options->output) || options->output.retention.length_ns) &&
	    output_is_stream(path))
		return error_misuse(
			"--switch-output, --keep-last and --timestamp-filename need a plain file");

	struct output *output = g_new(struct output, 1);
	*output =
		(struct output){ { take_sample, take_records }, options, description, pool, tasks };
	if (path && tasks && options->output.rotation.is_enabled)
		tasks_keep_records(tasks);
	if (path ? !options->output.no_names : !!options->output.profiling)
		begin_profile(output);

	struct error *err = path ? begin_file(output) : NULL;
	if (err)
		output_destroy(output);
	else
		*ret = output;
	return err;
}

void output_destroy(struct output *output)
{
	if (!output)
		return;
	profile_destroy(output->profile);
	recording_close(output->recording);
	forget_file(output);

	g_queue_clear_full(&output->finished_paths, g_free);
	g_free(output);
}

struct error *output_publish(struct output *output)
{
	return output->file ? output_file_publish(output->file) : NULL;
}

struct error *output_end_preamble(struct output *output)
{
	return output->writer ? writer_end_preamble(output->writer) : NULL;
}

struct error *output_commit(struct output *output, bool ordered)
{
	return output->writer ? writer_commit(output->writer, ordered) : NULL;
}

static GBytes *gather_names(struct output *output)
{
	if (!output->profile)
		return NULL;
	// The user has seen the notices, so the closing quality line need not repeat them.
	g_ptr_array_set_size(output->recording->notes.notices, 0);
	profile_update(output->profile);
	return profile_store_names(output->profile);
}

struct profile *output_profile(struct output *output)
{
	return output->profile;
}

// The local time, to a hundredth of a second.
char *name_with_time(const char *path)
{
	char *name = NULL;

	do {
		g_autoptr(GDateTime) now = g_date_time_new_now_local();
		g_autofree char *seconds = g_date_time_format(now, "%Y%m%d%H%M%S");

		g_free(name);
		name = g_strdup_printf("%s.%s%02d", path, seconds,
				       g_date_time_get_microsecond(now) / 10000);
	} while (g_file_test(name, G_FILE_TEST_EXISTS));
	return name;
}

static struct error *rename_by_time(const char *path, char **ret)
{
	g_autofree char *name = name_with_time(path);

	if (rename(path, name))
		return error_os(errno, "rename %s to %s", path, name);
	*ret = TAKE(name);
	return NULL;
}

static void keep_newest_files(struct output *output, char *path)
{
	uint64_t most = output->options->output.rotation.max_files;

	g_queue_push_tail(&output->finished_paths, path);
	if (output->finished_paths.length <= most)
		return;

	g_autofree char *oldest = g_queue_pop_head(&output->finished_paths);
	if (most)
		unlink(oldest);
}

// perf needs it to take --time in percent.
static void describe_sampled_span(const struct profile *profile, struct features *features)
{
	if (profile && profile->last_time)
		features_set(features, FEATURE_SAMPLE_TIME,
			     (uint64_t[]){ profile->first_time, profile->last_time },
			     2 * sizeof(uint64_t));
}

static struct error *end_file(struct output *output)
{
	struct error *err = writer_commit(output->writer, false);

	if (err)
		return err;

	g_autoptr(GBytes) names = gather_names(output);
	struct features features = { 0 };
	describe_binaries(output->pool, &features);
	describe_sampled_span(output->profile, &features);
	err = writer_finish(output->writer, &features, names);
	features_clear(&features);
	return err;
}

struct error *output_finish(struct output *output)
{
	const struct capture_output *options = &output->options->output;
	char *new_path = NULL;
	struct error *err;

	if (options->profiling) {
		profile_update(output->profile);
		options->finished(output->options->context,
				  &(struct finished_file){ .profile = output->profile });
	}
	if (!output->writer)
		return NULL;
	if ((err = end_file(output)) || (err = output_file_confirm(output->file)) ||
	    (is_renamed(options) && (err = rename_by_time(options->path, &new_path))))
		return err;
	if (options->finished)
		options->finished(output->options->context,
				  &(struct finished_file){ new_path ?: options->path,
							   output_file_fd(output->file),
							   output_size(output), output->profile });
	if (new_path)
		keep_newest_files(output, new_path);
	output->finished_size += output_size(output);
	forget_file(output);
	return NULL;
}

struct error *output_rotate(struct output *output)
{
	g_autoptr(GByteArray) existing = g_byte_array_new();

	struct error *err = output_finish(output);

	if (output->profile)
		profile_restart(output->profile);
	if (err || !output->options->output.path)
		return err;
	tasks_snapshot(output->tasks, output->description->events, existing);
	return begin_file(output)						   ?:
		       writer_write(output->writer, existing->data, existing->len) ?:
		       output_publish(output);
}

uint64_t output_size(const struct output *output)
{
	return output->writer ? writer_size(output->writer) : 0;
}

uint64_t output_total_size(const struct output *output)
{
	return output->finished_size + output_size(output);
}
