#include "cli/views/formats.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/exit.h"
#include "present/page/page.h"
#include "present/summary.h"

const char *const format_names[FORMAT_COUNT + 1] = {
	[FORMAT_HTML] = "html",	      [FORMAT_SVG] = "svg",
	[FORMAT_FOLDED] = "folded",   [FORMAT_PPROF] = "pprof",
	[FORMAT_FIREFOX] = "firefox", [FORMAT_COUNTERS_CSV] = "counters-csv",
};

static const struct format_kind {
	void (*write)(struct out *out, const struct export_request *request);
	const char *suffixes[3];
	bool lines, samples; // What it needs of the profile, beyond stacks.
	bool one_event;	     // It cannot keep events apart.
	bool binary;
} kinds[FORMAT_COUNT] = {
	[FORMAT_HTML] = { export_page, { ".html", ".htm" }, .samples = true },
	[FORMAT_SVG] = { export_svg, { ".svg" } },
	[FORMAT_FOLDED] = { export_folded, { ".folded" }, .one_event = true },
	[FORMAT_PPROF] = { export_pprof, { ".pb.gz", ".pprof" }, .lines = true, .binary = true },
	[FORMAT_FIREFOX] = { export_firefox, { ".json" }, .lines = true, .samples = true },
	[FORMAT_COUNTERS_CSV] = { export_counters_csv, { ".csv" } },
};

const struct flag page_source_flags[] = {
	{ "no-source", 0, FLAG_BOOL, offsetof(struct export_flags, no_source), NULL,
	  "Keep the text of sampled source lines out of the page" },
	{ "prefix", 0, FLAG_STRING, offsetof(struct export_flags, search.prefix), "DIR",
	  "Look for source files under DIR" },
	{ "prefix-strip", 0, FLAG_UNSIGNED, offsetof(struct export_flags, search.strip), "N",
	  "With --prefix, first take N folders off their paths" },
	{ 0 },
};

enum format format_of_path(const char *path)
{
	g_autofree char *lower = g_ascii_strdown(path, -1);

	for (enum format format = 0; format < FORMAT_COUNT; format++) {
		for (const char *const *suffix = kinds[format].suffixes; *suffix; suffix++) {
			if (g_str_has_suffix(lower, *suffix))
				return format;
		}
	}
	return FORMAT_COUNT;
}

void export_request_profile(struct reader_flags *reading, enum format format)
{
	reading->profile.callers = reading->profile.inlines = format != FORMAT_COUNTERS_CSV;
	reading->profile.lines = kinds[format].lines;
	reading->profile.keep_samples = kinds[format].samples;
}

struct error *export_load(struct reader *reader, struct reader_flags *reading, enum format format)
{
	if (format == FORMAT_FIREFOX && reader->aggregate)
		return error_advise(
			error_new("firefox needs single samples, and a store keeps none"),
			"choose html, svg, folded or pprof");
	reading->profile.cgroups |=
		format == FORMAT_HTML &&
		reader->recording->events->attr.sample_type & PERF_SAMPLE_CGROUP;
	export_request_profile(reading, format);
	return reader_load(reader, reading);
}

// "cycles" also names "cycles:u", unless an event has just that name.
static struct error *choose_event(const struct view *view, const char *name, bool *chosen)
{
	const struct profile *profile = view->profile;
	g_autoptr(GString) known = g_string_new(NULL);
	g_autofree char *modified = g_strconcat(name, ":", NULL);
	bool found = false;

	for (int loosely = 0; loosely < 2 && !found; loosely++) {
		for (uint32_t event = 0; event < profile->event_count; event++) {
			const char *candidate = profile->events[event].name;

			if (loosely ? g_str_has_prefix(candidate, modified) :
				      g_str_equal(candidate, name))
				found = chosen[event] = true;
			else if (loosely && view_shows_event(view, event))
				g_string_append_printf(known, "%s%s", known->len ? ", " : "",
						       candidate);
		}
	}
	return found ? NULL :
		       error_advise(error_new("the recording holds no event '%s'", name),
				    "choose from %s", known->str);
}

