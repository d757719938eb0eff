#include "query/stack_pattern.h"

struct pattern_level {
	const char *name; // NULL if the level is inlined.
	size_t end;	  // In the text.
};

typedef VEC(struct pattern_level) level_list;

static void append_name(GString *text, const char *name)
{
	size_t start = text->len;

	g_string_append(text, name);
	g_strdelimit(text->str + start, ";", ':');
}

// If the function is on the stack already, the stack ends there now.
static bool return_to(GString *text, level_list *levels, const char *name)
{
	vec_for_each(level, levels) {
		if (level->name == name) {
			g_string_truncate(text, level->end);
			levels->count = (size_t)(level - levels->items) + 1;
			return true;
		}
	}
	return false;
}

static void append_frames(GString *text, const struct view *view, const struct frame_list *stack,
			  level_list *levels)
{
	levels->count = 0;
	for (size_t i = stack->count; i-- > 0;) {
		const struct profile_function *function =
			profile_function_of(view->profile, stack->items[i]);
		const char *folds_by = function->inlined ? NULL : function->name;

		if (view->filter.folds_recursion && folds_by && return_to(text, levels, folds_by))
			continue;
		g_string_append_c(text, ';');
		append_name(text, function->name);
		g_string_append(text, function->inlined ? " (inlined)" : "");
		vec_push(levels, (struct pattern_level){ folds_by, text->len });
	}
}

bool *stack_pattern_test(const struct view *view)
{
	bool *matches = g_new(bool, view->profile->entries.count + 1);
	g_autoptr(GString) text = g_string_new(NULL);
	struct frame_list stack = { 0 };
	level_list levels = { 0 };

	for (uint32_t id = 0; id < view->profile->entries.count; id++) {
		struct view_entry entry;

		view_describe(view, id, &entry);
		view_stack(view, id, &stack);
		append_name(g_string_truncate(text, 0), entry.comm);
		append_frames(text, view, &stack, &levels);
		matches[id] = g_regex_match(view->filter.stack, text->str, 0, NULL);
	}
	vec_free(&stack);
	vec_free(&levels);
	return matches;
}
