#include "present/page/page_data.h"

#include <inttypes.h>
#include <math.h>

#include "base/json.h"
#include "base/text.h"
#include "binary/binary.h"
#include "present/export/palette.h"
#include "present/page/listings.h"
#include "present/page/packing.h"
#include "present/summary.h"
#include "query/timeline/flame_tree.h"
#include "query/timeline/timeline.h"

// A script's numbers are exact up to 2^53, and a change of period takes one bit more than a period.
#define LARGEST_PERIOD ((UINT64_C(1) << 52) - 1)

// Takes over the text; NULL gives null.
static json_t *take_text(char *text)
{
	json_t *value = text ? json_string(text) : json_null();

	g_free(text);
	return value;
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

		if (request->events[id])
			json_array_append_new(events,
					      json_pack("{si sb ss sb}", "id", (int)id, "hasWaits",
							profile_event_has_waits(view->profile, id),
							"name", event->name, "isTime",
							event_counts_time(event->attr)));
	}
	return events;
}

// The shortest of its name, its path and its build that no other binary of the profile has too.
static char *distinct_name(const struct profile *profile, const struct profile_dso *dso)
{
	struct binary_id id = dso->binary ? binary_build_id(dso->binary) : (struct binary_id){ 0 };
	bool shares_name = false, shares_path = false;

	vec_for_each(other, &profile->dsos) {
		shares_name |= other->name == dso->name && other->path != dso->path;
		shares_path |= other->path == dso->path && other->binary != dso->binary;
	}
	if (shares_path && id.size)
		return g_strdup_printf("%s (%.8s)", dso->name, binary_id_format(&id).hex);
	g_autofree char *folder = g_path_get_dirname(dso->path);

	return shares_name ? g_strdup_printf("%s (%s)", dso->name, folder) : g_strdup(dso->name);
}

static json_t *describe_binaries(const struct profile *profile)
{
	json_t *binaries = json_array();

	vec_for_each(dso, &profile->dsos)
		json_array_append_new(binaries, take_text(distinct_name(profile, dso)));
	return binaries;
}

static json_t *describe_labels(const struct profile *profile, const struct flame_tree *flames)
{
	json_t *labels = json_array();

	vec_for_each(label, &flames->labels) {
		const struct profile_function *function =
			label->function == NO_FUNCTION ? NULL :
							 &profile->functions.items[label->function];

		json_array_append_new(
			labels,
			json_pack("[s i i i b s?]", label->name, (int)label->context,
				  function ? (int)function->symbol : -1,
				  function ? (int)function->dso : -1, function && function->inlined,
				  function && function->name != label->name ? function->name :
									      NULL));
	}
	return labels;
}

static json_t *describe_short_names(const struct flame_tree *flames)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();

	vec_for_each(label, &flames->labels)
		g_ptr_array_add(names, (void *)label->name);
	return pack_short_names((const char *const *)names->pdata, names->len);
}

