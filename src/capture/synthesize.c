#include "capture/synthesize.h"

#include <sys/mman.h>

#include "binary/running_kernel.h"
#include "host/process/proc.h"
#include "host/process/target.h"

struct destination {
	GByteArray *out;
	const struct recorded_event *event;
	pid_t pid;
	bool data;
	size_t seen;
	struct proc_mapping
		last_file; // The one before, if it may be a program's; it owns its path.
};

void made_up_copy(GByteArray *out, const struct recorded_event *event,
		  const struct perf_event_header *record, size_t id_size, struct sample_id id)
{
	size_t begin = record_begin(out, record->type, record->misc);
	uint64_t words[6];

	id.id = id.stream_id = made_up_id(event, id.pid, id.tid).id;
	sample_id_encode(&event->attr, &id, words);
	g_byte_array_append(out, (const void *)(record + 1),
			    record->size - sizeof(*record) - id_size);
	g_byte_array_append(out, (const void *)words, sample_id_size(&event->attr));
	record_end(out, begin);
}

static void add_mapping(const struct destination *to, const struct mmap_record *mapping)
{
	struct sample_id id = made_up_id(to->event, mapping->pid, mapping->tid);

	mmap_encode(to->out, &to->event->attr, &id, mapping);
}

static void add_kernel_mapping(const struct binary_identity *code, void *context)
{
	struct mmap_record mapping = { .cpumode = PERF_RECORD_MISC_KERNEL,
				       .pid = -1,
				       .start = code->start,
				       .size = code->size,
				       .offset = code->page_offset,
				       .build_id_size = code->build_id.size,
				       .prot = PROT_READ | PROT_EXEC,
				       .path = code->path };

	memcpy(mapping.build_id, code->build_id.bytes, code->build_id.size);
	add_mapping(context, &mapping);
}

static void add_bpf_function(const struct binary_identity *code, void *context)
{
	const struct destination *to = context;
	struct sample_id id = made_up_id(to->event, -1, -1);

	ksymbol_encode(to->out, &to->event->attr, &id,
		       &(struct ksymbol_record){ code->start, (uint32_t)code->size,
						 PERF_RECORD_KSYMBOL_TYPE_BPF,
						 .name = code->path });
}

void synthesize_kernel(GByteArray *out, const struct recorded_event *event)
{
	running_kernel_mappings(add_kernel_mapping, &(struct destination){ out, event });
}

void synthesize_bpf_programs(GByteArray *out, const struct recorded_event *event, uint32_t *last_id)
{
	if (!event->attr.exclude_kernel)
		running_bpf_functions(last_id, add_bpf_function,
				      &(struct destination){ out, event });
}

static void add_cgroup(const char *path, uint64_t cgroup, void *context)
{
	const struct destination *to = context;
	struct sample_id id = made_up_id(to->event, -1, -1);

	cgroup_encode(to->out, &to->event->attr, &id, &(struct cgroup_record){ cgroup, path });
}

void synthesize_cgroups(GByteArray *out, const struct recorded_event *event)
{
	target_visit_cgroups(add_cgroup, &(struct destination){ .out = out, .event = event });
}

void synthesize_thread(GByteArray *out, const struct recorded_event *event, pid_t tid)
{
	struct proc_task task;

	if (!proc_task(tid, &task))
		return;

	struct sample_id id = made_up_id(event, task.pid, tid);
	pid_t parent = tid == task.pid ? task.parent : task.pid;
	task_encode(out, &event->attr, &id, PERF_RECORD_FORK,
		    &(struct task_record){ .pid = task.pid,
					   .tid = tid,
					   .ppid = parent,
					   .ptid = parent,
					   .synthesized = true });
	comm_encode(out, &event->attr, &id,
		    &(struct comm_record){ .pid = task.pid, .tid = tid, .comm = task.comm });
}

static void add_user_mapping(const struct destination *to, const struct proc_mapping *mapping)
{
	add_mapping(to,
		    &(struct mmap_record){ .cpumode = PERF_RECORD_MISC_USER,
					   .pid = to->pid,
					   .tid = to->pid,
					   .start = mapping->start,
					   .size = mapping->end - mapping->start,
					   .offset = mapping->offset,
					   .major = mapping->major,
					   .minor = mapping->minor,
					   .inode = mapping->inode,
					   .prot = mapping->protection,
					   .flags = mapping->flags,
					   .path = mapping->path[0] ? mapping->path : "//anon" });
}

static void visit_mapping(const struct proc_mapping *mapping, void *context)
{
	struct destination *to = context;
	struct proc_mapping *last = &to->last_file;
	bool executable = mapping->protection & PROT_EXEC;

	bool is_anonymous = !mapping->path[0] || g_str_has_prefix(mapping->path, "/anon_hugepage");

	to->seen++;
	// The program may have moved its code here. The record processor sees if so, by what this
	// then covers.
	if (executable && is_anonymous && last->path && last->end == mapping->start) {
		last->offset += last->end - last->start;
		last->start = mapping->start;
		last->end = mapping->end;
		last->protection = PROT_READ | PROT_EXEC;
		add_user_mapping(to, last);
	}
	if (to->data || executable)
		add_user_mapping(to, mapping);
	g_free((char *)last->path);
	*last = *mapping;
	last->path =
		mapping->inode && (executable || !mapping->offset) ? g_strdup(mapping->path) : NULL;
}

void synthesize_process(GByteArray *out, const struct recorded_event *event, pid_t pid, bool data)
{
	AUTO(vec_clear) pid_list tids = proc_threads(pid);
	struct destination to = { .out = out, .event = event, .pid = pid, .data = data };

	// The process itself comes first, though ids wrap around and a thread's may be lower.
	synthesize_thread(out, event, pid);
	for (size_t i = 0; i < tids.count; i++)
		if (tids.items[i] != pid)
			synthesize_thread(out, event, tids.items[i]);
	// A first thread that has ended shows no mappings, but the others do.
	for (size_t i = 0; i < tids.count && !to.seen; i++)
		proc_mappings(tids.items[i], visit_mapping, &to);
	g_free((char *)to.last_file.path);
}
