#include "perfdata/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define MOST_IN_MEMORY (15 << 20)

struct error *map_file(int fd, const char *path, GBytes **ret)
{
	g_autoptr(GMappedFile) mapping = g_mapped_file_new_from_fd(fd, FALSE, NULL);
	if (!mapping)
		return error_os(errno, "cannot map %s", path);
	*ret = g_mapped_file_get_bytes(mapping);
	return NULL;
}

static struct error *spool_error(int number)
{
	return error_advise(error_os(number, "cannot unpack the recording in %s", g_get_tmp_dir()),
			    "set TMPDIR to a folder with room for it");
}

static struct error *create_file(struct spool *spool)
{
	g_autofree char *path = g_build_filename(g_get_tmp_dir(), "cleanperf-XXXXXX", NULL);
	int fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);

	if (fd < 0)
		return spool_error(errno);
	unlink(path);
	spool->file = fdopen(fd, "w+");
	if (spool->file)
		return NULL;

	struct error *err = spool_error(errno);
	close(fd);
	return err;
}

struct error *spool_write(struct spool *spool, const void *bytes, size_t size)
{
	if (spool->file)
		return fwrite(bytes, 1, size, spool->file) == size ? NULL : spool_error(errno);
	spool->bytes = g_byte_array_append(spool->bytes ?: g_byte_array_new(), bytes, (guint)size);
	if (spool->bytes->len <= MOST_IN_MEMORY)
		return NULL;
	g_autoptr(GByteArray) so_far = TAKE(spool->bytes);

	return create_file(spool) ?: spool_write(spool, so_far->data, so_far->len);
}

struct error *spool_finish(struct spool *spool, GBytes **ret)
{
	if (spool->file)
		return fflush(spool->file) ?
			       spool_error(errno) :
			       map_file(fileno(spool->file), "the unpacked recording", ret);
	*ret = g_byte_array_free_to_bytes(TAKE(spool->bytes) ?: g_byte_array_new());
	return NULL;
}

void spool_clear(struct spool *spool)
{
	g_clear_pointer(&spool->bytes, g_byte_array_unref);
	g_clear_pointer(&spool->file, fclose);
}
