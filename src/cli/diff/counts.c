#include "cli/diff/counts.h"

#include <errno.h>
#include <fcntl.h>

#include "base/io.h"
#include "present/counts/changes.h"

static struct error *add_file(struct saved_counts *saved, const char *path)
{
	AUTO(closep)
	int fd = g_str_equal(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
	g_autoptr(GString) text = g_string_new(NULL);
	char piece[16384];
	ssize_t size = -1;

	while (fd >= 0 && text->len <= SAVED_MOST_BYTES &&
	       (size = read(fd, piece, sizeof(piece))) > 0)
		g_string_append_len(text, piece, size);
	if (size < 0)
		return error_os(errno, "read %s", path);
	if (text->len > SAVED_MOST_BYTES)
		return error_advise(error_new("%s is over %d MB", path, SAVED_MOST_BYTES >> 20),
				    "Count fewer events, places or runs.");
	return error_wrap(saved_counts_add(saved, text->str, text->len),
			  "%s is neither a recording nor what stat --json writes", path);
}

static struct error *add_files(struct saved_counts *saved, const GPtrArray *paths)
{
	struct error *err = NULL;

	for (guint i = 0; !err && i < paths->len; i++)
		err = add_file(saved, paths->pdata[i]);
	return err;
}

// An event that the second file lacks cannot be shown to be within the limit.
static struct error *check_limit(const count_change_list *changes, double limit)
{
	g_autoptr(GString) failures = g_string_new(NULL);

	for (guint i = 0; i < changes->count; i++) {
		const struct count_change *change = &changes->items[i];
		const char *comma = failures->len ? ", " : "";

		if (change_exceeds(change, limit) && change->before.mean > 0)
			g_string_append_printf(failures, "%s%s grew by %.2f%%", comma, change->name,
					       change->percent);
		else if (change_exceeds(change, limit))
			g_string_append_printf(failures, "%s%s grew from zero", comma,
					       change->name);
		else if (!change_is_known(change) && change->verdict != VERDICT_NOT_BEFORE)
			g_string_append_printf(failures, "%s%s cannot be compared", comma,
					       change->name);
	}
	return failures->len ? error_new("--fail-above %g: %s", limit, failures->str) : NULL;
}

static bool any_is_known(const count_change_list *changes)
{
	for (guint i = 0; i < changes->count; i++)
		if (change_is_known(&changes->items[i]))
			return true;
	return false;
}

struct error *diff_counts(const struct diff_options *options)
{
	AUTO(saved_counts_destroyp) struct saved_counts *before = saved_counts_create();
	AUTO(saved_counts_destroyp) struct saved_counts *after = saved_counts_create();
	AUTO(vec_clear) count_change_list changes = { 0 };
	struct error *err;

	if ((err = add_files(before, options->paths[BEFORE])) ||
	    (err = add_files(after, options->paths[AFTER])))
		return err;
	changes = saved_counts_compare(before, after, options->drift_percent / 100);
	if (options->json)
		changes_print_json(&changes, stdout);
	else
		changes_print_text(&changes, stdout);
	if (fflush(stdout) && errno != EPIPE)
		return error_os(errno, "write the comparison");
	if (!any_is_known(&changes))
		return error_advise(error_new("the two sides have no counted event in common"),
				    "Count both sides with the same -e and the same aggregation.");
	return options->fail_above < 0 ? NULL : check_limit(&changes, options->fail_above);
}
