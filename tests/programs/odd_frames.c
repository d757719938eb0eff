// Spends its time in frames that compilers' tables do not describe well: odd_frames SHAPE. x86-64.
#define _GNU_SOURCE
#include <alloca.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define KEPT __attribute__((noipa, used, optimize("no-optimize-sibling-calls")))

static volatile long sink;
static char fiber_stack[1 << 16] __attribute__((aligned(16)));

static int has_time(void)
{
	return clock() < CLOCKS_PER_SEC / 5;
}

KEPT void burn(void)
{
	while (has_time())
		for (int i = 0; i < 2000000; i++)
			sink += i;
}

// Has no table, and keeps its stack pointer in a scratch register.
void aligning(long turns);
__asm__(".text; .type aligning, @function; aligning: push %r12; mov %rsp, %r9; and $-64, %rsp;"
	"sub $256, %rsp; 1: sub $1, %rdi; jnz 1b; mov %r9, %rsp; pop %r12; ret;"
	".size aligning, . - aligning");

// Its table says that it has no frame.
void misdescribed(long turns);
__asm__(".text; .type misdescribed, @function; misdescribed: .cfi_startproc; push $0; push $0;"
	"1: sub $1, %rdi; jnz 1b; add $16, %rsp; ret; .cfi_endproc;"
	".size misdescribed, . - misdescribed");

// gcc's table for its last instructions speaks of a frame pointer that is popped by then.
KEPT long realigning(int size, long a, long b, long c, long d, long e, long on_stack)
{
	char aligned[64] __attribute__((aligned(64)));

	__asm__ volatile("" ::"r"(aligned), "r"(alloca(size + 1)) : "rbx", "r12", "r13", "memory");
	sink = labs((long)aligned);
	return on_stack;
}

KEPT void assembly(void)
{
	while (has_time())
		aligning(5000000);
}

KEPT void wrong_table(void)
{
	while (has_time())
		misdescribed(5000000);
}

KEPT void epilogue(void)
{
	while (has_time())
		for (int i = 0; i < 500000; i++)
			realigning(i & 15, 1, 2, 3, 4, 5, i);
}

KEPT void in_fiber(void)
{
	burn();
	_exit(0);
}

#ifdef __GLIBC__
KEPT void context(void)
{
	static ucontext_t fiber;

	getcontext(&fiber);
	fiber.uc_stack = (stack_t){ .ss_sp = fiber_stack, .ss_size = sizeof(fiber_stack) };
	makecontext(&fiber, in_fiber, 0);
	setcontext(&fiber);
}
#endif

// As coroutine libraries do: the first function would return to address 0.
KEPT void own_fiber(void)
{
	__asm__ volatile("mov %0, %%rsp; push $0; jmp in_fiber" ::"r"(fiber_stack + (1 << 15)));
}

// As huge-page loaders do: the code stays where it was, in anonymous memory.
KEPT void moved(void)
{
	void *page = (void *)((uintptr_t)burn & -4096);
	char *copy = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(copy, page, 4096);
	mprotect(copy, 4096, PROT_READ | PROT_EXEC);
	if (mremap(copy, 4096, 4096, MREMAP_MAYMOVE | MREMAP_FIXED, page) != page)
		_exit(1);
	burn();
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} shapes[] = {
		{ "assembly", assembly }, { "wrong_table", wrong_table },
		{ "epilogue", epilogue }, { "own_fiber", own_fiber },
		{ "moved", moved },
#ifdef __GLIBC__
		{ "context", context },
#endif
	};

	for (size_t i = 0; argc > 1 && i < sizeof(shapes) / sizeof(shapes[0]); i++) {
		if (!strcmp(argv[1], shapes[i].name)) {
			shapes[i].run();
			return 0;
		}
	}
	return 2;
}
