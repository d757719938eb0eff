#include "binary/dwarf/source.h"

#include <dwarf.h>

#include "base/cursor.h"
#include "binary/dwarf/names.h"
#include "binary/dwarf/scopes.h"
#include "binary/dwarf/split.h"
#include "binary/elf/debuginfod.h"
#include "binary/elf/section.h"

struct unit {
	Dwarf_Die entry; // Of the skeleton, if the unit is split.
	bool is_skeleton, is_read;
	struct dwarf_sections split;
	struct scopes scopes;
};

struct dwarf_source {
	struct source_origin origin;
	struct dwarf_sections main;
	struct dwarf_sections shared; // What dwz moved out of several programs.
	struct split_package package;
	VEC(struct unit) units;
	struct range_index unit_ranges;
	struct dwarf_names names;
	GHashTable *full_paths; // By the address of the relative one.
};

// Not those of variables' locations or of macros, which are often half of the whole.
static bool open_sections(struct dwarf_sections *sections, struct elf_file *file)
{
	static const char *const needed[] = {
		".debug_info",	      ".debug_abbrev", ".debug_line",
		".debug_line_str",    ".debug_str",    ".debug_rnglists",
		".debug_str_offsets", ".debug_addr",   ".debug_ranges",
	};

	sections->image = file ? image_create(file) : NULL;
	if (!sections->image)
		return false;
	for (size_t i = 0; i < ARRAY_LEN(needed); i++)
		image_add_section(sections->image, file, needed[i]);
	return dwarf_sections_open(sections);
}

static char *path_beside(const struct source_origin *origin, const struct elf_file *file,
			 const char *name)
{
	g_autofree char *directory = g_path_get_dirname(file->content.path ?: "/");

	return name[0] == '/' ? g_strconcat(origin->places->symfs, name, NULL) :
				g_build_filename(directory, name, NULL);
}

// DWARF 5's link, which both files have: a version, which of the two this is, a name, a checksum.
static bool read_supplement_link(struct elf_file *file, char **name, struct binary_id *checksum)
{
	size_t size = 0;
	g_autofree char *link = section_read(file, elf_file_section(file, ".debug_sup"), &size);
	struct cursor cursor = cursor_of(link, size);
	const char *text;
	uint64_t length;

	if (!cursor_skip(&cursor, 3) || !cursor_string(&cursor, &text) ||
	    !cursor_leb128(&cursor, &length) || length > cursor_left(&cursor))
		return false;
	*name = g_strdup(text);
	*checksum = binary_id_from(cursor.pos, length);
	return true;
}

static struct elf_file *open_supplement(const struct source_origin *origin, struct elf_file *file)
{
	g_autofree char *name = NULL, *own_name = NULL;
	struct binary_id wanted, found;

	if (!read_supplement_link(file, &name, &wanted))
		return NULL;
	g_autofree char *path = path_beside(origin, file, name);
	struct elf_file *shared =
		debug_paths_open_matching(origin->places, origin->access, path, NULL);

	if (shared && !(read_supplement_link(shared, &own_name, &found) &&
			binary_id_matches(&wanted, &found)))
		g_clear_pointer(&shared, elf_file_destroy);
	return shared;
}

static struct elf_file *open_shared_file(const struct source_origin *origin, struct elf_file *file)
{
	size_t size = 0;
	g_autofree char *link =
		section_read(file, elf_file_section(file, ".gnu_debugaltlink"), &size);
	struct cursor cursor = cursor_of(link, size);
	const char *name = NULL;

	if (!cursor_string(&cursor, &name))
		return open_supplement(origin, file);

	const struct debug_paths *places = origin->places;
	struct binary_id id = binary_id_from(cursor.pos, cursor_left(&cursor));
	g_autofree char *path = path_beside(origin, file, name);

	return debug_paths_open_debug(places, origin->access, &id)		    ?:
		       debug_paths_open_matching(places, origin->access, path, &id) ?:
		       debuginfod_fetch(places->servers, &id, DEBUGINFOD_DEBUG_FILE);
}

// .debug_aranges would say the same, but clang does not write it.
static void list_units(struct dwarf_source *source)
{
	Dwarf_CU *handle = NULL;
	Dwarf_Die entry;
	uint8_t type = 0;

	while (dwarf_get_units(source->main.dwarf, handle, &handle, NULL, &type, &entry, NULL) ==
	       0) {
		size_t before = source->unit_ranges.count;

		if (type == DW_UT_compile || type == DW_UT_skeleton)
			add_entry_ranges(&source->unit_ranges, &entry, 0, source->units.count);
		if (source->unit_ranges.count > before)
			vec_push(&source->units, (struct unit){ entry, type == DW_UT_skeleton });
	}
	range_index_finish(&source->unit_ranges);
}

struct dwarf_source *source_create(struct elf_file *file, const struct source_origin *origin)
{
	struct dwarf_source *source = g_new0(struct dwarf_source, 1);

