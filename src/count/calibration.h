// From the probe's observations to the cost of one interrupt outside its tracepoints.
//
// That cost drifts by a quarter within a second on a virtual machine, so the probe runs in bursts
// around each run, and an estimate rests on the latest bursts that hold enough observations.
#pragma once

#include "count/interrupt_probe.h"

struct entry_cost {
	bool known;
	double cost, margin; // Per interrupt, with its 95% margin.
};

struct calibration;

struct calibration *calibration_create(void);
void calibration_destroy(struct calibration *calibration);

// Adds one burst of struct probe_hit.
void calibration_add(struct calibration *calibration, const probe_hit_list *hits);
// Provoked interrupts do next to nothing, and stand in for sources that the probe never meets.
void calibration_set_fallback(struct calibration *calibration, const probe_hit_list *hits);
// Yields stand in for preemptions.
void calibration_set_switches(struct calibration *calibration, const probe_hit_list *hits);

struct entry_cost calibration_cost(const struct calibration *calibration,
				   enum accounting_source source, unsigned int value);
