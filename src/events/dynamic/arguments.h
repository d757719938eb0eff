// Where a probe finds its arguments, in tracefs's words: " arg0=%di:u64 arg1=%si:u64".
#pragma once

#include "events/dynamic/probed_file.h"

#define USDT_MOST_ARGUMENTS 12

// At a function's entry. `file` is NULL for the kernel.
void append_call_arguments(GString *site, const struct probed_file *file);

// The place of each of a note's arguments, or NULL for one that tracefs cannot fetch, and its
// type. Returns how many there are. The caller frees the texts.
struct usdt_argument {
	char *place, *type;
};
size_t usdt_arguments(const char *text, struct usdt_argument ret[USDT_MOST_ARGUMENTS]);
