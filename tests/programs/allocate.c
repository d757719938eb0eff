// Many small allocations and a few large ones, with a USDT probe that has a semaphore.
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define _SDT_HAS_SEMAPHORES 1 // NOLINT: the header's name.
#include <sys/sdt.h>

// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables): the kernel sets it.
__attribute__((section(".probes"))) volatile unsigned short shop_order_semaphore;

__attribute__((noinline)) long peek(long value);

long peek(long value)
{
	__asm__ volatile("" : "+r"(value));
	return -value;
}

static __attribute__((noinline)) void allocate_small(void)
{
	for (int i = 0; i < 500; i++) {
		void *volatile memory = malloc(24);

		free(memory);
	}
}

static __attribute__((noinline)) void allocate_large(void)
{
	for (int i = 0; i < 3; i++) {
		void *volatile memory = malloc(1000000);

		free(memory);
	}
}

int main(int argc, char **argv)
{
	allocate_small();
	if (!fork()) {
		allocate_large();
		_exit(0);
	}
	for (int i = 0; i < 4 && shop_order_semaphore; i++)
		DTRACE_PROBE2(shop, order, -argc, 7);
	wait(NULL);
	return peek(5) + peek(5) != -10;
}
