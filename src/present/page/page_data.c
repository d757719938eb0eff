#include "present/page/page_data.h"

#include <math.h>

#include "base/json.h"
#include "base/text.h"
#include "present/export/palette.h"
#include "present/summary.h"
#include "query/timeline/flame_tree.h"
#include "query/timeline/timeline.h"

// A script's numbers are exact up to 2^53, and a change of period takes one bit more than a period.
#define LARGEST_PERIOD ((UINT64_C(1) << 52) - 1)

static void write_number(struct out *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		out_char(out, (char)(value | 0x80));
	out_char(out, (char)value);
}

// Takes over the text; NULL gives null.
static json_t *take_text(char *text)
{
	json_t *value = text ? json_string(text) : json_null();

	g_free(text);
	return value;
}

// -1 for none.
static int as_index(uint32_t id)
{
	return (int32_t)id;
}

static json_t *describe_machine(const struct recording *recording)
{
	static const enum feature shown[] = { FEATURE_HOSTNAME, FEATURE_CPUDESC,
					      FEATURE_OSRELEASE };
	json_t *facts = json_array();

	for (size_t i = 0; i < ARRAY_LEN(shown); i++) {
		const char *text = features_string(&recording->features, shown[i]);

		if (text && *text)
			json_array_append_new(facts, take_text(text_clean(text)));
	}
	return facts;
}

static json_t *describe_contexts(void)
{
	json_t *contexts = json_array();

	for (int i = 0; i <= CONTEXT_COUNT; i++)
		json_array_append_new(contexts,
				      json_pack("{sb ss si si}", "isWait", context_is_waiting(i),
						"name", i < CONTEXT_COUNT ? context_name(i) : "",
						"hue", context_tints[i].hue, "saturation",
						context_tints[i].saturation));
	return contexts;
}

static json_t *describe_events(const struct export_request *request)
{
	const struct view *view = request->view;
	json_t *events = json_array();

	for (uint32_t id = 0; id < view->profile->event_count; id++) {
		const struct profile_event *event = &view->profile->events[id];

		if (request->events[id] && view->events[id].kept.samples)
			json_array_append_new(events,
					      json_pack("{si sb ss sb}", "id", (int)id, "hasWaits",
							profile_event_has_waits(view->profile, id),
							"name", event->name, "isTime",
							event_counts_time(event->attr)));
	}
	return events;
}

static json_t *describe_binaries(const struct profile *profile)
{
	json_t *binaries = json_array();

	vec_for_each(dso, &profile->dsos)
		json_array_append_new(binaries, json_string(dso->name));
	return binaries;
}

static json_t *describe_labels(const struct profile *profile, const struct flame_tree *flames)
{
	json_t *labels = json_array();

	vec_for_each(label, &flames->labels) {
		const struct profile_function *function =
			label->function == NO_FUNCTION ? NULL :
							 &profile->functions.items[label->function];

		json_array_append_new(labels,
				      json_pack("[s i i i b]", label->name, (int)label->context,
						as_index(label->function),
						function ? (int)function->dso : -1,
						function && function->inlined));
	}
	return labels;
}

static json_t *describe_actors(const struct timeline *timeline)
{
	json_t *actors = json_array();

	vec_for_each(actor, &timeline->actors)
		json_array_append_new(
			actors, json_pack("{ss si}", "name", actor->name, "tid", actor->key.tid));
	return actors;
}

static json_t *describe_tracks(const struct timeline *timeline)
{
	json_t *tracks = json_array();

	vec_for_each(track, &timeline->tracks)
		json_array_append_new(tracks,
				      json_pack("{si si si si sf sf}", "event",
						(int)track->key.event, "cpu", track->key.cpu,
						"thread", as_index(track->key.thread), "interrupt",
						as_index(track->key.interrupt), "count",
						(double)track->amount.samples, "period",
						(double)track->amount.period));
	return tracks;
}

static json_t *finite_real(double value)
{
	return json_real(isfinite(value) ? value : 0);
}

static json_t *microseconds(uint64_t nanoseconds)
{
	return json_integer((json_int_t)(nanoseconds / NSEC_PER_USEC));
}

