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

const struct flag report_shape_flags[] = {
	{ "sort", 's', FLAG_STRING, AT(sort), "KEYS",
	  "Group by these of comm, pid, tid, tgid, cpu, core_type, dso, symbol, symoff, addr, srcline, "
	  "srcfile, context, irq, precision and trace; +KEYS adds to the default" },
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

struct error *report_flags_settle(struct report_flags *flags, double usual_limit,
				  struct reader_flags *reader)
{
	struct profile_options *profile = &reader->profile;
	struct report_format *format = &flags->format;
	struct error *err = sort_order_parse(flags->sort, profile->mode, &format->order);

	if (err)
		return error_wrap(err, "--sort");
	if (flags->fields && (err = choose_fields(flags, profile->mode)))
		return error_wrap(err, "--fields");
	if (!flags->takes_traces && (err = sort_order_refuse_traces(&format->order)))
		return err;
	profile->keep_samples |= sort_order_needs_traces(&format->order);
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
	profile->lines = sort_order_needs_lines(&format->order) || format->tree.by_address;
	return NULL;
}
