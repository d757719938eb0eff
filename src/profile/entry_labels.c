#include "profile/builder.h"

struct labelled {
	const char *label;
	uint64_t entry;
};

void profile_label_samples(struct profile *profile, const char *const *labels)
{
	__auto_type old = profile->entries;
	SET(struct labelled) distinct = { 0 };

	profile->entries = (__typeof__(old)){ 0 };
	for (size_t i = 0; i < profile->samples.count; i++) {
		struct profile_sample *sample = &profile->samples.items[i];
		struct labelled key = { g_string_chunk_insert_const(profile->builder->strings,
								    labels[i] ? labels[i] : "N/A"),
					sample->entry };

		sample->entry = set_intern(&distinct, &key);
		if (sample->entry == profile->entries.count) {
			const struct profile_entry *whole = &old.items[key.entry];

			vec_push(&profile->entries,
				 (struct profile_entry){ whole->origin, whole->stack,
							 .execution = whole->execution });
			vec_push(&profile->entry_labels, key.label);
		}
		profile->entries.items[sample->entry].samples++;
		profile->entries.items[sample->entry].period += sample->period;
	}
	set_free(&distinct);
	vec_free(&old);
}
