#include "base/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "base/io.h"

#define MOST_LINKS 40

struct output_file {
	enum output_kind kind;
	char *path;	  // As the user wrote it.
	char *target;	  // Past symbolic links. NULL for a stream.
	char *draft_path; // NULL while the draft has no name.
	int fd, folder_fd;
	bool in_memory, published;
};

static bool is_standard(const char *path)
{
	return !path || g_str_equal(path, "-");
}

bool output_is_stream(const char *path)
{
	struct stat status;

	// Such a link may lead to a plain file, but it is not ours to replace.
	if (is_standard(path) || g_str_has_prefix(path, "/dev/std") ||
	    g_str_has_prefix(path, "/dev/fd/") || g_pattern_match_simple("/proc/*/fd/*", path))
		return true;
	return stat(path, &status) == 0 && !S_ISREG(status.st_mode);
}

static bool is_file(const char *path, const struct stat *file)
{
	struct stat status;

	return !(is_standard(path) ? fstat(STDIN_FILENO, &status) : stat(path, &status)) &&
	       status.st_dev == file->st_dev && status.st_ino == file->st_ino;
}

bool is_same_file(const char *path, const char *other_path)
{
	struct stat other;

	return !stat(other_path, &other) && is_file(path, &other);
}

static struct error *cannot_write(const struct output_file *file, int errnum)
{
	return error_advise(error_os(errnum, "cannot write %s", file->path),
			    "name a file in a folder that you can write to");
}

static bool is_input(const struct stat *status, const char *const *inputs)
{
	for (; S_ISREG(status->st_mode) && inputs && *inputs; inputs++) {
		if (is_file(*inputs, status))
			return true;
	}
	return false;
}

static bool is_recording(const char *path)
{
	AUTO(closep) int fd = open(path, O_RDONLY | O_CLOEXEC);
	char magic[sizeof("PERFILE2")] = "";

	return read(fd, magic, sizeof(magic) - 1) > 0 &&
	       g_strv_contains((const char *[]){ "PERFILE2", "2ELIFREP", "PERFFILE", NULL }, magic);
}

static struct error *check_replaceable(const struct output_file *file, const struct stat *status,
				       const char *const *inputs)
{
	g_autofree char *old = g_strconcat(file->path, ".old", NULL);
	struct stat old_status;

	if (is_input(status, inputs))
		return error_advise(error_misuse("%s is an input of this command", file->path),
				    "name another file for the output");
	if (!file->target)
		return NULL;
	if (file->kind == OUTPUT_RECORDING) {
		if (stat(old, &old_status) || !is_input(&old_status, inputs))
			return NULL;
		return error_advise(
			error_new("keeping %s as %s would replace the input", file->path, old),
			"remove %s, or name another file for the output", file->path);
	}
	if (is_recording(file->path))
		return error_advise(
			error_misuse("%s is a recording, and would be lost", file->path),
			"name another file for the output, or remove this one first");
	return access(file->path, W_OK) ? cannot_write(file, errno) : NULL;
}

static struct error *open_stream(struct output_file *file, bool standard, const char *const *inputs)
{
	struct stat status;

	file->published = true;
	// Appending keeps what a shell's >> was meant to keep.
	file->fd = standard ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0) :
			      open(file->path, O_WRONLY | O_APPEND | O_CLOEXEC);
	if (file->fd < 0 || fstat(file->fd, &status))
		return cannot_write(file, errno);
	if (file->kind == OUTPUT_RECORDING && isatty(file->fd))
		return error_advise(error_new("will not write a recording to a terminal"),
				    "pipe it into a reader, or name a file with -o");
	return check_replaceable(file, &status, inputs);
}

// Unlike realpath(), this also follows a link to a file that is not there yet.
static char *follow_links(const char *path)
{
	char *target = g_strdup(path), *link;

	for (int i = 0; i < MOST_LINKS && (link = g_file_read_link(target, NULL)); i++) {
		g_autofree char *folder = g_path_get_dirname(target), *text = link;

		g_free(target);
		target = g_path_is_absolute(text) ? TAKE(text) :
						    g_build_filename(folder, text, NULL);
	}
	return target;
}

