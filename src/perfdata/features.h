// The feature sections of perf.data: what the file says about the machine and the run.
// Sections are kept as bytes, so that unknown ones survive a copy, and decoded on request.
// A getter gives NULL, false or nothing for a section that is absent or malformed.
// Getters are safe on any thread. A zeroed struct is empty.
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "base/vec.h"
#include "perfdata/abi.h"

enum feature {
	FEATURE_TRACING_DATA = 1,
	FEATURE_BUILD_ID,
	FEATURE_HOSTNAME,
	FEATURE_OSRELEASE,
	FEATURE_VERSION,
	FEATURE_ARCH,
	FEATURE_NRCPUS,
	FEATURE_CPUDESC,
	FEATURE_CPUID,
	FEATURE_TOTAL_MEM,
	FEATURE_CMDLINE,
	FEATURE_EVENT_DESC,
	FEATURE_CPU_TOPOLOGY,
	FEATURE_NUMA_TOPOLOGY,
	FEATURE_BRANCH_STACK,
	FEATURE_PMU_MAPPINGS,
	FEATURE_GROUP_DESC,
	FEATURE_AUXTRACE,
	FEATURE_STAT,
	FEATURE_CACHE,
	FEATURE_SAMPLE_TIME,
	FEATURE_MEM_TOPOLOGY,
	FEATURE_CLOCKID,
	FEATURE_DIR_FORMAT,
	FEATURE_BPF_PROG_INFO,
	FEATURE_BPF_BTF,
	FEATURE_COMPRESSED,
	FEATURE_CPU_PMU_CAPS,
	FEATURE_CLOCK_DATA,
	FEATURE_HYBRID_TOPOLOGY,
	FEATURE_PMU_CAPS,
	FEATURE_LIMIT = 256,
};

struct features {
	GBytes *sections[FEATURE_LIMIT];
};

void features_clear(struct features *features);
// Adds the sections of `from` to `to`, replacing those that both have.
void features_merge(struct features *to, const struct features *from);
// Takes over the reference. NULL removes the section.
void features_take(struct features *features, enum feature feature, GBytes *section);
// Copies the bytes. Sections of plain numbers are set this way: NRCPUS is u32 available, online;
// TOTAL_MEM u64 kB; SAMPLE_TIME u64 first, last; CLOCKID u64 resolution in ns.
void features_set(struct features *features, enum feature feature, const void *data, size_t size);
// Copies out the first `size` bytes of such a section.
bool features_get(const struct features *features, enum feature feature, void *ret, size_t size);

// HOSTNAME, OSRELEASE, VERSION, ARCH, CPUDESC and CPUID. The result lives as long as the section.
const char *features_string(const struct features *features, enum feature feature);
void features_set_string(struct features *features, enum feature feature, const char *text);

// The caller frees the result with g_strfreev().
char **features_cmdline(const struct features *features);
void features_set_cmdline(struct features *features, const char *const *argv);

struct feature_clock {	  // CLOCK_DATA: one moment on the wall clock and on the samples' clock.
	uint32_t version; // 1
	uint32_t clockid;
	uint64_t wall_ns, clock_ns;
};

struct feature_build_id {
	uint16_t cpumode; // PERF_RECORD_MISC_USER, _KERNEL ...
	uint8_t size;	  // Old files do not say: 20, padded with zeros.
	uint8_t bytes[BUILD_ID_MAX_SIZE];
	const char *path; // "[kernel.kallsyms]" and "[vdso]" too.
};

typedef VEC(struct feature_build_id) build_id_list;

build_id_list features_build_ids(const struct features *features);
void features_set_build_ids(struct features *features, const struct feature_build_id *ids,
			    size_t count);

// Appends the BUILD_ID record that stands for one of them in a pipe.
void build_id_encode(GByteArray *out, const struct feature_build_id *id);

struct feature_pmu {
	uint32_t type;
	const char *name;
};

typedef VEC(struct feature_pmu) feature_pmu_list;

feature_pmu_list features_pmus(const struct features *features);
void features_set_pmus(struct features *features, const struct feature_pmu *pmus, size_t count);

struct feature_cpu {
	int32_t socket, die, core; // -1 for an offline CPU.
};

typedef VEC(struct feature_cpu) topology_list;

// By CPU number.
topology_list features_topology(const struct features *features);
// `count` is NRCPUS's number of available CPUs.
void features_set_topology(struct features *features, const struct feature_cpu *cpus, size_t count);

struct feature_pmu_caps {
	const char *pmu;
	const char *const *caps; // A name, its value, the next name ... and NULL.
};

// CPU_PMU_CAPS for the PMU named "cpu", and PMU_CAPS for the others.
void features_set_pmu_caps(struct features *features, const struct feature_pmu_caps *pmus,
			   size_t count);

struct feature_compression { // COMPRESSED
	uint32_t version, method, level, ratio;
	uint32_t buffer_size; // No record decompresses to more.
};

struct feature_tracepoint {
	const char *system; // "sched"
	const char *format; // The text of events/SYSTEM/NAME/format in tracefs.
};

// `header_page` and `header_event` are the texts of those files in tracefs's events folder.
void features_set_tracing_data(struct features *features, const char *header_page,
			       const char *header_event,
			       const struct feature_tracepoint *tracepoints, size_t count);
