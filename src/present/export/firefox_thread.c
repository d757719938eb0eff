#include "present/export/firefox_thread.h"

#include <inttypes.h>

#include "base/json.h"
#include "query/call_tree.h"
#include "query/timeline/marked_stack.h"

#define NONE INT64_MIN // Written as null.

enum {
	RESOURCE_LIBRARY = 1
};

struct resource {
	uint32_t dso, name;
};

struct firefox_function {
	uint32_t id, name, resource;
	int64_t file;
};

struct firefox_frame {
	struct frame_key {
		uint32_t id, context;
	} key;
	uint32_t function, inline_depth;
};

struct tables {
	const struct profile *profile;
	SET(const char *) strings;
	SET(struct resource) resources;
	SET(struct firefox_function) functions;
	SET(struct firefox_frame) frames;
	struct call_tree stacks; // A stack's number is one less than its node.
	struct marked_stack stack;
	VEC(uint32_t) path;
};

static uint32_t string_of(struct tables *tables, const char *text)
{
	return set_intern(&tables->strings, &text);
}

static uint32_t function_of(struct tables *tables, const struct profile_frame *frame)
{
	const struct profile_function *source = &tables->profile->functions.items[frame->function];
	size_t known = tables->functions.count;
	uint32_t id = set_intern(&tables->functions, &frame->function);

	if (id == known) {
		uint32_t resource = set_intern(&tables->resources, &source->dso);

		tables->resources.items[resource].name =
			string_of(tables, tables->profile->dsos.items[source->dso].name);
		tables->functions.items[id] = (struct firefox_function){
			frame->function, string_of(tables, source->name), resource,
			frame->file ? string_of(tables, frame->file) : NONE
		};
	}
	return id;
}

static uint32_t add_stack(struct tables *tables, const struct view *view, uint32_t entry_id)
{
	struct view_entry entry;
	uint32_t inline_depth = 0;

	view_entry(view, entry_id, &entry);
	marked_stack_read(&tables->stack, view, &entry);
	tables->path.count = 0;
	for (size_t i = tables->stack.frames.count; i--;) {
		struct frame_key key = { tables->stack.frames.items[i],
					 tables->stack.contexts.items[i] };
		const struct profile_frame *frame = &view->profile->frames.items[key.id];
		size_t known = tables->frames.count;
		uint32_t id = set_intern(&tables->frames, &key);

		if (id == known)
			tables->frames.items[id] =
				(struct firefox_frame){ key, function_of(tables, frame),
							inline_depth };
		inline_depth = frame->inner_count ? inline_depth + 1 : 0;
		vec_push(&tables->path, id);
	}
	return call_tree_add(&tables->stacks, tables->path.items, tables->path.count,
			     (struct amount){ 0 });
}

static void write_cell(struct out *out, size_t index, int64_t value)
{
	if (index)
		out_char(out, ',');
	if (value >= 0)
		out_decimal(out, (uint64_t)value, 0);
	else
		out_text(out, value == NONE ? "null" : "-1");
}

static void begin_table(struct out *out, const char *name, size_t length)
{
	out_printf(out, ",\"%s\":{\"length\":%zu", name, length);
}

// `value` is an expression in the row's number, i.
#define COLUMN(out, name, length, value)              \
	do {                                          \
		out_text(out, ",\"" name "\":[");     \
		for (size_t i = 0; i < (length); i++) \
			write_cell(out, i, value);    \
		out_char(out, ']');                   \
	} while (0)

static void write_constant(struct out *out, const char *name, size_t length, const char *value)
{
	out_printf(out, ",\"%s\":[", name);
	for (size_t i = 0; i < length; i++) {
		out_text(out, i ? "," : "");
		out_text(out, value);
	}
	out_char(out, ']');
}

static bool is_wait(const struct view *view, const struct timed_sample *sample)
{
	struct view_entry entry;

	view_describe(view, sample->entry, &entry);
	return context_is_waiting(entry.context);
}

static void write_milliseconds(struct out *out, bool is_first, uint64_t nanoseconds)
{
	out_printf(out, "%s%" PRIu64 ".%06" PRIu64, is_first ? "" : ",",
		   nanoseconds / NSEC_PER_MSEC, nanoseconds % NSEC_PER_MSEC);
}

// Samples of unequal worth say what each is worth.
static void write_weights(struct out *out, const struct view *view,
			  const struct firefox_thread *thread)
{
	struct view_entry first = { 0 };

	if (thread->sample_count)
		view_describe(view, thread->samples->entry, &first);
	if (profile_event_has_waits(view->profile, first.event)) {
		out_text(out, ",\"weightType\":\"tracing-ms\",\"weight\":[");
		for (size_t i = 0; i < thread->sample_count; i++)
			write_milliseconds(out, !i, thread->samples[i].period);
		out_char(out, ']');
		return;
	}
	if (view->profile->options.weight_field)
		COLUMN(out, "weight", thread->sample_count,
		       (int64_t)MIN(thread->samples[i].period, INT64_MAX));
	else
		out_text(out, ",\"weight\":null");
	out_text(out, ",\"weightType\":\"samples\"");
}