static json_t *describe_tracks(const struct timeline *timeline)
{
	json_t *tracks = json_array();

	vec_for_each(track, &timeline->tracks) {
		const struct track_key *key = &track->key;
		bool is_interrupt = key->thread == NO_ACTOR;
		const struct actor_key *actor =
			&timeline->actors.items[is_interrupt ? key->interrupt : key->thread].key;

		json_array_append_new(tracks, json_pack("[i i i i s s? s? s? b b]", (int)key->event,
							key->cpu, actor->pid, actor->tid, key->comm,
							key->cgroup, key->unit, key->host,
							is_interrupt, (int)key->is_idle));
	}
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

// As text, since a script's numbers cannot hold it.
static json_t *exact(uint64_t number)
{
	return take_text(g_strdup_printf("%" PRIu64, number));
}

static json_t *describe_spans(const span_list *spans)
{
	json_t *list = json_array();

	vec_for_each(span, spans)
		json_array_append_new(list,
				      json_pack("[o o]", exact(span->first), exact(span->last)));
	return list;
}

static json_t *describe_flags(const GPtrArray *flags)
{
	json_t *list = json_array();

	for (guint i = 0; flags && i < flags->len; i++) {
		if (!g_str_has_prefix(flags->pdata[i], "--num-thread")) // It changes no figure.
			json_array_append_new(list, take_text(text_clean(flags->pdata[i])));
	}
	return list;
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
	struct span range = { MAX(request->stored_range.first, profile->first_time),
			      MIN(request->stored_range.last, profile->last_time) };
	span_list stored = { &range, 1 };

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
		{ "flags", describe_flags(request->reader_flags) },
		{ "spans",
		  describe_spans(profile_is_stored(profile) ? &stored :
							      &profile->options.selection.times) },
		{ "isStored", json_boolean(profile_is_stored(profile)) },
		{ "step", exact(profile->coverage ? profile->coverage->step_ns : 0) },
		{ "resolution",
		  microseconds(profile->coverage ? profile->coverage->resolution_ns : 0) },
		{ "spreadsWaits", json_boolean(timeline_spreads_waits(profile)) },
		{ "start", exact(timeline->start) },
		{ "duration", microseconds(timeline->duration) },
		{ "nodeCount", json_integer((json_int_t)flames->tree.nodes.count) },
		{ "sampleCount", json_integer((json_int_t)timeline->samples.count) },
		{ "contexts", describe_contexts() },
		{ "events", describe_events(request) },
		{ "binaries", describe_binaries(profile) },
		{ "labels", describe_labels(profile, flames) },
		{ "shortNames", describe_short_names(flames) },
		{ "tracks", describe_tracks(timeline) },
		{ "counters", counters },
	};

	for (size_t i = 0; i < ARRAY_LEN(members); i++)
		json_object_set_new(description, members[i].name, members[i].value);
	return description;
}

static void write_rows(struct out *out, const struct view *view, const struct timeline *timeline,
		       const uint32_t *rows)
{
	g_autofree uint32_t *by_entry = g_new0(uint32_t, view->profile->entries.count + 1);

	view_for_each(entry, view)
		by_entry[entry.id] = rows[entry.leaf];
	vec_for_each(sample, &timeline->samples)
		out_leb128(out, by_entry[sample->entry]);
}

static void write_places(struct out *out, const struct timeline *timeline, const uint32_t *leaves)
{
	uint64_t last_time = 0;

	vec_for_each(sample, &timeline->samples) {
		out_leb128(out, sample->time / NSEC_PER_USEC - last_time);
		last_time = sample->time / NSEC_PER_USEC;
	}
	vec_for_each(sample, &timeline->samples)
		out_leb128(out, sample->track);
	vec_for_each(sample, &timeline->samples)
		out_leb128(out, leaves[sample->entry]);
}

static void write_amounts(struct out *out, const struct timeline *timeline)
{
	g_autofree uint64_t *last_periods = g_new0(uint64_t, timeline->tracks.count);
	vec_for_each(sample, &timeline->samples) {
		uint64_t period = MIN(sample->period, LARGEST_PERIOD);
		uint64_t last = last_periods[sample->track];

		out_leb128(out, period >= last ? 2 * (period - last) : 2 * (last - period) - 1);
		last_periods[sample->track] = period;
	}
	vec_for_each(sample, &timeline->samples)
		out_leb128(out, sample->count);
}

void page_data_write(struct out *out, const struct export_request *request)
{
	AUTO(flame_tree_clear)
	struct flame_tree flames =
		flame_tree_build(request->view, &(struct flame_options){ request->events });
	AUTO(timeline_clear)
	struct timeline timeline = timeline_build(request->view, request->events);
	g_autofree uint32_t *rows = NULL;
	json_t *description = describe(request, &flames, &timeline);

	json_object_update_new(description, listings_describe(request, &rows));
	pack_json(out, description);
	pack_tree(out, &flames.tree, flames.labels.count);
	write_places(out, &timeline, flames.leaves);
	write_rows(out, request->view, &timeline, rows);
	write_amounts(out, &timeline);
}
