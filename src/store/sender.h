// Empties a spool into ClickHouse, on a thread of its own so that a slow server holds nothing up.
#pragma once

#include "store/writer.h"

struct sender;

// The options outlive it. It makes no request until it is woken.
struct error *sender_create(const struct store_options *options, const char *spool,
			    struct sender **ret);
void sender_wake(struct sender *sender);
// Tries for a few seconds more, and says what stays in the spool. Accepts NULL.
void sender_destroy(struct sender *sender);
