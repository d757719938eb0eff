// A library that calls back from a thread of its own, for which Python makes a new state each time.
#include <pthread.h>

struct calls {
	void (*function)(int);
	int count;
};

static void *call(void *argument)
{
	const struct calls *calls = argument;

	for (int i = 0; i < calls->count; i++)
		calls->function(i);
	return NULL;
}

int call_from_thread(void (*function)(int), int count);

int call_from_thread(void (*function)(int), int count)
{
	struct calls calls = { function, count };
	pthread_t thread;

	return pthread_create(&thread, NULL, call, &calls) ?: pthread_join(thread, NULL);
}
