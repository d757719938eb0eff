#include "events/open.h"

#include <errno.h>
#include <sys/resource.h>

#include "base/cursor.h"
#include "base/vec.h"
#include "events/feature_probe.h"
#include "events/refusal.h"

// The parts of an event are read one after the other, so their times do not quite add up.
#define NEARLY_ALWAYS 0.995
// The kernel refuses a group whose read would be larger.
#define GROUP_READ_LIMIT 16384
#define STACK_FIELDS (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)

struct opener {
	struct plan *plan;
	struct host *host;
	const struct open_targets *targets;
	VEC(struct descriptor) descriptors;
	bool target_gone;
};

// A process that never needs more descriptors keeps the limit that its children inherit.
static bool raise_file_limit(void)
{
	struct rlimit limit;
	if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= limit.rlim_max)
		return false;
	limit.rlim_cur = limit.rlim_max;
	return setrlimit(RLIMIT_NOFILE, &limit) == 0;
}

static int open_at(const struct opener *opener, const struct perf_event_attr *attr,
		   const struct descriptor *place, int group_fd)
{
	struct host *host = opener->host;
	bool in_cgroup = place->cgroup >= 0 && opener->targets->cgroups[place->cgroup] >= 0;
	pid_t pid = in_cgroup ? opener->targets->cgroups[place->cgroup] : place->thread;
	int fd;
	do
		fd = host->open_event(host, attr, pid, place->cpu, group_fd,
				      in_cgroup ? PERF_FLAG_PID_CGROUP : 0);
	while (fd == -EMFILE && raise_file_limit());
	return fd;
}

static struct error *keep_descriptor(struct opener *opener, struct descriptor descriptor)
{
	const struct plan_event *event = &opener->plan->events[descriptor.event];
	struct host *host = opener->host;
	int status = 0;
	if (opener->targets->on_open)
		opener->targets->on_open(opener->targets->context, &descriptor);
	if (event->role != EVENT_COUNTED)
		status = host->control_event(host, descriptor.fd, PERF_EVENT_IOC_ID,
					     (uintptr_t)&descriptor.id);
	vec_push(&opener->descriptors, descriptor);
	if (status)
		return error_os(-status, "get the id of %s", event->name);
	if (event->filter)
		status = host->control_event(host, descriptor.fd, PERF_EVENT_IOC_SET_FILTER,
					     (uintptr_t)event->filter);
	if (!status)
		return NULL;
	g_autofree char *folder = g_strdelimit(g_strdup(event->tracepoint), ":", '/');
	return error_advise(
		error_os(-status, "set the filter '%s' on %s", event->filter, event->name),
		"compare fields with constants, as in 'pid != 0 && comm ~ \"a*\"'; "
		"/sys/kernel/tracing/events/%s/format lists the fields",
		folder);
}

static void close_from(struct opener *opener, size_t first)
{
	while (opener->descriptors.count > first)
		opener->host->close_event(
			opener->host, opener->descriptors.items[--opener->descriptors.count].fd);
}

// The first member that opens leads, so the group survives a leader that the machine lacks.
static struct perf_event_attr attr_in_group(const struct plan *plan, size_t index, bool leads)
{
	const struct perf_event_attr *leader = &plan->events[plan->events[index].leader].attr;
	struct perf_event_attr attr = plan->events[index].attr;
	if (leads) {
		attr.disabled = 1;
		attr.enable_on_exec = leader->enable_on_exec;
	}
	return attr;
}

// Its samples are laid out as the clock's would be.
static struct error *open_output(struct opener *opener, size_t index, int cpu)
{
	const struct plan_event *event = &opener->plan->events[index];
	const struct perf_event_attr *clock = &event->attr;
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = clock->size,
		.config = PERF_COUNT_SW_BPF_OUTPUT,
		.sample_period = 1,
		.sample_type = clock->sample_type,
		.read_format = clock->read_format,
		.sample_id_all = clock->sample_id_all,
		.exclude_callchain_kernel = clock->exclude_callchain_kernel,
		.exclude_callchain_user = clock->exclude_callchain_user,
		.sample_max_stack = clock->sample_max_stack,
		.sample_regs_user = clock->sample_regs_user,
		.sample_regs_intr = clock->sample_regs_intr,
		.sample_stack_user = clock->sample_stack_user,
		.use_clockid = clock->use_clockid,
		.clockid = clock->clockid,
		.watermark = clock->watermark,
		.wakeup_watermark = clock->wakeup_watermark,
	};
	struct descriptor place = { index, cpu, .thread = -1, .cgroup = -1, .is_output = true };

	place.fd = open_at(opener, &attr, &place, -1);
	return place.fd < 0 ? refuse_event(opener->plan->machine, event, -1, -place.fd) :
			      keep_descriptor(opener, place);
}

