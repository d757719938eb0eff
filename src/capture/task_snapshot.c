#include "capture/task_snapshot.h"

#include "base/macros.h"
#include "capture/synthesize.h"

// A copy of a mapping or symbol record; forked processes share them. Later ones cover earlier ones.
struct code {
	uint64_t start, size;
	uint64_t sequence;
	uint64_t record[];
};

struct process_snapshot {
	GHashTable *names; // tid to comm.
	GHashTable *code;  // A set of struct code, by range.
};

struct task_snapshot {
	GHashTable *processes; // By pid; the kernel's is -1.
	GHashTable *cgroups;   // Paths by id.
	uint64_t sequence;
};

// No record tells of a cgroup's end. Past this many they are forgotten, and a file relies on the
// list of those that exist.
enum {
	MOST_CGROUPS = 16384
};

static guint hash_range(const void *code)
{
	return g_int64_hash(&((const struct code *)code)->start);
}

static gboolean same_range(const void *left, const void *right)
{
	const struct code *a = left, *b = right;

	return a->start == b->start && a->size == b->size;
}

static void process_free(void *pointer)
{
	struct process_snapshot *process = pointer;

	g_hash_table_unref(process->names);
	g_hash_table_unref(process->code);
	g_free(process);
}

static struct process_snapshot *process_of(struct task_snapshot *snapshot, int32_t pid)
{
	struct process_snapshot *process =
		g_hash_table_lookup(snapshot->processes, GINT_TO_POINTER(pid));

	if (!process) {
		process = g_new(struct process_snapshot, 1);
		process->names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
		process->code =
			g_hash_table_new_full(hash_range, same_range, g_rc_box_release, NULL);
		g_hash_table_insert(snapshot->processes, GINT_TO_POINTER(pid), process);
	}
	return process;
}

struct task_snapshot *task_snapshot_create(void)
{
	struct task_snapshot *snapshot = g_new0(struct task_snapshot, 1);

	snapshot->processes = g_hash_table_new_full(NULL, NULL, NULL, process_free);
	snapshot->cgroups = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return snapshot;
}

void task_snapshot_destroy(struct task_snapshot *snapshot)
{
	if (!snapshot)
		return;
	g_hash_table_unref(snapshot->processes);
	g_hash_table_unref(snapshot->cgroups);
	g_free(snapshot);
}

static void add_code(struct task_snapshot *snapshot, int32_t pid, uint64_t start, uint64_t size,
		     const struct perf_event_header *record)
{
	struct code *code = g_rc_box_alloc(sizeof(*code) + record->size);

	*code = (struct code){ .start = start, .size = size, .sequence = snapshot->sequence++ };
	memcpy(code->record, record, record->size);
	g_hash_table_add(process_of(snapshot, pid)->code, code);
}

static void apply_symbol(struct task_snapshot *snapshot, const struct ksymbol_record *symbol,
			 const struct perf_event_header *record)
{
	if (symbol->unregister)
		g_hash_table_remove(
			process_of(snapshot, -1)->code,
			&(struct code){ .start = symbol->address, .size = symbol->size });
	else
		add_code(snapshot, -1, symbol->address, symbol->size, record);
}

static void apply_comm(struct task_snapshot *snapshot, const struct comm_record *comm)
{
	if (comm->exec)
		g_hash_table_remove(snapshot->processes, GINT_TO_POINTER(comm->pid));
	g_hash_table_insert(process_of(snapshot, comm->pid)->names, GINT_TO_POINTER(comm->tid),
			    g_strdup(comm->comm));
}

static void apply_fork(struct task_snapshot *snapshot, const struct task_record *task)
{
	if (task->synthesized)
		return;

	const struct process_snapshot *parent = process_of(snapshot, task->ppid);
	const char *name = g_hash_table_lookup(parent->names, GINT_TO_POINTER(task->ptid));
	struct process_snapshot *child = process_of(snapshot, task->pid);
	GHashTableIter codes;

	g_hash_table_insert(child->names, GINT_TO_POINTER(task->tid), g_strdup(name ?: ""));
	if (child == parent)
		return;
	g_hash_table_remove_all(child->code);
	g_hash_table_iter_init(&codes, parent->code);
	for (void *code; g_hash_table_iter_next(&codes, &code, NULL);)
		g_hash_table_add(child->code, g_rc_box_acquire(code));
}

