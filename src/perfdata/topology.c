// CPU_TOPOLOGY: lists of the CPUs that share a socket, lists of those that share a core, then each
// CPU's core and socket. Files since perf 5.3 go on with the lists of dies and each CPU's die.
#include "perfdata/features.h"
#include "perfdata/section.h"

enum level {
	LEVEL_SOCKET,
	LEVEL_DIE,
	LEVEL_CORE
};

static bool skip_list(struct cursor *cursor)
{
	g_auto(GStrv) list = section_string_list(cursor);
	return list;
}

topology_list features_topology(const struct features *features)
{
	topology_list cpus = { 0 };
	struct cursor cursor = section_cursor(features, FEATURE_CPU_TOPOLOGY);
	uint32_t count;
	int32_t ids[2];

	if (!features_get(features, FEATURE_NRCPUS, &count, sizeof(count)))
		return cpus;
	for (int list = 0; list < 2; list++)
		if (!skip_list(&cursor))
			return cpus;
	while (cpus.count < count && cursor_copy(&cursor, sizeof(ids), ids)) {
		struct feature_cpu cpu = { .core = ids[0], .socket = ids[1] };
		vec_push(&cpus, cpu);
	}
	if (skip_list(&cursor))
		for (size_t i = 0; i < cpus.count; i++)
			cursor_copy(&cursor, sizeof(int32_t), &cpus.items[i].die);
	return cpus;
}

static bool are_siblings(const struct feature_cpu *a, const struct feature_cpu *b, enum level level)
{
	return a->socket == b->socket && (level < LEVEL_DIE || a->die == b->die) &&
	       (level < LEVEL_CORE || a->core == b->core);
}

static void append_sibling_lists(GByteArray *out, const struct feature_cpu *cpus, size_t count,
				 enum level level)
{
	g_autoptr(GStrvBuilder) lists = g_strv_builder_new();
	g_autofree bool *listed = g_new0(bool, count);

	for (size_t first = 0; first < count; first++) {
		if (listed[first] || cpus[first].socket < 0)
			continue;

		g_autoptr(GString) list = g_string_new(NULL);
		for (size_t cpu = first; cpu < count; cpu++) {
			if (are_siblings(&cpus[first], &cpus[cpu], level)) {
				listed[cpu] = true;
				g_string_append_printf(list, "%s%zu", list->len ? "," : "", cpu);
			}
		}
		g_strv_builder_add(lists, list->str);
	}

	g_auto(GStrv) strings = g_strv_builder_end(lists);
	append_section_string_list(out, (const char *const *)strings);
}

void features_set_topology(struct features *features, const struct feature_cpu *cpus, size_t count)
{
	GByteArray *out = g_byte_array_new();

	append_sibling_lists(out, cpus, count, LEVEL_SOCKET);
	append_sibling_lists(out, cpus, count, LEVEL_CORE);
	for (size_t i = 0; i < count; i++) {
		append_u32(out, (uint32_t)cpus[i].core);
		append_u32(out, (uint32_t)cpus[i].socket);
	}
	append_sibling_lists(out, cpus, count, LEVEL_DIE);
	for (size_t i = 0; i < count; i++)
		append_u32(out, (uint32_t)cpus[i].die);
	append_padding(out, 0, 8);
	section_store(features, FEATURE_CPU_TOPOLOGY, out);
}
