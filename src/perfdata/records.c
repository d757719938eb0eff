#include "perfdata/records.h"

#include <limits.h>
#include <string.h>
#include <sys/mman.h>

#include "base/macros.h"
#include "perfdata/append.h"

// The fixed parts of the records, after their header.
struct mmap_body {
	int32_t pid, tid;
	uint64_t start, size, offset;
};

struct mmap2_body {
	struct mmap_body mmap;
	union {
		struct {
			uint32_t major, minor;
			uint64_t inode, generation;
		};
		struct {
			uint8_t build_id_size, reserved[3], build_id[BUILD_ID_MAX_SIZE];
		};
	};
	uint32_t prot, flags;
};

struct task_ids {
	int32_t pid, tid;
};

struct task_body {
	int32_t pid, ppid, tid, ptid;
	uint64_t time;
};

struct ksymbol_body {
	uint64_t address;
	uint32_t size;
	uint16_t type, flags;
};

const char *record_type_name(uint32_t type)
{
#define KERNEL(name) [PERF_RECORD_##name] = #name
#define TOOL(name) [RECORD_##name] = #name
	// clang-format off
	static const char *const names[RECORD_TYPE_LIMIT] = {
		KERNEL(MMAP), KERNEL(LOST), KERNEL(COMM), KERNEL(EXIT), KERNEL(THROTTLE),
		KERNEL(UNTHROTTLE), KERNEL(FORK), KERNEL(READ), KERNEL(SAMPLE), KERNEL(MMAP2),
		KERNEL(AUX), KERNEL(ITRACE_START), KERNEL(LOST_SAMPLES), KERNEL(SWITCH),
		KERNEL(SWITCH_CPU_WIDE), KERNEL(NAMESPACES), KERNEL(KSYMBOL), KERNEL(BPF_EVENT),
		KERNEL(CGROUP), KERNEL(TEXT_POKE), KERNEL(AUX_OUTPUT_HW_ID),
		TOOL(CALLCHAIN_DEFERRED), TOOL(ATTR), TOOL(EVENT_TYPE), TOOL(TRACING_DATA),
		TOOL(BUILD_ID), TOOL(FINISHED_ROUND), TOOL(ID_INDEX), TOOL(AUXTRACE_INFO),
		TOOL(AUXTRACE), TOOL(AUXTRACE_ERROR), TOOL(THREAD_MAP), TOOL(CPU_MAP),
		TOOL(STAT_CONFIG), TOOL(STAT), TOOL(STAT_ROUND), TOOL(EVENT_UPDATE), TOOL(TIME_CONV),
		TOOL(FEATURE), TOOL(COMPRESSED), TOOL(FINISHED_INIT), TOOL(COMPRESSED2),
		TOOL(BPF_METADATA), TOOL(SCHEDSTAT_CPU), TOOL(SCHEDSTAT_DOMAIN),
	};
	// clang-format on
	return type < RECORD_TYPE_LIMIT ? names[type] : NULL;
}

bool record_body(const struct perf_event_header *record, void *ret, size_t size)
{
	if (record->size < sizeof(*record) + size)
		return false;
	memcpy(ret, record + 1, size);
	return true;
}

const char *record_string(const struct perf_event_header *record, size_t body_size)
{
	size_t offset = sizeof(*record) + body_size;
	if (record->size <= offset)
		return NULL;
	const char *text = (const char *)record + offset;
	return memchr(text, 0, record->size - offset) ? text : NULL;
}

bool mmap_decode(const struct perf_event_header *record, struct mmap_record *ret)
{
	bool extended = record->type == PERF_RECORD_MMAP2;
	struct mmap2_body body = {
		.prot = PROT_READ | (record->misc & PERF_RECORD_MISC_MMAP_DATA ? 0 : PROT_EXEC),
	};
	size_t size = extended ? sizeof(body) : sizeof(body.mmap);

	if (!record_body(record, &body, size))
		return false;
	*ret = (struct mmap_record){
		.cpumode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK,
		.pid = body.mmap.pid,
		.tid = body.mmap.tid,
		.start = body.mmap.start,
		.size = body.mmap.size,
		.offset = body.mmap.offset,
		.prot = body.prot,
		.flags = body.flags,
		.path = record_string(record, size),
	};
	if (extended && record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		ret->build_id_size = MIN(body.build_id_size, BUILD_ID_MAX_SIZE);
		memcpy(ret->build_id, body.build_id, ret->build_id_size);
	} else {
		ret->major = body.major;
		ret->minor = body.minor;
		ret->inode = body.inode;
		ret->generation = body.generation;
	}
	return ret->path;
}

