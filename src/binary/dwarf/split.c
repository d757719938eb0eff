#include "binary/dwarf/split.h"

#include <dwarf.h>

#include "base/cursor.h"
#include "binary/elf/section.h"

static const struct {
	const char *name;
	uint32_t column; // Its id in a package's index; 0 if all units share it.
} parts[SPLIT_PART_COUNT] = {
	[SPLIT_INFO] = { ".debug_info.dwo", DW_SECT_INFO },
	[SPLIT_ABBREVIATIONS] = { ".debug_abbrev.dwo", DW_SECT_ABBREV },
	[SPLIT_STRING_OFFSETS] = { ".debug_str_offsets.dwo", DW_SECT_STR_OFFSETS },
	[SPLIT_RANGE_LISTS] = { ".debug_rnglists.dwo", DW_SECT_RNGLISTS },
	[SPLIT_STRINGS] = { ".debug_str.dwo" },
};

void split_package_clear(struct split_package *package)
{
	g_bytes_unref(package->index);
	for (size_t i = 0; i < SPLIT_PART_COUNT; i++)
		g_bytes_unref(package->parts[i]);
}

// NULL unless it lies within `bytes`, which may be NULL.
static GBytes *slice(GBytes *bytes, uint64_t offset, uint64_t size)
{
	if (!bytes || offset >= g_bytes_get_size(bytes))
		return NULL;
	return g_bytes_new_from_bytes(bytes, offset, MIN(size, g_bytes_get_size(bytes) - offset));
}

static uint64_t unit_id(Dwarf_CU *unit)
{
	uint64_t id = 0;

	dwarf_cu_info(unit, NULL, NULL, NULL, NULL, &id, NULL, NULL);
	return id;
}

// The skeleton's tables are cut to start where the unit's part does: libdw, which sees no
// skeleton, counts from 0.
static bool open_unit(const struct split_context *context, Dwarf_Die *skeleton,
		      struct dwarf_sections *sections, Dwarf_Die *ret)
{
	Dwarf_Attribute room;
	uint64_t addresses = attribute_number(
		either_attribute(skeleton, DW_AT_addr_base, DW_AT_GNU_addr_base, &room));
	uint64_t ranges = attribute_number(dwarf_attr(skeleton, DW_AT_GNU_ranges_base, &room));
	Dwarf_CU *unit = NULL;
	uint8_t type = 0;

	image_add(sections->image, ".debug_addr.dwo", 0,
		  slice(image_bytes(context->program, ".debug_addr"), addresses, UINT64_MAX));
	image_add(sections->image, ".debug_ranges.dwo", 0,
		  slice(image_bytes(context->program, ".debug_ranges"), ranges, UINT64_MAX));
	if (dwarf_sections_open(sections))
		while (dwarf_get_units(sections->dwarf, unit, &unit, NULL, &type, ret, NULL) == 0)
			if (type == DW_UT_split_compile && unit_id(unit) == unit_id(skeleton->cu))
				return true;
	dwarf_sections_clear(sections);
	return false;
}

static struct elf_file *open_named(const struct source_origin *origin, const char *path)
{
	g_autofree char *rooted = g_strconcat(origin->places->symfs, path, NULL);
	int failure = 0;

	return debug_paths_open(origin->access, rooted, &failure);
}

// gcc gives each type unit a section of its own, under the same name. Any may hold the code.
static bool open_in_file(const struct split_context *context, Dwarf_Die *skeleton, const char *path,
			 struct dwarf_sections *ret, Dwarf_Die *unit)
{
	struct elf_file *file = open_named(context->origin, path);
	const struct elf_section *largest = elf_file_section(file, parts[SPLIT_INFO].name);
	size_t size = 0;

	for (size_t i = 0; largest && i < file->section_count; i++)
		if (strcmp(file->sections[i].name, largest->name) == 0 &&
		    file->sections[i].header.sh_size > largest->header.sh_size)
			largest = &file->sections[i];
	ret->image = largest ? image_create(file) : NULL;
	if (ret->image) {
		void *entries = section_read(file, largest, &size);

		image_add(ret->image, parts[SPLIT_INFO].name, 0, g_bytes_new_take(entries, size));
		for (size_t i = SPLIT_INFO + 1; i < SPLIT_PART_COUNT; i++)
			image_add_section(ret->image, file, parts[i].name);
	}
	elf_file_destroy(file);
	return ret->image && open_unit(context, skeleton, ret, unit);
}

