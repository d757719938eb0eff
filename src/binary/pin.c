#include "binary/pin.h"

#include <errno.h>
#include <unistd.h>

#include "binary/pool.h"

enum {
	NOBODY = 65534,
	LARGEST_VDSO = 64 << 10,
	SMALLEST_COPY = 4096,
};

// Where and with what rights the process looks for files. Undo with access_clear().
static bool view_as_process(struct binaries *pool, uint32_t pid, struct process_facts *facts,
			    struct access *access)
{
	bool alive = process_facts_read(pid, facts);
	LOCK_GUARD(&pool->lock);

	if (alive) {
		pool->met_other_users |= facts->rights.uid != 0;
		*access = (struct access){ .rights = facts->rights };
		access_enter_root(access, pid);
		return true;
	}
	// Its rights have ended with it. The kernel gave us a path without links, so one with a
	// link is a trap; and unless all that we have seen was root's, take it for anybody's.
	*facts = (struct process_facts){ .inner_pid = pid };
	if (pool->met_other_users)
		facts->rights = (struct rights){ .limited = true, .uid = NOBODY, .gid = NOBODY };
	*access = (struct access){ .no_links = true, .rights = facts->rights };
	return false;
}

static bool was_written_after_mapping(const struct binary *binary, const struct elf_file *file,
				      uint64_t time)
{
	// Records made up for a process that was already running have no time.
	return !binary->identity.build_id.size && binary->pool->options.monotonic_clock && time &&
	       file->content.status.st_mtime <= file->content.status.st_ctime &&
	       file_stamp_of(&file->content.status).modified > wall_time_of(CLOCK_MONOTONIC, time);
}

static struct elf_file *if_mapped(struct binary *binary, struct elf_file *file, uint64_t time)
{
	if (file && binary_accepts(binary, file) && !was_written_after_mapping(binary, file, time))
		return file;
	if (file)
		binary_set_problem(binary,
				   "replaced before it could be read; keep it in place for longer");
	elf_file_destroy(file);
	return NULL;
}

static struct elf_file *open_through_process(struct binary *binary,
					     const struct binary_identity *mapping,
					     const struct access *access)
{
	struct stat status;
	int failure = 0;
	int fd = access_open_mapped(mapping, &status);
	struct elf_file *file =
		fd < 0 ? NULL :
			 elf_file_from_descriptor(fd, mapping->path, &status, mapping->page_offset);

	file = if_mapped(binary, file, mapping->time);
	if (file)
		return file;
	file = debug_paths_open_mapped(access, mapping->path, mapping->page_offset, &failure);
	binary->is_other_format = failure == -ENOEXEC;
	if (!file)
		binary_set_problem(binary, "%s when it was recorded", access_failure(failure));
	return if_mapped(binary, file, mapping->time);
}

// False if the file is no program.
static bool pin_file(struct binary *binary, const struct binary_identity *mapping)
{
	struct binaries *pool = binary->pool;
	struct process_facts facts;
	struct access access;
	LOCK_GUARD(&binary->lock);

	if (binary->object || binary->is_other_format)
		return binary->object;

	bool alive = view_as_process(pool, mapping->pid, &facts, &access);
	struct elf_file *file = open_through_process(binary, mapping, &access);

	if (!file) {
		access_clear(&access);
		return !binary->is_other_format;
	}
	if (!alive && !access.rights.limited)
		access = (struct access){ .rights = rights_of_owner(&file->content.status) };
	content_settle(&file->content, pool->places.file_cache);
	binary->object = object_create(&pool->places, file, binary->path, &access);
	object_secure_debug_file(binary->object);
	return true;
}

// Our own process has no vDSO of that kind to read.
static void pin_32_bit_vdso(struct binary *binary, const struct binary_identity *mapping)
{
	LOCK_GUARD(&binary->lock);
	GBytes *bytes = binary->object ? NULL :
					 process_memory_copy(mapping->pid, mapping->start,
							     MIN(mapping->size, LARGEST_VDSO));
	struct elf_file *file = bytes ? elf_file_from_memory(bytes) : NULL;

	if (file)
		binary->object = object_create(&binary->pool->places, file, binary->path,
					       &(struct access){ 0 });
}

static bool stamp_of_mapped(const struct binary_identity *mapping, struct file_stamp *ret)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/root%s", mapping->pid, mapping->path);
	struct stat status;

	if ((stat(path, &status) && stat(mapping->path, &status)) ||
	    status.st_ino != mapping->inode)
		return false;
	*ret = file_stamp_of(&status);
	return true;
}

