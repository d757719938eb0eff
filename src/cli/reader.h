// What report, script, export, annotate, diff and top share: their flags, and loading a file.
#pragma once

#include "cli/flags.h"
#include "profile/aggregate/aggregate.h"
#include "query/sort_key.h"

// Start from READER_FLAGS, and set what the command needs in `profile` before or after parsing.
struct reader_flags {
	const char *input; // The first of `inputs`, if there are any.
	GPtrArray *inputs;
	bool merges; // The command needs no single samples, so it takes several inputs, or a store.
	struct store_flags {
		const char *since, *until;
		GPtrArray *labels;
	} store;
	struct span stored_range; // What those times came to, or zeros.
	// Without it, the records are read once and let go.
	bool keeps_records;
	uint64_t patience_ns; // See record_stream_open().
	bool force;
	struct binaries_options binaries;
	struct profile_options profile;
	struct view_filter filter;
	bool allow_inlines; // --no-inline overrides profile.inlines.
	bool demangle;

	bool hybrid_merge; // It overrides a command's own choice of `profile.splits_core_types`.
	const char *times;
	GHashTable *comms, *dsos, *symbols, *cgroups;
	GPtrArray *uses; // Of these flags, in READER_FLAG_GROUPS; NULL without any.
	uint64_t threads, max_stack;
	struct field_keys field_keys;
	struct sort_order order; // After reader_flags_sort().
};

#define READER_FLAGS \
	((struct reader_flags){ .input = "perf.data", .allow_inlines = true, .demangle = true })

// Flag tables whose target is a struct reader_flags. Put a command's own group first, where it
// gives one of their letters another meaning.
extern const struct flag reader_input_flags[]; // -i, -f
extern const struct flag
	reader_filter_flags[]; // --time, -C, --pid, --tid, -c, -d, -S, --context ...
// Its target is a struct store_flags.
extern const struct flag reader_store_flags[];
extern const struct flag reader_name_flags[]; // --symfs, --kallsyms, --inline, --skid, --fix-ip ...

// clang-format off
#define READER_FLAG_GROUPS(flags)                                   \
	{ "Input", reader_input_flags, flags, &(flags)->uses },     \
	{ "Filters", reader_filter_flags, flags, &(flags)->uses },  \
	{ "Names and rules", reader_name_flags, flags, &(flags)->uses }
#define READER_STORE_GROUP(flags) { "A store", reader_store_flags, &(flags)->store, &(flags)->uses }
// clang-format on

// Asks for what the order needs, and has it checked against the recording.
void reader_flags_sort(struct reader_flags *flags, const struct sort_order *order);
// Whether the recording has what the flags ask for. reader_load() does it itself.
struct error *reader_flags_check(const struct reader_flags *flags,
				 const struct recording *recording);
// Brings the parsed values into `binaries`, `profile` and `filter`. reader_load() does it itself.
void reader_flags_settle(struct reader_flags *flags);
void reader_flags_clear(struct reader_flags *flags);

// Start it zeroed. The flags must outlive it.
struct reader {
	struct aggregate *aggregate;  // Of a store or several inputs, whose recording is made up.
	struct record_stream *stream; // NULL once it is loaded, unless the flags keep the records.
	struct recording *recording;
	struct profile *profile;
	struct view *view;
	bool has_warned; // Of damage.
};

// Opens the recording alone.
struct error *reader_open(struct reader *reader, struct reader_flags *flags, const char *path);
// For a command that wants only the description, which is whole at the end.
struct error *reader_skip_rest(struct reader *reader);
// These three are for reader.c, and for a command that splits a store by host.
bool reader_wants_store(const struct store_flags *flags, const char *path);
struct error *reader_open_store(struct reader *reader, struct reader_flags *flags,
				const char *place, bool by_host);
struct error *reader_merge_inputs(struct reader *reader, struct reader_flags *flags);
// Says what is wrong with the recording or its names, once.
void reader_warn(struct reader *reader);
// Checks --cpu and --time against the recording. reader_load() does it itself.
struct error *reader_fit_selection(const struct reader *reader, struct reader_flags *flags);
// Checks and settles the flags for a recording. reader_load() does it itself.
struct error *reader_prepare(struct reader *reader, struct reader_flags *flags);
// Builds the rest. Between the two, a command can fit `flags` to the recording.
struct error *reader_load(struct reader *reader, struct reader_flags *flags);
void reader_close(struct reader *reader);
