// Threads that only wait for work: a pool of them holds most of the wall time, and explains
// nothing.
#pragma once

#include "profile/profile.h"

// A set of thread ids. It is empty without waits, and where every thread is idle.
GHashTable *idle_threads_find(const struct profile *profile);
