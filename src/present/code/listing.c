#include "present/code/listing.h"

#include <inttypes.h>

#include "base/text.h"
#include "present/summary.h"

// The bytes of most instructions fit in this many columns.
#define RAW_WIDTH 24

struct lister {
	struct listing *listing;
	const struct listing_options *options;
	const struct sampled_function *function;
	struct amount all;
	int64_t recorded_at;
	struct source_files *sources;
	GHashTable *doubted_files;
	const char *name;
};

double listing_percent(const struct listing_options *options, struct amount part,
		       struct amount function, struct amount all)
{
	enum share_basis basis = options->basis;
	struct amount whole =
		basis == SHARE_LOCAL_PERIOD || basis == SHARE_LOCAL_HITS ? function : all;

	if (basis == SHARE_LOCAL_HITS || basis == SHARE_GLOBAL_HITS)
		return percent_of(part.samples, whole.samples);
	return percent_of(part.period, whole.period);
}

char *listing_place(const struct listing_options *options, const char *file, uint64_t line)
{
	const char *slash = options->full_paths ? NULL : strrchr(file, '/');
	g_autofree char *name = text_clean(slash ? slash + 1 : file);

	return g_strdup_printf("%s:%" PRIu64, name, line);
}

PRINTF_LIKE(2, 3) static void add_note(struct lister *l, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *note = g_strdup_vprintf(format, arguments);

	va_end(arguments);
	g_ptr_array_add(l->listing->notes, text_clean(note));
}

static void add_line(struct lister *l, struct listing_line line, const char *text)
{
	line.text = text_clean(text);
	line.target = NO_LINE;
	vec_push(&l->listing->lines, line);
}

static void note_exactness(struct lister *l)
{
	const struct hits *hits = &l->function->hits;
	const uint64_t *counts = hits->precisions;

	if (!hits->amount.samples)
		add_note(l, "No sample fell in this function itself.");
	else if (counts[IP_EXACT] == hits->amount.samples)
		add_note(l, "IPs: all exact.");
	else if (counts[IP_INEXACT] == hits->amount.samples)
		add_note(l,
			 "IPs: all inexact, so a cost tends to show just after its instruction.");
	else
		add_note(l, "IPs: %" PRIu64 " exact, %" PRIu64 " repaired, %" PRIu64 " inexact%s.",
			 counts[IP_EXACT], counts[IP_REPAIRED], counts[IP_INEXACT],
			 counts[IP_INEXACT] ? " (on the lines marked ~)" : "");
}

static char *source_text(struct lister *l, const struct code_row *row)
{
	const struct source_file *file = source_files_get(l->sources, row->file);
	bool is_newer = l->recorded_at && file->modified > l->recorded_at;

	if ((file->problem || is_newer) && g_hash_table_add(l->doubted_files, (void *)file)) {
		if (is_newer)
			add_note(l, "%s is newer than the recording, so its lines may have moved.",
				 row->file);
		else if (g_hash_table_size(l->doubted_files) == 1)
			add_note(l, "No source text: %s: %s; --prefix says where to look.",
				 row->file, file->problem);
	}
	return source_file_line(file, row->line);
}

static void add_source(struct lister *l, const struct code_row *row)
{
	g_autofree char *place = listing_place(l->options, row->file, row->line);
	g_autofree char *source = source_text(l, row);
	g_autoptr(GString) text = g_string_new(place);

	if (source)
		g_string_append_printf(text, "  %s", g_strstrip(source));
	if (row->inlined)
		g_string_append_printf(text, "  [inlined %s]", row->inlined);
	add_line(l, (struct listing_line){ LINE_SOURCE }, text->str);
}

static void add_label(struct lister *l, const struct code_row *row)
{
	g_autofree char *text =
		g_strdup_printf("+0x%" PRIx64 ":", row->address - l->listing->annotation->address);

	add_line(l, (struct listing_line){ LINE_LABEL }, text);
}

static void append_bytes(GString *text, const struct code_row *row)
{
	for (size_t i = 0; i < row->size; i++)
		g_string_append_printf(text, "%02x ", row->bytes[i]);
	g_string_append_printf(text, "%*s", MAX(RAW_WIDTH - 3 * (int)row->size, 0), "");
}

static void append_target(GString *text, const struct annotation *annotation,
			  const struct code_row *row)
{
	if (row->has_reference)
		g_string_append_printf(text, "  # %" PRIx64, row->target);
	if (row->target_row != NO_ROW && row->target != annotation->address)
		g_string_append_printf(text, " <+0x%" PRIx64 "> %s",
				       row->target - annotation->address,
				       row->target > row->address ? "↓" : "↑");
	else if (row->target_name && row->target_distance)
		g_string_append_printf(text, " <%s+0x%" PRIx64 ">", row->target_name,
				       row->target_distance);
	else if (row->target_name)
		g_string_append_printf(text, " <%s>", row->target_name);
}

