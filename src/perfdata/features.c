#include "perfdata/features.h"

#include <limits.h>

#include "perfdata/records.h"
#include "perfdata/section.h"

enum {
	MISC_BUILD_ID_HAS_SIZE = 1 << 15
};

struct build_id_body {
	int32_t pid;
	uint8_t bytes[BUILD_ID_MAX_SIZE];
	uint8_t size, reserved[3];
};

void features_take(struct features *features, enum feature feature, GBytes *section)
{
	g_bytes_unref(features->sections[feature]);
	features->sections[feature] = section;
}

void features_clear(struct features *features)
{
	for (unsigned int feature = 0; feature < FEATURE_LIMIT; feature++)
		features_take(features, feature, NULL);
}

void features_merge(struct features *to, const struct features *from)
{
	for (unsigned int feature = 0; feature < FEATURE_LIMIT; feature++)
		if (from->sections[feature])
			features_take(to, feature, g_bytes_ref(from->sections[feature]));
}

void features_set(struct features *features, enum feature feature, const void *data, size_t size)
{
	features_take(features, feature, g_bytes_new(data, size));
}

bool features_get(const struct features *features, enum feature feature, void *ret, size_t size)
{
	struct cursor cursor = section_cursor(features, feature);
	return cursor_copy(&cursor, size, ret);
}

const char *features_string(const struct features *features, enum feature feature)
{
	struct cursor cursor = section_cursor(features, feature);
	const char *text;
	return section_string(&cursor, &text) ? text : NULL;
}

void features_set_string(struct features *features, enum feature feature, const char *text)
{
	GByteArray *out = g_byte_array_new();
	append_section_string(out, text);
	section_store(features, feature, out);
}

char **section_string_list(struct cursor *cursor)
{
	g_autoptr(GStrvBuilder) strings = g_strv_builder_new();
	const char *text;
	uint32_t count;

	if (!cursor_u32(cursor, &count))
		return NULL;
	for (uint32_t i = 0; i < count; i++) {
		if (!section_string(cursor, &text))
			return NULL;
		g_strv_builder_add(strings, text);
	}
	return g_strv_builder_end(strings);
}

void append_section_string_list(GByteArray *out, const char *const *strings)
{
	append_u32(out, g_strv_length((char **)strings));
	for (; *strings; strings++)
		append_section_string(out, *strings);
}

char **features_cmdline(const struct features *features)
{
	struct cursor cursor = section_cursor(features, FEATURE_CMDLINE);
	return section_string_list(&cursor);
}

void features_set_cmdline(struct features *features, const char *const *argv)
{
	GByteArray *out = g_byte_array_new();
	append_section_string_list(out, argv);
	section_store(features, FEATURE_CMDLINE, out);
}

static bool read_build_id(struct cursor *cursor, struct feature_build_id *ret)
{
	struct perf_event_header header;
	struct build_id_body body;
	const void *path;

	if (!cursor_copy(cursor, sizeof(header), &header) ||
	    !cursor_copy(cursor, sizeof(body), &body) ||
	    header.size <= sizeof(header) + sizeof(body))
		return false;

	size_t path_size = header.size - sizeof(header) - sizeof(body);
	if (!cursor_array(cursor, path_size, 1, &path) || !memchr(path, 0, path_size))
		return false;
	*ret = (struct feature_build_id){
		.cpumode = header.misc & PERF_RECORD_MISC_CPUMODE_MASK,
		.size = header.misc & MISC_BUILD_ID_HAS_SIZE ? MIN(body.size, BUILD_ID_MAX_SIZE) :
							       BUILD_ID_MAX_SIZE,
		.path = path,
	};
	memcpy(ret->bytes, body.bytes, ret->size);
	return true;
}

build_id_list features_build_ids(const struct features *features)
{
	build_id_list ids = { 0 };
	struct cursor cursor = section_cursor(features, FEATURE_BUILD_ID);
	struct feature_build_id id;

	while (read_build_id(&cursor, &id))
		vec_push(&ids, id);
	return ids;
}

void build_id_encode(GByteArray *out, const struct feature_build_id *id)
{
	struct build_id_body body = { .pid = -1, .size = id->size }; // -1: the host's, no guest's.
	size_t begin = record_begin(out, RECORD_BUILD_ID, id->cpumode | MISC_BUILD_ID_HAS_SIZE);

	memcpy(body.bytes, id->bytes, id->size);
	append_bytes(out, &body, sizeof(body));
	append_bytes(out, id->path, strnlen(id->path, PATH_MAX - 8));
	append_zeros(out, 1);
	record_end(out, begin);
}

void features_set_build_ids(struct features *features, const struct feature_build_id *ids,
			    size_t count)
{
	GByteArray *out = g_byte_array_new();
	for (size_t i = 0; i < count; i++)
		build_id_encode(out, &ids[i]);
	section_store(features, FEATURE_BUILD_ID, out);
}

feature_pmu_list features_pmus(const struct features *features)
{
	feature_pmu_list pmus = { 0 };
	struct cursor cursor = section_cursor(features, FEATURE_PMU_MAPPINGS);
	struct feature_pmu pmu;
	uint32_t count = 0;

	cursor_u32(&cursor, &count);
	while (pmus.count < count && cursor_u32(&cursor, &pmu.type) &&
	       section_string(&cursor, &pmu.name))
		vec_push(&pmus, pmu);
	return pmus;
}

void features_set_pmus(struct features *features, const struct feature_pmu *pmus, size_t count)
{
	GByteArray *out = g_byte_array_new();

	append_u32(out, (uint32_t)count);
	for (size_t i = 0; i < count; i++) {
		append_u32(out, pmus[i].type);
		append_section_string(out, pmus[i].name);
	}
	section_store(features, FEATURE_PMU_MAPPINGS, out);
}

static void append_caps(GByteArray *out, const char *const *caps)
{
	append_u32(out, g_strv_length((char **)caps) / 2);
	for (; *caps; caps++)
		append_section_string(out, *caps);
}

void features_set_pmu_caps(struct features *features, const struct feature_pmu_caps *pmus,
			   size_t count)
{
	g_autoptr(GByteArray) others = g_byte_array_new();
	uint32_t other_count = 0;

	append_u32(others, 0);
	for (size_t i = 0; i < count; i++) {
		if (!pmus[i].caps[0])
			continue;
		if (g_str_equal(pmus[i].pmu, "cpu")) {
			GByteArray *out = g_byte_array_new();
			append_caps(out, pmus[i].caps);
			section_store(features, FEATURE_CPU_PMU_CAPS, out);
		} else {
			append_caps(others, pmus[i].caps);
			append_section_string(others, pmus[i].pmu);
			other_count++;
		}
	}
	memcpy(others->data, &other_count, sizeof(other_count));
	if (other_count)
		section_store(features, FEATURE_PMU_CAPS, TAKE(others));
}
