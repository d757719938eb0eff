// What the recorder needs beyond the user's request: callchains to tell contexts apart, the user
// IP to attribute skid, and the records of mappings, comms and exits.
#include "events/planner.h"
#include "perfdata/event.h"

// The IP's number in the kernel's perf_regs.h of each architecture.
#define X86_IP_REGISTER 8
#define ARM64_PC_REGISTER 32

static void add_user_ip(const struct planner *planner, struct plan_event *event)
{
	event->registers_are_internal = !event->attr.sample_regs_user;
	event->attr.sample_type |= PERF_SAMPLE_REGS_USER;
	event->attr.sample_regs_user |=
		UINT64_C(1) << (planner->machine->arch == MACHINE_X86 ? X86_IP_REGISTER :
									ARM64_PC_REGISTER);
}

static void add_context_callchain(const struct planner *planner, struct draft *draft)
{
	const struct plan_request *request = planner->request;
	struct plan_event *event = &draft->event;
	struct perf_event_attr *attr = &event->attr;
	if (request->contexts == CONTEXT_UNWANTED || attr->exclude_kernel ||
	    (attr->sample_type & PERF_SAMPLE_CALLCHAIN))
		return;
	if (event->tracepoint) {
		draft_add_reason(draft,
				 "no callchain is needed: a tracepoint's flags give its context");
	} else if (event->batched) {
		draft_add_reason(draft,
				 "no callchain, which would stop the batching: the context of "
				 "kernel samples stays unknown");
	} else {
		attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
		attr->exclude_callchain_user = 1;
		event->callchain_is_internal = true;
		// The place of a sample that an interrupt overtook.
		if (event_counts_time(attr) && !attr->exclude_user)
			add_user_ip(planner, event);
		draft_add_reason(draft,
				 "the kernel's part of the callchain tells interrupts from the "
				 "task; --no-context leaves it out");
	}
}

static void add_skid_source(struct planner *planner, struct draft *draft)
{
	struct plan_event *event = &draft->event;
	struct perf_event_attr *attr = &event->attr;
	bool has_user_chain =
		(attr->sample_type & PERF_SAMPLE_CALLCHAIN) && !attr->exclude_callchain_user;
	if (planner->request->no_skid_attribution || !attr->exclude_kernel || has_user_chain ||
	    !plan_event_is_core(event) || planner->machine->arch == MACHINE_OTHER)
		return;
	// PEBS can put the kernel's IP in the user registers, but never in the user callchain.
	if (draft_uses_pebs(planner, draft) && !event->batched &&
	    !(attr->sample_type & PERF_SAMPLE_CALLCHAIN)) {
		attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
		attr->exclude_callchain_kernel = 1;
		attr->sample_max_stack = 1;
		event->callchain_is_internal = true;
		draft_add_reason(draft,
				 "one user frame is recorded, to attribute samples that skid "
				 "into the kernel");
		return;
	}
	// The IP register of a user-only event is among what a batch can hold.
	add_user_ip(planner, event);
	draft_add_reason(draft, "the user IP register is recorded, to attribute samples that skid "
				"into the kernel");
}

// Why the first event cannot also track mappings, or NULL.
static const char *why_track_apart(const struct planner *planner, const struct draft *first)
{
	if (planner->request->scope == SCOPE_CPUS)
		return "a task may map its code on one CPU and run it on another";
	if (first->event.is_filtered)
		return "the first event runs on whole CPUs";
	if (planner->request->start_disabled)
		return "code is mapped before sampling starts";
	if (cpu_list_count(&first->event.cpus) < cpu_list_count(&planner->machine->online))
		return "the first event runs on some CPUs only";
	if (!first->event.attr.inherit && !planner->request->no_inherit)
		return "the first event does not follow children";
	return NULL;
}

static struct draft *add_tracking_event(struct planner *planner, const struct draft *first,
					guint position, const char *why)
{
	struct draft *draft = draft_new(planner->machine, NULL, "dummy:u");
	struct perf_event_attr *attr = &draft->event.attr;
	draft->event.role = EVENT_TRACKING;
	attr->config = PERF_COUNT_SW_DUMMY;
	attr->sample_period = 1;
	attr->sample_type = first->event.attr.sample_type & SAMPLE_IDENTITY;
	attr->exclude_kernel = attr->exclude_hv = 1;
	draft->event.is_filtered = first->event.is_filtered;
	attr->inherit = planner->request->scope != SCOPE_CPUS && !planner->request->no_inherit &&
			!draft->event.is_filtered;
	draft_add_reason(draft, "it tracks mappings, comms and exits, since %s", why);
	g_ptr_array_insert(planner->drafts, (int)position, draft);
	return draft;
}

static void track_tasks(const struct planner *planner, bool samples_kernel,
			struct perf_event_attr *attr)
{
	const struct plan_request *request = planner->request;
	attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = 1;
	attr->mmap_data = request->data_addresses;
	attr->build_id = planner->abilities.build_ids;
	attr->ksymbol = attr->bpf_event = samples_kernel && planner->abilities.kernel_symbols;
	attr->namespaces = request->namespaces;
	attr->cgroup = request->cgroups;
}

static void set_ring_settings(const struct planner *planner, bool several,
			      struct perf_event_attr *attr)
{
	attr->sample_id_all = 1;
	attr->watermark = 1; // Waking by a count of samples would stop batching.
	attr->read_format |= PERF_FORMAT_ID | PERF_FORMAT_TOTAL_TIME_ENABLED |
			     PERF_FORMAT_TOTAL_TIME_RUNNING |
			     (planner->abilities.lost_counts ? PERF_FORMAT_LOST : 0);
	if (several)
		attr->sample_type |= PERF_SAMPLE_IDENTIFIER;
	if (planner->plan->clock != PLAN_PERF_CLOCK) {
		attr->use_clockid = 1;
		attr->clockid = planner->plan->clock;
	}
}

struct error *plan_tracking(struct planner *planner)
{
	guint ring_events = 0;
	bool samples_kernel = false;
	DRAFTS_FOR_EACH(draft, planner->drafts) {
		ring_events += draft->event.role == EVENT_SAMPLED;
		if (!draft_takes_samples(draft))
			continue;
		samples_kernel |= !draft->event.attr.exclude_kernel;
		add_context_callchain(planner, draft);
		add_skid_source(planner, draft);
	}

	struct draft *first = planner->drafts->pdata[0];
	const char *why = why_track_apart(planner, first);
	struct draft *tracker =
		why ? add_tracking_event(planner, first, ring_events++, why) : first;
	track_tasks(planner, samples_kernel, &tracker->event.attr);
	// The tracker runs on every CPU and from the start; switches are wanted only where and
	// while samples are taken.
	bool first_is_everywhere =
		cpu_list_count(&first->event.cpus) == cpu_list_count(&planner->machine->online);
	(first_is_everywhere ? first : tracker)->event.attr.context_switch =
		planner->request->switch_events;

	for (guint i = 0; i < ring_events; i++) {
		struct draft *draft = planner->drafts->pdata[i];
		set_ring_settings(planner, ring_events > 1, &draft->event.attr);
	}
	return NULL;
}
