#include "tasks/tasks.h"

#include <sys/mman.h>

#include "base/text.h"
#include "binary/binaries.h"
#include "binary/pin.h"
#include "perfdata/records.h"
#include "tasks/table.h"

// No record tells of a cgroup's end. Past this many they are forgotten, and a file relies on the
// list of those that exist.
#define MOST_CGROUPS 16384

static const struct space no_mappings;

static void task_destroy(void *data)
{
	struct task *task = data;

	history_clear(&task->eras);
	g_free(task);
}

struct tasks *tasks_create(struct binaries *binaries)
{
	struct tasks *tasks = g_new0(struct tasks, 1);

	tasks->binaries = binaries;
	tasks->threads = g_hash_table_new_full(NULL, NULL, NULL, task_destroy);
	tasks->processes = g_hash_table_new_full(NULL, NULL, NULL, task_destroy);
	tasks->comms = g_string_chunk_new(4096);
	tasks->idle_comm = g_string_chunk_insert_const(tasks->comms, "swapper");
	return tasks;
}

void tasks_destroy(struct tasks *tasks)
{
	if (!tasks)
		return;
	g_hash_table_unref(tasks->threads);
	g_hash_table_unref(tasks->processes);
	history_clear(&tasks->kernel);
	space_release(&tasks->kernel_image);
	space_release(&tasks->kernel_modules);
	g_string_chunk_free(tasks->comms);
	g_clear_pointer(&tasks->cgroups, g_hash_table_unref);
	g_free(tasks);
}

static struct task *find(GHashTable *table, int32_t id)
{
	return g_hash_table_lookup(table, GINT_TO_POINTER(id));
}

static struct task *find_or_add(GHashTable *table, int32_t id)
{
	struct task *task = find(table, id);

	if (!task) {
		task = g_new0(struct task, 1);
		g_hash_table_insert(table, GINT_TO_POINTER(id), task);
	}
	return task;
}

static const struct space *latest_space(const struct task *process)
{
	return process && process->eras.count ? &vec_last(&process->eras)->space : &no_mappings;
}

static void end_thread(struct tasks *tasks, struct task *thread)
{
	if (!thread || thread->died != STILL_ALIVE)
		return;
	struct task *process = find(tasks->processes, thread->pid);

	thread->died = tasks->now;
	if (process && !--process->live_threads)
		process->died = tasks->now;
}

static struct task *living_thread(struct tasks *tasks, int32_t pid, int32_t tid)
{
	struct task *thread = find_or_add(tasks->threads, tid);

	if (thread->died == STILL_ALIVE && thread->pid == pid)
		return thread;
	end_thread(tasks, thread);
	struct task *process = find_or_add(tasks->processes, pid);

	thread->died = process->died = STILL_ALIVE;
	thread->pid = pid;
	process->live_threads++;
	return thread;
}

static void set_space(struct tasks *tasks, int32_t pid, struct space space)
{
	history_append(&find_or_add(tasks->processes, pid)->eras,
		       (struct era){ tasks->now, space });
}

static void map_in_kernel(struct tasks *tasks, const struct mapping *mapping, bool is_image)
{
	struct space *layer = is_image ? &tasks->kernel_image : &tasks->kernel_modules;
	struct space changed = space_with(layer, mapping, 0);

	space_release(layer);
	*layer = changed;
	history_append(&tasks->kernel, (struct era){ tasks->now, space_over(&tasks->kernel_modules,
									    &tasks->kernel_image,
									    ++tasks->serial) });
}

static struct mapping mapping_of(struct tasks *tasks, const struct binary_identity *identity)
{
	struct mapping mapping = {
		.start = identity->start,
		.end = identity->start + MIN(identity->size, UINT64_MAX - identity->start),
		.binary = tasks->binaries ? binaries_get(tasks->binaries, identity) : NULL,
		.executable = true,
		.is_jit = identity->kind == BINARY_JIT,
		.pid = identity->pid,
	};

