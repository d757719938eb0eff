// The inputs that become a profile through an aggregate: a store, or several recordings.
#include "base/io.h"
#include "cli/reader.h"
#include "query/name_set.h"
#include "store/store.h"

#define AT(field) offsetof(struct store_flags, field)

const struct flag reader_store_flags[] = {
	{ "since", 0, FLAG_STRING, AT(since), "WHEN",
	  "From 15m, 2h or 7d ago on, or from an ISO 8601 time" },
	{ "until", 0, FLAG_STRING, AT(until), "WHEN", "Up to such a time" },
	{ "label", 0, FLAG_CALL, AT(labels), "NAME=VALUE",
	  "Only this label, host or cgroup; values of one name are alternatives",
	  .parse = labels_parse },
	{ 0 },
};

bool reader_wants_store(const struct store_flags *flags, const char *path)
{
	return flags->since || flags->until || flags->labels || store_exists(path);
}

// What the flags ask for that only a recording has, or NULL.
static const char *beyond_aggregates(const struct reader_flags *flags)
{
	if (flags->profile.mode != PROFILE_SAMPLES || flags->profile.branch_history)
		return "branches or memory accesses";
	if (flags->profile.weigh_by)
		return "counters shared out among samples (--counter)";
	return sort_order_needs(&flags->order, NEEDS_TRACES) ? "tracepoints' texts" : NULL;
}

static const char *beyond_stores(const struct reader_flags *flags)
{
	static const char *const keys[] = { "pid",     "tid",	  "tgid",   "cpu",
					    "socket",  "cmdline", "symoff", "addr",
					    "srcline", "srcfile", NULL };
	const struct profile_options *options = &flags->profile;

	for (size_t i = 0; i < flags->order.count; i++) {
		if (g_strv_contains(keys, flags->order.keys[i]->name))
			return flags->order.keys[i]->name;
	}
	if (options->selection.cpus.count || options->selection.pids.count ||
	    options->selection.tids.count)
		return "CPUs, processes or threads";
	if (options->where || options->weight_field || options->fix_ip || options->skid)
		return "single samples for --where, --weight-by, --fix-ip or --skid";
	if (options->interpreter_frames)
		return "interpreter's frames";
	return flags->demangle ? beyond_aggregates(flags) : "mangled names";
}

static struct error *check_store_flags(const struct reader_flags *flags, const char *place)
{
	const char *missing = beyond_stores(flags);

	if (!store_is_url(place) && !g_file_test(place, G_FILE_TEST_IS_DIR))
		return error_advise(
			error_new("%s is not a store, which --since, --until and --label need",
				  place),
			"give -i the folder or URL of 'cleanperf agent'; a recording takes --time");
	if (!flags->merges)
		return error_advise(error_new("a store keeps no single samples or addresses"),
				    "read it with report, export or diff");
	if (flags->inputs && flags->inputs->len > 1)
		return error_misuse("a store cannot be merged with another input");
	if (flags->times)
		return error_advise(error_misuse("--time is for recordings"),
				    "give a store --since and --until");
	if (flags->profile.time_quantum % NSEC_PER_SEC)
		return error_advise(error_misuse("a store's times are whole seconds"),
				    "add --time-quantum 60s");
	return !missing ?
		       NULL :
		       error_advise(
			       error_new("a store keeps no %s", missing),
			       "it has functions, commands, contexts, cgroups, hosts and labels; "
			       "'cleanperf record --keep-last' keeps everything");
}

// A cgroup is no label of a host's, so it becomes a filter.
static GPtrArray *labels_of_hosts(struct reader_flags *flags)
{
	const GPtrArray *given = flags->store.labels;
	GPtrArray *labels = g_ptr_array_new();

	for (guint i = 0; given && i < given->len; i++) {
		const char *cgroup = label_value(given->pdata[i], "cgroup", strlen("cgroup"));

		if (cgroup && !flags->cgroups)
			flags->cgroups = name_set_of(NULL);
		if (cgroup)
			g_hash_table_add(flags->cgroups, g_strdup(cgroup));
		else
			g_ptr_array_add(labels, given->pdata[i]);
	}
	return labels;
}

