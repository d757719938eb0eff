#include "host/process/control.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>

#include "base/io.h"

enum {
	LINE_LIMIT = 255
};

struct control {
	int commands, acknowledgements;
	char line[LINE_LIMIT + 1];
	size_t length;
};

static struct error *open_fifo(const char *path, int *ret)
{
	struct stat status;

	// Open for both directions, it neither waits for the other end nor ends when that closes.
	*ret = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
	if (*ret < 0)
		return error_advise(error_os(errno, "open the control FIFO %s", path),
				    "create it with mkfifo");
	if (fstat(*ret, &status) || !S_ISFIFO(status.st_mode))
		return error_advise(error_new("%s is not a FIFO", path), "create it with mkfifo");
	return NULL;
}

static struct error *adopt_descriptor(const char *number, int *ret)
{
	guint64 fd;

	if (!g_ascii_string_to_unsigned(number, 10, 0, INT_MAX, &fd, NULL))
		return error_new("--control: '%s' is not a descriptor's number", number);
	*ret = fcntl((int)fd, F_DUPFD_CLOEXEC, 0);
	return *ret < 0 ? error_os(errno, "use descriptor %s for --control", number) : NULL;
}

struct error *control_open(const char *spec, struct control **ret)
{
	bool fifo = g_str_has_prefix(spec, "fifo:");

	if ((!fifo && !g_str_has_prefix(spec, "fd:")) || !strchr(spec, ':')[1])
		return error_advise(error_new("--control: cannot read '%s'", spec),
				    "write fifo:CONTROL[,ACK] or fd:CONTROL[,ACK]");

	g_auto(GStrv) names = g_strsplit(strchr(spec, ':') + 1, ",", 2);
	struct error *(*open_end)(const char *, int *) = fifo ? open_fifo : adopt_descriptor;
	struct control *control = g_new0(struct control, 1);
	control->commands = control->acknowledgements = -1;

	struct error *err = open_end(names[0], &control->commands);
	if (!err && names[1] && names[1][0])
		err = open_end(names[1], &control->acknowledgements);
	if (err)
		control_close(control);
	else
		*ret = control;
	return err;
}

void control_close(struct control *control)
{
	if (!control)
		return;
	closep(&control->commands);
	closep(&control->acknowledgements);
	g_free(control);
}

int control_fd(const struct control *control)
{
	return control ? control->commands : -1;
}

static struct control_request parse_line(char *line)
{
	static const char *const words[] = { [CONTROL_ENABLE] = "enable",
					     [CONTROL_DISABLE] = "disable",
					     [CONTROL_STOP] = "stop",
					     [CONTROL_PING] = "ping",
					     [CONTROL_SNAPSHOT] = "snapshot" };
	size_t length = strcspn(line, " \t");

	for (size_t i = 0; i < ARRAY_LEN(words); i++)
		if (length == strlen(words[i]) && !g_ascii_strncasecmp(line, words[i], length))
			return (struct control_request){ i, g_strchug(line + length) };
	return (struct control_request){ CONTROL_UNKNOWN, line };
}

// An inherited descriptor may be a blocking one, and its flags are shared with the sender.
static bool read_byte(struct control *control, char *ret)
{
	struct pollfd ready = { .fd = control->commands, .events = POLLIN };

	if (poll(&ready, 1, 0) != 1)
		return false;
	if (read(control->commands, ret, 1) != 1) {
		close(control->commands);
		control->commands = -1;
		*ret = '\n';
	}
	return true;
}

bool control_next(struct control *control, struct control_request *ret)
{
	char byte;

	while (read_byte(control, &byte)) {
		if (byte != '\n' && byte != '\0') {
			if (control->length < LINE_LIMIT)
				control->line[control->length++] = byte;
			continue;
		}
		control->line[control->length] = '\0';
		control->length = 0;
		if (*g_strstrip(control->line)) {
			*ret = parse_line(control->line);
			return true;
		}
	}
	// Like perf, take a command that its sender did not end with a newline.
	control->line[control->length] = '\0';
	*ret = parse_line(control->line);
	if (ret->command == CONTROL_UNKNOWN)
		return false;
	control->length = 0;
	return true;
}

void control_acknowledge(struct control *control)
{
	static const char ack[] =
		"ack\n"; // perf sends the NUL too, and its clients read five bytes.

	// If this fails nobody is listening, so nobody waits.
	if (control->acknowledgements >= 0)
		write_all(control->acknowledgements, ack, sizeof(ack));
}
