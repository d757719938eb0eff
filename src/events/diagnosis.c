#include "events/diagnosis.h"

#include <elf.h>
#include <inttypes.h>
#include <sys/resource.h>
#include <unistd.h>

#include "binary/running_kernel.h"
#include "disasm/disasm.h"
#include "events/cpu_model.h"
#include "events/open.h"
#include "events/pfm.h"
#include "events/sets.h"
#include "host/bpf/hooks.h"

struct examiner {
	const struct machine *machine;
	struct host *host;
	diagnosis_list findings;
};

// Takes over `error`, which is NULL for what works, and `detail`, which describes that case.
static void add_finding(struct examiner *examiner, const char *topic, struct error *error,
			char *detail)
{
	struct diagnosis finding = { .topic = topic, .works = !error, .detail = detail };
	if (error) {
		g_free(detail);
		finding.detail = TAKE(error->message);
		finding.remedy = TAKE(error->remedy);
		error_free(error);
	}
	vec_push(&examiner->findings, finding);
}

static struct error *try_plan(const struct examiner *examiner, struct plan_request request,
			      const char *events, struct plan **ret)
{
	request.selections = &(struct event_selection){ .list = events };
	request.selection_count = 1;
	request.contexts = CONTEXT_UNWANTED;
	return plan_create(&request, examiner->machine, examiner->host, ret);
}

// Plans the events, and on this machine opens them on this process or one CPU.
static struct error *try_events(const struct examiner *examiner, struct plan_request request,
				const char *events)
{
	AUTO(plan_destroyp) struct plan *plan = NULL;
	AUTO(opened_plan_closep) struct opened_plan *opened = NULL;
	struct error *error = try_plan(examiner, request, events, &plan);
	if (error || !examiner->host)
		return error;
	struct open_targets targets = { .threads = &(pid_t){ getpid() }, .thread_count = 1 };
	return plan_open(plan, examiner->host, &targets, &opened);
}

static bool examine_rights(struct examiner *examiner)
{
	struct plan_request own = { .scope = SCOPE_THREADS }, whole = { .scope = SCOPE_CPUS };
	struct error *error = try_events(examiner, own, "cpu-clock:u");
	bool usable = !error;
	add_finding(examiner, "Your own programs", error,
		    g_strdup_printf("at up to %" PRIu64 " samples a second",
				    examiner->machine->max_sample_rate));
	if (!usable)
		return false;
	add_finding(examiner, "Kernel code", try_events(examiner, own, "cpu-clock:k"),
		    g_strdup("samples, callchains and interrupt contexts"));
	add_finding(examiner, "Whole CPUs", try_events(examiner, whole, "cpu-clock"),
		    g_strdup("-a, -C and -G"));
	return true;
}

static void examine_tracepoints(struct examiner *examiner)
{
	add_finding(examiner, "Tracepoints",
		    try_events(examiner, (struct plan_request){ .scope = SCOPE_THREADS },
			       "sched:sched_switch"),
		    g_strdup("'cleanperf list tracepoint' names them"));
}

static void note_visible(const struct binary_identity *mapping, void *visible)
{
	*(bool *)visible = true;
}

static void examine_kernel_names(struct examiner *examiner)
{
	struct error *error = NULL;
	bool visible = false;
	running_kernel_mappings(note_visible, &visible);
	if (!visible)
		error = error_advise(error_new("/proc/kallsyms hides its addresses from this user"),
				     "run as root, or 'sudo sysctl kernel.kptr_restrict=0 "
				     "kernel.perf_event_paranoid=1'");
	add_finding(examiner, "Kernel names", error, g_strdup("from /proc/kallsyms"));
}

static struct error *check_bpf(const struct machine *machine)
{
	struct error *error = programs_check_support();

	if (error || (machine->cap_bpf && machine->cap_perfmon))
		return error;
	return error_advise(error_new("this user may not load BPF programs"),
			    "run as root, or with CAP_BPF and CAP_PERFMON");
}

static void examine_bpf(struct examiner *examiner)
{
	add_finding(examiner, "stat --no-irq", check_bpf(examiner->machine),
		    g_strdup("the kernel has BTF, and this user the capabilities for BPF"));
}

static void examine_unwinding(struct examiner *examiner)
{
	AUTO(error_freep) struct error *without_bpf = check_bpf(examiner->machine);
	const char *why = without_bpf		  ? without_bpf->message :
			  !hooks_can_loop()	  ? "the kernel is older than 5.17" :
			  programs_trace_kernel() ? "another tool traces the kernel with BPF" :
						    NULL;

	add_finding(examiner, "Unwinding", NULL,
		    why ? g_strdup_printf("from copies of the stack, since %s", why) :
			  g_strdup("in the kernel, once a run is long enough to pay for that"));
}

