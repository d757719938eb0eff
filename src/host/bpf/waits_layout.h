// The memory that the BPF programs which time waits share with user space.
#pragma once

#include "targets.h"

enum {
	WAITS_COMM_SIZE = 16,
	WAITS_KERNEL_FRAMES = 48,
	WAITS_REGISTER_WORDS = 34, // The start of struct pt_regs, on x86-64 and arm64.
	// A turn up to this long is taken to be spent on the way out of one wait and into the next.
	WAITS_LONGEST_WAY_NS = 100000,
	WAITS_PIDS_IN_BLOCK = 4096,
	WAITS_PID_BLOCKS = 1024, // Enough for the kernel's PID_MAX_LIMIT.
};

struct waits_settings {
	struct followed_target target;
	__u32 inherit;
	__u32 register_words;
	__u32 lists_pids;
};

// The raw data of a sample. Lengths are weights: a short wait is reported now and then, and weighs
// a whole period.
struct wait_report {
	__u64 blocked_ns, runnable_ns;
	__u64 woken_ago_ns;
	__u64 ran_ns; // Since the thread's last report.
	__u32 turns;  // In which it ran that long, if BPF has counted them.
	__u32 key;    // The same in a waker's report and in that of the wait which it ended.
	__u8 is_waker, has_waker;
	__u8 reason;		    // Only where no kernel frames tell it.
	__u8 borrows_stack;	    // It has none, and takes that of its thread's previous sample.
	char comm[WAITS_COMM_SIZE]; // The waker's.
};

// What a pass over all tasks does.
enum waits_pass {
	PASS_FOLLOW,  // Begins to follow the target's.
	PASS_REPORT,  // Reports their waits so far, and times them anew from now.
	PASS_RESTART, // Only times them anew.
};

// A wait that has not ended.
struct open_wait {
	__u32 pid, tid;
	__u64 length_ns;
	__u32 is_runnable, has_registers;
	__u64 frame_count;
	__u64 frames[WAITS_KERNEL_FRAMES];
	__u64 registers[WAITS_REGISTER_WORDS];
};

struct waits_variables {
	// User space sets these.
	__u64 period_ns;
	__u64 pass, shortest_reported_ns;

	__u64 reports, thread_count;
	__u64 tasks_missed;   // The table was full.
	__u64 reports_missed; // The kernel did not run the program that follows a switch.

	// For a pass over the tasks.
	__u64 task_address;
	struct open_wait scratch;
};