static void write_samples(struct out *out, const struct view *view,
			  const struct firefox_thread *thread, const uint32_t *stacks)
{
	begin_table(out, "samples", thread->sample_count);
	COLUMN(out, "stack", thread->sample_count, stacks[thread->samples[i].entry] - 1);
	if (thread->periods_are_time)
		COLUMN(out, "threadCPUDelta", thread->sample_count,
		       is_wait(view, &thread->samples[i]) ?
			       0 :
			       (int64_t)MIN(thread->samples[i].period, INT64_MAX));
	out_text(out, ",\"time\":[");
	for (size_t i = 0; i < thread->sample_count; i++)
		write_milliseconds(out, !i, thread->samples[i].time);
	out_char(out, ']');
	write_weights(out, view, thread);
	out_char(out, '}');
}

static void write_stacks(struct out *out, const struct tables *tables)
{
	const struct tree_node *nodes = tables->stacks.nodes.items + 1;
	size_t count = tables->stacks.nodes.count - 1;

	begin_table(out, "stackTable", count);
	COLUMN(out, "prefix", count, nodes[i].parent ? (int64_t)nodes[i].parent - 1 : NONE);
	COLUMN(out, "frame", count, nodes[i].label);
	COLUMN(out, "category", count, tables->frames.items[nodes[i].label].key.context);
	write_constant(out, "subcategory", count, "0");
	out_char(out, '}');
}

// The format's addresses have 32 bits, which leaves out those of the kernel and of JIT code.
static int64_t address_of(const struct profile_frame *frame)
{
	return frame->address <= INT32_MAX ? (int64_t)frame->address - frame->is_return : -1;
}

static void write_frames(struct out *out, const struct tables *tables)
{
	const struct profile_frame *sources = tables->profile->frames.items;
	const struct firefox_frame *frames = tables->frames.items;
	size_t count = tables->frames.count;

	begin_table(out, "frameTable", count);
	COLUMN(out, "address", count, address_of(&sources[frames[i].key.id]));
	COLUMN(out, "inlineDepth", count, frames[i].inline_depth);
	COLUMN(out, "category", count, frames[i].key.context);
	COLUMN(out, "func", count, frames[i].function);
	COLUMN(out, "line", count,
	       sources[frames[i].key.id].line ? (int64_t)sources[frames[i].key.id].line : NONE);
	write_constant(out, "subcategory", count, "0");
	write_constant(out, "innerWindowID", count, "0");
	write_constant(out, "nativeSymbol", count, "null");
	write_constant(out, "implementation", count, "null");
	write_constant(out, "column", count, "null");
	out_char(out, '}');
}

static void write_functions(struct out *out, const struct tables *tables)
{
	const struct firefox_function *functions = tables->functions.items;
	size_t count = tables->functions.count;

	begin_table(out, "funcTable", count);
	COLUMN(out, "name", count, functions[i].name);
	COLUMN(out, "resource", count, functions[i].resource);
	COLUMN(out, "fileName", count, functions[i].file);
	write_constant(out, "isJS", count, "false");
	write_constant(out, "relevantForJS", count, "false");
	write_constant(out, "lineNumber", count, "null");
	write_constant(out, "columnNumber", count, "null");
	out_char(out, '}');
}

static void write_resources(struct out *out, const struct tables *tables)
{
	size_t count = tables->resources.count;

	begin_table(out, "resourceTable", count);
	COLUMN(out, "lib", count, tables->resources.items[i].dso);
	COLUMN(out, "name", count, tables->resources.items[i].name);
	COLUMN(out, "type", count, RESOURCE_LIBRARY);
	write_constant(out, "host", count, "null");
	out_char(out, '}');
}

static void write_member(struct out *out, const char *name, const char *text)
{
	out_printf(out, ",\"%s\":", name);
	out_json(out, json_string(text));
}

static void write_description(struct out *out, const struct firefox_thread *thread)
{
	out_printf(out, "{\"isMainThread\":%s", thread->is_main ? "true" : "false");
	write_member(out, "name", thread->name);
	write_member(out, "processName", thread->process_name);
	write_member(out, "pid", thread->pid);
	write_member(out, "tid", thread->tid);
	out_text(out, ",\"processType\":\"default\",\"processStartupTime\":0,"
		      "\"processShutdownTime\":null,\"registerTime\":0,\"unregisterTime\":null,"
		      "\"pausedRanges\":[],\"markers\":{\"length\":0,\"category\":[],\"data\":[],"
		      "\"endTime\":[],\"name\":[],\"phase\":[],\"startTime\":[]},"
		      "\"nativeSymbols\":{\"length\":0,\"address\":[],\"functionSize\":[],"
		      "\"libIndex\":[],\"name\":[]}");
}

void firefox_thread_write(struct out *out, const struct view *view,
			  const struct firefox_thread *thread, uint32_t *stacks)
{
	struct tables tables = { view->profile };
	json_t *strings = json_array();

	call_tree_add(&tables.stacks, NULL, 0, (struct amount){ 0 });
	for (size_t i = 0; i < thread->sample_count; i++) {
		uint32_t entry = thread->samples[i].entry;

		if (!stacks[entry])
			stacks[entry] = add_stack(&tables, view, entry);
	}
	write_description(out, thread);
	write_samples(out, view, thread, stacks);
	write_stacks(out, &tables);
	write_frames(out, &tables);
	write_functions(out, &tables);
	write_resources(out, &tables);
	vec_for_each(text, &tables.strings)
		json_array_append_new(strings, json_string(*text));
	out_text(out, ",\"stringArray\":");
	out_json(out, strings);
	out_char(out, '}');

	set_free(&tables.strings);
	set_free(&tables.resources);
	set_free(&tables.functions);
	set_free(&tables.frames);
	call_tree_clear(&tables.stacks);
	marked_stack_clear(&tables.stack);
	vec_free(&tables.path);
}
