// The layout is that of pcHeader and _func in Go's runtime/symtab.go and runtime/runtime2.go.
#include "binary/go/table.h"

#include "base/cursor.h"
#include "binary/elf/section.h"

#define MAGIC_1_16 0xfffffffa
#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

enum {
	FLAG_TOP_FRAME = 1,
	FLAG_WRITES_SP = 2,
};

struct go_table {
	void *memory;
	uint32_t magic;
	uint8_t instruction_size, pointer_size;
	size_t entry_size; // Of a function's address or place in the index.
	uint64_t function_count, text_start;
	// Each runs to the end of the section.
	struct cursor names, unit_files, files, values, index;
};

struct go_function {
	uint64_t start, end;
	struct {
		uint32_t name, arguments, defer_return, frame_sizes, files, lines, data_count, unit;
	} places;
	uint8_t flags;
};

static bool take_sized(struct cursor *cursor, size_t size, uint64_t *ret)
{
	*ret = 0;
	return cursor_copy(cursor, size, ret);
}

static bool read_header(struct go_table *table, struct cursor whole)
{
	struct cursor *parts[] = { &table->names, &table->unit_files, &table->files, &table->values,
				   &table->index };
	struct cursor rest = whole;
	struct {
		uint32_t magic;
		uint8_t zeros[2], instruction_size, pointer_size;
	} head;
	uint64_t number;

	if (!cursor_copy(&rest, sizeof(head), &head) || head.zeros[0] || head.zeros[1] ||
	    (head.magic != MAGIC_1_16 && head.magic != MAGIC_1_18 && head.magic != MAGIC_1_20) ||
	    (head.pointer_size != 4 && head.pointer_size != 8) || !head.instruction_size)
		return false;
	*table = (struct go_table){ table->memory, head.magic, head.instruction_size,
				    head.pointer_size,
				    head.magic == MAGIC_1_16 ? head.pointer_size :
							       sizeof(uint32_t) };
	if (!take_sized(&rest, head.pointer_size, &table->function_count) ||
	    !take_sized(&rest, head.pointer_size, &number) ||
	    (head.magic != MAGIC_1_16 && !take_sized(&rest, head.pointer_size, &table->text_start)))
		return false;
	for (size_t i = 0; i < ARRAY_LEN(parts); i++) {
		*parts[i] = whole;
		if (!take_sized(&rest, head.pointer_size, &number) ||
		    !cursor_skip(parts[i], number))
			return false;
	}
	return table->function_count &&
	       table->function_count < cursor_left(&table->index) / (2 * table->entry_size);
}

// The index has each function's address and then its place, and last the end of all.
static uint64_t index_word(const struct go_table *table, uint64_t word)
{
	uint64_t value = 0;

	memcpy(&value, table->index.pos + word * table->entry_size, table->entry_size);
	return value;
}

// A linker may leave the start for the loader to fill in. It is that of .text if Go has all of
// that.
static bool place_text(struct go_table *table, const struct elf_file *file)
{
	const struct elf_section *text = elf_file_section(file, ".text");
	uint64_t size = index_word(table, 2 * table->function_count);

	if (table->text_start || table->magic == MAGIC_1_16)
		return true;
	table->text_start = text ? text->header.sh_addr : 0;
	return text && MAX(size, text->header.sh_size) - MIN(size, text->header.sh_size) < 32;
}

struct go_table *go_table_read(struct elf_file *file)
{
	const struct elf_section *own = elf_file_section(file, ".gopclntab") ?:
						elf_file_section(file, ".data.rel.ro.gopclntab");
	bool is_go = elf_file_section(file, ".go.buildinfo") ||
		     elf_file_section(file, ".note.go.buildid");
	struct go_table table = { 0 };
	size_t size = 0;

	if (!elf_file_is_little_endian(file) || (!own && !is_go))
		return NULL;
	// The system's linker merges it with other data.
	table.memory = section_read(file, own ?: elf_file_section(file, ".data.rel.ro"), &size);
	for (struct cursor rest = cursor_of(table.memory, size); cursor_left(&rest);) {
		if (read_header(&table, rest) && place_text(&table, file))
			return g_memdup2(&table, sizeof(table));
		if (own || !cursor_skip(&rest, sizeof(uint32_t)))
			break;
	}
	g_free(table.memory);
	return NULL;
}

