// What goes into the output and when: the preamble, the records in order, the notes, the commits.
#pragma once

#include "capture/recovery.h"
#include "capture/state.h"
#include "capture/target_time.h"

// What one file of a run knows of itself.
struct session {
	struct capture *capture;
	struct note_run run;
	// On the monotonic clock.
	uint64_t began_ns, committed_ns, polled_ns, waits_reported_ns, cut_ns, swept_ns;
	const char *fired; // A trigger's test, until the caller clears it.
	size_t notices_written;
	uint64_t *ring_losses; // By event: the kernel's counts when the file began.
	struct recovery recovery;
	bool watcher_failed, rings_overflowed; // Since the mappings were last read from /proc.
	bool has_reread_mappings;
	uint32_t last_bpf_program; // The id of the newest that has been looked at.
	struct target_time
		target_time; // Empty unless one file holds all of a run with -p, -t or -u.
	uint64_t newest;     // The time of the latest record.
};

// Describes the run and what exists already. The events must be on, so that nothing falls between.
struct error *session_begin(struct session *session, struct capture *capture);
void session_deinit(struct session *session);

// Passes on what the other threads have gathered, and commits a few times a second.
struct error *session_advance(struct session *session);

// Sampling was paused or the file was switched, so the tasks' CPU times say nothing about it.
void session_forget_cpu_times(struct session *session);

// Passes on what has happened until now, waiting for records that are on their way, and no more.
void session_catch_up(struct session *session);

// Closes the file and begins the next, or dumps what the flight recorder holds.
struct error *session_rotate(struct session *session, bool is_triggered);

// Passes on the rest, once the drain and the counter poller have stopped, and closes events and
// output. The flight recorder can make a dump that is still owed.
struct error *session_end(struct session *session, bool owes_dump);
