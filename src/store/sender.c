#include "store/sender.h"

#include <pthread.h>
#include <signal.h>

#include "base/io.h"
#include "store/clickhouse/clickhouse.h"
#include "store/folder.h"

#define LAST_CHANCE_NS (5 * NSEC_PER_SEC)
#define EXPIRY_INTERVAL_NS (3600 * NSEC_PER_SEC)

enum {
	SENT_AT_ONCE = 64,
	BYTES_AT_ONCE = 1 << 20,
};

struct sender {
	const struct store_options *options;
	const char *spool;
	struct clickhouse *server;
	pthread_t thread;
	bool is_running;

	pthread_mutex_t lock; // Guards the two flags.
	pthread_cond_t woken;
	bool is_due, is_ending;

	// The thread's own.
	bool is_failing;
	uint64_t expire_at;
};

struct load {
	VEC(struct delivery) deliveries;
	VEC(struct segment_name) names;
};

static void load_clear(struct load *load)
{
	vec_for_each(delivery, &load->deliveries)
		aggregate_destroy((struct aggregate *)delivery->aggregate);
	vec_free(&load->deliveries);
	vec_free(&load->names);
}

// One that cannot be read must not block the rest, so it is only reported.
static void add_to_load(struct sender *sender, const struct listed_segment *segment,
			struct load *load)
{
	struct store_query all = { .until = UINT64_MAX,
				   .keeps_sources = true,
				   .keeps_cgroups = true };
	AUTO(aggregate_destroyp) struct aggregate *aggregate = aggregate_create(true);
	struct error *err = segment_decode(segment->bytes, &all, SEGMENT_ALL, aggregate);

	if (err)
		store_notify(sender->options, error_wrap(err, "discarded a segment of the spool"));
	else if (aggregate->intervals.count)
		vec_push(&load->deliveries,
			 (struct delivery){ TAKE(aggregate), segment->name.run });
	vec_push(&load->names, segment->name);
}

static struct error *gather(struct sender *sender, struct load *load)
{
	AUTO(listing_clear) struct folder_listing listing = NO_LISTING;
	struct error *err = folder_list(sender->spool, &listing);
	uint64_t size = 0;

	vec_for_each(segment, &listing.segments) {
		if (err || size >= BYTES_AT_ONCE || load->names.count == SENT_AT_ONCE)
			break;
		err = folder_load(&listing, segment);
		size += segment->size;
		if (segment->bytes)
			add_to_load(sender, segment, load);
	}
	return err;
}

static struct error *send_all(struct sender *sender)
{
	for (;;) {
		AUTO(load_clear) struct load load = { 0 };
		struct error *err = gather(sender, &load);

		if (err || !load.names.count ||
		    (err = clickhouse_send(sender->server, load.deliveries.items,
					   load.deliveries.count)))
			return err;
		vec_for_each(name, &load.names) {
			if (!folder_remove(sender->spool, name))
				return error_os(errno, "remove a segment from %s", sender->spool);
		}
	}
}

static void work(struct sender *sender)
{
	const struct store_options *options = sender->options;
	struct error *err = send_all(sender);
	uint64_t now = clock_ns(CLOCK_REALTIME);
	bool was_failing = sender->is_failing;

	sender->is_failing = err;
	if (err && !was_failing)
		store_notify(options, error_wrap(err, "spooling in %s", sender->spool));
	else if (!err && was_failing)
		store_notify(options,
			     error_new("the server answers again, and the spool is empty"));
	else
		error_free(err);
	if (sender->is_failing || !options->retain_ns || now < sender->expire_at)
		return;
	sender->expire_at = now + EXPIRY_INTERVAL_NS;
	store_notify(options,
		     clickhouse_expire(sender->server, now - MIN(now, options->retain_ns)));
}

static void *run(void *argument)
{
	struct sender *sender = argument;
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	for (bool is_last = false; !is_last;) {
		pthread_mutex_lock(&sender->lock);
		while (!sender->is_due && !sender->is_ending)
			pthread_cond_wait(&sender->woken, &sender->lock);
		is_last = sender->is_ending;
		sender->is_due = false;
		pthread_mutex_unlock(&sender->lock);
		work(sender);
	}
	return NULL;
}

struct error *sender_create(const struct store_options *options, const char *spool,
			    struct sender **ret)
{
	struct clickhouse *server = NULL;
	struct error *err = clickhouse_create(options->place, options->cluster, &server);

	if (err)
		return err;
	*ret = g_new(struct sender, 1);
	**ret = (struct sender){ options, spool, server, .lock = PTHREAD_MUTEX_INITIALIZER,
				 .woken = PTHREAD_COND_INITIALIZER };
	return NULL;
}

// The thread starts late, since the workload is forked first.
void sender_wake(struct sender *sender)
{
	pthread_mutex_lock(&sender->lock);
	sender->is_due = true;
	pthread_cond_signal(&sender->woken);
	pthread_mutex_unlock(&sender->lock);
	sender->is_running =
		sender->is_running || !pthread_create(&sender->thread, NULL, run, sender);
}

static void report_spool(const struct sender *sender)
{
	AUTO(listing_clear) struct folder_listing listing = NO_LISTING;
	size_t count;

	error_free(folder_list(sender->spool, &listing));
	if ((count = listing.segments.count))
		store_notify(
			sender->options,
			error_new("%zu segment%s in %s; the next agent with this spool sends them",
				  count, count == 1 ? " waits" : "s wait", sender->spool));
}

void sender_destroy(struct sender *sender)
{
	if (!sender)
		return;
	if (sender->is_running) {
		if (!sender->options->is_import)
			clickhouse_set_deadline(sender->server,
						clock_ns(CLOCK_MONOTONIC) + LAST_CHANCE_NS);
		pthread_mutex_lock(&sender->lock);
		sender->is_ending = true;
		pthread_cond_signal(&sender->woken);
		pthread_mutex_unlock(&sender->lock);
		pthread_join(sender->thread, NULL);
		report_spool(sender);
	}
	clickhouse_destroy(sender->server);
	g_free(sender);
}
