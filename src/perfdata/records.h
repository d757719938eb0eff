// The records other than samples, in both directions. Pure, and safe on any thread.
// A decoder takes a record of its type and returns false if it is malformed; strings point into
// the record, end in NUL and are untrusted. For the time of a record see sample_id_decode().
// An encoder appends one whole record to `out`, ending in `id` as `attr` lays it out.
#pragma once

#include <glib.h>

#include "base/vec.h"
#include "perfdata/event.h"
#include "perfdata/sample.h"

// "MMAP2", or NULL for a type that we do not know.
const char *record_type_name(uint32_t type);

// The sample id of a record that we make up ourselves.
static inline struct sample_id made_up_id(const struct recorded_event *event, int32_t pid,
					  int32_t tid)
{
	return (struct sample_id){ pid, tid, .id = event->id_count ? event->ids[0] : 0 };
}

// MMAP and MMAP2. Encoding gives MMAP for the kernel's CPU mode without a build id, as perf does.
struct mmap_record {
	uint16_t cpumode; // PERF_RECORD_MISC_USER, _KERNEL ...
	int32_t pid, tid;
	uint64_t start, size, offset;
	uint32_t major,
		minor; // With inode and generation: 0 in MMAP, and where there is a build id.
	uint64_t inode, generation;
	uint8_t build_id_size; // 0: none.
	uint8_t build_id[BUILD_ID_MAX_SIZE];
	uint32_t prot,
		flags; // MMAP has none: PROT_READ, and PROT_EXEC unless it is marked as data.
	const char *path;
};

struct comm_record {
	int32_t pid, tid;
	bool exec;
	const char *comm;
};

// FORK and EXIT.
struct task_record {
	int32_t pid, ppid, tid, ptid;
	uint64_t time;
	bool synthesized; // A FORK that describes a running task: it inherits no mappings.
};

// LOST and LOST_SAMPLES.
enum loss_kind {
	LOSS_RING,	// LOST: the ring was full.
	LOSS_COLLISION, // LOST_SAMPLES from the kernel.
	LOSS_RING_COPY, // LOST_SAMPLES that perf wrote at exit: the ring's losses again, by event.
	LOSS_FILTERED,	// LOST_SAMPLES that perf's BPF filter dropped on purpose.
};

struct lost_record {
	enum loss_kind kind;
	uint64_t id, count;
};

// THROTTLE and UNTHROTTLE.
struct throttle_record {
	uint64_t time, id, stream_id;
};

// SWITCH and SWITCH_CPU_WIDE. The task that switches is in the sample id.
struct switch_record {
	bool out, preempted;
	int32_t other_pid, other_tid; // -1 unless CPU-wide.
};

struct ksymbol_record {
	uint64_t address;
	uint32_t size;
	uint16_t type; // PERF_RECORD_KSYMBOL_TYPE_*
	bool unregister;
	const char *name;
};

struct cgroup_record {
	uint64_t id;
	const char *path;
};

bool mmap_decode(const struct perf_event_header *record, struct mmap_record *ret);
bool comm_decode(const struct perf_event_header *record, struct comm_record *ret);
bool task_decode(const struct perf_event_header *record, struct task_record *ret);
bool lost_decode(const struct perf_event_attr *attr, const struct perf_event_header *record,
		 struct lost_record *ret);
bool throttle_decode(const struct perf_event_header *record, struct throttle_record *ret);
bool switch_decode(const struct perf_event_header *record, struct switch_record *ret);
bool ksymbol_decode(const struct perf_event_header *record, struct ksymbol_record *ret);
bool cgroup_decode(const struct perf_event_header *record, struct cgroup_record *ret);

void cgroup_encode(GByteArray *out, const struct perf_event_attr *attr, const struct sample_id *id,
		   const struct cgroup_record *cgroup);
void mmap_encode(GByteArray *out, const struct perf_event_attr *attr, const struct sample_id *id,
		 const struct mmap_record *mmap);
void comm_encode(GByteArray *out, const struct perf_event_attr *attr, const struct sample_id *id,
		 const struct comm_record *comm);
// `type` is PERF_RECORD_FORK or PERF_RECORD_EXIT.
void task_encode(GByteArray *out, const struct perf_event_attr *attr, const struct sample_id *id,
		 uint32_t type, const struct task_record *task);
// LOSS_RING gives LOST, the other kinds LOST_SAMPLES.
void lost_encode(GByteArray *out, const struct perf_event_attr *attr, const struct sample_id *id,
		 const struct lost_record *lost);
void ksymbol_encode(GByteArray *out, const struct perf_event_attr *attr, const struct sample_id *id,
		    const struct ksymbol_record *ksymbol);

// For taking apart any record: the first bytes after its header, and the string that follows them.
bool record_body(const struct perf_event_header *record, void *ret, size_t size);
const char *record_string(const struct perf_event_header *record, size_t body_size);

// For building any record in `out`: begin, append its body, end. Ending pads to 8 bytes and fills
// in the size, which the caller keeps within RECORD_MAX_SIZE.
size_t record_begin(GByteArray *out, uint32_t type, uint16_t misc);
void record_end(GByteArray *out, size_t begin);
void record_end_unpadded(GByteArray *out, size_t begin);

// The bytes that follow a record without being counted in its size: AUX or tracing data.
static inline uint64_t record_payload_size(const struct perf_event_header *record)
{
	if (__builtin_expect(record->type < RECORD_TRACING_DATA, 1))
		return 0;
	if (record->type == RECORD_AUXTRACE && record->size >= 16)
		return *(const uint64_t *)(record + 1);
	if (record->type == RECORD_TRACING_DATA && record->size >= 12)
		return *(const uint32_t *)(record + 1);
	return 0;
}

// The record after this one in a run of whole records.
static inline const struct perf_event_header *record_next(const struct perf_event_header *record)
{
	return (const void *)((const uint8_t *)record + record->size + record_payload_size(record));
}

#define FOR_EACH_RECORD(record, data, size)                                 \
	for (const struct perf_event_header *record = (const void *)(data); \
	     (uintptr_t)record < (uintptr_t)(data) + (size); record = record_next(record))

typedef VEC(const struct perf_event_header *) record_list;

struct timed_record {
	uint64_t time;
	const struct perf_event_header *record;
};

// By time alone: a stable sort leaves the others as they lie in the file.
int timed_record_compare(const void *left, const void *right);