static json_t *describe_counter(const struct counter_series *series, uint64_t start)
{
	json_t *intervals = json_array();

	vec_for_each(interval, &series->intervals)
		json_array_append_new(intervals,
				      json_pack("[o o o]", microseconds(interval->start - start),
						microseconds(interval->end - start),
						finite_real(interval->rate)));
	return json_pack("{ss ss sb so}", "name", series->name, "unit", series->unit, "isLevel",
			 series->snapshot, "intervals", intervals);
}

static json_t *describe(const struct export_request *request, const struct flame_tree *flames,
			const struct timeline *timeline)
{
	const struct profile *profile = request->view->profile;
	json_t *description = json_object(), *counters = json_array();

	for (size_t i = 0; i < profile->counter_count; i++)
		json_array_append_new(counters,
				      describe_counter(&profile->counters[i], timeline->start));
	const struct {
		const char *name;
		json_t *value;
	} members[] = {
		{ "title", json_string(request->title) },
		{ "machine", describe_machine(profile->recording) },
		{ "quality", take_text(quality_line(request->view)) },
		{ "whyEmpty", take_text(empty_reason(request->view)) },
		{ "start", microseconds(timeline->start) },
		{ "duration", microseconds(timeline->duration) },
		{ "nodeCount", json_integer((json_int_t)flames->tree.nodes.count) },
		{ "sampleCount", json_integer((json_int_t)timeline->samples.count) },
		{ "contexts", describe_contexts() },
		{ "events", describe_events(request) },
		{ "binaries", describe_binaries(profile) },
		{ "labels", describe_labels(profile, flames) },
		{ "actors", describe_actors(timeline) },
		{ "tracks", describe_tracks(timeline) },
		{ "counters", counters },
	};

	for (size_t i = 0; i < ARRAY_LEN(members); i++)
		json_object_set_new(description, members[i].name, members[i].value);
	return description;
}

static void write_tree(struct out *out, const struct flame_tree *flames)
{
	const struct tree_node *nodes = flames->tree.nodes.items;
	g_autofree uint32_t *followers = g_new0(uint32_t, flames->labels.count);
	AUTO(out_discard) struct out labels = OUT_MEMORY;
	uint32_t depth = 0, last_depth = 0;

	for (uint32_t id = TREE_ROOT;
	     (id = tree_walk_next(&flames->tree, id, true, &depth)) != TREE_ROOT;) {
		uint32_t *follower = &followers[nodes[nodes[id].parent].label];

		write_number(out, last_depth + 1 - depth);
		write_number(&labels, *follower == nodes[id].label ? 0 : nodes[id].label + 1);
		*follower = nodes[id].label;
		last_depth = depth;
	}
	out_bytes(out, labels.data, labels.size);
}

static void write_samples(struct out *out, const struct timeline *timeline, const uint32_t *leaves)
{
	g_autofree uint64_t *last_periods = g_new0(uint64_t, timeline->tracks.count);
	uint64_t last_time = 0;

	vec_for_each(sample, &timeline->samples) {
		write_number(out, sample->time / NSEC_PER_USEC - last_time);
		last_time = sample->time / NSEC_PER_USEC;
	}
	vec_for_each(sample, &timeline->samples)
		write_number(out, sample->track);
	vec_for_each(sample, &timeline->samples)
		write_number(out, leaves[sample->entry]);
	vec_for_each(sample, &timeline->samples) {
		uint64_t period = MIN(sample->period, LARGEST_PERIOD);
		uint64_t last = last_periods[sample->track];

		write_number(out, period >= last ? 2 * (period - last) : 2 * (last - period) - 1);
		last_periods[sample->track] = period;
	}
}

void page_data_write(struct out *out, const struct export_request *request)
{
	AUTO(flame_tree_clear)
	struct flame_tree flames =
		flame_tree_build(request->view, &(struct flame_options){ request->events });
	AUTO(timeline_clear)
	struct timeline timeline = timeline_build(request->view, request->events);
	AUTO(out_discard) struct out description = OUT_MEMORY;

	out_json(&description, describe(request, &flames, &timeline));
	write_number(out, description.size);
	out_bytes(out, description.data, description.size);
	write_tree(out, &flames);
	write_samples(out, &timeline, flames.leaves);
}
