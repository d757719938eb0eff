// Spins at the bottom of a deep stack. Usage: deep_stack DEPTH FRAME_BYTES CPU_SECONDS
#include <alloca.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static volatile unsigned long sink;

__attribute__((noinline, noclone)) static void burn(double seconds)
{
	while ((double)clock() < seconds * CLOCKS_PER_SEC)
		for (int i = 0; i < 1000000; i++)
			sink += i;
}

__attribute__((noinline, noclone)) static void descend(long depth, size_t bytes, double seconds)
{
	char *room = memset(alloca(bytes), 1, bytes);

	if (depth > 1)
		descend(depth - 1, bytes, seconds);
	else
		burn(seconds);
	sink += room[sink % bytes];
}

int main(int argc, char **argv)
{
	if (argc != 4)
		return 2;
	descend(strtol(argv[1], NULL, 10), strtoul(argv[2], NULL, 10), strtod(argv[3], NULL));
	return !sink;
}