	if (binary_kind_uses_file_offsets(identity->kind))
		mapping.to_offset = identity->page_offset - identity->start;
	return mapping;
}

void tasks_keep_records(struct tasks *tasks)
{
	tasks->cgroups = g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

static struct mapping_record *keep_record(struct tasks *tasks,
					  const struct perf_event_header *record)
{
	struct mapping_record *kept =
		tasks->cgroups ? g_rc_box_alloc(sizeof(*kept) + record->size) : NULL;

	if (kept) {
		kept->sequence = tasks->serial;
		memcpy(kept->words, record, record->size);
	}
	return kept;
}

static void release_record(struct mapping *mapping)
{
	g_clear_pointer(&mapping->record, g_rc_box_release);
}

static bool apply_mmap(struct tasks *tasks, const struct perf_event_header *record)
{
	struct mmap_record mmap;

	if (!mmap_decode(record, &mmap))
		return false;
	if (mmap.cpumode == PERF_RECORD_MISC_GUEST_KERNEL ||
	    mmap.cpumode == PERF_RECORD_MISC_GUEST_USER)
		return true;
	bool in_kernel = mmap.cpumode == PERF_RECORD_MISC_KERNEL;
	struct binary_identity identity = binary_identity_of(&mmap, tasks->now);
	AUTO(release_record) struct mapping mapping = mapping_of(tasks, &identity);

	mapping.record = keep_record(tasks, record);
	mapping.executable = in_kernel || identity.injected || mmap.prot & PROT_EXEC;
	if (in_kernel) {
		// A recorder that may not see kernel addresses writes zeros.
		if (identity.kind == BINARY_KERNEL && !mmap.size)
			mapping.end = UINT64_MAX;
		map_in_kernel(tasks, &mapping, identity.kind == BINARY_KERNEL);
		return true;
	}
	living_thread(tasks, mmap.pid, mmap.tid);
	set_space(tasks, mmap.pid,
		  space_with(latest_space(find(tasks->processes, mmap.pid)), &mapping,
			     ++tasks->serial));
	return true;
}

static bool apply_ksymbol(struct tasks *tasks, const struct perf_event_header *record)
{
	struct ksymbol_record symbol;

	if (!ksymbol_decode(record, &symbol))
		return false;
	AUTO(release_record)
	struct mapping mapping = mapping_of(tasks, &(struct binary_identity){
							   .kind = BINARY_KSYMBOL,
							   .path = symbol.name,
							   .start = symbol.address,
							   .size = symbol.size,
						   });

	if (symbol.unregister)
		mapping.binary = NULL;
	else
		mapping.record = keep_record(tasks, record);
	map_in_kernel(tasks, &mapping, false);
	return true;
}

static bool apply_comm(struct tasks *tasks, const struct perf_event_header *record)
{
	struct comm_record comm;

	if (!comm_decode(record, &comm))
		return false;
	g_autofree char *clean = text_clean(comm.comm);

	history_append(&living_thread(tasks, comm.pid, comm.tid)->eras,
		       (struct era){ tasks->now,
				     .comm = g_string_chunk_insert_const(tasks->comms, clean) });
	// Until exec returns, the user registers still point into the previous program.
	if (comm.exec)
		set_space(tasks, comm.pid,
			  space_over(&no_mappings, latest_space(find(tasks->processes, comm.pid)),
				     ++tasks->serial));
	return true;
}

static bool apply_fork_or_exit(struct tasks *tasks, const struct perf_event_header *record)
{
	struct task_record task;

	if (!task_decode(record, &task))
		return false;
	if (record->type == PERF_RECORD_EXIT) {
		end_thread(tasks, find(tasks->threads, task.tid));
		return true;
	}
	const char *comm = tasks_find(tasks, task.ppid, task.ptid, UINT64_MAX).comm;
	struct task *thread = living_thread(tasks, task.pid, task.tid);

	// Old recorders describe a running task by its name first and its parent second.
	if (tasks->now || !thread->eras.count)
		history_append(&thread->eras, (struct era){ tasks->now, .comm = comm });
	if (task.pid != task.ppid && task.pid == task.tid && !task.synthesized)
		set_space(tasks, task.pid,
			  space_share(latest_space(find(tasks->processes, task.ppid))));
	return true;
}

static bool apply_cgroup(struct tasks *tasks, const struct perf_event_header *record)
{
	struct cgroup_record cgroup;

	if (!tasks->cgroups || !cgroup_decode(record, &cgroup))
		return true;
	if (g_hash_table_size(tasks->cgroups) >= MOST_CGROUPS)
		g_hash_table_remove_all(tasks->cgroups);
	g_hash_table_insert(tasks->cgroups, GSIZE_TO_POINTER(cgroup.id), g_strdup(cgroup.path));
	return true;
}

bool tasks_apply(struct tasks *tasks, const struct perf_event_header *record, uint64_t time)
{
	static bool (*const handlers[])(struct tasks *, const struct perf_event_header *) = {
		[PERF_RECORD_MMAP] = apply_mmap,	 [PERF_RECORD_MMAP2] = apply_mmap,
		[PERF_RECORD_COMM] = apply_comm,	 [PERF_RECORD_FORK] = apply_fork_or_exit,
		[PERF_RECORD_EXIT] = apply_fork_or_exit, [PERF_RECORD_KSYMBOL] = apply_ksymbol,
		[PERF_RECORD_CGROUP] = apply_cgroup,
	};

	if (record->type >= ARRAY_LEN(handlers) || !handlers[record->type])
		return true;
	// All ones is perf's other way of saying that a record has no time.
	if (time != UINT64_MAX && record->type != PERF_RECORD_CGROUP)
		tasks->now = MAX(tasks->now, time);
	return handlers[record->type](tasks, record);
}

struct task_state tasks_find(const struct tasks *tasks, int32_t pid, int32_t tid, uint64_t time)
{
	struct task_state state = { .space = &no_mappings,
				    .kernel = &no_mappings,
				    .until = UINT64_MAX };
	const struct task *process = find(tasks->processes, pid);
	const struct task *thread = find(tasks->threads, tid);
	const struct era *era = history_at(&tasks->kernel, time, &state.from, &state.until);

	if (era)
		state.kernel = &era->space;
	if (process && (era = history_at(&process->eras, time, &state.from, &state.until)))
		state.space = &era->space;
	if (thread && thread->eras.count) {
		era = history_at(&thread->eras, time, &state.from, &state.until);
		state.comm = (era ? era : thread->eras.items)->comm;
	}
	if (!state.comm && !tid)
		state.comm = tasks->idle_comm;
	return state;
}

static gboolean forget_task(void *id, void *data, void *limit)
{
	struct task *task = data;
	uint64_t before = *(const uint64_t *)limit;

	history_forget(&task->eras, before);
	return task->died < before;
}

void tasks_forget(struct tasks *tasks, uint64_t before)
{
	g_hash_table_foreach_remove(tasks->threads, forget_task, &before);
	g_hash_table_foreach_remove(tasks->processes, forget_task, &before);
	history_forget(&tasks->kernel, before);
}

uint64_t tasks_now(const struct tasks *tasks)
{
	return tasks->now;
}

static void mark_mapping(const struct mapping *mapping, void *unused)
{
	if (mapping->binary)
		binary_mark(mapping->binary);
}

static void mark_history(const history *eras)
{
	vec_for_each(era, eras)
		space_visit(&era->space, mark_mapping, NULL);
}

void tasks_mark_binaries(const struct tasks *tasks)
{
	GHashTableIter processes;

	mark_history(&tasks->kernel);
	g_hash_table_iter_init(&processes, tasks->processes);
	for (void *process; g_hash_table_iter_next(&processes, NULL, &process);)
		mark_history(&((const struct task *)process)->eras);
}
