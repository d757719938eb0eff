#include "perfdata/notes.h"

#include "base/cursor.h"
#include "perfdata/append.h"
#include "perfdata/records.h"

#define NOTE_MAGIC "CLEANPRF"

enum note_kind {
	KIND_SETTINGS = 1,
	KIND_RUN,
	KIND_TALLIES,
	KIND_NOTICE,
	KIND_COUNTER,
	KIND_READS,
	KIND_TRAILER,
	KIND_COMMAND_LINE,
	KIND_LIMIT,
};

// A payload may grow at its end within a version; readers take the part that they know.
enum {
	NOTE_VERSION = 1
};

struct note_header {
	char magic[8];
	uint16_t kind, version;
	uint32_t size; // Of the payload, without padding.
};

enum {
	PAYLOAD_MAX_SIZE =
		RECORD_MAX_SIZE - sizeof(struct perf_event_header) - sizeof(struct note_header),
	TEXT_MAX_SIZE = 4096,
	NOTICES_MAX = 1000,
};

struct counter_body {
	double scale;
	uint64_t snapshot;
};

static void append_note(GByteArray *out, enum note_kind kind, const void *payload, size_t size)
{
	struct note_header header = { NOTE_MAGIC, kind, NOTE_VERSION, (uint32_t)size };
	size_t begin = record_begin(out, RECORD_FINISHED_INIT, 0);

	append_bytes(out, &header, sizeof(header));
	append_bytes(out, payload, size);
	record_end(out, begin);
}

// As many notes as it takes, each with whole items.
static void append_items(GByteArray *out, enum note_kind kind, const void *items, size_t count,
			 size_t item_size)
{
	size_t per_note = PAYLOAD_MAX_SIZE / item_size;
	for (size_t done = 0; done < count; done += per_note)
		append_note(out, kind, (const char *)items + done * item_size,
			    MIN(per_note, count - done) * item_size);
}

static void append_short_text(GByteArray *out, const char *text)
{
	append_bytes(out, text, text ? strnlen(text, TEXT_MAX_SIZE) : 0);
	append_zeros(out, 1);
}

void note_encode_settings(GByteArray *out, const struct note_settings *settings)
{
	append_note(out, KIND_SETTINGS, settings, sizeof(*settings));
}

void note_encode_run(GByteArray *out, const struct note_run *run)
{
	append_note(out, KIND_RUN, run, sizeof(*run));
}

void note_encode_tallies(GByteArray *out, size_t event, const struct note_tallies *tallies)
{
	struct {
		uint64_t event;
		struct note_tallies tallies;
	} payload = { event, *tallies };
	append_note(out, KIND_TALLIES, &payload, sizeof(payload));
}

void note_encode_notice(GByteArray *out, const char *text)
{
	g_autoptr(GByteArray) payload = g_byte_array_new();
	append_short_text(payload, text);
	append_note(out, KIND_NOTICE, payload->data, payload->len);
}

void note_encode_counter(GByteArray *out, const struct note_counter *counter)
{
	g_autoptr(GByteArray) payload = g_byte_array_new();
	struct counter_body body = { counter->scale, counter->snapshot };

	append_bytes(payload, &body, sizeof(body));
	append_short_text(payload, counter->name);
	append_short_text(payload, counter->unit);
	append_note(out, KIND_COUNTER, payload->data, payload->len);
}

void note_encode_reads(GByteArray *out, const struct note_read *reads, size_t count)
{
	append_items(out, KIND_READS, reads, count, sizeof(*reads));
}

void note_encode_trailer(GByteArray *out, GBytes *trailer)
{
	append_items(out, KIND_TRAILER, g_bytes_get_data(trailer, NULL), g_bytes_get_size(trailer),
		     1);
}

void note_encode_command_line(GByteArray *out, int32_t pid, const struct note_command_line *line)
{
	g_autoptr(GByteArray) payload = g_byte_array_new();
	const uint64_t words[] = { (uint32_t)pid, line->since };

	append_bytes(payload, words, sizeof(words));
	append_short_text(payload, line->text);
	append_note(out, KIND_COMMAND_LINE, payload->data, payload->len);
}

