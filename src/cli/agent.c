#include <inttypes.h>
#include <stdlib.h>

#include "base/io.h"
#include "cli/commands.h"
#include "cli/exit.h"
#include "cli/reader.h"
#include "cli/record/settings.h"
#include "cli/record/values.h"
#include "store/store.h"
#include "store/writer.h"

enum {
	USUAL_FREQUENCY = 49, // Out of step with timers, which run at round rates.
	USUAL_FLUSH_SECONDS = 10,
	MOST_IMPORTED_INTERVALS = 1 << 20,
};

struct agent {
	struct record_settings recording;
	struct store_options store;
	GPtrArray *labels;
	const char *import, *kallsyms;
	uint64_t flush_ns;
	bool inlines;

	struct store_writer *writer;
	bool cannot_write;
};

#define AT(member) offsetof(struct agent, member)

static const struct flag store_flags[] = {
	{ "store", 0, FLAG_ONCE, AT(store.place), "PLACE",
	  "a folder, or ClickHouse as http[s]://HOST:PORT/DATABASE" },
	{ "label", 0, FLAG_CALL, AT(labels), "NAME=VALUE",
	  "store under this too; host=NAME replaces the host's name", .parse = labels_parse },
	{ "flush", 0, FLAG_CALL, AT(flush_ns), "SECONDS", "store a profile this often; default 10",
	  .parse = parse_seconds },
	{ "retain", 0, FLAG_CALL, AT(store.retain_ns), "DURATION",
	  "delete what is older; default 7d, but on a server never", .parse = duration_parse },
	{ "max-size", 0, FLAG_CALL, AT(store.most_bytes), "SIZE",
	  "of the folder or the spool; default 1G and 256M", .parse = parse_size },
	{ "spool", 0, FLAG_STRING, AT(store.spool), "DIR", "where profiles wait for the server" },
	{ "cluster", 0, FLAG_STRING, AT(store.cluster), "NAME",
	  "create the tables across this ClickHouse cluster" },
	{ "inline", 0, FLAG_BOOL, AT(inlines), NULL,
	  "name inlined functions (default); --no-inline reads no DWARF" },
	{ "import", 0, FLAG_ONCE, AT(import), "FILE", "store this recording instead of sampling" },
	{ "kallsyms", 0, FLAG_STRING, AT(kallsyms), "FILE",
	  "the symbols of that recording's kernel" },
	{ 0 },
};

static const char description[] =
	"Samples the machine without end, by default with whole stacks on cpu-clock at\n"
	"49 Hz, and stores a profile every few seconds. report, export and diff read the\n"
	"store with -i PLACE. It ends with its command, or on SIGINT or SIGTERM.\n"
	"\n"
	"A server's user and password come from CLICKHOUSE_USER, and CLICKHOUSE_PASSWORD\n"
	"or CLICKHOUSE_PASSWORD_FILE.\n";

static const char examples[] =
	"  cleanperf agent --store /var/lib/cleanperf\n"
	"  cleanperf agent --store profiles --off-cpu -p 1234 --descendants\n"
	"  cleanperf agent --store https://db.example:8443/profiles --label service=api\n";

static void agent_clear(struct agent *agent)
{
	store_writer_destroy(agent->writer);
	record_settings_clear(&agent->recording);
	g_ptr_array_unref(agent->labels);
	g_free((char *)agent->store.host);
}

static void report_trouble(const struct error *trouble)
{
	cli_notice("%s%s%s", trouble->message, trouble->remedy ? "; " : "", trouble->remedy ?: "");
}

