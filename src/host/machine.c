#include "host/machine.h"

#include <linux/capability.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "host/sysfs.h"

#define PMU_FOLDER "%s/bus/event_source/devices"
#define CPU_FOLDER "%s/devices/system/cpu"
#define SYSCTL(name) "/proc/sys/kernel/perf_event_" name

static void read_pmu(const struct machine *machine, const char *name, struct pmu *pmu)
{
	pmu->name = g_strdup(name);
	pmu->directory = g_strdup_printf(PMU_FOLDER "/%s", machine->sysfs, name);
	pmu->type = (uint32_t)sysfs_read_number(UINT32_MAX, "%s/type", pmu->directory);
	if (sysfs_read_cpus(&pmu->cpus, "%s/cpus", pmu->directory) || g_str_equal(name, "cpu"))
		pmu->is_core = true;
	// IBS and SPE belong to one CPU each; their cpumask only says which CPUs have them.
	else if (sysfs_read_cpus(&pmu->cpus, "%s/cpumask", pmu->directory))
		pmu->is_uncore =
			!g_str_has_prefix(name, "ibs_") && !g_str_has_prefix(name, "arm_spe");
}

static void read_pmus(struct machine *machine)
{
	g_auto(GStrv) names = sysfs_list(PMU_FOLDER, machine->sysfs);
	machine->pmu_count = g_strv_length(names);
	machine->pmus = g_new0(struct pmu, machine->pmu_count);
	for (size_t i = 0; i < machine->pmu_count; i++) {
		read_pmu(machine, names[i], &machine->pmus[i]);
		machine->core_pmu_count += machine->pmus[i].is_core;
	}
}

// For a partial copy of sysfs, or a container without one.
static void guess_online_cpus(struct machine *machine)
{
	for (long cpu = 0; cpu < MIN(sysconf(_SC_NPROCESSORS_ONLN), CPU_LIST_MAX); cpu++)
		cpu_list_add(&machine->online, (int)cpu);
	for (size_t i = 0; i < machine->pmu_count; i++) {
		CPU_LIST_FOR_EACH(cpu, &machine->pmus[i].cpus)
			cpu_list_add(&machine->online, cpu);
	}
}

static void read_cpus(struct machine *machine)
{
	if (!sysfs_read_cpus(&machine->online, CPU_FOLDER "/online", machine->sysfs) ||
	    !cpu_list_count(&machine->online))
		guess_online_cpus(machine);
	struct cpu_list possible = { 0 };
	sysfs_read_cpus(&possible, CPU_FOLDER "/possible", machine->sysfs);
	for (int cpu = 0; cpu < CPU_LIST_MAX; cpu++) {
		if (cpu_list_has(&possible, cpu) || cpu_list_has(&machine->online, cpu))
			machine->possible_cpus = cpu + 1;
	}
	for (size_t i = 0; i < machine->pmu_count; i++) {
		struct pmu *pmu = &machine->pmus[i];
		g_autofree char *own_cpus = pmu->is_core ? pmu_read(pmu, ".", "cpus") : NULL;
		if (own_cpus || cpu_list_count(&pmu->cpus))
			cpu_list_intersect(&pmu->cpus, &machine->online);
		else
			pmu->cpus = machine->online;
	}
}

static unsigned int hex_after(const char *text, const char *label)
{
	const char *found = strstr(text, label);
	if (!found)
		return 0;
	g_autofree char *digits = g_strndup(found + strlen(label), 4);
	return (unsigned int)g_ascii_strtoull(digits, NULL, 16);
}

// The text looks like "cpu:type:x86,ven0002fam0019mod0001:feature:...".
static void identify_by_modalias(struct machine *machine)
{
	enum {
		KERNEL_INTEL = 0,
		KERNEL_AMD = 2,
		KERNEL_HYGON = 9
	};
	g_autofree char *alias = sysfs_read(CPU_FOLDER "/modalias", machine->sysfs);
	if (alias && g_str_has_prefix(alias, "cpu:type:aarch64"))
		machine->arch = MACHINE_ARM64;
	if (!alias || !g_str_has_prefix(alias, "cpu:type:x86,ven"))
		return;
	machine->arch = MACHINE_X86;
	machine->family = hex_after(alias, "fam");
	machine->model = hex_after(alias, "mod");
	unsigned int vendor = hex_after(alias, "ven");
	if (vendor == KERNEL_INTEL)
		machine->vendor = VENDOR_INTEL;
	else if (vendor == KERNEL_AMD || vendor == KERNEL_HYGON)
		machine->vendor = VENDOR_AMD;
}

// A copy of the PMU folders alone is enough to plan with.
static void identify_by_pmu(struct machine *machine, const struct pmu *pmu)
{
	if (pmu->is_core && !g_str_has_prefix(pmu->name, "cpu")) {
		if (g_str_has_prefix(pmu->name, "arm") || g_str_has_prefix(pmu->name, "apple"))
			machine->arch = MACHINE_ARM64;
		return;
	}
	g_autofree char *model = pmu->is_core ? pmu_read(pmu, "caps", "pmu_name") : NULL;
	g_autofree char *brs = pmu->is_core ? pmu_read(pmu, "events", "branch-brs") : NULL;
	if (brs || g_str_has_prefix(pmu->name, "ibs_") || g_str_has_prefix(pmu->name, "amd_")) {
		machine->arch = MACHINE_X86;
		machine->vendor = VENDOR_AMD;
	} else if (model && machine->arch != MACHINE_OTHER && machine->vendor != VENDOR_AMD) {
		machine->arch = MACHINE_X86;
		machine->vendor = VENDOR_INTEL;
	}
}

