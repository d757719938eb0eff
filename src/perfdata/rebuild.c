#include "perfdata/rebuild.h"

#include "perfdata/append.h"
#include "perfdata/framing.h"
#include "perfdata/growth.h"

enum {
	UNPACK_BUFFER_SIZE = 256 << 10,
	RECORDS_TO_RESUME = 3, // After a broken stretch, so many in a row are no coincidence.
	LARGEST_PAYLOAD = 1 << 30,
};

static bool records_resume_at(const uint8_t *bytes, size_t left)
{
	for (int seen = 0; seen < RECORDS_TO_RESUME; seen++) {
		struct record_frame frame = frame_at(bytes, left);

		if (seen && left < sizeof(frame.header))
			return true;
		if (frame.state == FRAME_BROKEN || !record_type_name(frame.header.type))
			return false;
		if (frame.state == FRAME_CUT)
			return seen;
		bytes += frame.header.size + frame.payload_size;
		left -= frame.header.size + frame.payload_size;
	}
	return true;
}

// How far it is to the next place where records start, or `left`.
static size_t distance_to_records(const uint8_t *bytes, size_t left)
{
	size_t distance = 1;
	while (distance < left && !records_resume_at(bytes + distance, left - distance))
		distance++;
	return distance;
}

static void write_padded(GByteArray *out, const void *bytes, size_t size)
{
	append_bytes(out, bytes, size);
	append_zeros(out, -size % 8);
}

static void write_aligned(struct rebuild *rebuild, const uint8_t *bytes,
			  const struct record_frame *frame)
{
	struct perf_event_header header = frame->header;
	size_t done = sizeof(header);
	uint64_t padded_payload = (frame->payload_size + 7) / 8 * 8;
	bool short_length = header.type == RECORD_TRACING_DATA;

	// Padding must not overflow a size, nor complete a length field that the record lacked.
	if (header.size > RECORD_MAX_SIZE || padded_payload > LARGEST_PAYLOAD ||
	    ((short_length || header.type == RECORD_AUXTRACE) &&
	     header.size < (short_length ? 12 : 16))) {
		rebuild->skipped_bytes += header.size + frame->payload_size;
		return;
	}
	// Some sections are told from their older forms by their size, so ours must not count.
	if (header.type == RECORD_FEATURE)
		header.misc = -header.size & 7;
	header.size = (header.size + 7) / 8 * 8;
	append_bytes(rebuild->out, &header, sizeof(header));
	if (frame->payload_size) {
		append_bytes(rebuild->out, &padded_payload, sizeof(padded_payload));
		done = MIN(done + sizeof(padded_payload), frame->header.size);
	}
	write_padded(rebuild->out, bytes + done, frame->header.size - done);
	write_padded(rebuild->out, bytes + frame->header.size, frame->payload_size);
}

// Writes the whole records among the unpacked bytes, and keeps the start of the next.
static void drain_unpacked(struct rebuild *rebuild)
{
	uint8_t *bytes = rebuild->unpacked.dst;
	size_t size = rebuild->unpacked.pos, at = 0, written = 0;

	for (;;) {
		struct record_frame frame = frame_at(bytes + at, size - at);
		bool plain = !frame.payload_size && !frame_is_compressed(&frame);

		if (frame.state == FRAME_WHOLE && plain && frame.header.size % 8 == 0) {
			at += frame.header.size;
			continue;
		}
		append_bytes(rebuild->out, bytes + written, at - written);
		if (frame.state == FRAME_CUT && plain)
			break;
		if (frame.state == FRAME_WHOLE && plain) {
			write_aligned(rebuild, bytes + at, &frame);
			at += frame.header.size;
		} else { // No tool nests compression, or compresses a payload.
			size_t distance = distance_to_records(bytes + at, size - at);
			rebuild->skipped_bytes += distance;
			at += distance;
		}
		written = at;
	}
	memmove(bytes, bytes + at, size - at);
	rebuild->unpacked.pos = size - at;
}

// A stream cannot be taken up in the middle: only a new frame helps.
static void break_stream(struct rebuild *rebuild)
{
	rebuild->skipped_bytes += rebuild->unpacked.pos;
	rebuild->unpacked.pos = 0;
	rebuild->stream_broken = true;
	ZSTD_DCtx_reset(rebuild->zstd, ZSTD_reset_session_only);
}

