// Functions that print alike: the same one twice, or different ones that need longer names.
#include "base/text.h"
#include "binary/binary.h"
#include "binary/demangle.h"
#include "profile/builder.h"

struct candidate {
	const char *code; // What its binary is known by.
	struct profile_function *function;
};

static int compare_names(const struct candidate *a, const struct candidate *b)
{
	return COMPARE((uintptr_t)a->code, (uintptr_t)b->code) ?:
		       COMPARE((uintptr_t)a->function->plain_name, (uintptr_t)b->function->plain_name) ?:
		       COMPARE(a->function->inlined, b->function->inlined);
}

static int compare_code(const struct candidate *a, const struct candidate *b)
{
	return compare_names(a, b)				       ?:
		       COMPARE(a->function->start, b->function->start) ?:
		       g_strcmp0(a->function->linker_name, b->function->linker_name);
}

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return compare_code(a, b) ?: COMPARE(a->function, b->function);
}

static const char *intern(struct profile *profile, const char *text)
{
	g_autofree char *clean = text_clean(text);

	return g_string_chunk_insert_const(profile->builder->strings, clean);
}

static const char *code_of(struct profile *profile, const struct profile_dso *dso)
{
	struct binary_id id = dso->binary ? binary_build_id(dso->binary) : (struct binary_id){ 0 };

	if (!dso->binary && g_str_equal(dso->path, "[unknown]"))
		return dso->kernel ? "kernel" : "user";
	return id.size ? intern(profile, binary_id_format(&id).hex) : dso->path;
}

// A script's own folder names its package, and those above only say where that is installed.
static const char *without_outer_folders(const char *origin)
{
	const char *file = *origin == '/' ? strrchr(origin, '/') : origin;

	return file == origin ? origin :
				(const char *)memrchr(origin, '/', (size_t)(file - origin)) + 1;
}

// With its parameters, or its place in the source, if those are known.
static char *longer_name(const struct profile *profile, const struct profile_function *function)
{
	const struct profile_frame *frame = &profile->frames.items[function->frame];
	const char *symbol = function->linker_name ?: "";
	const char *origin = strchr(symbol, CODE_NAME_ORIGIN_MARK);
	char *signature = origin ? NULL : demangle(symbol, DEMANGLE_SIGNATURE);
	struct code_name source = { 0 };

	if (signature && !g_str_has_prefix(symbol, "_ZL") && !strstr(symbol, "_GLOBAL__N"))
		return signature;
	g_autofree char *name = signature ?: g_strdup(function->plain_name);

	if (origin)
		return g_strdup_printf("%s (%s)", name, without_outer_folders(origin + 1));
	if (!function->inlined && profile->dsos.items[function->dso].binary)
		binary_lookup(profile->dsos.items[function->dso].binary,
			      frame->offset - frame->is_return, frame->moment, LOOKUP_SOURCE,
			      &source);
	const char *path = source.frame_count ? source.frames[source.frame_count - 1].file : NULL;
	g_autofree char *file = path ? g_path_get_basename(path) : NULL;

	return file ? g_strdup_printf("%s (%s)", name, file) : TAKE(name);
}

static void tell_apart(struct profile *profile, const struct candidate *group, size_t count)
{
	g_autoptr(GHashTable) uses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	for (size_t i = 0; i < count; i++) {
		struct profile_function *function = group[i].function;

		if (i && function->symbol == group[i - 1].function->symbol) {
			function->name = group[i - 1].function->name;
			continue;
		}
		char *longer = longer_name(profile, function);
		unsigned int use = GPOINTER_TO_UINT(g_hash_table_lookup(uses, longer)) + 1;
		g_autofree char *name =
			use > 1 ? g_strdup_printf("%s #%u", longer, use) : g_strdup(longer);

		function->name = intern(profile, name);
		g_hash_table_replace(uses, longer, GUINT_TO_POINTER(use));
	}
}

void name_namesakes(struct profile *profile)
{
	size_t count = profile->functions.count;
	g_autofree struct candidate *all = g_new(struct candidate, count + 1);
	g_autofree const char **codes = g_new(const char *, profile->dsos.count);

	for (size_t i = 0; i < profile->dsos.count; i++)
		codes[i] = code_of(profile, &profile->dsos.items[i]);
	for (size_t i = 0; i < count; i++)
		all[i] = (struct candidate){ codes[profile->functions.items[i].dso],
					     &profile->functions.items[i] };
	qsort(all, count, sizeof(*all), compare_candidates);
	for (size_t first = 0, end; first < count; first = end) {
		for (end = first; end < count && !compare_names(&all[first], &all[end]); end++) {
			struct profile_function *function = all[end].function;

			function->name = function->plain_name;
			function->symbol = end > first && !compare_code(&all[end - 1], &all[end]) ?
						   all[end - 1].function->symbol :
						   (uint32_t)(function - profile->functions.items);
		}
		if (all[first].function->symbol != all[end - 1].function->symbol)
			tell_apart(profile, all + first, end - first);
	}
}
