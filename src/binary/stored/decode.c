#include <zstd.h>

#include "base/cursor.h"
#include "binary/stored/stored.h"

// Real names shrink about five times. The limit keeps a small file from claiming much memory.
enum {
	MAX_EXPANSION = 256,
	ALWAYS_ALLOWED_SIZE = 1 << 20
};

struct stored_names {
	void *payload; // The strings point into it.
	GHashTable *by_key;
};

struct names_reader {
	struct cursor rest;
	VEC(const char *) strings;
	bool damaged; // Once set, every read gives zero.
};

static uint64_t read_number(struct names_reader *reader)
{
	uint64_t value = 0;

	if (!reader->damaged && !cursor_leb128(&reader->rest, &value))
		reader->damaged = true;
	return value;
}

static uint64_t read_at_most(struct names_reader *reader, uint64_t limit)
{
	uint64_t value = read_number(reader);

	reader->damaged |= value > limit;
	return reader->damaged ? 0 : value;
}

// 0 is none, 1 is a new string that follows, and n is the string that was new as number n - 2.
static const char *read_string(struct names_reader *reader)
{
	uint64_t number = read_at_most(reader, reader->strings.count + 1);
	const char *text = NULL;

	if (number != 1)
		return number ? reader->strings.items[number - 2] : NULL;
	if (cursor_string(&reader->rest, &text))
		vec_push(&reader->strings, text);
	else
		reader->damaged = true;
	return text;
}

static void read_place(struct names_reader *reader, struct stored_binary *binary)
{
	struct stored_place before =
		binary->places.count ? *vec_last(&binary->places) : (struct stored_place){ 0 };
	struct stored_place place = { .first_frame = (uint32_t)binary->frames.count };

	place.offset = before.offset + read_at_most(reader, UINT64_MAX - before.offset);
	place.moment = read_number(reader);
	place.address = place.offset + read_number(reader);
	place.name = read_string(reader);
	place.size = read_number(reader);
	place.start = place.size ? before.start + read_number(reader) : before.start;
	place.frame_count = (uint32_t)read_at_most(reader, MATCH_MAX_FRAMES);
	for (uint32_t i = 0; i < place.frame_count; i++) {
		struct source_frame frame = { .function = read_string(reader) };

		frame.file = read_string(reader);
		frame.line = (uint32_t)read_at_most(reader, UINT32_MAX);
		vec_push(&binary->frames, frame);
	}
	binary->varies |= place.moment != 0;
	vec_push(&binary->places, place);
}

static void read_binary(struct names_reader *reader, GHashTable *by_key)
{
	struct stored_binary *binary = g_new0(struct stored_binary, 1);
	const char *key = read_string(reader);

	g_hash_table_replace(by_key, (char *)(key ?: ""), binary);
	binary->build_id.size = (uint8_t)read_at_most(reader, BUILD_ID_MAX_SIZE);
	reader->damaged |=
		!cursor_copy(&reader->rest, binary->build_id.size, binary->build_id.bytes);
	binary->detail = (enum name_detail)read_at_most(reader, DETAIL_SOURCE);
	binary->why_unnamed = read_string(reader);
	for (uint64_t count = read_number(reader); count && !reader->damaged; count--)
		read_place(reader, binary);
}

static void free_binary(void *item)
{
	struct stored_binary *binary = item;

	vec_free(&binary->places);
	vec_free(&binary->frames);
	g_free(binary);
}

static struct error *damage(void)
{
	return error_advise(error_new("the names stored in the recording are damaged"),
			    "names now come from the files on this machine, where they match");
}

struct error *stored_names_decode(const void *bytes, size_t size, struct stored_names **ret)
{
	struct cursor packed = cursor_of(bytes, size);
	uint32_t version = 0;

	if (!cursor_u32(&packed, &version))
		return damage();
	if (version != STORED_VERSION)
		return error_advise(
			error_new("the recording stores its names in format %u, and this "
				  "cleanperf reads format %d",
				  version, STORED_VERSION),
			"use a newer cleanperf");

	uint64_t payload_size = ZSTD_getFrameContentSize(packed.pos, cursor_left(&packed));
	if (payload_size > MIN(MAX(size * MAX_EXPANSION, ALWAYS_ALLOWED_SIZE), STORED_MAX_SIZE))
		return damage();

	struct stored_names *names = g_new0(struct stored_names, 1);
	names->payload = g_malloc(payload_size);
	names->by_key = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_binary);

	struct names_reader reader = {
		.rest = cursor_of(names->payload, payload_size),
		.damaged = ZSTD_decompress(names->payload, payload_size, packed.pos,
					   cursor_left(&packed)) != payload_size,
	};
	while (!reader.damaged && cursor_left(&reader.rest))
		read_binary(&reader, names->by_key);
	vec_free(&reader.strings);
	if (reader.damaged) {
		stored_names_destroy(names);
		return damage();
	}
	*ret = names;
	return NULL;
}

void stored_names_destroy(struct stored_names *names)
{
	if (!names)
		return;
	g_hash_table_unref(names->by_key);
	g_free(names->payload);
	g_free(names);
}

const struct stored_binary *stored_names_find(const struct stored_names *names, const char *key)
{
	return names ? g_hash_table_lookup(names->by_key, key) : NULL;
}
