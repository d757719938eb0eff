// The host operations: what is simulated stays here, and the rest goes to the real kernel.
#include <errno.h>
#include <jansson.h>
#include <pthread.h>
#include <sys/eventfd.h>

#include "base/io.h"
#include "fake.h"
#include "host/sysfs.h"

#define PUMP_INTERVAL_US 2000
#define SHORTEST_TIMER_NS 50000

struct fake {
	struct host host;
	struct host *real;
	const struct machine *machine;
	struct hardware hardware;
	pthread_mutex_t lock; // Guards all below.
	GHashTable *events;   // By descriptor.
	GPtrArray *rings;
	json_t *ledger;
	GThread *pump;
	bool ending;
};

static void unlock(struct fake **fake)
{
	pthread_mutex_unlock(&(*fake)->lock);
}

static struct fake *lock(struct host *host)
{
	pthread_mutex_lock(&((struct fake *)host)->lock);
	return (struct fake *)host;
}

static struct fake_event *event_at(const struct fake *fake, int fd)
{
	return g_hash_table_lookup(fake->events, GINT_TO_POINTER(fd));
}

static bool is_uncore(const struct fake_event *event)
{
	return event->pmu && event->pmu->is_uncore;
}

static const struct pmu *simulated_pmu(const struct machine *machine,
				       const struct perf_event_attr *attr)
{
	bool is_generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
	uint32_t type = is_generic ? attr->config >> PERF_PMU_TYPE_SHIFT : attr->type;

	for (size_t i = 0; i < machine->pmu_count && type != PERF_TYPE_SOFTWARE; i++)
		if (machine->pmus[i].type == (type ?: PERF_TYPE_RAW))
			return &machine->pmus[i];
	return !type || type == PERF_TYPE_RAW ? machine_first_core_pmu(machine) : NULL;
}

static struct perf_event_attr as_timer(struct perf_event_attr attr)
{
	attr.type = PERF_TYPE_SOFTWARE;
	attr.config = PERF_COUNT_SW_CPU_CLOCK;
	attr.config1 = attr.config2 = attr.branch_sample_type = attr.precise_ip = 0;
	attr.sample_type &= ~(uint64_t)PERF_SAMPLE_BRANCH_STACK;
	if (attr.sample_period && !attr.freq)
		attr.sample_period = MAX(attr.sample_period, SHORTEST_TIMER_NS);
	return attr;
}

static int open_timer(struct fake *fake, struct fake_event *event, pid_t pid, int group_fd,
		      unsigned long flags)
{
	struct perf_event_attr alone = event->real_attr;
	int first = event->cpu;

	if (first < 0 && event->pmu && fake->machine->core_pmu_count > 1 &&
	    !event->attr.sample_period) {
		first = cpu_list_next(&event->pmu->cpus, -1);
		alone.disabled = 1;
		alone.enable_on_exec = event->leader->attr.enable_on_exec;
		for (int cpu = first; (cpu = cpu_list_next(&event->pmu->cpus, cpu)) >= 0;)
			vec_push(&event->other_fds,
				 (int){ fake->real->open_event(fake->real, &alone, pid, cpu, -1,
							       flags) });
	}
	return fake->real->open_event(fake->real, &event->real_attr, pid, first, group_fd, flags);
}

static int open_event(struct host *host, const struct perf_event_attr *attr, pid_t pid, int cpu,
		      int group_fd, unsigned long flags)
{
	AUTO(unlock) struct fake *fake = lock(host);
	g_autofree struct fake_event *event = g_new0(struct fake_event, 1);

	event->attr = *attr;
	event->cpu = cpu;
	event->pmu = simulated_pmu(fake->machine, attr);
	event->real_attr = event->pmu ? as_timer(*attr) : *attr;
	if (!attr->use_clockid) {
		event->real_attr.use_clockid = 1;
		event->real_attr.clockid = PERF_CLOCK;
	}
	event->leader = event_at(fake, group_fd) ?: event;
	int errnum = event->pmu ? rules_check(&fake->hardware, event, pid) : 0;

	if (errnum || (!event->pmu && is_uncore(event->leader)))
		return -(errnum ?: EINVAL);
	int fd = is_uncore(event) ? eventfd(0, EFD_CLOEXEC) :
				    open_timer(fake, event, pid, group_fd, flags);
	if (fd < 0)
		return fd;
	fake->real->control_event(fake->real, fd, PERF_EVENT_IOC_ID, (uintptr_t)&event->id);
	event->fd = fd;
	event->started = attr->enable_on_exec;
	event->leader->counters_taken += event->pmu && !is_slots(event) && !is_part_of_slots(event);
	g_hash_table_insert(fake->events, GINT_TO_POINTER(fd), TAKE(event));
	return fd;
}

