// What the static libraries of a newer system call, and glibc 2.28 lacks.
#include <sys/syscall.h>
// <unistd.h> declares the second only in a newer glibc.
long syscall(long number, ...);
int close_range(unsigned int first, unsigned int last, int flags);

int close_range(unsigned int first, unsigned int last, int flags)
{
	return (int)syscall(SYS_close_range, first, last, flags);
}
