#include "cli/flags.h"

#include <getopt.h>
#include <math.h>

#include "base/text.h"
#include "base/vec.h"
#include "cli/help.h"

// getopt returns this plus a row's number for a long flag.
#define FIRST_ROW 256

struct flag_row {
	const struct flag *flag;
	void *variable;
	char *name;
	bool negated;
	bool given;
	GPtrArray **uses;
};

struct flag_parser {
	const struct command_line *line;
	VEC(struct flag_row) rows;
	VEC(struct option) options;
	GString *letters;
	char **absent;
};

static void parser_free(struct flag_parser *parser)
{
	vec_for_each(row, &parser->rows)
		g_free(row->name);
	vec_free(&parser->rows);
	vec_free(&parser->options);
	g_string_free(parser->letters, true);
	g_strfreev(parser->absent);
}

static void add_row(struct flag_parser *parser, struct flag_row row)
{
	const struct flag *flag = row.flag;
	int takes = !flag->value	? no_argument :
		    flag->default_value ? optional_argument :
					  required_argument;

	if (row.name)
		vec_push(&parser->options, (struct option){ row.name, takes, NULL,
							    FIRST_ROW + (int)parser->rows.count });
	if (flag->letter && !row.negated)
		g_string_append_printf(parser->letters, "%c%.*s", flag->letter, takes, "::");
	vec_push(&parser->rows, row);
}

static char *opposite(const char *name)
{
	return g_str_has_prefix(name, "no-") ? g_strdup(name + strlen("no-")) :
					       g_strconcat("no-", name, NULL);
}

static bool is_absent(const struct flag_parser *parser, const char *name)
{
	g_autofree char *word = g_strconcat(name[0] && name[1] ? "--" : "-", name, NULL);

	return g_strv_contains((const char *const *)parser->absent, word);
}

static struct flag_parser parser_of(const struct command_line *line)
{
	struct flag_parser parser = {
		.line = line,
		.letters = g_string_new(line->operands == OPERANDS_END_FLAGS ? "+:" : ":"),
		.absent = g_strsplit(line->absent ? line->absent : "", " ", -1),
	};

	for_each_flag(group, flag, line)
		add_row(&parser, (struct flag_row){ flag, (char *)group->target + flag->offset,
						    g_strdup(flag->name), .uses = group->uses });
	for (size_t i = 0, count = parser.rows.count; i < count; i++) {
		struct flag_row row = parser.rows.items[i];
		g_autofree char *name =
			row.flag->kind == FLAG_BOOL && row.name ? opposite(row.name) : NULL;

		if (name && !is_absent(&parser, name))
			add_row(&parser, (struct flag_row){ row.flag, row.variable, TAKE(name),
							    true, .uses = row.uses });
	}
	// Listed so that getopt never takes one for an abbreviation of a flag of ours.
	for (char **word = parser.absent; *word; word++) {
		if (g_str_has_prefix(*word, "--"))
			vec_push(&parser.options,
				 (struct option){ *word + 2, optional_argument, NULL, '?' });
	}
	vec_push(&parser.options, (struct option){ 0 });
	return parser;
}

static struct flag_row *find_row(const struct flag_parser *parser, int code)
{
	if (code >= FIRST_ROW)
		return &parser->rows.items[code - FIRST_ROW];
	vec_for_each(row, &parser->rows) {
		if (code && row->flag->letter == code)
			return row;
	}
	return NULL;
}

static struct error *blame(struct error *err, const struct flag_parser *parser,
			   const struct flag_row *row)
{
	if (!err)
		return NULL;
	err->misuse = true;
	if (!err->remedy)
		error_advise(err, "see 'cleanperf %s --help'", parser->line->name);
	return row->name ? error_wrap(err, "--%s", row->name) :
			   error_wrap(err, "-%c", row->flag->letter);
}

// The long flags that begin with `start`, each after a space.
static char *completions_of(const struct flag_parser *parser, const char *start)
{
	GString *list = g_string_new(NULL);

	vec_for_each(option, &parser->options) {
		if (option->name && g_str_has_prefix(option->name, start))
			g_string_append_printf(list, "%s --%s", list->len ? " or" : "",
					       option->name);
	}
	return g_string_free(list, false);
}

static struct error *refuse_unknown(const struct flag_parser *parser, const char *word)
{
	const char *command = parser->line->name;
	struct near_miss near = { .word = word + strspn(word, "-") };

	if (g_str_equal(word, "--help") || g_str_equal(word, "-h")) {
		help_print(parser->line);
		exit(EXIT_SUCCESS);
	}
	if (g_str_equal(word, "--list-opts")) {
		help_list_flags(parser->line);
		exit(EXIT_SUCCESS);
	}
	g_autofree char *negation = opposite(near.word);
	g_autofree char *completions = completions_of(parser, near.word);

	if (is_absent(parser, near.word) || is_absent(parser, negation))
		return error_advise(error_misuse("perf's %s is not supported", word),
				    "leave it out; 'cleanperf %s --help' lists the flags there are",
				    command);
	if (g_str_has_prefix(word, "--") && *near.word && *completions)
		return error_advise(error_misuse("%s is too short to tell", word), "spell out%s",
				    completions);
	vec_for_each(row, &parser->rows) {
		if (row->name && near.word[0] && near.word[1])
			near_miss_offer(&near, row->name);
	}
	struct error *err = error_misuse("unknown flag %s", word);