// One buffer's worth, since a record can unpack to gigabytes.
static void unpack(struct rebuild *rebuild, const uint8_t *bytes, size_t size)
{
	static const uint32_t magic = ZSTD_MAGICNUMBER;
	ZSTD_inBuffer in = { bytes, size, rebuild->is_unpacking ? rebuild->packed_used : 0 };
	size_t before = rebuild->unpacked.pos;
	bool buffer_filled = false;

	if (!rebuild->zstd) {
		rebuild->zstd = ZSTD_createDCtx();
		rebuild->unpacked =
			(ZSTD_outBuffer){ g_malloc(UNPACK_BUFFER_SIZE), UNPACK_BUFFER_SIZE };
	}
	if (!rebuild->is_unpacking) {
		rebuild->stream_broken &=
			size < sizeof(magic) || memcmp(bytes, &magic, sizeof(magic)) != 0;
		rebuild->packed_total += size;
	}
	if (!rebuild->stream_broken) {
		bool failed =
			ZSTD_isError(ZSTD_decompressStream(rebuild->zstd, &rebuild->unpacked, &in));

		buffer_filled = rebuild->unpacked.pos == rebuild->unpacked.size;
		rebuild->unpacked_total += rebuild->unpacked.pos - before;
		drain_unpacked(rebuild);
		if (failed)
			break_stream(rebuild);
	}
	rebuild->is_unpacking = !rebuild->stream_broken && (in.pos < in.size || buffer_filled);
	rebuild->packed_used = in.pos;
	if (!rebuild->is_unpacking)
		rebuild->skipped_bytes += in.size - in.pos;
}

// Also takes a record that is cut short: its whole blocks still unpack.
static void unpack_record(struct rebuild *rebuild, const uint8_t *bytes, size_t left,
			  const struct perf_event_header *header)
{
	size_t start = sizeof(*header), end = MIN(left, header->size);
	uint64_t size = UINT64_MAX;

	if (header->type ==
	    RECORD_COMPRESSED2) { // This kind is padded, so it says how much is data.
		if (end < start + sizeof(size))
			return;
		memcpy(&size, bytes + start, sizeof(size));
		start += sizeof(size);
	}
	rebuild->compressed = true;
	unpack(rebuild, bytes + start, MIN(size, end - start));
}

// Returns how many bytes it is done with.
static size_t rebuild_record(struct rebuild *rebuild, const uint8_t *bytes, size_t left,
			     const struct record_frame *frame)
{
	size_t step = frame->state == FRAME_WHOLE ? frame->header.size + frame->payload_size :
						    distance_to_records(bytes, left);
	bool cut = frame->state == FRAME_CUT && step == left;

	if (frame_is_compressed(frame) && (frame->state == FRAME_WHOLE || cut))
		unpack_record(rebuild, bytes, left, &frame->header);
	else if (frame->state == FRAME_WHOLE)
		write_aligned(rebuild, bytes, frame);
	else if (!cut)
		rebuild->skipped_bytes += step;
	rebuild->cut |= cut;
	return rebuild->is_unpacking ? 0 : step;
}

struct error *rebuild_some(struct rebuild *rebuild, struct input *input, GBytes **ret)
{
	rebuild->out = g_byte_array_new();
	while (input_left(input) && rebuild->out->len < UNPACK_BUFFER_SIZE / 2 &&
	       !growth_exceeds(LIMIT_OF_UNPACKING, rebuild->packed_total,
			       rebuild->unpacked_total)) {
		struct record_frame frame = frame_at(input_data(input), input_left(input));

		if (frame.state != FRAME_WHOLE && input->is_arriving)
			break;
		input->used +=
			rebuild_record(rebuild, input_data(input), input_left(input), &frame);
	}
	size_t size = rebuild->out->len;

	// The array has up to twice the room that it needs.
	*ret = g_bytes_new_take(g_realloc(g_byte_array_free(TAKE(rebuild->out), false), size),
				size);
	return growth_exceeds(LIMIT_OF_UNPACKING, rebuild->packed_total, rebuild->unpacked_total) ?
		       growth_error(LIMIT_OF_UNPACKING) :
		       NULL;
}

void rebuild_end_part(struct rebuild *rebuild)
{
	rebuild->cut |= rebuild->unpacked.pos != 0;
	rebuild->unpacked.pos = 0;
	rebuild->stream_broken = false;
	if (rebuild->zstd)
		ZSTD_DCtx_reset(rebuild->zstd, ZSTD_reset_session_only);
}

void rebuild_clear(struct rebuild *rebuild)
{
	ZSTD_freeDCtx(rebuild->zstd);
	g_free(rebuild->unpacked.dst);
}
