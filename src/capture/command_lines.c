#include "capture/command_lines.h"

#include "base/io.h"
#include "host/process/proc.h"
#include "perfdata/notes.h"

// Servers rewrite theirs a moment after they start.
#define FIRST_INTERVAL (50 * NSEC_PER_MSEC)
#define LONGEST_INTERVAL (2 * NSEC_PER_SEC)

struct polled_process {
	struct note_command_line line;
	uint64_t next_read, interval;
};

struct command_lines {
	GHashTable *processes;
};

static void free_process(void *process)
{
	g_free(((struct polled_process *)process)->line.text);
	g_free(process);
}

struct command_lines *command_lines_create(void)
{
	struct command_lines *lines = g_new(struct command_lines, 1);

	lines->processes = g_hash_table_new_full(NULL, NULL, NULL, free_process);
	return lines;
}

void command_lines_destroy(struct command_lines *lines)
{
	if (lines)
		g_hash_table_unref(lines->processes);
	g_free(lines);
}

void command_lines_repeat(struct command_lines *lines)
{
	g_hash_table_remove_all(lines->processes);
}

static void look_at(struct command_lines *lines, int32_t pid, uint64_t time, GByteArray *out)
{
	struct polled_process *process =
		g_hash_table_lookup(lines->processes, GINT_TO_POINTER(pid));

	if (!process) {
		process = g_new(struct polled_process, 1);
		*process = (struct polled_process){ { time }, .interval = FIRST_INTERVAL };
		g_hash_table_insert(lines->processes, GINT_TO_POINTER(pid), process);
	}
	if (time < process->next_read)
		return;
	g_autofree char *text = proc_command_line(pid);

	process->next_read = time + process->interval;
	process->interval = MIN(2 * process->interval, LONGEST_INTERVAL);
	// An empty one is noted too, so that it does not go under that of an id's earlier owner.
	if (process->line.text && (!*text || g_str_equal(text, process->line.text)))
		return;
	g_free(process->line.text);
	process->line.text = TAKE(text);
	note_encode_command_line(out, pid, &process->line);
}

void command_lines_take(struct command_lines *lines, const struct perf_event_header *record,
			int32_t pid, uint64_t time, GByteArray *out)
{
	struct comm_record comm;
	struct task_record task;

	if (record->type == PERF_RECORD_SAMPLE && pid > 0) {
		look_at(lines, pid, time, out);
	} else if (record->type == PERF_RECORD_COMM && comm_decode(record, &comm) && comm.exec) {
		g_hash_table_remove(lines->processes, GINT_TO_POINTER(comm.pid));
		look_at(lines, comm.pid, time, out);
	} else if (record->type == PERF_RECORD_EXIT && task_decode(record, &task) &&
		   task.pid == task.tid) {
		g_hash_table_remove(lines->processes, GINT_TO_POINTER(task.pid));
	}
}
