// A function's instructions with their shares, as a view of the browser.
#pragma once

#include "present/browser/state.h"

// Returns when the user leaves it. A function that cannot be shown leaves a message instead.
void code_view_run(struct browser *browser, const struct zoom_subject *subject);
