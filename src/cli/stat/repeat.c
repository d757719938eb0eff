#include "cli/stat/repeat.h"

#include <unistd.h>

#include "base/progress.h"

struct repeats {
	const struct stat_loop_options *loop;
	struct printer *printer;
	GPtrArray *runs;
	struct outcome first_failure;
	size_t failures;
	int start_failure; // 126 or 127 once the command could not be started.
	bool stopped;
};

PRINTF_LIKE(2, 3) static void notice(const struct repeats *series, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	printer_notice(series->printer, text);
}

static struct error *run_hook(const struct repeats *series, const char *flag, const char *line)
{
	return line ? error_wrap(run_shell_command(line, series->loop->signals), "%s", flag) : NULL;
}

static struct error *run_once(struct repeats *series, bool warming_up)
{
	const struct stat_options *options = series->printer->options;
	AUTO(run_destroyp) struct run *run = NULL;
	struct outcome outcome;
	struct error *err;

	if ((err = run_hook(series, "--pre", options->pre)))
		return err;
	if (options->sync)
		sync();
	err = stat_loop_run(series->loop, &outcome, &run);
	if (err) {
		series->start_failure = outcome.exit_code;
		return err;
	}
	if (outcome.exit_code && !series->failures++)
		series->first_failure = outcome;
	series->stopped = outcome.interrupted;
	// A run that was cut short would skew those that were not.
	if (outcome.interrupted && series->runs->len)
		notice(series, "the interrupted run is left out");
	else if (!warming_up && !options->repeat)
		err = printer_runs(series->printer, &run, 1);
	else if (!warming_up)
		g_ptr_array_add(series->runs, TAKE(run));
	return err ?: run_hook(series, "--post", options->post);
}

static struct error *run_all(struct repeats *series)
{
	const struct stat_options *options = series->printer->options;
	uint64_t total = options->repeat ? options->warmup + options->repeat : UINT64_MAX;
	AUTO(progress_end)
	struct progress progress =
		progress_start(options->repeat > 1 && !options->quiet ? "Runs" : NULL, total);
	struct error *err = NULL;

	for (uint64_t done = 0; !err && !series->stopped && done < total; done++) {
		progress_update(&progress, done);
		err = run_once(series, done < options->warmup);
		if (done + 1 < total)
			series->stopped |=
				signals_take(series->loop->signals, &(struct signal_event){ 0 });
	}
	return err;
}

static void tell_failures(const struct repeats *series)
{
	const struct stat_options *options = series->printer->options;

	if (series->first_failure.signal)
		notice(series, "%s: %s", options->command[0],
		       g_strsignal(series->first_failure.signal));
	if (series->failures && options->repeat > 1 && !series->stopped)
		notice(series, "%s failed in %zu of the runs, first with status %d",
		       options->command[0], series->failures, series->first_failure.exit_code);
}

struct error *repeat_runs(const struct stat_loop_options *loop, struct printer *printer,
			  int *exit_code)
{
	g_autoptr(GPtrArray) runs = g_ptr_array_new_with_free_func((GDestroyNotify)run_destroy);
	struct repeats series = { loop, printer, runs };
	struct error *err = run_all(&series), *unprinted = NULL;

	if (!err)
		tell_failures(&series);
	if (runs->len)
		unprinted = printer_runs(printer, (struct run **)runs->pdata, runs->len);
	if (err)
		error_free(TAKE(unprinted));
	*exit_code = err || unprinted ? series.start_failure : series.first_failure.exit_code;
	return err ?: unprinted;
}