void go_table_destroy(struct go_table *table)
{
	if (table)
		g_free(table->memory);
	g_free(table);
}

static bool find(const struct go_table *table, uint64_t address, struct go_function *ret)
{
	if (!table || address < table->text_start)
		return false;
	uint64_t low = 0, wanted = address - table->text_start;
	struct cursor entry = table->index;

	for (uint64_t high = table->function_count; low + 1 < high;) {
		uint64_t middle = low + (high - low) / 2;

		if (index_word(table, 2 * middle) <= wanted)
			low = middle;
		else
			high = middle;
	}
	ret->start = table->text_start + index_word(table, 2 * low);
	ret->end = table->text_start + index_word(table, 2 * low + 2);
	// Before the flags come the first line, since 1.20, and the function's id.
	return ret->start <= address && address < ret->end &&
	       cursor_skip(&entry, index_word(table, 2 * low + 1)) &&
	       cursor_skip(&entry, table->entry_size) &&
	       cursor_copy(&entry, sizeof(ret->places), &ret->places) &&
	       cursor_skip(&entry, table->magic == MAGIC_1_20 ? 5 : 1) &&
	       cursor_u8(&entry, &ret->flags);
}

static const char *string_at(struct cursor strings, uint64_t place)
{
	const char *text;

	return cursor_skip(&strings, place) && cursor_string(&strings, &text) && *text ? text :
											 NULL;
}

// A table is pairs of a change in the value, in zigzag form, and the instructions that it lasts
// for.
static bool value_at(const struct go_table *table, const struct go_function *function,
		     uint32_t place, uint64_t address, uint32_t *ret)
{
	struct cursor pairs = table->values;
	uint64_t change, length, end = function->start;
	uint32_t value = UINT32_MAX;

	if (!place || !cursor_skip(&pairs, place))
		return false;
	while (cursor_leb128(&pairs, &change) && (change || end == function->start) &&
	       cursor_leb128(&pairs, &length) && length) {
		value += (uint32_t)(change >> 1 ^ -(change & 1));
		end += length * table->instruction_size;
		if (address < end) {
			*ret = value;
			return value <= INT32_MAX;
		}
	}
	return false;
}

bool go_table_function(const struct go_table *table, uint64_t address, struct range *ret)
{
	struct go_function function;

	if (!find(table, address, &function))
		return false;
	*ret = (struct range){ function.start, function.end,
			       string_at(table->names, function.places.name) };
	return ret->item;
}

bool go_table_line(const struct go_table *table, uint64_t address, struct source_frame *ret)
{
	struct go_function function;
	uint32_t file, place;

	*ret = (struct source_frame){ 0 };
	if (!find(table, address, &function) ||
	    !value_at(table, &function, function.places.files, address, &file) ||
	    !value_at(table, &function, function.places.lines, address, &ret->line))
		return false;
	struct cursor files = table->unit_files;

	if (cursor_skip(&files, ((uint64_t)function.places.unit + file) * sizeof(place)) &&
	    cursor_u32(&files, &place))
		ret->file = string_at(table->files, place);
	return ret->file;
}

static enum go_role role_of(const char *name, uint8_t flags)
{
	// These two leave their goroutine for good: it may already run on another thread.
	static const char *const leaving[] = { "runtime.mcall", "runtime.morestack", NULL };
	static const char *const injected[] = { "runtime.asyncPreempt", "runtime.sigpanic",
						"runtime.sigpanic0", NULL };

	if (flags & FLAG_TOP_FRAME || g_strv_contains(leaving, name))
		return GO_ROOT;
	if (g_strv_contains(injected, name))
		return GO_INJECTED;
	return flags & FLAG_WRITES_SP ? GO_SWITCHES_STACKS : GO_CALLED;
}

bool go_table_frame(const struct go_table *table, uint64_t address, struct go_frame *ret)
{
	struct go_function function;

	if (!find(table, address, &function) ||
	    !value_at(table, &function, function.places.frame_sizes, address, &ret->size))
		return false;
	ret->role = role_of(string_at(table->names, function.places.name) ?: "", function.flags);
	return true;
}
