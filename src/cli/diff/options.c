#include "cli/diff/options.h"

#include "store/query.h"

#define AT(member) offsetof(struct diff_options, member)

static struct error *refuse_compute(void *variable, const char *value)
{
	return error_advise(error_new("perf's ways to compare shares are not supported"),
			    "leave it out: each row has its absolute and its relative change");
}

static const struct flag common_flags[] = {
	{ "fail-above", 0, FLAG_DOUBLE, AT(fail_above), "PERCENT",
	  "Exit with 1 if anything grew significantly and by more than this" },
	{ "drift", 0, FLAG_DOUBLE, AT(drift_percent), "PERCENT",
	  "How much the machine drifts between sides that were not run in turn" },
	{ "json", 0, FLAG_BOOL, AT(json), NULL, "Print JSON, with every row" },
	{ 0 },
};

static const struct flag recording_flags[] = {
	{ "sort", 's', FLAG_STRING, AT(sort), "KEYS",
	  "Match rows by these keys of report (default: symbol)" },
	{ "children", 0, FLAG_BOOL, AT(children), NULL, "Count callees towards their callers" },
	{ "flame-graph", 0, FLAG_STRING, AT(flame_graph), "FILE",
	  "Also draw a differential flame graph, as SVG" },
	{ "page", 0, FLAG_STRING, AT(page), "FILE",
	  "Also write a page with the graph and the table" },
	{ "percent-limit", 0, FLAG_DOUBLE, AT(least_percent), "PERCENT",
	  "Leave out rows below this share on both sides, from --fail-above too" },
	{ "baseline-only", 'b', FLAG_BOOL, AT(baseline_only), NULL, "Leave out new rows" },
	{ "verbose", 'v', FLAG_BOOL, AT(all_rows), NULL,
	  "Show small unchanged rows and every repeat" },
	{ "quiet", 'q', FLAG_BOOL, AT(quiet), NULL, "Print the rows alone" },
	{ "compute", 'c', FLAG_CALL, 0, "METHOD", .parse = refuse_compute },
	{ "input", 'i', FLAG_ONCE, AT(store), "PLACE",
	  "Compare two parts of this store, with -- between them" },
	{ 0 },
};

static const char description[] =
	"Compares recordings function by function, or files of stat --json event by\n"
	"event. Each change is absolute and has a 95% interval, so what did not change\n"
	"shows no change. A side is a file, a folder of repeats, or the files on one\n"
	"side of --. The default is perf.data.old and perf.data.\n"
	"\n"
	"With -i, the sides are parts of a store. The times and labels after -- replace\n"
	"those before it. Amounts are per second, and hosts are the repeats.\n";

static const char examples[] =
	"  cleanperf diff\n"
	"  cleanperf diff old/*.data -- new/*.data\n"
	"  cleanperf diff --flame-graph diff.svg before.data after.data\n"
	"  cleanperf diff --fail-above 2 before.json after.json\n"
	"  cleanperf diff -i profiles --since 2h --until 1h -- --since 1h\n"
	"  cleanperf diff -i profiles --label version=1 -- --label version=2\n";

