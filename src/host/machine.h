// What a machine offers and what this user may do with it, read from sysfs and /proc.
// A description does not change once made, so any thread may use it.
#pragma once

#include <glib.h>

#include "host/cpu_list.h"

enum machine_arch {
	MACHINE_X86,
	MACHINE_ARM64,
	MACHINE_OTHER
};
enum machine_vendor {
	VENDOR_UNKNOWN,
	VENDOR_INTEL,
	VENDOR_AMD
};

// One entry of /sys/bus/event_source/devices.
struct pmu {
	char *name;
	char *directory;
	uint32_t type;
	bool is_core;	      // The CPU's own counters: cpu, cpu_core, cpu_atom, armv8_pmuv3...
	bool is_uncore;	      // Shared by several CPUs, and read on those of its cpumask.
	struct cpu_list cpus; // Where it can be opened; online CPUs only.
};

struct machine {
	char *sysfs;	 // "/sys", or SYSFS_PATH.
	bool is_foreign; // Described by another sysfs tree, so probing says nothing about it.
	enum machine_arch arch;
	enum machine_vendor vendor;
	unsigned int family, model; // x86 only; zero if unknown.
	struct cpu_list online;
	int possible_cpus; // One more than the highest CPU number there can be.
	struct pmu *pmus;  // In natural order of name.
	size_t pmu_count;
	size_t core_pmu_count; // 0 without hardware counters, 2 or more on a hybrid CPU.

	// Always those of the running kernel and this process.
	int paranoid;
	uint64_t max_sample_rate;
	unsigned int max_stack;
	uint64_t mlock_kb;
	bool cap_perfmon; // Or CAP_SYS_ADMIN; likewise cap_bpf.
	bool cap_sys_admin, cap_bpf, cap_ipc_lock;
};

// Describes the tree that SYSFS_PATH names, or else this machine.
struct error *machine_describe(struct machine **ret);
// The same for the tree at `sysfs`; NULL is this machine.
struct error *machine_describe_at(const char *sysfs, struct machine **ret);
void machine_destroy(struct machine *machine);

DEFINE_CLEANUP(struct machine, machine_destroy)

// Reads a -C argument and checks that each CPU is online.
struct error *machine_parse_cpus(const struct machine *machine, const char *text,
				 struct cpu_list *ret);

struct cpu_place {
	int socket, die, core, node; // Zero where sysfs does not say; `core` falls back to the CPU.
};

// Reads sysfs at each call.
struct cpu_place machine_cpu_place(const struct machine *machine, int cpu);

// Both give NULL if there is none.
const struct pmu *machine_first_core_pmu(const struct machine *machine);
const struct pmu *machine_find_pmu(const struct machine *machine, const char *name);
// The trimmed text of a PMU's file, such as ("caps", "max_precise"), or NULL. The caller frees it.
char *pmu_read(const struct pmu *pmu, const char *folder, const char *name);
// The sorted names in one of its folders: "caps", "events" or "format". Free with g_strfreev().
char **pmu_list(const struct pmu *pmu, const char *folder);
