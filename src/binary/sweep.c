// Frees the binaries that a long recording has no more use for.
#include "base/io.h"
#include "binary/pin.h"
#include "binary/pool.h"

// Each sweep that frees costs the caches, so it waits for this many, or for one that is this old.
enum {
	WORTH_A_SWEEP = 256
};
#define LONGEST_DELAY_NS (300 * NSEC_PER_SEC)

void binary_mark(struct binary *binary)
{
	LOCK_GUARD(&binary->pool->lock);
	binary->needed_at = binary->pool->swept_at;
}

// How long it has been due, or 0. One that counts a file's versions stays, as their keys need it.
static uint64_t overdue_by(const struct binaries *pool, const struct binary *binary,
			   struct sweep_ages ages)
{
	enum binary_kind kind = binary->identity.kind;
	uint64_t age = pool->swept_at - binary->needed_at;

	if (kind == BINARY_KERNEL || kind == BINARY_MODULE || kind == BINARY_RUNTIME ||
	    binary->versions.count > 1 ||
	    (kind == BINARY_JIT &&
	     g_hash_table_contains(pool->polled, GUINT_TO_POINTER(binary->identity.pid))))
		return 0;
	return age -
	       MIN(age, kind == BINARY_ELF || kind == BINARY_VDSO ? ages.file_ns : ages.other_ns);
}

static bool is_worth_sweeping(const struct binaries *pool, struct sweep_ages ages)
{
	size_t due = 0;

	for (guint i = 0; i < pool->all->len; i++) {
		uint64_t overdue = overdue_by(pool, pool->all->pdata[i], ages);

		due += overdue > LONGEST_DELAY_NS ? WORTH_A_SWEEP : overdue > 0;
	}
	return due >= WORTH_A_SWEEP;
}

bool binaries_sweep(struct binaries *pool, struct sweep_ages ages)
{
	if (pthread_rwlock_trywrlock(&pool->holding))
		return false;
	LOCK_GUARD(&pool->lock);
	bool frees = is_worth_sweeping(pool, ages);
	guint kept = 0;

	for (guint i = 0; i < pool->all->len; i++) {
		struct binary *binary = pool->all->pdata[i];

		if (frees && overdue_by(pool, binary, ages)) {
			g_hash_table_remove(pool->by_key, binary->key);
			binary_destroy(binary);
		} else {
			pool->all->pdata[kept++] = binary;
		}
	}
	g_ptr_array_set_size(pool->all, (gint)kept);
	pool->swept_at = clock_ns(CLOCK_MONOTONIC);
	pthread_rwlock_unlock(&pool->holding);
	return frees;
}
