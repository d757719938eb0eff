#include "perfdata/records.h"
#include "tasks/table.h"

typedef VEC(const struct mapping_record *) mapping_records;

struct task_snapshot {
	GByteArray *out;
	const struct recorded_event *event;
	mapping_records records;
};

static void list_record(const struct mapping *mapping, void *records)
{
	vec_push((mapping_records *)records, mapping->record);
}

static int by_sequence(const void *left, const void *right)
{
	const struct mapping_record *const *a = left, *const *b = right;

	return COMPARE((*a)->sequence, (*b)->sequence);
}

// In their first order, so that they cover each other as they did.
static void add_mappings(struct task_snapshot *snapshot, const struct space *space, int32_t pid)
{
	mapping_records *records = &snapshot->records;
	struct sample_id id = made_up_id(snapshot->event, pid, pid);
	struct ksymbol_record symbol;
	struct mmap_record mapping;

	records->count = 0;
	space_visit(space, list_record, records);
	vec_sort(records, by_sequence);
	vec_for_each(kept, records) {
		const struct perf_event_header *record = (const void *)(*kept)->words;

		if (kept > records->items && *kept == kept[-1])
			continue;
		if (record->type == PERF_RECORD_KSYMBOL && ksymbol_decode(record, &symbol)) {
			ksymbol_encode(snapshot->out, &snapshot->event->attr, &id, &symbol);
		} else if (mmap_decode(record, &mapping)) {
			mapping.pid = mapping.tid = pid; // It may be an ancestor's record.
			mmap_encode(snapshot->out, &snapshot->event->attr, &id, &mapping);
		}
	}
}

static void add_cgroup(void *number, void *path, void *context)
{
	struct task_snapshot *snapshot = context;
	struct sample_id id = made_up_id(snapshot->event, -1, -1);

	cgroup_encode(snapshot->out, &snapshot->event->attr, &id,
		      &(struct cgroup_record){ GPOINTER_TO_SIZE(number), path });
}

static void add_thread(void *tid, void *task, void *context)
{
	struct task_snapshot *snapshot = context;
	const struct task *thread = task;
	struct sample_id id = made_up_id(snapshot->event, thread->pid, thread->pid);

	if (thread->died == STILL_ALIVE && thread->eras.count && vec_last(&thread->eras)->comm)
		comm_encode(snapshot->out, &snapshot->event->attr, &id,
			    &(struct comm_record){ thread->pid, GPOINTER_TO_INT(tid),
						   .comm = vec_last(&thread->eras)->comm });
}

static void add_process(void *pid, void *task, void *context)
{
	const struct task *process = task;

	// What lies beneath is the program before an exec.
	if (process->died == STILL_ALIVE && process->eras.count)
		add_mappings(context,
			     &(struct space){ .root = vec_last(&process->eras)->space.root },
			     GPOINTER_TO_INT(pid));
}

void tasks_snapshot(const struct tasks *tasks, const struct recorded_event *event, GByteArray *out)
{
	struct task_snapshot snapshot = { out, event };

	g_hash_table_foreach(tasks->cgroups, add_cgroup, &snapshot);
	if (tasks->kernel.count)
		add_mappings(&snapshot, &vec_last(&tasks->kernel)->space, -1);
	g_hash_table_foreach(tasks->threads, add_thread, &snapshot);
	g_hash_table_foreach(tasks->processes, add_process, &snapshot);
	vec_free(&snapshot.records);
}
