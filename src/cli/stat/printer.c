#include "cli/stat/printer.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "cli/exit.h"
#include "present/counts/counts.h"

#define CLEAR_SCREEN "\033[H\033[2J"

enum {
	ROWS_PER_HEADER = 25
};

static bool to_file(const struct stat_options *options)
{
	return options->output && !g_str_equal(options->output, "-");
}

static int descriptor_of(const struct stat_options *options)
{
	if (options->output)
		return STDOUT_FILENO;
	return options->log_fd >= 0 ? options->log_fd : STDERR_FILENO;
}

static const char *destination(const struct stat_options *options)
{
	if (to_file(options))
		return options->output;
	return options->log_fd >= 0 ? "the descriptor of --log-fd" : "the counts";
}

struct error *printer_open(struct printer *printer)
{
	const struct stat_options *options = printer->options;

	int fd = descriptor_of(options);

	if (to_file(options)) {
		struct error *err = output_file_open(
			options->output, options->append ? OUTPUT_APPENDED : OUTPUT_RESULT,
			(const char *const *)options->command, &printer->file);

		if (err)
			return err;
		fd = output_file_fd(printer->file);
	}
	// A buffered copy, so that a table is written at once.
	printer->out = fdopen(fcntl(fd, F_DUPFD_CLOEXEC, 0), "w");
	if (!printer->out)
		return error_os(errno, "write %s", destination(options));
	// Scripts written for perf skip these two lines.
	if (to_file(options) && !options->json && !options->quiet) {
		time_t now = time(NULL);

		fprintf(printer->out, "# started on %s\n", ctime_r(&now, (char[32]){ 0 }));
	}
	return NULL;
}

void printer_close(struct printer *printer)
{
	if (printer->out)
		fclose(printer->out);
	output_file_close(printer->file);
}

// The file takes its name with the first table, and can be followed from then on.
static struct error *flush(struct printer *printer)
{
	if (fflush(printer->out) || ferror(printer->out))
		return error_os(errno, "write %s", destination(printer->options));
	if (!printer->file)
		return NULL;
	struct error *err = output_file_publish(printer->file);

	dup3(output_file_fd(printer->file), fileno(printer->out), O_CLOEXEC);
	return err;
}

static struct error *print(struct printer *printer, struct run *const *runs, size_t count,
			   struct counts_style style)
{
	const struct stat_options *options = printer->options;
	const struct count_table_options table_options = {
		.kept_parts = options->kept_parts,
		.metrics = printer->metrics,
		.cgroup_of_counter = printer->subject->cgroup_of_counter,
		.hide_zeros = options->all_cpus && options->aggregation == AGGREGATE_THREAD,
	};
	AUTO(count_table_destroyp)
	struct count_table *table =
		count_table_create(printer->plan, printer->layout, &table_options, runs, count);

	if (options->quiet)
		return flush(printer);
	style.title = printer->subject->title;
	style.separator = options->separator;
	style.group_digits = options->group_digits;
	style.list_runs = options->list_runs;
	style.metric_only = options->metric_only;
	if (options->json) {
		counts_print_json(table, &style, printer->out);
	} else if (options->separator) {
		counts_print_csv(table, &style, printer->out);
	} else {
		if (style.is_interval && options->interval_clear)
			fputs(CLEAR_SCREEN, printer->out);
		counts_print_text(table, &style, printer->out);
	}
	printer->rows_since_header += table->rows.count;
	if (printer->rows_since_header >= ROWS_PER_HEADER)
		printer->rows_since_header = 0;
	return flush(printer);
}

struct error *printer_runs(struct printer *printer, struct run *const *runs, size_t count)
{
	const struct stat_options *options = printer->options;

	if (options->interval_ms && !options->summary)
		return flush(printer);
	return print(printer, runs, count,
		     (struct counts_style){ .is_summary =
						    options->interval_ms && options->csv_summary });
}

struct error *printer_interval(void *context, struct run *interval, double seconds)
{
	struct printer *printer = context;
	struct counts_style style = {
		.is_interval = true,
		.time = seconds,
		.is_first_interval = !printer->intervals++,
		.with_header = !printer->rows_since_header || printer->options->interval_clear,
	};

	return print(printer, &interval, 1, style);
}

void printer_notice(void *context, const char *text)
{
	const struct stat_options *options = ((struct printer *)context)->options;
	// A program that reads CSV or JSON from standard error must find nothing else there.
	bool amid_data = (options->json || options->separator) && !to_file(options) &&
			 descriptor_of(options) == STDERR_FILENO && !isatty(STDERR_FILENO);

	if (!options->quiet && !amid_data)
		cli_notice("%s", text);
}