static struct error *parse_range(const struct store_flags *flags, struct store_query *query)
{
	uint64_t now = clock_ns(CLOCK_REALTIME);
	struct error *err =
		flags->since ?
			error_wrap(moment_parse(flags->since, now, &query->since), "--since") :
			NULL;

	if (!err && flags->until)
		err = error_wrap(moment_parse(flags->until, now, &query->until), "--until");
	if (!err && query->since >= query->until)
		return error_advise(error_misuse("--since is not before --until"),
				    "for the hour before last, write --since 2h --until 1h");
	return err;
}

static void name_description(struct recording *description, const char *path)
{
	g_free(description->path);
	description->path = g_strdup(path);
}

struct error *reader_open_store(struct reader *reader, struct reader_flags *flags,
				const char *place, bool by_host)
{
	g_autoptr(GPtrArray) labels = labels_of_hosts(flags);
	struct store_query query = {
		.until = UINT64_MAX,
		.labels = labels,
		.keeps_times = flags->profile.keep_samples || flags->profile.time_quantum,
		.keeps_sources = by_host || flags->profile.keep_samples ||
				 sort_order_needs(&flags->order, NEEDS_SOURCES),
		.keeps_cgroups =
			flags->profile.cgroups || flags->cgroups || flags->profile.keep_samples,
		.step_ns = flags->profile.time_quantum,
	};
	struct error *err = check_store_flags(flags, place)	       ?:
				    parse_range(&flags->store, &query) ?:
				    store_read(place, &query, &reader->aggregate);

	if (err)
		return err;
	flags->stored_range = (struct span){ query.since, query.until - 1 };
	reader->recording = aggregate_describe(reader->aggregate, NULL);
	name_description(reader->recording, place);
	reader_warn(reader);
	return NULL;
}

// What joins events or moves samples is left for the merged profile to do.
static struct error *add_input(struct aggregate *sum, const struct reader_flags *flags,
			       struct reader *part)
{
	struct reader_flags own = *flags;
	const struct recording *recording = part->recording;

	own.inputs = NULL;
	own.hybrid_merge = own.profile.wall = own.profile.keeps_own_softirqs = false;
	own.profile.splits_core_types = true;
	own.profile.selection.times = (span_list){ 0 };
	own.profile.cgroups |= own.profile.keep_samples;
	struct error *err = error_wrap(reader_load(part, &own), "%s", recording->path);

	if (!err) {
		const struct profile *profile = part->profile;
		const char *host = features_string(&recording->features, FEATURE_HOSTNAME);

		aggregate_add_profile(sum, profile,
				      &(struct aggregate_addition){
					      aggregate_source(sum, host, (const char *[]){ NULL }),
					      MIN(profile->first_time, profile->last_time),
					      profile->last_time });
	}
	if (recording->damage && !sum->damage)
		sum->damage = g_strdup_printf("%s: %s", recording->path, recording->damage);
	vec_free(&own.profile.selection.times);
	return err;
}

struct error *reader_merge_inputs(struct reader *reader, struct reader_flags *flags)
{
	AUTO(aggregate_destroyp)
	struct aggregate *sum =
		aggregate_create(flags->profile.keep_samples || flags->profile.time_quantum);
	g_autofree char *name = g_strdup_printf("%u recordings", flags->inputs->len);
	struct error *err = NULL;

	if (beyond_aggregates(flags))
		return error_advise(
			error_new("merged recordings keep no %s", beyond_aggregates(flags)),
			"read them one at a time");
	sum->keeps_detail = true;
	for (guint i = 0; !err && i < flags->inputs->len; i++) {
		AUTO(reader_close)
		struct reader part = { .stream = TAKE(reader->stream),
				       TAKE(reader->recording),
				       .has_warned = !i && reader->has_warned };

		err = (i ? reader_open(&part, flags, flags->inputs->pdata[i]) : NULL) ?:
			      add_input(sum, flags, &part);
	}
	if (err)
		return err;
	reader->aggregate = TAKE(sum);
	reader->recording = aggregate_describe(reader->aggregate, NULL);
	name_description(reader->recording, name);
	return NULL;
}
