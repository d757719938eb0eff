#pragma once

// What people call a cgroup: a container's runtime and short id, or else its systemd unit, or else
// its path. For g_free().
char *unit_name_of(const char *cgroup_path);