// Sets *failed to the event that the kernel refused.
static struct error *open_group_at(struct opener *opener, size_t leader, struct descriptor place,
				   size_t *failed)
{
	struct plan *plan = opener->plan;
	size_t first = opener->descriptors.count;
	int group_fd = -1;
	for (size_t i = leader; i < leader + plan->events[leader].group_size; i++) {
		const struct plan_event *event = &plan->events[i];
		if (event->unsupported || event->skip || event->tool)
			continue;
		struct perf_event_attr attr = attr_in_group(plan, i, group_fd < 0);
		if (event->timer_count)
			plan_event_as_timer(event, place.timer, &attr);
		if (event->samples_through_bpf)
			attr.sample_type &= ~(uint64_t)STACK_FIELDS;
		place.event = i;
		place.leads = group_fd < 0;
		place.fd = open_at(opener, &attr, &place, group_fd);
		if (place.fd == -ESRCH) {
			close_from(opener, first);
			opener->target_gone = true;
			return NULL;
		}
		if (place.fd < 0) {
			*failed = i;
			return refuse_event(plan->machine, event, place.thread, -place.fd);
		}
		if (place.leads)
			group_fd = place.fd;
		struct error *error = keep_descriptor(opener, place);
		if (error)
			return error;
	}
	return NULL;
}

static struct error *open_group_on_cpu(struct opener *opener, size_t leader, int cpu,
				       size_t *failed)
{
	const struct plan_event *event = &opener->plan->events[leader];
	const struct open_targets *targets = opener->targets;
	struct descriptor place = { .cpu = cpu, .thread = -1, .cgroup = -1 };
	bool is_cpu_wide = plan_event_takes_cpus(event);
	bool follows_threads = opener->plan->scope != SCOPE_CPUS && !is_cpu_wide;
	bool follows_cgroups = targets->cgroup_count && !follows_threads && !is_cpu_wide &&
			       event->role != EVENT_TRACKING;
	size_t count = follows_threads ? targets->thread_count :
		       follows_cgroups ? targets->cgroup_count :
					 MAX(event->timer_count, 1);
	struct error *error = NULL;
	for (size_t i = 0; i < count && !error; i++) {
		place.thread = follows_threads ? targets->threads[i] : -1;
		place.cgroup = follows_cgroups ? (int)i : -1;
		place.timer = event->timer_count ? (unsigned int)i : 0;
		error = open_group_at(opener, leader, place, failed);
	}
	return !error && event->samples_through_bpf ? open_output(opener, leader, cpu) : error;
}

static struct error *open_group_everywhere(struct opener *opener, size_t leader, size_t *failed)
{
	const struct plan_event *event = &opener->plan->events[leader];
	const struct cpu_list *chosen = opener->targets->cpus;
	bool is_uncore = plan_event_is_uncore(event);
	if (event->role == EVENT_COUNTED && !is_uncore && !chosen &&
	    opener->plan->scope != SCOPE_CPUS)
		return open_group_on_cpu(opener, leader, -1, failed);
	struct cpu_list cpus = event->cpus;
	if (chosen && !is_uncore && event->role != EVENT_TRACKING)
		cpu_list_intersect(&cpus, chosen);
	CPU_LIST_FOR_EACH(cpu, &cpus) {
		struct error *error = open_group_on_cpu(opener, leader, cpu, failed);
		if (error)
			return error;
	}
	return NULL;
}

static void dissolve_group(struct plan *plan, size_t leader)
{
	size_t end = leader + plan->events[leader].group_size;
	for (size_t i = leader; i < end; i++)
		plan->events[i].attr = attr_in_group(plan, i, true);
	for (size_t i = leader; i < end; i++) {
		plan->events[i].leader = i;
		plan->events[i].group_size = 1;
	}
}

