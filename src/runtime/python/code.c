#include "runtime/python/code.h"

#include "base/cursor.h"
#include "base/vec.h"
#include "binary/runtime_frames.h"

struct line_range {
	uint32_t end; // Of the instructions that it holds for.
	int32_t number;
};

typedef VEC(struct line_range) line_list;

struct known_code {
	uint64_t function;
	int32_t first_line;
	uint32_t line_count;
	struct line_range lines[];
};

// For g_free(); NULL if it is empty or malformed.
static char *text_of(const struct python_text *text)
{
	uint32_t width = text->character_size;

	if (!text->size || text->size > sizeof(text->bytes) ||
	    (width != 1 && width != 2 && width != 4))
		return NULL;
	GString *utf8 = g_string_new(text->size == sizeof(text->bytes) ? ".." : "");

	for (uint32_t at = 0; at + width <= text->size; at += width) {
		gunichar character = 0;

		memcpy(&character, text->bytes + at, width);
		g_string_append_unichar(
			utf8, character && g_unichar_validate(character) ? character : 0xfffd);
	}
	return g_string_free(utf8, false);
}

// Pairs of a step in bytes and one in lines. In 3.9 the second follows the first, and in 3.10 it
// holds for it.
static void read_pairs(const struct python_code *report, struct cursor table, line_list *lines)
{
	uint32_t end = 0, number = (uint32_t)report->first_line;

	for (uint8_t bytes, step; cursor_u8(&table, &bytes) && cursor_u8(&table, &step);) {
		bool has_none = report->minor == 10 && step == 128;
		uint32_t next = number + (has_none ? 0 : (uint32_t)(int8_t)step);

		vec_push(lines,
			 (struct line_range){
				 end += bytes,
				 has_none ? 0 : (int32_t)(report->minor == 9 ? number : next) });
		number = next;
	}
	if (report->minor == 9 && report->line_size < PYTHON_LINE_BYTES)
		vec_push(lines, (struct line_range){ UINT32_MAX, (int32_t)number });
}

static uint32_t read_signed(struct cursor table)
{
	uint32_t value = 0;
	uint8_t byte = 64;

	for (int shift = 0; byte & 64 && shift < 32 && cursor_u8(&table, &byte); shift += 6)
		value |= (uint32_t)(byte & 63) << shift;
	return value & 1 ? -(value >> 1) : value >> 1;
}

// From 3.11 on, an entry starts with the only byte that has its top bit set: a form, and a length.
static void read_locations(const struct python_code *report, struct cursor table, line_list *lines)
{
	enum {
		ONE_LINE = 10,
		NO_COLUMNS = 13,
		NO_LINE = 15
	};
	uint32_t end = 0, number = (uint32_t)report->first_line;

	for (uint8_t byte; cursor_u8(&table, &byte);) {
		unsigned int form = byte >> 3 & 15;

		if (!(byte & 128))
			continue;
		if (form >= ONE_LINE && form != NO_LINE)
			number += form < NO_COLUMNS ? form - ONE_LINE : read_signed(table);
		end += 2 * ((byte & 7U) + 1);
		if (lines->count && vec_last(lines)->number == (int32_t)number && form != NO_LINE)
			lines->count--;
		vec_push(lines, (struct line_range){ end, form == NO_LINE ? 0 : (int32_t)number });
	}
}

