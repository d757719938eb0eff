#include "perfdata/layout.h"

#include "base/cursor.h"

#include <xxhash.h>

#include "base/macros.h"
#include "perfdata/append.h"

// NULL if the section is not all there.
static GBytes *file_section_bytes(GBytes *file, struct file_section section)
{
	size_t size = g_bytes_get_size(file);
	if (section.offset > size || section.size > size - section.offset)
		return NULL;
	return g_bytes_new_from_bytes(file, section.offset, section.size);
}

const void *file_array(GBytes *file, uint64_t offset, uint64_t count, size_t item_size)
{
	struct cursor bytes = cursor_of_bytes(file);

	return cursor_skip(&bytes, offset) && count <= cursor_left(&bytes) / item_size ? bytes.pos :
											 NULL;
}

bool file_copy_out(GBytes *file, uint64_t offset, void *ret, size_t size)
{
	const void *bytes = file_array(file, offset, size, 1);
	if (bytes)
		memcpy(ret, bytes, size);
	return bytes;
}

bool feature_table_read(GBytes *file, uint64_t offset, const struct feature_bitmap *bitmap,
			struct features *features)
{
	bool whole = true;

	for (unsigned int feature = 0; feature < FEATURE_LIMIT; feature++) {
		struct file_section section;

		if (!(bitmap->words[feature / 64] >> feature % 64 & 1))
			continue;
		if (!file_copy_out(file, offset, &section, sizeof(section)))
			return false;
		offset += sizeof(section);

		GBytes *bytes = file_section_bytes(file, section);
		if (bytes)
			features_take(features, feature, bytes);
		else
			whole = false;
	}
	return whole;
}

struct feature_bitmap feature_table_append(GByteArray *out, uint64_t base,
					   const struct features *features)
{
	struct feature_bitmap bitmap = { 0 };
	size_t entry = out->len;

	for (unsigned int feature = 0; feature < FEATURE_LIMIT; feature++)
		if (features->sections[feature])
			append_zeros(out, sizeof(struct file_section));
	for (unsigned int feature = 0; feature < FEATURE_LIMIT; feature++) {
		GBytes *bytes = features->sections[feature];
		if (!bytes)
			continue;

		struct file_section section = { base + out->len, g_bytes_get_size(bytes) };
		memcpy(out->data + entry, &section, sizeof(section));
		entry += sizeof(section);
		append_bytes(out, g_bytes_get_data(bytes, NULL), section.size);
		bitmap.words[feature / 64] |= UINT64_C(1) << feature % 64;
	}
	return bitmap;
}

static uint64_t checksum(GBytes *bytes)
{
	return XXH3_64bits(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

GBytes *trailer_read(GBytes *file, bool *damaged)
{
	struct trailer_footer footer;

	*damaged = false;
	if (!file_copy_out(file, g_bytes_get_size(file) - sizeof(footer), &footer,
			   sizeof(footer)) ||
	    memcmp(footer.magic, TRAILER_MAGIC, MAGIC_SIZE) != 0)
		return NULL;

	g_autoptr(GBytes) trailer = file_section_bytes(file, footer.trailer);
	*damaged = !trailer || checksum(trailer) != footer.checksum;
	return *damaged ? NULL : TAKE(trailer);
}

void trailer_append(GByteArray *out, uint64_t base, GBytes *trailer)
{
	append_padding(out, 0, 8);

	struct trailer_footer footer = { { base + out->len, g_bytes_get_size(trailer) },
					 checksum(trailer),
					 TRAILER_MAGIC };
	append_bytes(out, g_bytes_get_data(trailer, NULL), footer.trailer.size);
	append_bytes(out, &footer, sizeof(footer));
}
