#include "perfdata/input.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/io.h"
#include "perfdata/layout.h"
#include "perfdata/spool.h"

enum {
	PIPE_SIZE = 1 << 20, // It lets the writer go on while we are busy.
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
	struct sigaction once = { .sa_handler = do_nothing,
				  .sa_flags = (int)(SA_RESETHAND | SA_RESTART) };
	struct sigaction before;

	sigaction(SIGINT, NULL, &before);
	if (before.sa_handler == SIG_DFL)
		sigaction(SIGINT, &once, NULL);
	return before;
}

static void end_pipe(struct input *input)
{
	if (!input->is_arriving)
		return;
	sigaction(SIGINT, &input->on_interrupt, NULL);
	close(input->fd);
	input->is_arriving = false;
}

static void replace_bytes(struct input *input, GBytes *bytes)
{
	g_bytes_unref(input->bytes);
	input->bytes = bytes;
	input->used = 0;
}

struct error *input_want(struct input *input, size_t size)
{
	size_t filled = input_left(input), room = MAX(size, filled + PIPE_SIZE);

	if (!input->is_arriving || filled >= size)
		return NULL;
	g_autofree uint8_t *buffer = memcpy(g_malloc(room), input_data(input), filled);

	while (input->is_arriving && filled < size) {
		ssize_t more = TEMP_FAILURE_RETRY(read(input->fd, buffer + filled, room - filled));

		if (more < 0)
			return error_os(errno, "reading failed");
		if (!more)
			end_pipe(input);
		filled += (size_t)more;
		input->size += (size_t)more;
	}
	replace_bytes(input, g_bytes_new_take(g_realloc(TAKE(buffer), filled), filled));
	return NULL;
}

struct error *input_want_all(struct input *input)
{
	AUTO(spool_clear) struct spool spool = { 0 };
	GBytes *all = NULL;
	struct error *err = NULL;

	if (!input->is_arriving)
		return NULL;
	while (!err && !(err = input_want(input, 1)) && input_left(input)) {
		err = spool_write(&spool, input_data(input), input_left(input));
		input->used += input_left(input);
	}
	if (err || (err = spool_finish(&spool, &all)))
		return err;
	replace_bytes(input, all);
	input->is_heap = false; // It is all kept, whatever becomes of its parts.
	return NULL;
}

bool input_await(const struct input *input, uint64_t deadline)
{
	for (uint64_t now; (now = clock_ns(CLOCK_MONOTONIC)) < deadline;) {
		int timeout = (int)MIN((deadline - now) / NSEC_PER_MSEC + 1, INT_MAX);

		if (poll(&(struct pollfd){ input->fd, POLLIN }, 1, timeout) > 0)
			return true;
	}
	return false;
}

void input_narrow(struct input *input, size_t start, size_t size)
{
	replace_bytes(input, g_bytes_new_from_bytes(input->bytes, start, size));
}

bool input_next_part(struct input *input)
{
	if (g_queue_is_empty(&input->parts))
		return false;
	replace_bytes(input, g_queue_pop_head(&input->parts));
	return true;
}

void input_open_bytes(struct input *input, GBytes *bytes)
{
	input->size += g_bytes_get_size(bytes);
	if (input->bytes)
		g_queue_push_tail(&input->parts, g_bytes_ref(bytes));
	else
		input->bytes = g_bytes_ref(bytes);
}

static struct error *open_pipe(struct input *input, int fd)
{
	if (isatty(fd))
		return error_advise(error_new("it is a terminal"),
				    "pipe a recording in, or name one with -i");
	if ((input->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0)) < 0)
		return error_os(errno, "reading failed");
	input->bytes = g_bytes_new(NULL, 0);
	input->is_heap = input->is_arriving = true;
	input->on_interrupt = outlive_one_interrupt();
	fcntl(fd, F_SETPIPE_SZ, PIPE_SIZE);
	return NULL;
}

struct error *input_open_fd(struct input *input, int fd)
{
	g_autoptr(GBytes) bytes = NULL;
	struct stat status;

	if (fstat(fd, &status))
		return error_os(errno, "reading failed");
	if (!S_ISREG(status.st_mode))
		return input->bytes ? error_new("one of its files is no regular file") :
				      open_pipe(input, fd);
	input->modified = status.st_mtime;

	struct error *err = map_file(fd, "it", &bytes);
	if (!err)
		input_open_bytes(input, bytes);
	return err;
}

static struct error *open_file(struct input *input, const char *path)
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

	struct error *err = input_open_fd(input, fd);
	close(fd);
	return err;
}

static struct error *open_folder(struct input *input, const char *folder)
{
	struct error *err = NULL;

	for (int part = -1; !err; part++) {
		g_autofree char *path = part < 0 ? g_strdup_printf("%s/data", folder) :
						   g_strdup_printf("%s/data.%d", folder, part);
		if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
			break;
		err = open_file(input, path);
	}
	if (!err && !input->bytes)
		return error_advise(error_new("it is a directory, not a perf.data file"),
				    "name the recording in it");
	return err;
}

struct error *input_open(struct input *input, const char *path)
{
	if (g_str_equal(path, "-"))
		return input_open_fd(input, STDIN_FILENO);
	if (g_file_test(path, G_FILE_TEST_IS_DIR))
		return open_folder(input, path);
	return open_file(input, path);
}

void input_close(struct input *input)
{
	end_pipe(input);
	g_bytes_unref(input->bytes);
	g_queue_clear_full(&input->parts, (GDestroyNotify)g_bytes_unref);
}
