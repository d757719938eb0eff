/* Takes one page fault for each of PAGES pages. Usage: touch_pages PAGES [ROUNDS] */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	size_t page = sysconf(_SC_PAGESIZE), pages = argc > 1 ? strtoul(argv[1], NULL, 10) : 1;
	char *memory = mmap(NULL, pages * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			    -1, 0);

	if (memory == MAP_FAILED)
		return 1;
	madvise(memory, pages * page, MADV_NOHUGEPAGE);
	for (long rounds = argc > 2 ? strtol(argv[2], NULL, 10) : 1; rounds > 0; rounds--) {
		madvise(memory, pages * page, MADV_DONTNEED);
		for (size_t i = 0; i < pages; i++)
			((volatile char *)memory)[i * page] = 1;
	}
	return 0;
}
