#include "capture/softirq_history.h"

#include <glib.h>
#include <math.h>
#include <string.h>

enum {
	READINGS_KEPT = 32
};

struct softirq_history {
	size_t cpu_count, reading_count;
	uint64_t times[READINGS_KEPT]; // A ring.
	uint32_t counts[];	       // By reading, then by CPU.
};

struct softirq_history *softirq_history_create(int cpu_count)
{
	struct softirq_history *history =
		g_malloc0(sizeof(*history) + sizeof(uint32_t) * READINGS_KEPT * cpu_count);

	history->cpu_count = cpu_count;
	return history;
}

void softirq_history_destroy(struct softirq_history *history)
{
	g_free(history);
}

void softirq_history_add(struct softirq_history *history, uint64_t time, const uint32_t *counts)
{
	size_t at = history->reading_count++ % READINGS_KEPT;

	history->times[at] = time;
	memcpy(&history->counts[at * history->cpu_count], counts,
	       history->cpu_count * sizeof(*counts));
}

double softirq_history_rate(const struct softirq_history *history, int cpu, uint64_t time)
{
	for (size_t age = 1; age < MIN(history->reading_count, READINGS_KEPT); age++) {
		size_t to = (history->reading_count - age) % READINGS_KEPT,
		       from = (history->reading_count - age - 1) % READINGS_KEPT;
		uint32_t count = history->counts[to * history->cpu_count + cpu] -
				 history->counts[from * history->cpu_count + cpu];

		if (history->times[from] < time && time <= history->times[to])
			return count / (double)(history->times[to] - history->times[from]);
	}
	return NAN;
}