static void free_command_lines(void *item)
{
	command_line_list *lines = item;

	vec_for_each(line, lines)
		g_free(line->text);
	vec_free(lines);
	g_free(lines);
}

static bool apply_command_line(struct notes *notes, struct cursor payload)
{
	uint64_t pid, since;
	const char *text;

	if (!cursor_u64(&payload, &pid) || !cursor_u64(&payload, &since) ||
	    !cursor_string(&payload, &text))
		return false;
	command_line_list *lines =
		g_hash_table_lookup(notes->command_lines, GINT_TO_POINTER((int32_t)pid));

	if (!lines) {
		lines = g_new0(command_line_list, 1);
		g_hash_table_insert(notes->command_lines, GINT_TO_POINTER((int32_t)pid), lines);
	}
	while (lines->count && vec_last(lines)->since >= since)
		g_free(lines->items[--lines->count].text);
	vec_push(lines, (struct note_command_line){ since, g_strdup(text) });
	return true;
}

const char *notes_command_line(const struct notes *notes, int32_t pid, uint64_t time)
{
	const command_line_list *lines =
		g_hash_table_lookup(notes->command_lines, GINT_TO_POINTER(pid));
	const struct note_command_line *all = lines ? lines->items : NULL;
	size_t after = 0;

	for (size_t end = lines ? lines->count : 0; after < end;) {
		size_t middle = (after + end) / 2;

		if (all[middle].since <= time)
			after = middle + 1;
		else
			end = middle;
	}
	return after && *all[after - 1].text ? all[after - 1].text : NULL;
}

static bool apply_settings(struct notes *notes, struct cursor payload)
{
	notes->present = true;
	if (!cursor_copy(&payload, offsetof(struct note_settings, clock_timers), &notes->settings))
		return false;
	if (!cursor_u64(&payload, &notes->settings.clock_timers))
		notes->settings.clock_timers = 0;
	return true;
}

static bool apply_run(struct notes *notes, struct cursor payload)
{
	size_t size = cursor_left(&payload) < sizeof(notes->run) ?
			      offsetof(struct note_run, has_cpu_times) :
			      sizeof(notes->run);

	return cursor_copy(&payload, size, &notes->run);
}

static bool apply_tallies(struct notes *notes, struct cursor payload)
{
	uint64_t event;
	if (!cursor_u64(&payload, &event) || event >= notes->event_count)
		return false;
	uint64_t *counts = notes->tallies[event].counts;
	if (!cursor_copy(&payload, TALLY_KERNEL_SKIPPED * sizeof(*counts), counts))
		return false;
	for (enum tally tally = TALLY_KERNEL_SKIPPED; tally < TALLY_COUNT; tally++)
		if (!cursor_u64(&payload, &counts[tally]))
			counts[tally] = 0;
	return true;
}

static bool apply_notice(struct notes *notes, struct cursor payload)
{
	const char *text;
	if (notes->notices->len == NOTICES_MAX || !cursor_string(&payload, &text))
		return false;
	g_ptr_array_add(notes->notices, g_strdup(text));
	return true;
}

static bool apply_counter(struct notes *notes, struct cursor payload)
{
	struct counter_body body;
	const char *name, *unit;

	if (notes->counters.count > UINT16_MAX)
		return false;

	bool sound = cursor_copy(&payload, sizeof(body), &body) && cursor_string(&payload, &name) &&
		     cursor_string(&payload, &unit) && body.scale > 0 && body.scale < 1e30;
	// Even a broken definition takes its number, or later counters would get the wrong names.
	struct note_counter counter = { g_strdup(sound ? name : "[damaged]"),
					g_strdup(sound ? unit : ""), sound ? body.scale : 1,
					sound && body.snapshot };
	vec_push(&notes->counters, counter);
	return sound;
}

