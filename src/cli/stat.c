#include <inttypes.h>

#include "cli/commands.h"
#include "cli/exit.h"
#include "cli/stat/repeat.h"
#include "host/process/proc.h"
#include "present/plan/explain.h"

static void explain(const struct stat_options *options, struct plan *plan, FILE *out)
{
	for (size_t i = 0; options->kept_parts && i < plan->event_count; i++)
		if (!plan->events[i].unsupported)
			g_ptr_array_add(plan->events[i].reasons,
					g_strdup(split_reason(plan, &plan->events[i])));
	if (options->explain && options->json)
		plan_explain_json(plan, out);
	else
		plan_explain_text(plan, out);
}

static struct count_schedule schedule_of(const struct stat_options *options)
{
	return (struct count_schedule){
		.delay = MAX(options->delay_ms, 0) * NSEC_PER_MSEC,
		.start_paused = options->delay_ms < 0,
		.timeout = options->timeout_ms * NSEC_PER_MSEC,
		.interval = options->interval_ms * NSEC_PER_MSEC,
		.interval_count = options->interval_count,
	};
}

static void tell_of_untraced(struct printer *printer, uint64_t count)
{
	g_autofree char *text = g_strdup_printf(
		"%" PRIu64
		" interrupts of the hypervisor came meanwhile, on all CPUs together; they have no "
		"tracepoints, so those that hit the target stay in its counts",
		count);

	printer_notice(printer, text);
}

static struct error *run_and_print(struct stat_loop_options *loop, struct printer *printer,
				   int *exit_code)
{
	const struct stat_options *options = printer->options;
	struct signals signals;
	size_t children = printer->subject->target.left_out.count;
	g_autofree char *left_out =
		children ?
			g_strdup_printf("%zu running descendant%s not counted; add --descendants",
					children, children == 1 ? " is" : "s are") :
			NULL;
	struct error *err = signals_init(&signals, 0);

	if (err)
		return err;
	loop->signals = &signals;
	if (options->control)
		err = control_open(options->control, &loop->control);
	if (!err && !(err = printer_open(printer))) {
		for (guint i = 0; i < loop->plan->notices->len; i++)
			printer_notice(printer, loop->plan->notices->pdata[i]);
		if (left_out)
			printer_notice(printer, left_out);
		uint64_t untraced = loop->split ? proc_untraced_interrupts() : 0;

		err = repeat_runs(loop, printer, exit_code);
		untraced = loop->split ? proc_untraced_interrupts() - untraced : 0;
		if (!err && untraced)
			tell_of_untraced(printer, untraced);
	}
	printer_close(printer);
	control_close(loop->control);
	signals_deinit(&signals);
	loop->signals = NULL;
	return err;
}

static struct error *count(struct host *host, const struct stat_options *options,
			   const struct plan_request *request, struct plan *plan,
			   const struct metric_set *metrics, int *exit_code)
{
	AUTO(subject_deinit) struct subject subject = { 0 };
	AUTO(layout_destroyp) struct layout *layout = NULL;
	AUTO(split_destroyp) struct split *split = NULL;
	struct error *err = subject_resolve(options, plan, &subject);

	if (err)
		return err;
	layout = layout_create(options->aggregation, plan, &subject.targets,
			       (char **)subject.cgroup_names->pdata);

	struct split_options splitting = { request,
					   plan,
					   host,
					   &subject.targets,
					   layout,
					   options->scale,
					   options->keeps_own_softirqs };

	if (options->kept_parts && (err = split_create(&splitting, &split)))
		return err;

	struct printer printer = { options, &subject, plan, layout, .metrics = metrics };
	struct stat_loop_options loop = {
		.plan = plan,
		.host = host,
		.targets = &subject.targets,
		.layout = layout,
		.split = split,
		.scale = options->scale,
		.command = options->command,
		.target = subject.target.thread_count ? &subject.target : NULL,
		.schedule = schedule_of(options),
		.on_interval = printer_interval,
		.on_notice = printer_notice,
		.context = &printer,
	};

	return run_and_print(&loop, &printer, exit_code);
}

static struct error *plan_and_count(struct host *host, struct stat_options *options, int *exit_code)
{
	AUTO(machine_destroyp) struct machine *machine = NULL;
	AUTO(metric_set_clear) struct metric_set metrics = { 0 };
	struct error *err = machine_describe(&machine) ?:
				    metric_set_create(&options->metrics, machine, &metrics);

	if (err)
		return err;
	if (metrics.events)
		vec_push(&options->selections, (struct event_selection){ .list = metrics.events });
	const struct plan_request request = {
		.purpose = PLAN_COUNTING,
		.scope = options->scope,
		.selections = options->selections.items,
		.selection_count = options->selections.count,
		.no_inherit = options->no_inherit,
		.all_user = options->all_user,
		.all_kernel = options->all_kernel,
		.splits_core_types =
			options->hybrid_split ||
			(!options->hybrid_merge && (options->json || options->separator)),
	};
	AUTO(plan_destroyp) struct plan *plan = NULL;

	if ((err = plan_create(&request, machine,
			       options->explain && machine->is_foreign ? NULL : host, &plan)) ||
	    (err = metric_set_check(&metrics, plan)))
		return err;
	if (options->explain || options->verbosity)
		explain(options, plan, options->explain ? stdout : stderr);
	return options->explain ? NULL : count(host, options, &request, plan, &metrics, exit_code);
}

int command_stat(struct host *host, int argc, char **argv)
{
	AUTO(stat_options_deinit) struct stat_options options = { 0 };
	int exit_code = 0;
	struct error *err = stat_options_parse(argc, argv, &options) ?:
				    plan_and_count(host, &options, &exit_code);

	return err ? cli_fail(err, exit_code ?: EXIT_OWN_FAILURE) : exit_code;
}