// A name is a byte of its folder, locked for reading, as folders allow no other lock. So a file
// that is not there yet can be locked, and a killed writer leaves nothing behind.
static struct error *lock_name(const struct output_file *file, const char *suffix)
{
	g_autofree char *base = g_path_get_basename(file->target);
	g_autofree char *name = g_strconcat(base, suffix, NULL);
	struct flock ours = { .l_type = F_RDLCK, .l_start = g_str_hash(name), .l_len = 1 };
	struct flock other = ours;

	other.l_type = F_WRLCK;
	if (fcntl(file->folder_fd, F_OFD_SETLK, &ours) ||
	    fcntl(file->folder_fd, F_OFD_GETLK, &other) || other.l_type == F_UNLCK)
		return NULL;
	return error_advise(error_new("%s%s is already being written", file->path, suffix),
			    "wait for that cleanperf to end, or name another file");
}

static char *new_draft_path(const struct output_file *file)
{
	g_autofree char *folder = g_path_get_dirname(file->target);

	return g_strdup_printf("%s/.cleanperf-%08x%08x", folder, g_random_int(), g_random_int());
}

static int create_draft(struct output_file *file, const char *folder)
{
	mode_t mode = file->kind == OUTPUT_RECORDING ? 0600 : 0666;
	// A draft without a name goes with its process, but only /proc can give it one later.
	int fd = access("/proc/self/fd", X_OK) ? -1 :
						 open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, mode);

	if (fd >= 0)
		return fd;
	g_autofree char *path = new_draft_path(file);

	fd = open(path, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
	if (fd >= 0)
		file->draft_path = TAKE(path);
	return fd;
}

static struct error *open_draft(struct output_file *file, const char *const *inputs)
{
	bool recording = file->kind == OUTPUT_RECORDING;
	struct stat status;
	bool exists = !stat(file->path, &status);

	if (!exists && (errno != ENOENT || !*file->path || g_str_has_suffix(file->path, "/")))
		return cannot_write(file, errno);
	// Root records into shared folders, where a link may be a trap, so it is set aside instead.
	file->target = recording ? g_strdup(file->path) : follow_links(file->path);
	g_autofree char *folder = g_path_get_dirname(file->target);
	struct error *err = exists ? check_replaceable(file, &status, inputs) : NULL;

	if (!err && file->kind != OUTPUT_APPENDED) {
		file->folder_fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		if (file->folder_fd < 0 && errno != EACCES)
			return cannot_write(file, errno);
		err = lock_name(file, "") ?: recording ? lock_name(file, ".old") : NULL;
	}
	if (err)
		return err;
	file->in_memory = exists && !recording && access(folder, W_OK);
	file->fd =
		file->in_memory ? memfd_create("draft", MFD_CLOEXEC) : create_draft(file, folder);
	if (file->fd < 0)
		return cannot_write(file, errno);
	if (exists && !recording) {
		// Only root can keep another's ownership.
		(void)!fchown(file->fd, status.st_uid, status.st_gid);
		(void)fchmod(file->fd, status.st_mode & 0777);
	}
	return NULL;
}

struct error *output_file_open(const char *path, enum output_kind kind, const char *const *inputs,
			       struct output_file **ret)
{
	AUTO(output_file_closep) struct output_file *file = g_new(struct output_file, 1);

	*file = (struct output_file){ .kind = kind, .fd = -1, .folder_fd = -1 };
	file->path = g_strdup(is_standard(path) ? "standard output" : path);
	struct error *err = output_is_stream(path) ? open_stream(file, is_standard(path), inputs) :
						     open_draft(file, inputs);

	if (!err)
		*ret = TAKE(file);
	return err;
}

