#include "capture/live/live.h"

#include <pthread.h>

#include "base/io.h"
#include "capture/capture.h"
#include "capture/series.h"
#include "profile/where.h"

#define KEPT_EACH_INTERVAL (7.0 / 8) // As in perf top.
#define MOST_WAITING_BYTES (16 << 20)
#define MOST_NOTICES 8

// What the capture's thread leaves for the caller's.
struct handover {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	GByteArray *records;
	GPtrArray *notices;
	bool ended, abandoned;
};

struct live {
	struct capture *capture;
	pthread_t thread;
	bool running;
	struct error *failure;
	struct handover handover;

	struct recording *description;
	struct profile *profile;
	GByteArray *held_samples;
	struct live_state state;
	uint64_t interval_ns, interval_start, interval_samples;
	bool aged; // In this interval.
};

static bool is_full(const struct handover *handover)
{
	return handover->records->len >= MOST_WAITING_BYTES;
}

static void deliver(void *context, const void *records, size_t size)
{
	struct handover *handover = context;

	pthread_mutex_lock(&handover->lock);
	while (is_full(handover) && !handover->abandoned)
		pthread_cond_wait(&handover->changed, &handover->lock);
	if (!handover->abandoned)
		g_byte_array_append(handover->records, records, size);
	if (is_full(handover))
		pthread_cond_broadcast(&handover->changed);
	pthread_mutex_unlock(&handover->lock);
}

static void notify(void *context, const char *line)
{
	struct handover *handover = context;

	pthread_mutex_lock(&handover->lock);
	g_ptr_array_add(handover->notices, g_strdup(line));
	pthread_mutex_unlock(&handover->lock);
}

static void announce(struct handover *handover, bool *fact)
{
	pthread_mutex_lock(&handover->lock);
	*fact = true;
	pthread_cond_broadcast(&handover->changed);
	pthread_mutex_unlock(&handover->lock);
}

static void *run_capture(void *context)
{
	struct live *live = context;

	live->failure = capture_run(live->capture);
	if (live->failure)
		notify(&live->handover, live->failure->message);
	announce(&live->handover, &live->handover.ended);
	return NULL;
}

static struct live *live_new(const struct live_options *options)
{
	struct live *live = g_new(struct live, 1);

	*live = (struct live){
		.handover = { .lock = PTHREAD_MUTEX_INITIALIZER,
			      .records = g_byte_array_new(),
			      .notices = g_ptr_array_new_with_free_func(g_free) },
		.held_samples = g_byte_array_new(),
		.state = { .zeroing = options->zeroing,
			   .notices = g_ptr_array_new_with_free_func(g_free) },
		.interval_ns = options->interval_ns,
	};
	pthread_condattr_t attributes;

	pthread_condattr_init(&attributes);
	pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
	pthread_cond_init(&live->handover.changed, &attributes);
	pthread_condattr_destroy(&attributes);
	return live;
}

// The capture defines its counters only once it runs, which is late to find a misspelt one.
static struct error *check_where(const struct live *live, const struct profile_options *options)
{
	g_autoptr(GByteArray) definitions = g_byte_array_new();
	AUTO(counter_series_clear) struct counter_series series = { 0 };
	AUTO(notes_clear) struct notes notes;
	struct where_test test = { 0 };

	notes_init(&notes, 0);
	series_define(capture_plan(live->capture), definitions);
	FOR_EACH_RECORD(record, definitions->data, definitions->len)
		notes_apply(&notes, record);
	struct error *err =
		where_parse(options->where, &test) ?:
			counter_series_named(&notes, &options->selection, test.counter, &series);

	g_free(test.counter);
	return error_wrap(err, "--where");
}

struct error *live_start(struct host *host, const struct live_options *options, struct live **ret)
{
	AUTO(live_destroyp) struct live *live = live_new(options);
	struct capture_options capture = options->capture;
	struct error *err = NULL;

	capture.output = (struct capture_output){ .deliver = deliver };
	capture.notify = notify;
	capture.context = &live->handover;
	if ((err = capture_create(host, &capture, &live->capture)) ||
	    (options->profile.where && (err = check_where(live, &options->profile))) ||
	    (err = capture_open(live->capture)))
		return err;

	// Feeding writes to the description, while the capture's thread reads its own.
	const struct recording *original = capture_recording(live->capture);

	live->description =
		recording_create_live(original->events, original->event_count, &original->features);
	live->profile = profile_create_live(live->description, capture_binaries(live->capture),
					    NULL, &options->profile);
	profile_update(live->profile);
	live->interval_start = clock_ns(CLOCK_MONOTONIC);

	int errnum = pthread_create(&live->thread, NULL, run_capture, live);

	if (errnum)
		return error_os(errnum, "start the sampling thread");
	live->running = true;
	*ret = TAKE(live);
	return NULL;
}

