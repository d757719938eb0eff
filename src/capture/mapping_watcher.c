#include "capture/mapping_watcher.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/lock_guard.h"
#include "binary/pin.h"
#include "capture/rings.h"
#include "capture/synthesize.h"
#include "capture/thread.h"
#include "capture/waits/source.h"
#include "host/process/limits.h"
#include "runtime/runtimes.h"

enum {
	RING_PAGES = 8,
	MOST_KEPT_BYTES = 64 << 20,
	MOST_DESCRIPTORS = 4096, // Beyond this, the descriptors are better spent on held files.
};

struct mapping_watcher {
	struct host *host;
	struct binaries *pool;
	struct runtimes *runtimes;
	const struct wait_source *waits;
	struct perf_event_attr attr;
	VEC(struct descriptor) descriptors;
	struct rings *rings;
	struct thread thread;
	struct ring_scratch scratch;

	pthread_mutex_t lock; // Guards what follows.
	GByteArray *records;
	bool has_lost;
};

uint64_t pin_mapping(struct binaries *pool, struct runtimes *runtimes,
		     const struct mmap_record *mapping, uint64_t time)
{
	if (mapping->cpumode != PERF_RECORD_MISC_USER || !(mapping->prot & PROT_EXEC))
		return mapping->generation;

	struct binary_identity identity = binary_identity_of(mapping, time);

	struct binary *binary = binaries_pin(pool, &identity);

	if (runtimes && identity.kind == BINARY_ELF)
		runtimes_mapped(runtimes, mapping->pid,
				&(struct mapping){ mapping->start, mapping->start + mapping->size,
						   mapping->offset - mapping->start, binary });
	return identity.generation;
}

static void take_record(struct mapping_watcher *watcher, const struct perf_event_header *record)
{
	struct mmap_record mapping;
	struct sample_id id;

	if (!sample_id_decode(&watcher->attr, record, &id) ||
	    wait_source_is_foreign(watcher->waits, record, id.pid))
		return;
	if (record->type == PERF_RECORD_MMAP2 && mmap_decode(record, &mapping))
		pin_mapping(watcher->pool, watcher->runtimes, &mapping, id.time);
	LOCK_GUARD(&watcher->lock);
	if (record->type == PERF_RECORD_LOST || watcher->records->len > MOST_KEPT_BYTES)
		watcher->has_lost = true;
	else
		g_byte_array_append(watcher->records, (const void *)record, record->size);
}

bool mapping_watcher_collect(struct mapping_watcher *watcher, const struct recorded_event *event,
			     GByteArray *out)
{
	LOCK_GUARD(&watcher->lock);
	bool is_whole = !watcher->has_lost;

	FOR_EACH_RECORD(record, watcher->records->data, watcher->records->len) {
		struct sample_id id;

		if (sample_id_decode(&watcher->attr, record, &id))
			made_up_copy(out, event, record, sample_id_size(&watcher->attr), id);
	}
	g_byte_array_set_size(watcher->records, 0);
	watcher->has_lost = false;
	return is_whole;
}

static void *pin_as_mapped(void *argument)
{
	struct mapping_watcher *watcher = argument;

	thread_make_realtime(1);
	while (rings_wait(watcher->rings, -1)) {
		for (size_t i = 0; i < rings_count(watcher->rings); i++) {
			struct ring *ring = rings_at(watcher->rings, i);
			const struct perf_event_header *record;

			ring_begin(ring);
			while ((record = ring_next(ring, &watcher->scratch)))
				take_record(watcher, record);
		}
	}
	return NULL;
}

// Its records must name a binary exactly as those of `tracking` do. Each PMU among a task's events
// adds to the cost of its switches, and a clock that takes no samples sets no timer.
static struct perf_event_attr watching_attr(const struct perf_event_attr *tracking)
{
	return (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.size = tracking->size,
		.config = event_counts_time(tracking) ? tracking->config : PERF_COUNT_SW_DUMMY,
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

static bool tracks_mappings(const struct opened_plan *opened, const struct descriptor *descriptor)
{
	const struct perf_event_attr *attr = &opened->plan->events[descriptor->event].attr;

	return !descriptor->is_output && (attr->mmap || attr->mmap2);
}

static bool open_events(struct mapping_watcher *watcher, const struct opened_plan *opened,
			const int *cgroup_fds)
{
	size_t needed = 0;

	for (size_t i = 0; i < opened->count; i++)
		needed += tracks_mappings(opened, &opened->descriptors[i]);
	if (needed > MOST_DESCRIPTORS)
		return false;
	for (size_t i = 0; i < opened->count; i++) {
		struct descriptor twin = opened->descriptors[i];
		bool in_cgroup = twin.cgroup >= 0;

		if (!tracks_mappings(opened, &twin))
			continue;
		watcher->attr = watching_attr(&opened->plan->events[twin.event].attr);
		twin.fd = watcher->host->open_event(
			watcher->host, &watcher->attr,
			in_cgroup ? cgroup_fds[twin.cgroup] : twin.thread, twin.cpu, -1,
			in_cgroup ? PERF_FLAG_PID_CGROUP : 0);
		if (twin.fd >= 0)
			vec_push(&watcher->descriptors, twin);
		else if (twin.fd != -ESRCH)
			return false;
	}
	return watcher->descriptors.count;
}

struct mapping_watcher *mapping_watcher_start(const struct mapping_watcher_options *options)
{
	struct mapping_watcher *watcher = g_new0(struct mapping_watcher, 1);

	watcher->host = options->opened->host;
	watcher->pool = options->pool;
	watcher->runtimes = options->runtimes;
	watcher->waits = options->waits;
	watcher->records = g_byte_array_new();
	pthread_mutex_init(&watcher->lock, NULL);
	bool is_open = open_events(watcher, options->opened, options->cgroup_fds);

	for (size_t pages = RING_PAGES; is_open && pages && !watcher->rings; pages /= 2)
		error_free(rings_create(
			watcher->host, watcher->descriptors.items, watcher->descriptors.count,
			(struct ring_sizes){ pages * (size_t)getpagesize() }, &watcher->rings));
	if (watcher->rings)
		error_free(thread_start(&watcher->thread, "watching", pin_as_mapped, watcher));
	if (watcher->thread.running)
		return watcher;
	mapping_watcher_destroy(watcher);
	return NULL;
}

void mapping_watcher_destroy(struct mapping_watcher *watcher)
{
	if (!watcher)
		return;
	if (watcher->rings)
		rings_interrupt(watcher->rings);
	thread_join(&watcher->thread);
	rings_destroy(watcher->rings);
	for (size_t i = 0; i < watcher->descriptors.count; i++)
		watcher->host->close_event(watcher->host, watcher->descriptors.items[i].fd);
	vec_free(&watcher->descriptors);
	g_byte_array_unref(watcher->records);
	g_free(watcher);
}
