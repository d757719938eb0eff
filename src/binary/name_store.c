// Writes what stored/decode.c reads.
#include "binary/name_store.h"

#include <zstd.h>

#include "base/index.h"
#include "binary/pool.h"

enum {
	COMPRESSION_LEVEL = 6,
	MAX_LATER_MOMENTS = 256
};

struct code_place {
	struct binary *binary;
	uint64_t offset, moment;
};

struct name_store {
	SET(struct code_place) places;
};

struct names_writer {
	GByteArray *bytes;
	GHashTable *string_numbers;
};

struct name_store *name_store_create(void)
{
	return g_new0(struct name_store, 1);
}

void name_store_destroy(struct name_store *store)
{
	if (store)
		set_free(&store->places);
	g_free(store);
}

void name_store_add(struct name_store *store, struct binary *binary, uint64_t offset,
		    uint64_t moment)
{
	// A JIT compiler may announce code long after it ran, so that the moment was taken too
	// early.
	uint64_t moments[MAX_LATER_MOMENTS];
	size_t count = binary_moments(binary, offset, moment, moments, ARRAY_LEN(moments));

	for (size_t i = 0; i < count; i++) {
		struct code_place place = { binary, offset, moments[i] };

		set_intern(&store->places, &place);
	}
}

static void write_number(struct names_writer *writer, uint64_t value)
{
	uint8_t bytes[10];
	guint size = 0;

	for (; value >= 0x80; value >>= 7)
		bytes[size++] = (uint8_t)(value | 0x80);
	bytes[size++] = (uint8_t)value;
	g_byte_array_append(writer->bytes, bytes, size);
}

static void write_string(struct names_writer *writer, const char *text)
{
	size_t number =
		text ? GPOINTER_TO_SIZE(g_hash_table_lookup(writer->string_numbers, text)) : 0;

	if (!text || number) {
		write_number(writer, number);
		return;
	}
	write_number(writer, 1);
	g_byte_array_append(writer->bytes, (const uint8_t *)text, (guint)strlen(text) + 1);
	g_hash_table_insert(writer->string_numbers, (char *)text,
			    GSIZE_TO_POINTER(g_hash_table_size(writer->string_numbers) + 2));
}

static void write_places(struct names_writer *writer, const struct code_place *places, size_t count)
{
	struct symbol_match found;
	uint64_t start = 0;

	write_number(writer, count);
	for (size_t i = 0; i < count; i++) {
		binary_find(places[i].binary, places[i].offset, places[i].moment, LOOKUP_SOURCE,
			    &found);
		write_number(writer, places[i].offset - (i ? places[i - 1].offset : 0));
		write_number(writer, places[i].moment);
		write_number(writer, found.address - places[i].offset);
		write_string(writer, found.name);
		write_number(writer, found.size);
		if (found.size) {
			write_number(writer, found.start - start);
			start = found.start;
		}
		write_number(writer, found.frame_count);
		for (uint32_t j = 0; j < found.frame_count; j++) {
			write_string(writer, found.frames[j].function);
			write_string(writer, found.frames[j].file);
			write_number(writer, found.frames[j].line);
		}
	}
}

static bool all_have_names(const struct code_place *places, size_t count)
{
	struct symbol_match found;

	for (size_t i = 0; i < count; i++) {
		binary_find(places[i].binary, places[i].offset, places[i].moment, LOOKUP_FUNCTION,
			    &found);
		if (!found.name)
			return false;
	}
	return true;
}

static void write_binary(struct names_writer *writer, const struct code_place *places, size_t count)
{
	struct binary *binary = places->binary;
	enum name_detail detail = binary_detail(binary, LOOKUP_SOURCE);
	struct binary_id id = binary_build_id(binary);

	write_string(writer, binary->key);
	write_number(writer, id.size);
	g_byte_array_append(writer->bytes, id.bytes, id.size);
	write_number(writer, detail);
	write_string(writer, all_have_names(places, count) ? NULL : binary_why_unnamed(binary));
	write_places(writer, places, count);
}

static int compare_places(const void *left, const void *right)
{
	const struct code_place *a = left, *b = right;

	return COMPARE(a->binary->index, b->binary->index) ?:
		       COMPARE(a->offset, b->offset)	   ?:
							     COMPARE(a->moment, b->moment);
}

static GBytes *pack(const GByteArray *payload)
{
	uint32_t version = STORED_VERSION;
	size_t room = ZSTD_compressBound(payload->len);
	char *bytes = g_malloc(sizeof(version) + room);
	size_t size = ZSTD_compress(mempcpy(bytes, &version, sizeof(version)), room, payload->data,
				    payload->len, COMPRESSION_LEVEL);

	g_assert(!ZSTD_isError(size));
	return g_bytes_new_take(bytes, sizeof(version) + size);
}

GBytes *name_store_encode(struct name_store *store)
{
	size_t count = store->places.count;
	g_autofree struct code_place *places =
		g_memdup2(store->places.items, count * sizeof(*places));
	g_autoptr(GByteArray) payload = g_byte_array_new();
	g_autoptr(GHashTable) string_numbers = g_hash_table_new(g_str_hash, g_str_equal);
	struct names_writer writer = { payload, string_numbers };

	if (count)
		qsort(places, count, sizeof(*places), compare_places);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && places[end].binary == places[first].binary)
			end++;
		write_binary(&writer, places + first, end - first);
	}
	return pack(payload);
}
