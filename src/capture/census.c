#include "capture/census.h"

#include "base/macros.h"
#include "capture/preamble.h"

// A copy of a mapping or symbol record; forked processes share them. Later ones cover earlier ones.
struct code {
	uint64_t start, size;
	uint64_t sequence;
	uint64_t record[];
};

struct process {
	GHashTable *names; // tid to comm.
	GHashTable *code;  // A set of struct code, by range.
};

struct census {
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
	struct process *process = pointer;

	g_hash_table_unref(process->names);
	g_hash_table_unref(process->code);
	g_free(process);
}

static struct process *process_of(struct census *census, int32_t pid)
{
	struct process *process = g_hash_table_lookup(census->processes, GINT_TO_POINTER(pid));

	if (!process) {
		process = g_new(struct process, 1);
		process->names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
		process->code =
			g_hash_table_new_full(hash_range, same_range, g_rc_box_release, NULL);
		g_hash_table_insert(census->processes, GINT_TO_POINTER(pid), process);
	}
	return process;
}

struct census *census_create(void)
{
	struct census *census = g_new0(struct census, 1);

	census->processes = g_hash_table_new_full(NULL, NULL, NULL, process_free);
	census->cgroups = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return census;
}

void census_destroy(struct census *census)
{
	if (!census)
		return;
	g_hash_table_unref(census->processes);
	g_hash_table_unref(census->cgroups);
	g_free(census);
}

static void add_code(struct census *census, int32_t pid, uint64_t start, uint64_t size,
		     const struct perf_event_header *record)
{
	struct code *code = g_rc_box_alloc(sizeof(*code) + record->size);

	*code = (struct code){ .start = start, .size = size, .sequence = census->sequence++ };
	memcpy(code->record, record, record->size);
	g_hash_table_add(process_of(census, pid)->code, code);
}

static void apply_symbol(struct census *census, const struct ksymbol_record *symbol,
			 const struct perf_event_header *record)
{
	if (symbol->unregister)
		g_hash_table_remove(
			process_of(census, -1)->code,
			&(struct code){ .start = symbol->address, .size = symbol->size });
	else
		add_code(census, -1, symbol->address, symbol->size, record);
}

static void apply_comm(struct census *census, const struct comm_record *comm)
{
	if (comm->exec)
		g_hash_table_remove(census->processes, GINT_TO_POINTER(comm->pid));
	g_hash_table_insert(process_of(census, comm->pid)->names, GINT_TO_POINTER(comm->tid),
			    g_strdup(comm->comm));
}

static void apply_fork(struct census *census, const struct task_record *task)
{
	if (task->synthesized)
		return;

	const struct process *parent = process_of(census, task->ppid);
	const char *name = g_hash_table_lookup(parent->names, GINT_TO_POINTER(task->ptid));
	struct process *child = process_of(census, task->pid);
	GHashTableIter codes;

	g_hash_table_insert(child->names, GINT_TO_POINTER(task->tid), g_strdup(name ?: ""));
	if (child == parent)
		return;
	g_hash_table_remove_all(child->code);
	g_hash_table_iter_init(&codes, parent->code);
	for (void *code; g_hash_table_iter_next(&codes, &code, NULL);)
		g_hash_table_add(child->code, g_rc_box_acquire(code));
}

static void apply_exit(struct census *census, const struct task_record *task)
{
	GHashTable *names = process_of(census, task->pid)->names;

	g_hash_table_remove(names, GINT_TO_POINTER(task->tid));
	if (!g_hash_table_size(names))
		g_hash_table_remove(census->processes, GINT_TO_POINTER(task->pid));
}

static void apply_cgroup(struct census *census, const struct cgroup_record *cgroup)
{
	if (g_hash_table_size(census->cgroups) >= MOST_CGROUPS)
		g_hash_table_remove_all(census->cgroups);
	g_hash_table_insert(census->cgroups, GSIZE_TO_POINTER(cgroup->id), g_strdup(cgroup->path));
}

void census_apply(struct census *census, const struct perf_event_header *record)
{
	struct cgroup_record cgroup;
	uint32_t type = record->type;
	struct ksymbol_record symbol;
	struct mmap_record mapping;
	struct comm_record comm;
	struct task_record task;

	if ((type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2) &&
	    mmap_decode(record, &mapping))
		add_code(census, mapping.pid, mapping.start, mapping.size, record);
	else if (type == PERF_RECORD_KSYMBOL && ksymbol_decode(record, &symbol))
		apply_symbol(census, &symbol, record);
	else if (type == PERF_RECORD_COMM && comm_decode(record, &comm))
		apply_comm(census, &comm);
	else if (type == PERF_RECORD_FORK && task_decode(record, &task))
		apply_fork(census, &task);
	else if (type == PERF_RECORD_EXIT && task_decode(record, &task))
		apply_exit(census, &task);
	else if (type == PERF_RECORD_CGROUP && cgroup_decode(record, &cgroup))
		apply_cgroup(census, &cgroup);
}

static int compare_sequences(const void *left, const void *right)
{
	const struct code *a = left, *b = right;

	return COMPARE(a->sequence, b->sequence);
}

static void replay_process(const struct process *process, int32_t pid, GByteArray *out,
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

void census_replay(const struct census *census, GByteArray *out, const struct recorded_event *event)
{
	struct sample_id id = made_up_id(event, -1, -1);
	GHashTableIter processes, cgroups;

	g_hash_table_iter_init(&cgroups, census->cgroups);
	for (void *number, *path; g_hash_table_iter_next(&cgroups, &number, &path);)
		cgroup_encode(out, &event->attr, &id,
			      &(struct cgroup_record){ GPOINTER_TO_SIZE(number), path });

	g_hash_table_iter_init(&processes, census->processes);
	for (void *pid, *process; g_hash_table_iter_next(&processes, &pid, &process);)
		replay_process(process, GPOINTER_TO_INT(pid), out, event);
}
