#include <errno.h>
#include <math.h>
#include <sched.h>

#include "base/io.h"
#include "base/json.h"
#include "base/progress.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/compare/sampling.h"
#include "cli/exit.h"
#include "present/counts/trial.h"

// Below this many CPUs' worth of work, a command loses nothing by having only one.
#define ONE_CPU 1.1

enum {
	PAIRS_PER_CALIBRATION = 16,
	MOST_SAMPLED_PAIRS = 30,
	PROGRESS_STEPS = 1000,
};

struct compare_job {
	const struct compare_options *options;
	struct pair_options pairs;
	struct metric_set metrics;
	struct trial *trial;
	struct layout *layout;
	struct open_targets targets;
	GTimer *timer;
	double seconds; // For counting; 0 for no limit.
};

static void job_clear(struct compare_job *job)
{
	split_destroy(job->pairs.split);
	layout_destroyp(&job->layout);
	trial_destroyp(&job->trial);
	g_clear_pointer(&job->pairs.plan, plan_destroy);
	metric_set_clear(&job->metrics);
	g_timer_destroy(job->timer);
}

static struct error *check_events(const struct plan *plan, bool are_named)
{
	for (size_t i = 0; i < plan->event_count; i++) {
		if (plan_event_is_uncore(&plan->events[i]))
			return error_advise(
				error_misuse("%s belongs to no command", plan->events[i].name),
				"count it with: cleanperf stat -a");
		if (plan->events[i].unsupported && are_named)
			return error_advise(
				error_new("%s cannot be counted here", plan->events[i].name),
				"'cleanperf list' shows what can");
	}
	return NULL;
}

// Takes interrupts out where that is possible, and otherwise notes why not.
static struct error *plan_counts(struct compare_job *job, const struct plan_request *request,
				 const struct machine *machine)
{
	static const pid_t stand_ins[SIDES] = { INT_MAX - 1, INT_MAX };
	const struct compare_options *options = job->options;
	struct pair_options *pairs = &job->pairs;
	struct error *err = plan_create(request, machine, pairs->host, &pairs->plan) ?:
				    metric_set_check(&job->metrics, pairs->plan)     ?:
				    check_events(pairs->plan, options->selections.count);
	g_autofree char *why = options->irq_in_task ? g_strdup("as --irq-in-task asks") : NULL;

	if (err)
		return err;
	job->targets = (struct open_targets){ .threads = stand_ins, .thread_count = SIDES };
	job->layout = pair_layout(pairs->plan, &job->targets);
	if (!why)
		err = split_create(&(struct split_options){ request, pairs->plan, pairs->host,
							    &job->targets, job->layout, true,
							    true },
				   &pairs->split);
	if (err && !options->no_irq) {
		why = g_strdup(err->errnum == EPERM ? "taking them out needs root" : err->message);
		g_clear_pointer(&err, error_free);
		for (size_t i = 0; i < pairs->plan->event_count; i++)
			pairs->plan->events[i].skip = false;
	}
	job->trial =
		trial_create(pairs->plan, &job->metrics, options->together, options->fail_above);
	job->trial->why_interrupts_stay = TAKE(why);
	return err;
}

// In turn also for --together, which needs to know how many CPUs a command uses on its own.
static struct error *warm_up(struct compare_job *job)
{
	bool needs_one_cpu = true;

	for (uint64_t i = 0; i < MAX(job->options->warmup, job->options->together); i++) {
		struct pair pair;
		struct error *err = pair_run(&job->pairs, i % SIDES, !i, &pair);

		if (err)
			return err;
		run_destroy(pair.counts);
		for (enum side side = 0; side < SIDES; side++)
			needs_one_cpu &= (double)pair.times[side].on_cpu <=
					 ONE_CPU * (double)pair.times[side].elapsed;
	}
	job->pairs.together = job->options->together;
	if (job->pairs.together && needs_one_cpu)
		job->trial->cpu = job->pairs.cpu = sched_getcpu();
	return NULL;
}

