// Prints the comparison of two `stat --json` files.
#pragma once

#include <stdio.h>

#include "count/changes.h"

void changes_print_text(const count_change_list *changes, FILE *out);
void changes_print_json(const count_change_list *changes, FILE *out);
