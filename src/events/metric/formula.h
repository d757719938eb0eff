// Arithmetic over events: numbers, names, + - * /, parentheses, min() and max().
#pragma once

#include "base/error.h"
#include "base/vec.h"

struct formula {
	// In postfix order.
	VEC(struct formula_step {
		char operation; // One of "+-*/<>", 'n' for a number, 'e' for an event, 's' for
				// seconds.
		double number;
		size_t event;
	}) steps;
	GPtrArray *events; // Distinct, as -e takes them.
};

// `definitions` has the texts of the names that are no events, by their lower case.
struct error *formula_compile(const char *text, GHashTable *definitions, struct formula *ret);
void formula_clear(struct formula *formula);

// `counts` are those of its events. NAN where one is, or after a division by zero.
double formula_value(const struct formula *formula, const double *counts, double seconds);
