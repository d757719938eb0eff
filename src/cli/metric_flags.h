// The flags that choose metrics, which stat and compare share.
#pragma once

#include "cli/flags.h"
#include "events/metric/metric_set.h"

// Its target is a struct metric_request, whose list the caller frees.
extern const struct flag metric_flags[];