static enum trial_end end_after_pair(const struct compare_job *job, double seconds_a_pair)
{
	const struct compare_options *options = job->options;
	struct trial *trial = job->trial;

	if (trial->pairs == (options->pairs ?: COMPARE_MOST_PAIRS))
		return END_OF_PAIRS;
	if (job->seconds && trial->pairs >= options->fewest_pairs &&
	    g_timer_elapsed(job->timer, NULL) + seconds_a_pair > job->seconds)
		return END_OF_TIME;
	if (options->pairs || !part_of_look(trial->pairs))
		return END_NOT_YET;
	trial_judge(trial, part_of_look(trial->pairs));
	return trial_is_settled(trial) ? END_KNOWN : END_NOT_YET;
}

static struct error *run_pairs(struct compare_job *job)
{
	struct trial *trial = job->trial;
	AUTO(progress_end) struct progress progress = progress_start("Comparing", PROGRESS_STEPS);
	double start = g_timer_elapsed(job->timer, NULL);
	enum side first = BEFORE;
	struct error *err = NULL;

	while (!trial->end) {
		struct pair pair;

		// Each side goes first once in every two pairs.
		first = trial->pairs % SIDES ? !first : g_random_boolean();
		if ((err = pair_run(&job->pairs, first,
				    (trial->pairs + 1) % PAIRS_PER_CALIBRATION == 0, &pair)))
			break;
		trial_add(trial, &pair);
		run_destroy(pair.counts);
		trial->seconds = g_timer_elapsed(job->timer, NULL) - start;
		trial->end = end_after_pair(job, trial->seconds / (double)trial->pairs);
		progress_update(
			&progress,
			(uint64_t)(PROGRESS_STEPS *
				   fmin(1, fmax(job->seconds ?
							(start + trial->seconds) / job->seconds :
							0,
						job->options->pairs ?
							(double)trial->pairs /
								(double)job->options->pairs :
							0))));
	}
	if (err && err->errnum == EINTR && trial->pairs) {
		g_clear_pointer(&err, error_free);
		trial->end = END_INTERRUPTED;
	}
	if (!err && trial->end != END_KNOWN)
		trial_judge(trial, job->options->pairs ? 1 : PART_OF_LAST_LOOK);
	return err;
}

static struct error *count(struct compare_job *job)
{
	struct signals signals;
	struct error *err = signals_init(&signals, 0);

	if (err)
		return err;
	job->pairs.signals = &signals;
	err = warm_up(job) ?: run_pairs(job);
	job->pairs.signals = NULL;
	signals_deinit(&signals);
	g_clear_pointer(&job->pairs.split, split_destroy);
	return err;
}

static struct trial_subject subject_of(const struct compare_job *job)
{
	const struct shell_command *commands = job->options->commands;

	return (struct trial_subject){ job->trial,
				       { commands[BEFORE].text, commands[AFTER].text } };
}

static struct error *sample(struct host *host, const struct compare_job *job, struct out *out)
{
	const struct trial_subject subject = subject_of(job);
	AUTO(out_discard) struct out verdict = OUT_MEMORY;

	trial_print_text(&verdict, &subject);
	out_char(&verdict, '\0');
	return compare_by_sampling(
		host, job->options,
		MIN(job->options->pairs ?: MOST_SAMPLED_PAIRS, MOST_SAMPLED_PAIRS), job->seconds,
		verdict.data, out);
}

// `functions` is what sampling found, in the same format, or NULL.
static void print(struct out *out, const struct compare_job *job, const char *functions)
{
	const struct compare_options *options = job->options;
	const struct trial_subject subject = subject_of(job);
	g_autofree char *image = text_clean(options->page ?: options->flame_graph);
	g_autofree char *more =
		functions ? g_strdup_printf("\n%s# The %s is %s\n", functions,
					    options->page ? "page" : "flame graph", image) :
			    g_strdup("");

	if (options->json) {
		json_t *object = trial_json(&subject);

		if (functions)
			json_object_set_new(object, "functions", json_loads(functions, 0, NULL));
		out_json(out, object);
		out_char(out, '\n');
	} else if (options->markdown) {
		trial_print_markdown(out, &subject);
		markdown_print_verbatim(out, more);
	} else {
		trial_print_text(out, &subject);
		out_text(out, more);
	}
}

