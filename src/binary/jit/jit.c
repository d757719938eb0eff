#include "binary/jit/jit.h"

#include <errno.h>
#include <fcntl.h>

#include "base/io.h"
#include "binary/file/content.h"
#include "binary/jit/functions.h"
#include "binary/jit/tail.h"

// File times and the start of a process are both kept in ticks.
#define TICK_SLACK (20 * NSEC_PER_MSEC)

struct jit {
	uint32_t pid;
	const struct binaries_options *options;
	bool same_host, was_read;
	bool followed, loaded;
	const char *dump_path;
	uint64_t dump_mapped_at;
	struct code_copies copies;
	const char *problem;

	struct process_facts process; // `started` is 0 if the process could not be seen.
	struct access tmp;	      // Its /tmp as the root, if that is not ours.
	struct stat map_status;	      // As last read.
	struct tail map, dump_file;
	struct jitdump dump;
	struct jit_functions functions;

	// On the samples' clock; 0 unless recording.
	uint64_t polled_at;
	uint64_t lead;	     // Of that clock over CLOCK_MONOTONIC.
	uint64_t written_at; // The earliest time for a line of the map that has not been read.
};

struct jit *jit_create(uint32_t pid, const struct binaries_options *options, bool same_host)
{
	struct jit *jit = g_new0(struct jit, 1);

	*jit = (struct jit){ pid,	   options,	      same_host, .process.inner_pid = pid,
			     .map.fd = -1, .dump_file.fd = -1 };
	return jit;
}

static void close_files(struct jit *jit)
{
	tail_close(&jit->map);
	tail_close(&jit->dump_file);
	access_clear(&jit->tmp);
	code_copies_clear(&jit->copies);
}

void jit_destroy(struct jit *jit)
{
	if (!jit)
		return;
	close_files(jit);
	jitdump_clear(&jit->dump);
	jit_functions_clear(&jit->functions);
	g_free(jit);
}

void jit_note_was_read(struct jit *jit)
{
	jit->was_read = true;
}

void jit_expect_dump(struct jit *jit, const char *path, uint64_t time)
{
	jit->dump_path = path;
	jit->dump_mapped_at = jit->dump_mapped_at ?: time;
}

struct code_copies *jit_copies(struct jit *jit)
{
	return &jit->copies;
}

// Anybody can put a file into /tmp, and an earlier process with this pid may have left one.
static const char *fault_of_map(struct jit *jit, const struct stat *status)
{
	struct process_facts now;

	if (jit->was_read && status->st_mtime < jit->options->began_at)
		return "its perf map is older than the recording; make the runtime write a new one";
	if (!jit->process.started)
		return !geteuid() || !status->st_uid || status->st_uid == geteuid() ?
			       NULL :
			       "its perf map belongs to another user; read the recording as that user";
	// It may have changed its user since.
	if (status->st_uid != jit->process.rights.uid && process_facts_read(jit->pid, &now) &&
	    now.started == jit->process.started)
		jit->tmp.rights = jit->process.rights = now.rights;
	if (status->st_uid && status->st_uid != jit->process.rights.uid)
		return "its perf map belongs to another user; remove that file";
	if (file_stamp_of(status).modified + TICK_SLACK <
	    wall_time_of(CLOCK_BOOTTIME, jit->process.started))
		return "its perf map was left by an earlier process; make the runtime write a new one";
	return NULL;
}

