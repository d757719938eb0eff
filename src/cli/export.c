#include "cli/commands.h"
#include "cli/exit.h"
#include "cli/views/formats.h"

struct export_settings {
	struct export_flags export;
	struct reader_flags reading;
};

#define AT(field) offsetof(struct export_settings, field)

// A name such as cpu/event=0x3c,umask=0/ holds commas, so each use of the flag gives one.
static struct error *add_event(void *variable, const char *name)
{
	GPtrArray **events = variable;

	if (!*events)
		*events = g_ptr_array_new();
	g_ptr_array_add(*events, (char *)name);
	return NULL;
}

static const struct flag output_flags[] = {
	{ "format", 0, FLAG_CHOICE, AT(export.format), "FORMAT",
	  "html, svg, folded, pprof, firefox or counters-csv (default: by the suffix of -o)",
	  .choices = format_names },
	{ "output", 'o', FLAG_STRING, AT(export.output), "FILE",
	  "Write to FILE (default: standard output)" },
	{ "event", 'e', FLAG_CALL, AT(export.events), "NAME",
	  "Only this event; may be repeated (default: all, but for folded the first)",
	  .parse = add_event },
	{ "period", 0, FLAG_BOOL, AT(export.by_period), NULL,
	  "Count periods instead of samples in folded stacks" },
	{ "title", 0, FLAG_STRING, AT(export.title), "TEXT",
	  "The heading (default: the recorded command)" },
	{ "quiet", 'q', FLAG_BOOL, AT(export.quiet), NULL, "Print only errors and warnings" },
	{ 0 },
};

static void settings_clear(struct export_settings *settings)
{
	g_clear_pointer(&settings->export.events, g_ptr_array_unref);
	reader_flags_clear(&settings->reading);
}

static struct error *parse(struct export_settings *settings, int argc, char **argv)
{
	struct export_flags *export = &settings->export;
	const struct command_line line = {
		.name = "export",
		.usage = "[--format FORMAT] [-o FILE] [FLAGS]",
		.description =
			"Writes a recording as a page, a flame graph, or input for another tool.\n",
		.examples = "  cleanperf export -o profile.html\n"
			    "  cleanperf export --format svg --no-irq > flames.svg\n"
			    "  cleanperf export --format pprof -o profile.pb.gz\n",
		.groups =
			(struct flag_group[]){ { "Output", output_flags, settings },
					       { "The page", page_source_flags, &settings->export },
					       READER_FLAG_GROUPS(&settings->reading),
					       READER_STORE_GROUP(&settings->reading),
					       { 0 } },
	};
	struct error *err = flags_parse(&line, argc, argv, NULL);

	if (err)
		return err;
	if (export->format == FORMAT_COUNT && export->output)
		export->format = format_of_path(export->output);
	if (export->format == FORMAT_COUNT) {
		g_autofree char *names = g_strjoinv(", ", (char **)format_names);

		return error_advise(error_misuse("export needs a format"),
				    "give --format with one of %s", names);
	}
	if (export->by_period && export->format != FORMAT_FOLDED)
		return error_advise(error_misuse("--period is for folded stacks only"),
				    "leave it out");
	return NULL;
}

static struct error *run(struct export_settings *settings)
{
	struct reader_flags *reading = &settings->reading;
	AUTO(reader_close) struct reader reader = { 0 };
	AUTO(out_discard) struct out out = OUT_MEMORY;
	g_autoptr(GPtrArray) inputs =
		reading->inputs ? g_ptr_array_copy(reading->inputs, NULL, NULL) : g_ptr_array_new();

	g_ptr_array_add(inputs, (char *)(reading->binaries.kallsyms ?: reading->input));
	g_ptr_array_add(inputs, (char *)reading->input);
	g_ptr_array_add(inputs, (char *)reading->binaries.vmlinux);
	g_ptr_array_add(inputs, NULL);
	export_request_profile(reading, settings->export.format);

	for (guint i = 0; settings->export.events && i < settings->export.events->len; i++)
		reading->profile.splits_core_types |=
			strchr(settings->export.events->pdata[i], '/') != NULL;
	return reader_open(&reader, reading, reading->input)					?:
		       export_open(&settings->export, (const char *const *)inputs->pdata, &out) ?:
		       export_load(&reader, reading, settings->export.format)			?:
		       export_write(reader.view, reading, &settings->export, &out);
}

int command_export(struct host *host, int argc, char **argv)
{
	AUTO(settings_clear)
	struct export_settings settings = { .export.format = FORMAT_COUNT,
					    .reading = READER_FLAGS };

	settings.reading.merges = true;
	return cli_exit(parse(&settings, argc, argv) ?: run(&settings));
}
