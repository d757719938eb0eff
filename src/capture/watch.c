#include "capture/watch.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "binary/hold.h"
#include "binary/holding.h"
#include "capture/preamble.h"
#include "capture/rings.h"
#include "capture/thread.h"
#include "host/process/allowance.h"
#include "runtime/runtimes.h"

enum {
	RING_PAGES = 8,
	MOST_KEPT_BYTES = 64 << 20,
	MOST_DESCRIPTORS = 4096, // Beyond this, the descriptors are better spent on held files.
};

struct watch {
	struct host *host;
	struct binaries *pool;
	struct runtimes *runtimes;
	struct perf_event_attr attr;
	GArray *descriptors;
	struct rings *rings;
	struct thread thread;
	struct ring_scratch scratch;

	pthread_mutex_t lock; // Guards what follows.
	GByteArray *records;
	bool has_lost;
};

uint64_t hold_mapping(struct binaries *pool, struct runtimes *runtimes,
		      const struct mmap_record *mapping, uint64_t time)
{
	if (mapping->cpumode != PERF_RECORD_MISC_USER || !(mapping->prot & PROT_EXEC))
		return mapping->generation;

	struct binary_identity identity = binary_identity_of(mapping, time);

	struct binary *binary = binaries_hold(pool, &identity);

	if (runtimes && identity.kind == BINARY_ELF)
		runtimes_mapped(runtimes, mapping->pid,
				&(struct mapping){ mapping->start, mapping->start + mapping->size,
						   mapping->offset - mapping->start, binary });
	return identity.generation;
}

static void take_record(struct watch *watch, const struct perf_event_header *record)
{
	struct mmap_record mapping;
	struct sample_id id;

	if (record->type == PERF_RECORD_MMAP2 && mmap_decode(record, &mapping) &&
	    sample_id_decode(&watch->attr, record, &id))
		hold_mapping(watch->pool, watch->runtimes, &mapping, id.time);
	HOLDING(&watch->lock);
	if (record->type == PERF_RECORD_LOST || watch->records->len > MOST_KEPT_BYTES)
		watch->has_lost = true;
	else
		g_byte_array_append(watch->records, (const void *)record, record->size);
}

bool watch_collect(struct watch *watch, const struct recorded_event *event, GByteArray *out)
{
	HOLDING(&watch->lock);
	bool is_whole = !watch->has_lost;

	FOR_EACH_RECORD(record, watch->records->data, watch->records->len) {
		struct sample_id id;

		if (sample_id_decode(&watch->attr, record, &id))
			made_up_copy(out, event, record, sample_id_size(&watch->attr), id);
	}
	g_byte_array_set_size(watch->records, 0);
	watch->has_lost = false;
	return is_whole;
}

static void *hold_as_mapped(void *argument)
{
	struct watch *watch = argument;

	thread_make_realtime(1);
	while (rings_wait(watch->rings, -1)) {
		for (size_t i = 0; i < rings_count(watch->rings); i++) {
			struct ring *ring = rings_at(watch->rings, i);
			const struct perf_event_header *record;

			ring_begin(ring);
			while ((record = ring_next(ring, &watch->scratch)))
				take_record(watch, record);
		}
	}
	return NULL;
}

// Its records must name a binary exactly as those of `tracking` do.
static struct perf_event_attr watching_attr(const struct perf_event_attr *tracking)
{
	return (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.size = tracking->size,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = tracking->sample_type &
			       (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU),
		.sample_id_all = true,
		.exclude_kernel = true,
		.exclude_hv = true,
		.inherit = tracking->inherit,
		.mmap = true,
		.mmap2 = true,
		.comm = true,
		.comm_exec = true,
		.build_id = tracking->build_id,
		.use_clockid = tracking->use_clockid,
		.clockid = tracking->clockid,
		.watermark = true,
		.wakeup_watermark = 1,
	};
}

static bool open_events(struct watch *watch, const struct opened_plan *opened,
			const int *cgroup_fds)
{
	for (size_t i = 0; i < opened->count; i++) {
		struct descriptor twin = opened->descriptors[i];
		const struct perf_event_attr *attr = &opened->plan->events[twin.event].attr;
		bool in_cgroup = twin.cgroup >= 0;

		if (!attr->mmap && !attr->mmap2)
			continue;
		watch->attr = watching_attr(attr);
		twin.fd =
			watch->host->open_event(watch->host, &watch->attr,
						in_cgroup ? cgroup_fds[twin.cgroup] : twin.thread,
						twin.cpu, -1, in_cgroup ? PERF_FLAG_PID_CGROUP : 0);
		if (twin.fd >= 0)
			g_array_append_val(watch->descriptors, twin);
		else if (twin.fd != -ESRCH)
			return false;
	}
	return watch->descriptors->len;
}

struct watch *watch_start(const struct opened_plan *opened, const int *cgroup_fds,
			  struct binaries *pool, struct runtimes *runtimes)
{
	struct watch *watch = g_new0(struct watch, 1);

	watch->host = opened->host;
	watch->pool = pool;
	watch->runtimes = runtimes;
	watch->descriptors = g_array_new(false, false, sizeof(struct descriptor));
	watch->records = g_byte_array_new();
	pthread_mutex_init(&watch->lock, NULL);
	bool is_open = opened->count <= MOST_DESCRIPTORS && open_events(watch, opened, cgroup_fds);

	for (size_t pages = RING_PAGES; is_open && pages && !watch->rings; pages /= 2)
		error_free(rings_create(
			watch->host, (void *)watch->descriptors->data, watch->descriptors->len,
			(struct ring_sizes){ pages * (size_t)getpagesize() }, &watch->rings));
	if (watch->rings)
		error_free(thread_start(&watch->thread, "watching", hold_as_mapped, watch));
	if (watch->thread.running)
		return watch;
	watch_destroy(watch);
	return NULL;
}

void watch_destroy(struct watch *watch)
{
	if (!watch)
		return;
	if (watch->rings)
		rings_interrupt(watch->rings);
	thread_join(&watch->thread);
	rings_destroy(watch->rings);
	for (size_t i = 0; i < watch->descriptors->len; i++)
		watch->host->close_event(
			watch->host, g_array_index(watch->descriptors, struct descriptor, i).fd);
	g_array_unref(watch->descriptors);
	g_byte_array_unref(watch->records);
	g_free(watch);
}
