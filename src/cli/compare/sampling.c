#include "cli/compare/sampling.h"

#include <fcntl.h>

#include "base/io.h"
#include "base/progress.h"
#include "cli/diff/recordings.h"
#include "cli/record/settings.h"

enum {
	FEWEST_PAIRS = 2
};

static struct error *run_hook(const struct shell_command *hook)
{
	struct signals signals;
	struct error *err = signals_init(&signals, 0);

	if (!err) {
		err = shell_command_run(hook, &signals);
		signals_deinit(&signals);
	}
	return err;
}

static struct error *record(struct host *host, const struct compare_options *options,
			    enum side side, const char *path)
{
	AUTO(record_settings_clear) struct record_settings settings = record_settings_default();
	AUTO(closep) int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);

	settings.quiet = true;
	settings.options.request.call_graph.mode = CALL_GRAPH_UNWIND;
	settings.options.output.path = path;
	settings.options.command_output_fd = nowhere;
	struct error *err =
		record_settings_complete(&settings, options->argv, options->commands[side].words) ?:
			run_hook(&options->preparations[side]);
	int status = err ? 0 : record_run(host, &settings, NULL);

	if (status)
		return error_new("sampling '%s' ended with status %d", options->commands[side].text,
				 status);
	return err ?: run_hook(&options->cleanups[side]);
}

struct error *compare_by_sampling(struct host *host, const struct compare_options *options,
				  size_t most_pairs, double seconds, const char *verdict,
				  struct out *out)
{
	AUTO(diff_options_deinit) struct diff_options diff = diff_options_default();
	AUTO(progress_end) struct progress progress = progress_start("Sampling", most_pairs);
	GError *problem = NULL;
	g_autofree char *folder = g_dir_make_tmp("cleanperf-XXXXXX", &problem);
	struct error *err = folder ? NULL : error_from_glib(problem);
	g_autoptr(GTimer) timer = g_timer_new();

	for (size_t pair = 0;
	     !err && pair < most_pairs &&
	     (pair < FEWEST_PAIRS || !seconds || g_timer_elapsed(timer, NULL) < seconds);
	     pair++) {
		progress_update(&progress, pair);
		for (size_t i = 0; !err && i < SIDES; i++) {
			enum side side = i ^ pair % SIDES;
			char *path = g_strdup_printf("%s/run %zu", folder, SIDES * pair + i + 1);

			g_ptr_array_add(diff.paths[side], path);
			err = record(host, options, side, path);
		}
	}
	diff.json = options->json;
	diff.flame_graph = options->flame_graph;
	diff.page = options->page;
	diff.page_preface = verdict;
	diff.out = out;
	err = err ?: diff_recordings(&diff);
	for (enum side side = 0; side < SIDES; side++)
		for (guint i = 0; i < diff.paths[side]->len; i++)
			unlink(diff.paths[side]->pdata[i]);
	if (folder)
		rmdir(folder);
	return err;
}
