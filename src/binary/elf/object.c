#include "binary/elf/object.h"

#include <string.h>

#include "binary/demangle.h"
#include "binary/dwarf/source.h"
#include "binary/elf/debuginfod.h"
#include "binary/elf/frame_table.h"
#include "binary/elf/section.h"
#include "binary/elf/symbols.h"
#include "binary/file/file_cache.h"
#include "binary/go/table.h"
#include "binary/table/symbol_table.h"

enum {
	CODE_PAGE = 4096
};

// Each is done at most once.
enum step {
	STEP_LOCAL_DEBUG_FILE,
	STEP_REMOTE_DEBUG_FILE,
	STEP_FUNCTIONS,
	STEP_STUBS,
	STEP_FRAME_RANGES,
	STEP_GO_TABLE,
	STEP_VARIABLES,
	STEP_SOURCE,
	STEP_ANCHOR,
	STEP_EH_FRAME,
	STEP_DEBUG_FRAME,
};

struct object {
	const struct debug_paths *places;
	const char *path;
	struct access access;
	struct elf_file *file, *debug;
	unsigned int steps_done;
	enum name_detail details[LOOKUP_SOURCE + 1]; // By depth, once known.

	GPtrArray *strings;
	struct range_index functions, stubs, frame_ranges, variables;
	struct dwarf_source *source;
	struct go_table *go_table;
	uint64_t anchor;

	GHashTable *code_pages;	       // By number.
	struct image *frame_images[2]; // By cfi_section.
	Dwarf_CFI *eh_frame;
	Dwarf *debug_frame;
};

static bool first_time(struct object *object, enum step step)
{
	bool first = !(object->steps_done & 1U << step);

	object->steps_done |= 1U << step;
	return first;
}

struct object *object_create(const struct debug_paths *places, struct elf_file *file,
			     const char *path, const struct access *access)
{
	struct object *object = g_new0(struct object, 1);

	*object = (struct object){
		.places = places,
		.path = path,
		.access = *access,
		.file = file,
		.strings = g_ptr_array_new_with_free_func(g_free),
		.code_pages = g_hash_table_new_full(NULL, NULL, NULL, g_free),
	};
	return object;
}

void object_destroy(struct object *object)
{
	if (!object)
		return;
	dwarf_cfi_end(object->eh_frame);
	dwarf_end(object->debug_frame);
	image_destroy(object->frame_images[CFI_EH_FRAME]);
	image_destroy(object->frame_images[CFI_DEBUG_FRAME]);
	g_hash_table_unref(object->code_pages);
	source_destroy(object->source);
	go_table_destroy(object->go_table);
	range_index_clear(&object->functions);
	range_index_clear(&object->stubs);
	range_index_clear(&object->frame_ranges);
	range_index_clear(&object->variables);
	g_ptr_array_unref(object->strings);
	elf_file_destroy(object->debug);
	elf_file_destroy(object->file);
	access_clear(&object->access);
	g_free(object);
}

const struct elf_file *object_file(const struct object *object)
{
	return object->file;
}

// The file, of the two on this machine, that has a section; or NULL.
static struct elf_file *local_file_with(struct object *object, const char *section)
{
	if (elf_file_section(object->file, section))
		return object->file;
	if (first_time(object, STEP_LOCAL_DEBUG_FILE))
		object->debug = debug_paths_find_debug(object->places, &object->access,
						       object->file, object->path);
	return elf_file_section(object->debug, section) ? object->debug : NULL;
}

static struct elf_file *file_with(struct object *object, const char *section)
{
	struct elf_file *file = local_file_with(object, section);

	if (file || elf_file_section(object->debug, ".debug_info") ||
	    !first_time(object, STEP_REMOTE_DEBUG_FILE))
		return file;
	file = debuginfod_fetch(object->places->servers, &object->file->build_id,
				DEBUGINFOD_DEBUG_FILE);
	if (file) {
		elf_file_destroy(object->debug);
		object->debug = file;
	}
	return local_file_with(object, section);
}

void object_secure_debug_file(struct object *object)
{
	bool names_more_files = local_file_with(object, ".debug_info");

	// Split debug information lies under the process's root, which costs a descriptor to keep.
	if (object->access.has_root &&
	    !(names_more_files && file_cache_claim_descriptor(object->places->file_cache)))
		access_clear(&object->access);
}

static const struct go_table *go_table_of(struct object *object)
{
	if (first_time(object, STEP_GO_TABLE))
		object->go_table = go_table_read(object->file);
	return object->go_table;
}

