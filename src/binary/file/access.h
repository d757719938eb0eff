// Opening the files that a workload names, where it would find them and with no more than its
// rights.
#pragma once

#include "binary/identity.h"

#include <sys/stat.h>

enum {
	ACCESS_MAX_GROUPS = 32
};

struct rights {
	bool limited; // False for our own rights.
	uid_t uid;
	gid_t gid;
	size_t group_count;
	gid_t groups[ACCESS_MAX_GROUPS];
	uint64_t capabilities;
};

// All zeros is our own view: our root and our rights.
struct access {
	bool has_root;
	int root;      // Paths resolve as if this directory were "/".
	bool no_links; // Refuse a path with a symbolic link in it.
	struct rights rights;
};

// What /proc tells of a live process.
struct process_facts {
	struct rights rights;
	uint32_t inner_pid;	   // In its own pid namespace.
	uint64_t started;	   // Nanoseconds after boot.
	uint64_t monotonic_offset; // What its time namespace adds to that clock.
};

// False if the process has ended.
bool process_facts_read(uint32_t pid, struct process_facts *ret);

// The rights of a file's owner, who wrote the paths inside it.
struct rights rights_of_owner(const struct stat *file);

// Takes the process's root, unless that is ours. Undo with access_clear().
void access_enter_root(struct access *access, uint32_t pid);
void access_clear(struct access *access);

// Opens a regular file for reading. A FIFO or a device is never opened, and gives -ENODEV.
// These return a descriptor or a negative errno.
int access_open(const struct access *access, const char *path, struct stat *ret);
int access_open_directory(const struct access *access, const char *path);

// Opens the file that a process maps, even if it has been deleted or replaced. The mapping may have
// gone since its record was written, so the caller still has to compare identities.
int access_open_mapped(const struct binary_identity *mapping, struct stat *ret);

// Whether an open file has the inode that a mapping's record names.
bool file_has_inode(int fd, const struct stat *file, const struct binary_identity *mapping);

// Why an open failed, from its result.
const char *access_failure(int result);
