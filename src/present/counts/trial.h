// Shows the result of `compare`.
#pragma once

#include <jansson.h>

#include "base/out.h"
#include "count/trial.h"

struct trial_subject {
	const struct trial *trial;
	const char *commands[SIDES];
};

void trial_print_text(struct out *out, const struct trial_subject *subject);
void trial_print_markdown(struct out *out, const struct trial_subject *subject);
// Lines that Markdown shows as they are, whatever they hold.
void markdown_print_verbatim(struct out *out, const char *text);
json_t *trial_json(const struct trial_subject *subject);

// What was done, and what to do next, in sentences; for g_strfreev().
GStrv trial_notes(const struct trial *trial);
const char *trial_verdict(const struct trial *trial, const struct trial_row *row);