static bool apply_reads(struct notes *notes, struct cursor payload)
{
	struct note_read read;
	bool sound = true;

	while (cursor_copy(&payload, sizeof(read), &read)) {
		if (read.counter < notes->counters.count)
			vec_push(&notes->reads, read);
		else
			sound = false;
	}
	return sound;
}

static bool apply_trailer(struct notes *notes, struct cursor payload)
{
	if (notes->trailer->len > G_MAXINT32)
		return false;
	append_bytes(notes->trailer, payload.pos, cursor_left(&payload));
	return true;
}

static const struct {
	const char *name;
	bool (*apply)(struct notes *notes, struct cursor payload);
} kinds[KIND_LIMIT] = {
	[KIND_SETTINGS] = { "settings", apply_settings },
	[KIND_RUN] = { "run", apply_run },
	[KIND_TALLIES] = { "tallies", apply_tallies },
	[KIND_NOTICE] = { "notice", apply_notice },
	[KIND_COUNTER] = { "counter", apply_counter },
	[KIND_READS] = { "reads", apply_reads },
	[KIND_TRAILER] = { "trailer", apply_trailer },
	[KIND_COMMAND_LINE] = { "command line", apply_command_line },
};

static bool read_header(const struct perf_event_header *record, struct note_header *ret)
{
	return record->type == RECORD_FINISHED_INIT && record_body(record, ret, sizeof(*ret)) &&
	       memcmp(ret->magic, NOTE_MAGIC, sizeof(ret->magic)) == 0;
}

static bool is_known(const struct note_header *header)
{
	return header->version == NOTE_VERSION && header->kind && header->kind < KIND_LIMIT;
}

const char *note_kind_name(const struct perf_event_header *record)
{
	struct note_header header;
	if (!read_header(record, &header))
		return NULL;
	return is_known(&header) ? kinds[header.kind].name : "unknown";
}

bool note_is_trailer(const struct perf_event_header *record)
{
	struct note_header header;
	return read_header(record, &header) && header.kind == KIND_TRAILER;
}

void notes_apply(struct notes *notes, const struct perf_event_header *record)
{
	struct note_header header;
	if (!read_header(record, &header))
		return;

	size_t offset = sizeof(*record) + sizeof(header);
	if (!is_known(&header) || header.size > record->size - offset ||
	    !kinds[header.kind].apply(notes, cursor_of((const char *)record + offset, header.size)))
		notes->unreadable++;
}

static void clear_counter(void *element)
{
	struct note_counter *counter = element;
	g_free(counter->name);
	g_free(counter->unit);
}

void notes_init(struct notes *notes, size_t event_count)
{
	*notes = (struct notes){
		.event_count = event_count,
		.tallies = g_new0(struct note_tallies, event_count),
		.notices = g_ptr_array_new_with_free_func(g_free),
		.command_lines = g_hash_table_new_full(NULL, NULL, NULL, free_command_lines),
		.trailer = g_byte_array_new(),
	};
}

void notes_clear(struct notes *notes)
{
	g_clear_pointer(&notes->tallies, g_free);
	g_clear_pointer(&notes->notices, g_ptr_array_unref);
	vec_for_each(counter, &notes->counters)
		clear_counter(counter);
	vec_free(&notes->counters);
	vec_free(&notes->reads);
	g_clear_pointer(&notes->command_lines, g_hash_table_unref);
	g_clear_pointer(&notes->trailer, g_byte_array_unref);
}

static int compare_reads(const void *left, const void *right)
{
	const struct note_read *a = left, *b = right;
	return COMPARE(a->time, b->time);
}

void notes_sort_reads(struct notes *notes)
{
	const struct note_read *reads = (const void *)notes->reads.items;

	for (size_t i = 1; i < notes->reads.count; i++) {
		if (reads[i].time < reads[i - 1].time) {
			vec_sort_stable(&notes->reads, compare_reads); // Stable.
			return;
		}
	}
}
