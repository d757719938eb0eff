// Fitting long C++ and Rust names into a column. For display only: distinct names may collide.
#pragma once

#include <stddef.h>

// Returns a copy of `name` (UTF-8), for g_free(), of at most `width` characters. Template arguments
// go first, the deepest before the outer ("map<string, vector<...>>::find"), then leading scopes.
char *name_shorten(const char *name, size_t width);

// Shortens each of the names in place. Those that would then look alike end in the words at which
// they differ.
void names_shorten_apart(char **names, size_t count, size_t width);