static enum name_detail judge_detail(struct object *object, enum lookup_depth depth)
{
	if (depth != LOOKUP_FUNCTION && file_with(object, ".debug_info"))
		return DETAIL_SOURCE;
	if (file_with(object, ".symtab") || elf_file_section(object->file, ".gnu_debugdata") ||
	    go_table_of(object))
		return DETAIL_SYMBOLS;
	return DETAIL_EXPORTS;
}

enum name_detail object_detail(struct object *object, enum lookup_depth depth)
{
	if (!object->details[depth])
		object->details[depth] = judge_detail(object, depth);
	return object->details[depth];
}

static void read_symbols(struct object *object, enum symbol_class class, struct range_index *table)
{
	struct elf_file *full = file_with(object, ".symtab");

	if (!elf_add_symbols(full, ".symtab", class, table, object->strings)) {
		struct elf_file *mini = section_unpack_debug_data(object->file);

		elf_add_symbols(mini, ".symtab", class, table, object->strings);
		elf_file_destroy(mini);
	}
	elf_add_symbols(object->file, ".dynsym", class, table, object->strings);
	symbol_table_finish(table);
}

static const struct range *find_frame_range(struct object *object, uint64_t address)
{
	if (first_time(object, STEP_FRAME_RANGES))
		elf_add_frame_ranges(object->file, &object->frame_ranges);
	return range_index_find(&object->frame_ranges, address, NULL);
}

// The entry points of a vDSO are often one jump to a function whose own name has been stripped.
static void name_jump_targets(struct object *object)
{
	static const uint8_t endbr64[] = { 0xf3, 0x0f, 0x1e, 0xfa };
	enum {
		JUMP = 0xe9,
		JUMP_SIZE = 5
	};
	size_t count = object->file->header.e_machine == EM_X86_64 ? object->functions.count : 0;

	for (size_t i = 0; i < count; i++) {
		struct range entry = object->functions.ranges[i];
		uint8_t code[sizeof(endbr64) + JUMP_SIZE] = { 0 };
		uint64_t offset = 0;
		int32_t distance = 0;

		if (elf_file_offset_of(object->file, entry.start, &offset))
			object_read(object, offset, code, sizeof(code));

		size_t at = memcmp(code, endbr64, sizeof(endbr64)) ? 0 : sizeof(endbr64);
		if (code[at] != JUMP)
			continue;
		memcpy(&distance, code + at + 1, sizeof(distance));

		const struct range *target = find_frame_range(
			object, entry.start + at + JUMP_SIZE + (uint64_t)(int64_t)distance);
		if (target)
			symbol_table_add(
				&object->functions,
				&(struct symbol){ entry.item, target->start, target->end });
	}
	symbol_table_finish(&object->functions);
}

static const struct range *find_function(struct object *object, uint64_t address)
{
	if (first_time(object, STEP_FUNCTIONS)) {
		read_symbols(object, SYMBOLS_OF_CODE, &object->functions);
		if (strcmp(object->path, "[vdso]") == 0)
			name_jump_targets(object);
	}
	if (plt_holds(object->file, address)) {
		if (first_time(object, STEP_STUBS))
			plt_add_stubs(object->file, &object->functions, &object->stubs,
				      object->strings);

		const struct range *stub = range_index_find(&object->stubs, address, NULL);
		if (stub && stub->item)
			return stub;
	}

	const struct range *symbol = range_index_find(&object->functions, address, NULL);
	if (symbol && !symbol_is_unsized(symbol))
		return symbol;

	// A label reaches only as far as the next function, even if that one has lost its name.
	const struct range *frame = find_frame_range(object, address);
	return symbol && (!frame || frame->start <= symbol->start) ? symbol : frame;
}

// Return addresses are looked up one byte back. A signal handler returns to the very start of its
// trampoline, whose unwind entry therefore begins one byte before its symbol.
static void name_trampoline(const struct object *object, uint64_t address, struct symbol_match *ret)
{
	const struct range *symbol = range_index_find(&object->functions, address + 1, NULL);

	if (symbol)
		ret->name = symbol->item;
}

void object_find(struct object *object, uint64_t address, uint64_t bias, enum lookup_depth depth,
		 struct symbol_match *ret)
{
	const struct range *function = find_function(object, address);
	struct range go_function;

	if ((!function || !function->item || symbol_is_unsized(function)) &&
	    go_table_function(go_table_of(object), address, &go_function))
		function = &go_function;

