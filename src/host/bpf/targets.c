#include "host/bpf/targets.h"

#include <errno.h>
#include <sys/stat.h>

struct error *followed_target_of(enum followed_scope scope, int cgroup_fd,
				 struct followed_target *ret)
{
	struct stat cgroup = { 0 }, namespace;

	if (scope == FOLLOW_CGROUP && fstat(cgroup_fd, &cgroup))
		return error_os(errno, "identify the cgroup");
	if (stat("/proc/self/ns/pid", &namespace))
		return error_advise(error_os(errno, "read /proc/self/ns/pid"), "Mount /proc.");
	*ret = (struct followed_target){ cgroup.st_ino, scope, (uint32_t) namespace.st_ino };
	return NULL;
}
