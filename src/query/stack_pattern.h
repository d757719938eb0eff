// Tests stacks against a regular expression, as the text "comm;root;...;leaf". An inlined
// function's name ends in " (inlined)", and a semicolon within a name is a colon.
#pragma once

#include "query/view.h"

// By entry, whether it matches the filter's `stack`; for g_free().
bool *stack_pattern_test(const struct view *view);
