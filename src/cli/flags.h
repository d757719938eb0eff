// A command's flags as tables. Parsing, --help and --list-opts all read the same rows.
#pragma once

#include "base/error.h"

enum flag_kind {
	FLAG_BOOL,     // bool; also accepts --no-NAME
	FLAG_COUNT,    // int, one more for each use
	FLAG_UNSIGNED, // uint64_t
	FLAG_INT,      // int
	FLAG_DOUBLE,   // double, finite and not negative
	FLAG_STRING,   // const char *, into argv; the last use wins
	FLAG_ONCE,     // Likewise, but a second use is refused
	FLAG_LIST,     // GPtrArray * of the comma-separated items of all uses; the caller unrefs it
	FLAG_CHOICE,   // An enum: the index in choices, in any letter case
	FLAG_CALL,     // Calls parse
};

struct flag {
	const char
		*name; // The long name, or NULL. A row with neither name nor letter ends a table.
	char letter;
	enum flag_kind kind;
	size_t offset;	   // Of the variable, within the group's target.
	const char *value; // The value's name in --help, or NULL where the flag takes none.
	const char *help;  // NULL hides the row, for an alias.
	// Makes the value optional. A next word that is no flag, nor a workload, is the value.
	const char *default_value;
	const char *const *choices; // Ends with NULL.
	// Gets the group's target plus offset, and NULL for a flag that takes no value.
	struct error *(*parse)(void *variable, const char *value);
};

struct flag_group {
	const char *title; // "Filters"; NULL ends the groups.
	const struct flag *flags;
	void *target;
	// If set, the array that it points to gains each use as "--NAME[=VALUE]"; the caller unrefs
	// it.
	GPtrArray **uses;
};

// Where two rows share a name or a letter, the first one has it.
struct command_line {
	const char *name;	 // "record"
	const char *usage;	 // "[FLAGS] [--] [COMMAND [ARG...]]"
	const char *description; // Lines of at most 80 columns, each ending in a newline.
	const char *examples;	 // Likewise, indented by two spaces.
	const struct flag_group *groups;
	// perf's flags that we lack, which are refused by name: "--aux-sample -S --snapshot".
	const char *absent;
	enum {
		OPERANDS_NONE,
		OPERANDS_ANYWHERE,
		OPERANDS_END_FLAGS, // The first one starts a workload's own command line.
	} operands;
};

// argv[0] is the command's name. --help and --list-opts print and exit the process.
// operands, which may be NULL for OPERANDS_NONE, gets the NULL-terminated rest of argv.
struct error *flags_parse(const struct command_line *line, int argc, char **argv, char ***operands);

// A `parse` for a char * to g_free(): the values of all uses, with commas between them.
struct error *flags_append(void *variable, const char *items);

// A `parse` for a GRegex * to g_regex_unref().
struct error *flags_regex(void *variable, const char *pattern);

// The index of word in a NULL-terminated list, or an error that lists the choices.
struct error *flags_choose(const char *const *choices, const char *word, int *ret);
