// The code of the busiest functions, for the page: instructions, their lines, and those lines'
// text.
#pragma once

#include <jansson.h>

#include "present/export/export.h"

// Returns the members `listings` and `sources` of data.js. `ret_rows` gets, for each of the
// profile's frames, one more than the number of its row among the rows of all listings, or 0; for
// g_free().
json_t *listings_describe(const struct export_request *request, uint32_t **ret_rows);
