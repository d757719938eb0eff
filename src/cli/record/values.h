// The values of record's flags. Each is a FLAG_CALL parser for a variable of the type named.
#pragma once

#include "base/error.h"

struct error *parse_frequency(void *u64, const char *text);
struct error *parse_period(void *u64, const char *text);
struct error *parse_size(void *u64, const char *text);		  // "10M"
struct error *parse_ring_size(void *size, const char *text);	  // Pages, or a size.
struct error *parse_seconds(void *nanoseconds, const char *text); // "2.5" or "5m"
struct error *parse_compression(void *level, const char *text);
struct error *parse_rotation(void *rotation, const char *text);
struct error *parse_schedule(void *schedule, const char *text); // "500", "-1" or "10-20,50-60"
struct error *parse_registers(void *mask, const char *text);