	return near.best ? error_advise(err, "did you mean --%s?", near.best) :
			   error_advise(err, "see 'cleanperf %s --help'", command);
}

static struct error *refuse(const struct flag_parser *parser, int code, const char *last_word)
{
	struct flag_row *row = find_row(parser, optopt);

	if (row)
		return blame(error_new(code == ':' ? "needs a value" : "takes no value"), parser,
			     row);
	g_autofree char *word = optopt && optopt != '?' ?
					g_strdup_printf("-%c", optopt) :
					g_strndup(last_word, strcspn(last_word, "="));

	return refuse_unknown(parser, word);
}

struct error *flags_choose(const char *const *choices, const char *word, int *ret)
{
	for (int i = 0; choices[i]; i++) {
		if (!g_ascii_strcasecmp(choices[i], word)) {
			*ret = i;
			return NULL;
		}
	}
	g_autofree char *valid = g_strjoinv(", ", (char **)choices);

	return error_advise(error_misuse("unknown value '%s'", word), "choose from %s", valid);
}

static struct error *append_items(GPtrArray **list, const char *value)
{
	g_auto(GStrv) items = g_strsplit(value, ",", -1);
	bool any = false;

	if (!*list)
		*list = g_ptr_array_new_with_free_func(g_free);
	for (char **item = items; *item; item++) {
		if (*g_strstrip(*item)) {
			g_ptr_array_add(*list, g_strdup(*item));
			any = true;
		}
	}
	return any ? NULL : error_new("the list is empty");
}

static struct error *store_number(enum flag_kind kind, void *variable, const char *value)
{
	GError *failure = NULL;
	gint64 whole = 0;
	char *end = NULL;

	if (kind == FLAG_DOUBLE) {
		double number = g_ascii_strtod(value, &end);

		if (end == value || *end || !isfinite(number) || number < 0)
			return error_new("'%s' is not a number such as 2 or 0.5", value);
		*(double *)variable = number;
	} else if (kind == FLAG_UNSIGNED) {
		g_ascii_string_to_unsigned(value, 10, 0, UINT64_MAX, variable, &failure);
	} else if (g_ascii_string_to_signed(value, 10, INT_MIN, INT_MAX, &whole, &failure)) {
		*(int *)variable = (int)whole;
	}
	return failure ? error_from_glib(failure) : NULL;
}

static struct error *store(struct flag_row *row, const char *value)
{
	switch (row->flag->kind) {
	case FLAG_BOOL:
		*(bool *)row->variable = !row->negated;
		return NULL;
	case FLAG_COUNT:
		++*(int *)row->variable;
		return NULL;
	case FLAG_ONCE:
		if (row->given && g_strcmp0(*(const char **)row->variable, value) != 0)
			return error_new("given twice, as '%s' and '%s'; only one can count",
					 *(const char **)row->variable, value);
		row->given = true;
		*(const char **)row->variable = value;
		return NULL;
	case FLAG_STRING:
		*(const char **)row->variable = value;
		return NULL;
	case FLAG_LIST:
		return append_items(row->variable, value);
	case FLAG_CHOICE:
		return flags_choose(row->flag->choices, value, row->variable);
	case FLAG_CALL:
		return row->flag->parse(row->variable, value);
	default:
		return store_number(row->flag->kind, row->variable, value);
	}
}

static void note_use(const struct flag_row *row, const char *value)
{
	if (!row->uses)
		return;
	if (!*row->uses)
		*row->uses = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_add(*row->uses, g_strconcat("--", row->name, value ? "=" : NULL, value, NULL));
}

struct error *flags_parse(const struct command_line *line, int argc, char **argv, char ***operands)
{
	AUTO(parser_free) struct flag_parser parser = parser_of(line);
	int code;

	optind = 0; // Restarts getopt.
	while ((code = getopt_long(argc, argv, parser.letters->str, parser.options.items, NULL)) >=
	       0) {
		struct flag_row *row = find_row(&parser, code);
		const char *value = optarg;

		if (!row)
			return refuse(&parser, code, argv[optind - 1]);
		if (!value && row->flag->default_value)
			value = line->operands != OPERANDS_END_FLAGS && optind < argc &&
						argv[optind][0] != '-' ?
					argv[optind++] :
					row->flag->default_value;
		struct error *err = blame(store(row, value), &parser, row);

		if (err)
			return err;
		note_use(row, value);
	}
	if (line->operands == OPERANDS_NONE && optind < argc)
		return error_advise(error_misuse("unexpected word '%s'", argv[optind]),
				    "usage: cleanperf %s %s", line->name, line->usage);
	if (operands)
		*operands = argv + optind;
	return NULL;
}

struct error *flags_append(void *variable, const char *items)
{
	g_autofree char *earlier = *(char **)variable;

	*(char **)variable = earlier ? g_strjoin(",", earlier, items, NULL) : g_strdup(items);
	return NULL;
}

struct error *flags_regex(void *variable, const char *pattern)
{
	GError *failure = NULL;

	g_clear_pointer((GRegex **)variable, g_regex_unref);
	*(GRegex **)variable = g_regex_new(pattern, G_REGEX_RAW, 0, &failure);
	return failure ? error_from_glib(failure) : NULL;
}
