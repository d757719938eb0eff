// Our own records: versioned payloads in FINISHED_INIT records, which other readers skip. They are
// written as the recording goes, so they survive a crash. docs/format.md has the layout.
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "base/vec.h"
#include "perfdata/abi.h"

// What the recorder was asked to do. Written once, at the start.
enum note_flag {
	NOTE_CHAINS_FOR_CONTEXT = 1 << 0, // Callchains only tell contexts apart: report flat.
	NOTE_SYSTEM_WIDE = 1 << 1,	  // Whole CPUs were sampled, not only a workload.
	NOTE_SKID_KEPT = 1 << 2,	  // --skid keep
	NOTE_USER_LEVEL_ONLY = 1 << 3,	  // The kernel was excluded for lack of permission.
	NOTE_UNWOUND = 1 << 4,		  // User stacks were unwound while recording.
	NOTE_NO_CONTEXT = 1 << 5,	  // --no-context
	NOTE_LARGEST_STACK_COPY = 1 << 6, // No larger one can be had.
	NOTE_LARGEST_RINGS = 1 << 7,	  // This user may lock no more memory.
	NOTE_RINGS_LIMIT_COPY = 1 << 8,	  // A larger stack copy needs larger rings.
	NOTE_WAITS_POLLED = 1 << 9,	  // Waits were sampled through /proc, not timed by BPF.
	NOTE_CPUS_LEFT_OUT = 1 << 10,	  // -C named only some of the CPUs.
};

struct note_settings {
	uint64_t flags;
	uint64_t read_interval_ns; // 0 without read counters.
	// A note may end before this.
	uint64_t clock_timers; // How many share the rate of a clock on each CPU, or 0.
};

// The run so far. The last one in a file counts.
struct note_run {
	uint64_t start_time, end_time; // On the samples' clock; 0 if not known.
	uint64_t wall_ns;
	uint64_t user_ns, system_ns; // The workload's CPU time; 0 if not known.
	uint64_t finished;	     // 1 in the note that ends a recording.
	// A note may end before any from here on.
	uint64_t has_cpu_times;		      // 1 where they are known even if they are 0.
	uint64_t descendants, descendants_ns; // That -p left out, and their CPU time.
};

// Running totals of what the recorder did to one event's samples; the last one in a file counts.
// Numbers are part of the format: add at the end.
enum tally {
	TALLY_SKID_MOVED, // These samples are in the file and carry marks, so do not add the two.
	TALLY_SKID_DROPPED,
	TALLY_IDLE_REMOVED,
	TALLY_STACKS_SHORTENED, // Because the recorder's queue was filling.
	TALLY_RING_LOST,	// The kernel's count by event: the same losses as in LOST records.
	TALLY_QUEUE_LOST,	// Samples that the recorder itself had no room for.
	// By a context filter: user, kernel, hardirq, softirq, tasklet, nmi, idle, guest, unknown.
	TALLY_CONTEXT_REMOVED,
	// The kernel's count of losses where no ring filled. A note may end before any from here
	// on.
	TALLY_KERNEL_SKIPPED = TALLY_CONTEXT_REMOVED + 9,
	// How long a hardware event wanted a counter, and had one, since the run began.
	TALLY_ENABLED_NS,
	TALLY_RUNNING_NS,
	TALLY_COUNT,
};

struct note_tallies {
	uint64_t counts[TALLY_COUNT];
};

// A counter that is read while sampling. Counters are numbered from 0 as they are defined.
struct note_counter {
	char *name, *unit;
	double scale;  // Turns a read's value into the unit.
	bool snapshot; // Values are levels, not increases.
};

enum note_read_flag {
	NOTE_READ_LATE = 1 << 0,
	NOTE_READ_FAILED = 1 << 1,	// Its value is 0; the next good read holds the increase.
	NOTE_READ_MULTIPLEXED = 1 << 2, // Its value is an estimate.
};

// One read of one counter on one CPU, with the boxes of an uncore PMU already added up.
struct note_read {
	uint64_t time;	   // On the samples' clock.
	uint64_t duration; // Since the previous good read of this counter on this CPU.
	uint64_t value;	   // The increase in that time, corrected for multiplexing, before `scale`.
	int32_t cpu;	   // -1 for a counter that follows tasks.
	uint16_t counter;
	uint16_t flags;
};

typedef VEC(struct note_read) note_read_list;

// A process's command line, from one of its execs on. A later one with that time replaces it.
struct note_command_line {
	uint64_t since;
	char *text;
};

typedef VEC(struct note_command_line) command_line_list;

// Each appends whole records to `out`, for writer_write() or a live reader.
void note_encode_settings(GByteArray *out, const struct note_settings *settings);
void note_encode_run(GByteArray *out, const struct note_run *run);
void note_encode_tallies(GByteArray *out, size_t event, const struct note_tallies *tallies);
void note_encode_notice(GByteArray *out, const char *text); // Such as a downgrade of precision.
void note_encode_counter(GByteArray *out, const struct note_counter *counter);
void note_encode_reads(GByteArray *out, const struct note_read *reads, size_t count);
void note_encode_command_line(GByteArray *out, int32_t pid, const struct note_command_line *line);
// A pipe has no end to put the trailer at, so there it travels in notes.
void note_encode_trailer(GByteArray *out, GBytes *trailer);

// What a recording's notes add up to.
struct notes {
	bool present; // There is a settings note: we made this recording.
	struct note_settings settings;
	struct note_run run;
	size_t event_count;
	struct note_tallies *tallies; // One for each event.
	GPtrArray *notices;	      // char *
	VEC(struct note_counter) counters;
	note_read_list reads;	   // Of known counters; in a recording, by time.
	GHashTable *command_lines; // By process, a command_line_list.
	GByteArray *trailer;	   // See recording->trailer instead.
	uint64_t unreadable;	   // Notes that are malformed, or from a later version.
};

void notes_init(struct notes *notes, size_t event_count);
void notes_clear(struct notes *notes);
// Takes any record, and ignores those that are not notes.
void notes_apply(struct notes *notes, const struct perf_event_header *record);
// Untrusted text, or NULL.
const char *notes_command_line(const struct notes *notes, int32_t pid, uint64_t time);
// Puts the reads in time order.
void notes_sort_reads(struct notes *notes);

// "reads", "tallies" ... for a note, NULL for any other record.
const char *note_kind_name(const struct perf_event_header *record);
bool note_is_trailer(const struct perf_event_header *record);