static void identify(struct machine *machine)
{
#if defined(__x86_64__) || defined(__i386__)
	machine->arch = MACHINE_X86;
#elif defined(__aarch64__)
	machine->arch = MACHINE_ARM64;
#else
	machine->arch = MACHINE_OTHER;
#endif
	identify_by_modalias(machine);
	for (size_t i = 0; i < machine->pmu_count && machine->vendor == VENDOR_UNKNOWN; i++)
		identify_by_pmu(machine, &machine->pmus[i]);
}

static bool in_first_user_namespace(void)
{
	const ino_t first = 0xeffffffd; // PROC_USER_INIT_INO
	struct stat status;

	return stat("/proc/self/ns/user", &status) || status.st_ino == first;
}

static bool has_capability(const struct __user_cap_data_struct *sets, int capability)
{
	return sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

static void read_rights(struct machine *machine)
{
	machine->paranoid = (int)sysfs_read_number(2, SYSCTL("paranoid"));
	machine->max_sample_rate = (uint64_t)sysfs_read_number(100000, SYSCTL("max_sample_rate"));
	machine->max_stack = (unsigned int)sysfs_read_number(127, SYSCTL("max_stack"));
	machine->mlock_kb = (uint64_t)sysfs_read_number(516, SYSCTL("mlock_kb"));

	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };
	syscall(SYS_capget, &header, sets);
	// The kernel asks for them in the first user namespace; those of another count for nothing.
	if (!in_first_user_namespace())
		memset(sets, 0, sizeof(sets));
	machine->cap_sys_admin = has_capability(sets, CAP_SYS_ADMIN);
	machine->cap_perfmon = machine->cap_sys_admin || has_capability(sets, CAP_PERFMON);
	machine->cap_bpf = machine->cap_sys_admin || has_capability(sets, CAP_BPF);
	machine->cap_ipc_lock = has_capability(sets, CAP_IPC_LOCK);
}

struct error *machine_describe_at(const char *sysfs, struct machine **ret)
{
	AUTO(machine_destroyp) struct machine *machine = g_new0(struct machine, 1);
	machine->sysfs = g_canonicalize_filename(sysfs ? sysfs : "/sys", NULL);
	machine->is_foreign = !g_str_equal(machine->sysfs, "/sys");
	read_pmus(machine);
	if (machine->is_foreign && !machine->pmu_count)
		return error_advise(error_new("%s describes no PMU", machine->sysfs),
				    "set SYSFS_PATH to a copy of /sys that holds "
				    "bus/event_source/devices, or unset it");
	read_cpus(machine);
	identify(machine);
	read_rights(machine);
	*ret = g_steal_pointer(&machine);
	return NULL;
}

struct error *machine_describe(struct machine **ret)
{
	const char *sysfs = g_getenv("SYSFS_PATH");
	return machine_describe_at(sysfs && *sysfs ? sysfs : NULL, ret);
}

void machine_destroy(struct machine *machine)
{
	if (!machine)
		return;
	for (size_t i = 0; i < machine->pmu_count; i++) {
		g_free(machine->pmus[i].name);
		g_free(machine->pmus[i].directory);
	}
	g_free(machine->pmus);
	g_free(machine->sysfs);
	g_free(machine);
}

struct error *machine_parse_cpus(const struct machine *machine, const char *text,
				 struct cpu_list *ret)
{
	struct error *error = cpu_list_parse(text, ret);
	if (error)
		return error;
	if (!cpu_list_count(ret))
		error = error_new("the list of CPUs is empty");
	CPU_LIST_FOR_EACH(cpu, ret) {
		if (!error && !cpu_list_has(&machine->online, cpu))
			error = error_new("CPU %d is not online", cpu);
	}
	if (!error)
		return NULL;
	g_autofree char *online = cpu_list_format(&machine->online);
	return error_advise(error, "choose among CPUs %s", online);
}

static int topology_id(const struct machine *machine, int cpu, const char *name, int fallback)
{
	int64_t id =
		sysfs_read_number(-1, CPU_FOLDER "/cpu%d/topology/%s", machine->sysfs, cpu, name);
	return id < 0 || id > INT_MAX ? fallback : (int)id;
}

struct cpu_place machine_cpu_place(const struct machine *machine, int cpu)
{
	struct cpu_place place = {
		.socket = topology_id(machine, cpu, "physical_package_id", 0),
		.die = topology_id(machine, cpu, "die_id", 0),
		.core = topology_id(machine, cpu, "core_id", cpu),
	};
	g_auto(GStrv) names = sysfs_list(CPU_FOLDER "/cpu%d", machine->sysfs, cpu);
	for (char **name = names; *name; name++) {
		if (g_str_has_prefix(*name, "node"))
			place.node = (int)g_ascii_strtoull(*name + strlen("node"), NULL, 10);
	}
	return place;
}

const struct pmu *machine_first_core_pmu(const struct machine *machine)
{
	for (size_t i = 0; i < machine->pmu_count; i++) {
		if (machine->pmus[i].is_core)
			return &machine->pmus[i];
	}
	return NULL;
}

const struct pmu *machine_find_pmu(const struct machine *machine, const char *name)
{
	for (size_t i = 0; i < machine->pmu_count; i++) {
		if (g_str_equal(machine->pmus[i].name, name))
			return &machine->pmus[i];
	}
	return NULL;
}

char *pmu_read(const struct pmu *pmu, const char *folder, const char *name)
{
	// The name may be the user's, and must not lead out of the folder.
	return strchr(name, '/') ? NULL : sysfs_read("%s/%s/%s", pmu->directory, folder, name);
}

char **pmu_list(const struct pmu *pmu, const char *folder)
{
	return sysfs_list("%s/%s", pmu->directory, folder);
}