static void read_package(const struct source_origin *origin, struct split_package *package)
{
	g_autofree char *path = g_strconcat(origin->path, ".dwp", NULL);
	struct elf_file *file = open_named(origin, path);

	package->searched = true;
	package->index = section_bytes(file, ".debug_cu_index");
	for (size_t i = 0; package->index && i < SPLIT_PART_COUNT; i++)
		package->parts[i] = section_bytes(file, parts[i].name);
	elf_file_destroy(file);
}

// The tables of a package's index (DWARF 5, section 7.3.5.3). They may be unaligned.
struct package_index {
	struct {
		uint32_t version, columns, units, slots;
	} counts;
	const void *ids, *rows, *column_ids, *offsets, *sizes;
};

static uint32_t word_of(const void *table, uint64_t index)
{
	uint32_t word = 0;

	memcpy(&word, (const char *)table + index * sizeof(word), sizeof(word));
	return word;
}

static bool read_index(GBytes *bytes, struct package_index *index)
{
	struct cursor cursor = cursor_of_bytes(bytes);

	if (!cursor_copy(&cursor, sizeof(index->counts), &index->counts))
		return false;

	uint64_t cells = (uint64_t)index->counts.columns * index->counts.units;
	return cursor_array(&cursor, index->counts.slots, sizeof(uint64_t), &index->ids) &&
	       cursor_array(&cursor, index->counts.slots, sizeof(uint32_t), &index->rows) &&
	       cursor_array(&cursor, index->counts.columns, sizeof(uint32_t), &index->column_ids) &&
	       cursor_array(&cursor, cells, sizeof(uint32_t), &index->offsets) &&
	       cursor_array(&cursor, cells, sizeof(uint32_t), &index->sizes);
}

// Rows count from 1.
static uint32_t row_of(const struct package_index *index, uint64_t id)
{
	for (uint32_t slot = 0; slot < index->counts.slots; slot++)
		if (memcmp((const char *)index->ids + slot * sizeof(id), &id, sizeof(id)) == 0)
			return word_of(index->rows, slot);
	return 0;
}

static GBytes *part_of_row(const struct split_package *package, const struct package_index *index,
			   uint32_t row, size_t part)
{
	if (!parts[part].column)
		return slice(package->parts[part], 0, UINT64_MAX);
	for (uint32_t column = 0; column < index->counts.columns; column++) {
		uint64_t cell = (uint64_t)(row - 1) * index->counts.columns + column;

		if (word_of(index->column_ids, column) == parts[part].column)
			return slice(package->parts[part], word_of(index->offsets, cell),
				     word_of(index->sizes, cell));
	}
	return NULL;
}

static bool open_in_package(const struct split_context *context, Dwarf_Die *skeleton,
			    struct dwarf_sections *ret, Dwarf_Die *unit)
{
	struct split_package *package = context->package;
	struct package_index index;

	if (!package->searched)
		read_package(context->origin, package);
	if (!package->index || !read_index(package->index, &index))
		return false;

	uint32_t row = row_of(&index, unit_id(skeleton->cu));
	if (!row || row > index.counts.units)
		return false;
	ret->image = image_create_like(context->program);
	for (size_t i = 0; i < SPLIT_PART_COUNT; i++)
		image_add(ret->image, parts[i].name, 0, part_of_row(package, &index, row, i));
	return open_unit(context, skeleton, ret, unit);
}

bool split_open(const struct split_context *context, Dwarf_Die *skeleton,
		struct dwarf_sections *ret, Dwarf_Die *unit)
{
	Dwarf_Attribute room;
	const char *name = dwarf_formstring(
		either_attribute(skeleton, DW_AT_dwo_name, DW_AT_GNU_dwo_name, &room));
	const char *built_in = dwarf_formstring(dwarf_attr(skeleton, DW_AT_comp_dir, &room));

	if (!name)
		return false;

	g_autofree char *directory = g_path_get_dirname(context->origin->path);
	g_autofree char *base =
		g_canonicalize_filename(built_in ?: ".", directory[0] == '/' ? directory : "/");
	g_autofree char *as_built = g_canonicalize_filename(name, base);
	g_autofree char *file_name = g_path_get_basename(name);
	g_autofree char *beside = g_build_filename(directory, file_name, NULL);

	return open_in_package(context, skeleton, ret, unit) ||
	       open_in_file(context, skeleton, as_built, ret, unit) ||
	       open_in_file(context, skeleton, beside, ret, unit);
}