// Of the function in the class that has this code, itself or within a wrapper such as classmethod.
static char *name_in_class(const struct python_code *report, const struct memory *memory,
			   uint64_t class)
{
	enum {
		TYPE_DICT = 264,
		DICT_KEYS = 32,
		KEYS_SIZE = 8,
		KEYS_USED = 32,
		KEYS_INDICES = 40,
		WRAPPED = 16,
		MOST = 1024
	};
	uint64_t code_at = report->minor == 9 ? 16 : 48, name_at = report->minor == 9 ? 104 : 40;
	uint64_t keys = memory_word(memory, memory_word(memory, class + TYPE_DICT) + DICT_KEYS);
	uint64_t slots = memory_word(memory, keys + KEYS_SIZE),
		 used = memory_count(memory, keys + KEYS_USED, sizeof(uint64_t), MOST);
	uint64_t wanted =
		memory_word(memory, report->address + 112); // Its name, which is interned.
	g_autofree struct {
		uint64_t hash, key, value;
	} *entries = g_malloc0_n(used + 1, sizeof(*entries));

	memory_read(memory, keys + KEYS_INDICES + slots * (slots > 255 ? 2 : 1), entries,
		    used * sizeof(*entries));
	for (uint64_t i = 0; i < used; i++) {
		uint64_t function = entries[i].value;

		for (int depth = 0; entries[i].key == wanted && depth < 2; depth++) {
			if (memory_word(memory, function + code_at) == report->address)
				return memory_string(memory,
						     memory_word(memory, function + name_at) + 48);
			function = memory_word(memory, function + WRAPPED);
		}
	}
	return NULL;
}

// Before 3.11, code does not know its class. A method's first argument leads there.
static char *qualified_name(const struct python_code *report, const struct memory *memory,
			    const char *plain)
{
	enum {
		TYPE_ORDER = 344,
		TUPLE_SIZE = 16,
		TUPLE_ITEMS = 24,
		MOST_BASES = 16
	};
	const uint64_t classes[] = { report->its_type, report->first_argument };
	g_autofree char *ending = g_strconcat(".", plain, NULL);

	for (size_t i = 0; report->first_argument && i < ARRAY_LEN(classes); i++) {
		uint64_t order = memory_word(memory, classes[i] + TYPE_ORDER);
		uint64_t count =
			memory_count(memory, order + TUPLE_SIZE, sizeof(uint64_t), MOST_BASES);

		for (uint64_t base = 0; base < count; base++) {
			g_autofree char *name =
				name_in_class(report, memory,
					      memory_word(memory, order + TUPLE_ITEMS + 8 * base));

			if (name && g_str_has_suffix(name, ending))
				return TAKE(name);
		}
	}
	return NULL;
}

struct known_code *known_code_create(const struct python_code *report, const struct memory *memory,
				     struct binaries *pool)
{
	g_autofree char *name = text_of(&report->name), *file = text_of(&report->file);
	struct cursor table = cursor_of(report->lines, MIN(report->line_size, PYTHON_LINE_BYTES));
	line_list lines = { 0 };

	if (!name)
		return NULL;
	g_autofree char *qualified = qualified_name(report, memory, name);
	g_autofree char *origin = g_strdup_printf("%s:%d", file ?: "", report->first_line);
	// 3.13 puts one under each __init__ that it calls directly.
	bool is_shim = !g_strcmp0(file, "__init__") && g_str_equal(name, "__init__");
	uint64_t function =
		is_shim ? 0 :
			  binaries_add_function(
				  pool, LANGUAGE_PYTHON,
				  &(struct runtime_function){ qualified ?: name, origin, file });

	if (!function && !is_shim)
		return NULL;
	(report->minor < 11 ? read_pairs : read_locations)(report, table, &lines);
	struct known_code *code = g_malloc(sizeof(*code) + lines.count * sizeof(struct line_range));

	*code = (struct known_code){ function, report->first_line, (uint32_t)lines.count };
	for (size_t i = 0; i < lines.count; i++)
		code->lines[i] = lines.items[i];
	vec_free(&lines);
	return code;
}

uint64_t known_code_address(const struct known_code *code, int32_t instruction)
{
	uint32_t low = 0, high = code->line_count;

	if (!code->function)
		return 0;
	if (instruction < 0)
		return runtime_line_address(code->function, code->first_line);
	while (low < high) {
		uint32_t middle = low + (high - low) / 2;

		if (code->lines[middle].end <= (uint32_t)instruction)
			low = middle + 1;
		else
			high = middle;
	}
	return runtime_line_address(code->function,
				    low < code->line_count ? code->lines[low].number : 0);
}