static uint64_t time_enabled(const struct fake_event *leader)
{
	return leader->enabled_ns +
	       (leader->enabled_at ? clock_ns(CLOCK_MONOTONIC) - leader->enabled_at : 0);
}

static int control_event(struct host *host, int fd, unsigned long request, uintptr_t argument)
{
	AUTO(unlock) struct fake *fake = lock(host);
	struct fake_event *event = event_at(fake, fd);

	event->started |= request == PERF_EVENT_IOC_ENABLE;
	if (is_uncore(event)) {
		event->enabled_ns = time_enabled(event);
		event->enabled_at =
			request == PERF_EVENT_IOC_ENABLE ? clock_ns(CLOCK_MONOTONIC) : 0;
		return 0;
	}
	int status = fake->real->control_event(fake->real, fd, request, argument);

	for (guint i = 0; i < event->other_fds.count; i++)
		fake->real->control_event(fake->real, event->other_fds.items[i], request, argument);
	if (!status && request == PERF_EVENT_IOC_SET_OUTPUT) {
		event->ring = event_at(fake, (int)argument)->ring;
		if (event->ring)
			g_ptr_array_add(event->ring->events, event);
		else if (event->pmu)
			g_error("the fake host needs the hardware event to come first");
	}
	if (event->ring && request == PERF_EVENT_IOC_DISABLE) {
		ring_pump(&fake->hardware, event->ring);
		ring_flush(event->ring);
	}
	return status;
}

// No two counters run at the same rate, so a sum shows which of them it holds.
static ssize_t read_uncore(const struct fake *fake, struct fake_event *event, void *buffer)
{
	uint64_t enabled = time_enabled(event->leader);
	uint64_t running = enabled / (uint64_t)fake->hardware.uncore_sharers;
	uint64_t rate = event->pmu->type + 100 * (uint64_t)event->cpu + event->attr.config % 97;
	uint64_t words[] = { running * rate / NSEC_PER_USEC, enabled, running };

	event->last_value = words[0];
	if (!event->reads++)
		event->first_value = words[0];
	memcpy(buffer, words, sizeof(words));
	return sizeof(words);
}

static ssize_t read_timer(const struct fake *fake, const struct fake_event *event, uint64_t *words,
			  size_t size)
{
	enum {
		VALUE,
		ENABLED,
		RUNNING,
		WORDS
	};
	ssize_t got = fake->real->read_event(fake->real, event->fd, words, size);
	uint64_t other[WORDS];

	if (!event->pmu || event->attr.sample_period || got != sizeof(other))
		return got;
	for (guint i = 0; i < event->other_fds.count; i++) {
		if (fake->real->read_event(fake->real, event->other_fds.items[i], other,
					   sizeof(other)) > 0) {
			words[VALUE] += other[VALUE];
			words[RUNNING] += other[RUNNING];
		}
	}
	if (event->leader->counters_taken + fake->hardware.has_watchdog > COUNTERS_PER_CORE)
		words[VALUE] = words[RUNNING] = 0;
	words[VALUE] /= (uint64_t)fake->hardware.core_sharers;
	words[RUNNING] /= (uint64_t)fake->hardware.core_sharers;
	return got;
}

static ssize_t read_event(struct host *host, int fd, void *buffer, size_t size)
{
	AUTO(unlock) struct fake *fake = lock(host);
	struct fake_event *event = event_at(fake, fd);

	return is_uncore(event) ? read_uncore(fake, event, buffer) :
				  read_timer(fake, event, buffer, size);
}

static bool pump_once(struct host *host)
{
	AUTO(unlock) struct fake *fake = lock(host);

	for (guint i = 0; i < fake->rings->len; i++)
		ring_pump(&fake->hardware, fake->rings->pdata[i]);
	return !fake->ending;
}

static void *pump(void *host)
{
	while (pump_once(host))
		g_usleep(PUMP_INTERVAL_US);
	return NULL;
}

static int map_ring(struct host *host, int fd, size_t size, void **ret)
{
	AUTO(unlock) struct fake *fake = lock(host);
	struct fake_event *event = event_at(fake, fd);
	int status = fake->real->map_ring(fake->real, fd, size, ret);
	size_t page = (size_t)getpagesize();

	if (status || !event->pmu)
		return status;
	struct fake_ring *ring = event->ring = g_new0(struct fake_ring, 1);

	ring_init(&ring->real, *ret, size - page);
	*ret = memcpy(g_malloc(size), *ret, page);
	ring_init(&ring->shown, *ret, size - page);
	clock_share(ring->shown.control);
	ring->events = g_ptr_array_new();
	ring->buffer = g_byte_array_new();
	g_ptr_array_add(ring->events, event);
	g_ptr_array_add(fake->rings, ring);
	if (!fake->pump)
		fake->pump = g_thread_new("pmu", pump, fake);
	return 0;
}