static void apply_exit(struct task_snapshot *snapshot, const struct task_record *task)
{
	GHashTable *names = process_of(snapshot, task->pid)->names;

	g_hash_table_remove(names, GINT_TO_POINTER(task->tid));
	if (!g_hash_table_size(names))
		g_hash_table_remove(snapshot->processes, GINT_TO_POINTER(task->pid));
}

static void apply_cgroup(struct task_snapshot *snapshot, const struct cgroup_record *cgroup)
{
	if (g_hash_table_size(snapshot->cgroups) >= MOST_CGROUPS)
		g_hash_table_remove_all(snapshot->cgroups);
	g_hash_table_insert(snapshot->cgroups, GSIZE_TO_POINTER(cgroup->id),
			    g_strdup(cgroup->path));
}

void task_snapshot_apply(struct task_snapshot *snapshot, const struct perf_event_header *record)
{
	struct cgroup_record cgroup;
	uint32_t type = record->type;
	struct ksymbol_record symbol;
	struct mmap_record mapping;
	struct comm_record comm;
	struct task_record task;

	if ((type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2) &&
	    mmap_decode(record, &mapping))
		add_code(snapshot, mapping.pid, mapping.start, mapping.size, record);
	else if (type == PERF_RECORD_KSYMBOL && ksymbol_decode(record, &symbol))
		apply_symbol(snapshot, &symbol, record);
	else if (type == PERF_RECORD_COMM && comm_decode(record, &comm))
		apply_comm(snapshot, &comm);
	else if (type == PERF_RECORD_FORK && task_decode(record, &task))
		apply_fork(snapshot, &task);
	else if (type == PERF_RECORD_EXIT && task_decode(record, &task))
		apply_exit(snapshot, &task);
	else if (type == PERF_RECORD_CGROUP && cgroup_decode(record, &cgroup))
		apply_cgroup(snapshot, &cgroup);
}

static int compare_sequences(const void *left, const void *right)
{
	const struct code *a = left, *b = right;

	return COMPARE(a->sequence, b->sequence);
}

static void replay_process(const struct process_snapshot *process, int32_t pid, GByteArray *out,
			   const struct recorded_event *event)
{
	g_autoptr(GList) codes =
		g_list_sort(g_hash_table_get_keys(process->code), compare_sequences);
	struct sample_id id = made_up_id(event, pid, pid);
	GHashTableIter names;

	g_hash_table_iter_init(&names, process->names);
	for (void *tid, *name; g_hash_table_iter_next(&names, &tid, &name);)
		comm_encode(out, &event->attr, &id,
			    &(struct comm_record){
				    .pid = pid, .tid = GPOINTER_TO_INT(tid), .comm = name });
	for (const GList *link = codes; link; link = link->next) {
		const struct perf_event_header *record =
			(void *)((struct code *)link->data)->record;
		struct ksymbol_record symbol;
		struct mmap_record mapping;

		if (record->type == PERF_RECORD_KSYMBOL && ksymbol_decode(record, &symbol)) {
			ksymbol_encode(out, &event->attr, &id, &symbol);
		} else if (mmap_decode(record, &mapping)) {
			mapping.pid = mapping.tid = pid; // It may be an ancestor's record.
			mmap_encode(out, &event->attr, &id, &mapping);
		}
	}
}

void task_snapshot_replay(const struct task_snapshot *snapshot, GByteArray *out,
			  const struct recorded_event *event)
{
	struct sample_id id = made_up_id(event, -1, -1);
	GHashTableIter processes, cgroups;

	g_hash_table_iter_init(&cgroups, snapshot->cgroups);
	for (void *number, *path; g_hash_table_iter_next(&cgroups, &number, &path);)
		cgroup_encode(out, &event->attr, &id,
			      &(struct cgroup_record){ GPOINTER_TO_SIZE(number), path });

	g_hash_table_iter_init(&processes, snapshot->processes);
	for (void *pid, *process; g_hash_table_iter_next(&processes, &pid, &process);)
		replay_process(process, GPOINTER_TO_INT(pid), out, event);
}
