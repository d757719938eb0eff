#include "cli/report_flags.h"

#define AT(field) offsetof(struct report_flags, field)

enum tree_word {
	WORD_FIRST_STYLE,
	WORD_CALLER = TREE_FOLDED + 1,
	WORD_CALLEE,
	WORD_FUNCTION,
	WORD_ADDRESS,
	WORD_SRCLINE,
	WORD_FIRST_VALUE,
};

static struct error *take_tree_word(struct report_flags *flags, const char *text)
{
	static const char *const words[] = { "none",	"graph",  "fractal",  "flat",	 "folded",
					     "caller",	"callee", "function", "address", "srcline",
					     "percent", "period", "count",    NULL };
	struct tree_format *tree = &flags->format.tree;
	int word;
	struct error *err = flags_choose(words, text, &word);

	if (err)
		return err;
	if (word < WORD_CALLER) {
		tree->style = word;
	} else if (word < WORD_FUNCTION) {
		// perf names the order after the frame that comes first.
		tree->direction = word == WORD_CALLER ? TREE_CALLEES : TREE_CALLERS;
		flags->direction_given = true;
	} else if (word < WORD_FIRST_VALUE) {
		tree->by_address = word != WORD_FUNCTION;
	} else {
		tree->value = word - WORD_FIRST_VALUE;
	}
	return NULL;
}

// Words in any order. The first number is the limit, and the second the most paths.
static struct error *parse_tree(void *variable, const char *value)
{
	struct report_flags *flags = variable;
	g_auto(GStrv) items = g_strsplit(value, ",", -1);
	struct error *err = NULL;
	int numbers = 0;

	for (char **item = items; *item && !err; item++) {
		char *end;
		double number = g_ascii_strtod(g_strstrip(*item), &end);

		if (end == *item || *end || !(number >= 0 && number <= UINT32_MAX)) {
			err = take_tree_word(flags, *item);
		} else if (numbers++) {
			flags->format.tree.most_paths = (size_t)number;
		} else {
			flags->format.tree.percent_limit = number;
			flags->tree_limit_given = true;
		}
	}
	return err;
}

// As in perf: nanoseconds, unless a unit follows.
static struct error *parse_quantum(void *variable, const char *value)
{
	static const char *const units[] = { "ns", "us", "ms", "s", NULL };
	char *unit;
	double amount = g_ascii_strtod(value, &unit);
	int power = 0;

	while (*unit == ' ')
		unit++;
	struct error *err = *unit ? flags_choose(units, unit, &power) : NULL;

	while (power-- > 0)
		amount *= 1000;
	if (!err && !(amount >= 1 && amount < 1e18))
		err = error_advise(error_misuse("'%s' is no length of time", value), "write 100ms");
	*(uint64_t *)variable = err ? 0 : (uint64_t)amount;
	return err;
}

static struct error *parse_widths(void *variable, const char *value)
{
	g_auto(GStrv) words = g_strsplit(value, ",", -1);
	uint16_t *widths = variable;

	for (size_t i = 0; words[i] && i < MOST_COLUMNS; i++) {
		guint64 width = 0;

		if (*g_strstrip(words[i]) &&
		    !g_ascii_string_to_unsigned(words[i], 10, 0, 4096, &width, NULL))
			return error_advise(error_misuse("'%s' is no width", words[i]),
					    "write one for each column, as in 8,0,40; 0 is any");
		widths[i] = (uint16_t)width;
	}
	return NULL;
}

const struct flag report_shape_flags[] = {
	{ "sort", 's', FLAG_STRING, AT(sort), "KEYS",
	  "Group by these of comm, pid, tid, tgid, cpu, core_type, dso, symbol, symoff, addr, srcline, "
	  "srcfile, user_symbol, parent, context, irq, raised_by, wait, waker, waker_symbol, cgroup, "
	  "unit, cmdline, socket, time, precision, trace and a tracepoint's fields; +KEYS adds to the "
	  "default" },
	{ "time-quantum", 0, FLAG_CALL, AT(time_quantum), "TIME",
	  "The steps of --sort time (default: 100ms)", .parse = parse_quantum },
	{ "parent", 'p', FLAG_STRING, AT(parent), "REGEX",
	  "Also group by the innermost function in the stack that matches" },
	{ "exclude-other", 'x', FLAG_BOOL, AT(needs_parent), NULL,
	  "Only samples that have such a parent" },
	{ "ignore-callees", 0, FLAG_STRING, AT(ignored_callers), "REGEX",
	  "Give the functions that match the time of all that they call" },
	{ "column-widths", 'w', FLAG_CALL, AT(format.widths), "LIST",
	  "Make the columns this wide; 0 leaves one as it is", .parse = parse_widths },
	{ "verbose", 'v', FLAG_BOOL, AT(verbose), NULL, "Show the whole path of each binary" },
	{ "children", 0, FLAG_BOOL, AT(format.children), NULL,
	  "Rank functions with all that they call (default); --no-children ranks them alone" },
	{ "call-graph", 'g', FLAG_CALL, 0, "STYLE",
	  "Trees: graph, fractal, flat, folded or none; a limit in percent; caller or callee; "
	  "function or srcline; percent, period or count (default: graph,0.5)",
	  "graph", .parse = parse_tree },
	{ "inverted", 'G', FLAG_BOOL, AT(inverted), NULL, "The same as -g caller" },
	{ "show-nr-samples", 'n', FLAG_BOOL, AT(format.show_samples), NULL,
	  "Show each row's number of samples" },
	{ "show-total-period", 0, FLAG_BOOL, AT(format.show_period), NULL,
	  "Show each row's period" },
	{ "percent-limit", 0, FLAG_DOUBLE, AT(format.percent_limit), "PERCENT",
	  "Hide smaller rows and call paths" },
	{ "percentage", 0, FLAG_CHOICE, AT(shares), "KIND",
	  "Shares are absolute (default), or relative to what -c, -d and -S keep",
	  .choices = (const char *const[]){ "absolute", "relative", NULL } },
	{ 0 },
};

