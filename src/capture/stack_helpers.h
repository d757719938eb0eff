// What helps the unwinder: the languages' runtimes, and BPF in the way of the samples.
#pragma once

#include "capture/kernel_walk.h"
#include "runtime/runtimes.h"

struct capture;

// A zeroed one is empty.
struct stack_helpers {
	struct runtimes_options options;
	struct runtimes *runtimes; // NULL with no_runtime_frames.
	struct hooks hooks;
	int hook_status; // The first failure to give an event its stub.
	bool has_unwritten;
	struct kernel_walk *kernel_walk; // Or NULL.
	char **environment;		 // For the command, or NULL.
};

bool stack_helpers_can_hook(const struct capture_options *options, const struct plan *plan,
			    const struct plan_event *event);
// Says in the plan where each event's stacks will be unwound, and refuses what cannot be.
struct error *stack_helpers_plan(const struct capture_options *options, struct plan *plan);
// Before the command is forked.
void stack_helpers_prepare(struct capture *capture);
// Before each attempt to open the events.
struct error *stack_helpers_load_stubs(struct capture *capture);
// An open_targets.on_open, whose context is the capture. A task that inherits an event before it
// has its stub never gets one, and the kernel may swap that task's events with its parent's.
void stack_helpers_hook(void *context, const struct descriptor *descriptor);
// Whether events were opened that need their stub, and did not get it. The next attempt does
// without.
bool stack_helpers_must_reopen(const struct capture *capture);
// Once the events are open, and before they are on.
struct error *stack_helpers_attach(struct capture *capture);
// Before each batch of records.
void stack_helpers_attend(struct capture *capture);
// The samples of that event which BPF could not write, since the last call.
uint64_t stack_helpers_take_unwritten(struct capture *capture, size_t event);
// Passes on what the runtimes have to say.
void stack_helpers_tell(struct capture *capture);
// Once no other thread uses them.
void stack_helpers_clear(struct stack_helpers *helpers);