const char *output_file_name(const struct output_file *file)
{
	return is_standard(file->path) ? "the output" : file->path;
}

int output_file_fd(const struct output_file *file)
{
	return file->fd;
}

// Returns 0 or an errno, as the next two do.
static int name_draft(struct output_file *file)
{
	if (file->draft_path)
		return 0;
	g_autofree char *source = g_strdup_printf("/proc/self/fd/%d", file->fd);
	g_autofree char *path = new_draft_path(file);

	if (linkat(AT_FDCWD, source, AT_FDCWD, path, AT_SYMLINK_FOLLOW))
		return errno;
	file->draft_path = TAKE(path);
	return 0;
}

static int rename_draft(struct output_file *file)
{
	if (rename(file->draft_path, file->target))
		return errno;
	g_clear_pointer(&file->draft_path, g_free);
	return 0;
}

// Later writes then go to the file itself.
static int copy_draft(struct output_file *file, int flags)
{
	g_autoptr(GMappedFile) draft = g_mapped_file_new_from_fd(file->fd, false, NULL);

	if (!draft)
		return ENOMEM;
	AUTO(closep) int fd = open(file->target, O_WRONLY | O_CLOEXEC | flags, 0666);

	if (fd < 0 || dup3(fd, file->fd, O_CLOEXEC) < 0)
		return errno;
	return write_all(fd, g_mapped_file_get_contents(draft), g_mapped_file_get_length(draft));
}

static struct error *keep_previous(const char *path)
{
	g_autofree char *old = g_strconcat(path, ".old", NULL);
	struct stat status;

	if (lstat(path, &status) || !status.st_size || !rename(path, old))
		return NULL;
	return error_advise(error_os(errno, "cannot rename %s to %s", path, old),
			    "name another file for the output");
}

struct error *output_file_publish(struct output_file *file)
{
	int errnum;

	if (file->published)
		return NULL;
	// A network file system reports a failed write only when a descriptor is closed.
	if (close(dup(file->fd)) && errno != EBADF)
		return cannot_write(file, errno);
	if (file->kind == OUTPUT_APPENDED) {
		errnum = copy_draft(file, O_CREAT | O_APPEND);
	} else if (file->kind == OUTPUT_RECORDING) {
		errnum = name_draft(file);
		struct error *err = errnum ? NULL : keep_previous(file->target);

		if (err)
			return err;
		errnum = errnum ?: rename_draft(file);
	} else {
		errnum = file->in_memory ? EPERM : name_draft(file) ?: rename_draft(file);
		// A mounted file, or one in a folder that is not ours, can only be written over.
		if (errnum == EPERM || errnum == EBUSY)
			errnum = copy_draft(file, O_TRUNC);
	}
	file->published = !errnum;
	return errnum ? cannot_write(file, errnum) : NULL;
}

struct error *output_file_confirm(struct output_file *file)
{
	struct stat ours;

	if (!file->target || fstat(file->fd, &ours) || is_file(file->target, &ours))
		return NULL;
	g_autofree char *folder = g_path_get_dirname(file->target);
	AUTO(closep) int nameless = file->fd;

	file->published = false;
	file->fd = create_draft(file, folder);
	for (off_t at = 0; file->fd < 0 || at < ours.st_size;) {
		if (file->fd < 0 ||
		    sendfile(file->fd, nameless, &at, (size_t)(ours.st_size - at)) <= 0)
			return error_advise(
				error_os(errno,
					 "%s was removed during the run, and "
					 "cannot be put back",
					 file->path),
				"name a file outside the folders that the command changes");
	}
	return output_file_publish(file);
}

void output_file_close(struct output_file *file)
{
	if (!file)
		return;
	if (file->draft_path)
		unlink(file->draft_path);
	closep(&file->fd);
	closep(&file->folder_fd);
	g_free(file->draft_path);
	g_free(file->target);
	g_free(file->path);
	g_free(file);
}
