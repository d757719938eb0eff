#include "store/writer.h"

#include <inttypes.h>

#include "base/io.h"
#include "store/folder.h"
#include "store/sender.h"
#include "store/store.h"

#define USUAL_RETENTION_NS (7 * UINT64_C(86400) * NSEC_PER_SEC)
#define LONGEST_SEGMENT_NS (6 * UINT64_C(3600) * NSEC_PER_SEC)

enum {
	USUAL_FOLDER_BYTES = 1 << 30,
	USUAL_SPOOL_BYTES = 256 << 20,
	// A segment expires whole, so it holds no more than this part of the age or the size.
	SEGMENTS_AT_LEAST = 8,
};

struct store_writer {
	const struct store_options *options;
	char *folder;
	struct sender *sender; // NULL if the folder is the store.
	uint64_t run, next_number;
	struct aggregate *unwritten; // The intervals that the folder did not take, or NULL.
	struct store_totals totals;
};

static char *usual_spool(const char *url)
{
	g_autofree char *name =
		g_strdup_printf("spool-%016" PRIx64, (uint64_t)XXH3_64bits(url, strlen(url)));
	const char *of_service = g_getenv("STATE_DIRECTORY");

	return of_service ? g_build_filename(of_service, name, NULL) :
			    g_build_filename(g_get_user_data_dir(), "cleanperf", name, NULL);
}

struct error *store_writer_create(const struct store_options *options, struct store_writer **ret)
{
	AUTO(store_writer_destroyp) struct store_writer *writer = g_new(struct store_writer, 1);
	bool is_server = store_is_url(options->place);

	*writer = (struct store_writer){ options,
					 .run = (uint64_t)g_random_int() << 32 | g_random_int() };
	writer->folder = !is_server	? g_strdup(options->place) :
			 options->spool ? g_strdup(options->spool) :
					  usual_spool(options->place);
	struct error *err =
		is_server ? sender_create(options, writer->folder, &writer->sender) : NULL;

	if (err || (err = folder_prepare(writer->folder)))
		return err;
	*ret = TAKE(writer);
	return NULL;
}

void store_writer_destroy(struct store_writer *writer)
{
	if (!writer)
		return;
	sender_destroy(writer->sender);
	aggregate_destroy(writer->unwritten);
	g_free(writer->folder);
	g_free(writer);
}

static struct error *make_room(struct store_writer *writer)
{
	const struct store_options *options = writer->options;
	uint64_t retain_ns = options->retain_ns ?: USUAL_RETENTION_NS,
		 now = clock_ns(CLOCK_REALTIME);
	uint64_t most_bytes = options->most_bytes    ?:
				      writer->sender ? USUAL_SPOOL_BYTES :
						       USUAL_FOLDER_BYTES;

	if (writer->sender)
		return folder_drop(writer->folder, most_bytes, &writer->totals.dropped_samples);
	struct merge_limits limits = { MIN(retain_ns / SEGMENTS_AT_LEAST, LONGEST_SEGMENT_NS),
				       most_bytes / SEGMENTS_AT_LEAST };

	store_notify(options, folder_compact(writer->folder, writer->run, limits));
	return folder_expire(writer->folder, now - MIN(now, retain_ns), most_bytes);
}

struct error *store_writer_add(struct store_writer *writer, const struct profile *profile,
			       struct aggregate_addition addition)
{
	AUTO(aggregate_destroyp) struct aggregate *aggregate = aggregate_create(true);
	AUTO(aggregate_destroyp) struct aggregate *unwritten = TAKE(writer->unwritten);
	struct segment_name name = { .run = writer->run,
				     .first = writer->next_number,
				     .last = writer->next_number };

	if (unwritten)
		add_as_dropped(aggregate, unwritten);
	addition.source =
		aggregate_source(aggregate, writer->options->host, writer->options->labels);
	aggregate_add_profile(aggregate, profile, &addition);
	vec_for_each(entry, &aggregate->entries)
		writer->totals.samples += entry->samples;
	struct error *err = folder_add(writer->folder, name, aggregate);

	if (err) {
		writer->unwritten = aggregate_create(true);
		writer->totals.dropped_samples += add_as_dropped(writer->unwritten, aggregate);
	} else {
		writer->next_number++;
	}
	if (writer->sender)
		sender_wake(writer->sender);
	if (!writer->options->is_import)
		store_notify(writer->options, make_room(writer));
	return err;
}

struct store_totals store_writer_totals(const struct store_writer *writer)
{
	return writer->totals;
}