static struct error *check_result(const struct trial *trial)
{
	g_autoptr(GString) failures = g_string_new(NULL);

	if (trial->end == END_INTERRUPTED)
		return error_new("interrupted by a signal");
	vec_for_each(row, &trial->rows) {
		// More of a metric is not always worse.
		if (trial->limit >= 0 && row->is_judged && !row->is_metric &&
		    row->change.percent > trial->limit &&
		    (row->change.significant || !row->change.has_margin))
			g_string_append_printf(failures, "%s%s grew by %.2f%%",
					       failures->len ? ", " : "", row->name,
					       row->change.percent);
	}
	return failures->len ? error_new("--fail-above %g: %s", trial->limit, failures->str) : NULL;
}

static struct error *open_outputs(const struct compare_options *options, struct out *ret)
{
	const char *const programs[] = { options->commands[BEFORE].words[0],
					 options->commands[AFTER].words[0], NULL };
	const char *const pictures[] = { options->flame_graph, options->page };
	struct error *err = out_open(options->output, programs, ret);

	for (size_t i = 0; !err && options->samples && i < ARRAY_LEN(pictures); i++) {
		AUTO(out_discard) struct out tried = OUT_MEMORY;

		err = pictures[i] ? out_open(pictures[i], programs, &tried) : NULL;
	}
	return err;
}

static struct error *compare(struct host *host, const struct compare_options *options)
{
	size_t named = options->selections.count;
	g_autofree struct event_selection *selections = g_new(struct event_selection, named + 2);
	struct plan_request request = { .purpose = PLAN_COUNTING,
					.scope = SCOPE_WORKLOAD,
					.selections = selections,
					.selection_count = MAX(named, 1) };
	AUTO(machine_destroyp) struct machine *machine = NULL;
	AUTO(job_clear)
	struct compare_job job = { options,
				   { .host = host, .cpu = -1 },
				   .timer = g_timer_new(),
				   .seconds = options->max_seconds / (options->samples ? 2 : 1) };
	AUTO(out_discard) struct out out = OUT_MEMORY;
	AUTO(out_discard) struct out functions = OUT_MEMORY;

	memcpy(job.pairs.commands, options->commands, sizeof(options->commands));
	memcpy(job.pairs.preparations, options->preparations, sizeof(options->preparations));
	memcpy(job.pairs.cleanups, options->cleanups, sizeof(options->cleanups));
	struct error *err = open_outputs(options, &out)	       ?:
				    machine_describe(&machine) ?:
				    metric_set_create(&options->metrics, machine, &job.metrics);

	selections[0] =
		(struct event_selection){ job.metrics.events ? "task-clock" :
							       "task-clock,cycles,instructions" };
	for (size_t i = 0; i < named; i++)
		selections[i] = options->selections.items[i];
	if (job.metrics.events)
		selections[request.selection_count++] =
			(struct event_selection){ job.metrics.events };
	if (err || (err = plan_counts(&job, &request, machine) ?: count(&job)))
		return err;
	bool samples = options->samples && job.trial->end != END_INTERRUPTED;

	if (samples)
		err = sample(host, &job, &functions);
	out_char(&functions, '\0');
	print(&out, &job, samples && !err ? functions.data : NULL);
	AUTO(error_freep) struct error *unwritten = out_close(&out);

	return err ?: check_result(job.trial) ?: TAKE(unwritten);
}

int command_compare(struct host *host, int argc, char **argv)
{
	AUTO(compare_options_deinit) struct compare_options options = { 0 };

	return cli_exit(compare_options_parse(argc, argv, &options) ?: compare(host, &options));
}
