#include "profile/aggregate/measures.h"

#include <math.h>

#include "profile/builder.h"

enum {
	MOST_NOTICES = 8,
	MOST_COUNTERS = 256,
};

// Stores hold the names in these tables.
struct named_number {
	const char *name;
	size_t number;
};

// clang-format off
#define FIELD(field) { #field, offsetof(struct event_quality, field) }
// clang-format on

static const struct named_number quality_fields[] = {
	FIELD(samples),
	FIELD(period),
	FIELD(taken),
	FIELD(lost),
	FIELD(skipped),
	FIELD(collisions),
	FIELD(lost_copies),
	FIELD(bpf_filtered),
	FIELD(throttled),
	FIELD(throttled_ns),
	FIELD(skid),
	FIELD(skid_dropped),
	FIELD(skid_unplaced),
	FIELD(exact_ip),
	FIELD(fixed_ip),
	FIELD(overtaken),
	FIELD(truncated_stacks),
	FIELD(shortened_stacks),
	FIELD(reconciled),
	FIELD(unwound_in_kernel),
	FIELD(with_runtime_frames),
	FIELD(runtime_frames_missed),
	FIELD(unselected),
	FIELD(without_weight),
	FIELD(removed_by_recorder),
	{ "cut_by_copy", offsetof(struct event_quality, cut_by[CUT_BY_COPY]) },
	{ "cut_in_generated_code", offsetof(struct event_quality, cut_by[CUT_IN_GENERATED_CODE]) },
	{ "cut_without_binary", offsetof(struct event_quality, cut_by[CUT_WITHOUT_BINARY]) },
	{ "cut_without_rule", offsetof(struct event_quality, cut_by[CUT_WITHOUT_RULE]) },
	{ 0 },
};
_Static_assert(ARRAY_LEN(quality_fields) - 1 == sizeof(struct event_quality) / sizeof(uint64_t),
	       "a store must keep every figure of quality");

static const struct named_number tallies[] = {
	{ "enabled_ns", TALLY_ENABLED_NS },
	{ "running_ns", TALLY_RUNNING_NS },
	{ 0 },
};

static const struct named_number settings[] = {
	{ "system_wide", NOTE_SYSTEM_WIDE },
	{ "skid_kept", NOTE_SKID_KEPT },
	{ "user_level_only", NOTE_USER_LEVEL_ONLY },
	{ "unwound", NOTE_UNWOUND },
	{ "no_context", NOTE_NO_CONTEXT },
	{ "largest_stack_copy", NOTE_LARGEST_STACK_COPY },
	{ "largest_rings", NOTE_LARGEST_RINGS },
	{ "rings_limit_copy", NOTE_RINGS_LIMIT_COPY },
	{ "waits_polled", NOTE_WAITS_POLLED },
	{ "cpus_left_out", NOTE_CPUS_LEFT_OUT },
	{ 0 },
};

static void add(struct aggregate *aggregate, struct aggregate_moment moment,
		const char *const texts[3], uint64_t value)
{
	if (value)
		aggregate_add_measure(
			aggregate,
			(struct aggregate_measure_key){ moment, aggregate_text(aggregate, texts[0]),
							aggregate_text(aggregate, texts[1]),
							aggregate_text(aggregate, texts[2]) },
			(double)value);
}

void measures_of_profile(struct aggregate *aggregate, const struct profile *profile,
			 struct aggregate_moment moment)
{
	const struct notes *notes = &profile->recording->notes;

	for (size_t i = 0; i < profile->event_count; i++) {
		const struct profile_event *event = &profile->events[i];

		for (const struct named_number *field = quality_fields; field->name; field++)
			add(aggregate, moment,
			    (const char *[]){ "quality", event->name, field->name },
			    *(const uint64_t *)((const char *)&event->quality + field->number));
		for (const struct named_number *tally = tallies; tally->name; tally++)
			add(aggregate, moment,
			    (const char *[]){ "quality", event->name, tally->name },
			    notes->tallies[i].counts[tally->number]);
	}
	for (const struct named_number *setting = settings; setting->name; setting++)
		add(aggregate, moment, (const char *[]){ "setting", NULL, setting->name },
		    !!(notes->settings.flags & setting->number));
	for (guint i = 0; i < notes->notices->len; i++)
		add(aggregate, moment, (const char *[]){ "notice", NULL, notes->notices->pdata[i] },
		    1);
	add(aggregate, moment, (const char *[]){ "quality", NULL, "unreadable" },
	    profile->unreadable_records + notes->unreadable);
}

static const struct named_number *find(const struct named_number *table, const char *name)
{
	while (table->name && g_strcmp0(table->name, name) != 0)
		table++;
	return table->name ? table : NULL;
}

// A store's numbers are untrusted.
static uint64_t whole_number(double value)
{
	return value > 0 ? (uint64_t)fmin(value + 0.5, 1.8e19) : 0;
}

static bool is_kind(const struct aggregate_measure *measure, const char *kind)
{
	return !g_strcmp0(measure->key.kind, kind);
}

// The number of events if it is none of theirs.
static size_t event_of(const struct aggregate_measure *measure, const struct recording *description)
{
	size_t event = 0;

	while (event < description->event_count &&
	       g_strcmp0(description->events[event].name, measure->key.subject) != 0)
		event++;
	return event;
}