static void unmap_ring(struct host *host, void *mapping, size_t size)
{
	AUTO(unlock) struct fake *fake = lock(host);

	for (guint i = 0; i < fake->rings->len; i++) {
		struct fake_ring *ring = fake->rings->pdata[i];

		if (ring->shown.control != mapping)
			continue;
		mapping = ring->real.control;
		for (guint j = 0; j < ring->events->len; j++)
			((struct fake_event *)ring->events->pdata[j])->ring = NULL;
		g_ptr_array_unref(ring->events);
		g_byte_array_unref(ring->buffer);
		g_queue_clear_full(&ring->recent, g_free);
		g_free(ring->shown.control);
		g_free(g_ptr_array_remove_index(fake->rings, i));
		break;
	}
	fake->real->unmap_ring(fake->real, mapping, size);
}

static json_t *ledger_entry(const struct fake_event *event)
{
	const struct {
		const char *name;
		uint64_t value;
	} figures[] = {
		{ "config", event->attr.config },      { "precise_ip", event->attr.precise_ip },
		{ "samples", event->samples },	       { "exact", event->exact },
		{ "collisions", event->collisions },   { "overtaken", event->overtaken },
		{ "first_value", event->first_value }, { "last_value", event->last_value },
	};
	json_t *entry = json_pack("{s:s, s:i, s:b}", "pmu", event->pmu->name, "cpu", event->cpu,
				  "batched", event->batched);

	for (size_t i = 0; i < ARRAY_LEN(figures); i++)
		json_object_set_new(entry, figures[i].name,
				    json_integer((json_int_t)figures[i].value));
	return entry;
}

static void close_event(struct host *host, int fd)
{
	AUTO(unlock) struct fake *fake = lock(host);
	struct fake_event *event = event_at(fake, fd);

	if (event->pmu && event->leader->started)
		json_array_append_new(fake->ledger, ledger_entry(event));
	if (event->ring)
		g_ptr_array_remove(event->ring->events, event);
	for (guint i = 0; i < event->other_fds.count; i++)
		fake->real->close_event(fake->real, event->other_fds.items[i]);
	vec_free(&event->other_fds);
	g_hash_table_remove(fake->events, GINT_TO_POINTER(fd));
	fake->real->close_event(fake->real, fd);
}

static void destroy(struct host *host)
{
	struct fake *fake = lock(host);
	g_autofree char *path = g_build_filename(fake->machine->sysfs, "ledger.json", NULL);

	fake->ending = true;
	unlock(&fake);
	if (fake->pump)
		g_thread_join(fake->pump);
	if (g_hash_table_size(fake->events) || fake->rings->len)
		g_error("an event or a ring was left open");
	json_dump_file(fake->ledger, path, 0);
	json_decref(fake->ledger);
	g_hash_table_unref(fake->events);
	g_ptr_array_unref(fake->rings);
	host_destroy(fake->real);
	g_free(fake);
}

static int64_t setting(const struct machine *machine, const char *name, int64_t fallback)
{
	return sysfs_read_number(fallback, "%s/fake/%s", machine->sysfs, name);
}

static struct hardware read_hardware(const struct machine *machine)
{
	g_autofree char *core = sysfs_read("%s/fake/core", machine->sysfs);

	return (struct hardware){
		.core = !g_strcmp0(core, "amd-brs") ? AMD_BRS :
			!g_strcmp0(core, "amd-lbr") ? AMD_LBR :
			!g_strcmp0(core, "arm")	    ? ARM :
						      INTEL,
		.pebs_format = (int)setting(machine, "pebs_format", 0),
		.max_precise = (int)setting(machine, "max_precise", 0),
		.branches = (int)setting(machine, "branches", 0),
		.batch = (int)setting(machine, "batch", 100),
		.replays = (int)setting(machine, "replays", 0),
		.branch_source = (uint64_t)setting(machine, "branch_source", 0x1000),
		.branch_target = (uint64_t)setting(machine, "branch_target", 0x2000),
		.has_watchdog = setting(machine, "watchdog", 0),
		.lacks_extended_types = !setting(machine, "extended_types", 1),
		.core_sharers = (int)setting(machine, "core_sharers", 1),
		.uncore_sharers = (int)setting(machine, "uncore_sharers", 1),
	};
}

struct host *fake_host_create(const struct machine *machine)
{
	struct fake *fake = g_new(struct fake, 1);

	*fake = (struct fake){
		.host = { open_event, control_event, read_event, map_ring, unmap_ring, close_event,
			  destroy },
		.real = host_create(),
		.machine = machine,
		.hardware = read_hardware(machine),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.events = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.rings = g_ptr_array_new(),
		.ledger = json_array(),
	};
	return &fake->host;
}
