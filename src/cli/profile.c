#include <errno.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/exit.h"
#include "cli/record/settings.h"
#include "cli/terminal.h"
#include "cli/views/formats.h"
#include "present/export/profile_summary.h"

#define WIDTH_OFF_TERMINAL 100

static const char description[] =
	"Records whole stacks, prints a summary, and writes a page with a timeline and a\n"
	"flame graph, also if the command fails or is interrupted. It takes the flags of\n"
	"record, and keeps the recording for report and the other readers.\n"
	"\n"
	"Exits with the command's status, 125 if profiling failed, or 126 or 127 if the\n"
	"command cannot run or is not found.\n";

static const char examples[] =
	"  cleanperf profile -- ./app                  perf.data and perf.html\n"
	"  cleanperf profile -o before.data -- ./app   before.data and before.html\n"
	"  cleanperf profile --wall -- ./app           where it waits, too\n"
	"  cleanperf profile -p 1234 sleep 10          a running process, for 10 s\n"
	"  cleanperf profile --read page-faults ./app  a counter above the timeline\n";

static const struct flag page_flags[] = {
	{ "page", 0, FLAG_STRING, offsetof(struct export_flags, output), "FILE",
	  "where to write it; default the recording's name with .html" },
	{ "title", 0, FLAG_STRING, offsetof(struct export_flags, title), "TEXT",
	  "its heading; default the command" },
	{ 0 },
};

static char *page_beside(const char *recording)
{
	size_t size =
		strlen(recording) - (g_str_has_suffix(recording, ".data") ? strlen(".data") : 0);

	return g_strdup_printf("%.*s.html", (int)size, recording);
}

// What would keep the page from being written should show before the run, not after it.
static struct error *open_page(const struct capture_options *options,
			       const struct export_flags *flags, struct out *ret)
{
	const struct capture_output *output = &options->output;
	const char *page = flags->output;
	g_autofree char *page_path = g_canonicalize_filename(page, NULL);
	g_autofree char *recording_path = g_canonicalize_filename(output->path, NULL);

	if (output_is_stream(output->path) || g_str_equal(page, "-") || output->timestamp_name ||
	    output->rotation.is_enabled)
		return error_advise(
			error_misuse(
				"profile writes one recording and one page, to the files named"),
			"for pipes, --switch-output and --timestamp-filename use record and export");
	if (g_str_equal(page_path, recording_path))
		return error_misuse("--page and -o name the same file");
	return export_open(flags, (const char *const *)options->command, ret);
}

static struct error *print_summary(const struct view *view, const char *page)
{
	struct out out = OUT_DESCRIPTOR(STDOUT_FILENO);
	g_autofree char *path = g_canonicalize_filename(page, NULL);
	g_autofree char *address = g_filename_to_uri(path, NULL, NULL);
	g_autofree char *recording = text_clean(view->profile->recording->path);

	profile_summary_write(&out, view, terminal_width() ?: WIDTH_OFF_TERMINAL,
			      terminal_has_color());
	out_printf(&out, "\nThe page is %s\nThe recording is %s, for 'cleanperf report%s'\n",
		   address, recording, view->profile->options.wall ? " --wall" : "");
	return out_close(&out);
}

// Those with which `report` reads the recording as the page does.
static GPtrArray *flags_of_report(const struct record_settings *settings)
{
	const struct capture_options *options = &settings->options;
	GPtrArray *flags = g_ptr_array_new_with_free_func(g_free);

	g_ptr_array_add(flags, g_strconcat("--input=", options->output.path, NULL));
	if (options->skid != SKID_ATTRIBUTE)
		g_ptr_array_add(flags,
				g_strconcat("--skid=", skid_policy_names[options->skid], NULL));
	if (settings->wall)
		g_ptr_array_add(flags, g_strdup("--wall"));
	if (options->keeps_own_softirqs)
		g_ptr_array_add(flags, g_strdup("--own-softirq"));
	if (options->request.exclude_idle)
		g_ptr_array_add(flags, g_strdup("--exclude-idle"));
	return flags;
}

// The name may lead to another run's recording by now, so the descriptor is read.
static struct error *show(const struct record_settings *settings, int recording,
			  const struct export_flags *page, struct out *out)
{
	AUTO(reader_flags_clear) struct reader_flags reading = READER_FLAGS;
	AUTO(reader_close) struct reader reader = { 0 };

	reading.input = settings->options.output.path;
	reading.profile.skid = settings->options.skid;
	reading.profile.wall = settings->wall;
	reading.profile.keeps_own_softirqs = settings->options.keeps_own_softirqs;
	reading.filter.exclude_idle = settings->options.request.exclude_idle;
	reading.uses = flags_of_report(settings);
	struct error *err = record_stream_open_fd(recording, reading.input, &reader.stream);

	if (!err) {
		reader.recording = recording_share(reader.stream->recording);
		err = export_load(&reader, &reading, page->format) ?:
			      export_write(reader.view, &reading, page, out);
	}

	if (err)
		return error_advise(err,
				    "the recording is in %s; 'cleanperf export' makes the page",
				    reading.input);
	err = settings->quiet ? NULL : print_summary(reader.view, page->output);
	if (err && err->errnum == EPIPE)
		g_clear_pointer(&err, error_free);
	return err;
}

int command_profile(struct host *host, int argc, char **argv)
{
	AUTO(record_settings_clear) struct record_settings settings = record_settings_default();
	struct capture_output *output = &settings.options.output;
	const char *usual_path = output->path;
	struct export_flags page = { .format = FORMAT_HTML, .quiet = true };
	const struct flag_group groups[] = {
		{ "The page", page_flags, &page }, { "The page", page_source_flags, &page },
		RECORD_SAMPLING_GROUPS(&settings), RECORD_RULE_GROUP(&settings),
		RECORD_FILE_GROUP(&settings),	   { 0 }
	};
	const struct command_line line = { .name = "profile",
					   .usage = "[FLAGS] [--] [COMMAND [ARG...]]",
					   .description = description,
					   .examples = examples,
					   .groups = groups,
					   .absent = record_absent_flags,
					   .operands = OPERANDS_END_FLAGS };
	char **command = NULL;
	AUTO(closep) int recorded = -1;
	AUTO(out_discard) struct out out = OUT_MEMORY;

	settings.options.request.call_graph.mode = CALL_GRAPH_UNWIND;
	settings.no_outcome = true;
	struct error *err = flags_parse(&line, argc, argv, &command);

	// Whoever writes -o app.html means the page.
	if (!page.output && format_of_path(output->path) == FORMAT_HTML) {
		page.output = output->path;
		output->path = usual_path;
	}
	g_autofree char *usual_page = page_beside(output->path);
	g_autofree char *usual_title = !err && *command ? g_strjoinv(" ", command) : NULL;

	page.says_source = !settings.quiet;
	page.output = page.output ?: usual_page;
	page.title = page.title ?: usual_title;
	err = err ?: record_settings_complete(&settings, argv, command);
	if (!err && !settings.explain && !settings.dry_run)
		err = open_page(&settings.options, &page, &out);
	if (err)
		return cli_fail(err, EXIT_OWN_FAILURE);
	int status = record_run(host, &settings, &recorded);

	err = recorded >= 0 ? show(&settings, recorded, &page, &out) : NULL;
	return err ? cli_fail(err, EXIT_OWN_FAILURE) : status;
}
