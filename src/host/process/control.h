// perf's --control protocol: another program sends one command a line and may wait for an "ack".
#pragma once

#include <stdbool.h>

#include "base/error.h"

enum control_command {
	CONTROL_ENABLE,
	CONTROL_DISABLE,
	CONTROL_STOP,
	CONTROL_PING,
	CONTROL_SNAPSHOT,
	CONTROL_UNKNOWN,
};

struct control_request {
	enum control_command command;
	const char
		*argument; // An event's name after enable or disable, the line if unknown, or "".
};

struct control;

// `spec` is "fifo:CONTROL[,ACK]" or "fd:CONTROL[,ACK]".
struct error *control_open(const char *spec, struct control **ret);
void control_close(struct control *control); // Accepts NULL.

// The descriptor to poll; -1, which poll() skips, for NULL and once the other end has closed.
int control_fd(const struct control *control);

// Never blocks; false if no whole command has arrived. The request lasts until the next call.
bool control_next(struct control *control, struct control_request *ret);

// Tells the sender that its command has taken effect.
void control_acknowledge(struct control *control);
