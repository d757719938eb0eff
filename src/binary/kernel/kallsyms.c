#include "binary/kernel/kallsyms.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/io.h"
#include "base/vec.h"
#include "binary/table/text_line.h"

enum {
	MAX_TEXT = 256 << 20,
	READ_BLOCK = 1 << 20,
	PAGE = 4096
};

// A table is a header, the entries in the order of their addresses, and their strings.
struct kallsyms_header {
	uint64_t count;
	uint64_t text, stext;
};

struct kallsyms_entry {
	uint64_t address;
	uint32_t name, module; // Offsets into the strings, which start with an empty one.
};

struct kallsyms_builder {
	struct kallsyms_header header;
	VEC(struct kallsyms_entry) entries;
	GString *strings;
	uint32_t module; // The last one.
	bool unsorted;
};

static uint32_t add_string(struct kallsyms_builder *builder, struct cursor word)
{
	uint32_t offset = (uint32_t)builder->strings->len;

	g_string_append_len(builder->strings, (const char *)word.pos, (gssize)cursor_left(&word));
	g_string_append_c(builder->strings, '\0');
	return offset;
}

static void add_line(struct kallsyms_builder *builder, struct cursor line)
{
	struct kallsyms_entry entry = { 0 };

	if (!line_take_hex(&line, &entry.address) || !entry.address)
		return;

	struct cursor type = line_take_word(&line);
	struct cursor name = line_take_word(&line);
	struct cursor module = line_take_word(&line);

	// Absolute symbols are no places, and "$x" marks the kind of Arm code.
	if (cursor_left(&type) != 1 || !cursor_left(&name) ||
	    g_ascii_tolower((char)*type.pos) == 'a' || *name.pos == '$')
		return;
	if (word_is(name, "_text"))
		builder->header.text = entry.address;
	else if (word_is(name, "_stext"))
		builder->header.stext = entry.address;
	if (cursor_left(&module) && !word_is(module, builder->strings->str + builder->module))
		builder->module = add_string(builder, module);
	entry.module = cursor_left(&module) ? builder->module : 0;
	entry.name = add_string(builder, name);
	builder->unsorted |=
		builder->entries.count && vec_last(&builder->entries)->address > entry.address;
	vec_push(&builder->entries, entry);
}

static int compare_entries(const void *left, const void *right)
{
	const struct kallsyms_entry *a = left, *b = right;

	return COMPARE(a->address, b->address) ?: COMPARE(a->name, b->name);
}

// Such as __softirqentry_text_start, which shares its address with the function that starts there.
static bool is_boundary(const char *name)
{
	return name[0] == '_' &&
	       (g_str_has_suffix(name, "text") || g_str_has_suffix(name, "_start") ||
		g_str_has_suffix(name, "_end"));
}

// Of aliases the last stays, as in perf.
static void drop_aliases(struct kallsyms_builder *builder)
{
	struct kallsyms_entry *entries = builder->entries.items;
	size_t kept = 0;

	for (size_t i = 0; i < builder->entries.count; i++) {
		if (!kept || entries[kept - 1].address != entries[i].address)
			entries[kept++] = entries[i];
		else if (!is_boundary(builder->strings->str + entries[i].name))
			entries[kept - 1] = entries[i];
	}
	builder->header.count = kept;
}

GBytes *kallsyms_parse(const char *text, size_t size)
{
	g_autoptr(GString) strings = g_string_sized_new(size / 2);
	struct kallsyms_builder builder = { .strings = strings };
	struct cursor rest = text_without_mark(cursor_of(text, size));

	g_string_append_c(strings, '\0');
	while (cursor_left(&rest))
		add_line(&builder, text_take_line(&rest));
	if (!builder.entries.count)
		return NULL;
	if (builder.unsorted)
		vec_sort(&builder.entries, compare_entries);
	drop_aliases(&builder);

	size_t entries_size = builder.header.count * sizeof(struct kallsyms_entry);
	size_t total = sizeof(builder.header) + entries_size + strings->len;
	char *table = g_malloc(total);

	memcpy(mempcpy(mempcpy(table, &builder.header, sizeof(builder.header)),
		       builder.entries.items, entries_size),
	       strings->str, strings->len);
	vec_free(&builder.entries);
	return g_bytes_new_take(table, total);
}

GBytes *kallsyms_read(const char *path, GError **error)
{
	AUTO(closep) int fd = open(path, O_RDONLY | O_CLOEXEC);
	g_autoptr(GByteArray) text = g_byte_array_new();
	size_t size = 0;
	ssize_t got = fd;

	while (got >= 0 && size <= MAX_TEXT) {
		g_byte_array_set_size(text, (guint)(size + READ_BLOCK));
		got = read(fd, text->data + size, READ_BLOCK);
		if (got == 0)
			return kallsyms_parse((const char *)text->data, size);
		size += (size_t)MAX(got, 0);
	}
	g_set_error_literal(error, G_FILE_ERROR, G_FILE_ERROR_FAILED,
			    got < 0 ? g_strerror(errno) : "larger than 256 MB");
	return NULL;
}

bool kallsyms_is_valid(GBytes *table)
{
	size_t size = 0;
	const struct kallsyms_header *header = g_bytes_get_data(table, &size);

	return size > sizeof(*header) &&
	       header->count <= (size - sizeof(*header) - 1) / sizeof(struct kallsyms_entry) &&
	       ((const char *)header)[size - 1] == '\0';
}

bool kallsyms_find(GBytes *table, uint64_t address, struct kallsyms_symbol *ret)
{
	size_t size = 0;
	const struct kallsyms_header *header = g_bytes_get_data(table, &size);
	const struct kallsyms_entry *entries = (const struct kallsyms_entry *)(header + 1);
	const char *strings = (const char *)(entries + header->count);
	size_t strings_size = size - (size_t)(strings - (const char *)header);
	size_t low = 0;

	for (size_t high = header->count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (entries[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low || MAX(entries[low - 1].name, entries[low - 1].module) >= strings_size)
		return false;

	const struct kallsyms_entry *entry = &entries[low - 1];
	// No sizes are given. The last symbol of the kernel or a module gets a page, as in perf.
	bool last = low == header->count || entries[low].module != entry->module;
	uint64_t end = low < header->count ? entries[low].address : UINT64_MAX;

	if (last && end - entry->address > 2 * PAGE)
		end = (entry->address + 2 * PAGE - 1) / PAGE * PAGE;
	*ret = (struct kallsyms_symbol){ strings + entry->name, strings + entry->module,
					 entry->address, end };
	return address < end;
}

uint64_t kallsyms_anchor(GBytes *table, const char *name)
{
	const struct kallsyms_header *header = g_bytes_get_data(table, NULL);

	if (strcmp(name, "_text") == 0)
		return header->text;
	return strcmp(name, "_stext") == 0 ? header->stext : 0;
}
