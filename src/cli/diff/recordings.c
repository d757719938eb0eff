#include "cli/diff/recordings.h"

#include <errno.h>
#include <unistd.h>

#include "cli/terminal.h"
#include "cli/views/formats.h"
#include "present/compare/format.h"
#include "present/summary.h"

enum {
	FAILURES_NAMED = 5
};

struct diff_job {
	struct diff_options *options;
	struct comparison *comparison;
	VEC(struct compared_file) sources;
	struct out image, page; // With --flame-graph and --page.
};

static void job_clear(struct diff_job *job)
{
	out_discard(&job->image);
	out_discard(&job->page);
	comparison_destroyp(&job->comparison);
	vec_for_each(source, &job->sources)
		source_clear(source);
	vec_free(&job->sources);
}

static struct error *start(struct diff_job *job)
{
	struct diff_options *options = job->options;
	struct profile_options *profile = &options->reader.profile;
	struct comparison_options comparing = {
		.order.fields = &options->reader.field_keys,
		.children = options->children,
		.with_paths = options->flame_graph || options->page,
		.drift = options->drift_percent / 100,
		.least_percent = options->least_percent,
		.baseline_only = options->baseline_only,
	};
	struct error *err =
		sort_order_parse(options->sort ?: "symbol", PROFILE_SAMPLES, &comparing.order);

	if (err || (err = sort_order_refuse_traces(&comparing.order)))
		return err;
	profile->callers = options->children || comparing.with_paths;
	profile->inlines = profile->callers;
	profile->splits_core_types |= options->json && !options->out;
	options->reader.filter.in_callers = options->children;
	reader_flags_sort(&options->reader, &comparing.order);
	job->comparison = comparison_create(&comparing);
	return NULL;
}

static bool took_samples(const struct profile *profile)
{
	for (size_t i = 0; i < profile->event_count; i++)
		if (profile->events[i].quality.samples)
			return true;
	return false;
}

static struct error *add_recording(struct diff_job *job, enum side side, const char *path)
{
	AUTO(reader_close) struct reader reader = { 0 };
	struct error *err =
		reader_open(&reader, &job->options->reader, path) ?:
			error_wrap(reader_load(&reader, &job->options->reader), "%s", path);

	if (err && !g_str_equal(path, "-") && access(path, F_OK))
		return error_advise(err, "name both sides: cleanperf diff BEFORE AFTER");
	if (err)
		return err;
	// A recording that failed must not pass for a program that became free.
	if (!took_samples(reader.profile)) {
		g_autofree char *reason = empty_reason(reader.view);

		return error_advise(error_new("%s has no samples to compare", path), "%s", reason);
	}
	comparison_add(job->comparison, side, reader.view);
	g_autofree char *base_name = job->options->out ? g_path_get_basename(path) : NULL;

	vec_push(&job->sources, source_describe(side, base_name ?: path, reader.view));
	return NULL;
}

static struct error *add_host(struct diff_job *job, enum side side,
			      const struct aggregate *aggregate, const struct aggregate_part *part)
{
	struct reader_flags *flags = &job->options->reader;
	AUTO(reader_close)
	struct reader host = { .recording = aggregate_describe(aggregate, part->host) };
	struct error *err = profile_from_aggregate(aggregate, part, host.recording, &flags->profile,
						   &host.profile);

	if (err)
		return err;
	host.view = view_create(host.profile, &flags->filter);
	comparison_add(job->comparison, side, host.view);
	vec_push(&job->sources, source_describe(side, part->host, host.view));
	return NULL;
}

static struct error *add_hosts(struct diff_job *job, enum side side)
{
	struct reader_flags *flags = &job->options->reader;
	AUTO(reader_close) struct reader reader = { 0 };
	// A side's label may name a cgroup, which joins the filter.
	g_autoptr(GHashTable) common = flags->cgroups;
	struct error *err;

	flags->cgroups = NULL;
	flags->merges = true;
	flags->profile.cgroups |= common != NULL;
	flags->store = job->options->parts[side];
	err = reader_open_store(&reader, flags, job->options->store, true);
	flags->store = (struct store_flags){ 0 };
	g_autoptr(GHashTable) own = flags->cgroups;

	flags->cgroups = own ?: common;
	err = err ?: reader_flags_check(flags, reader.recording);
	reader_flags_settle(flags);
	g_autoptr(GPtrArray) hosts = err ? NULL : aggregate_split_by_host(reader.aggregate);

	for (guint i = 0; !err && i < hosts->len; i++)
		err = add_host(job, side, reader.aggregate, hosts->pdata[i]);
	flags->cgroups = TAKE(common);
	return error_wrap(err, "%s", side_name(side));
}

static struct error *check_something_is_compared(const struct comparison *comparison)
{
	g_autoptr(GString) names = g_string_new(NULL);
	bool any_in_all = false;

	vec_for_each(event, &comparison->events) {
		if (compared_event_has_samples(event))
			return NULL;
		any_in_all |= event->in_all;
		g_string_append_printf(names, "%s%s", names->len ? ", " : "", event->name);
	}
	if (any_in_all)
		return error_advise(error_new("no sample of a common event passes the filters"),
				    "widen or remove them");
	return error_advise(error_new("none of the events is in every recording: %s", names->str),
			    "record both sides with the same -e and the same privileges");
}