// Whether an event that its group refused would open alone.
static bool opens_alone(const struct opener *opener, size_t index)
{
	const struct plan_event *event = &opener->plan->events[index];
	bool cpu_wide = opener->plan->scope == SCOPE_CPUS || plan_event_is_uncore(event);
	return !probe_event(opener->host, &event->attr,
			    cpu_wide ? cpu_list_next(&event->cpus, -1) : -1);
}

// Changes the plan so that the group may open at the next try, if that hides nothing.
static bool recover(struct opener *opener, size_t leader, size_t failed, int errnum)
{
	struct plan *plan = opener->plan;
	if (failed == SIZE_MAX || !refusal_is_absence(errnum))
		return false;
	if (failed != leader && opens_alone(opener, failed)) {
		if (!plan->events[leader].weak_group)
			return false;
		dissolve_group(plan, leader);
		return true;
	}
	if (plan->purpose != PLAN_COUNTING ||
	    plan->events[failed].attr.type == PERF_TYPE_BREAKPOINT)
		return false;
	plan->events[failed].unsupported = true;
	return true;
}

static struct error *open_group(struct opener *opener, size_t leader)
{
	for (size_t first = opener->descriptors.count;;) {
		size_t failed = SIZE_MAX;
		struct error *error = open_group_everywhere(opener, leader, &failed);
		if (!error)
			return NULL;
		close_from(opener, first);
		if (!recover(opener, leader, failed, error->errnum))
			return error;
		error_free(error);
	}
}

static struct error *check_something_opened(const struct opener *opener)
{
	bool samples = false, follows_thread = false;
	vec_for_each(descriptor, &opener->descriptors) {
		samples |= opener->plan->events[descriptor->event].role == EVENT_SAMPLED;
		follows_thread |= descriptor->thread >= 0;
	}
	if (opener->target_gone && !follows_thread)
		return error_advise(
			error_os(ESRCH, "attach to the target"),
			"it ended before it could be measured; check that it still runs");
	if (opener->plan->purpose == PLAN_SAMPLING && !samples)
		return error_advise(error_new("none of the events exists on the chosen CPUs"),
				    "--explain shows each event's CPUs");
	return NULL;
}

static int compare_events(const void *left, const void *right, void *unused)
{
	return COMPARE(((const struct descriptor *)left)->event,
		       ((const struct descriptor *)right)->event);
}

static void link_hybrid_parts(struct opener *opener)
{
	g_autoptr(GHashTable) firsts = g_hash_table_new(NULL, NULL);

	vec_for_each(part, &opener->descriptors) {
		size_t whole = opener->plan->events[part->event].hybrid_whole;
		void *key = GSIZE_TO_POINTER(whole << 32 | (uint32_t)part->thread);
		struct descriptor *first = g_hash_table_lookup(firsts, key);

		if (!whole || part->cpu >= 0)
			continue;
		part->next_part = first ? first->next_part : part;
		if (first)
			first->next_part = part;
		else
			g_hash_table_insert(firsts, key, part);
	}
}

struct error *plan_open(struct plan *plan, struct host *host, const struct open_targets *targets,
			struct opened_plan **ret)
{
	struct opener opener = { .plan = plan, .host = host, .targets = targets };
	struct error *error = NULL;
	for (size_t i = 0; i < plan->event_count && !error; i += plan->events[i].group_size)
		error = open_group(&opener, i);
	if (error || (error = check_something_opened(&opener))) {
		close_from(&opener, 0);
		vec_free(&opener.descriptors);
		return error;
	}
	// A stable sort, so each event's descriptors stay in order of CPU and thread.
	g_qsort_with_data(opener.descriptors.items, (int)opener.descriptors.count,
			  sizeof(struct descriptor), compare_events, NULL);
	link_hybrid_parts(&opener);
	*ret = g_new(struct opened_plan, 1);
	**ret = (struct opened_plan){ host, plan, opener.descriptors.items,
				      opener.descriptors.count };
	return NULL;
}

void opened_plan_close(struct opened_plan *opened)
{
	if (!opened)
		return;
	for (size_t i = opened->count; i-- > 0;)
		opened->host->close_event(opened->host, opened->descriptors[i].fd);
	g_free(opened->descriptors);
	g_free(opened);
}

