// Functions whose names print alike. Each burns the same time.
#define KEPT __attribute__((noinline, used))
#define INLINED static inline __attribute__((always_inline))
#define BURN(step)                             \
	for (long i = 0; i < 30000000; i++) {  \
		long value = i * (step);       \
		asm volatile("" ::"r"(value)); \
	}

KEPT void parse(int)
{
	BURN(3);
}

KEPT void parse(double)
{
	BURN(5);
}

namespace disk
{
INLINED void run()
{
	BURN(7);
}
} // namespace disk

namespace net
{
INLINED void run()
{
	BURN(9);
}
} // namespace net

// A linker can fold these two pairs into one.
INLINED void inside_unused()
{
	BURN(11);
}

INLINED void inside_used()
{
	BURN(11);
}

KEPT void unused()
{
	inside_unused();
}

KEPT void used()
{
	inside_used();
}

int main(int argc, char **)
{
	parse(1);
	parse(1.0);
	disk::run();
	net::run();
	argc > 9 ? unused() : used();
	return argc > 9;
}