static struct error *open_outputs(struct diff_job *job)
{
	const struct diff_options *options = job->options;
	g_autoptr(GPtrArray) inputs = g_ptr_array_new();

	for (enum side side = 0; side < SIDES; side++)
		g_ptr_array_extend(inputs, options->paths[side], NULL, NULL);
	g_ptr_array_add(inputs, NULL);
	const char *const *paths = (const char *const *)inputs->pdata;
	struct error *err =
		options->flame_graph ? out_open(options->flame_graph, paths, &job->image) : NULL;

	return err || !options->page ? err : out_open(options->page, paths, &job->page);
}

static struct error *draw(struct diff_job *job, const struct compared *compared)
{
	const struct diff_options *options = job->options;

	if (options->flame_graph && format_of_path(options->flame_graph) == FORMAT_HTML)
		compare_page(&job->image, compared, options->page_preface);
	else if (options->flame_graph)
		compare_flame_graph(&job->image, compared);
	if (options->page)
		compare_page(&job->page, compared, options->page_preface);
	return out_close(&job->image) ?: out_close(&job->page);
}

static struct error *print(const struct diff_options *options, const struct compared *compared)
{
	const struct compare_format format = {
		.all_rows = options->all_rows || options->quiet || options->reader.symbols,
		.quiet = options->quiet,
		.color = terminal_has_color(),
		.width = terminal_width(),
	};
	AUTO(pager_wait) pid_t pager = options->json || options->out ? 0 : pager_start();
	struct out standard = OUT_DESCRIPTOR(STDOUT_FILENO), *out = options->out ?: &standard;

	if (options->json)
		compare_json(out, compared);
	else
		compare_text(out, compared, &format);
	return out_close(&standard);
}

static struct error *show(struct diff_job *job)
{
	const struct compared compared = { job->comparison, job->sources.items, job->sources.count,
					   job->options->all_rows };
	struct error *err = draw(job, &compared);

	if (!err && g_strcmp0(job->options->flame_graph, "-") != 0 &&
	    g_strcmp0(job->options->page, "-") != 0)
		err = print(job->options, &compared);
	if (err && err->errnum == EPIPE)
		error_free(TAKE(err));
	return err;
}

struct failures {
	double limit;
	size_t count;
	GString *text;
};

static void check_row(struct failures *failures, const struct compared_event *event,
		      const struct compared_row *row)
{
	if (!row->change.difference.significant ||
	    change_percent(&row->change) <= failures->limit || failures->count++ >= FAILURES_NAMED)
		return;

	g_autofree char *name = row->values ? g_strjoinv(" ", row->values) : g_strdup("the total");

	g_string_append_printf(failures->text, "%s%s of %s (%s)", failures->text->len ? ", " : "",
			       name, event->name, percent_figure(&row->change).text);
}

static struct error *check_limit(const struct comparison *comparison, double limit)
{
	g_autoptr(GString) text = g_string_new(NULL);
	struct failures failures = { limit, 0, text };

	vec_for_each(event, &comparison->events) {
		if (!event->in_all && event->noise.recordings[BEFORE])
			return error_new("--fail-above %g: %s cannot be compared", limit,
					 event->name);
		for (guint i = 0; i < event->rows->len; i++)
			check_row(&failures, event, event->rows->pdata[i]);
		check_row(&failures, event, &event->total);
	}
	if (failures.count > FAILURES_NAMED)
		g_string_append_printf(text, " and %zu more", failures.count - FAILURES_NAMED);
	return failures.count ? error_new("--fail-above %g: growth in %s", limit, text->str) : NULL;
}

// As in perf, colons divide --time into one part for each file.
static struct error *add_recordings(struct diff_job *job)
{
	struct diff_options *options = job->options;
	g_auto(GStrv) times = g_strsplit(options->reader.times ?: "", ":", -1);
	guint parts = g_strv_length(times);
	guint files = options->paths[BEFORE]->len + options->paths[AFTER]->len;
	struct error *err = NULL;

	if (options->store)
		return add_hosts(job, BEFORE) ?: add_hosts(job, AFTER);
	if (parts > 1 && parts != files)
		return error_advise(error_misuse("--time has %u parts for %u files", parts, files),
				    "give one for all, or one for each with colons between them");
	for (guint i = 0; i < files; i++) {
		for (enum side side = 0; !err && side < SIDES; side++) {
			if (i >= options->paths[side]->len)
				continue;
			if (parts > 1)
				options->reader.times =
					times[side * options->paths[BEFORE]->len + i];
			err = add_recording(job, side, options->paths[side]->pdata[i]);
		}
	}
	options->reader.times = NULL;
	return err;
}

struct error *diff_recordings(struct diff_options *options)
{
	AUTO(job_clear) struct diff_job job = { options, .image = OUT_MEMORY, .page = OUT_MEMORY };
	struct error *err = start(&job) ?: open_outputs(&job) ?: add_recordings(&job);

	if (err)
		return err;
	comparison_finish(job.comparison);
	if ((err = check_something_is_compared(job.comparison)) || (err = show(&job)))
		return err;
	return options->fail_above < 0 ? NULL : check_limit(job.comparison, options->fail_above);
}
