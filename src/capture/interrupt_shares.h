// Makes a timer's samples agree with the interrupt accounting that stat uses.
//
// On a virtual machine the timer is some 10 µs on its way, and an interrupt that comes meanwhile
// overtakes it. Nothing in such a late sample tells it from one that fell due in the interrupt. So
// once a CPU has many, its hard interrupts are timed, and get only as many as their share is worth.
#pragma once

#include "capture/sample_clock.h"
#include "sample/context.h"

// Whether an interrupt can overtake this event's samples.
bool interrupt_shares_concern(const struct perf_event_attr *attr);

// It loads nothing until it must. Without BPF, no sample is ever one too many.
struct interrupt_shares *interrupt_shares_create(int cpu_count, const struct sample_clock *clock);
void interrupt_shares_destroy(struct interrupt_shares *shares); // Accepts NULL.

// Reads the accounts. Call it before each batch of samples.
void interrupt_shares_update(struct interrupt_shares *shares);
// Takes each of the timer's samples in turn. True for a late one that its interrupt has no claim
// to.
bool interrupt_shares_take(struct interrupt_shares *shares, const struct perf_sample *sample,
			   const struct execution *found);
