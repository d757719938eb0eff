// Signals as a descriptor, so that the commands need no global flags.
#pragma once

#include <signal.h>
#include <stdbool.h>

#include "base/error.h"

struct signals {
	int fd;		   // Polls readable when signals_take() has something.
	sigset_t previous; // The mask before, which a workload should start with.
};

struct signal_event {
	int number;
	bool from_terminal; // Then the workload, in our process group, has had it too.
};

// For the whole process: a closed pipe or a size limit fails the write, and a signal that ends the
// process says so, except for Ctrl-C. What the caller ignores stays ignored.
void signals_set_handlers(void);
// That handler. SIGBUS, which a mapped input raises when it shrinks, gives exit status 1.
void signals_die(int number);

// Catches SIGINT, SIGTERM, SIGQUIT, SIGHUP and `extra` (or 0). Otherwise SIGUSR1 and SIGUSR2 are
// held back and forgotten. Call it before starting threads, which inherit the mask.
struct error *signals_init(struct signals *signals, int extra);

// Forgets pending signals and restores the mask.
void signals_deinit(struct signals *signals);

// False if none is pending.
bool signals_take(struct signals *signals, struct signal_event *ret);
