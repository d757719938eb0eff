// A stand-in for a JIT compiler: it runs a copied loop under each name that it is given.
// Usage: named_jit map|shared|file|late|dump|tables|silent NAME MILLISECONDS [NAME MILLISECONDS]...
// "late" writes its map only at the end, as Java does. "shared" keeps its code in a memfd, as
// .NET does, and "file" in a file that is not ELF. "tables" is "dump" for code that only its unwind
// table leads out of (x86-64). It prints the path of the map.
#define _GNU_SOURCE
#include <elf.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
	CODE_SIZE = 64
};

#ifdef __x86_64__
#define MACHINE EM_X86_64
static const uint8_t loop[] = { 0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3 }; // dec, jnz, ret
#else
#define MACHINE EM_AARCH64
static const uint32_t loop[] = { 0xf1000400, 0x54ffffe1, 0xd65f03c0 }; // subs, b.ne, ret
#endif

#define PUT(file, type, ...) \
	fwrite((type[]){ __VA_ARGS__ }, sizeof((type[]){ __VA_ARGS__ }), 1, file)

// Holds a stale return address, spoils the frame pointer, and jumps through a register.
static const uint8_t framed_loop[] = {
	0x55,					  // push %rbp
	0xff, 0x74, 0x24, 0x08,			  // push 8(%rsp)
	0x48, 0x8d, 0x2d, 0x07, 0x00, 0x00, 0x00, // lea end(%rip), %rbp
	0x48, 0xff, 0xcf, 0x75, 0xfb,		  // dec, jnz
	0xff, 0xe5,				  // jmp *%rbp
	0x58, 0x5d, 0xc3,			  // end: pop, pop, ret
};

static uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}

static FILE *start_dump(void)
{
	char path[32];

	snprintf(path, sizeof(path), "jit-%d.dump", getpid());
	FILE *dump = fopen(path, "w+");

	PUT(dump, uint32_t, 0x4a695444, 1, 40, MACHINE, 0, getpid());
	PUT(dump, uint64_t, now(), 0);
	if (mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
		abort();
	return dump;
}

// The .eh_frame of framed_loop, which lies right after the code, and its index.
static void dump_table(FILE *dump)
{
	enum {
		CIE_SIZE = 24,
		FRAME_SIZE = 64,
		INDEX_SIZE = 24
	};

	PUT(dump, uint32_t, 4, 40 + FRAME_SIZE + INDEX_SIZE);
	PUT(dump, uint64_t, now(), FRAME_SIZE + INDEX_SIZE, INDEX_SIZE, FRAME_SIZE + INDEX_SIZE);
	PUT(dump, uint32_t, CIE_SIZE - 4, 0);
	PUT(dump, uint8_t, 1, 'z', 'R', 0, 1, 0x78, 16, 1, 0x1b, 0x0c, 7, 8, 0x90, 1, 0, 0);
	PUT(dump, int32_t, 32, CIE_SIZE + 4, -(CODE_SIZE + CIE_SIZE + 8), CODE_SIZE);
	PUT(dump, uint8_t, 0, 0x41, 0x0e, 16, 0x86, 2, 0x44, 0x0e, 24, 0x4f, 0x0e, 16, 0x41, 0x0e,
	    8, 0, 0, 0, 0, 0, 0, 0, 0, 0);
	PUT(dump, uint8_t, 1, 0x1b, 0x03, 0x3b);
	PUT(dump, int32_t, -(FRAME_SIZE + 4), 1, -(CODE_SIZE + FRAME_SIZE), CIE_SIZE - FRAME_SIZE,
	    0);
}

static void dump_function(FILE *dump, void *code, const char *name, int number)
{
	static const char script[] = "script.js";
	uint64_t address = (uintptr_t)code;

	PUT(dump, uint32_t, 2, 48 + sizeof(script));
	PUT(dump, uint64_t, now(), address, 1, address);
	PUT(dump, uint32_t, 10 * number, 0);
	fwrite(script, sizeof(script), 1, dump);

	PUT(dump, uint32_t, 0, 56 + strlen(name) + 1 + CODE_SIZE);
	PUT(dump, uint64_t, now());
	PUT(dump, uint32_t, getpid(), getpid());
	PUT(dump, uint64_t, address, address, CODE_SIZE, number);
	fwrite(name, strlen(name) + 1, 1, dump);
	fwrite(code, CODE_SIZE, 1, dump);
	fflush(dump);
}

static char *allocate_code(const char *mode)
{
	int file = !strcmp(mode, "shared") ? memfd_create("code", 0) :
		   !strcmp(mode, "file")   ? open("code.bin", O_RDWR | O_CREAT, 0600) :
					     -1;
	int shared = file >= 0;

	if (shared && ftruncate(file, CODE_SIZE))
		abort();
	return mmap(NULL, CODE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
		    shared ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS, file, 0);
}

int main(int argc, char **argv)
{
	char *code = allocate_code(argv[1]);
	int has_tables = !strcmp(argv[1], "tables");
	FILE *dump = has_tables || !strcmp(argv[1], "dump") ? start_dump() : NULL;
	char path[32];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	printf("%s %lx\n", path, (unsigned long)code);
	fflush(stdout);
	FILE *map = dump || !strcmp(argv[1], "silent") ? NULL : fopen(path, "w");

	memcpy(code, loop, sizeof(loop));
	if (has_tables)
		memcpy(code, framed_loop, sizeof(framed_loop));
	__builtin___clear_cache(code, code + CODE_SIZE);
	for (int i = 2; i + 1 < argc; i += 2) {
		if (has_tables)
			dump_table(dump);
		if (dump)
			dump_function(dump, code, argv[i], i / 2);
		if (map)
			fprintf(map, "%lx %x %s\n", (unsigned long)code, CODE_SIZE, argv[i]);
		if (map && strcmp(argv[1], "late") != 0)
			fflush(map);
		for (clock_t end = clock() + atol(argv[i + 1]) * (CLOCKS_PER_SEC / 1000);
		     clock() < end;)
			((void (*)(long))code)(1000000);
	}
	return 0;
}
