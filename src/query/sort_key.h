// The keys that samples can be grouped by.
#pragma once

#include "query/view.h"

#define SORT_MOST_KEYS 12

// Equal values have equal bytes.
struct key_value {
	const char *text; // NULL for a number.
	uint64_t number;
};

struct sort_key {
	const char *name;  // The long one: "symbol".
	const char *alias; // "sym", or NULL.
	const char *title; // "Symbol"
	enum key_source {
		KEY_OF_ENTRY,
		KEY_OF_FRAME, // Of the leaf, and with children of each caller.
		KEY_OF_OTHER, // Of the entry's other frame.
	} source;
	enum key_style {
		STYLE_TEXT,
		STYLE_NUMBER,
		STYLE_CPU,
		STYLE_ADDRESS,
		STYLE_SYMBOL, // Text; the number holds SYMBOL_* bits.
		STYLE_THREAD, // The number, a colon and the text.
		STYLE_LINE,   // The text, a colon and the number.
		STYLE_OFFSET, // The text, a plus and the number in hex.
		STYLE_TIME,   // In nanoseconds.
		STYLE_FIELD,  // The text, or else the number.
	} style;
	unsigned int modes; // A mask by enum profile_mode; 0 for all.
	enum key_need {
		NEEDS_NOTHING,
		NEEDS_LINES,
		NEEDS_CALLERS,
		NEEDS_PARENT,
		NEEDS_TRACES,
		NEEDS_WAITS,
		NEEDS_CPUS,
		NEEDS_TIMES,
		NEEDS_CGROUPS,
		NEEDS_COMMAND_LINES,
		NEEDS_SOURCES,
	} need;
	// NULL for a field.
	struct key_value (*value)(const struct view *view, const struct view_entry *entry,
				  uint32_t frame);
	size_t field;
};

// The keys that are fields of tracepoints. They are made as they are named, and checked once there
// is a recording. Start it zeroed.
struct field_keys {
	struct sort_key keys[PROFILE_MOST_FIELDS];
	size_t count;
};

void field_keys_clear(struct field_keys *fields);
struct key_value sort_key_value(const struct sort_key *key, const struct view *view,
				const struct view_entry *entry, uint32_t frame);

enum {
	SYMBOL_KERNEL = 1,
	SYMBOL_INLINED = 2,
	SYMBOL_ID_SHIFT = 2, // Above them is the function's `symbol`.
};

struct sort_order {
	const struct sort_key *keys[SORT_MOST_KEYS];
	size_t count;
	struct field_keys *fields; // Set it before parsing, to take them too.
};

// NULL gives the mode's default, and a leading '+' adds to that.
struct error *sort_order_parse(const char *list, enum profile_mode mode, struct sort_order *ret);
// Appends a key unless it is there, and gives its place.
struct error *sort_order_add(struct sort_order *order, const char *name, enum profile_mode mode,
			     size_t *index);
bool sort_order_needs(const struct sort_order *order, enum key_need need);
// Adds what its keys need to the options. For NEEDS_TRACES, label the profile's samples with their
// tracepoints' texts, or refuse the order.
void sort_order_request(const struct sort_order *order, struct profile_options *options);
// Says which of the keys or the weight the recording lacks, and what it has instead.
struct error *sort_order_check(const struct sort_order *order, const char *weight_field,
			       const struct recording *recording);
// The same key, with a binary's whole path.
const struct sort_key *sort_key_verbose(const struct sort_key *key);
struct error *sort_order_refuse_traces(const struct sort_order *order);

// A symbol's function, or NULL for a value of another kind.
const struct profile_function *key_value_function(const struct profile *profile,
						  const struct sort_key *key,
						  struct key_value value);
// The value without what tells a function from its namesakes.
struct key_value key_value_plain(const struct profile *profile, const struct sort_key *key,
				 struct key_value value);

// The value as plain text, for g_free(). A symbol is just its name.
char *key_value_text(const struct sort_key *key, struct key_value value);
