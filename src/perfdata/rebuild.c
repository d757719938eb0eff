#include "perfdata/rebuild.h"

#include <zstd.h>

#include "base/progress.h"
#include "perfdata/framing.h"
#include "perfdata/growth.h"
#include "perfdata/spool.h"

enum {
	UNPACK_BUFFER_SIZE = 1 << 20,
	RECORDS_TO_RESUME = 3, // After a broken stretch, so many in a row are no coincidence.
};

struct rebuild {
	FILE *out;
	struct rebuild_report *report;
	ZSTD_DCtx *zstd;
	bool stream_broken;
	ZSTD_outBuffer unpacked; // Starts with the part of a record that the last block left.
	uint64_t packed_total, unpacked_total;
	bool past_limit;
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

static void write_padded(FILE *out, const void *bytes, size_t size)
{
	static const uint8_t zeros[8];
	fwrite_unlocked(bytes, 1, size, out);
	fwrite_unlocked(zeros, 1, -size % 8, out);
}

static void write_aligned(struct rebuild *rebuild, const uint8_t *bytes,
			  const struct record_frame *frame)
{
	struct perf_event_header header = frame->header;
	size_t done = sizeof(header);
	uint64_t padded_payload = (frame->payload_size + 7) / 8 * 8;
	bool short_length = header.type == RECORD_TRACING_DATA;

	// Padding must not overflow a size, nor complete a length field that the record lacked.
	if (header.size > RECORD_MAX_SIZE || (short_length && padded_payload > UINT32_MAX) ||
	    ((short_length || header.type == RECORD_AUXTRACE) &&
	     header.size < (short_length ? 12 : 16))) {
		rebuild->report->skipped_bytes += header.size + frame->payload_size;
		return;
	}
	// Some sections are told from their older forms by their size, so ours must not count.
	if (header.type == RECORD_FEATURE)
		header.misc = -header.size & 7;
	header.size = (header.size + 7) / 8 * 8;
	fwrite_unlocked(&header, sizeof(header), 1, rebuild->out);
	if (frame->payload_size) {
		fwrite_unlocked(&padded_payload, sizeof(padded_payload), 1, rebuild->out);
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
		fwrite_unlocked(bytes + written, 1, at - written, rebuild->out);
		if (frame.state == FRAME_CUT && plain)
			break;
		if (frame.state == FRAME_WHOLE && plain) {
			write_aligned(rebuild, bytes + at, &frame);
			at += frame.header.size;
		} else { // No tool nests compression, or compresses a payload.
			size_t distance = distance_to_records(bytes + at, size - at);
			rebuild->report->skipped_bytes += distance;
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
	rebuild->report->skipped_bytes += rebuild->unpacked.pos;
	rebuild->unpacked.pos = 0;
	rebuild->stream_broken = true;
	ZSTD_DCtx_reset(rebuild->zstd, ZSTD_reset_session_only);
}

static void unpack(struct rebuild *rebuild, const uint8_t *bytes, size_t size)
{
	static const uint32_t magic = ZSTD_MAGICNUMBER;
	ZSTD_inBuffer in = { bytes, size, 0 };
	bool buffer_filled = false;

	if (size >= sizeof(magic) && memcmp(bytes, &magic, sizeof(magic)) == 0)
		rebuild->stream_broken = false;
	rebuild->packed_total += size;
	while (!rebuild->stream_broken && !rebuild->past_limit &&
	       (in.pos < in.size || buffer_filled)) {
		size_t before = rebuild->unpacked.pos;
		bool failed =
			ZSTD_isError(ZSTD_decompressStream(rebuild->zstd, &rebuild->unpacked, &in));

		buffer_filled = rebuild->unpacked.pos == rebuild->unpacked.size;
		rebuild->unpacked_total += rebuild->unpacked.pos - before;
		rebuild->past_limit = growth_exceeds(LIMIT_OF_UNPACKING, rebuild->packed_total,
						     rebuild->unpacked_total);
		drain_unpacked(rebuild);
		if (failed)
			break_stream(rebuild);
	}
	rebuild->report->skipped_bytes += in.size - in.pos;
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
	rebuild->report->compressed = true;
	unpack(rebuild, bytes + start, MIN(size, end - start));
}

static void rebuild_part(struct rebuild *rebuild, const uint8_t *bytes, size_t left)
{
	AUTO(progress_end) struct progress progress = progress_start("Unpacking", left);

	while (left && !rebuild->past_limit && !ferror_unlocked(rebuild->out)) {
		struct record_frame frame = frame_at(bytes, left);
		size_t step = frame.state == FRAME_WHOLE ? frame.header.size + frame.payload_size :
							   distance_to_records(bytes, left);
		bool cut = frame.state == FRAME_CUT && step == left;

		if (frame_is_compressed(&frame) && (frame.state == FRAME_WHOLE || cut))
			unpack_record(rebuild, bytes, left, &frame.header);
		else if (frame.state == FRAME_WHOLE)
			write_aligned(rebuild, bytes, &frame);
		else if (!cut)
			rebuild->report->skipped_bytes += step;
		rebuild->report->cut |= cut;
		if (frame_is_compressed(&frame))
			progress_update(&progress, progress.total - left);
		bytes += step;
		left -= step;
	}
	rebuild->report->cut |= rebuild->unpacked.pos != 0;
	rebuild->unpacked.pos = 0;
	rebuild->stream_broken = false;
	ZSTD_DCtx_reset(rebuild->zstd, ZSTD_reset_session_only);
}

struct error *rebuild_image(GPtrArray *parts, struct rebuild_report *report, GBytes **ret)
{
	g_autofree uint8_t *buffer = g_malloc(UNPACK_BUFFER_SIZE);
	struct rebuild rebuild = { .report = report,
				   .unpacked = { buffer, UNPACK_BUFFER_SIZE, 0 } };
	struct error *err = spool_create(&rebuild.out);

	if (err)
		return err;
	rebuild.zstd = ZSTD_createDCtx();
	for (size_t i = 0; i < parts->len; i++)
		rebuild_part(&rebuild, g_bytes_get_data(parts->pdata[i], NULL),
			     g_bytes_get_size(parts->pdata[i]));
	ZSTD_freeDCtx(rebuild.zstd);
	if (!rebuild.past_limit)
		return spool_finish(rebuild.out, ret);
	fclose(rebuild.out);
	return growth_error(LIMIT_OF_UNPACKING);
}

bool rebuild_finds_only_a_cut(const uint8_t *bytes, size_t size)
{
	struct record_frame frame = frame_at(bytes, size);
	return frame.state == FRAME_CUT && !frame_is_compressed(&frame) &&
	       distance_to_records(bytes, size) == size;
}
