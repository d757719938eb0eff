// Runs and waits in known ways, and times each itself.
// Usage: waits SECONDS [IDLE_THREADS]   each phase for about that long; prints the times as JSON
//        waits ping-pong ROUNDS         passes a byte between two processes; prints ns a switch
//        waits paced MICROSECONDS       works that long between sleeps; prints its CPU seconds
//        waits brief THREADS            one short thread after another; prints their lives' sum
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

// The fence keeps a last call from becoming a jump, and the caller in the stack.
#define PHASE static __attribute__((noinline)) void
#define STAY() __asm__ volatile("" ::: "memory")

struct shared {
	double seconds;
	pthread_mutex_t mutex;
	sem_t is_held;
	int pipe[2];
};

static double seconds_on(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double now(void)
{
	return seconds_on(CLOCK_MONOTONIC);
}

static void sleep_for(double seconds)
{
	long whole = (long)seconds;

	nanosleep(&(struct timespec){ whole, (long)((seconds - (double)whole) * 1e9) }, NULL);
}

static void spin_for(double seconds)
{
	for (double end = now() + seconds; now() < end;) {
		for (int i = 0; i < 10000; i++)
			STAY();
	}
}

PHASE compute(struct shared *shared)
{
	spin_for(shared->seconds);
	STAY();
}

PHASE sleep_long(struct shared *shared)
{
	sleep_for(shared->seconds);
	STAY();
}

PHASE sleep_briefly(struct shared *shared)
{
	for (double end = now() + shared->seconds; now() < end;)
		sleep_for(60e-6);
}

static __attribute__((noinline)) void *hold_mutex(void *argument)
{
	struct shared *shared = argument;

	pthread_mutex_lock(&shared->mutex);
	sem_post(&shared->is_held);
	sleep_for(shared->seconds);
	pthread_mutex_unlock(&shared->mutex);
	return NULL;
}

PHASE take_mutex(struct shared *shared)
{
	pthread_t holder;

	pthread_create(&holder, NULL, hold_mutex, shared);
	sem_wait(&shared->is_held);
	pthread_mutex_lock(&shared->mutex);
	pthread_detach(holder);
	STAY();
}

static __attribute__((noinline)) void *write_pipe(void *argument)
{
	struct shared *shared = argument;

	for (double end = now() + shared->seconds; now() < end;) {
		sleep_for(0.01);
		if (write(shared->pipe[1], "", 1) < 0)
			break;
	}
	close(shared->pipe[1]);
	return NULL;
}

PHASE read_pipe(struct shared *shared)
{
	pthread_t writer;
	char byte;

	pthread_create(&writer, NULL, write_pipe, shared);
	while (read(shared->pipe[0], &byte, 1) > 0)
		;
	pthread_detach(writer);
	STAY();
}

static void *compete(void *argument)
{
	spin_for(((struct shared *)argument)->seconds);
	return NULL;
}

static void stay_on_this_cpu(void)
{
	cpu_set_t here;

	CPU_ZERO(&here);
	CPU_SET(sched_getcpu(), &here);
	sched_setaffinity(0, sizeof(here), &here);
}

PHASE share_cpu(struct shared *shared)
{
	pthread_t rival;

	stay_on_this_cpu();
	for (int i = 0; i < 2; i++)
		pthread_create(&rival, NULL, compete, shared);
	spin_for(shared->seconds);
	STAY();
}

static __attribute__((noinline)) void *wait_for_work(void *unused)
{
	pause();
	STAY();
	return NULL;
}

static int ping_pong(long rounds)
{
	int there[2], back[2];
	char byte = 0;

	stay_on_this_cpu();
	if (pipe(there) || pipe(back))
		return 1;
	pid_t child = fork();
	double start = now();

	for (long i = 0; i < rounds; i++) {
		if (child ? write(there[1], &byte, 1) < 1 || read(back[0], &byte, 1) < 1 :
			    read(there[0], &byte, 1) < 1 || write(back[1], &byte, 1) < 1)
			return 1;
	}
	if (child)
		printf("%.0f\n", (now() - start) * 1e9 / (double)(2 * rounds));
	return child && waitpid(child, NULL, 0) < 0;
}

PHASE work_briefly(double seconds)
{
	for (double end = now() + seconds; now() < end;)
		STAY();
}

static int paced(double seconds)
{
	double worked = 0;

	// On a crowded CPU, wall time would also hold the turns of others.
	for (double end = now() + 1; now() < end; sleep_for(100e-6)) {
		double start = seconds_on(CLOCK_THREAD_CPUTIME_ID);

		work_briefly(seconds);
		worked += seconds_on(CLOCK_THREAD_CPUTIME_ID) - start;
	}
	printf("%.6f\n", worked);
	return 0;
}

static void *live_briefly(void *lived)
{
	sleep_for(500e-6);
	*(double *)lived += now();
	return NULL;
}

static int brief(long threads)
{
	double lived = 0;
	pthread_t thread;

	for (long i = 0; i < threads; i++) {
		lived -= now();
		if (pthread_create(&thread, NULL, live_briefly, &lived) ||
		    pthread_join(thread, NULL))
			return 1;
	}
	printf("%.6f\n", lived);
	return 0;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(struct shared *);
	} phases[] = { { "compute", compute },
		       { "sleep_long", sleep_long },
		       { "sleep_briefly", sleep_briefly },
		       { "take_mutex", take_mutex },
		       { "read_pipe", read_pipe },
		       { "share_cpu", share_cpu } };
	struct shared *shared = calloc(1, sizeof(*shared)); // Threads outlive main's frame.
	pthread_t idle;

	if (argc < 2 || !shared || sem_init(&shared->is_held, 0, 0) || pipe(shared->pipe))
		_exit(2);
	if (!strcmp(argv[1], "ping-pong"))
		exit(argc < 3 ? 2 : ping_pong(strtol(argv[2], NULL, 10)));
	if (!strcmp(argv[1], "paced"))
		exit(argc < 3 ? 2 : paced(strtod(argv[2], NULL) / 1e6));
	if (!strcmp(argv[1], "brief"))
		exit(argc < 3 ? 2 : brief(strtol(argv[2], NULL, 10)));
	shared->seconds = strtod(argv[1], NULL);
	for (long i = argc > 2 ? strtol(argv[2], NULL, 10) : 0; i > 0; i--)
		pthread_create(&idle, NULL, wait_for_work, NULL);
	for (size_t i = 0; i < sizeof(phases) / sizeof(*phases); i++) {
		double start = now();

		phases[i].run(shared);
		printf("%s\"%s\": %.6f", i ? ", " : "{", phases[i].name, now() - start);
	}
	printf("}\n");
	exit(0);
}
