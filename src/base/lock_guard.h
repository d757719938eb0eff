// LOCK_GUARD(&mutex); holds a mutex until the end of the scope.
#pragma once

#include <pthread.h>

#include "base/macros.h"

#define LOCK_GUARD(mutex)   \
	AUTO(release_mutex) \
	G_GNUC_UNUSED pthread_mutex_t *G_PASTE(held, __LINE__) = take_mutex(mutex)

static inline pthread_mutex_t *take_mutex(pthread_mutex_t *mutex)
{
	pthread_mutex_lock(mutex);
	return mutex;
}

static inline void release_mutex(pthread_mutex_t *const *mutex)
{
	pthread_mutex_unlock(*mutex);
}
