#include "perfdata/recording.h"

#include "perfdata/event_index.h"
#include "perfdata/record_index.h"

void recording_note_damage(struct recording *recording, const char *format, ...)
{
	va_list arguments;

	if (recording->damage)
		return;
	va_start(arguments, format);
	recording->damage = g_strdup_vprintf(format, arguments);
	va_end(arguments);
}

struct recording *recording_create_live(const struct recorded_event *events, size_t event_count,
					const struct features *features)
{
	struct recording *recording = g_atomic_rc_box_new0(struct recording);

	recording->path = g_strdup("live");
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
	recording->architecture = find_architecture(recording, &(record_list){ 0 });
	notes_init(&recording->notes, event_count);
	return recording;
}

static void recording_clear(void *data)
{
	struct recording *recording = data;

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
	g_free(recording->damage);
	g_free(recording->path);
}

struct recording *recording_share(const struct recording *recording)
{
	return g_atomic_rc_box_acquire((void *)recording);
}

void recording_close(struct recording *recording)
{
	if (recording)
		g_atomic_rc_box_release_full(recording, recording_clear);
}
