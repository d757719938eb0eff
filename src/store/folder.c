#include "store/folder.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/io.h"

#define MARKER ".cleanperf-store"

enum {
	MERGED_AT_ONCE = 16,
	// Bounds the memory that a merge takes.
	LARGEST_MERGE = 3 << 20,
	LONGEST_GAP = 4096, // In segments.
	FRESH_LEVEL = 1,
	MERGED_LEVEL = 9,
	DRAFT_SECONDS = 600, // An older draft is that of an agent that was killed.
};

static char *name_text(const struct segment_name *name)
{
	return g_strdup_printf("%" PRIu64 "-%" PRIu64 "-%" PRIu64 "-%" PRIu64 "-%" PRIu64 ".%s",
			       name->start, name->end, name->run, name->first, name->last,
			       name->is_gap ? "gap" : "segment");
}

static char *path_of(const char *folder, const struct segment_name *name)
{
	g_autofree char *text = name_text(name);

	return g_build_filename(folder, text, NULL);
}

// What follows the name in the text, which is nothing but for a draft; NULL if it starts with none.
static const char *parse_name(const char *text, struct segment_name *ret)
{
	uint64_t *numbers[] = { &ret->start, &ret->end, &ret->run, &ret->first, &ret->last };
	char *end = (char *)text;

	for (size_t i = 0; i < ARRAY_LEN(numbers); i++)
		*numbers[i] = g_ascii_strtoull(end + (*end == '-'), &end, 10);
	ret->is_gap = g_str_has_prefix(end, ".gap");
	g_autofree char *again = name_text(ret);

	return g_str_has_prefix(text, again) && ret->end <= UINT32_MAX ? text + strlen(again) :
									 NULL;
}

bool folder_is_store(const char *path)
{
	g_autofree char *marker = g_build_filename(path, MARKER, NULL);
	g_autoptr(GDir) entries = g_dir_open(path, 0, NULL);
	bool found = g_file_test(marker, G_FILE_TEST_EXISTS);

	for (const char *name; !found && entries && (name = g_dir_read_name(entries));)
		found = parse_name(name, &(struct segment_name){ 0 });
	return found;
}

struct error *folder_prepare(const char *path)
{
	g_autofree char *marker = g_build_filename(path, MARKER, NULL);
	AUTO(closep)
	int fd = g_mkdir_with_parents(path, 0750) || access(path, W_OK) ?
			 -1 :
			 open(marker, O_RDONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0640);

	return fd >= 0 ? NULL :
			 error_advise(error_os(errno, "write to the folder %s", path),
				      "name a folder that this user may write to");
}

// Within a run, one that hides others comes before them.
static int by_run(const void *left, const void *right)
{
	const struct segment_name *a = left, *b = right;

	return COMPARE(a->run, b->run)		   ?:
		       COMPARE(a->first, b->first) ?:
		       COMPARE(b->last, a->last)   ?:
						     COMPARE(b->is_gap, a->is_gap);
}

static int by_age(const void *left, const void *right)
{
	const struct segment_name *a = left, *b = right;

	return COMPARE(a->end, b->end) ?: by_run(a, b);
}

static void find_hidden(struct folder_listing *listing)
{
	const struct segment_name *shown = NULL;

	vec_sort(&listing->segments, by_run);
	vec_for_each(segment, &listing->segments) {
		segment->is_hidden = shown && shown->run == segment->name.run &&
				     shown->last >= segment->name.last;
		shown = segment->is_hidden ? shown : &segment->name;
	}
	vec_sort(&listing->segments, by_age);
}

