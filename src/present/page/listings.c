#include "present/page/listings.h"

#include <inttypes.h>

#include "base/text.h"
#include "query/annotate/annotation.h"
#include "query/annotate/source_files.h"

enum {
	MOST_FUNCTIONS = 100, // For each event.
	MOST_ROWS = 40000,
	CONTEXT_ROWS =
		12, // Around the sampled instructions of a function that is too long to be whole.
	LONGEST_WHOLE = 1500,
	CONTEXT_LINES = 3,
};

struct listed_range {
	struct listed_place {
		uint64_t dso, moment, offset;
	} key;
	uint32_t row;
};

struct page_lister {
	const struct export_request *request;
	json_t *listings, *sources;
	SET(struct listed_range) rows, functions;
};

static json_t *clean_string(const char *text)
{
	g_autofree char *clean = text ? text_clean(text) : NULL;

	return clean ? json_string(clean) : json_null();
}

static json_t *describe_instruction(const struct code_row *row)
{
	g_autoptr(GString) text = g_string_new(NULL);

	if (!row->mnemonic)
		return json_null();
	g_string_printf(text, "%-7s %s", row->mnemonic, row->operands);
	if (row->target_name && row->target_row == NO_ROW)
		g_string_append_printf(text, " <%s>", row->target_name);
	return clean_string(text->str);
}

static void add_source_lines(struct page_lister *lister, const char *path, uint32_t line)
{
	const struct source_file *file = source_files_get(lister->request->sources, path);
	g_autofree char *name = text_clean(path);
	json_t *lines = json_object_get(lister->sources, name);

	if (!lines)
		json_object_set_new(lister->sources, name, lines = json_object());
	for (uint32_t at = line - MIN(line, CONTEXT_LINES); at - CONTEXT_LINES != line + 1; at++) {
		g_autofree char *text = source_file_line(file, at);
		g_autofree char *number = g_strdup_printf("%u", at);

		if (text && !json_object_get(lines, number)) {
			json_object_set_new(lines, number, json_string(text));
			++*lister->request->ret_source_lines;
		}
	}
}

// Which rows to show, for g_free().
static bool *choose_rows(const struct annotation *annotation)
{
	size_t count = annotation->rows.count;
	bool *chosen = g_new(bool, count + 1);

	memset(chosen, count <= LONGEST_WHOLE, count);
	for (size_t i = 0; i < count; i++) {
		size_t first = i - MIN(i, CONTEXT_ROWS);

		if (annotation->rows.items[i].hits.amount.samples)
			memset(chosen + first, true, MIN(count, i + CONTEXT_ROWS + 1) - first);
	}
	return chosen;
}

static struct listed_place place_of(const struct profile *profile, uint32_t frame, uint64_t offset)
{
	return (struct listed_place){ profile_function_of(profile, frame)->dso,
				      profile->frames.items[frame].moment, offset };
}

// A sample that lies within an instruction counts for that instruction.
static void place_spots(struct page_lister *lister, const struct sampled_function *function,
			const struct code_row *row, size_t *spot, uint32_t number)
{
	for (; *spot < function->spots.count &&
	       function->spots.items[*spot].offset < row->offset + MAX(row->size, 1);
	     ++*spot) {
		struct listed_place place =
			place_of(lister->request->view->profile, function->frame,
				 function->spots.items[*spot].offset);
		uint32_t id = set_intern(&lister->rows, &place);

		lister->rows.items[id].row = number;
	}
}

static void add_listing(struct page_lister *lister, const struct sampled_function *function,
			uint32_t *row_count)
{
	const struct profile *profile = lister->request->view->profile;
	AUTO(annotation_destroyp)
	struct annotation *annotation = annotation_create(profile, function, 0);
	g_autofree bool *chosen = choose_rows(annotation);
	json_t *rows = json_array();
	size_t spot = 0;

	for (size_t i = 0; i < annotation->rows.count; i++) {
		const struct code_row *row = &annotation->rows.items[i];
		g_autofree char *address =
			chosen[i] ? g_strdup_printf("%" PRIx64, row->address) : NULL;

		if (!chosen[i])
			continue;
		place_spots(lister, function, row, &spot, ++*row_count);
		json_array_append_new(rows,
				      json_pack("[s o o I o b]", address, describe_instruction(row),
						clean_string(row->file), (json_int_t)row->line,
						clean_string(row->inlined), i && !chosen[i - 1]));
		if (row->file && row->hits.amount.samples && lister->request->sources)
			add_source_lines(lister, row->file, row->line);
	}
	json_array_append_new(lister->listings,
			      json_pack("{si so so}", "func",
					(int)profile_function_of(profile, function->frame)->symbol,
					"whyNoCode", clean_string(annotation->why_no_code), "rows",
					rows));
}

// The ranges of code that rank high in any of the events, with the samples of all events.
static void choose_functions(struct page_lister *lister, struct sampled_functions *ret)
{
	const struct view *view = lister->request->view;

	for (uint32_t event = 0; event < view->profile->event_count; event++) {
		if (!lister->request->events[event])
			continue;
		AUTO(sampled_functions_clear)
		struct sampled_functions all = sampled_functions_of(view, event);

		vec_for_each(function, &all.functions) {
			struct listed_place place =
				place_of(view->profile, function->frame,
					 view->profile->frames.items[function->frame].start);
			uint32_t id = function < all.functions.items + MOST_FUNCTIONS ?
					      set_intern(&lister->functions, &place) :
					      set_find(&lister->functions, &place);

			if (id == ret->functions.count)
				vec_push(&ret->functions,
					 (struct sampled_function){ function->frame });
			if (id != INDEX_ABSENT)
				sampled_function_add(&ret->functions.items[id], function);
		}
	}
}

json_t *listings_describe(const struct export_request *request, uint32_t **ret_rows)
{
	const struct profile *profile = request->view->profile;
	struct page_lister lister = { request, json_array(), json_object() };
	AUTO(sampled_functions_clear) struct sampled_functions chosen = { 0 };
	uint32_t row_count = 0;

	choose_functions(&lister, &chosen);
	vec_for_each(function, &chosen.functions) {
		if (row_count < MOST_ROWS)
			add_listing(&lister, function, &row_count);
	}
	*ret_rows = g_new0(uint32_t, profile->frames.count + 1);
	for (uint32_t frame = 0; frame < profile->frames.count; frame++) {
		struct listed_place place =
			place_of(profile, frame, profile->frames.items[frame].offset);
		uint32_t id = set_find(&lister.rows, &place);

		if (id != INDEX_ABSENT)
			(*ret_rows)[frame] = lister.rows.items[id].row;
	}
	set_free(&lister.rows);
	set_free(&lister.functions);
	return json_pack("{so so}", "listings", lister.listings, "sources", lister.sources);
}
