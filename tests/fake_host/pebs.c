// Makes a timer's samples look like a PMU's: exact or not, with branches, in batches, colliding.
#include "fake.h"
#include "perfdata/records.h"

// Counters whose periods meet do not overflow on the very same instruction each time.
#define MEETINGS_PER_COLLISION 4

static size_t room_in(const struct ring *ring)
{
	return ring->size -
	       (ring->head - __atomic_load_n(&ring->control->data_tail, __ATOMIC_ACQUIRE));
}

static void publish(struct ring *ring, const void *records, size_t size)
{
	uint8_t *data = (uint8_t *)ring->data;
	size_t at = ring->head & (ring->size - 1), before_end = MIN(size, ring->size - at);

	if (!size)
		return;
	if (size > room_in(ring))
		g_error("the fake host's ring is full");
	memcpy(data + at, records, before_end);
	memcpy(data, (const uint8_t *)records + before_end, size - before_end);
	ring->head += size;
	__atomic_store_n(&ring->control->data_head, ring->head, __ATOMIC_RELEASE);
}

static struct fake_event *event_of(const struct fake_ring *ring,
				   const struct perf_event_header *sample)
{
	for (guint i = 1; i < ring->events->len; i++) {
		struct fake_event *event = ring->events->pdata[i];

		if (event->attr.sample_type & PERF_SAMPLE_IDENTIFIER &&
		    event->id == *(const uint64_t *)(sample + 1))
			return event;
	}
	return ring->events->pdata[0];
}

void ring_flush(struct fake_ring *ring)
{
	FOR_EACH_RECORD(sample, ring->buffer->data, ring->overtaken_size)
		event_of(ring, sample)->overtaken++;
	publish(&ring->shown, ring->buffer->data, ring->buffer->len);
	g_byte_array_set_size(ring->buffer, 0);
	ring->buffered = 0;
	ring->overtaken_size = 0;
}

static bool uses_pebs(const struct hardware *hardware, const struct fake_event *event)
{
	return hardware->core == INTEL && event->pmu && event->attr.precise_ip;
}

// One event that needs an interrupt for each record stops the batching of all on its CPU.
static bool is_batched(const struct hardware *hardware, const struct fake_ring *ring,
		       const struct fake_event *event)
{
	for (guint i = 0; i < ring->events->len; i++) {
		const struct fake_event *other = ring->events->pdata[i];

		if (uses_pebs(hardware, other) && !rules_allow_batching(hardware, &other->attr))
			return false;
	}
	return uses_pebs(hardware, event);
}

// From format 3 on a record says which counters it is for, and none is dropped.
static bool collides(const struct hardware *hardware, const struct fake_ring *ring,
		     const struct fake_event *event)
{
	if (!uses_pebs(hardware, event) || hardware->pebs_format >= 3 || event->attr.freq)
		return false;
	for (guint i = 0; i < ring->events->len; i++) {
		const struct fake_event *other = ring->events->pdata[i];

		if (other != event && uses_pebs(hardware, other) && !other->attr.freq &&
		    !(event->overflows * event->attr.sample_period %
		      (other->attr.sample_period * MEETINGS_PER_COLLISION)))
			return true;
	}
	return false;
}

static bool gives_exact_ip(const struct hardware *hardware, const struct fake_event *event)
{
	if (hardware->core == INTEL && hardware->pebs_format < 4)
		return event->attr.precise_ip > 1;
	return hardware->core != ARM && event->attr.precise_ip;
}

static void report_collision(struct fake_ring *ring, struct fake_event *event,
			     const struct perf_sample *sample)
{
	g_autoptr(GByteArray) record = g_byte_array_new();
	struct sample_id id = { sample->pid, sample->tid, sample->cpu, sample->time, event->id };

	lost_encode(record, &event->attr, &id,
		    &(struct lost_record){ LOSS_COLLISION, event->id, 1 });
	publish(&ring->shown, record->data, record->len);
	event->collisions++;
}

// Each is dated like the new sample, and is without the unused part of its stack copy. Half of the
// ring stays free for what is not replayed.
static void replay_recent(const struct hardware *hardware, struct fake_ring *ring,
			  struct fake_event *event, struct perf_sample sample, void *encoded)
{
	for (GList *link = ring->recent.head; link && room_in(&ring->shown) > ring->shown.size / 2;
	     link = link->next) {
		struct perf_sample earlier;

		sample_decode(&event->attr, link->data, &earlier);
		earlier.time = sample.time;
		publish(&ring->shown, encoded, sample_encode(&event->attr, &earlier, encoded));
		event->samples++;
	}
	sample.stack_size = (sample.stack_dyn_size + 7) & ~UINT64_C(7);
	g_queue_push_tail(&ring->recent,
			  g_memdup2(encoded, sample_encode(&event->attr, &sample, encoded)));
	if (ring->recent.length > (guint)hardware->replays)
		g_free(g_queue_pop_head(&ring->recent));
}

static void take_sample(const struct hardware *hardware, struct fake_ring *ring,
			struct fake_event *event, const struct perf_event_header *record)
{
	struct perf_branch_entry branches[] = {
		{ .from = hardware->branch_source, .to = hardware->branch_target, .mispred = 1 },
		{ .from = hardware->branch_source, .to = hardware->branch_target, .predicted = 1 },
	};
	g_autofree void *encoded = g_malloc(RECORD_MAX_SIZE);
	struct perf_sample sample;

	if (!sample_decode(&event->real_attr, record, &sample))
		g_error("the kernel's sample does not fit its attribute");
	event->overflows++;
	if (collides(hardware, ring, event)) {
		report_collision(ring, event, &sample);
		return;
	}
	if (gives_exact_ip(hardware, event)) {
		sample.misc |= PERF_RECORD_MISC_EXACT_IP;
		event->exact++;
	}
	sample.branches = branches;
	sample.branch_count = ARRAY_LEN(branches);
	if (hardware->replays)
		replay_recent(hardware, ring, event, sample, encoded);
	size_t size = sample_encode(&event->attr, &sample, encoded);

	event->samples++;
	if (!event->batched) {
		publish(&ring->shown, encoded, size);
		return;
	}
	g_byte_array_append(ring->buffer, encoded, (guint)size);
	if (++ring->buffered >= hardware->batch)
		ring_flush(ring);
}

void ring_pump(const struct hardware *hardware, struct fake_ring *ring)
{
	for (guint i = 0; i < ring->events->len; i++) {
		struct fake_event *event = ring->events->pdata[i];

		event->batched = is_batched(hardware, ring, event);
	}
	ring_begin(&ring->real);
	for (const struct perf_event_header *record;
	     (record = ring_next(&ring->real, &ring->scratch));) {
		bool is_sample = record->type == PERF_RECORD_SAMPLE;

		if (is_sample && event_of(ring, record)->pmu) {
			take_sample(hardware, ring, event_of(ring, record), record);
			continue;
		}
		if (!is_sample)
			ring->overtaken_size = ring->buffer->len;
		publish(&ring->shown, record, record->size);
	}
}
