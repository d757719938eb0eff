#include "profile/read_ahead.h"

#include "binary/binary.h"

static void *open_binaries(void *context)
{
	struct read_ahead *ahead = context;
	const struct stacks *stacks = ahead->profile->stacks;
	pthread_mutex_t *lock = &ahead->profile->builder->sites_lock;
	g_autoptr(GHashTable) opened = g_hash_table_new(NULL, NULL);

	pthread_mutex_lock(lock);
	for (size_t next = 0; !ahead->ending;) {
		if (next == stacks->sites.count) {
			pthread_cond_wait(&ahead->more_sites, lock);
			continue;
		}
		struct site_key key = stacks->sites.items[next++].key;
		struct code_name name = { 0 };

		if (key.binary && g_hash_table_add(opened, key.binary)) {
			pthread_mutex_unlock(lock);
			look_up_site(ahead->profile, &key, &name);
			pthread_mutex_lock(lock);
		}
	}
	pthread_mutex_unlock(lock);
	return NULL;
}

void read_ahead_start(struct read_ahead *ahead, struct profile *profile)
{
	*ahead = (struct read_ahead){ profile, .more_sites = PTHREAD_COND_INITIALIZER };
	ahead->started = profile->builder->thread_count > 1 && profile->builder->has_final_names &&
			 !pthread_create(&ahead->thread, NULL, open_binaries, ahead);
}

void read_ahead_wake(struct read_ahead *ahead)
{
	pthread_cond_signal(&ahead->more_sites);
}

void read_ahead_end(struct read_ahead *ahead)
{
	pthread_mutex_lock(&ahead->profile->builder->sites_lock);
	ahead->ending = true;
	pthread_mutex_unlock(&ahead->profile->builder->sites_lock);
	read_ahead_wake(ahead);
	if (ahead->started)
		pthread_join(ahead->thread, NULL);
}
