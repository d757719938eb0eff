// A timer's interrupt also ends every sleep that is within its slack. So one timer on a whole CPU
// falls into step with a thread that sleeps often, which then runs just after each sample and gets
// as little as a tenth of its share. Several slower timers with unrelated periods avoid that: the
// thread is in step only with the one that woke it.
#include <math.h>

#include "base/io.h"
#include "events/planner.h"
#include "perfdata/event.h"

enum {
	MOST_TIMERS = 16,
	MOST_ON_ALL_CPUS = 2048,
	// Each first fires after a whole period, so many slow ones would miss the start.
	USUAL_FREQUENCY = 250,
	FEW_TIMERS = 4,
	LEAST_FREQUENCY = 50, // Over so long a period, a thread drifts out of step by itself.
};

#define GOLDEN_RATIO 1.618033988749895

// From 0.7 to 1.3, and no two in a simple ratio.
static double relative_rate(unsigned int timer)
{
	return 0.7 + 0.6 * fmod((timer + 1) * GOLDEN_RATIO, 1);
}

void plan_event_as_timer(const struct plan_event *event, unsigned int timer,
			 struct perf_event_attr *attr)
{
	double all = 0;

	// Samples that nobody wants would still count towards throttling.
	attr->exclude_idle |= event->is_filtered;
	if (event->timer_count == 1)
		return;
	for (unsigned int i = 0; i < event->timer_count; i++)
		all += relative_rate(i);
	attr->freq = false;
	attr->sample_period = (uint64_t)llround((double)event_clock_period(&event->attr) * all /
						relative_rate(timer));
	attr->context_switch &= !timer;
}

static unsigned int timers_wanted(const struct planner *planner, const struct perf_event_attr *attr)
{
	uint64_t frequency = NSEC_PER_SEC / event_clock_period(attr);
	uint64_t count =
		MAX(frequency / USUAL_FREQUENCY, MIN(frequency / LEAST_FREQUENCY, FEW_TIMERS));
	unsigned int most = MOST_ON_ALL_CPUS / MAX(cpu_list_count(&planner->machine->online), 1);

	return (unsigned int)MAX(MIN(count, MIN(most, MOST_TIMERS)), 1);
}

struct error *plan_timers(struct planner *planner)
{
	const struct plan_request *request = planner->request;
	bool takes_cpus = request->scope == SCOPE_CPUS && !request->in_cgroups;

	DRAFTS_FOR_EACH(draft, planner->drafts) {
		struct plan_event *event = &draft->event;

		if (!draft_takes_samples(draft) || !event_counts_time(&event->attr) ||
		    event->waits || !(takes_cpus || event->is_filtered))
			continue;
		unsigned int wanted = timers_wanted(planner, &event->attr);

		if (draft_is_lone_clock(draft) && event->attr.freq)
			event->timer_count = wanted;
		if (event->timer_count > 1)
			draft_add_reason(draft,
					 "%u timers on each CPU share the rate, since threads that "
					 "sleep would fall into step with one; -c keeps to one",
					 event->timer_count);
		else if (wanted > 1)
			planner_notice(planner, draft,
				       "a thread that sleeps often can fall into step with the one "
				       "timer of %s, and get far too few samples; %s",
				       draft->written,
				       event->attr.freq ?
					       "sample it outside a group and without :S" :
					       "give -F in place of a period");
	}
	return NULL;
}
