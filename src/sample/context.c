#include "sample/context.h"

#include "perfdata/event.h"
#include "sample/markers.h"

// The third byte of a tracepoint's data.
enum {
	TRACE_FLAGS_OFFSET = 2,
	TRACE_HARDIRQ = 0x08,
	TRACE_SOFTIRQ = 0x10,
	TRACE_NMI = 0x40,
};

static const char *const names[CONTEXT_COUNT] = {
	"user", "kernel", "hardirq", "softirq", "tasklet",  "nmi",
	"idle", "guest",  "unknown", "blocked", "runnable",
};

static const char tracing[] = "tracing";

const char *context_name(enum context context)
{
	return names[context];
}

const char *softirq_name(uint64_t vector)
{
	static const char *const vectors[] = { "HI",	   "TIMER",   "NET_TX", "NET_RX",  "BLOCK",
					       "IRQ_POLL", "TASKLET", "SCHED",	"HRTIMER", "RCU" };

	return vector < ARRAY_LEN(vectors) ? vectors[vector] : NULL;
}

static unsigned int contexts_named(const char *name)
{
	for (int i = 0; i < CONTEXT_COUNT; i++) {
		if (!g_ascii_strcasecmp(name, names[i]))
			return CONTEXT_BIT(i);
	}
	if (!g_ascii_strcasecmp(name, "task"))
		return CONTEXTS_TASK;
	return g_ascii_strcasecmp(name, "irq") ? 0 : CONTEXTS_IRQ;
}

struct error *contexts_parse(const char *list, unsigned int *mask)
{
	g_auto(GStrv) words = g_strsplit(*list ? list : " ", ",", -1);

	for (char **word = words; *word; word++) {
		unsigned int named = contexts_named(g_strstrip(*word));

		if (!named)
			return error_advise(
				error_misuse("unknown context '%s'", *word),
				"choose from user, kernel, hardirq, softirq, tasklet, nmi, "
				"idle, guest, unknown, blocked, runnable, task (user,kernel) and irq "
				"(hardirq,softirq,tasklet,nmi)");
		*mask |= named;
	}
	return NULL;
}

static enum context stated_context(const struct perf_event_attr *attr,
				   const struct perf_sample *sample, bool in_kernel)
{
	if (sample->marks & MARK_KERNEL_TIME)
		return CONTEXT_KERNEL;
	if (event_samples_waits(attr))
		return sample->marks & MARK_RUNNABLE ? CONTEXT_RUNNABLE : CONTEXT_BLOCKED;
	switch (sample_cpumode(sample)) {
	case PERF_RECORD_MISC_USER:
	case PERF_RECORD_MISC_KERNEL:
		if (!in_kernel)
			return CONTEXT_USER;
		break;
	case PERF_RECORD_MISC_GUEST_KERNEL:
	case PERF_RECORD_MISC_GUEST_USER:
		return CONTEXT_GUEST;
	default:
		break;
	}
	if (attr->type != PERF_TYPE_TRACEPOINT || sample->raw_size <= TRACE_FLAGS_OFFSET)
		return CONTEXT_UNKNOWN;
	uint8_t flags = sample->raw[TRACE_FLAGS_OFFSET];

	// An NMI sets the hardirq flag too, and a hardirq keeps that of a softirq that it hit.
	if (flags & TRACE_NMI)
		return CONTEXT_NMI;
	if (flags & TRACE_HARDIRQ)
		return CONTEXT_HARDIRQ;
	return flags & TRACE_SOFTIRQ ? CONTEXT_SOFTIRQ : CONTEXT_KERNEL;
}

struct context_facts context_facts_of(const struct perf_event_attr *attr,
				      const struct perf_sample *sample, bool in_kernel)
{
	return (struct context_facts){
		.stated = (uint8_t)stated_context(attr, sample, in_kernel),
		.idle_task = sample->pid == 0 && sample->tid == 0,
		.has_kernel_chain = sample->chain_count > 1 &&
				    sample->chain[0] == (uint64_t)PERF_CONTEXT_KERNEL,
		.in_kernel = in_kernel,
	};
}

// The context that a frame proves, or CONTEXT_UNKNOWN.
static enum context proven_by(const struct kernel_frame *frame)
{
	return frame->marker && frame->marker->role != MARKER_HINT ? frame->marker->context :
								     CONTEXT_UNKNOWN;
}

static bool is_part_of(enum context outer, enum context inner)
{
	return outer == inner || (inner == CONTEXT_TASKLET && outer == CONTEXT_SOFTIRQ) ||
	       (inner == CONTEXT_NMI && outer == CONTEXT_HARDIRQ);
}

static size_t count_own_frames(const struct kernel_frame *frames, size_t count, size_t first)
{
	enum context inner = proven_by(&frames[first]);
	size_t last = first;

	for (size_t i = first + 1; i < count && frames[last].marker->role != MARKER_ENTRY; i++) {
		enum context outer = proven_by(&frames[i]);

		if (outer == CONTEXT_UNKNOWN)
			continue;
		if (!is_part_of(outer, inner))
			break;
		last = i;
	}
	return last + 1;
}

