#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "cli/exit.h"
#include "cli/record/settings.h"
#include "present/plan/explain.h"
#include "present/summary.h"

struct progress_report {
	const struct record_settings *settings;
	int *recorded;
};

static void print_notice(void *context, const char *line)
{
	const struct progress_report *report = context;

	if (!report->settings->quiet)
		cli_notice("%s", line);
}

static void print_outcome(void *context, const struct finished_file *file)
{
	struct progress_report *report = context;
	const struct profile *profile = file->profile;
	const char *path = file->path;
	g_autofree char *amount = g_format_size(file->size);

	if (report->recorded)
		*report->recorded = fcntl(file->fd, F_DUPFD_CLOEXEC, 0);
	if (report->settings->quiet || report->settings->no_outcome)
		return;
	if (g_str_equal(path, "-"))
		path = "standard output";
	if (!profile) {
		cli_notice("wrote %s to %s", amount, path);
		return;
	}

	AUTO(view_destroyp) struct view *view = view_create(profile, &(struct view_filter){ 0 });
	g_autofree char *quality = quality_line_without_notices(view);
	uint64_t samples = 0;

	for (size_t i = 0; i < profile->event_count; i++)
		samples += profile->events[i].quality.samples;
	cli_notice("wrote %" PRIu64 " sample%s (%s) to %s", samples, samples == 1 ? "" : "s",
		   amount, path);
	fprintf(stderr, "%s\n", quality);
}

static struct error *explain(const struct record_settings *settings, const struct plan *plan)
{
	if (settings->json)
		plan_explain_json(plan, stdout);
	else
		plan_explain_text(plan, stdout);
	return fflush(stdout) && errno != EPIPE ? error_os(errno, "write the plan") : NULL;
}

static struct error *record(struct host *host, const struct record_settings *settings,
			    const struct capture_options *options, int *status)
{
	AUTO(capture_destroyp) struct capture *capture = NULL;
	struct error *err = capture_create(host, options, &capture);

	if (err || settings->dry_run)
		return err;
	if (settings->explain)
		return explain(settings, capture_plan(capture));
	if (settings->verbose)
		plan_explain_text(capture_plan(capture), stderr);
	err = capture_open(capture) ?: capture_run(capture);
	if (!err || capture_command_failed(capture))
		*status = capture_exit_code(capture);
	return err;
}

int record_run(struct host *host, struct record_settings *settings, int *recorded)
{
	struct progress_report report = { settings, recorded };
	struct capture_options options = settings->options;
	struct signals signals;
	struct error *err =
		signals_init(&signals, options.output.rotation.is_enabled ? SIGUSR2 : 0);
	int status = 0;

	if (!err) {
		options.plan_only = settings->explain || settings->dry_run;
		options.signals = &signals;
		options.notify = print_notice;
		options.output.finished = print_outcome;
		options.context = &report;
		err = record(host, settings, &options, &status);
		signals_deinit(&signals);
	}
	if (err && err->errnum == EMFILE && !(err->remedy && strstr(err->remedy, "ulimit")))
		error_advise(err, "raise `ulimit -n`");
	return err ? cli_fail(err, status ?: EXIT_OWN_FAILURE) : status;
}
