#include "base/io.h"
#include "cli/commands.h"
#include "cli/exit.h"
#include "cli/reader.h"
#include "present/records/scrub_summary.h"

struct scrub_flags {
	const char *output;
	bool check;
};

static const struct flag own_flags[] = {
	{ "output", 'o', FLAG_STRING, offsetof(struct scrub_flags, output), "FILE",
	  "The copy to write; - is standard output. A file that is there becomes FILE.old" },
	{ "check", 0, FLAG_BOOL, offsetof(struct scrub_flags, check), NULL,
	  "Write nothing; exit 1 if the recording leaks" },
	{ 0 },
};

static struct error *parse_flags(int argc, char **argv, struct scrub_flags *flags,
				 struct reader_flags *common)
{
	const struct flag_group groups[] = {
		{ "Input", reader_input_flags, common },
		{ "Output", own_flags, flags },
		{ 0 },
	};
	const struct command_line line = {
		.name = "scrub",
		.usage = "[-i FILE] (-o FILE | --check)",
		.description =
			"Copies a recording without the kernel addresses that leaked into its user-only\n"
			"events. Every sample is kept, at the place where it entered the kernel.\n",
		.examples =
			"  cleanperf scrub -i perf.data -o shareable.data\n"
			"  cleanperf scrub --check -i shareable.data\n"
			"  perf record -e cycles:u -o - make | cleanperf scrub -i - -o perf.data\n",
		.groups = groups,
	};
	struct error *err = flags_parse(&line, argc, argv, NULL);

	if (!err && flags->check == (flags->output != NULL))
		return error_advise(error_misuse("scrub takes either -o or --check"),
				    "-o FILE writes a clean copy, and --check only looks");
	return err;
}

// Stored names are kept by address, so they are made again from the samples as they will be.
static struct error *make_trailer(struct reader *reader, struct reader_flags *common, bool leaks,
				  GBytes **ret)
{
	if (!reader->recording->trailer)
		return NULL;
	if (!leaks) {
		*ret = g_bytes_ref(reader->recording->trailer);
		return NULL;
	}
	common->profile.name_everything = true;

	struct error *err = reader_load(reader, common);
	if (!err)
		*ret = profile_store_names(reader->profile);
	return err;
}

static struct error *write_copy(struct reader *reader, struct reader_flags *common, bool leaks,
				const char *path)
{
	AUTO(output_file_closep) struct output_file *file = NULL;
	g_autoptr(GBytes) trailer = NULL;
	const char *inputs[] = { reader->recording->path, NULL };
	bool stream = output_is_stream(path), in_place = !stream && is_same_file(inputs[0], path);
	struct error *err;

	if ((err = output_file_open(path, OUTPUT_RECORDING, in_place ? NULL : inputs, &file)) ||
	    (err = make_trailer(reader, common, leaks, &trailer)) ||
	    (err = scrub_copy(reader->stream, output_file_fd(file), stream, path, trailer)) ||
	    (err = output_file_publish(file)))
		return err;
	if (in_place)
		cli_notice("the original is now %s.old", path);
	return NULL;
}

static struct error *run_scrub(const struct scrub_flags *flags, struct reader_flags *common,
			       bool *unclean)
{
	AUTO(reader_close) struct reader reader = { 0 };
	bool stream = flags->output && output_is_stream(flags->output);
	struct scrub_report report;
	common->keeps_records = true;
	struct error *err = reader_open(&reader, common, common->input);

	if (err)
		return err;
	scrub_check(reader.stream, &report);

	bool leaks = scrub_report_leaks(&report);
	if (flags->output && (err = write_copy(&reader, common, leaks, flags->output)))
		return err;

	struct out out = OUT_DESCRIPTOR(stream ? STDERR_FILENO : STDOUT_FILENO);
	g_autoptr(GPtrArray) warnings = scrub_warnings(&report);

	scrub_summary_print(&out, &report, !flags->check);
	err = out_close(&out);
	for (size_t i = 0; i < warnings->len; i++)
		cli_notice("warning: %s", (const char *)warnings->pdata[i]);
	*unclean = flags->check && leaks;
	return err;
}

int command_scrub(struct host *host, int argc, char **argv)
{
	AUTO(reader_flags_clear) struct reader_flags common = READER_FLAGS;
	struct scrub_flags flags = { 0 };
	bool unclean = false;
	struct error *err = parse_flags(argc, argv, &flags, &common);

	int status = cli_exit(err ? err : run_scrub(&flags, &common, &unclean));
	return status ? status : unclean;
}
