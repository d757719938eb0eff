#include "present/export/palette.h"

const struct tint context_tints[CONTEXT_COUNT + 1] = {
	[CONTEXT_USER] = { 33, 92, "yellow", "33" },
	[CONTEXT_KERNEL] = { 208, 78, "blue", "34" },
	[CONTEXT_HARDIRQ] = { 356, 82, "red", "31" },
	[CONTEXT_SOFTIRQ] = { 266, 72, "purple", "35" },
	[CONTEXT_TASKLET] = { 318, 66, "magenta", "35" },
	[CONTEXT_NMI] = { 84, 58, "green", "32" },
	[CONTEXT_IDLE] = { 205, 18, "lightblue", "36" },
	[CONTEXT_GUEST] = { 168, 52, "lightgreen", "32" },
	[CONTEXT_UNKNOWN] = { 36, 16, "grey", "39" },
	[CONTEXT_BLOCKED] = { 186, 62, "darkgray", "36" },
	[CONTEXT_RUNNABLE] = { 128, 52, "brown", "32" },
	[CONTEXT_COUNT] = { 222, 10, "grey", "39" },
};