	symbol_match_set_symbol(ret, function, bias);
	if (function && !function->item && function->start == address)
		name_trampoline(object, address, ret);
	if (depth == LOOKUP_FUNCTION)
		return;
	// A module's debug information would have to be relocated first.
	if (first_time(object, STEP_SOURCE) && object->file->header.e_type != ET_REL)
		object->source = source_create(
			file_with(object, ".debug_info"),
			&(struct source_origin){ object->places, &object->access, object->path });
	const char *described =
		object->source ? source_find(object->source, address, depth == LOOKUP_SOURCE, ret) :
				 NULL;

	// The linker has folded two functions into one, and the frames are those of the other.
	if (described && ret->name && symbol_has_aliases(function) &&
	    !symbols_are_kin(ret->name, described))
		ret->name = described;
	if (!ret->frame_count && depth == LOOKUP_SOURCE)
		ret->frame_count = go_table_line(go_table_of(object), address, ret->frames);
}

bool object_function_range(struct object *object, uint64_t address, struct range *ret)
{
	if (go_table_function(go_table_of(object), address, ret))
		return true;
	const struct range *frame = find_frame_range(object, address);
	const struct range *range = frame ?: find_function(object, address);

	if (range)
		*ret = *range;
	return frame || (range && range->item && !symbol_is_unsized(range));
}

bool object_go_frame(struct object *object, uint64_t address, struct go_frame *ret)
{
	return go_table_frame(go_table_of(object), address, ret);
}

void object_find_data(struct object *object, uint64_t address, struct symbol_match *ret)
{
	if (first_time(object, STEP_VARIABLES))
		read_symbols(object, SYMBOLS_OF_DATA, &object->variables);
	symbol_match_set_symbol(ret, range_index_find(&object->variables, address, NULL), 0);
}

uint64_t object_text_anchor(struct object *object, const char *symbol)
{
	if (first_time(object, STEP_ANCHOR))
		object->anchor = elf_symbol_value(file_with(object, ".symtab"), symbol);
	return object->anchor;
}

static const uint8_t *code_page(struct object *object, uint64_t number)
{
	struct content *content = &object->file->content;
	uint8_t *page = g_hash_table_lookup(object->code_pages, GSIZE_TO_POINTER(number));
	uint64_t start = number * CODE_PAGE;

	if (page)
		return page;
	page = g_malloc(CODE_PAGE);
	if (content_read(content, start, page, MIN(CODE_PAGE, content_size(content) - start)))
		g_hash_table_insert(object->code_pages, GSIZE_TO_POINTER(number), page);
	else
		g_clear_pointer(&page, g_free);
	return page;
}

size_t object_read(struct object *object, uint64_t offset, void *buffer, size_t size)
{
	uint64_t end = content_size(&object->file->content);
	size_t done = 0;

	size = offset < end ? MIN(size, end - offset) : 0;
	while (done < size) {
		const uint8_t *page = code_page(object, (offset + done) / CODE_PAGE);
		size_t within = (offset + done) % CODE_PAGE;
		size_t part = MIN(size - done, CODE_PAGE - within);

		if (!page)
			break;
		memcpy((uint8_t *)buffer + done, page + within, part);
		done += part;
	}
	return done;
}

static Dwarf_CFI *read_eh_frame(struct object *object)
{
	struct image *image = object->frame_images[CFI_EH_FRAME] = image_create(object->file);

	if (!image)
		return NULL;
	image_add_eh_frame(image, object->file);
	return dwarf_getcfi_elf(image_finish(image));
}

static Dwarf *read_debug_frame(struct object *object)
{
	struct elf_file *file = local_file_with(object, ".debug_frame");
	struct image *image = object->frame_images[CFI_DEBUG_FRAME] =
		file ? image_create(file) : NULL;

	if (!image)
		return NULL;
	image_add_debug_frame(image, file);
	return dwarf_begin_elf(image_finish(image), DWARF_C_READ, NULL);
}

Dwarf_CFI *object_cfi(struct object *object, enum cfi_section section)
{
	if (!elf_file_is_64_bit(object->file) && section != CFI_EH_FRAME)
		return NULL;
	if (section == CFI_EH_FRAME) {
		if (first_time(object, STEP_EH_FRAME))
			object->eh_frame = read_eh_frame(object);
		return object->eh_frame;
	}
	if (first_time(object, STEP_DEBUG_FRAME))
		object->debug_frame = read_debug_frame(object);
	return dwarf_getcfi(object->debug_frame);
}
