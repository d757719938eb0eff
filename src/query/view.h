// A profile as a reader sees it: filtered, with interrupts apart from the tasks that they hit.
// Making one costs a pass over the entries, so a browser makes a new one to zoom or toggle.
// It is read-only, and safe on any thread.
#pragma once

#include "profile/profile.h"

// A zeroed one keeps everything. Lists hold strings, are borrowed, and are NULL for any.
struct view_filter {
	unsigned int contexts; // A mask of those to keep; 0 for all.
	bool no_irq, irq_in_task;
	bool exclude_idle;    // The idle task, and threads that only wait for work.
	const GRegex *parent; // The functions that view_parent() looks for.
	bool needs_parent;
	const GRegex *ignored_callers;	    // A stack ends at the outermost function that matches.
	const GRegex *stack;		    // See stack_pattern.h.
	bool folds_recursion;		    // For `stack`.
	GHashTable *cgroups;		    // Paths, or the names of units.
	unsigned int precisions;	    // A mask by enum ip_precision; 0 for all.
	GHashTable *comms, *dsos, *symbols; // Sets of names. The last two test the leaf.
	const char *symbol_part;	    // Must be in the leaf's name.
	bool named_only;
	// Those four pick rows with their children: samples that only call what they name count
	// too.
	bool in_callers;
	bool one_thread;
	int32_t tid; // With one_thread.
};

bool view_filter_keeps_dso(const struct view_filter *filter, const struct profile_dso *dso);

struct amount {
	uint64_t samples, period;
};

static inline void amount_add(struct amount *sum, struct amount more)
{
	sum->samples += more.samples;
	sum->period += more.period;
}

struct view_event {
	struct amount kept, contexts[CONTEXT_COUNT]; // The second splits the first.
	uint64_t precisions[IP_PRECISION_COUNT];     // Likewise, in samples.
	struct amount removed_by_context, removed_idle, removed_by_name;
	struct amount of_idle_threads;	  // Kept or not.
	struct amount removed_interrupts; // They only hit the tasks of --pid or --tid.
	uint64_t
		interrupts_of_comms; // Of the samples removed by name: those that hit a task of -c.
	struct amount only_in_callers; // Of those removed by name, with `in_callers`.
	uint32_t first_id, id_count;   // Its part of the view's `ids`.
	uint64_t unknown_with_chain;   // Samples of unknown context for lack of kernel symbols.
};

struct view {
	const struct profile *profile;
	struct view_filter filter;
	struct view_event *events; // As in the profile.
	uint64_t *leaf_samples;	   // By frame, over all events.
	bool *kept;		   // By entry.
	bool *frame_passes;	   // By frame; NULL if no filter tests frames.
	bool *is_parent;	   // By function; NULL without the filter's pattern.
	uint32_t *leaves;	   // The node of each entry; NULL without `ignored_callers`.
	bool *stack_passes;	   // By entry; NULL without the filter's pattern.
	char *host;		   // The recording's.
	topology_list topology;	   // By CPU.
	uint32_t *ids; // By event: the entries that are kept, or count in their callers.
};

struct view *view_create(const struct profile *profile, const struct view_filter *filter);
void view_destroy(struct view *view); // Accepts NULL.
DEFINE_CLEANUP(struct view, view_destroy)

// Whether an event deserves a section: dummies and the like do not.
bool view_shows_event(const struct view *view, uint32_t event);
// The first event with kept samples, for formats that hold only one; 0 if there is none.
uint32_t view_main_event(const struct view *view);

struct view_entry {
	uint32_t id, event;
	struct amount amount;
	const char *comm; // An interrupt's entity, unless irq_in_task.
	int32_t pid, tid; // -1 for an interrupt, unless irq_in_task.
	int32_t cpu;	  // -1 if not recorded.
	enum context context;
	const char *irq; // NULL outside interrupts.
	uint32_t leaf;	 // The frame of the function, not inlined, that holds the IP.
	uint32_t other;	 // The frame of a branch's target, a block's end, the data or the waker, or
			 // NO_FRAME.
	const struct profile_origin *origin; // The task itself, marks, precision and detail.
};

// False, with `ret` untouched, if the filter removed it. For a sample, pass its `entry`.
bool view_entry(const struct view *view, uint32_t id, struct view_entry *ret);

// The same for any entry.
void view_describe(const struct view *view, uint32_t id, struct view_entry *ret);

static inline const struct profile_labels *view_labels(const struct view *view,
						       const struct view_entry *entry)
{
	return &view->profile->labels.items[entry->origin->labels];
}

// Whether exclude_idle leaves it out.
bool view_is_idle(const struct view *view, const struct view_entry *entry);

// The entry's innermost frame that is a parent, or that is outside the kernel and the C library.
// NO_FRAME if there is none. An exit has given up its user stack, so do_exit stands in for that.
uint32_t view_parent(const struct view *view, uint32_t id);
uint32_t view_program_frame(const struct view *view, uint32_t id);

static inline bool view_keeps_frame(const struct view *view, uint32_t frame)
{
	return !view->frame_passes || view->frame_passes[frame];
}

#define view_for_each_of(entry, view, event)                                          \
	for (const uint32_t *place_ = (view)->ids + (view)->events[event].first_id,   \
			    *end_ = place_ + (view)->events[event].id_count;          \
	     place_ < end_; place_++)                                                 \
		for (struct view_entry entry, *once_ = &(entry); once_; once_ = NULL) \
			if (view_entry(view, *place_, &(entry)))

#define view_for_each(entry, view)                                                         \
	for (struct view_entry entry = { 0 }; (entry).id < (view)->profile->entries.count; \
	     (entry).id++)                                                                 \
		if (view_entry(view, (entry).id, &(entry)))

// The part of the profile's tree that an entry shows: so many sites from a node upwards.
struct shown_stack {
	uint32_t leaf, count;
	bool is_cut;
};

struct shown_stack view_shown_stack(const struct view *view, uint32_t id);

// A caller's buffer: start it zeroed, reuse it, and vec_free() it.
struct frame_list {
	uint32_t *items;
	size_t count, capacity;
};

// An entry's frames, leaf first and never none, with the inlined ones if they were loaded. An
// interrupt's end at its entry, unless irq_in_task. A cut stack ends in a "[truncated]" frame.
void view_stack(const struct view *view, uint32_t id, struct frame_list *ret);
// Brings the stacks of these samples into the cache together; one by one, each node would be a
// wait.
void view_prefetch_stacks(const struct view *view, const struct profile_sample *samples,
			  size_t count);
