// The tables by which BPF walks a user stack, and what it reports. Both sides of the kernel's
// boundary use this.
#pragma once

#include <linux/types.h>

enum {
	WALK_WINDOW_BITS = 10, // Rows are made for this much code at a time.
	WALK_WINDOWS = 1 << 17,
	WALK_ROWS = 1 << 19,
	WALK_PROCESSES = 256,
	WALK_MAPPINGS = 500,
	WALK_KERNEL_FRAMES = 128,
	WALK_USER_FRAMES = 3800,
	WALK_BINARY_SHIFT = 40,
	WALK_REGISTER_WORDS = 34, // The start of struct pt_regs, on x86-64 and arm64.
	WALK_COPY_BYTES = 16384,
};

enum walk_row_kind {
	ROW_LEFT_TO_USER_SPACE,
	ROW_FROM_SP,
	ROW_FROM_FP,
	ROW_ROOT,
};

// It holds from `start` within its window up to the next row. Slots are offsets from the CFA.
struct walk_row {
	__u16 start;
	__u8 kind;
	__u8 may_keep_record; // The frame pointer is saved if it points at the frame's record.
	__s32 cfa;
	__s32 fp_slot;	   // 0 if the register keeps its value.
	__s32 return_slot; // 0 if the link register holds it.
};

// A place in a binary is its number, shifted, and the offset. Without the low bits that is a key.
struct walk_window {
	__u64 key;
	__u32 first_row, row_count;
};

// A key has two slots.
static inline __u32 walk_window_slot(__u64 key, int choice)
{
	return (__u32)(key * 0x9e3779b97f4a7c15 >> (choice ? 24 : 44)) % WALK_WINDOWS;
}

struct walk_mapping {
	__u64 start, end;
	__u64 to_place; // Added to an address; 0 for code without tables.
};

struct walk_process {
	__u64 token, mapping_count;
	__u64 edition; // New with each description and each withdrawn row, and never 0.
	struct walk_mapping mappings[WALK_MAPPINGS]; // By address.
};

// It ends after its frames: the kernel's, and then the user's. One with a copy has the user frames
// that the frame pointers give, and after them the registers and the copy.
struct walk_report {
	__u64 time, token;
	__u64 missed; // An address that has no table yet. The sample then takes the usual way.
	__u64 ip, period, cgroup, user_sp;
	__u32 pid, tid, cpu;
	__u8 event, in_kernel, is_exact, unused;
	__u16 kernel_count, user_count;
	__u32 copied_bytes;
	__u64 frames[WALK_KERNEL_FRAMES + WALK_USER_FRAMES];
};

struct walk_settings {
	__u32 pid_namespace;
	__u8 is_arm64, wants_cgroups;
	__u8 keeps_samples; // Each is also written the usual way, for comparing the two.
};
