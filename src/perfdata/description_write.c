#include "perfdata/description.h"
#include "perfdata/section.h"

uint32_t description_attr_size(const struct recorded_event *events, size_t count)
{
	uint32_t size = PERF_ATTR_SIZE_VER7;

	for (size_t i = 0; i < count; i++)
		for (uint32_t at = size; at < ATTR_MAX_SIZE; at++)
			if (events[i].attr_bytes[at])
				size = at / 8 * 8 + 8;
	return size;
}

void description_append_attr(GByteArray *out, const struct recorded_event *event, uint32_t size)
{
	struct recorded_event copy = *event;

	copy.attr.size = size;
	append_bytes(out, copy.attr_bytes, size);
}

static void set_event_names(struct features *features, const struct recorded_event *events,
			    size_t count)
{
	uint32_t attr_size = description_attr_size(events, count);
	GByteArray *out = g_byte_array_new();

	append_u32(out, (uint32_t)count);
	append_u32(out, attr_size);
	for (size_t i = 0; i < count; i++) {
		description_append_attr(out, &events[i], attr_size);
		append_u32(out, (uint32_t)events[i].id_count);
		append_section_string(out, events[i].name);
		append_bytes(out, events[i].ids, events[i].id_count * sizeof(*events[i].ids));
	}
	section_store(features, FEATURE_EVENT_DESC, out);
}

static void set_groups(struct features *features, const struct recorded_event *events, size_t count)
{
	g_autoptr(GByteArray) out = g_byte_array_new();
	uint32_t group_count = 0;

	append_u32(out, 0);
	for (size_t i = 0; i < count; i++) {
		if (events[i].group_size < 2)
			continue;
		append_section_string(out, events[i].group_name ? events[i].group_name :
								  ANONYMOUS_GROUP);
		append_u32(out, (uint32_t)i);
		append_u32(out, events[i].group_size);
		group_count++;
	}
	memcpy(out->data, &group_count, sizeof(group_count));
	features_take(features, FEATURE_GROUP_DESC,
		      group_count ? g_bytes_new(out->data, out->len) : NULL);
}

void description_set_features(struct features *features, const struct recorded_event *events,
			      size_t count)
{
	set_event_names(features, events, count);
	set_groups(features, events, count);
	// perf then reports on branches by default, which a call stack from the LBR does not call
	// for.
	for (size_t i = 0; i < count; i++)
		if (events[i].attr.sample_type & PERF_SAMPLE_BRANCH_STACK &&
		    !(events[i].attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK))
			features_set(features, FEATURE_BRANCH_STACK, NULL, 0);
}

static void append_tracing_record(GByteArray *out, GBytes *section)
{
	size_t size = g_bytes_get_size(section);
	size_t begin = record_begin(out, RECORD_TRACING_DATA, 0);

	append_u32(out, (uint32_t)(size + 7) / 8 * 8);
	record_end(out, begin);
	append_bytes(out, g_bytes_get_data(section, NULL), size);
	append_padding(out, begin, 8);
}

void description_append_feature_records(GByteArray *out, const struct features *features)
{
	AUTO(vec_clear) build_id_list build_ids = features_build_ids(features);

	for (unsigned int feature = FEATURE_HOSTNAME; feature < FEATURE_LIMIT; feature++) {
		GBytes *section = features->sections[feature];
		// A section that no record can hold is left out, as perf does.
		if (!section || g_bytes_get_size(section) > RECORD_MAX_SIZE - 16)
			continue;

		size_t begin = record_begin(out, RECORD_FEATURE, 0);
		append_u64(out, feature);
		append_bytes(out, g_bytes_get_data(section, NULL), g_bytes_get_size(section));
		// perf would take padding after an old topology for a list of dies.
		if (feature == FEATURE_CPU_TOPOLOGY)
			record_end_unpadded(out, begin);
		else
			record_end(out, begin);
	}
	if (features->sections[FEATURE_TRACING_DATA])
		append_tracing_record(out, features->sections[FEATURE_TRACING_DATA]);
	for (size_t i = 0; i < build_ids.count; i++)
		build_id_encode(out, &build_ids.items[i]);
}

static void append_name_record(GByteArray *out, const struct recorded_event *event)
{
	size_t begin = record_begin(out, RECORD_EVENT_UPDATE, 0);

	append_u64(out, EVENT_UPDATE_NAME);
	append_u64(out, event->ids[0]);
	append_bytes(out, event->name, strnlen(event->name, RECORD_MAX_SIZE / 2));
	append_zeros(out, 1);
	record_end(out, begin);
}

struct error *description_append_event_records(GByteArray *out, const struct recorded_event *events,
					       size_t count)
{
	uint32_t attr_size = description_attr_size(events, count);
	size_t most_ids = (RECORD_MAX_SIZE - sizeof(struct perf_event_header) - attr_size) / 8;

	for (size_t i = 0; i < count; i++) {
		if (events[i].id_count > most_ids && count > 1)
			return error_advise(
				error_new("%s is open %zu times, and a pipe can describe %zu",
					  events[i].name, events[i].id_count, most_ids),
				"write to a file");

		size_t begin = record_begin(out, RECORD_ATTR, 0);
		description_append_attr(out, &events[i], attr_size);
		append_bytes(out, events[i].ids, MIN(events[i].id_count, most_ids) * 8);
		record_end(out, begin);
	}
	for (size_t i = 0; i < count; i++)
		if (events[i].id_count)
			append_name_record(out, &events[i]);
	return NULL;
}
