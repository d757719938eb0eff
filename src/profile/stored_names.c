// The names that a recording carries for itself, in both directions.
#include "binary/name_store.h"
#include "profile/builder.h"

static bool uses_monotonic_clock(const struct recording *recording)
{
	const struct perf_event_attr *attr = &recording->events[0].attr;

	return attr->use_clockid && attr->clockid == CLOCK_MONOTONIC;
}

struct error *profile_open_binaries(const struct recording *recording,
				    struct binaries_options options, struct binaries **ret,
				    struct error **warning)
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
	struct error *err = binaries_create(&options, ret);

	if (err)
		return err;
	AUTO(vec_clear) build_id_list ids = features_build_ids(&recording->features);

	for (size_t i = 0; i < ids.count; i++) {
		const struct feature_build_id *entry = &ids.items[i];
		struct binary_id id = binary_id_from(entry->bytes, entry->size);

		binaries_expect_build_id(*ret, entry->path, &id);
	}
	if (recording->trailer)
		*warning =
			binaries_use_stored_names(*ret, g_bytes_get_data(recording->trailer, NULL),
						  g_bytes_get_size(recording->trailer));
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
