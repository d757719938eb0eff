// Turns a written probe into a tracepoint that exists for this run.
#pragma once

#include "events/draft.h"
#include "host/trace_probe.h"

// Sets the draft's tracepoint, which then lasts as long as its event.
struct error *probe_define(const struct tracefs *tracefs, const char *written, struct draft *draft);