	source->origin = *origin;
	source->full_paths = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	if (!open_sections(&source->main, file)) {
		source_destroy(source);
		return NULL;
	}

	struct elf_file *shared = open_shared_file(origin, file);
	if (open_sections(&source->shared, shared))
		dwarf_setalt(source->main.dwarf, source->shared.dwarf);
	elf_file_destroy(shared);
	list_units(source);
	return source;
}

void source_destroy(struct dwarf_source *source)
{
	if (!source)
		return;
	vec_for_each(unit, &source->units) {
		scopes_clear(&unit->scopes);
		dwarf_sections_clear(&unit->split);
	}
	vec_free(&source->units);
	dwarf_names_clear(&source->names);
	range_index_clear(&source->unit_ranges);
	split_package_clear(&source->package);
	dwarf_sections_clear(&source->main);
	dwarf_sections_clear(&source->shared);
	g_hash_table_unref(source->full_paths);
	g_free(source);
}

static void read_unit(struct dwarf_source *source, struct unit *unit)
{
	struct split_context context = { &source->origin, source->main.image, &source->package };
	Dwarf_Die split;
	Dwarf_Addr base = 0;

	unit->is_read = true;
	if (unit->is_skeleton && split_open(&context, &unit->entry, &unit->split, &split)) {
		dwarf_lowpc(&unit->entry, &base);
		scopes_read(&unit->scopes, &split, base);
	} else {
		scopes_read(&unit->scopes, &unit->entry, 0);
	}
}

static const char *full_path(struct dwarf_source *source, struct unit *unit, const char *file)
{
	Dwarf_Attribute room;

	if (!file || file[0] == '/')
		return file;

	char *path = g_hash_table_lookup(source->full_paths, file);
	if (!path) {
		const char *base =
			dwarf_formstring(dwarf_attr(&unit->entry, DW_AT_comp_dir, &room));

		path = base && base[0] == '/' ? g_canonicalize_filename(file, base) :
						g_strdup(file);
		g_hash_table_insert(source->full_paths, (char *)file, path);
	}
	return path;
}

// gcc splits a function, and may inline the part back. Unlike recursion, that is no call at a line.
static bool is_part_of_its_caller(struct unit *unit, struct scope *scope)
{
	Dwarf_Attribute room, other_room;

	return dwarf_declaration_of(&scope->entry).addr ==
		       dwarf_declaration_of(&unit->scopes.all.items[scope->caller].entry).addr &&
	       attribute_number(dwarf_attr(&scope->entry, DW_AT_call_line, &room)) <=
		       attribute_number(
			       dwarf_inherited(scope->entry, DW_AT_decl_line, &other_room));
}

static struct source_frame call_site(struct dwarf_source *source, struct unit *unit,
				     Dwarf_Die *call)
{
	Dwarf_Attribute room;
	Dwarf_Files *files = NULL;
	struct source_frame frame = { .line = (uint32_t)attribute_number(
					      dwarf_attr(call, DW_AT_call_line, &room)) };

	if (dwarf_attr(call, DW_AT_call_file, &room) &&
	    dwarf_getsrcfiles(&unit->entry, &files, NULL) == 0)
		frame.file = full_path(source, unit,
				       dwarf_filesrc(files, attribute_number(&room), NULL, NULL));
	return frame;
}

const char *source_find(struct dwarf_source *source, uint64_t address, bool with_lines,
			struct symbol_match *ret)
{
	const struct range *range = range_index_find(&source->unit_ranges, address, NULL);
	struct unit *unit = range ? &source->units.items[range->value] : NULL;
	int number = 0;

	if (!unit)
		return NULL;
	if (!unit->is_read)
		read_unit(source, unit);

	Dwarf_Line *line = with_lines ? dwarf_getsrc_die(&unit->entry, address) : NULL;
	struct scope *scope = scopes_find(&unit->scopes, address);

	if (!line && !(scope && (with_lines || scope->depth)))
		return scope ? dwarf_function_name(&source->names, &scope->entry, ORIGIN_NONE) :
			       NULL;
	dwarf_lineno(line, &number);

	struct source_frame frame = { NULL,
				      full_path(source, unit, dwarf_linesrc(line, NULL, NULL)),
				      (uint32_t)number };
	for (; scope && scope->depth; scope = &unit->scopes.all.items[scope->caller]) {
		if (is_part_of_its_caller(unit, scope))
			continue;
		frame.function = dwarf_function_name(&source->names, &scope->entry,
						     with_lines ? ORIGIN_FILE : ORIGIN_LINE);
		if (frame.function && ret->frame_count < MATCH_MAX_FRAMES - 1)
			ret->frames[ret->frame_count++] = frame;
		if (with_lines)
			frame = call_site(source, unit, &scope->entry);
	}
	frame.function = NULL;
	ret->frames[ret->frame_count++] = frame;
	return scope ? dwarf_function_name(&source->names, &scope->entry, ORIGIN_NONE) : NULL;
}
