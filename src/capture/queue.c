// Records lie in large blocks, which travel to the consumer and back on two lock-free lists. A
// thread adds one block to a list, or takes all of it at once.
#include "capture/queue.h"

#include <stdatomic.h>

#include "base/vec.h"

enum {
	BLOCK_BYTES = 512 * 1024,
	BLOCK_LEAST_CHARGE = BLOCK_BYTES / 16, // Bounds the number of nearly empty blocks.
	SPARE_BLOCKS = 32,		       // Reusing them spares the producer page faults.
};

struct item {
	uint64_t time;
	uint64_t event;
	struct perf_event_header record; // Its body follows.
};

struct block {
	struct block *next;
	size_t used;
	size_t unread; // Records; the consumer's.
	_Alignas(struct item) uint8_t bytes[BLOCK_BYTES];
};

struct queue_entry {
	uint64_t time;
	const struct item *item;
	struct block *block;
};

typedef VEC(struct queue_entry) queue_entry_list;

struct queue {
	_Atomic(struct block *) published, returned; // Newest first.
	_Atomic uint64_t complete_until;
	atomic_size_t backlog, spare_count;

	struct producer {
		struct block *filling, *spares;
		char gap[112]; // Off the others' cache lines.
	} producers[QUEUE_MOST_PRODUCERS];

	// The consumer's.
	queue_entry_list waiting; // By time.
	size_t popped;
	uint64_t limit;
	struct block *last_popped;
};

static void list_add(_Atomic(struct block *) *list, struct block *block)
{
	block->next = atomic_load(list);
	while (!atomic_compare_exchange_weak(list, &block->next, block))
		continue;
}

static void list_free(struct block *block)
{
	for (struct block *next; block; block = next) {
		next = block->next;
		g_free(block);
	}
}

static size_t charge(const struct block *block)
{
	return MAX(block->used, BLOCK_LEAST_CHARGE);
}

struct queue *queue_create(void)
{
	struct queue *queue = g_new0(struct queue, 1);

	return queue;
}

void queue_destroy(struct queue *queue)
{
	if (!queue)
		return;
	queue_publish(queue, UINT64_MAX);
	queue_collect(queue);
	while (queue_pop(queue, &(struct queued_record){ 0 }))
		continue;
	for (size_t i = 0; i < QUEUE_MOST_PRODUCERS; i++) {
		g_free(queue->producers[i].filling);
		list_free(queue->producers[i].spares);
	}
	list_free(queue->returned);
	vec_free(&queue->waiting);
	g_free(queue);
}

static void hand_over(struct queue *queue, struct producer *own)
{
	if (!own->filling || !own->filling->used)
		return;
	queue->backlog += charge(own->filling);
	list_add(&queue->published, TAKE(own->filling));
}

static struct block *empty_block(struct queue *queue, struct producer *own)
{
	struct block *block = own->spares ?: atomic_exchange(&queue->returned, NULL);

	if (block) {
		own->spares = block->next;
		queue->spare_count--;
	} else {
		block = g_new(struct block, 1);
	}
	block->used = block->unread = 0;
	return block;
}

static struct item *next_item(struct block *block)
{
	return (struct item *)(block->bytes + block->used);
}

static size_t item_size(const struct item *item)
{
	return offsetof(struct item, record) + ((item->record.size + 7U) & ~7U);
}

void *queue_reserve(struct queue *queue, unsigned int producer)
{
	struct producer *own = &queue->producers[producer];

	if (own->filling && BLOCK_BYTES - own->filling->used < sizeof(struct item) + UINT16_MAX)
		hand_over(queue, own);
	if (!own->filling)
		own->filling = empty_block(queue, own);
	return (uint8_t *)next_item(own->filling) + offsetof(struct item, record);
}

void queue_push(struct queue *queue, unsigned int producer, uint64_t time, size_t event)
{
	struct producer *own = &queue->producers[producer];
	struct item *item = next_item(own->filling);

	item->time = time;
	item->event = event;
	own->filling->used += item_size(item);
}

void queue_publish(struct queue *queue, uint64_t complete_until)
{
	for (size_t i = 0; i < QUEUE_MOST_PRODUCERS; i++)
		hand_over(queue, &queue->producers[i]);
	queue->complete_until = complete_until;
}

size_t queue_backlog(const struct queue *queue)
{
	return queue->backlog;
}

static void release_last_popped(struct queue *queue)
{
	struct block *block = TAKE(queue->last_popped);

	if (!block || --block->unread)
		return;
	queue->backlog -= charge(block);
	if (queue->spare_count >= SPARE_BLOCKS) {
		g_free(block);
		return;
	}
	queue->spare_count++;
	list_add(&queue->returned, block);
}

static struct block *reversed(struct block *block)
{
	struct block *result = NULL;

	for (struct block *next; block; block = next) {
		next = block->next;
		block->next = result;
		result = block;
	}
	return result;
}

static int compare_entries(const void *left, const void *right)
{
	const struct queue_entry *a = left, *b = right;

	return COMPARE(a->time, b->time);
}

void queue_collect(struct queue *queue)
{
	queue_entry_list *waiting = &queue->waiting;

	vec_remove_first(waiting, queue->popped);
	uint64_t newest = waiting->count ? vec_last(waiting)->time : 0;
	bool sorted = true;

	queue->popped = 0;
	// The promise first: the blocks that it covers were published before it.
	queue->limit = queue->complete_until;
	for (struct block *block = reversed(atomic_exchange(&queue->published, NULL)); block;
	     block = block->next) {
		for (size_t offset = 0; offset < block->used; block->unread++) {
			const struct item *item = (const void *)(block->bytes + offset);
			struct queue_entry entry = { item->time, item, block };

			sorted &= entry.time >= newest;
			newest = entry.time;
			vec_push(waiting, entry);
			offset += item_size(item);
		}
	}
	if (!sorted)
		vec_sort_stable(waiting, compare_entries);
}

bool queue_hold_after(struct queue *queue, uint64_t time)
{
	queue->limit = MIN(queue->limit, time);
	return queue->limit == time;
}

bool queue_peek(const struct queue *queue, size_t ahead, struct queued_record *ret)
{
	if (ahead >= queue->waiting.count - queue->popped)
		return false;

	const struct queue_entry *entry = &queue->waiting.items[queue->popped + ahead];
	*ret = (struct queued_record){ entry->time, entry->item->event, &entry->item->record };
	return entry->time <= queue->limit;
}

bool queue_pop(struct queue *queue, struct queued_record *ret)
{
	release_last_popped(queue);
	if (!queue_peek(queue, 0, ret))
		return false;
	queue->last_popped = queue->waiting.items[queue->popped++].block;
	return true;
}
