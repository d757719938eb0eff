#include "perfdata/recording.h"

#include <inttypes.h>

#include "perfdata/deferred.h"
#include "perfdata/description.h"
#include "perfdata/event_index.h"
#include "perfdata/growth.h"
#include "perfdata/input.h"
#include "perfdata/rebuild.h"
#include "perfdata/record_index.h"

// The first finding is the cause, and later ones mostly its consequences.
PRINTF_LIKE(2, 3) static void note_damage(struct recording *recording, const char *format, ...)
{
	va_list arguments;

	if (recording->damage)
		return;
	va_start(arguments, format);
	recording->damage = g_strdup_vprintf(format, arguments);
	va_end(arguments);
}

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

// Reads what lies around the records, and returns those.
static GBytes *read_sections(struct recording *recording, GBytes *file,
			     const struct file_header *header)
{
	static const struct feature_bitmap none;
	struct file_section data = header->data;
	size_t start = MIN(data.offset, g_bytes_get_size(file));
	size_t left = g_bytes_get_size(file) - start;
	bool trailer_damaged;

	read_early_features(recording, file, header);
	recording->trailer = trailer_read(file, &trailer_damaged);
	// perf fills in the size last, and we fill in the bitmap last.
	if (!data.size || memcmp(&header->features, &none, sizeof(none)) == 0)
		note_damage(recording, "its recorder did not finish it");
	if (data.size > left)
		note_damage(recording,
			    "it is cut short: %zu of %" PRIu64 " bytes of records are there", left,
			    data.size);
	if (!data.size || data.size > left)
		return g_bytes_new_from_bytes(file, start, left);

	if (!feature_table_read(file, start + data.size, &header->features, &recording->features))
		note_damage(recording,
			    "the description that follows its records is cut or damaged");
	if (trailer_damaged)
		note_damage(recording, "its stored names are damaged");
	return g_bytes_new_from_bytes(file, start, data.size);
}

static struct error *read_header(struct recording *recording, GBytes *file, GBytes **records)
{
	size_t size = g_bytes_get_size(file);
	struct file_header header = { 0 };
	struct error *err = input_check_magic(g_bytes_get_data(file, NULL), size);

	if (err)
		return err;
	file_copy_out(file, 0, &header, MIN(size, sizeof(header)));
	recording->storage.pipe =
		size >= sizeof(header.start) && header.start.size == sizeof(header.start);
	if (recording->storage.pipe) {
		*records = g_bytes_new_from_bytes(file, sizeof(header.start),
						  size - sizeof(header.start));
		return NULL;
	}
	if (size < sizeof(header))
		return error_new("it ends inside its header, after %zu bytes", size);
	if ((err = description_read_attrs(recording, file, &header)))
		return err;
	recording->storage.data_offset = header.data.offset;
	recording->storage.data_size = header.data.size;
	*records = read_sections(recording, file, &header);
	return NULL;
}

static struct error *load_image(struct recording *recording, GPtrArray *parts)
{
	g_autoptr(GBytes) image = NULL;
	struct rebuild_report report = { 0 };

	if (parts->len == 1 && record_index_build(recording, parts->pdata[0]))
		return NULL;
	// A large file that merely lost its end need not be copied.
	if (parts->len == 1 &&
	    rebuild_finds_only_a_cut(recording->data + recording->size,
				     g_bytes_get_size(parts->pdata[0]) - recording->size)) {
		report.cut = true;
	} else {
		struct error *err = rebuild_image(parts, &report, &image);
		if (err)
			return err;
		record_index_build(recording, image);
		if (record_index_is_past_limit(recording))
			return growth_error(LIMIT_OF_SIDE_RECORDS);
	}
	recording->storage.compressed = report.compressed;
	if (report.skipped_bytes)
		note_damage(recording,
			    "%" PRIu64 " bytes among its records are damaged, and were skipped",
			    report.skipped_bytes);
	if (report.cut)
		note_damage(recording, "it is cut short in the middle of a record");
	return NULL;
}

static struct error *join_deferred_chains(struct recording *recording)
{
	g_autoptr(GBytes) image = NULL;
	bool deferred = recording->record_counts[RECORD_CALLCHAIN_DEFERRED];

	for (size_t i = 0; i < recording->event_count; i++)
		deferred |= recording->events[i].attr_bytes[ATTR_DEFER_CALLCHAIN_BYTE] &
			    ATTR_DEFER_CALLCHAIN;