// Between its handlers, a dispatcher passes tracepoints, such as those of our own accounting.
static bool is_tracing(const struct context_marker *callee, const struct context_marker *caller)
{
	return callee && callee->role == MARKER_TRACER &&
	       (caller->role == MARKER_DISPATCHER || is_softirq_dispatcher(caller));
}

static const char *name_interrupt(enum context context, const struct kernel_frame *frames,
				  size_t count)
{
	const char *hint = NULL;

	for (size_t i = 0; i < count; i++) {
		const struct context_marker *marker = frames[i].marker;

		if (!marker || marker->context != context)
			continue;
		if (i && is_tracing(frames[i - 1].marker, marker))
			return tracing;
		const char *irq = marker_irq(marker, frames[i].function);

		if (marker->role == MARKER_HINT)
			hint = irq;
		else if (irq)
			return irq;
		else if (marker->role == MARKER_DISPATCHER)
			return i && !frames[i - 1].marker ? frames[i - 1].function : NULL;
	}
	return hint;
}

static struct execution interrupt(enum context context, const char *irq, size_t own_frames)
{
	if (!irq)
		irq = "unknown";
	return (struct execution){ context, irq, plain_name_size(irq), own_frames };
}

static enum context task_context(struct context_facts facts)
{
	return facts.idle_task ? CONTEXT_IDLE : CONTEXT_KERNEL;
}

// The first hard interrupt under these frames, or `count`.
static size_t find_hardirq(const struct kernel_frame *frames, size_t first, size_t count)
{
	while (first < count && proven_by(&frames[first]) != CONTEXT_HARDIRQ)
		first++;
	return first;
}

static struct execution interrupt_at(const struct kernel_frame *frames, size_t count, size_t first)
{
	enum context context = proven_by(&frames[first]);
	size_t own = count_own_frames(frames, count, first);
	struct execution found = interrupt(context, name_interrupt(context, frames, own), own);

	if (context != CONTEXT_SOFTIRQ && context != CONTEXT_TASKLET)
		return found;
	size_t beneath = find_hardirq(frames, own, count);

	// The dispatcher turns interrupts on again, so a sample that fell due in the hard interrupt
	// beneath it is taken there.
	if (!first && beneath < count && is_softirq_dispatcher(frames[0].marker)) {
		own = count_own_frames(frames, count, beneath);
		found = interrupt(CONTEXT_HARDIRQ, name_interrupt(CONTEXT_HARDIRQ, frames, own),
				  own);
		found.is_late = true;
		return found;
	}
	// Its own threads have their entry outermost.
	found.is_own_softirq =
		beneath == count && !g_str_has_prefix(frames[own - 1].function, "run_k");
	return found;
}

static struct execution from_frames(struct context_facts facts, const struct kernel_frame *frames,
				    size_t count)
{
	for (size_t i = 0; i < count; i++) {
		enum context context = proven_by(&frames[i]);

		if (context_is_irq(context))
			return interrupt_at(frames, count, i);
		if (context != CONTEXT_UNKNOWN)
			return (struct execution){ context == CONTEXT_IDLE ? context :
									     task_context(facts) };
	}
	// The outermost frame is in the core kernel, as all markers are: if it has no name, the
	// absence of markers proves nothing.
	if (facts.has_kernel_chain && count && frames[count - 1].function)
		return (struct execution){ task_context(facts) };
	return (struct execution){ CONTEXT_UNKNOWN };
}

// Threaded handlers are tasks to a tracepoint's flags, yet count as what they run.
static bool is_threaded(const struct execution *seen, const struct kernel_frame *frames)
{
	return seen->context == CONTEXT_HARDIRQ &&
	       g_str_has_prefix(frames[seen->own_frames - 1].function, "irq_thread");
}

struct execution context_classify(struct context_facts facts, const struct kernel_frame *frames,
				  size_t count)
{
	enum context stated = facts.stated;

	if (stated == CONTEXT_USER || stated == CONTEXT_GUEST || context_is_waiting(stated))
		return (struct execution){ stated };
	struct execution seen = from_frames(facts, frames, count);

	// A tracepoint's own sample is always taken in its handler.
	if (stated != CONTEXT_UNKNOWN && seen.irq == tracing)
		seen = interrupt(seen.context, NULL, seen.own_frames);
	if (stated == CONTEXT_UNKNOWN || stated == seen.context ||
	    (stated == CONTEXT_SOFTIRQ && seen.context == CONTEXT_TASKLET) ||
	    (stated != CONTEXT_NMI && is_threaded(&seen, frames)))
		return seen;
	if (stated == CONTEXT_KERNEL)
		return (struct execution){ task_context(facts) };
	// With no entry in sight, only the leaf is sure to be the interrupt's.
	return interrupt(stated, NULL, 1);
}
