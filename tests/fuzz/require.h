// Unlike assert(), it holds in every build.
#pragma once

#include <stdbool.h>
#include <stdlib.h>

static inline void require(bool holds)
{
	if (!holds)
		abort();
}