static enum column_kind kind_of_field(const char *name)
{
	static const char *const figures[COLUMN_KEY] = {
		[COLUMN_CHILDREN] = "overhead_children",
		[COLUMN_SELF] = "overhead",
		[COLUMN_SAMPLES] = "sample",
		[COLUMN_PERIOD] = "period",
	};
	enum column_kind kind = 0;

	while (kind < COLUMN_KEY && (!figures[kind] || g_ascii_strcasecmp(figures[kind], name)))
		kind++;
	return kind;
}

static void choose_column(struct column_choice *choice, enum column_kind kind, size_t key)
{
	for (size_t i = 0; i < choice->count; i++) {
		if (choice->items[i].kind == kind && choice->items[i].key == key)
			return;
	}
	choice->items[choice->count++] = (struct chosen_column){ kind, key };
}

// As in perf, the fields come first and then the sort keys that are not among them. A leading '+'
// keeps the usual figures and keys.
static struct error *choose_fields(struct report_flags *flags, enum profile_mode mode)
{
	struct report_format *format = &flags->format;
	bool adds = *flags->fields == '+', children = false;
	g_auto(GStrv) names = g_strsplit_set(flags->fields + adds, ", ", -1);
	struct sort_order usual = format->order;

	if (!adds && !flags->sort)
		format->order.count = 0;
	for (char **name = names; *name; name++) {
		enum column_kind kind = kind_of_field(*name);
		size_t key = 0;
		struct error *err;

		if (!**name)
			continue;
		if (kind == COLUMN_KEY && (err = sort_order_add(&format->order, *name, mode, &key)))
			return err;
		children |= kind == COLUMN_CHILDREN;
		format->show_samples |= kind == COLUMN_SAMPLES;
		format->show_period |= kind == COLUMN_PERIOD;
		if (!adds)
			choose_column(&format->chosen, kind, key);
	}
	if (adds)
		return NULL;
	if (!format->chosen.count)
		return error_misuse("the list is empty");
	if (!format->order.count)
		format->order = usual;
	if (format->show_samples)
		choose_column(&format->chosen, COLUMN_SAMPLES, 0);
	if (format->show_period)
		choose_column(&format->chosen, COLUMN_PERIOD, 0);
	for (size_t key = 0; key < format->order.count; key++)
		choose_column(&format->chosen, COLUMN_KEY, key);
	format->children = children;
	return NULL;
}

static struct error *compile(const char *flag, const char *pattern, const GRegex **ret)
{
	g_autoptr(GError) failure = NULL;

	*ret = pattern ? g_regex_new(pattern, G_REGEX_RAW, 0, &failure) : NULL;
	return failure ? error_misuse("%s: %s", flag, failure->message) : NULL;
}

static struct error *choose_parents(struct report_flags *flags, struct reader_flags *reader)
{
	struct sort_order *order = &flags->format.order;
	struct view_filter *filter = &reader->filter;
	struct error *err =
		flags->parent && !flags->format.chosen.count ?
			sort_order_add(order, "parent", reader->profile.mode, &(size_t){ 0 }) :
			NULL;

	// perf's default, which also takes the names that system calls have today.
	if (!flags->parent && (flags->needs_parent || sort_order_needs(order, NEEDS_PARENT)))
		flags->parent = "^(__(x64|ia32|arm64|se|do)_)?sys_|^do_page_fault|^exc_page_fault";
	filter->needs_parent = flags->needs_parent;
	return err							   ?:
		       compile("--parent", flags->parent, &filter->parent) ?:
		       compile("--ignore-callees", flags->ignored_callers,
			       &filter->ignored_callers);
}

struct error *report_flags_settle(struct report_flags *flags, double usual_limit,
				  struct reader_flags *reader)
{
	struct profile_options *profile = &reader->profile;
	struct report_format *format = &flags->format;
	format->order.fields = &reader->field_keys;
	struct error *err = sort_order_parse(flags->sort, profile->mode, &format->order);

	if (err)
		return error_wrap(err, "--sort");
	if (flags->fields && (err = choose_fields(flags, profile->mode)))
		return error_wrap(err, "--fields");
	if (!flags->takes_traces && (err = sort_order_refuse_traces(&format->order)))
		return err;
	if ((err = choose_parents(flags, reader)))
		return err;
	for (size_t i = 0; flags->verbose && i < format->order.count; i++)
		format->order.keys[i] = sort_key_verbose(format->order.keys[i]);
	if (format->percent_limit < 0)
		format->percent_limit = usual_limit;
	else if (!flags->tree_limit_given)
		format->tree.percent_limit = format->percent_limit;
	// A counter's estimate belongs to the code that ran, and a branch history has no children.
	format->children &= !profile->weigh_by && !profile->branch_history;
	format->relative = flags->shares == SHARES_RELATIVE;
	format->tree.by_address |= profile->branch_history;
	if (flags->inverted || !flags->direction_given)
		format->tree.direction =
			flags->inverted || format->children ? TREE_CALLEES : TREE_CALLERS;

	profile->callers = format->children || format->tree.style != TREE_NONE;
	profile->inlines = profile->callers;
	reader->filter.in_callers = format->children;
	profile->callers |= flags->parent || flags->ignored_callers;
	profile->lines = format->tree.by_address;
	profile->time_quantum = flags->time_quantum;
	reader_flags_sort(reader, &format->order);
	return NULL;
}