static void add_instruction(struct lister *l, const struct code_row *row)
{
	const struct hits *whole = &l->function->hits;
	g_autoptr(GString) text = g_string_new(NULL);

	g_string_printf(text, "%8" PRIx64 ":   ", row->address);
	if (row->mnemonic) {
		if (l->options->raw_bytes)
			append_bytes(text, row);
		g_string_append_printf(text, "%-6s %s", row->mnemonic, row->operands);
		append_target(text, l->listing->annotation, row);
	} else {
		g_string_append_printf(text, "%s+0x%" PRIx64, l->name,
				       row->address - l->listing->annotation->address);
	}
	add_line(l,
		 (struct listing_line){ LINE_INSTRUCTION, .amount = row->hits.amount,
					.percent = listing_percent(l->options, row->hits.amount,
								   whole->amount, l->all),
					.doubtful = row->hits.precisions[IP_INEXACT] &&
						    whole->precisions[IP_INEXACT] <
							    whole->amount.samples },
		 g_strchomp(text->str));
	if (row->target_name && !row->target_distance && row->target_row == NO_ROW)
		vec_last(&l->listing->lines)->callee = text_clean(row->target_name);
}

static void add_lines(struct lister *l)
{
	struct listing *listing = l->listing;
	const struct code_row *rows = listing->annotation->rows.items;
	size_t count = listing->annotation->rows.count;
	g_autofree size_t *line_of = g_new(size_t, count);

	for (size_t i = 0; i < count; i++) {
		const struct code_row *row = &rows[i];

		if (row->is_target)
			add_label(l, row);
		if (row->file && !l->options->no_source &&
		    (!i || row->file != row[-1].file || row->line != row[-1].line))
			add_source(l, row);
		line_of[i] = listing->lines.count;
		add_instruction(l, row);
		if (row->hits.amount.period > listing->lines.items[listing->hottest].amount.period)
			listing->hottest = line_of[i];
	}
	for (size_t i = 0; i < count; i++)
		if (rows[i].target_row != NO_ROW)
			listing->lines.items[line_of[i]].target = line_of[rows[i].target_row];
}

static char *title_of(const struct view *view, uint32_t event,
		      const struct sampled_function *function)
{
	const struct profile *profile = view->profile;
	struct amount amount = function->hits.amount;

	return g_strdup_printf("%s in %s: %" PRIu64 " sample%s of %s, %.2f%% of all",
			       profile_function_of(profile, function->frame)->name,
			       profile_dso_of(profile, function->frame)->name, amount.samples,
			       amount.samples == 1 ? "" : "s", profile->events[event].name,
			       percent_of(amount.period, view->events[event].kept.period));
}

struct listing *listing_of(const struct view *view, uint32_t event,
			   const struct sampled_function *function,
			   const struct listing_options *options, struct source_files *sources)
{
	struct listing *listing = g_new0(struct listing, 1);
	g_autoptr(GHashTable) doubted_files = g_hash_table_new(NULL, NULL);
	struct lister l = { listing,
			    options,
			    function,
			    view->events[event].kept,
			    view->profile->recording->storage.modified,
			    sources,
			    doubted_files };

	listing->title = title_of(view, event, function);
	listing->notes = g_ptr_array_new_with_free_func(g_free);
	listing->annotation = annotation_create(view->profile, function, options->syntax);
	note_exactness(&l);
	l.name = profile_function_of(view->profile, function->frame)->plain_name;
	if (listing->annotation->why_no_code)
		add_note(&l, "Only the sampled addresses: %s.", listing->annotation->why_no_code);
	else if (listing->annotation->from_memory)
		add_note(&l, "The code is from /proc/kcore, as the kernel has patched it by now.");
	if (listing->annotation->misaligned)
		add_note(&l,
			 "%" PRIu64 " samples lie within an instruction and count for it; the "
			 "function may hold data.",
			 listing->annotation->misaligned);
	add_lines(&l);
	return listing;
}

struct listing *listing_at(const struct view *view, uint32_t event, uint32_t frame,
			   const struct listing_options *options)
{
	AUTO(sampled_function_clear)
	struct sampled_function function = sampled_function_at(view, event, frame);
	AUTO(source_files_destroyp)
	struct source_files *sources = source_files_create(&options->search);

	return listing_of(view, event, &function, options, sources);
}

void listing_destroy(struct listing *listing)
{
	if (!listing)
		return;
	g_free(listing->title);
	g_ptr_array_unref(listing->notes);
	vec_for_each(line, &listing->lines) {
		g_free(line->text);
		g_free(line->callee);
	}
	vec_free(&listing->lines);
	annotation_destroy(listing->annotation);
	g_free(listing);
}
