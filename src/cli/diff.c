#include <fcntl.h>
#include <sys/stat.h>

#include "base/io.h"
#include "cli/commands.h"
#include "cli/diff/counts.h"
#include "cli/diff/recordings.h"
#include "cli/exit.h"

enum file_kind {
	FILE_UNKNOWN,
	FILE_RECORDING,
	FILE_TEXT,
	FILE_KINDS
};

// tee() copies from a pipe and leaves its bytes where they are.
static ssize_t peek_into_pipe(int fd, void *buffer, size_t size)
{
	int copy[2];
	ssize_t copied;

	if (pipe2(copy, O_CLOEXEC))
		return -1;
	copied = tee(fd, copy[1], size, 0);
	if (copied > 0)
		copied = read(copy[0], buffer, size);
	close(copy[0]);
	close(copy[1]);
	return copied;
}

static ssize_t peek(const char *path, void *buffer, size_t size)
{
	struct stat status;

	// To open a named pipe and close it again would end its writer. The shell's <(...) stays
	// open.
	if (stat(path, &status) || !(S_ISREG(status.st_mode) || g_str_has_prefix(path, "/dev/fd/")))
		return -1;

	AUTO(closep) int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return -1;
	return S_ISREG(status.st_mode) ? read(fd, buffer, size) : peek_into_pipe(fd, buffer, size);
}

static enum file_kind kind_of(const char *path)
{
	unsigned char start[16];
	ssize_t size = peek(path, start, sizeof(start));

	if (size < 2)
		return FILE_UNKNOWN;
	// UTF-16 is text too, if only to be refused for what it is.
	if (MIN(start[0], start[1]) >= 0xfe)
		return FILE_TEXT;
	return memchr(start, 0, (size_t)size) || !memcmp(start, "PE", 2) ? FILE_RECORDING :
									   FILE_TEXT;
}

static struct error *run(struct diff_options *options, int argc, char **argv)
{
	const char *first_of[FILE_KINDS] = { 0 };

	for (int side = 0; side < SIDES; side++) {
		for (guint i = 0; i < options->paths[side]->len; i++) {
			const char *path = options->paths[side]->pdata[i];
			enum file_kind kind = kind_of(path);

			first_of[kind] = first_of[kind] ?: path;
		}
	}
	if (first_of[FILE_TEXT] && first_of[FILE_RECORDING])
		return error_advise(
			error_new("%s is text and %s is not", first_of[FILE_TEXT],
				  first_of[FILE_RECORDING]),
			"compare recordings with recordings, and files of stat --json with "
			"such files");
	if (!first_of[FILE_TEXT])
		return diff_recordings(options);
	return diff_refuse_recording_flags(argc, argv) ?: diff_counts(options);
}

int command_diff(struct host *host, int argc, char **argv)
{
	AUTO(diff_options_deinit) struct diff_options options = { 0 };

	return cli_exit(diff_options_parse(argc, argv, &options) ?: run(&options, argc, argv));
}