bool comm_decode(const struct perf_event_header *record, struct comm_record *ret)
{
	struct task_ids body;
	if (!record_body(record, &body, sizeof(body)))
		return false;
	*ret = (struct comm_record){ body.pid, body.tid, record->misc & PERF_RECORD_MISC_COMM_EXEC,
				     record_string(record, sizeof(body)) };
	return ret->comm;
}

bool task_decode(const struct perf_event_header *record, struct task_record *ret)
{
	struct task_body body;
	if (!record_body(record, &body, sizeof(body)))
		return false;
	*ret =
		(struct task_record){ body.pid,	 body.ppid,
				      body.tid,	 body.ptid,
				      body.time, record->misc & PERF_RECORD_MISC_FORK_EXEC };
	return true;
}

bool lost_decode(const struct perf_event_attr *attr, const struct perf_event_header *record,
		 struct lost_record *ret)
{
	uint64_t body[2];
	struct sample_id id;

	if (record->type == PERF_RECORD_LOST) {
		if (!record_body(record, body, sizeof(body)))
			return false;
		*ret = (struct lost_record){ LOSS_RING, body[0], body[1] };
		return true;
	}
	if (!record_body(record, body, sizeof(body[0])) || !sample_id_decode(attr, record, &id))
		return false;
	*ret = (struct lost_record){ LOSS_COLLISION, id.id, body[0] };
	if (record->misc & MISC_LOST_SAMPLES_BPF)
		ret->kind = LOSS_FILTERED;
	else if (!id.time && id.pid <= 0 && id.tid <= 0) // The kernel would have filled these in.
		ret->kind = LOSS_RING_COPY;
	return true;
}

bool throttle_decode(const struct perf_event_header *record, struct throttle_record *ret)
{
	return record_body(record, ret, sizeof(*ret));
}

bool switch_decode(const struct perf_event_header *record, struct switch_record *ret)
{
	struct task_ids other = { -1, -1 };
	if (record->type == PERF_RECORD_SWITCH_CPU_WIDE &&
	    !record_body(record, &other, sizeof(other)))
		return false;
	*ret = (struct switch_record){ record->misc & PERF_RECORD_MISC_SWITCH_OUT,
				       record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT,
				       other.pid, other.tid };
	return true;
}

bool ksymbol_decode(const struct perf_event_header *record, struct ksymbol_record *ret)
{
	struct ksymbol_body body;
	if (!record_body(record, &body, sizeof(body)))
		return false;
	*ret = (struct ksymbol_record){ body.address, body.size, body.type,
					body.flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER,
					record_string(record, sizeof(body)) };
	return ret->name;
}

bool cgroup_decode(const struct perf_event_header *record, struct cgroup_record *ret)
{
	ret->path = record_string(record, sizeof(ret->id));
	return ret->path && record_body(record, &ret->id, sizeof(ret->id));
}

size_t record_begin(GByteArray *out, uint32_t type, uint16_t misc)
{
	struct perf_event_header header = { .type = type, .misc = misc };
	size_t begin = out->len;
	append_bytes(out, &header, sizeof(header));
	return begin;
}

void record_end(GByteArray *out, size_t begin)
{
	append_padding(out, begin, 8);
	record_end_unpadded(out, begin);
}

void record_end_unpadded(GByteArray *out, size_t begin)
{
	uint16_t size = (uint16_t)(out->len - begin);
	memcpy(out->data + begin + offsetof(struct perf_event_header, size), &size, sizeof(size));
}

// A kernel record is a fixed body, perhaps a string, and the sample id.
struct kernel_record {
	uint32_t type;
	uint16_t misc;
	const void *body;
	size_t body_size;
	const char *text;
};