	struct error *err = deferred ? deferred_chains_join(recording, &image) : NULL;
	if (image)
		record_index_build(recording, image);
	recording->chains_joined = image;
	return err;
}

static void read_notes(struct recording *recording)
{
	struct notes *notes = &recording->notes;

	notes_init(notes, recording->event_count);
	for (size_t i = 0; i < recording->side_record_count; i++)
		notes_apply(notes, recording->side_records[i]);
	notes_sort_reads(notes);
	if (notes->trailer->len && !recording->trailer)
		recording->trailer = g_bytes_new(notes->trailer->data, notes->trailer->len);
	// Nothing else shows that a pipe ended between two records.
	if (recording->storage.pipe && notes->present && !notes->run.finished)
		note_damage(recording, "its recorder did not finish it");
}

// Replaces the first of `files` by its records.
static struct error *read_recording(struct recording *recording, GPtrArray *files)
{
	g_autoptr(GBytes) first = g_bytes_ref(files->pdata[0]);
	GBytes *records = NULL;
	struct error *err = read_header(recording, first, &records);

	if (err)
		return err;
	for (size_t i = 0; i < files->len; i++)
		recording->storage.size += g_bytes_get_size(files->pdata[i]);
	g_ptr_array_remove_index(files, 0);
	g_ptr_array_insert(files, 0, records);
	if ((err = load_image(recording, files)) || (err = description_read_records(recording)))
		return err;
	recording->index = event_index_create(recording->events, recording->event_count);
	description_name_events(recording);
	recording->architecture = find_architecture(recording);
	read_notes(recording);
	return join_deferred_chains(recording);
}

// From `input` if there is any, else from `fd` if it is one, else from `path`.
static struct error *open_recording(const char *path, int fd, GBytes *input, struct recording **ret)
{
	g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
	struct recording *recording = g_new0(struct recording, 1);
	struct error *err = NULL;

	recording->path = g_strdup(path);
	if (input)
		g_ptr_array_add(files, g_bytes_ref(input));
	else if (fd >= 0)
		err = input_load_fd(fd, files, &recording->storage.modified);
	else
		err = input_load(path, files, &recording->storage.modified);
	if (err || (err = read_recording(recording, files))) {
		recording_close(recording);
		return error_wrap(err, "cannot read %s",
				  g_str_equal(path, "-") ? "standard input" : path);
	}
	*ret = recording;
	return NULL;
}

struct error *recording_open(const char *path, struct recording **ret)
{
	return open_recording(path, -1, NULL, ret);
}

struct error *recording_open_fd(int fd, const char *path, struct recording **ret)
{
	return open_recording(path, fd, NULL, ret);
}

struct error *recording_open_bytes(GBytes *input, const char *path, struct recording **ret)
{
	return open_recording(path, -1, input, ret);
}

struct recording *recording_create_live(const struct recorded_event *events, size_t event_count,
					const struct features *features)
{
	struct recording *recording = g_new0(struct recording, 1);

	recording->path = g_strdup("live");
	recording->data = (const uint8_t *)"";
	recording->events = g_memdup2(events, event_count * sizeof(*events));
	recording->event_count = event_count;
	for (struct recorded_event *event = recording->events;
	     event < recording->events + event_count; event++) {
		event->name = g_strdup(event->name);
		event->group_name = g_strdup(event->group_name);
		event->ids = g_memdup2(event->ids, event->id_count * sizeof(*event->ids));
	}
	features_merge(&recording->features, features);
	recording->index = event_index_create(events, event_count);
	recording->architecture = find_architecture(recording);
	notes_init(&recording->notes, event_count);
	return recording;
}

void recording_close(struct recording *recording)
{
	if (!recording)
		return;
	for (size_t i = 0; i < recording->event_count; i++) {
		g_free(recording->events[i].name);
		g_free(recording->events[i].group_name);
		g_free(recording->events[i].ids);
	}
	g_free(recording->events);
	features_clear(&recording->features);
	notes_clear(&recording->notes);
	event_index_destroy(recording->index);
	g_bytes_unref(recording->trailer);
	g_bytes_unref(recording->image);
	g_free(recording->chunks);
	g_free((void *)recording->side_records);
	g_free(recording->damage);
	g_free(recording->path);
	g_free(recording);
}
