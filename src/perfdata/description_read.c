#include "perfdata/description.h"
#include "perfdata/section.h"

static struct error *check_limits(uint64_t event_count, uint64_t id_count)
{
	if (event_count > RECORDING_MAX_EVENTS)
		return error_new("it has more than %d events, which is the limit",
				 RECORDING_MAX_EVENTS);
	if (id_count > RECORDING_MAX_IDS)
		return error_new("it has more than %d event ids, which is the limit",
				 RECORDING_MAX_IDS);
	return NULL;
}

static void add_event(struct recording *recording, const void *attr, size_t attr_size,
		      const void *ids, size_t id_count)
{
	struct recorded_event *event = &recording->events[recording->event_count++];

	memcpy(event->attr_bytes, attr, MIN(attr_size, ATTR_MAX_SIZE));
	event->attr.size = (uint32_t)attr_size;
	event->ids = g_memdup2(ids, id_count * sizeof(*event->ids));
	event->id_count = id_count;
}

struct error *description_read_attrs(struct recording *recording, GBytes *file,
				     const struct file_header *header)
{
	uint64_t stride = header->attr_stride, id_total = 0;
	struct file_section ids;

	if (stride < PERF_ATTR_SIZE_VER0 + sizeof(ids) || header->attrs.size < stride)
		return error_new("its header describes no events");

	uint64_t count = header->attrs.size / stride;
	const uint8_t *entry = file_array(file, header->attrs.offset, count, stride);
	if (!entry)
		return error_new("it is cut or damaged where its events are described");

	struct error *err = check_limits(count, 0);
	if (err)
		return err;
	recording->events = g_new0(struct recorded_event, count);
	for (; recording->event_count < count; entry += stride) {
		memcpy(&ids, entry + stride - sizeof(ids), sizeof(ids));

		size_t id_count = ids.size / sizeof(uint64_t);
		const void *id_bytes = file_array(file, ids.offset, id_count, sizeof(uint64_t));
		// Lists that overlap could claim far more memory than the file has bytes.
		if (!id_bytes || id_total + id_count > g_bytes_get_size(file) / sizeof(uint64_t))
			id_count = 0;
		id_total += id_count;
		if ((err = check_limits(count, id_total)))
			return err;
		add_event(recording, entry, stride - sizeof(ids), id_bytes, id_count);
	}
	return NULL;
}

// Returns how many ids the event has.
static size_t read_attr_record(struct recording *recording, const struct perf_event_header *record)
{
	size_t room = record->size - sizeof(*record);
	uint32_t type_and_size[2];

	if (!record_body(record, type_and_size, sizeof(type_and_size)))
		return 0;

	size_t size = type_and_size[1] ? type_and_size[1] : PERF_ATTR_SIZE_VER0;
	if (size < PERF_ATTR_SIZE_VER0 || size > room)
		return 0;
	add_event(recording, record + 1, size, (const uint8_t *)(record + 1) + size,
		  (room - size) / 8);
	return (room - size) / 8;
}

static void read_feature_record(struct features *features, const struct perf_event_header *record)
{
	uint64_t feature;

	if (!record_body(record, &feature, sizeof(feature)) || feature >= FEATURE_LIMIT)
		return;

	// perf ends its list with an empty one, under a number that later versions use.
	size_t size = record->size - sizeof(*record) - sizeof(feature);
	size -= MIN(size, record->misc & 7U); // The padding that rebuilding added.
	if (size || feature == FEATURE_BRANCH_STACK || feature == FEATURE_STAT)
		features_set(features, feature, (const uint64_t *)(record + 1) + 1, size);
}

static void read_features(struct features *features, const record_list *records)
{
	g_autoptr(GByteArray) build_ids = g_byte_array_new();

	for (size_t i = 0; i < records->count; i++) {
		const struct perf_event_header *record = records->items[i];

		if (record->type == RECORD_FEATURE)
			read_feature_record(features, record);
		else if (record->type == RECORD_TRACING_DATA)
			features_set(features, FEATURE_TRACING_DATA,
				     (const char *)record + record->size,
				     record_payload_size(record));
		else if (record->type == RECORD_BUILD_ID && build_ids->len < G_MAXINT32)
			append_bytes(build_ids, record, record->size);
	}
	if (build_ids->len && !features->sections[FEATURE_BUILD_ID])
		section_store(features, FEATURE_BUILD_ID, TAKE(build_ids));
}