// Whether the map has anything new. It is opened for each reading, as runtimes also replace it.
static bool open_map(struct jit *jit)
{
	g_autofree char *tmp = g_strconcat(jit->options->symfs ?: "", "/tmp", NULL);
	g_autofree char *name = g_strdup_printf("perf-%d.map", (int)jit->process.inner_pid);
	g_autofree char *path = g_build_filename(jit->tmp.has_root ? "." : tmp, name, NULL);
	struct access access = jit->tmp;
	struct stat status;

	if (fstatat(access.has_root ? access.root : AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW))
		return false;
	if (status.st_ino == jit->map_status.st_ino &&
	    file_stamp_equal(file_stamp_of(&status), file_stamp_of(&jit->map_status)) &&
	    jit->followed)
		return false;
	jit->problem = fault_of_map(jit, &status);
	if (jit->problem)
		return false;

	// /tmp itself may be a link, but the map may not.
	AUTO(closep) int directory = access.has_root ? -1 : access_open_directory(&access, tmp);
	access = (struct access){ true, access.has_root ? access.root : directory, true,
				  jit->tmp.rights };
	jit->map.fd = access_open(&access, name, &jit->map_status);
	if (jit->map.fd >= 0 && jit->map_status.st_ino == status.st_ino)
		return true;
	jit->problem = "its perf map is a link, not a regular file, or not readable by the process";
	tail_close(&jit->map);
	return false;
}

static size_t parse_map(struct cursor text, bool last, void *context)
{
	struct jit *jit = context;

	return perf_map_parse(&jit->functions, text, jit->written_at, last && !jit->followed);
}

static size_t parse_dump(struct cursor bytes, bool last, void *context)
{
	struct jit *jit = context;
	struct jit_clock clock = { jit->options->monotonic_clock || jit->polled_at,
				   jit->lead - jit->process.monotonic_offset, jit->polled_at,
				   jit->process.started ? 0 : jit->dump_mapped_at };

	return jitdump_parse(&jit->dump, &jit->functions, bytes, clock);
}

static void read_dump(struct jit *jit)
{
	if (!jit->dump.damaged)
		tail_read(&jit->dump_file, parse_dump, jit);
}

static void read_files(struct jit *jit)
{
	read_dump(jit);
	// A runtime that writes both says the same in each, and only the dump has exact times.
	if ((jit->dump.started && !jit->dump.damaged && jit->functions.all.count) || !open_map(jit))
		return;
	if (tail_was_rewritten(&jit->map))
		tail_rewind(&jit->map);

	size_t before = jit->functions.all.count;
	tail_read(&jit->map, parse_map, jit);
	tail_close(&jit->map);
	if (!jit->polled_at || jit->functions.all.count == before)
		return;
	// A map has no times. Its new lines date from the reading before, since the code that they
	// replace has usually been dead for a while. The last one is as old as the file.
	uint64_t modified =
		clock_time_of(CLOCK_MONOTONIC, file_stamp_of(&jit->map_status).modified);

	jit->written_at =
		MAX(jit->written_at, MIN(modified, clock_ns(CLOCK_MONOTONIC)) + jit->lead);
	vec_last(&jit->functions.all)->time = jit->written_at;
}

bool jit_is_followed(const struct jit *jit)
{
	return jit->followed;
}

static void open_dump(struct jit *jit, const struct access *access, const char *path)
{
	struct stat status;

	if (jit->dump_file.fd >= 0)
		return;
	jitdump_clear(&jit->dump);
	jit->dump_file = (struct tail){ .fd = access_open(access, path, &status) };
}

static void adopt_process(struct jit *jit, const struct process_facts *facts,
			  const struct access *access)
{
	jit->process = *facts;
	jit->tmp = (struct access){ .rights = access->rights };
	if (access->has_root) {
		jit->tmp.root = access_open_directory(access, "/tmp");
		jit->tmp.has_root = jit->tmp.root >= 0;
	}
}

void jit_follow(struct jit *jit, const struct process_facts *facts, const struct access *access,
		const struct binary_identity *mapping)
{
	if (!jit->followed)
		adopt_process(jit, facts, access);
	jit->followed = true;
	if (mapping->kind == BINARY_JITDUMP)
		open_dump(jit, access, mapping->path);
}

void jit_poll(struct jit *jit, uint64_t time)
{
	if (!jit->followed)
		return;
	jit->lead = jit->options->monotonic_clock ? 0 : time - clock_ns(CLOCK_MONOTONIC);
	jit->polled_at = time;
	code_copies_renew(&jit->copies);
	read_files(jit);
	jit->written_at = MAX(jit->written_at, time);
}

