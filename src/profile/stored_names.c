// The names that a recording carries for itself, in both directions.
#include "binary/binary.h"
#include "binary/code.h"
#include "binary/name_store.h"
#include "profile/builder.h"

static bool uses_monotonic_clock(const struct recording *recording)
{
	const struct perf_event_attr *attr = &recording->events[0].attr;

	return attr->use_clockid && attr->clockid == CLOCK_MONOTONIC;
}

struct error *binaries_of_recording(const struct recording *recording,
				    struct binaries_options options, struct binaries **ret)
{
	uint64_t times[2] = { 0 };
	struct feature_clock clock;

	features_get(&recording->features, FEATURE_SAMPLE_TIME, times, sizeof(times));
	options.first_sample = times[0];
	options.last_sample = times[1];
	options.host_name = features_string(&recording->features, FEATURE_HOSTNAME);
	options.kernel_release = features_string(&recording->features, FEATURE_OSRELEASE);
	options.written_at = recording->storage.modified;
	options.began_at =
		features_get(&recording->features, FEATURE_CLOCK_DATA, &clock, sizeof(clock)) ?
			(time_t)(clock.wall_ns / NSEC_PER_SEC) :
			0;
	options.monotonic_clock = uses_monotonic_clock(recording);
	return binaries_create(&options, ret);
}

void update_binaries(struct profile *profile, bool is_arriving)
{
	const struct recording *recording = profile->recording;
	struct builder *builder = profile->builder;

	if (builder->has_final_names)
		return;
	AUTO(vec_clear) build_id_list ids = features_build_ids(&recording->features);

	vec_for_each(entry, &ids) {
		struct binary_id id = binary_id_from(entry->bytes, entry->size);

		binaries_expect_build_id(profile->binaries, entry->path, &id);
	}
	if (is_arriving)
		return;
	builder_drop_decoders(builder);
	AUTO(error_freep)
	struct error *err =
		recording->trailer ?
			binaries_use_stored_names(profile->binaries,
						  g_bytes_get_data(recording->trailer, NULL),
						  g_bytes_get_size(recording->trailer)) :
			NULL;
	const struct binary *wrong = binaries_end_arriving(profile->binaries);

	if (wrong)
		profile->names_warning = error_new(
			"the build id of %s came last in the pipe, and is not that of the file here; stacks that were unwound and lines that were printed before then may be wrong: save the pipe to a file, and read that",
			binary_path(wrong));
	else if (err)
		profile->names_warning =
			error_new("%s; looking for names on this machine", err->message);
	builder->has_final_names = true;
}

// Our recorder sends its names last, and a JIT may write its map when it exits.
const struct binary *profile_awaited_binary(const struct profile *profile)
{
	const struct recording *recording = profile->recording;
	const struct stacks *stacks = profile->stacks;
	bool is_foreign = g_strcmp0(features_string(&recording->features, FEATURE_HOSTNAME),
				    g_get_host_name());

	if (profile->builder->has_final_names || !recording->notes.present ||
	    binaries_asked_early(profile->binaries))
		return binaries_asked_early(profile->binaries);
	for (size_t i = stacks->site_frames.count; i < stacks->sites.count; i++) {
		const struct site_key *key = &stacks->sites.items[i].key;
		struct code_name name = { 0 };

		if (!key->binary || binary_kind(key->binary) == BINARY_OTHER)
			continue;
		if (!is_foreign)
			look_up_site(profile, key, &name);
		if (is_foreign || (!name.function && !binary_machine(key->binary)))
			return key->binary;
	}
	return NULL;
}

GBytes *profile_store_names(const struct profile *profile)
{
	struct name_store *store = name_store_create();

	vec_for_each(frame, &profile->frames) {
		struct binary *binary =
			profile->dsos.items[profile->functions.items[frame->function].dso].binary;

		if (binary)
			name_store_add(store, binary, frame->offset - frame->is_return,
				       frame->moment);
	}
	GBytes *bytes = name_store_encode(store);

	name_store_destroy(store);
	return bytes;
}