struct error *description_read_records(struct recording *recording, const record_list *records)
{
	uint64_t attr_count = recording->storage.pipe ? recording->record_counts[RECORD_ATTR] : 0;
	uint64_t id_total = 0;
	struct error *err = check_limits(attr_count, 0);

	if (attr_count && !err)
		recording->events = g_new0(struct recorded_event, attr_count);
	for (size_t i = 0; attr_count && i < records->count && !err; i++) {
		if (records->items[i]->type == RECORD_ATTR) {
			id_total += read_attr_record(recording, records->items[i]);
			err = check_limits(attr_count, id_total);
		}
	}
	read_features(&recording->features, records);
	if (!err && !recording->event_count)
		return error_new("it ends before it describes any event");
	return err;
}

void description_read_late_records(struct recording *recording, const record_list *records)
{
	struct features *known = &recording->features;
	AUTO(features_clear) struct features late = { 0 };

	read_features(&late, records);
	if (late.sections[FEATURE_BUILD_ID] && known->sections[FEATURE_BUILD_ID]) {
		GByteArray *all = g_bytes_unref_to_array(TAKE(known->sections[FEATURE_BUILD_ID]));
		struct cursor more = section_cursor(&late, FEATURE_BUILD_ID);

		if (all->len < G_MAXINT32)
			append_bytes(all, more.pos, cursor_left(&more));
		section_store(known, FEATURE_BUILD_ID, all);
	}
	for (size_t i = 0; i < FEATURE_LIMIT; i++)
		known->sections[i] = known->sections[i] ?: TAKE(late.sections[i]);
}

static void rename_event(struct recording *recording, const struct recorded_event *event,
			 const char *name)
{
	if (!event || !name || !*name)
		return;

	char **slot = &recording->events[event - recording->events].name;
	g_free(*slot);
	*slot = g_strdup(name);
}

static void read_event_names(struct recording *recording)
{
	struct cursor cursor = section_cursor(&recording->features, FEATURE_EVENT_DESC);
	uint32_t count, attr_size, id_count;
	const void *attr, *ids;
	const char *name;

	if (!cursor_u32(&cursor, &count) || !cursor_u32(&cursor, &attr_size))
		return;
	for (uint32_t i = 0; i < count; i++) {
		uint64_t id = 0;

		if (!cursor_array(&cursor, attr_size, 1, &attr) ||
		    !cursor_u32(&cursor, &id_count) || !section_string(&cursor, &name) ||
		    !cursor_array(&cursor, id_count * sizeof(id), 1, &ids))
			return;
		if (id_count)
			memcpy(&id, ids, sizeof(id));
		if (count == recording->event_count)
			rename_event(recording, &recording->events[i], name);
		else if (id)
			rename_event(recording, recording_event_by_id(recording, id), name);
	}
}

static void read_name_updates(struct recording *recording, const record_list *records)
{
	for (size_t i = 0; i < records->count; i++) {
		const struct perf_event_header *record = records->items[i];
		struct {
			uint64_t kind, id;
		} update;

		if (record->type == RECORD_EVENT_UPDATE &&
		    record_body(record, &update, sizeof(update)) &&
		    update.kind == EVENT_UPDATE_NAME)
			rename_event(recording, recording_event_by_id(recording, update.id),
				     record_string(record, sizeof(update)));
	}
}

static void read_groups(struct recording *recording)
{
	struct cursor cursor = section_cursor(&recording->features, FEATURE_GROUP_DESC);
	uint32_t count = 0, leader, size;
	size_t next_free = 0;
	const char *name;

	cursor_u32(&cursor, &count);
	for (uint32_t i = 0; i < count; i++) {
		if (!section_string(&cursor, &name) || !cursor_u32(&cursor, &leader) ||
		    !cursor_u32(&cursor, &size) || !size || leader < next_free ||
		    (uint64_t)leader + size > recording->event_count)
			return;
		recording->events[leader].group_size = size;
		if (!g_str_equal(name, ANONYMOUS_GROUP))
			recording->events[leader].group_name = g_strdup(name);
		next_free = leader + size;
	}
}

void description_name_events(struct recording *recording, const record_list *records)
{
	read_name_updates(recording, records);
	read_event_names(recording);
	read_groups(recording);
	for (size_t i = 0; i < recording->event_count; i++)
		if (!recording->events[i].name)
			recording->events[i].name = event_default_name(&recording->events[i].attr);
}
