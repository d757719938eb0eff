#include "capture/trigger.h"

#include "capture/series.h"
#include "profile/where.h"

struct triggers {
	const GPtrArray *texts;
	VEC(struct where_test) tests;
	struct notes notes;
};

static void apply_all(struct notes *notes, const void *records, size_t size)
{
	FOR_EACH_RECORD(record, records, size)
		notes_apply(notes, record);
}

static struct error *add_test(struct triggers *triggers, const char *text)
{
	AUTO(counter_series_clear) struct counter_series series = { 0 };
	struct where_test test;
	struct error *err = where_parse(text, &test);

	if (err)
		return err;
	vec_push(&triggers->tests, test);
	if (test.is_percentile)
		return error_advise(error_misuse("a percentile is known only afterwards"),
				    "give a rate per second, as in 5000 or 2.5G");
	return counter_series_named(&triggers->notes, &(struct selection){ 0 }, test.counter,
				    &series);
}

struct error *triggers_create(const GPtrArray *tests, const struct plan *plan,
			      struct triggers **ret)
{
	struct triggers *triggers = g_new(struct triggers, 1);
	g_autoptr(GByteArray) counters = g_byte_array_new();
	struct error *err = NULL;

	*triggers = (struct triggers){ tests };
	notes_init(&triggers->notes, 1);
	series_define(plan, counters);
	apply_all(&triggers->notes, counters->data, counters->len);
	for (guint i = 0; !err && i < tests->len; i++)
		err = add_test(triggers, tests->pdata[i]);
	if (err)
		triggers_destroy(triggers);
	else
		*ret = triggers;
	return error_wrap(err, "--trigger");
}

void triggers_destroy(struct triggers *triggers)
{
	if (!triggers)
		return;
	vec_for_each(test, &triggers->tests)
		g_free(test->counter);
	vec_free(&triggers->tests);
	notes_clear(&triggers->notes);
	g_free(triggers);
}

static bool passes(const struct triggers *triggers, const struct where_test *test)
{
	AUTO(counter_series_clear) struct counter_series series = { 0 };

	error_free(counter_series_named(&triggers->notes, &(struct selection){ 0 }, test->counter,
					&series));
	vec_for_each(interval, &series.intervals) {
		if (!series.failed && where_passes(test, test->value, interval->rate))
			return true;
	}
	return false;
}

// The reads at the end that are fewer than a round stay for the next time.
const char *triggers_test(struct triggers *triggers, const void *records, size_t size)
{
	note_read_list *reads = &triggers->notes.reads;
	const char *passed = NULL;

	apply_all(&triggers->notes, records, size);
	const struct note_read *all = reads->items;
	guint round = 1;

	while (round < reads->count &&
	       (all[round].counter != all->counter || all[round].cpu != all->cpu))
		round++;
	if (round >= reads->count)
		return NULL;
	size_t count = reads->count, whole = count - count % round;

	reads->count = whole;
	for (size_t i = 0; !passed && i < triggers->tests.count; i++)
		passed = passes(triggers, &triggers->tests.items[i]) ? triggers->texts->pdata[i] :
								       NULL;
	reads->count = count;
	vec_remove_first(reads, whole);
	return passed;
}
