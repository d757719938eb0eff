// The output of `list` and `doctor`.
#pragma once

#include <stdio.h>

#include "events/catalog.h"
#include "events/diagnosis.h"

enum list_style {
	LIST_DESCRIBED,
	LIST_PLAIN,
	LIST_NAMES,
	LIST_JSON
};

void catalog_print(const struct catalog *catalog, enum list_style style, FILE *out);

void findings_print_text(const struct machine *machine, const diagnosis_list *findings, FILE *out);
void findings_print_json(const struct machine *machine, const diagnosis_list *findings, FILE *out);