static struct error *switch_group(const struct opened_plan *opened,
				  const struct descriptor *descriptor, bool enable)
{
	if (!descriptor->leads)
		return NULL;
	int status = opened->host->control_event(
		opened->host, descriptor->fd,
		enable ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
	return status ? error_os(-status, "%s %s", enable ? "enable" : "disable",
				 opened->plan->events[descriptor->event].name) :
			NULL;
}

struct error *opened_plan_start(const struct opened_plan *opened, bool tracking_only)
{
	const struct plan_event *events = opened->plan->events;
	struct error *error = NULL;
	// Backwards, so that tracking is on before the first sample.
	for (size_t i = opened->count; i-- > 0 && !error;) {
		const struct plan_event *event = &events[opened->descriptors[i].event];
		if (!events[event->leader].attr.enable_on_exec &&
		    (!tracking_only || event->role == EVENT_TRACKING))
			error = switch_group(opened, &opened->descriptors[i], true);
	}
	return error;
}

struct error *opened_plan_enable(const struct opened_plan *opened, bool enable)
{
	struct error *error = NULL;
	for (size_t i = 0; i < opened->count && !error; i++) {
		if (opened->plan->events[opened->descriptors[i].event].role != EVENT_TRACKING)
			error = switch_group(opened, &opened->descriptors[i], enable);
	}
	return error;
}

static bool take_if(struct cursor *cursor, uint64_t present, uint64_t *ret)
{
	return !present || cursor_u64(cursor, ret);
}

static bool parse_read(struct cursor *cursor, uint64_t format, uint64_t wanted_id,
		       struct event_count *ret)
{
	bool is_group = format & PERF_FORMAT_GROUP;
	uint64_t members = 1, id = wanted_id;
	if (!cursor_u64(cursor, is_group ? &members : &ret->value) ||
	    !take_if(cursor, format & PERF_FORMAT_TOTAL_TIME_ENABLED, &ret->enabled) ||
	    !take_if(cursor, format & PERF_FORMAT_TOTAL_TIME_RUNNING, &ret->running))
		return false;
	while (members-- && take_if(cursor, is_group, &ret->value) &&
	       take_if(cursor, format & PERF_FORMAT_ID, &id) &&
	       take_if(cursor, format & PERF_FORMAT_LOST, &ret->lost)) {
		if (id == wanted_id)
			return true;
	}
	return false;
}

static int read_descriptor(const struct opened_plan *opened, const struct descriptor *descriptor,
			   struct event_count *ret)
{
	uint8_t buffer[GROUP_READ_LIMIT];
	*ret = (struct event_count){ 0 };
	ssize_t size =
		opened->host->read_event(opened->host, descriptor->fd, buffer, sizeof(buffer));
	if (size < 0)
		return (int)size;
	// A pinned event that lost its counter reads as an empty file.
	struct cursor cursor = cursor_of(buffer, (size_t)size);
	uint64_t format = opened->plan->events[descriptor->event].attr.read_format;
	return parse_read(&cursor, format, descriptor->id, ret) ? 0 : -ENODATA;
}

// Each part is scaled as the parts are together. With a type of core that has none, multiplexing
// cannot be told from time spent there.
int opened_plan_read(const struct opened_plan *opened, const struct descriptor *descriptor,
		     struct event_count *ret)
{
	int status = read_descriptor(opened, descriptor, ret);
	double running = (double)ret->running, enabled = (double)ret->enabled;
	size_t parts = 1;

	if (status || !descriptor->next_part)
		return status;
	for (const struct descriptor *part = descriptor->next_part; part != descriptor;
	     part = part->next_part) {
		struct event_count other;

		parts += !read_descriptor(opened, part, &other);
		running += (double)other.running;
		// A child that never came to a part's CPUs may be missing from its time.
		enabled = MAX(enabled, (double)other.enabled);
	}
	if (parts < opened->plan->machine->core_pmu_count || running >= NEARLY_ALWAYS * enabled)
		ret->enabled = ret->running;
	else if (running > 0)
		ret->enabled = (uint64_t)(enabled * (double)ret->running / running);
	return 0;
}
