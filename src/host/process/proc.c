#include "host/process/proc.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/io.h"

static int compare_pids(const void *a, const void *b)
{
	return *(const pid_t *)a - *(const pid_t *)b;
}

static pid_list numbered_entries(const char *path)
{
	pid_list numbers = { 0 };
	g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);

	for (const char *name; directory && (name = g_dir_read_name(directory));) {
		pid_t number = (pid_t)strtol(name, NULL, 10);
		if (number > 0)
			vec_push(&numbers, number);
	}
	vec_sort_stable(&numbers, compare_pids);
	return numbers;
}

pid_list proc_processes(void)
{
	return numbered_entries("/proc");
}

pid_list proc_threads(pid_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);

	return numbered_entries(path);
}

static char *read_task_file(pid_t tid, const char *name)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/%s", tid, name);
	char *text = NULL;

	g_file_get_contents(path, &text, NULL, NULL);
	return text;
}

// For the small files that are read a thousand times a second.
static bool read_line(pid_t tid, const char *name, char *line, size_t size)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", tid, name);
	AUTO(closep) int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t length = fd < 0 ? -1 : read(fd, line, size - 1);

	line[MAX(length, 0)] = '\0';
	return length > 0;
}

struct scheduled_time proc_scheduled_time(pid_t tid)
{
	char line[80], *rest = line;
	struct scheduled_time time = { 0 };

	read_line(tid, "schedstat", line, sizeof(line));
	time.running_ns = strtoull(rest, &rest, 10);
	time.queued_ns = strtoull(rest, &rest, 10);
	time.turns = strtoull(rest, &rest, 10);
	return time;
}

bool proc_blocked_thread(pid_t tid, bool with_function, struct blocked_thread *ret)
{
	char line[256];
	bool is_traceable = read_line(tid, "syscall", line, sizeof(line));
	char *pc = strrchr(line, ' ');

	*ret = (struct blocked_thread){ 0 };
	if (is_traceable && !pc) // "running"
		return false;
	if (with_function || !is_traceable)
		read_line(tid, "wchan", ret->function, sizeof(ret->function));
	if (*ret->function == '0')
		*ret->function = '\0';
	if (!is_traceable)
		return *ret->function;
	*pc = '\0';
	ret->pc = strtoull(pc + 1, NULL, 16);
	ret->sp = strtoull(strrchr(line, ' ') ?: line, NULL, 16);
	return ret->pc; // One that has ended has none.
}

pid_list proc_children(pid_t pid, pid_t tid)
{
	g_autofree char *name = g_strdup_printf("task/%d/children", tid),
			*text = read_task_file(pid, name);
	pid_list children = { 0 };
	char *rest = text ?: "";

	for (pid_t child; (child = (pid_t)strtol(rest, &rest, 10));)
		vec_push(&children, child);
	return children;
}

uint64_t proc_untraced_interrupts(void)
{
	static const char *const rows[] = { " HYP:", " HRE:", " HVS:" };
	g_autofree char *text = NULL;
	uint64_t sum = 0;

	g_file_get_contents("/proc/interrupts", &text, NULL, NULL);
	for (size_t i = 0; text && i < ARRAY_LEN(rows); i++) {
		char *row = strstr(text, rows[i]) ?: strstr(text, rows[i] + 1);

		for (char *at = row ? strchr(row, ':') + 1 : "", *before = NULL; at != before;)
			sum += strtoull(before = at, &at, 10);
	}
	return sum;
}

bool proc_softirqs(uint32_t *counts, int cpu_count)
{
	g_autofree char *text = NULL;
	AUTO(vec_clear) VEC(unsigned long) columns = { 0 };

	if (!g_file_get_contents("/proc/softirqs", &text, NULL, NULL))
		return false;
	char *at = text;

	while (g_str_has_prefix(at += strspn(at, " "), "CPU"))
		vec_push(&columns, strtoul(at + strlen("CPU"), &at, 10));
	while ((at = strchr(at, ':'))) {
		at++;
		for (size_t i = 0; i < columns.count; i++) {
			uint32_t count = strtoul(at, &at, 10);

			if (columns.items[i] < (unsigned long)cpu_count)
				counts[columns.items[i]] += count;
		}
	}
	return columns.count;
}

// The kernel escapes newlines in the task's name, so a name cannot pose as another line.
static const char *status_field(const char *status, const char *line_start)
{
	const char *line = strstr(status, line_start);

	return line ? line + strlen(line_start) : "";
}

