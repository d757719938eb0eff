#include "perfdata/input.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/io.h"
#include "perfdata/layout.h"
#include "perfdata/spool.h"

enum {
	STREAM_BUFFER_SIZE = 1 << 16,
	WATCH_INTERVAL_MS = 20,
};

struct error *input_check_magic(const void *bytes, size_t size)
{
	static const struct {
		const char *magic, *cause, *remedy;
	} others[] = {
		{ "2ELIFREP", "it has the other byte order: a big-endian machine made it",
		  "read it with perf, which swaps bytes" },
		{ "PERFFILE", "it has the format of perf 3.3 and earlier", "read it with perf" },
		{ "\177ELF", "it is a program, not perf.data",
		  "record it first: cleanperf record -- PROGRAM" },
		{ "\037\213", "it is a gzip file, not perf.data",
		  "unpack it: zcat FILE | cleanperf ... -i -" },
		{ "\050\265\057\375", "it is a zstd file, not perf.data",
		  "unpack it: zstdcat FILE | cleanperf ... -i -" },
		{ "\3757zXZ", "it is an xz file, not perf.data",
		  "unpack it: xzcat FILE | cleanperf ... -i -" },
		{ "", "it is not a perf.data file",
		  "give a file that `cleanperf record` or `perf record` wrote" },
	};

	if (!size)
		return error_advise(error_new("it is empty, not a perf.data file"), "record again");
	if (memcmp(bytes, FILE_MAGIC, MIN(size, MAGIC_SIZE)) == 0)
		return NULL;

	size_t i = 0;
	while (size < strlen(others[i].magic) ||
	       memcmp(bytes, others[i].magic, strlen(others[i].magic)) != 0)
		i++;
	return error_advise(error_new("%s", others[i].cause), "%s", others[i].remedy);
}

static void do_nothing(int number)
{
}

// Ctrl-C is how a recorder at the other end of the pipe is stopped, and it reaches us too.
// Returns the action to restore.
static struct sigaction outlive_one_interrupt(void)
{
	struct sigaction once = { .sa_handler = do_nothing, .sa_flags = (int)SA_RESETHAND };
	struct sigaction before;

	sigaction(SIGINT, NULL, &before);
	if (before.sa_handler == SIG_DFL)
		sigaction(SIGINT, &once, NULL);
	return before;
}

struct error *input_load_stream(int fd, spool_watcher *watch, void *context, GBytes **ret)
{
	g_autofree char *buffer = g_malloc(STREAM_BUFFER_SIZE);
	bool started = false;
	FILE *spool;

	if (isatty(fd))
		return error_advise(error_new("it is a terminal"),
				    "pipe a recording in, or name one with -i");

	struct error *err = spool_create(&spool);
	if (err)
		return err;

	struct sigaction on_interrupt = outlive_one_interrupt();
	while (!err && !ferror(spool)) {
		if (watch && ((err = watch(context, spool)) ||
			      poll(&(struct pollfd){ fd, POLLIN }, 1, WATCH_INTERVAL_MS) <= 0))
			continue;
		ssize_t size = TEMP_FAILURE_RETRY(read(fd, buffer, STREAM_BUFFER_SIZE));

		if (size == 0)
			break;
		if (size < 0)
			err = error_os(errno, "reading failed");
		else if (!started) // Something endless that is no recording is refused at once.
			err = input_check_magic(buffer, (size_t)size);
		if (!err)
			fwrite(buffer, 1, (size_t)size, spool);
		started = true;
	}
	sigaction(SIGINT, &on_interrupt, NULL);
	if (!err)
		return spool_finish(spool, ret);
	fclose(spool);
	return err;
}

struct error *input_load_fd(int fd, GPtrArray *files, int64_t *modified)
{
	struct stat status;
	GBytes *bytes = NULL;

	if (fstat(fd, &status))
		return error_os(errno, "reading failed");
	if (S_ISREG(status.st_mode))
		*modified = status.st_mtime;

	struct error *err = S_ISREG(status.st_mode) ? map_file(fd, "it", &bytes) :
						      input_load_stream(fd, NULL, NULL, &bytes);
	if (!err)
		g_ptr_array_add(files, bytes);
	return err;
}

static struct error *load_file(const char *path, GPtrArray *files, int64_t *modified)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0) {
		int number = errno;
		struct error *err = error_new("%s", g_strerror(number));

		if (number == ENOENT)
			return error_advise(err,
					    "make a recording with `cleanperf record -- COMMAND`, "
					    "or name one with -i");
		return number == EACCES ?
			       error_advise(err, "a recording is private to who made it: "
						 "read it as that user, or change its owner") :
			       err;
	}

	struct error *err = input_load_fd(fd, files, modified);
	close(fd);
	return err;
}

static struct error *load_folder(const char *folder, GPtrArray *files, int64_t *modified)
{
	struct error *err = NULL;

	for (int part = -1; !err; part++) {
		g_autofree char *path = part < 0 ? g_strdup_printf("%s/data", folder) :
						   g_strdup_printf("%s/data.%d", folder, part);
		if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
			break;
		err = load_file(path, files, modified);
	}
	if (!err && !files->len)
		return error_advise(error_new("it is a directory, not a perf.data file"),
				    "name the recording in it");
	return err;
}

struct error *input_load(const char *path, GPtrArray *files, int64_t *modified)
{
	if (g_str_equal(path, "-"))
		return input_load_fd(STDIN_FILENO, files, modified);
	if (g_file_test(path, G_FILE_TEST_IS_DIR))
		return load_folder(path, files, modified);
	return load_file(path, files, modified);
}