// `lock` is flock()'s. Without the lock that it asked for, it returns an empty listing.
static struct error *list(const char *path, int lock, struct folder_listing *ret)
{
	*ret = (struct folder_listing){ path, open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) };
	if (ret->lock < 0)
		return error_os(errno, "open the store %s", path);
	if (flock(ret->lock, lock) && errno == EWOULDBLOCK)
		return NULL;
	GError *problem = NULL;
	g_autoptr(GDir) entries = g_dir_open(path, 0, &problem);

	for (const char *text; entries && (text = g_dir_read_name(entries));) {
		struct listed_segment segment = { 0 };
		const char *rest = parse_name(text, &segment.name);
		struct stat status;

		if (!rest || fstatat(ret->lock, text, &status, 0) || !S_ISREG(status.st_mode))
			continue;
		segment.size = (uint64_t)status.st_size;
		if (!*rest)
			vec_push(&ret->segments, segment);
		else if (lock & LOCK_EX && strlen(rest) == strlen(".XXXXXX") &&
			 status.st_mtime + DRAFT_SECONDS < time(NULL))
			unlinkat(ret->lock, text, 0);
	}
	find_hidden(ret);
	return entries ? NULL : error_from_glib(problem);
}

struct error *folder_list(const char *path, struct folder_listing *ret)
{
	return list(path, LOCK_SH, ret);
}

void listing_clear(struct folder_listing *listing)
{
	vec_for_each(segment, &listing->segments)
		g_bytes_unref(segment->bytes);
	vec_free(&listing->segments);
	closep(&listing->lock);
	listing->lock = -1;
}

struct error *folder_load(const struct folder_listing *listing, struct listed_segment *segment)
{
	g_autofree char *path = path_of(listing->folder, &segment->name);
	g_autoptr(GError) problem = NULL;
	char *bytes;
	size_t size;

	if (segment->size > 2 * (uint64_t)SEGMENT_LARGEST_SECTION)
		segment->bytes = g_bytes_new(NULL, 0); // It then counts as damaged.
	else if (g_file_get_contents(path, &bytes, &size, &problem))
		segment->bytes = g_bytes_new_take(bytes, size);
	return segment->bytes || g_error_matches(problem, G_FILE_ERROR, G_FILE_ERROR_NOENT) ?
		       NULL :
		       error_from_glib(TAKE(problem));
}

bool folder_remove(const char *path, const struct segment_name *name)
{
	g_autofree char *file = path_of(path, name);

	return !unlink(file) || errno == ENOENT;
}

struct error *folder_add(const char *path, struct segment_name name,
			 const struct aggregate *aggregate)
{
	g_autoptr(GBytes) bytes = NULL;
	GError *problem = NULL;
	struct error *err = segment_encode(
		aggregate, aggregate->intervals.count > 1 ? MERGED_LEVEL : FRESH_LEVEL, &bytes);

	if (err)
		return err;
	name.start = UINT64_MAX;
	name.end = 0;
	vec_for_each(interval, &aggregate->intervals) {
		name.start = MIN(name.start, interval->start / NSEC_PER_SEC);
		name.end = MAX(name.end, interval->end / NSEC_PER_SEC + 1);
	}
	g_autofree char *file = path_of(path, &name);

	return g_file_set_contents_full(
		       file, g_bytes_get_data(bytes, NULL), (gssize)g_bytes_get_size(bytes),
		       G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE, 0640,
		       &problem) ?
		       NULL :
		       error_from_glib(problem);
}

static struct error *read_segment(const struct folder_listing *listing,
				  struct listed_segment *segment, const struct store_query *query,
				  enum segment_part part, struct aggregate *aggregate)
{
	g_autofree char *path = path_of(listing->folder, &segment->name);
	struct error *err = folder_load(listing, segment);

	if (segment->bytes)
		err = error_wrap(segment_decode(segment->bytes, query, part, aggregate), "read %s",
				 path);
	g_clear_pointer(&segment->bytes, g_bytes_unref);
	return err;
}

struct error *folder_read(const char *path, const struct store_query *query, enum segment_part part,
			  struct aggregate *aggregate)
{
	AUTO(listing_clear) struct folder_listing listing = NO_LISTING;
	struct error *err = folder_list(path, &listing);
	g_autofree char *first_damaged = NULL;
	uint64_t first = UINT64_MAX, last = 0;
	size_t damaged = 0;

