// How a probe for one run is written: "uprobe:BINARY:FUNCTION" and its kin.
#pragma once

#include <glib.h>
#include <stdbool.h>

enum probe_kind {
	PROBE_UPROBE,
	PROBE_URETPROBE,
	PROBE_USDT,
	PROBE_KPROBE,
	PROBE_KRETPROBE,
	PROBE_NONE,
};

struct probe_form {
	const char *prefix, *usage;
	unsigned int parts; // Between colons, the prefix among them.
};

static inline struct probe_form probe_form_of(enum probe_kind kind)
{
	static const struct probe_form forms[] = {
		{ "uprobe:", "uprobe:BINARY:FUNCTION", 3 },
		{ "uretprobe:", "uretprobe:BINARY:FUNCTION", 3 },
		{ "usdt:", "usdt:BINARY:PROVIDER:NAME", 4 },
		{ "kprobe:", "kprobe:FUNCTION", 2 },
		{ "kretprobe:", "kretprobe:FUNCTION", 2 },
	};

	return forms[kind];
}

static inline enum probe_kind probe_kind_of(const char *event)
{
	enum probe_kind kind = 0;

	while (kind < PROBE_NONE && !g_str_has_prefix(event, probe_form_of(kind).prefix))
		kind++;
	return kind;
}

static inline bool probe_is_named(const char *event)
{
	return probe_kind_of(event) != PROBE_NONE;
}
