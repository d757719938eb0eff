#include "cli/compare/options.h"

#include "cli/flags.h"

#define AT(member) offsetof(struct compare_options, member)
#define USUAL_SECONDS 10
#define USUAL_FEWEST_PAIRS 6
#define SHELL_SYNTAX "|&;<>()$`*?[]{}~#!\n\r"

static struct error *add_events(void *variable, const char *value)
{
	struct compare_options *options = variable;

	vec_push(&options->selections, (struct event_selection){ .list = value });
	return NULL;
}

// The first use is for both sides, and a second one for the second side.
static struct error *add_hook(void *variable, const char *value)
{
	struct shell_command *hooks = variable;

	if (hooks[BEFORE].text != hooks[AFTER].text)
		return error_misuse("give it once for both sides, or once for each");
	hooks[BEFORE].text = hooks[BEFORE].text ?: value;
	hooks[AFTER].text = value;
	return NULL;
}

static const struct flag run_flags[] = {
	{ "repeat", 'r', FLAG_UNSIGNED, AT(pairs), "PAIRS",
	  "Run this many pairs, and do not stop sooner" },
	{ "max-time", 0, FLAG_DOUBLE, AT(max_seconds), "SECONDS",
	  "Start no pair that would end later (default: " G_STRINGIFY(USUAL_SECONDS) ")" },
	{ "together", 0, FLAG_BOOL, AT(together), NULL,
	  "Run each pair at the same time on the same CPUs" },
	{ "warmup", 'w', FLAG_UNSIGNED, AT(warmup), "PAIRS",
	  "Run first, and do not count (default: 1)" },
	{ "prepare", 0, FLAG_CALL, AT(preparations), "COMMAND",
	  "Run before each run; twice gives one for each side", .parse = add_hook },
	{ "pre", 0, FLAG_CALL, AT(preparations), "COMMAND", .parse = add_hook },
	{ "post", 0, FLAG_CALL, AT(cleanups), "COMMAND", "Likewise after each run",
	  .parse = add_hook },
	{ 0 },
};

static const struct flag event_flags[] = {
	{ "event", 'e', FLAG_CALL, 0, "EVENTS",
	  "What to count (default: task-clock,cycles,instructions)", .parse = add_events },
	{ "no-irq", 0, FLAG_BOOL, AT(no_irq), NULL,
	  "Fail if interrupts cannot be taken out (needs BPF)" },
	{ "irq-in-task", 0, FLAG_BOOL, AT(irq_in_task), NULL, "Leave interrupts in" },
	{ "functions", 'g', FLAG_BOOL, AT(samples), NULL,
	  "Then sample both, and name the functions that changed" },
	{ 0 },
};

static const struct flag output_flags[] = {
	{ "fail-above", 0, FLAG_DOUBLE, AT(fail_above), "PERCENT",
	  "Exit with 1 if a row grew significantly and by more than this" },
	{ "json", 0, FLAG_BOOL, AT(json), NULL, "Print JSON, with every run" },
	{ "markdown", 0, FLAG_BOOL, AT(markdown), NULL, "Print Markdown" },
	{ "output", 'o', FLAG_STRING, AT(output), "FILE", "Write to this file" },
	{ "flame-graph", 0, FLAG_STRING, AT(flame_graph), "FILE",
	  "Where -g draws the change (default: compare.svg)" },
	{ "page", 0, FLAG_STRING, AT(page), "FILE",
	  "As -g, and write a page with all of the result" },
	{ 0 },
};

static const char description[] =
	"Runs two commands in pairs, in random order, until their difference is known or\n"
	"the time is up. It takes out interrupts and waits for a CPU where it may. The\n"
	"commands' output is shown only if one fails.\n";

static const char examples[] =
	"  cleanperf compare './old input' './new input'\n"
	"  cleanperf compare --together --fail-above 2 ./old ./new\n"
	"  cleanperf compare -g --prepare 'rm -rf out' 'make -j4' 'ninja -j4'\n";

