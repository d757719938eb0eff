// The client library is loaded on first use: with curl and TLS behind it, linking it would add
// milliseconds to the start of every command.
#include "binary/elf/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/lock_guard.h"

struct debuginfod {
	pthread_mutex_t lock;
	void *library;
	debuginfod_client *client;
	bool unreachable; // One timeout is enough.
};

#define LOADED(servers, function) ((__typeof__(&(function)))dlsym((servers)->library, #function))

struct debuginfod *debuginfod_create(void)
{
	const char *urls = g_getenv(DEBUGINFOD_URLS_ENV_VAR);

	if (!urls || !urls[0])
		return NULL;

	struct debuginfod *servers = g_new0(struct debuginfod, 1);
	pthread_mutex_init(&servers->lock, NULL);
	return servers;
}

void debuginfod_destroy(struct debuginfod *servers)
{
	if (servers && servers->client)
		LOADED(servers, debuginfod_end)(servers->client);
	g_free(servers);
}

static bool start_client(struct debuginfod *servers)
{
	if (!servers->client && !servers->unreachable) {
		servers->library = dlopen("libdebuginfod.so.1", RTLD_NOW);
		servers->client = servers->library ? LOADED(servers, debuginfod_begin)() : NULL;
		servers->unreachable = !servers->client;
	}
	return !servers->unreachable;
}

struct elf_file *debuginfod_fetch(struct debuginfod *servers, const struct binary_id *id,
				  enum debuginfod_artifact artifact)
{
	if (!servers || !id->size)
		return NULL;

	LOCK_GUARD(&servers->lock);
	if (!start_client(servers))
		return NULL;

	g_autofree char *path = NULL;
	int fd = (artifact == DEBUGINFOD_PROGRAM ? LOADED(servers, debuginfod_find_executable) :
						   LOADED(servers, debuginfod_find_debuginfo))(
		servers->client, id->bytes, id->size, &path);
	struct stat status = { 0 };

	servers->unreachable = fd == -ETIME || fd == -EHOSTUNREACH;
	if (fd < 0)
		return NULL;
	fstat(fd, &status);

	struct elf_file *file = elf_file_from_descriptor(fd, path, &status, 0);
	if (file && !binary_id_matches(id, &file->build_id))
		g_clear_pointer(&file, elf_file_destroy);
	if (file)
		content_settle(&file->content, NULL);
	return file;
}
