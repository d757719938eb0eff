// A uprobe or kprobe event in tracefs that lasts as long as its handle, or else its process.
// The uprobe PMU would need no definition, but it has no arguments, and fails in a forked child.
#pragma once

#include "host/tracefs.h"

struct trace_probe;

struct trace_probe_request {
	bool in_kernel, at_return;
	const char *name;	  // Any text; the event's name is made of its letters and digits.
	const char *const *sites; // Each a place and its arguments, in tracefs's words.
};

struct error *trace_probe_define(const struct tracefs *tracefs,
				 const struct trace_probe_request *request,
				 struct trace_probe **ret);
void trace_probe_remove(struct trace_probe *probe); // Accepts NULL.

// "system:name"
const char *trace_probe_tracepoint(const struct trace_probe *probe);