struct error *live_stop(struct live *live)
{
	if (live->running) {
		announce(&live->handover, &live->handover.abandoned);
		capture_stop(live->capture);
		pthread_join(live->thread, NULL);
		live->running = false;
	}
	return TAKE(live->failure);
}

void live_destroy(struct live *live)
{
	error_free(live_stop(live));
	profile_destroy(live->profile);
	recording_close(live->description);
	capture_destroy(live->capture);
	g_byte_array_unref(live->held_samples);
	g_byte_array_unref(live->handover.records);
	g_ptr_array_unref(live->handover.notices);
	g_ptr_array_unref(live->state.notices);
	g_free(live);
}

const struct profile *live_profile(const struct live *live)
{
	return live->profile;
}

struct live_state *live_state(struct live *live)
{
	return &live->state;
}

static enum live_step step_due(const struct live *live)
{
	if (live->handover.ended ||
	    clock_ns(CLOCK_MONOTONIC) - live->interval_start >= live->interval_ns)
		return LIVE_INTERVAL_ENDED;
	return is_full(&live->handover) ? LIVE_GREW : LIVE_UNCHANGED;
}

// Returns the step that is due, and for one that changes the profile, its records.
static enum live_step collect(struct live *live, bool wait, GByteArray **ret)
{
	struct handover *handover = &live->handover;
	uint64_t end = live->interval_start + live->interval_ns;
	struct timespec deadline = { (time_t)(end / NSEC_PER_SEC), (long)(end % NSEC_PER_SEC) };
	enum live_step step;

	pthread_mutex_lock(&handover->lock);
	while ((step = step_due(live)) == LIVE_UNCHANGED && wait)
		pthread_cond_timedwait(&handover->changed, &handover->lock, &deadline);
	if (step != LIVE_UNCHANGED) {
		*ret = handover->records;
		handover->records = g_byte_array_new();
		live->state.ended = handover->ended;
		while (handover->notices->len)
			g_ptr_array_add(live->state.notices,
					g_ptr_array_steal_index(handover->notices, 0));
		pthread_cond_broadcast(&handover->changed);
	}
	pthread_mutex_unlock(&handover->lock);
	while (live->state.notices->len > MOST_NOTICES)
		g_ptr_array_remove_index(live->state.notices, 0);
	return step;
}

// Mappings must be followed whatever becomes of the samples, or later ones would have no names.
static void feed_while_frozen(struct live *live, const GByteArray *records)
{
	FOR_EACH_RECORD(record, records->data, records->len) {
		if (record->type != PERF_RECORD_SAMPLE &&
		    g_strcmp0(note_kind_name(record), "reads") != 0)
			profile_feed(live->profile, record, record->size);
	}
}

// --where can judge a sample only once the read that follows it has come.
static void feed_by_interval(struct live *live, const GByteArray *records)
{
	GByteArray *held = live->held_samples;
	uint64_t until = 0;
	size_t ready = 0;

	FOR_EACH_RECORD(record, records->data, records->len) {
		if (record->type == PERF_RECORD_SAMPLE)
			g_byte_array_append(held, (const uint8_t *)record, record->size);
		else
			profile_feed(live->profile, record, record->size);
	}
	// live_start() has made sure of the counter, so this fails only until it is defined.
	error_free(profile_choose_intervals(live->profile, &until));
	FOR_EACH_RECORD(record, held->data, held->len) {
		if (recording_time_of(live->description, record) > until &&
		    held->len - ready < MOST_WAITING_BYTES)
			break;
		ready += record->size;
	}
	profile_feed(live->profile, held->data, ready);
	g_byte_array_remove_range(held, 0, ready);
}

static void feed(struct live *live, const GByteArray *records)
{
	FOR_EACH_RECORD(record, records->data, records->len)
		live->interval_samples += record->type == PERF_RECORD_SAMPLE;
	if (live->state.frozen) {
		feed_while_frozen(live, records);
		return;
	}
	// The last profile stays, so the end of the capture must not wipe it.
	if (!live->aged && !live->state.ended)
		profile_decay(live->profile, live->state.zeroing ? 0 : KEPT_EACH_INTERVAL);
	live->aged = true;
	if (!live->profile->options.where)
		profile_feed(live->profile, records->data, records->len);
	else
		feed_by_interval(live, records);
}

static void start_next_interval(struct live *live)
{
	uint64_t now = clock_ns(CLOCK_MONOTONIC);

	live->state.sample_rate = (double)live->interval_samples * NSEC_PER_SEC /
				  (double)MAX(now - live->interval_start, 1);
	live->interval_start = now;
	live->interval_samples = 0;
	live->aged = false;
}

enum live_step live_advance(struct live *live, bool wait)
{
	g_autoptr(GByteArray) records = NULL;
	enum live_step step = live->state.ended ? LIVE_UNCHANGED : collect(live, wait, &records);

	if (step == LIVE_UNCHANGED)
		return step;
	feed(live, records);
	if (step == LIVE_INTERVAL_ENDED)
		start_next_interval(live);
	profile_update(live->profile);
	return step;
}