// How often the file had been rewritten in place when the record was made.
//
// Each event that tracks mappings writes its own record of one, a moment apart, and those must
// agree although we see them at different times.
static uint64_t version_of(struct binary *first, const struct binary_identity *mapping)
{
	LOCK_GUARD(&first->lock);
	uint64_t same_until =
		first->checked_time + (mapping->pid == first->checked_pid ? NSEC_PER_MSEC : 0);
	struct version now = { first->checked_time / 2 + mapping->time / 2 };

	if (!first->versions.count || mapping->time > same_until) {
		bool found = stamp_of_mapped(mapping, &now.stamp);

		if (!first->versions.count ||
		    (found && !file_stamp_equal(now.stamp, vec_last(&first->versions)->stamp)))
			vec_push(&first->versions, now);
		first->checked_time = mapping->time;
		first->checked_pid = mapping->pid;
	}

	uint64_t number = first->versions.count - 1;
	while (number && first->versions.items[number].since > mapping->time)
		number--;
	return number;
}

static void follow_jit(struct binaries *pool, const struct binary_identity *mapping)
{
	struct binary *binary = binaries_generated(pool, mapping->pid);
	struct process_facts facts;
	struct access access;
	LOCK_GUARD(&binary->lock);

	if (mapping->kind == BINARY_JIT)
		code_copies_take(jit_copies(binary->jit), mapping);
	if (jit_is_followed(binary->jit) && mapping->kind != BINARY_JITDUMP)
		return;
	view_as_process(pool, mapping->pid, &facts, &access);
	jit_follow(binary->jit, &facts, &access, mapping);
	access_clear(&access);

	LOCK_GUARD(&pool->lock);
	g_hash_table_insert(pool->polled, GUINT_TO_POINTER(mapping->pid), binary);
}

static struct binary *hold(struct binaries *pool, struct binary_identity *identity)
{
	struct binary *binary = binaries_get(pool, identity);

	if (identity->kind == BINARY_JIT || identity->kind == BINARY_JITDUMP)
		follow_jit(pool, identity);
	if (identity->kind == BINARY_VDSO && identity->start <= UINT32_MAX)
		pin_32_bit_vdso(binary, identity);
	if (identity->kind != BINARY_ELF)
		return binary;

	uint64_t version = identity->build_id.size ? 0 : version_of(binary, identity);
	if (version) {
		// File systems use only the lower half.
		identity->generation += version << 32;
		binary = binaries_get(pool, identity);
	}
	if (!pin_file(binary, identity))
		follow_jit(pool, identity);
	return binary;
}

struct binary *binaries_pin(struct binaries *pool, struct binary_identity *identity)
{
	pthread_rwlock_rdlock(&pool->holding);
	struct binary *binary = hold(pool, identity);

	pthread_rwlock_unlock(&pool->holding);
	return binary;
}

bool binary_recognize_copy(struct binary *file, uint64_t offset, uint64_t size,
			   struct mmap_record *mapping)
{
	struct binary *generated = binaries_generated(file->pool, (uint32_t)mapping->pid);
	const struct binary_identity *identity = &file->identity;

	size = MIN(size, CODE_COPY_MAX_SIZE);
	g_autofree uint8_t *ours = g_malloc(size), *theirs = g_malloc(size);

	size = binary_read_code(file, offset, ours, size);
	pthread_mutex_lock(&generated->lock);
	size = code_copies_read(jit_copies(generated->jit), mapping->start, theirs, size, true);
	pthread_mutex_unlock(&generated->lock);
	if (size < SMALLEST_COPY || memcmp(ours, theirs, size) != 0)
		return false;
	mapping->path = file->path;
	mapping->offset = offset;
	mapping->build_id_size = identity->build_id.size;
	memcpy(mapping->build_id, identity->build_id.bytes, identity->build_id.size);
	mapping->major = identity->major;
	mapping->minor = identity->minor;
	mapping->inode = identity->inode;
	mapping->generation = identity->generation;
	return true;
}

void binaries_poll(struct binaries *pool, uint64_t time)
{
	pthread_mutex_lock(&pool->lock);
	g_autoptr(GList) polled = g_hash_table_get_values(pool->polled);
	pthread_mutex_unlock(&pool->lock);

	for (GList *item = polled; item; item = item->next) {
		struct binary *binary = item->data;
		LOCK_GUARD(&binary->lock);

		jit_poll(binary->jit, time);
	}
}

void binaries_process_exited(struct binaries *pool, uint32_t pid)
{
	void *ended = NULL;

	pthread_mutex_lock(&pool->lock);
	g_hash_table_steal_extended(pool->polled, GUINT_TO_POINTER(pid), NULL, &ended);
	pthread_mutex_unlock(&pool->lock);

	struct binary *binary = ended;
	if (binary) {
		LOCK_GUARD(&binary->lock);
		jit_end(binary->jit);
	}
}

void binaries_prefetch_kernel(struct binaries *pool)
{
	kernel_prefetch(pool->kernel);
}
