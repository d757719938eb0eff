#include "cli/record/settings.h"

#include <sched.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/exit.h"
#include "profile/where.h"
#include "sample/context.h"

enum {
	DEFAULT_READ_INTERVAL_MS = 10,
	USUAL_RETAINED_SECONDS = 30,
	LONGEST_READ_INTERVAL_MS = 24 * 3600 * 1000
};

struct record_settings record_settings_default(void)
{
	return (struct record_settings){
		.options.output.path = "perf.data",
		.filters = g_ptr_array_new_with_free_func(g_free),
		.triggers = g_ptr_array_new_with_free_func(g_free),
		.read_interval_ms = DEFAULT_READ_INTERVAL_MS,
	};
}

void record_settings_clear(struct record_settings *settings)
{
	vec_free(&settings->selections);
	g_ptr_array_unref(settings->filters);
	g_ptr_array_unref(settings->triggers);
	g_free(settings->read_events);
	g_free(settings->pids);
	g_free(settings->tids);
	g_free(settings->cpus);
	g_free(settings->cgroups);
	g_free(settings->contexts);
	g_strfreev(settings->command_line);
}

static struct error *check_run(const struct record_settings *settings)
{
	const struct capture_options *options = &settings->options;

	if (settings->read_interval_ms < 1 || settings->read_interval_ms > LONGEST_READ_INTERVAL_MS)
		return error_misuse("--counter-read-interval must be from 1 ms to a day");
	if (settings->timeout_ms < 0)
		return error_misuse("--timeout cannot be negative");
	if (options->schedule.starts_off && !options->schedule.count && !options->control)
		return error_advise(
			error_misuse("with a negative -D nothing would ever be sampled"),
			"add --control, and send it 'enable'");
	if (options->realtime_priority < 0 ||
	    options->realtime_priority > sched_get_priority_max(SCHED_FIFO))
		return error_misuse("-r must be from 1 to %d", sched_get_priority_max(SCHED_FIFO));
	if (options->raw_stacks && options->request.call_graph.mode != CALL_GRAPH_UNWIND)
		return error_misuse("--raw-stacks needs -g or --call-graph dwarf");
	if (settings->no_context && (settings->contexts || settings->no_irq))
		return error_misuse("--context and --no-irq need what --no-context leaves out");
	if (options->all_cpus && !settings->quiet &&
	    (options->target.pids || options->target.tids || options->target.user))
		cli_notice("-p, -t and -u override -a, as in perf");
	if (settings->json && !settings->explain)
		return error_misuse("--json goes with --explain");
	return NULL;
}

static struct error *check_output(const struct capture_output *output)
{
	bool piped = !g_strcmp0(output->path, "-");

	if (piped && isatty(STDOUT_FILENO))
		return error_advise(error_misuse("-o - would write binary data to the terminal"),
				    "pipe it, as in '| cleanperf report -i -'");
	if (output->rotation.max_files && !output->rotation.is_enabled)
		return error_misuse("--switch-max-files needs --switch-output or --keep-last");
	if (output->triggers && !output->rotation.is_enabled)
		return error_advise(error_misuse("--trigger has nothing to write"),
				    "add --keep-last 30");
	if (output->retention.most_bytes && !output->retention.length_ns)
		return error_misuse("--keep-size needs --keep-last");
	if (output->retention.length_ns && (output->max_size || output->rotation.size))
		return error_advise(error_misuse("with --keep-last, no file grows to a size"),
				    "limit the memory with --keep-size");
	return NULL;
}

// Without --read, the triggers' own counters are read.
static struct error *settle_triggers(struct record_settings *settings)
{
	struct capture_output *output = &settings->options.output;
	bool chooses_counters = !settings->read_events;
	g_autoptr(GHashTable) chosen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	if (settings->overwrite && !output->retention.length_ns)
		output->retention.length_ns = USUAL_RETAINED_SECONDS * NSEC_PER_SEC;
	output->rotation.is_enabled |= output->retention.length_ns > 0;
	output->triggers = settings->triggers->len ? settings->triggers : NULL;
	for (guint i = 0; i < settings->triggers->len; i++) {
		struct where_test test;
		struct error *err = where_parse(settings->triggers->pdata[i], &test);

		if (err)
			return error_wrap(err, "--trigger");
		if (g_hash_table_add(chosen, test.counter) && chooses_counters)
			error_free(flags_append(&settings->read_events, test.counter));
	}
	return NULL;
}

static uint64_t extra_fields(const struct record_fields *fields)
{
	return (fields->physical ? PERF_SAMPLE_PHYS_ADDR : 0) |
	       (fields->data_page ? PERF_SAMPLE_DATA_PAGE_SIZE : 0) |
	       (fields->code_page ? PERF_SAMPLE_CODE_PAGE_SIZE : 0) |
	       (fields->transaction ? PERF_SAMPLE_TRANSACTION : 0) |
	       (fields->raw ? PERF_SAMPLE_RAW : 0) | (fields->period ? PERF_SAMPLE_PERIOD : 0) |
	       (fields->cpu ? PERF_SAMPLE_CPU : 0) |
	       (fields->identifier ? PERF_SAMPLE_IDENTIFIER : 0) |
	       (fields->time ? PERF_SAMPLE_TIME : 0);
}

static struct error *choose_contexts(struct record_settings *settings)
{
	unsigned int kept = settings->contexts ? 0 : CONTEXTS_ALL;
	struct error *err = settings->contexts ? contexts_parse(settings->contexts, &kept) : NULL;

	if (settings->no_irq)
		kept &= ~CONTEXTS_IRQ;
	if (!err && !kept)
		return error_misuse("--context and --no-irq together leave nothing");
	settings->options.contexts = kept == CONTEXTS_ALL ? 0 : kept;
	return error_wrap(err, "--context");
}

struct error *record_settings_complete(struct record_settings *settings, char **argv,
				       char **command)
{
	struct capture_options *options = &settings->options;
	g_autoptr(GStrvBuilder) line = g_strv_builder_new();

	struct error *err = settle_triggers(settings);

	g_strv_builder_add(line, "cleanperf");
	strv_builder_add_all(line, (const char *const *)argv);
	settings->command_line = g_strv_builder_end(line);

	options->command = command && command[0] ? command : NULL;
	options->target.pids = settings->pids;
	options->target.tids = settings->tids;
	options->cpus = settings->cpus;
	options->target.cgroups = settings->cgroups;
	options->request.selections = settings->selections.items;
	options->request.selection_count = settings->selections.count;
	options->request.read_events = settings->read_events;
	options->request.extra_fields = extra_fields(&settings->fields);
	options->request.contexts = settings->no_context ? CONTEXT_UNWANTED : CONTEXT_WANTED;
	options->request.waits = settings->off_cpu || settings->wall ? WAITS_TIMED : WAITS_UNWANTED;
	options->read_interval_ns =
		(uint64_t)(MIN(settings->read_interval_ms, LONGEST_READ_INTERVAL_MS) *
			   NSEC_PER_MSEC);
	options->timeout_ns = settings->timeout_ms * NSEC_PER_MSEC;
	options->output.command_line = (const char *const *)settings->command_line;
	return err				      ?:
		       check_run(settings)	      ?:
		       check_output(&options->output) ?:
							choose_contexts(settings);
}
