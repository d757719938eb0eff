#include "perfdata/writer.h"

#include <errno.h>
#include <unistd.h>
#include <zstd.h>

#include "base/io.h"
#include "perfdata/append.h"
#include "perfdata/description.h"
#include "perfdata/framing.h"

enum {
	FLUSH_SIZE = 1 << 20,
	// perf unpacks each record into a buffer of the size that we announce.
	PACK_SIZE = 512 << 10,
	PACK_BUFFER_SIZE = PACK_SIZE + 4 * RECORD_MAX_SIZE,
	COMPRESSION_ZSTD = 1,
};

struct writer {
	int fd;
	bool pipe;
	char *path;
	struct features features;
	struct file_header header;
	uint64_t size;
	GByteArray *ready;  // As it goes into the file.
	GByteArray *packed; // Waits for compression.
	ZSTD_CCtx *zstd;
	int failure; // The errno of the first write that failed.
};

static struct error *writer_status(const struct writer *writer)
{
	if (!writer->failure)
		return NULL;

	struct error *err = error_os(writer->failure, "cannot write %s", writer->path);
	if (writer->failure == ENOSPC || writer->failure == EDQUOT || writer->failure == EFBIG)
		return error_advise(err, "make room, or write elsewhere with -o");
	return err;
}

// Returns how many bytes went out.
static size_t write_out(struct writer *writer, const uint8_t *bytes, size_t size)
{
	size_t done = 0;

	while (done < size && !writer->failure) {
		ssize_t written = TEMP_FAILURE_RETRY(write(writer->fd, bytes + done, size - done));
		if (written > 0)
			done += (size_t)written;
		else
			writer->failure = written ? errno : ENOSPC;
	}
	writer->size += done;
	return done;
}

// Overwriting needs no new space, so this works on a full disk too.
static void update_header(struct writer *writer)
{
	if (!writer->pipe && pwrite(writer->fd, &writer->header, sizeof(writer->header), 0) < 0 &&
	    !writer->failure)
		writer->failure = errno;
}

static size_t size_of_whole_records(const uint8_t *bytes, size_t size)
{
	size_t whole = 0;

	for (struct record_frame frame;
	     (frame = frame_at(bytes + whole, size - whole)).state == FRAME_WHOLE;)
		whole += frame.header.size + frame.payload_size;
	return whole;
}

static void write_records(struct writer *writer, const uint8_t *records, size_t size)
{
	if (!size)
		return;

	size_t done = write_out(writer, records, size);
	writer->header.data.size += done == size ? size : size_of_whole_records(records, done);
	update_header(writer);
}

static void flush_ready(struct writer *writer)
{
	write_records(writer, writer->ready->data, writer->ready->len);
	g_byte_array_set_size(writer->ready, 0);
}

// One zstd stream runs through all compressed records, flushed so that each batch reads whole.
static void compress_waiting(struct writer *writer)
{
	ZSTD_inBuffer in = { writer->packed->data, writer->packed->len, 0 };
	GByteArray *ready = writer->ready;

	for (size_t left = in.size; left && !writer->failure;) {
		struct perf_event_header header = { .type = RECORD_COMPRESSED };
		size_t begin = ready->len;

		g_byte_array_set_size(ready, (guint)begin + RECORD_MAX_SIZE);
		ZSTD_outBuffer out = { ready->data + begin, RECORD_MAX_SIZE, sizeof(header) };
		left = ZSTD_compressStream2(writer->zstd, &out, &in, ZSTD_e_flush);
		if (ZSTD_isError(left))
			writer->failure = ENOMEM;
		header.size = (uint16_t)out.pos;
		memcpy(out.dst, &header, sizeof(header));
		g_byte_array_set_size(ready, (guint)(begin + out.pos));
	}
	g_byte_array_set_size(writer->packed, 0);
}

static void queue_plain(struct writer *writer, const void *records, size_t size)
{
	compress_waiting(writer);
	if (size < FLUSH_SIZE) {
		append_bytes(writer->ready, records, size);
	} else {
		flush_ready(writer);
		write_records(writer, records, size);
	}
}

static void queue_compressed(struct writer *writer, const void *records, size_t size)
{
	FOR_EACH_RECORD(record, records, size) {
		// Other readers look for the tool's records outside the stream.
		if (record->type >= RECORD_FIRST_OF_TOOL && !note_kind_name(record))
			queue_plain(writer, record, record->size + record_payload_size(record));
		else
			append_bytes(writer->packed, record, record->size);
		if (writer->packed->len >= PACK_SIZE)
			compress_waiting(writer);
	}
}

struct error *writer_write(struct writer *writer, const void *records, size_t size)
{
	if (writer->zstd)
		queue_compressed(writer, records, size);
	else
		queue_plain(writer, records, size);
	if (writer->ready->len >= FLUSH_SIZE)
		flush_ready(writer);
	return writer_status(writer);
}

static void queue_marker(struct writer *writer, uint32_t type)
{
	struct perf_event_header marker = { .type = type, .size = sizeof(marker) };
	queue_plain(writer, &marker, sizeof(marker));
}

struct error *writer_end_preamble(struct writer *writer)
{
	queue_marker(writer, RECORD_FINISHED_INIT);
	return writer_commit(writer, false);
}