	vec_for_each(segment, &listing.segments) {
		segment->is_hidden |= segment->name.end * NSEC_PER_SEC < query->since ||
				      segment->name.start > query->until / NSEC_PER_SEC;
		first = MIN(first, segment->is_hidden ? first : segment->name.start * NSEC_PER_SEC);
		last = MAX(last, segment->is_hidden ? last : segment->name.end * NSEC_PER_SEC);
	}
	aggregate->step_ns = store_query_step(query, first, last);
	vec_for_each(segment, &listing.segments) {
		if (!err && !segment->is_hidden)
			err = read_segment(&listing, segment, query, part, aggregate);
		if (err && err->errnum == EIO) {
			error_free(TAKE(err));
			first_damaged = damaged++ ? first_damaged : name_text(&segment->name);
		}
	}
	if (damaged)
		aggregate->damage =
			g_strdup_printf("%zu damaged segment%s left out, such as %s", damaged,
					damaged == 1 ? "" : "s", first_damaged);
	return err;
}

static const struct store_query everything = {
	.until = UINT64_MAX, .keeps_times = true, .keeps_sources = true, .keeps_cgroups = true
};

static uint64_t numbers_in(const struct segment_name *name)
{
	return name->last - name->first + 1;
}

// The newest of a run's segments that are of like rank, if they are due to be merged.
static GPtrArray *choose_merge(struct folder_listing *listing, uint64_t run,
			       struct merge_limits limits)
{
	GPtrArray *chosen = g_ptr_array_new();
	const struct segment_name *newest = NULL, *previous = NULL;
	uint64_t size = 0;

	vec_sort(&listing->segments, by_run);
	for (size_t i = listing->segments.count; i-- > 0 && chosen->len < MERGED_AT_ONCE;) {
		struct listed_segment *segment = &listing->segments.items[i];
		const struct segment_name *name = &segment->name;

		if (name->run != run || segment->is_hidden)
			continue;
		newest = newest ?: name;
		if (numbers_in(name) >= 2 * numbers_in(newest) ||
		    (previous && name->last + 1 != previous->first))
			break;
		if ((size += segment->size) > MIN(limits.most_bytes, LARGEST_MERGE) ||
		    newest->end - MIN(newest->end, name->start) > limits.longest_ns / NSEC_PER_SEC)
			return chosen;
		g_ptr_array_insert(chosen, 0, segment);
		previous = name;
	}
	if (chosen->len < MERGED_AT_ONCE)
		g_ptr_array_set_size(chosen, 0);
	return chosen;
}

// A reader must not hold an agent up, so what it is using is left for the next time.
static void remove_hidden(const char *path)
{
	AUTO(listing_clear) struct folder_listing listing = NO_LISTING;

	error_free(list(path, LOCK_EX | LOCK_NB, &listing));
	vec_for_each(segment, &listing.segments) {
		if (segment->is_hidden)
			folder_remove(path, &segment->name);
	}
}

static struct error *merge_once(const char *path, uint64_t run, struct merge_limits limits,
				bool *ret_merged)
{
	AUTO(listing_clear) struct folder_listing listing = NO_LISTING;
	AUTO(aggregate_destroyp) struct aggregate *sum = aggregate_create(true);
	struct error *err = folder_list(path, &listing);
	g_autoptr(GPtrArray) chosen = choose_merge(&listing, run, limits);
	struct segment_name name = { .run = run, .first = UINT64_MAX };

	*ret_merged = chosen->len > 1;
	for (guint i = 0; *ret_merged && !err && i < chosen->len; i++) {
		struct listed_segment *segment = chosen->pdata[i];

		err = read_segment(&listing, segment, &everything, SEGMENT_ALL, sum);
		name.first = MIN(name.first, segment->name.first);
		name.last = segment->name.last;
	}
	*ret_merged &= sum->intervals.count > 0;
	return err || !*ret_merged ? err : folder_add(path, name, sum);
}

struct error *folder_compact(const char *path, uint64_t run, struct merge_limits limits)
{
	struct error *err = NULL;