void jit_end(struct jit *jit)
{
	jit->followed = false;
	read_files(jit);
	close_files(jit);
}

// The process may still run, in a container too. False if another has its pid by now.
static bool look_for_process(struct jit *jit)
{
	struct process_facts facts;

	if (!process_facts_read(jit->pid, &facts))
		return true;
	if ((time_t)(wall_time_of(CLOCK_BOOTTIME, facts.started) / NSEC_PER_SEC) >
	    jit->options->written_at)
		return false;
	AUTO(access_clear) struct access access = { .rights = facts.rights };

	access_enter_root(&access, jit->pid);
	adopt_process(jit, &facts, &access);
	return true;
}

static struct jit_functions *functions_of(struct jit *jit)
{
	const char *symfs = jit->options->symfs;

	if (jit->loaded || jit->options->live || jit->options->is_arriving)
		return &jit->functions;
	jit->loaded = true;
	if (!jit->same_host && !symfs) {
		jit->problem =
			"generated on another machine; give --symfs a directory that holds its perf map";
		return &jit->functions;
	}
	if (jit->was_read && !symfs && !look_for_process(jit))
		return &jit->functions;
	if (jit->dump_path && !jit->was_read) {
		g_autofree char *path = g_strconcat(symfs ?: "", jit->dump_path, NULL);

		open_dump(jit, &(struct access){ 0 }, path);
	}
	jit_end(jit);
	return &jit->functions;
}

bool jit_has_late_map(struct jit *jit)
{
	return functions_of(jit)->all.count && jit->map_status.st_mtime > jit->options->written_at;
}

Dwarf_CFI *jit_cfi(struct jit *jit, uint64_t address, uint64_t *ret_place)
{
	struct jit_history history = jit_functions_from(functions_of(jit), address, UINT64_MAX);

	// A stack is unwound once, so it cannot wait for the next poll as a name can.
	if (!history.count && jit->followed && (jit->options->monotonic_clock || jit->polled_at)) {
		read_dump(jit);
		history = jit_functions_from(&jit->functions, address, UINT64_MAX);
	}
	if (!history.count || !history.functions[0]->frames)
		return NULL;
	*ret_place = address - history.functions[0]->start + JIT_FRAMES_START;
	return jit_frames_cfi(history.functions[0]->frames);
}

bool jit_varies(struct jit *jit)
{
	// While recording, what has not varied yet still may.
	return jit->options->live || jit_functions_vary(functions_of(jit));
}

size_t jit_moments(struct jit *jit, uint64_t address, uint64_t time, uint64_t *ret, size_t room)
{
	struct jit_history history = { 0 };

	if (jit_functions_vary(functions_of(jit)))
		history = jit_functions_from(&jit->functions, address, time);
	ret[0] = 0;
	for (size_t i = 0; i < MIN(history.count, room); i++)
		ret[i] = history.functions[i]->time;
	return CLAMP(history.count, 1, room);
}

void jit_find(struct jit *jit, uint64_t address, uint64_t moment, struct symbol_match *ret)
{
	// A later map tells what is there last.
	moment = jit->was_read ? UINT64_MAX : moment;
	jit_functions_find(functions_of(jit), address, moment, ret);
}

const char *jit_why_unnamed(struct jit *jit)
{
	size_t count = functions_of(jit)->all.count;

	if (jit->map.given_up || jit->dump_file.given_up || count == JIT_MAX_FUNCTIONS)
		return "its perf map or jitdump is past the size limits";
	if (jit->dump.damaged)
		return "its jitdump is damaged";
	if (jit->problem)
		return jit->problem;
	if (count)
		return "the runtime did not announce this code";
	if (jit->map_status.st_size)
		return "no line of its perf map reads 'START SIZE name' in UTF-8; write it so";
	return "generated code without a perf map; run node with --perf-basic-prof or python with "
	       "-X perf, or ask a JVM with `jcmd PID Compiler.perfmap`";
}
