#include "cli/stat/subject.h"

#include "base/text.h"
#include "host/process/proc.h"

static char *title_of(const struct stat_options *options)
{
	g_autofree char *command = options->command ? g_strjoinv(" ", options->command) : NULL;
	g_autofree char *title = NULL;

	if (options->target.pids)
		title = g_strdup_printf("process id '%s'", options->target.pids);
	else if (options->target.tids)
		title = g_strdup_printf("thread id '%s'", options->target.tids);
	else if (options->target.user)
		title = g_strdup_printf("user '%s'", options->target.user);
	else if (options->cpus)
		title = g_strdup_printf("'CPU(s) %s'", options->cpus);
	else
		title = g_strdup_printf("'%s'",
					options->scope == SCOPE_WORKLOAD ? command : "system wide");
	return text_clean(title);
}

static void add_all_threads(struct subject *subject)
{
	AUTO(vec_clear) pid_list processes = proc_processes();

	for (guint i = 0; i < processes.count; i++) {
		AUTO(vec_clear) pid_list threads = proc_threads(processes.items[i]);

		for (guint j = 0; j < threads.count; j++)
			vec_push(&subject->threads, threads.items[j]);
	}
}

// As in perf, a lone name covers the counters before it, and the counters that are left without a
// name count all tasks.
static char *complete_cgroups(const char *list, size_t counters_before, size_t counter_count)
{
	g_auto(GStrv) names = g_strsplit(list, ",", -1);
	size_t count = g_strv_length(names);
	GString *complete = g_string_new(list);

	if (count == 1 && counters_before == counter_count)
		return g_string_free(complete, false);
	for (size_t i = count; i < counter_count; i++)
		g_string_append_printf(complete, ",%s",
				       count == 1 && i < counters_before ? list : "");
	return g_string_free(complete, false);
}

static struct error *cgroup_list(const struct stat_options *options, const struct plan *plan,
				 char **ret)
{
	const struct plan_request before = {
		.purpose = PLAN_COUNTING,
		.scope = SCOPE_CPUS,
		.selections = options->selections.items,
		.selection_count = options->lists_before_cgroups,
	};
	AUTO(plan_destroyp) struct plan *earlier = NULL;
	struct error *err;

	if (options->each_cgroup)
		return target_expand_cgroups(options->each_cgroup, ret);
	if (!options->cgroups || !*options->cgroups)
		return NULL;
	if (options->events_after_cgroups &&
	    (err = plan_create(&before, plan->machine, NULL, &earlier)))
		return err;
	*ret = complete_cgroups(options->cgroups, (earlier ?: plan)->counter_count,
				plan->counter_count);
	return NULL;
}

static struct error *add_cgroups(struct subject *subject, bool one_for_each, size_t counter_count)
{
	const struct target *target = &subject->target;

	if (one_for_each && target->cgroup_count > counter_count)
		return error_advise(error_misuse("-G names %zu cgroups for %zu events",
						 target->cgroup_count, counter_count),
				    "--for-each-cgroup counts all events in each cgroup.");
	if (one_for_each)
		subject->cgroup_of_counter = g_new(int, counter_count);
	for (size_t i = 0; i < target->cgroup_count; i++) {
		guint index = subject->cgroup_names->len;

		if (!g_ptr_array_find_with_equal_func(
			    subject->cgroup_names, target->cgroups[i].name, g_str_equal, &index)) {
			g_ptr_array_add(subject->cgroup_names, target->cgroups[i].name);
			vec_push(&subject->cgroup_fds, target->cgroups[i].fd);
		}
		if (one_for_each)
			subject->cgroup_of_counter[i] = (int)index;
	}
	return NULL;
}

// Such an event counts for a whole socket, and a row of its own would give it to one owner.
static struct error *refuse_uncore(const struct plan *plan, const char *owner)
{
	for (size_t i = 0; i < plan->event_count; i++)
		if (plan_event_is_uncore(&plan->events[i]))
			return error_advise(
				error_misuse("%s belongs to no %s", plan->events[i].name, owner),
				"Count it in a run of its own, with -a.");
	return NULL;
}

struct error *subject_resolve(const struct stat_options *options, const struct plan *plan,
			      struct subject *subject)
{
	g_autofree char *cgroups = NULL;
	struct target_request request = options->target;
	struct error *err = cgroup_list(options, plan, &cgroups);

	if (err)
		return err;
	request.cgroups = cgroups;
	subject->title = title_of(options);
	subject->cgroup_names = g_ptr_array_new();
	if ((cgroups && (err = refuse_uncore(plan, "cgroup"))) ||
	    (options->aggregation == AGGREGATE_THREAD && (err = refuse_uncore(plan, "thread"))) ||
	    (options->cpus &&
	     (err = machine_parse_cpus(plan->machine, options->cpus, &subject->cpus))) ||
	    (err = target_resolve(&request, &subject->target)) ||
	    (err = add_cgroups(subject, options->target.cgroups && subject->target.cgroup_count > 1,
			       plan->counter_count)))
		return err;
	for (size_t i = 0; i < subject->target.thread_count; i++)
		vec_push(&subject->threads, subject->target.threads[i].tid);
	if (options->scope == SCOPE_THREADS && options->all_cpus)
		add_all_threads(subject);
	subject->targets = (struct open_targets){
		.threads = subject->threads.items,
		.thread_count = options->scope == SCOPE_WORKLOAD ? 1 : subject->threads.count,
		.cgroups = subject->cgroup_fds.items,
		.cgroup_count = subject->cgroup_fds.count,
		.cpus = options->cpus ? &subject->cpus : NULL,
	};
	return NULL;
}

void subject_deinit(struct subject *subject)
{
	g_free(subject->title);
	target_deinit(&subject->target);
	vec_free(&subject->threads);
	vec_free(&subject->cgroup_fds);
	if (subject->cgroup_names)
		g_ptr_array_unref(subject->cgroup_names);
	g_free(subject->cgroup_of_counter);
}
