// The labels of a sample: its wait, cgroup, command line, moment and fields.
#include <inttypes.h>

#include "base/text.h"
#include "binary/binary.h"
#include "profile/builder.h"
#include "profile/unit_name.h"

// An unsigned number from here on is an address or a mask, and no amount.
#define LEAST_HEX (UINT64_C(1) << 44)

enum {
	LONGEST_BYTES = 64
};

struct known_cgroup {
	char *path, *unit;
	bool is_stale;
};

static void known_cgroup_destroy(void *item)
{
	struct known_cgroup *cgroup = item;

	g_free(cgroup->path);
	g_free(cgroup->unit);
	g_free(cgroup);
}

void labels_prepare(struct profile *profile)
{
	const struct profile_options *options = &profile->options;
	const struct recording *recording = profile->recording;
	struct builder *builder = profile->builder;

	builder->cgroups = g_hash_table_new_full(NULL, NULL, NULL, known_cgroup_destroy);
	builder->labels_every_sample = options->fields[0] || options->cgroups ||
				       options->command_lines || options->time_quantum;
	if (!options->fields[0] && !options->weight_field)
		return;
	builder->formats = trace_formats_of(recording);
	builder->fields = g_new0(struct event_fields, recording->event_count);
	for (size_t event = 0; event < recording->event_count; event++) {
		const struct trace_format *format = &builder->formats[event];
		const char *name = recording->events[event].name;
		struct event_fields *fields = &builder->fields[event];

		for (size_t i = 0; i < PROFILE_MOST_FIELDS && options->fields[i]; i++)
			fields->labels[i] = trace_format_find(format, name, options->fields[i]);
		if (options->weight_field)
			fields->weight = trace_format_find(format, name, options->weight_field);
	}
}

static const char *keep_clean(GStringChunk *strings, const char *text, size_t most)
{
	g_autofree char *raw = g_strndup(text, strnlen(text, most));
	g_autofree char *clean = text_clean(raw);

	return g_string_chunk_insert_const(strings, clean);
}

void labels_note_cgroup(struct profile *profile, const struct perf_event_header *record)
{
	struct builder *builder = profile->builder;
	struct cgroup_record cgroup;

	if (!profile->options.cgroups || record->type != PERF_RECORD_CGROUP ||
	    !cgroup_decode(record, &cgroup))
		return;
	struct known_cgroup known = { text_clean(cgroup.path) };

	known.unit = unit_name_of(known.path);
	g_hash_table_insert(builder->cgroups, GSIZE_TO_POINTER(cgroup.id),
			    g_memdup2(&known, sizeof(known)));
}

static gboolean age_cgroup(void *id, void *item, void *unused)
{
	struct known_cgroup *cgroup = item;
	bool was_stale = cgroup->is_stale;

	cgroup->is_stale = true;
	return was_stale;
}

void labels_forget_cgroups(struct profile *profile)
{
	g_hash_table_foreach_remove(profile->builder->cgroups, age_cgroup, NULL);
}

static char *name_address(const struct profile *profile, uint64_t address, uint64_t moment)
{
	const struct mapping *mapping =
		space_find(tasks_find(profile->builder->tasks, -1, -1, moment).kernel, address);
	uint64_t offset = mapping ? mapping_offset(mapping, address) : 0;
	struct code_name name;

	if (mapping && mapping->binary &&
	    binary_lookup(mapping->binary, offset, 0, LOOKUP_FUNCTION, &name) && name.named &&
	    offset - name.start < name.size)
		return g_strdup_printf("%s+0x%" PRIx64, name.function, offset - name.start);
	return g_strdup_printf("0x%" PRIx64, address);
}

static char *bytes_text(struct cursor bytes)
{
	GString *text = g_string_new(NULL);

	for (size_t i = 0; i < MIN(cursor_left(&bytes), LONGEST_BYTES); i++)
		g_string_append_printf(text, "%02x", ((const uint8_t *)bytes.pos)[i]);
	return g_string_free(text, false);
}

static struct field_value value_of(const struct profile *profile, const struct trace_field *field,
				   const struct perf_sample *sample, uint64_t moment)
{
	GStringChunk *strings = profile->builder->strings;
	g_autofree char *text = NULL;
	struct cursor bytes;
	uint64_t number;

	if (field && field->kind == FIELD_NUMBER && trace_field_number(field, sample, &number)) {
		if (!strchr(field->type, '*') && (field->is_signed || number < LEAST_HEX))
			return (struct field_value){ NULL, (int64_t)number };
		text = name_address(profile, number, moment);
	} else if (field && field->kind != FIELD_NUMBER &&
		   trace_field_bytes(field, sample, &bytes)) {
		text = field->kind == FIELD_TEXT ?
			       g_strndup((const char *)bytes.pos, cursor_left(&bytes)) :
			       bytes_text(bytes);
	}
	return (struct field_value){ keep_clean(strings, text ?: "N/A", UINT16_MAX) };
}

uint32_t labels_of_sample(struct profile *profile, const struct pending_sample *pending)
{
	const struct profile_options *options = &profile->options;
	const struct recording *recording = profile->recording;
	struct builder *builder = profile->builder;
	struct profile_labels labels = { 0 };

	if (pending->wait) {
		labels.wait_reason = pending->wait->reason;
		if (*pending->wait->waker)
			labels.waker = keep_clean(builder->strings, pending->wait->waker,
						  sizeof(pending->wait->waker));
	}
	const struct known_cgroup *cgroup =
		g_hash_table_lookup(builder->cgroups, GSIZE_TO_POINTER(pending->cgroup));

	if (cgroup) {
		labels.cgroup = g_string_chunk_insert_const(builder->strings, cgroup->path);
		labels.unit = g_string_chunk_insert_const(builder->strings, cgroup->unit);
	}
	const char *line = options->command_lines ?
				   notes_command_line(&recording->notes, pending->origin.pid,
						      pending->sample.time) :
				   NULL;

	if (line)
		labels.command_line = keep_clean(builder->strings, line, UINT16_MAX);
	if (options->time_quantum)
		labels.time = pending->sample.time - pending->sample.time % options->time_quantum;
	for (size_t i = 0; i < PROFILE_MOST_FIELDS && options->fields[i]; i++)
		labels.fields[i] = value_of(
			profile, builder->fields[pending->record_event].labels[i],
			&(struct perf_sample){ .raw = pending->raw, .raw_size = pending->raw_size },
			builder_moment(profile, pending->sample.position, pending->sample.time));
	return set_intern(&profile->labels, &labels);
}

static void carry_text(struct profile *profile, const char **text)
{
	if (*text)
		*text = g_string_chunk_insert_const(profile->builder->strings, *text);
}

uint32_t labels_carry(struct profile *profile, struct profile_labels labels)
{
	carry_text(profile, &labels.waker);
	carry_text(profile, &labels.cgroup);
	carry_text(profile, &labels.unit);
	carry_text(profile, &labels.command_line);
	for (size_t i = 0; i < PROFILE_MOST_FIELDS; i++)
		carry_text(profile, &labels.fields[i].text);
	return set_intern(&profile->labels, &labels);
}