	for (bool merged = true; merged && !err;)
		err = merge_once(path, run, limits, &merged);
	return err;
}

static uint64_t shown_size(const struct folder_listing *listing)
{
	uint64_t size = 0;

	vec_for_each(segment, &listing->segments)
		size += segment->is_hidden ? 0 : segment->size;
	return size;
}

struct error *folder_expire(const char *path, uint64_t before, uint64_t most_bytes)
{
	AUTO(listing_clear) struct folder_listing listing = NO_LISTING;

	remove_hidden(path);
	struct error *err = folder_list(path, &listing);
	uint64_t size = shown_size(&listing);

	// The newest stays whatever its size.
	vec_for_each(segment, &listing.segments) {
		if (segment->name.end * NSEC_PER_SEC >= before &&
		    (size <= most_bytes || segment == vec_last(&listing.segments)))
			break;
		folder_remove(path, &segment->name);
		size -= segment->is_hidden ? 0 : segment->size;
	}
	return err;
}

uint64_t add_as_dropped(struct aggregate *to, const struct aggregate *from)
{
	g_autofree uint64_t *samples = g_new0(uint64_t, from->intervals.count + 1);
	uint64_t sum = 0;

	vec_for_each(row, &from->rows) {
		struct aggregate_moment moment = { from->intervals.items->moment.source,
						   row->key.time };

		samples[MIN(set_find(&from->intervals, &moment), from->intervals.count)] +=
			row->samples;
		sum += row->samples;
	}
	for (size_t i = 0; i < from->intervals.count; i++) {
		struct aggregate_interval interval = from->intervals.items[i];
		const struct profile_source *source = interval.moment.source;

		interval.moment.source = aggregate_source(to, source->host, source->labels);
		interval.dropped_samples += samples[i];
		interval.dropped_ns += interval.covered_ns;
		interval.covered_ns = 0;
		aggregate_add_interval(to, interval);
	}
	return sum;
}

// It joins the gap before it, if there is one.
static struct error *drop_segment(struct folder_listing *listing, struct listed_segment *segment,
				  uint64_t *dropped_samples)
{
	AUTO(aggregate_destroyp)
	struct aggregate *gap = aggregate_create(true), *lost = aggregate_create(true);
	struct segment_name name = segment->name;
	struct error *err = read_segment(listing, segment, &everything, SEGMENT_ALL, lost);

	vec_for_each(before, &listing->segments) {
		if (!err && before->name.is_gap && !before->is_hidden &&
		    before->name.run == name.run && before->name.last + 1 == segment->name.first &&
		    numbers_in(&before->name) < LONGEST_GAP) {
			err = read_segment(listing, before, &everything, SEGMENT_ALL, gap);
			name.first = before->name.first;
		}
	}
	*dropped_samples += add_as_dropped(gap, lost);
	name.is_gap = true;
	if (!err && gap->intervals.count)
		err = folder_add(listing->folder, name, gap);
	if (!err || err->errnum == EIO)
		folder_remove(listing->folder, &segment->name);
	return err;
}

static struct error *drop_oldest(const char *path, uint64_t most_bytes, uint64_t *dropped_samples,
				 bool *ret_dropped)
{
	AUTO(listing_clear) struct folder_listing listing = NO_LISTING;
	struct error *err = folder_list(path, &listing);

	*ret_dropped = false;
	if (err || shown_size(&listing) <= most_bytes)
		return err;
	vec_for_each(segment, &listing.segments) {
		// The newest has not had its turn to be sent.
		*ret_dropped = !segment->is_hidden && !segment->name.is_gap &&
			       segment != vec_last(&listing.segments);
		if (*ret_dropped)
			return drop_segment(&listing, segment, dropped_samples);
	}
	return NULL;
}

struct error *folder_drop(const char *path, uint64_t most_bytes, uint64_t *dropped_samples)
{
	struct error *err = NULL;

	for (bool dropped = true; dropped && !err;)
		err = drop_oldest(path, most_bytes, dropped_samples, &dropped);
	remove_hidden(path);
	return err;
}