static int by_text(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

static struct error *settle_labels(struct agent *agent)
{
	GPtrArray *labels = agent->labels;

	g_ptr_array_sort(labels, by_text);
	for (guint i = labels->len; i-- > 0;) {
		const char *label = labels->pdata[i],
			   *host = label_value(label, "host", strlen("host"));

		if (i && label_value(labels->pdata[i - 1], label, strcspn(label, "=")))
			return error_misuse("--label: '%s' and '%s' have one name",
					    (char *)labels->pdata[i - 1], label);
		if (g_str_has_prefix(label, "cgroup="))
			return error_misuse("--label: each sample has a cgroup of its own");
		if (host) {
			agent->store.host = g_strdup(host);
			g_ptr_array_remove_index(labels, i);
		}
	}
	g_ptr_array_add(labels, NULL);
	agent->store.labels = (const char *const *)labels->pdata;
	return NULL;
}

static struct error *parse(struct agent *agent, int argc, char **argv)
{
	struct record_settings *recording = &agent->recording;
	struct plan_request *request = &recording->options.request;
	const struct flag_group groups[] = { { "The store", store_flags, agent },
					     RECORD_SAMPLING_GROUPS(recording),
					     RECORD_RULE_GROUP(recording),
					     { 0 } };
	const struct command_line line = {
		"agent",     "--store PLACE [FLAGS] [--] [COMMAND [ARG...]]",
		description, examples,
		groups,	     .operands = OPERANDS_END_FLAGS
	};
	char **command = NULL;

	request->call_graph.mode = CALL_GRAPH_UNWIND;
	request->cgroups = true;
	recording->options.output.path = NULL;
	struct error *err = flags_parse(&line, argc, argv, &command);

	if (err)
		return err;
	if (!agent->store.place || !*agent->store.place)
		return error_advise(error_misuse("the agent needs a store"),
				    "give --store with a folder, or with ClickHouse's URL");
	if (!store_is_url(agent->store.place) && (agent->store.spool || agent->store.cluster))
		return error_misuse("--spool and --cluster are for a store that is a server");
	if (agent->import && command && *command)
		return error_misuse("--import runs no command");
	if (request->branch_filter || request->data_addresses || recording->options.command_lines)
		return error_advise(
			error_misuse("a store keeps no branches, data addresses or command lines"),
			"use 'cleanperf record --keep-last' for those");
	// One event for a whole fleet, whichever hosts have a PMU.
	if (!recording->selections.count)
		record_settings_add_events(recording, "cpu-clock");
	if (!request->frequency && !request->period)
		request->frequency = USUAL_FREQUENCY;
	return settle_labels(agent) ?: record_settings_complete(recording, argv, command);
}

static struct profile_options profiling_of(const struct agent *agent)
{
	return (struct profile_options){ .callers = true,
					 .inlines = agent->inlines,
					 .keep_reads = true,
					 .splits_core_types = true,
					 .cgroups = true,
					 .skid = agent->recording.options.skid };
}

static void print_notice(void *context, const char *line)
{
	const struct agent *agent = context;

	if (!agent->recording.quiet)
		cli_notice("%s", line);
}

static void store_interval(void *context, const struct finished_file *finished)
{
	struct agent *agent = context;
	uint64_t now = clock_ns(CLOCK_REALTIME),
		 length = finished->profile->recording->notes.run.wall_ns;
	AUTO(error_freep)
	struct error *err = store_writer_add(
		agent->writer, finished->profile,
		(struct aggregate_addition){ .start = now - MIN(now, length), .end = now });

	if (err && !agent->cannot_write)
		report_trouble(error_wrap(err, "dropping samples"));
	agent->cannot_write = err;
}

static struct error *sample(struct agent *agent, struct host *host)
{
	struct capture_options options = agent->recording.options;
	struct profile_options profiling = profiling_of(agent);
	AUTO(capture_destroyp) struct capture *capture = NULL;
	struct signals signals;
	struct error *err = signals_init(&signals, SIGUSR2);

	if (err)
		return err;
	profiling.threads = 1;
	options.holds_lazily = true;
	options.signals = &signals;
	options.notify = print_notice;
	options.context = agent;
	options.output.profiling = &profiling;
	options.output.finished = store_interval;
	options.output.rotation = (struct rotation){ true, .interval_ns = agent->flush_ns };
	err = capture_create(host, &options, &capture) ?:
		      capture_open(capture)	       ?:
							 capture_run(capture);
	if (!err && capture_exit_code(capture))
		cli_notice("the command exited with %d", capture_exit_code(capture));
	signals_deinit(&signals);
	return err;
}

static struct error *import(struct agent *agent, const struct reader *reader)
{
	const struct profile *profile = reader->profile;
	struct feature_clock clock;

	if (!features_get(&reader->recording->features, FEATURE_CLOCK_DATA, &clock, sizeof(clock)))
		return error_advise(error_new("%s does not know the time of day", agent->import),
				    "perf records it with -k monotonic");
	uint64_t offset = clock.wall_ns - clock.clock_ns;
	struct aggregate_addition addition = { NULL, profile->first_time + offset,
					       profile->last_time + offset + 1, offset };

	if (profile->first_time > profile->last_time)
		return error_new("%s holds no samples", agent->import);
	if (addition.start >= addition.end || addition.end / NSEC_PER_SEC >= INT32_MAX ||
	    (addition.end - addition.start) / agent->flush_ns > MOST_IMPORTED_INTERVALS)
		return error_advise(error_new("the times in %s lie too far apart, or after 2037",
					      agent->import),
				    "if they are right, raise --flush");
	return store_writer_add(agent->writer, profile, addition);
}

static struct error *run(struct agent *agent, struct host *host)
{
	AUTO(reader_flags_clear) struct reader_flags reading = READER_FLAGS;
	AUTO(reader_close) struct reader reader = { 0 };
	const char *host_name = NULL;
	struct error *err;

	reading.profile = profiling_of(agent);
	reading.profile.time_quantum = agent->flush_ns;
	reading.binaries.kallsyms = agent->kallsyms;
	if (agent->import) {
		if ((err = reader_open(&reader, &reading, agent->import) ?:
				   reader_load(&reader, &reading)))
			return err;
		host_name = features_string(&reader.recording->features, FEATURE_HOSTNAME);
	}
	agent->store.host = agent->store.host ?: g_strdup(host_name ?: g_get_host_name());
	agent->store.is_import = agent->import;
	if ((err = store_writer_create(&agent->store, &agent->writer)))
		return err;
	g_unsetenv("CLICKHOUSE_PASSWORD"); // It is not the command's.
	if ((err = reader.profile ? import(agent, &reader) : sample(agent, host)))
		return err;
	struct store_totals totals = store_writer_totals(agent->writer);

	g_clear_pointer(&agent->writer, store_writer_destroy);
	if (totals.dropped_samples)
		cli_notice("took %" PRIu64 " samples, and dropped %" PRIu64 " for want of room",
			   totals.samples, totals.dropped_samples);
	else if (!agent->recording.quiet)
		cli_notice("took %" PRIu64 " samples; see them with: cleanperf report -i %s",
			   totals.samples, agent->store.place);
	return agent->cannot_write ? error_new("the last samples could not be stored") : NULL;
}

int command_agent(struct host *host, int argc, char **argv)
{
	AUTO(agent_clear)
	struct agent agent = { record_settings_default(),
			       { .notify = report_trouble },
			       g_ptr_array_new_with_free_func(g_free),
			       .flush_ns = USUAL_FLUSH_SECONDS * NSEC_PER_SEC,
			       .inlines = true };

	return cli_exit(parse(&agent, argc, argv) ?: run(&agent, host));
}