// Says nothing of a part that was built.
static void examine_build(struct examiner *examiner)
{
	AUTO(disassembler_destroyp) struct disassembler *disassembler = NULL;
	struct error *error = disassembler_create(EM_X86_64, SYNTAX_ATT, &disassembler);

	if (error)
		add_finding(examiner, "Disassembly", error, NULL);
	if (!pfm_is_built_in())
		add_finding(examiner, "Vendor events",
			    error_advise(error_new("this build has no libpfm4"),
					 "install its development files, and build again"),
			    NULL);
}

static void examine_ring_memory(struct examiner *examiner)
{
	const struct machine *machine = examiner->machine;
	struct rlimit limit = { 0 };
	getrlimit(RLIMIT_MEMLOCK, &limit);
	bool unlimited =
		machine->cap_ipc_lock || machine->paranoid < 0 || limit.rlim_cur == RLIM_INFINITY;
	add_finding(examiner, "Ring buffers", NULL,
		    unlimited ?
			    g_strdup("of any size") :
			    g_strdup_printf(
				    "%" PRIu64 " KB for each CPU and %" PRIu64
				    " KB more; 'ulimit -l' raises that, for -g on busy programs",
				    machine->mlock_kb, (uint64_t)limit.rlim_cur / 1024));
}

static void examine_precision(struct examiner *examiner)
{
	AUTO(plan_destroyp) struct plan *plan = NULL;
	struct error *error = try_plan(examiner, (struct plan_request){ .scope = SCOPE_THREADS },
				       "cycles:P", &plan);
	unsigned int level = error ? 0 : plan->events[0].attr.precise_ip;
	if (!error && !level)
		error = error_advise(error_new("cycles:P gets no precision here"),
				     "'cleanperf record --explain -e cycles:P' gives the reason");
	add_finding(examiner, "Precise samples", error,
		    g_strdup_printf("up to cycles:%.*s", (int)level, "ppp"));
}

static void examine_hardware(struct examiner *examiner)
{
	const struct machine *machine = examiner->machine;
	struct plan_request own = { .scope = SCOPE_THREADS };
	// Unlike cycles, no timer stands in for this event.
	struct error *error = try_events(examiner, own, "instructions:u");
	bool usable = !error;
	struct cpu_model model = cpu_model_of(machine, machine_first_core_pmu(machine));
	add_finding(examiner, "Hardware counters", error, g_strdup(model.title));
	if (!usable)
		return;
	examine_precision(examiner);

	struct plan_request batched = own, branches = own, call_stacks = own;
	batched.large_pebs = true;
	branches.branch_filter = PERF_SAMPLE_BRANCH_ANY;
	call_stacks.call_graph.mode = CALL_GRAPH_LBR;
	const char *branch_event = model.branches == BRANCHES_BRS ? "branch-brs" : "cycles";
	add_finding(examiner, "Batched samples", try_events(examiner, batched, "cycles"),
		    g_strdup("--large-pebs"));
	add_finding(examiner, "Branch stacks", try_events(examiner, branches, branch_event),
		    g_strdup_printf("-e %s -b, through %s", branch_event,
				    branch_recorder_name(model.branches)));
	add_finding(examiner, "LBR call graphs", try_events(examiner, call_stacks, "cycles"),
		    g_strdup("--call-graph lbr"));
}

static void examine_sets(struct examiner *examiner)
{
	for (const struct event_set *set = event_sets(); set->name; set++) {
		struct plan_request request = { .scope = SCOPE_THREADS, .read_events = set->name };
		char *counters = event_set_counters(set, examiner->machine);
		struct error *error = counters ? try_events(examiner, request, "cpu-clock:u") :
						 event_set_absence(set);
		add_finding(examiner, set->name, error, counters);
	}
}

void diagnoses_clear(diagnosis_list *findings)
{
	vec_for_each(finding, findings) {
		g_free(finding->detail);
		g_free(finding->remedy);
	}
	vec_free(findings);
}

diagnosis_list diagnose(const struct machine *machine, struct host *host)
{
	struct examiner examiner = { machine, host };

	examine_build(&examiner);
	if (host && !examine_rights(&examiner))
		return examiner.findings;
	if (host) {
		examine_kernel_names(&examiner);
		examine_tracepoints(&examiner);
		examine_bpf(&examiner);
		examine_unwinding(&examiner);
		examine_ring_memory(&examiner);
	}
	examine_hardware(&examiner);
	examine_sets(&examiner);
	return examiner.findings;
}