static void append_record(GByteArray *out, const struct perf_event_attr *attr,
			  const struct sample_id *id, struct kernel_record record)
{
	uint64_t id_words[6];
	size_t begin = record_begin(out, record.type, record.misc);

	append_bytes(out, record.body, record.body_size);
	if (record.text) {
		append_bytes(out, record.text, strnlen(record.text, PATH_MAX - 1));
		append_zeros(out, 1);
		append_padding(out, begin, 8);
	}
	sample_id_encode(attr, id, id_words);
	append_bytes(out, id_words, sample_id_size(attr));
	record_end(out, begin);
}

void mmap_encode(GByteArray *out, const struct perf_event_attr *attr, const struct sample_id *id,
		 const struct mmap_record *mmap)
{
	struct mmap2_body body = {
		.mmap = { mmap->pid, mmap->tid, mmap->start, mmap->size, mmap->offset },
		.prot = mmap->prot,
		.flags = mmap->flags,
	};
	struct kernel_record record = { PERF_RECORD_MMAP2, mmap->cpumode, &body, sizeof(body),
					mmap->path };

	if (mmap->cpumode == PERF_RECORD_MISC_USER && !(mmap->prot & PROT_EXEC))
		record.misc |= PERF_RECORD_MISC_MMAP_DATA;
	if (mmap->build_id_size) {
		record.misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
		body.build_id_size = mmap->build_id_size;
		memcpy(body.build_id, mmap->build_id, mmap->build_id_size);
	} else if (mmap->cpumode == PERF_RECORD_MISC_KERNEL) {
		record.type = PERF_RECORD_MMAP;
		record.body_size = sizeof(body.mmap);
	} else {
		body.major = mmap->major;
		body.minor = mmap->minor;
		body.inode = mmap->inode;
		body.generation = mmap->generation;
	}
	append_record(out, attr, id, record);
}

void comm_encode(GByteArray *out, const struct perf_event_attr *attr, const struct sample_id *id,
		 const struct comm_record *comm)
{
	struct task_ids body = { comm->pid, comm->tid };
	uint16_t misc = comm->exec ? PERF_RECORD_MISC_COMM_EXEC : 0;
	append_record(
		out, attr, id,
		(struct kernel_record){ PERF_RECORD_COMM, misc, &body, sizeof(body), comm->comm });
}

void task_encode(GByteArray *out, const struct perf_event_attr *attr, const struct sample_id *id,
		 uint32_t type, const struct task_record *task)
{
	struct task_body body = { task->pid, task->ppid, task->tid, task->ptid, task->time };
	uint16_t misc = task->synthesized ? PERF_RECORD_MISC_FORK_EXEC : 0;
	append_record(out, attr, id,
		      (struct kernel_record){ type, misc, &body, sizeof(body), NULL });
}

void lost_encode(GByteArray *out, const struct perf_event_attr *attr, const struct sample_id *id,
		 const struct lost_record *lost)
{
	uint64_t body[] = { lost->id, lost->count };
	struct kernel_record record = { PERF_RECORD_LOST, 0, body, sizeof(body), NULL };
	struct sample_id anonymous = { .id = lost->id };

	if (lost->kind != LOSS_RING) {
		uint16_t misc = lost->kind == LOSS_FILTERED ? MISC_LOST_SAMPLES_BPF : 0;
		record = (struct kernel_record){ PERF_RECORD_LOST_SAMPLES, misc, &lost->count,
						 sizeof(lost->count), NULL };
	}
	append_record(out, attr, lost->kind == LOSS_RING_COPY ? &anonymous : id, record);
}

void ksymbol_encode(GByteArray *out, const struct perf_event_attr *attr, const struct sample_id *id,
		    const struct ksymbol_record *ksymbol)
{
	struct ksymbol_body body = { ksymbol->address, ksymbol->size, ksymbol->type,
				     ksymbol->unregister ? PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER :
							   0 };
	append_record(out, attr, id,
		      (struct kernel_record){ PERF_RECORD_KSYMBOL, 0, &body, sizeof(body),
					      ksymbol->name });
}

void cgroup_encode(GByteArray *out, const struct perf_event_attr *attr, const struct sample_id *id,
		   const struct cgroup_record *cgroup)
{
	append_record(out, attr, id,
		      (struct kernel_record){ PERF_RECORD_CGROUP, 0, &cgroup->id,
					      sizeof(cgroup->id), cgroup->path });
}

int timed_record_compare(const void *left, const void *right)
{
	const struct timed_record *a = left, *b = right;

	return COMPARE(a->time, b->time);
}
