// A page: one HTML file that holds its data and the code that draws them.
#pragma once

#include "present/export/export.h"

struct page_parts {
	const char *title;
	const char *plain_text; // For mail readers, grep, and browsers that run no scripts.
	const char *body, *script;
	const struct out *data; // In the forms of packing.h.
};

void page_write(struct out *out, const struct page_parts *parts);

// The page of a view. The profile must have kept its samples.
void export_page(struct out *out, const struct export_request *request);
