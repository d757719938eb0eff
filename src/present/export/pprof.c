// Protobuf messages merge when they are joined, so each item is packed as a Profile of its own at
// its first use, and the whole message never exists in memory.
#include "binary/binary.h"
#include "present/export/encoding.h"
#include "present/export/export.h"
#include "present/export/pprof.pb-c.h"
#include "present/summary.h"

enum {
	MOST_LABELS = 6
};

struct pprof_function_key {
	const char *file;
	uint64_t function;
};

struct pprof_writer {
	const struct export_request *request;
	const struct profile *profile;
	struct out packed;
	GHashTable *string_ids;
	SET(struct pprof_function_key) functions;
	bool *has_mapping, *has_location; // By dso and by frame. Ids are one more than those.
	size_t *columns;		  // Of each event's two values.
	VEC(int64_t) values;
	struct frame_list stack;
	VEC(uint64_t) locations;
	VEC(Pprof__Line) lines;
	VEC(Pprof__Line *) line_pointers;
};

static void pack(struct pprof_writer *writer, const Pprof__Profile *part)
{
	size_t size = pprof__profile__get_packed_size(part);

	out_make_room(&writer->packed, size);
	writer->packed.size +=
		pprof__profile__pack(part, (uint8_t *)writer->packed.data + writer->packed.size);
}

#define PACK_ITEM(writer, field, item)                      \
	do {                                                \
		Pprof__Profile part = PPROF__PROFILE__INIT; \
		__typeof__(*part.field) item_ = (item);     \
		part.n_##field = 1;                         \
		part.field = &item_;                        \
		pack(writer, &part);                        \
	} while (0)

static int64_t string_id(struct pprof_writer *writer, const char *text)
{
	void *id;

	if (!g_hash_table_lookup_extended(writer->string_ids, text, NULL, &id)) {
		id = GUINT_TO_POINTER(g_hash_table_size(writer->string_ids));
		g_hash_table_insert(writer->string_ids, g_strdup(text), id);
		PACK_ITEM(writer, strings, (char *)text);
	}
	return GPOINTER_TO_UINT(id);
}

static uint64_t mapping_id(struct pprof_writer *writer, uint32_t dso_id)
{
	const struct profile_dso *dso = &writer->profile->dsos.items[dso_id];
	Pprof__Mapping mapping = PPROF__MAPPING__INIT;

	mapping.id = dso_id + 1;
	if (writer->has_mapping[dso_id])
		return mapping.id;
	writer->has_mapping[dso_id] = true;
	// To pprof, a mapping of all memory means that addresses are link-time ones.
	mapping.memory_limit = UINT64_MAX;
	mapping.filename = string_id(writer, dso->path);
	if (dso->binary) {
		struct binary_id build_id = binary_build_id(dso->binary);

		mapping.build_id = string_id(writer, binary_id_format(&build_id).hex);
	}
	// Or pprof would name the addresses again, from whatever file now has that path.
	mapping.has_functions = mapping.has_filenames = true;
	mapping.has_line_numbers = mapping.has_inline_frames = true;
	PACK_ITEM(writer, mappings, &mapping);
	return mapping.id;
}

static uint64_t function_id(struct pprof_writer *writer, const struct profile_frame *frame)
{
	struct pprof_function_key key = { frame->file, frame->function };
	size_t known = writer->functions.count;
	Pprof__Function function = PPROF__FUNCTION__INIT;

	function.id = set_intern(&writer->functions, &key) + 1;
	if (function.id > known) {
		function.name =
			string_id(writer, writer->profile->functions.items[frame->function].name);
		function.filename = frame->file ? string_id(writer, frame->file) : 0;
		PACK_ITEM(writer, functions, &function);
	}
	return function.id;
}

// The frames of one address are one location.
static uint64_t location_id(struct pprof_writer *writer, uint32_t innermost, size_t count)
{
	const struct profile_frame *frames = &writer->profile->frames.items[innermost];
	Pprof__Location location = PPROF__LOCATION__INIT;

	location.id = innermost + 1;
	if (writer->has_location[innermost])
		return location.id;
	writer->has_location[innermost] = true;
	vec_extend_to(&writer->lines, count);
	vec_extend_to(&writer->line_pointers, count);
	for (size_t i = 0; i < count; i++) {
		Pprof__Line *line = writer->line_pointers.items[i] = &writer->lines.items[i];

		pprof__line__init(line);
		line->function_id = function_id(writer, &frames[i]);
		line->line = frames[i].line;
	}
	location.mapping_id =
		mapping_id(writer, profile_function_of(writer->profile, innermost)->dso);
	location.address = frames->address - frames->is_return;
	location.n_lines = count;
	location.lines = writer->line_pointers.items;
	PACK_ITEM(writer, locations, &location);
	return location.id;
}

static void list_locations(struct pprof_writer *writer, uint32_t entry)
{
	const struct profile_frame *frames = writer->profile->frames.items;
	struct frame_list *stack = &writer->stack;

	view_stack(writer->request->view, entry, stack);
	writer->locations.count = 0;
	for (size_t first = 0, end = 1; first < stack->count; end++) {
		if (end < stack->count && frames[stack->items[end]].inner_count)
			continue;
		vec_push(&writer->locations, location_id(writer, stack->items[first], end - first));
		first = end;
	}
}

struct labels {
	Pprof__Label items[MOST_LABELS], *pointers[MOST_LABELS];
	size_t count;
};

static Pprof__Label *add_label(struct pprof_writer *writer, struct labels *labels, const char *key)
{
	Pprof__Label *label = labels->pointers[labels->count] = &labels->items[labels->count];

	labels->count++;
	pprof__label__init(label);
	label->key = string_id(writer, key);
	return label;
}