struct error *writer_commit(struct writer *writer, bool ordered)
{
	if (ordered)
		queue_marker(writer, RECORD_FINISHED_ROUND);
	compress_waiting(writer);
	flush_ready(writer);
	return writer_status(writer);
}

static void append_file_start(struct writer *writer, GByteArray *out,
			      const struct writer_options *options)
{
	uint32_t attr_size = description_attr_size(options->events, options->event_count);
	const struct recorded_event *end = options->events + options->event_count;
	struct file_header *header = &writer->header;
	struct file_section ids = { .offset = sizeof(*header) };
	struct early_features early = { EARLY_FEATURES_MAGIC, { { 0 } } };

	*header = (struct file_header){ { FILE_MAGIC, sizeof(*header) },
					.attr_stride = attr_size + sizeof(ids) };
	append_zeros(out, sizeof(*header));
	for (const struct recorded_event *event = options->events; event < end; event++)
		append_bytes(out, event->ids, event->id_count * sizeof(*event->ids));
	header->attrs =
		(struct file_section){ out->len, options->event_count * header->attr_stride };
	for (const struct recorded_event *event = options->events; event < end; event++) {
		ids = (struct file_section){ ids.offset + ids.size,
					     event->id_count * sizeof(*event->ids) };
		description_append_attr(out, event, attr_size);
		append_bytes(out, &ids, sizeof(ids));
	}

	size_t early_offset = out->len;
	append_zeros(out, sizeof(early));
	early.features = feature_table_append(out, 0, &writer->features);
	memcpy(out->data + early_offset, &early, sizeof(early));
	append_padding(out, 0, 8);
	header->data.offset = out->len;
	memcpy(out->data, header, sizeof(*header));
}

static struct error *write_start(struct writer *writer, const struct writer_options *options)
{
	g_autoptr(GByteArray) out = g_byte_array_new();

	if (writer->pipe) {
		struct pipe_header header = { FILE_MAGIC, sizeof(header) };
		append_bytes(out, &header, sizeof(header));

		struct error *err = description_append_event_records(out, options->events,
								     options->event_count);
		if (err)
			return err;
		description_append_feature_records(out, &writer->features);
	} else {
		append_file_start(writer, out, options);
	}
	write_out(writer, out->data, out->len);
	return writer_status(writer);
}

static void set_features(struct writer *writer, const struct writer_options *options)
{
	struct feature_compression compression = { 0, COMPRESSION_ZSTD,
						   (uint32_t)options->compression_level, 0,
						   PACK_BUFFER_SIZE };

	if (options->features)
		features_merge(&writer->features, options->features);
	description_set_features(&writer->features, options->events, options->event_count);
	// Where the features come from another file, these describe that file's bytes.
	features_take(&writer->features, FEATURE_DIR_FORMAT, NULL);
	features_take(&writer->features, FEATURE_AUXTRACE, NULL);
	features_take(&writer->features, FEATURE_COMPRESSED,
		      writer->zstd ? g_bytes_new(&compression, sizeof(compression)) : NULL);
}

struct error *writer_create(int fd, bool pipe, const struct writer_options *options,
			    struct writer **ret)
{
	struct writer *writer = g_new(struct writer, 1);

	*writer = (struct writer){
		.fd = fd,
		.pipe = pipe,
		.path = g_strdup(g_str_equal(options->path, "-") ? "standard output" :
								   options->path),
		.ready = g_byte_array_new(),
		.packed = g_byte_array_new(),
		.zstd = options->compression_level ? ZSTD_createCCtx() : NULL,
	};
	if (writer->zstd)
		ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_compressionLevel,
				       options->compression_level);
	set_features(writer, options);

	struct error *err = write_start(writer, options);
	if (err)
		writer_destroy(writer);
	else
		*ret = writer;
	return err;
}

static void finish_pipe(struct writer *writer, const struct features *features, GBytes *trailer)
{
	if (features)
		description_append_feature_records(writer->ready, features);
	if (trailer)
		note_encode_trailer(writer->ready, trailer);
	flush_ready(writer);
}

static void finish_file(struct writer *writer, const struct features *features, GBytes *trailer)
{
	g_autoptr(GByteArray) out = g_byte_array_new();

	if (features)
		features_merge(&writer->features, features);

	struct feature_bitmap bitmap = feature_table_append(out, writer->size, &writer->features);
	if (trailer)
		trailer_append(out, writer->size, trailer);
	if (write_out(writer, out->data, out->len) == out->len) {
		writer->header.features = bitmap;
		update_header(writer);
	}
}

struct error *writer_finish(struct writer *writer, const struct features *features, GBytes *trailer)
{
	// The last round's end also keeps the data's size from being 0, the sign of a crash.
	struct error *err = writer_commit(writer, true);

	if (err)
		return err;
	(writer->pipe ? finish_pipe : finish_file)(writer, features, trailer);
	return writer_status(writer);
}

uint64_t writer_size(const struct writer *writer)
{
	return writer->size;
}

void writer_destroy(struct writer *writer)
{
	if (!writer)
		return;
	ZSTD_freeCCtx(writer->zstd);
	g_byte_array_unref(writer->ready);
	g_byte_array_unref(writer->packed);
	features_clear(&writer->features);
	g_free(writer->path);
	g_free(writer);
}
