// The parts of script: what all threads share, and how one of them prints one sample.
#pragma once

#include "base/out.h"
#include "present/records/script.h"

// A text for each frame, made once: printing a stack is then only copying.
struct frame_texts {
	struct out text;
	size_t *starts; // By frame, and one more for the end; NULL while there are no texts.
};

static inline void frame_text_print(struct out *out, const struct frame_texts *texts,
				    uint32_t frame)
{
	size_t start = texts->starts[frame], end = texts->starts[frame + 1];

	if (start < end)
		out_bytes(out, texts->text.data + start, end - start);
}

// Events of one type have the same fields, and so share these.
struct script_texts {
	struct frame_texts stack_lines, instructions;
};

struct script_event {
	uint64_t fields; // 0: the event is not shown.
	bool stacks;
	bool unwound; // From stack copies, while reading.
	char *label;  // "cycles: ", padded to the longest.
	const struct script_texts *texts;
};

struct script {
	const struct view *view;
	const struct record_stream *stream;
	const struct script_options *options;
	struct script_event *events;
	struct feature_clock clock;
	uint64_t first_time;
	bool *ends_stack;    // By frame.
	const char **traces; // The text of a tracepoint's fields, by sample, where there is any.
};

// One for each thread.
struct script_printer {
	const struct script *script;
	struct out out;
	struct frame_list frames;
	struct skid_scratch *scratch;
	struct branch_cache *branches;
	// These depend on the samples before, so whatever needs them runs on one thread.
	uint64_t previous_time;
	size_t data_source_width;
};

// What every line starts with, for other records too.
struct script_line {
	const char *comm;
	struct sample_id id;
	uint32_t type; // Of the record.
	uint16_t misc;
};

void script_print_start(struct script_printer *printer, const struct script_event *event,
			const struct script_line *line, const struct view_entry *entry);
void script_print_sample(struct script_printer *printer, size_t index);

// From script_branches.c.
struct branch_cache *branch_cache_create(void);
void branch_cache_destroy(struct branch_cache *cache);
void script_print_branches(struct script_printer *printer, const struct profile_sample *sample,
			   const struct perf_sample *decoded, uint64_t fields);

// Whether branch ends are shown as more than their addresses.
static inline bool script_names_branches(uint64_t fields)
{
	return fields & FIELD_BRSTACK ? fields & FIELD_DSO : fields & FIELDS_OF_BRANCHES;
}

// From script_frames.c. `frame` may be NO_FRAME.
void print_symbol(struct out *out, const struct profile *profile, uint32_t frame, bool offset);
void print_dso(struct out *out, const struct profile *profile, uint32_t frame);
// What follows a frame's address, which is shown `back` bytes early.
void print_frame_names(struct out *out, const struct script *script, uint32_t frame,
		       uint64_t fields, uint64_t back);
// Makes those that the event needs and that are not there yet. Start `texts` zeroed.
void script_texts_add(struct script_texts *texts, const struct script *script,
		      const struct script_event *event);
void script_texts_clear(struct script_texts *texts);

// As in perf, the data address of a page fault has a symbol and a file, and no other event's.
static inline bool script_names_data(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_PAGE_FAULTS ||
						    attr->config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
						    attr->config == PERF_COUNT_SW_PAGE_FAULTS_MAJ);
}
