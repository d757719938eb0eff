// Has io_uring start a thread that polls for half a second, and prints the CPU time of all threads.
#include <linux/io_uring.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int main(void)
{
	struct io_uring_params parameters = { .flags = IORING_SETUP_SQPOLL, .sq_thread_idle = 500 };
	long ring = syscall(SYS_io_uring_setup, 4, &parameters);
	struct timespec used;

	if (ring < 0)
		return 1;
	for (int i = 0; i < 5; i++) {
		syscall(SYS_io_uring_enter, ring, 0, 0, IORING_ENTER_SQ_WAKEUP, NULL, 0);
		usleep(100000);
	}
	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
	printf("%f\n", (double)used.tv_sec + (double)used.tv_nsec / 1e9);
	return 0;
}
