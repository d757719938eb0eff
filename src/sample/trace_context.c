#include "sample/trace_context.h"

struct trace_context {
	const struct trace_field *task, *softirq, *number, *handler;
	char *vector;
};

struct trace_contexts {
	struct trace_format *formats;
	struct trace_context *events;
	size_t count;
};

static struct trace_context context_of(const struct trace_format *format)
{
	const char *name = format->name ?: "";
	const char *vector = g_str_has_prefix(name, "irq_vectors:") ? strchr(name, ':') + 1 : NULL;

	if (vector && (g_str_has_suffix(name, "_entry") || g_str_has_suffix(name, "_exit")))
		return (struct trace_context){
			.vector = g_strndup(vector, (size_t)(strrchr(vector, '_') - vector))
		};
	if (g_str_equal(name, "irq:softirq_entry") || g_str_equal(name, "irq:softirq_exit"))
		return (struct trace_context){ .softirq = trace_format_field(format, "vec") };
	if (g_str_has_prefix(name, "irq:irq_handler_"))
		return (struct trace_context){ .number = trace_format_field(format, "irq"),
					       .handler = trace_format_field(format, "name") };
	return (struct trace_context){ .task = trace_format_field(format, "pid") };
}

struct trace_contexts *trace_contexts_create(const struct recording *recording)
{
	struct trace_contexts *contexts = g_new(struct trace_contexts, 1);

	*contexts = (struct trace_contexts){ trace_formats_of(recording),
					     g_new(struct trace_context, recording->event_count),
					     recording->event_count };
	for (size_t i = 0; i < contexts->count; i++)
		contexts->events[i] = context_of(&contexts->formats[i]);
	return contexts;
}

void trace_contexts_destroy(struct trace_contexts *contexts)
{
	for (size_t i = 0; i < contexts->count; i++)
		g_free(contexts->events[i].vector);
	trace_formats_free(contexts->formats, contexts->count);
	g_free(contexts->events);
	g_free(contexts);
}

static struct named_interrupt called(const char *name)
{
	return (struct named_interrupt){ name, (uint32_t)strlen(name) };
}

struct named_interrupt trace_context_apply(const struct trace_contexts *contexts, size_t event,
					   const struct perf_sample *sample,
					   struct context_facts *facts)
{
	const struct trace_context *context = &contexts->events[event];
	struct cursor name = { 0 };
	uint64_t number;

	if (context->vector) {
		facts->stated = CONTEXT_HARDIRQ;
		return called(context->vector);
	}
	if (trace_field_number(context->softirq, sample, &number) && softirq_name(number)) {
		facts->stated = CONTEXT_SOFTIRQ;
		return called(softirq_name(number));
	}
	if (trace_field_number(context->number, sample, &number)) {
		facts->stated = CONTEXT_HARDIRQ;
		trace_field_bytes(context->handler, sample, &name);
		return (struct named_interrupt){ (const char *)name.pos,
						 (uint32_t)cursor_left(&name),
						 (uint32_t)number + 1 };
	}
	// The tick that books a task's running time is only the messenger.
	if (context_is_irq(facts->stated) && !facts->idle_task &&
	    trace_field_number(context->task, sample, &number) && (int32_t)number == sample->tid)
		facts->stated = CONTEXT_KERNEL;
	return (struct named_interrupt){ 0 };
}
