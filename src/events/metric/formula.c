#include "events/metric/formula.h"

#include <math.h>

enum {
	DEEPEST = 64,
	MOST_STEPS = 4096,
};

#define NAME_LETTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.:-"

struct formula_parser {
	const char *at;
	GHashTable *definitions;
	struct formula *formula;
	unsigned int depth;
};

static struct error *parse_sum(struct formula_parser *parser);

static bool take(struct formula_parser *parser, char wanted)
{
	parser->at += strspn(parser->at, " \t");
	bool found = *parser->at == wanted;

	parser->at += found && wanted;
	return found;
}

static struct error *expect(struct formula_parser *parser, const char *what)
{
	return error_advise(
		*parser->at ? error_new("%s should come before '%s'", what, parser->at) :
			      error_new("%s is missing at the end", what),
		"use numbers, events, + - * /, parentheses, min() and max(); put an event "
		"that has slashes or commas in double quotes");
}

static struct error *add_step(struct formula_parser *parser, struct formula_step step)
{
	vec_push(&parser->formula->steps, step);
	return parser->formula->steps.count > MOST_STEPS ?
		       error_new("it has over %d steps, with those of the metrics that it uses",
				 MOST_STEPS) :
		       NULL;
}

static struct error *add_event(struct formula_parser *parser, const char *name)
{
	GPtrArray *events = parser->formula->events;
	guint index = events->len;

	if (!g_ptr_array_find_with_equal_func(events, name, g_str_equal, &index))
		g_ptr_array_add(events, g_strdup(name));
	return add_step(parser, (struct formula_step){ 'e', .event = index });
}

static struct error *parse_whole(struct formula_parser *parser)
{
	return parse_sum(parser) ?: take(parser, '\0') ? NULL : expect(parser, "an operator");
}

static struct error *parse_call(struct formula_parser *parser, char operation)
{
	struct error *err = parse_sum(parser)	      ?:
				    take(parser, ',') ? parse_sum(parser) :
							expect(parser, "a comma");

	if (!err && !take(parser, ')'))
		return expect(parser, "')'");
	return err ?: add_step(parser, (struct formula_step){ operation });
}

static struct error *parse_name(struct formula_parser *parser)
{
	g_autofree char *name = g_strndup(parser->at, strspn(parser->at, NAME_LETTERS));
	g_autofree char *lower = g_ascii_strdown(name, -1);
	const char *definition = g_hash_table_lookup(parser->definitions, lower);

	parser->at += strlen(name);
	if ((g_str_equal(lower, "min") || g_str_equal(lower, "max")) && take(parser, '('))
		return parse_call(parser, lower[1] == 'i' ? '<' : '>');
	if (g_str_equal(lower, "seconds"))
		return add_step(parser, (struct formula_step){ 's' });
	if (!definition)
		return add_event(parser, name);
	struct formula_parser inner = *parser;

	inner.at = definition;
	return parse_whole(&inner);
}

static struct error *parse_operand(struct formula_parser *parser)
{
	if (take(parser, '('))
		return parse_sum(parser) ?: take(parser, ')') ? NULL : expect(parser, "')'");
	if (take(parser, '"')) {
		g_autofree char *name = g_strndup(parser->at, strcspn(parser->at, "\""));

		parser->at += strlen(name);
		return take(parser, '"') ? add_event(parser, name) :
					   expect(parser, "a closing quote");
	}
	if (g_ascii_isalpha(*parser->at) || *parser->at == '_')
		return parse_name(parser);
	char *end;
	double number = g_ascii_strtod(parser->at, &end);

	if (end == parser->at)
		return expect(parser, "a number or a name");
	parser->at = end;
	return add_step(parser, (struct formula_step){ 'n', number });
}

static struct error *parse_chain(struct formula_parser *parser, const char operators[2],
				 struct error *(*parse_part)(struct formula_parser *))
{
	struct error *err = parse_part(parser);

	while (!err && (take(parser, operators[0]) || take(parser, operators[1]))) {
		char operation = parser->at[-1];

		err = parse_part(parser) ?: add_step(parser, (struct formula_step){ operation });
	}
	return err;
}

static struct error *parse_product(struct formula_parser *parser)
{
	return parse_chain(parser, "*/", parse_operand);
}

static struct error *parse_sum(struct formula_parser *parser)
{
	if (parser->depth == DEEPEST)
		return error_new("it is defined by itself, or nested over %d deep", DEEPEST);
	parser->depth++;
	struct error *err = parse_chain(parser, "+-", parse_product);

	parser->depth--;
	return err;
}

struct error *formula_compile(const char *text, GHashTable *definitions, struct formula *ret)
{
	*ret = (struct formula){ .events = g_ptr_array_new_with_free_func(g_free) };
	return parse_whole(&(struct formula_parser){ text, definitions, ret });
}

void formula_clear(struct formula *formula)
{
	vec_free(&formula->steps);
	g_clear_pointer(&formula->events, g_ptr_array_unref);
}

static double combine(char operation, double left, double right)
{
	if (isnan(left) || isnan(right))
		return NAN;
	switch (operation) {
	case '+':
		return left + right;
	case '-':
		return left - right;
	case '*':
		return left * right;
	case '/':
		return right != 0 ? left / right : NAN;
	case '<':
		return fmin(left, right);
	default:
		return fmax(left, right);
	}
}

double formula_value(const struct formula *formula, const double *counts, double seconds)
{
	g_autofree double *stack = g_new0(double, formula->steps.count + 1);
	size_t depth = 0;

	vec_for_each(step, &formula->steps) {
		if (g_ascii_isalpha(step->operation)) {
			stack[depth++] = step->operation == 'n' ? step->number :
					 step->operation == 'e' ? counts[step->event] :
								  seconds;
		} else if (depth >= 2) {
			depth--;
			stack[depth - 1] = combine(step->operation, stack[depth - 1], stack[depth]);
		}
	}
	return isfinite(*stack) ? *stack : NAN;
}