static int by_path(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

// The *.old that `record` sets aside are left out: they are of an earlier experiment.
static struct error *add_folder(GPtrArray *paths, const char *folder)
{
	GError *problem = NULL;
	g_autoptr(GDir) entries = g_dir_open(folder, 0, &problem);
	guint earlier = paths->len;

	if (!entries)
		return error_from_glib(problem);
	for (const char *name; (name = g_dir_read_name(entries));) {
		if (g_str_has_suffix(name, ".data") || g_str_has_suffix(name, ".json"))
			g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
	}
	if (paths->len == earlier)
		return error_advise(
			error_new("%s holds no *.data or *.json file", folder),
			"name the files themselves: cleanperf diff BEFORE... -- AFTER...");
	qsort(paths->pdata + earlier, paths->len - earlier, sizeof(char *), by_path);
	return NULL;
}

static struct error *add_path(GPtrArray *paths, const char *path)
{
	if (g_file_test(path, G_FILE_TEST_IS_DIR))
		return add_folder(paths, path);
	g_ptr_array_add(paths, g_strdup(path));
	return NULL;
}

// Adds the files among some words to `files`, and parses the flags. The first word is skipped.
static struct error *parse_part(const struct command_line *line, int count, char **words,
				GPtrArray *files)
{
	g_autofree char **copy = g_new0(char *, count + 1);
	struct error *err;
	char **operands;

	memcpy(copy, words, sizeof(*copy) * count);
	if ((err = flags_parse(line, count, copy, &operands)))
		return err;
	for (; *operands; operands++)
		g_ptr_array_add(files, *operands);
	return NULL;
}

// After a file or a store, "--" divides the two sides. Before any, it ends the flags as usual.
static struct error *parse_words(const struct command_line *line, int argc, char **argv,
				 struct diff_options *options, GPtrArray *files, guint *first_after)
{
	int dashes = 1;
	struct error *err;

	while (dashes < argc && !g_str_equal(argv[dashes], "--"))
		dashes++;
	if ((err = parse_part(line, dashes, argv, files)) || dashes == argc)
		return err;
	*first_after = files->len;
	options->parts[BEFORE] = options->parts[AFTER];
	options->parts[AFTER] = (struct store_flags){ 0 };
	if (files->len || options->store)
		return parse_part(line, argc - dashes, argv + dashes, files);
	while (++dashes < argc)
		g_ptr_array_add(files, argv[dashes]);
	return NULL;
}

static struct error *add_files(struct diff_options *options, GPtrArray *files, guint first_after)
{
	struct error *err = NULL;

	if (first_after ? first_after == files->len : files->len > SIDES)
		return error_advise(error_misuse("these files do not make two sides"),
				    "write: cleanperf diff BEFORE... -- AFTER...; perf's one "
				    "baseline against several files takes one diff for each");
	if (!files->len)
		g_ptr_array_add(files, "perf.data");
	if (files->len == 1)
		g_ptr_array_insert(files, 0, "perf.data.old");
	for (guint i = 0; !err && i < files->len; i++)
		err = add_path(options->paths[i < MAX(first_after, 1) ? BEFORE : AFTER],
			       files->pdata[i]);
	return err;
}

static bool chooses_part(const struct store_flags *part)
{
	return part->since || part->until || part->labels;
}

static bool has_label_named(const GPtrArray *labels, guint count, const char *label)
{
	for (guint i = 0; i < count; i++) {
		if (label_value(labels->pdata[i], label, strcspn(label, "=")))
			return true;
	}
	return false;
}

static struct error *settle_parts(struct diff_options *options, const GPtrArray *files)
{
	struct store_flags *before = &options->parts[BEFORE], *after = &options->parts[AFTER];
	guint own = after->labels ? after->labels->len : 0;

	if (!options->store || files->len || !chooses_part(before) || !chooses_part(after))
		return error_advise(
			error_misuse("diff takes two files, or two parts of a store"),
			"write 'diff BEFORE AFTER', or 'diff -i PLACE --since 2h --until 1h -- --since 1h'");
	if (!after->since && !after->until) {
		after->since = before->since;
		after->until = before->until;
	}
	for (guint i = 0; before->labels && i < before->labels->len; i++) {
		if (!has_label_named(after->labels, own, before->labels->pdata[i]))
			error_free(labels_parse(&after->labels, before->labels->pdata[i]));
	}
	return NULL;
}

static const struct flag *flag_named(const struct flag *flags, const char *name)
{
	while (g_strcmp0(flags->name, name) != 0)
		flags++;
	return flags;
}

struct diff_options diff_options_default(void)
{
	return (struct diff_options){
		.paths = { g_ptr_array_new_with_free_func(g_free),
			   g_ptr_array_new_with_free_func(g_free) },
		.fail_above = -1,
		.drift_percent = -1,
		.reader = READER_FLAGS,
	};
}

struct error *diff_options_parse(int argc, char **argv, struct diff_options *options)
{
	// In perf's diff, -C stands for --comms.
	struct flag comms_letter[] = { *flag_named(reader_filter_flags, "comms"), { 0 } };
	const struct flag_group groups[] = {
		{ "Output", common_flags, options },
		{ "Recordings", recording_flags, options },
		{ "A store", reader_store_flags, &options->parts[AFTER] },
		{ "Filters", comms_letter, &options->reader },
		{ "Input", flag_named(reader_input_flags, "force"), &options->reader },
		{ "Filters", reader_filter_flags, &options->reader },
		{ "Names and rules", reader_name_flags, &options->reader },
		{ 0 },
	};
	const struct command_line line = {
		.name = "diff",
		.usage = "[FLAGS] [BEFORE AFTER | BEFORE... -- AFTER...]",
		.description = description,
		.examples = examples,
		.groups = groups,
		.absent = "-D --dump-raw-trace -F --formula -m --modules -o --order -p --period -t "
			  "--field-separator --percentage --cycles-hist --stream",
		.operands = OPERANDS_ANYWHERE,
	};
	g_autoptr(GPtrArray) files = g_ptr_array_new();
	guint first_after = 0;

	comms_letter[0].letter = 'C';
	comms_letter[0].name = comms_letter[0].help = NULL;
	*options = diff_options_default();
	struct error *err = parse_words(&line, argc, argv, options, files, &first_after);

	if (!err && (options->store || chooses_part(&options->parts[BEFORE]) ||
		     chooses_part(&options->parts[AFTER])))
		return settle_parts(options, files);
	return err ?: add_files(options, files, first_after);
}

struct error *diff_refuse_recording_flags(int argc, char **argv)
{
	struct diff_options unused = { 0 };
	const struct flag_group groups[] = { { "Output", common_flags, &unused }, { 0 } };
	const struct command_line line = { "diff", .groups = groups,
					   .operands = OPERANDS_ANYWHERE };
	g_autoptr(GPtrArray) files = g_ptr_array_new();
	struct error *err = parse_words(&line, argc, argv, &unused, files, &(guint){ 0 });

	return error_advise(
		error_wrap(err, "cannot compare files of stat"),
		"they take only --fail-above, --drift and --json; filter when counting");
}

void diff_options_deinit(struct diff_options *options)
{
	for (int side = 0; side < SIDES; side++) {
		g_ptr_array_unref(options->paths[side]);
		g_clear_pointer(&options->parts[side].labels, g_ptr_array_unref);
	}
	reader_flags_clear(&options->reader);
}
