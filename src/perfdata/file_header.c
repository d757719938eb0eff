#include "perfdata/file_header.h"

#include <inttypes.h>

#include "perfdata/description.h"

static void read_early_features(struct recording *recording, GBytes *file,
				const struct file_header *header)
{
	uint64_t offset = header->attrs.offset + header->attrs.size;
	struct early_features early;

	if (file_copy_out(file, offset, &early, sizeof(early)) &&
	    memcmp(early.magic, EARLY_FEATURES_MAGIC, MAGIC_SIZE) == 0)
		feature_table_read(file, offset + sizeof(early), &early.features,
				   &recording->features);
}

// Reads what lies around the records, and leaves those at hand.
static void read_sections(struct recording *recording, struct input *input,
			  const struct file_header *header)
{
	GBytes *file = input->bytes;
	static const struct feature_bitmap none;
	struct file_section data = header->data;
	size_t start = MIN(data.offset, g_bytes_get_size(file));
	size_t left = g_bytes_get_size(file) - start;
	bool trailer_damaged;

	read_early_features(recording, file, header);
	recording->trailer = trailer_read(file, &trailer_damaged);
	// perf fills in the size last, and we fill in the bitmap last.
	if (!data.size || memcmp(&header->features, &none, sizeof(none)) == 0)
		recording_note_damage(recording, "its recorder did not finish it");
	if (data.size > left)
		recording_note_damage(
			recording, "it is cut short: %zu of %" PRIu64 " bytes of records are there",
			left, data.size);
	if (!data.size || data.size > left) {
		input_narrow(input, start, left);
		return;
	}

	if (!feature_table_read(file, start + data.size, &header->features, &recording->features))
		recording_note_damage(recording,
				      "the description that follows its records is cut or damaged");
	if (trailer_damaged)
		recording_note_damage(recording, "its stored names are damaged");
	input_narrow(input, start, data.size);
}

struct error *file_header_read(struct recording *recording, struct input *input)
{
	struct file_header header = { 0 };
	// Something endless that is no recording is refused at once.
	struct error *err = input_want(input, sizeof(header.start)) ?:
				    input_check_magic(input_data(input), input_left(input));

	if (err)
		return err;
	recording->storage.pipe =
		file_copy_out(input->bytes, 0, &header.start, sizeof(header.start)) &&
		header.start.size == sizeof(header.start);
	if (recording->storage.pipe) {
		input->used = sizeof(header.start);
		return NULL;
	}
	// A file's description comes last.
	if ((err = input_want_all(input)))
		return err;
	if (!file_copy_out(input->bytes, 0, &header, sizeof(header)))
		return error_new("it ends inside its header, after %zu bytes", input_left(input));
	if ((err = description_read_attrs(recording, input->bytes, &header)))
		return err;
	recording->storage.data_offset = header.data.offset;
	recording->storage.data_size = header.data.size;
	read_sections(recording, input, &header);
	return NULL;
}