bool proc_task(pid_t tid, struct proc_task *ret)
{
	g_autofree char *status = read_task_file(tid, "status");
	g_autofree char *comm = read_task_file(tid, "comm");

	if (!status || !comm || !comm[0])
		return false;
	char state = *status_field(status, "\nState:\t");
	*ret = (struct proc_task){
		.pid = (pid_t)strtol(status_field(status, "\nTgid:"), NULL, 10),
		.parent = (pid_t)strtol(status_field(status, "\nPPid:"), NULL, 10),
		.user = (uid_t)strtoul(status_field(status, "\nUid:"), NULL, 10),
		.zombie = state == 'Z' || state == 'X',
	};
	comm[strlen(comm) - 1] = '\0';
	g_strlcpy(ret->comm, comm, sizeof(ret->comm));
	return true;
}

bool proc_cpu_time(pid_t pid, pid_t tid, struct cpu_time *ret)
{
	enum {
		USER_TIME = 11,
		SYSTEM_TIME
	}; // Counted from the field after the name.
	g_autofree char *name = tid ? g_strdup_printf("task/%d/stat", tid) : g_strdup("stat");
	g_autofree char *text = read_task_file(pid, name);
	const char *name_end = text ? g_strrstr(text, ") ") : NULL;
	g_auto(GStrv) fields = g_strsplit(name_end ? name_end + 2 : "", " ", -1);
	uint64_t tick = NSEC_PER_SEC / (uint64_t)sysconf(_SC_CLK_TCK);

	if (g_strv_length(fields) <= SYSTEM_TIME)
		return false;
	*ret = (struct cpu_time){ strtoull(fields[USER_TIME], NULL, 10) * tick,
				  strtoull(fields[SYSTEM_TIME], NULL, 10) * tick };
	return true;
}

static uint64_t take_number(char **text, int base)
{
	uint64_t number = strtoull(*text, text, base);

	if (**text)
		++*text; // The separator.
	return number;
}

// "start-end rwxp offset major:minor inode   path"
static bool parse_mapping(char *line, struct proc_mapping *ret)
{
	line[strcspn(line, "\n")] = '\0';
	ret->start = take_number(&line, 16);
	ret->end = take_number(&line, 16);
	if (strnlen(line, 5) < 5)
		return false;
	ret->protection = (line[0] == 'r' ? PROT_READ : 0) | (line[1] == 'w' ? PROT_WRITE : 0) |
			  (line[2] == 'x' ? PROT_EXEC : 0);
	ret->flags = line[3] == 's' ? MAP_SHARED : MAP_PRIVATE;
	line += 5;
	ret->offset = take_number(&line, 16);
	ret->major = (uint32_t)take_number(&line, 16);
	ret->minor = (uint32_t)take_number(&line, 16);
	ret->inode = take_number(&line, 10);
	ret->path = line + strspn(line, " ");
	return true;
}

bool proc_mappings(pid_t tid, void (*visit)(const struct proc_mapping *, void *), void *context)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/maps", tid);
	FILE *file = fopen(path, "re");
	char *line = NULL;
	size_t capacity = 0;
	struct proc_mapping mapping;

	if (!file)
		return false;
	while (getline(&line, &capacity, file) > 0)
		if (parse_mapping(line, &mapping))
			visit(&mapping, context);
	free(line);
	fclose(file);
	return true;
}

char *proc_command_line(pid_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/cmdline", pid);
	char *text;
	size_t size;

	if (!g_file_get_contents(path, &text, &size, NULL))
		return g_strdup("");
	for (size_t i = 0; i < size; i++)
		text[i] = text[i] ?: ' ';
	return g_strchomp(text);
}

bool proc_image(pid_t pid, struct proc_image *ret)
{
	enum {
		START_CODE = 26 - 3
	}; // The fields after the name count from 3.
	g_autofree char *path = g_strdup_printf("/proc/%d/stat", pid), *text = NULL;
	const char *name_end =
		g_file_get_contents(path, &text, NULL, NULL) ? strrchr(text, ')') : NULL;
	g_auto(GStrv) fields = g_strsplit(name_end && name_end[1] ? name_end + 2 : "", " ", -1);

	if (g_strv_length(fields) < START_CODE + 3)
		return false;
	*ret = (struct proc_image){ g_ascii_strtoull(fields[START_CODE], NULL, 10),
				    g_ascii_strtoull(fields[START_CODE + 1], NULL, 10),
				    g_ascii_strtoull(fields[START_CODE + 2], NULL, 10) };
	return ret->start_code > 1 && ret->start_stack;
}