static void add_text(struct pprof_writer *writer, struct labels *labels, const char *key,
		     const char *text)
{
	if (text)
		add_label(writer, labels, key)->text = string_id(writer, text);
}

static void add_number(struct pprof_writer *writer, struct labels *labels, const char *key,
		       int32_t number)
{
	if (number < 0)
		return;
	Pprof__Label *label = add_label(writer, labels, key);

	label->number = number;
	// pprof drops a zero that has no unit, and prints nothing for this one.
	label->unit = string_id(writer, "count");
}

static void pack_sample(struct pprof_writer *writer, const struct view_entry *entry)
{
	Pprof__Sample sample = PPROF__SAMPLE__INIT;
	int64_t *values = &writer->values.items[writer->columns[entry->event]];
	struct labels labels = { 0 };

	add_text(writer, &labels, "context", context_name(entry->context));
	add_text(writer, &labels, "irq", entry->irq);
	add_text(writer, &labels, "thread", entry->comm);
	add_number(writer, &labels, "pid", entry->pid);
	add_number(writer, &labels, "tid", entry->tid);
	add_number(writer, &labels, "cpu", entry->cpu);
	list_locations(writer, entry->id);
	values[0] = (int64_t)entry->amount.samples;
	values[1] = (int64_t)entry->amount.period;
	sample.n_location_ids = writer->locations.count;
	sample.location_ids = writer->locations.items;
	sample.n_values = writer->values.count;
	sample.values = writer->values.items;
	sample.n_labels = labels.count;
	sample.labels = labels.pointers;
	PACK_ITEM(writer, samples, &sample);
	values[0] = values[1] = 0;
}

static Pprof__ValueType pack_sample_type(struct pprof_writer *writer, const char *name,
					 const char *unit)
{
	Pprof__ValueType type = PPROF__VALUE_TYPE__INIT;

	type.type = string_id(writer, name);
	type.unit = string_id(writer, unit);
	PACK_ITEM(writer, sample_types, &type);
	vec_push(&writer->values, 0);
	return type;
}

// The first event is the default, and its count is plain "samples".
static void pack_event(struct pprof_writer *writer, uint32_t id)
{
	const struct profile_event *event = &writer->profile->events[id];
	struct amount kept = writer->request->view->events[id].kept;
	bool first = !writer->values.count;
	g_autofree char *samples = g_strconcat(event->name, "_samples", NULL);
	Pprof__Profile part = PPROF__PROFILE__INIT;

	writer->columns[id] = writer->values.count;
	pack_sample_type(writer, first ? "samples" : samples, "count");
	Pprof__ValueType type = pack_sample_type(
		writer, event->name, event_counts_time(event->attr) ? "nanoseconds" : "count");

	if (!first)
		return;
	part.default_sample_type = type.type;
	part.period_type = &type;
	part.period = (int64_t)(kept.period / MAX(kept.samples, 1));
	pack(writer, &part);
}

// Takes over the text.
static void pack_comment(struct pprof_writer *writer, char *text)
{
	PACK_ITEM(writer, comments, string_id(writer, text));
	g_free(text);
}

static void pack_description(struct pprof_writer *writer)
{
	const struct profile *profile = writer->profile;
	Pprof__Profile part = PPROF__PROFILE__INIT;

	pack_comment(writer, g_strdup(writer->request->title));
	for (size_t i = 0; i < profile->counter_count; i++)
		pack_comment(writer, counter_line(profile, &profile->counters[i]));
	pack_comment(writer, quality_line(writer->request->view));
	part.time_nanos = (int64_t)wall_time_of(profile->recording, profile->first_time);
	part.duration_nanos = (int64_t)(profile->last_time - profile->first_time);
	pack(writer, &part);
}

// pprof names a profile after its first mapping, which should be the busiest program.
static void pack_main_mapping(struct pprof_writer *writer)
{
	const struct profile *profile = writer->profile;
	uint32_t main_frame = NO_FRAME;

	for (uint32_t frame = 0; frame < profile->frames.count; frame++) {
		const struct profile_dso *dso = profile_dso_of(profile, frame);
		const uint64_t *samples = writer->request->view->leaf_samples;

		if (dso->binary && binary_kind(dso->binary) == BINARY_ELF &&
		    !strstr(dso->name, ".so") &&
		    (main_frame == NO_FRAME || samples[frame] > samples[main_frame]))
			main_frame = frame;
	}
	if (main_frame != NO_FRAME)
		mapping_id(writer, profile_function_of(profile, main_frame)->dso);
}

void export_pprof(struct out *out, const struct export_request *request)
{
	const struct profile *profile = request->view->profile;
	g_autoptr(GHashTable) string_ids =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autofree bool *has_mapping = g_new0(bool, profile->dsos.count);
	g_autofree bool *has_location = g_new0(bool, profile->frames.count);
	g_autofree size_t *columns = g_new0(size_t, profile->event_count);
	struct pprof_writer writer = { request,
				       profile,
				       OUT_MEMORY,
				       string_ids,
				       .has_mapping = has_mapping,
				       .has_location = has_location,
				       .columns = columns };

	string_id(&writer, "");
	for (uint32_t event = 0; event < profile->event_count; event++) {
		if (request->events[event])
			pack_event(&writer, event);
	}
	pack_description(&writer);
	pack_main_mapping(&writer);
	view_for_each(entry, request->view) {
		if (request->events[entry.event])
			pack_sample(&writer, &entry);
	}
	out_gzip(out, writer.packed.data, writer.packed.size);
	out_discard(&writer.packed);
	set_free(&writer.functions);
	vec_free(&writer.values);
	vec_free(&writer.stack);
	vec_free(&writer.locations);
	vec_free(&writer.lines);
	vec_free(&writer.line_pointers);
}
