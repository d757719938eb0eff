// Prints the comparison of two `stat --json` files: an array of struct count_change.
#pragma once

#include <stdio.h>

#include "count/changes.h"

void changes_print_text(const GArray *changes, FILE *out);
void changes_print_json(const GArray *changes, FILE *out);
