// Takes the place of programs.c in a build without BPF. No set loads, so none is ever used.
#include "host/bpf/programs.h"

struct error *programs_check_support(void)
{
	return error_advise(error_new("this build has no BPF"),
			    "install clang and libbpf's development files, and build again");
}

struct error *programs_load(const struct programs_request *request, struct programs **ret)
{
	return programs_check_support();
}

void programs_close(struct programs *programs)
{
}

#define NEVER_CALLED(...)               \
	__VA_ARGS__                     \
	{                               \
		g_assert_not_reached(); \
	}

// clang-format off
NEVER_CALLED(struct error *programs_explain(struct error *err))
NEVER_CALLED(int programs_attach(struct programs *programs, const char *program, const char *tracepoint))
NEVER_CALLED(int programs_attach_kprobe(struct programs *programs, const char *program, const char *function))
NEVER_CALLED(struct error *programs_attach_all(struct programs *programs, bool (*is_required)(const char *)))
NEVER_CALLED(int programs_run(const struct programs *programs, const char *program, uint64_t argument, int cpu))
NEVER_CALLED(int programs_iterate(const struct programs *programs, const char *program, GByteArray *out))
NEVER_CALLED(void *programs_map_memory(struct programs *programs, const char *map))
NEVER_CALLED(int programs_map_set(const struct programs *programs, const char *map, const void *key, const void *value))
NEVER_CALLED(int programs_map_get(const struct programs *programs, const char *map, const void *key, void *ret))
NEVER_CALLED(void programs_map_delete(const struct programs *programs, const char *map, const void *key))
NEVER_CALLED(int programs_chain(const struct programs *to, const char *map, uint32_t slot, const struct programs *from, const char *program))
NEVER_CALLED(int programs_descriptor(const struct programs *programs, const char *program))
NEVER_CALLED(bool programs_open_reports(struct programs *programs, int (*take)(void *, void *, size_t), void *context))
NEVER_CALLED(void programs_consume(struct programs *programs))
NEVER_CALLED(bool programs_trace_kernel(void))
NEVER_CALLED(void programs_map_clear(const struct programs *programs, const char *map))
// clang-format on