// NULL unless it is a program and its arguments, with nothing that a shell would expand.
static char **plain_words(const char *text)
{
	g_auto(GStrv) words = NULL;

	if (strpbrk(text, SHELL_SYNTAX) || !g_shell_parse_argv(text, NULL, &words, NULL))
		return NULL;
	g_autofree char *program = g_find_program_in_path(words[0]);

	return program ? TAKE(words) : NULL;
}

// A shell adds its own time, so it runs both sides or neither.
static void split_into_words(struct shell_command commands[SIDES])
{
	if (!commands[BEFORE].text)
		return;
	for (enum side side = 0; side < SIDES; side++)
		commands[side].words = plain_words(commands[side].text);
	if (commands[BEFORE].words && commands[AFTER].words)
		return;
	for (enum side side = 0; side < SIDES; side++) {
		g_strfreev(commands[side].words);
		commands[side].words =
			g_strdupv((char *[]){ "/bin/sh", "-c", (char *)commands[side].text, NULL });
	}
}

static struct error *check_combinations(const struct compare_options *options)
{
	if (options->json && options->markdown)
		return error_misuse("--json does not go with --markdown");
	if (options->no_irq && options->irq_in_task)
		return error_misuse("--no-irq does not go with --irq-in-task");
	if (options->pairs == 0 || options->max_seconds == 0)
		return error_misuse("-r and --max-time must be above 0");
	if ((options->pairs != UINT64_MAX && options->pairs > COMPARE_MOST_PAIRS) ||
	    options->warmup > COMPARE_MOST_PAIRS)
		return error_misuse(
			"-r and --warmup take at most " G_STRINGIFY(COMPARE_MOST_PAIRS));
	if (!g_strcmp0(options->flame_graph, "-") ||
	    (options->output && !g_strcmp0(options->flame_graph, options->output)))
		return error_misuse("--flame-graph needs a file of its own");
	if (options->page &&
	    (g_str_equal(options->page, "-") || !g_strcmp0(options->page, options->output) ||
	     !g_strcmp0(options->page, options->flame_graph)))
		return error_misuse("--page needs a file of its own");
	return NULL;
}

static void fill_in_defaults(struct compare_options *options)
{
	bool has_pairs = options->pairs != UINT64_MAX, has_time = options->max_seconds > 0;

	options->pairs = has_pairs ? options->pairs : 0;
	options->fewest_pairs = has_time ? 1 : USUAL_FEWEST_PAIRS;
	if (!has_time)
		options->max_seconds = has_pairs ? 0 : USUAL_SECONDS;
	options->samples |= options->flame_graph || options->page;
	if (!options->page)
		options->flame_graph = options->flame_graph ?: "compare.svg";
}

struct error *compare_options_parse(int argc, char **argv, struct compare_options *options)
{
	const struct flag_group groups[] = { { "Runs", run_flags, options },
					     { "Events", event_flags, options },
					     { "Metrics", metric_flags, &options->metrics },
					     { "Output", output_flags, options },
					     { 0 } };
	const struct command_line line = { "compare",	"[FLAGS] 'BEFORE' 'AFTER'",
					   description, examples,
					   groups,	.operands = OPERANDS_ANYWHERE };
	char **operands = NULL;

	*options = (struct compare_options){ argv, .pairs = UINT64_MAX, .warmup = 1,
					     .max_seconds = -1, .fail_above = -1 };
	struct error *err =
		flags_parse(&line, argc, argv, &operands) ?: check_combinations(options);

	if (err)
		return err;
	if (g_strv_length(operands) != SIDES || !*operands[BEFORE] || !*operands[AFTER])
		return error_advise(
			error_misuse("compare takes two commands"),
			"put each in quotes: cleanperf compare './old input' './new input'");
	fill_in_defaults(options);
	for (enum side side = 0; side < SIDES; side++)
		options->commands[side].text = operands[side];
	split_into_words(options->commands);
	split_into_words(options->preparations);
	split_into_words(options->cleanups);
	return NULL;
}

void compare_options_deinit(struct compare_options *options)
{
	vec_free(&options->selections);
	g_free((char *)options->metrics.list);
	for (enum side side = 0; side < SIDES; side++) {
		g_strfreev(options->commands[side].words);
		g_strfreev(options->preparations[side].words);
		g_strfreev(options->cleanups[side].words);
	}
}
