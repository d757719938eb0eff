/* Starts one short process after another, each of which maps generated code and announces it in a
 * perf map. The map is removed when the process has gone.
 * Usage: short_jits COUNT */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	CODE_SIZE = 4096
};

static void name_map(char *path, size_t size, pid_t pid)
{
	(void)snprintf(path, size, "/tmp/perf-%d.map", (int)pid);
}

static _Noreturn void generate_code(void)
{
	void *code =
		mmap(NULL, CODE_SIZE, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[64];

	name_map(path, sizeof(path), getpid());
	FILE *map = fopen(path, "w");

	_exit(code == MAP_FAILED || !map ||
	      fprintf(map, "%lx 10 generated\n", (unsigned long)code) < 0 || fclose(map));
}

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(2, "usage: short_jits COUNT");
	for (long left = strtol(argv[1], NULL, 10); left > 0; left--) {
		pid_t child = fork();
		char path[64];
		int status;

		if (!child)
			generate_code();
		if (child < 0 || waitpid(child, &status, 0) < 0 || status)
			errx(1, "a process failed");
		name_map(path, sizeof(path), child);
		unlink(path);
	}
	return 0;
}