static struct error *choose_events(const struct view *view, const struct export_flags *flags,
				   bool *chosen)
{
	const struct profile *profile = view->profile;
	uint32_t main_event = view_main_event(view);
	struct error *err = NULL;

	for (size_t i = 0; flags->events && i < flags->events->len && !err; i++)
		err = choose_event(view, flags->events->pdata[i], chosen);
	for (uint32_t event = 0; !flags->events && event < profile->event_count; event++) {
		uint64_t samples = view->events[event].kept.samples;

		chosen[event] = event == main_event ||
				(samples && !kinds[flags->format].one_event) ||
				(flags->format == FORMAT_HTML && view_shows_event(view, event));
		if (samples && !chosen[event])
			cli_notice("%s holds one event, %s; --event %s gives that one's %" PRIu64
				   " samples",
				   format_names[flags->format], profile->events[main_event].name,
				   profile->events[event].name, samples);
	}
	return err;
}

// Why the output has nothing in it, or NULL.
static char *emptiness(const struct view *view, enum format format, const bool *chosen)
{
	const struct profile *profile = view->profile;

	if (format == FORMAT_COUNTERS_CSV) {
		for (size_t i = 0; i < profile->counter_count; i++) {
			if (profile->counters[i].reads)
				return NULL;
		}
		return g_strdup(profile->recording->notes.reads.count ?
					"--time and --cpu leave no counter reads" :
					"the recording holds no counter reads; record with --read");
	}
	for (size_t event = 0; event < profile->event_count; event++) {
		if (chosen[event] && view->events[event].kept.samples)
			return NULL;
	}
	char *reason = empty_reason(view);

	return reason ? reason : g_strdup("no samples of the chosen events; leave out --event");
}

// The workload's command line, or failing that the recorder's, or the file's name.
static char *default_title(const struct recording *recording)
{
	g_auto(GStrv) words = features_cmdline(&recording->features);
	char **first = words;

	if (!words || !*words)
		return g_path_get_basename(recording->path);
	while (*first && !g_str_equal(*first, "--"))
		first++;
	if (*first && first[1])
		return g_strjoinv(" ", first + 1);
	g_autofree char *recorder = words[0];

	words[0] = g_path_get_basename(recorder);
	return g_strjoinv(" ", words);
}

struct error *export_open(const struct export_flags *flags, const char *const *inputs,
			  struct out *ret)
{
	struct error *err = out_open(flags->output, inputs, ret);

	if (!err && kinds[flags->format].binary && isatty(ret->fd))
		return error_advise(error_misuse("%s is binary, and the output is a terminal",
						 format_names[flags->format]),
				    "name a file with -o");
	return err;
}

struct error *export_write(const struct view *view, const struct reader_flags *reading,
			   const struct export_flags *flags, struct out *out)
{
	const struct recording *recording = view->profile->recording;
	g_autofree bool *chosen = g_new0(bool, view->profile->event_count);
	g_autofree char *command = default_title(recording);
	g_autofree char *title = text_clean(flags->title ? flags->title : command);
	AUTO(source_files_destroyp)
	struct source_files *sources =
		flags->no_source ? NULL : source_files_create(&flags->search);
	size_t source_lines = 0;
	struct error *err = choose_events(view, flags, chosen);

	if (err)
		return err;
	kinds[flags->format].write(
		out, &(struct export_request){ view, chosen, title, flags->by_period, reading->uses,
					       sources, &source_lines, reading->stored_range });
	err = out_close(out);
	if (!err && source_lines && (!flags->quiet || flags->says_source))
		cli_notice("the page holds %zu lines of source text; --no-source leaves them out",
			   source_lines);
	if (!err && !flags->quiet) {
		g_autofree char *why_empty = emptiness(view, flags->format, chosen);
		g_autofree char *quality = quality_line(view);

		if (why_empty)
			cli_notice("%s", why_empty);
		cli_notice("%s", quality);
	}
	return err;
}