void measures_to_quality(const struct aggregate *aggregate, const char *host,
			 struct profile *profile)
{
	vec_for_each(measure, &aggregate->measures) {
		if (!moment_is_of(&measure->key.moment, host) || !is_kind(measure, "quality"))
			continue;
		const struct named_number *field = find(quality_fields, measure->key.name);
		size_t event = event_of(measure, profile->recording);

		if (field && event < profile->event_count)
			*(uint64_t *)((char *)&profile->events[event].quality + field->number) +=
				whole_number(measure->value);
	}
	quality_join_parts(profile);
}

// The hosts that have an interval at one time.
struct round {
	uint64_t time;
	uint64_t end, covered_ns, sources;
};

struct counter_sum {
	struct counter_sum_key {
		uint64_t counter, round;
	} key;
	double value;
};

struct counter_reading {
	SET(struct round) rounds;
	SET(struct counter_identity { const char *kind, *name, *unit; }) counters;
	SET(struct counter_sum) sums;
};

static void sum_counters(struct counter_reading *reading, const struct aggregate *aggregate,
			 const char *host)
{
	vec_for_each(interval, &aggregate->intervals) {
		if (!moment_is_of(&interval->moment, host) || !interval->covered_ns)
			continue;
		uint32_t id = set_intern(&reading->rounds, &interval->moment.time);
		struct round *round = &reading->rounds.items[id];

		round->end = MAX(round->end, interval->end);
		round->covered_ns += interval->covered_ns;
		round->sources++;
	}
	vec_for_each(measure, &aggregate->measures) {
		const struct aggregate_measure_key *key = &measure->key;

		if (!moment_is_of(&key->moment, host) || !(measure->value >= 0) ||
		    !(is_kind(measure, "counter") || is_kind(measure, "level")))
			continue;
		struct counter_identity identity = { key->kind, key->subject, key->name };
		struct counter_sum_key sum = { set_intern(&reading->counters, &identity),
					       set_find(&reading->rounds, &key->moment.time) };

		if (sum.counter >= MOST_COUNTERS || sum.round == INDEX_ABSENT)
			continue;
		uint32_t id = set_intern(&reading->sums, &sum);

		reading->sums.items[id].value += measure->value;
	}
}

// All hosts add up to one read for each time. A level is their mean.
static void note_counter(struct notes *notes, const struct counter_reading *reading, uint16_t id)
{
	const struct counter_identity *identity = &reading->counters.items[id];
	struct note_counter counter = { g_strdup(identity->name ?: "counter"),
					g_strdup(identity->unit ?: ""), 1,
					g_str_equal(identity->kind, "level") };

	vec_for_each(sum, &reading->sums) {
		if (sum->key.counter == id && (counter.snapshot || sum->value != floor(sum->value)))
			counter.scale = 0x1p-20;
	}
	vec_push(&notes->counters, counter);
	vec_for_each(sum, &reading->sums) {
		const struct round *round = &reading->rounds.items[sum->key.round];
		double divisor = counter.snapshot ? (double)round->covered_ns / NSEC_PER_SEC : 1;
		struct note_read read = { round->end, round->covered_ns / round->sources,
					  whole_number(sum->value / divisor / counter.scale), -1,
					  id };

		if (sum->key.counter == id)
			vec_push(&notes->reads, read);
	}
}

static void note_counters(const struct aggregate *aggregate, const char *host, struct notes *notes)
{
	struct counter_reading reading = { 0 };

	sum_counters(&reading, aggregate, host);
	for (size_t id = 0; id < MIN(reading.counters.count, MOST_COUNTERS); id++)
		note_counter(notes, &reading, (uint16_t)id);
	notes_sort_reads(notes);
	set_free(&reading.rounds);
	set_free(&reading.counters);
	set_free(&reading.sums);
}

void measures_to_notes(const struct aggregate *aggregate, const char *host,
		       struct recording *description)
{
	struct notes *notes = &description->notes;
	g_autoptr(GHashTable) notices = g_hash_table_new(NULL, NULL);

	notes->present = true;
	vec_for_each(measure, &aggregate->measures) {
		const char *name = measure->key.name;
		const struct named_number *row;

		if (!moment_is_of(&measure->key.moment, host) || !name)
			continue;
		if (is_kind(measure, "setting") && (row = find(settings, name))) {
			notes->settings.flags |= row->number;
		} else if (is_kind(measure, "notice")) {
			if (g_hash_table_add(notices, (void *)name) &&
			    notes->notices->len < MOST_NOTICES)
				g_ptr_array_add(notes->notices, g_strdup(name));
		} else if (is_kind(measure, "quality") && (row = find(tallies, name))) {
			size_t event = event_of(measure, description);

			if (event < description->event_count)
				notes->tallies[event].counts[row->number] +=
					whole_number(measure->value);
		} else if (is_kind(measure, "quality") && g_str_equal(name, "unreadable")) {
			notes->unreadable += whole_number(measure->value);
		}
	}
	if (g_hash_table_size(notices) > MOST_NOTICES)
		g_ptr_array_add(
			notes->notices,
			g_strdup_printf("%u more notices; choose a host or a time to see them",
					g_hash_table_size(notices) - MOST_NOTICES));
	note_counters(aggregate, host, notes);
}
