#include "host/bpf/programs.h"

#include <errno.h>
#include <sys/mman.h>

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "base/io.h"
#include "base/vec.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"
#define KPROBE_PMU "/sys/bus/event_source/devices/kprobe"
#define KERNEL_NEEDS \
	"It needs Linux 5.10 or later with CONFIG_BPF_EVENTS and CONFIG_DEBUG_INFO_BTF."

static const _Alignas(8) uint8_t accounting_bytes[] = {
#include "host/bpf/accounting.bpf.h"
};

static const _Alignas(8) uint8_t waits_bytes[] = {
#include "host/bpf/waits.bpf.h"
};

static const _Alignas(8) uint8_t hook_bytes[] = {
#include "host/bpf/hook.bpf.h"
};

static const _Alignas(8) uint8_t python_bytes[] = {
#include "host/bpf/python.bpf.h"
};

static const _Alignas(8) uint8_t walk_bytes[] = {
#include "host/bpf/walk.bpf.h"
};

static const struct {
	const uint8_t *bytes;
	size_t size;
} objects[] = {
	[PROGRAMS_OF_ACCOUNTING] = { accounting_bytes, sizeof(accounting_bytes) },
	[PROGRAMS_OF_WAITS] = { waits_bytes, sizeof(waits_bytes) },
	[PROGRAMS_OF_HOOK] = { hook_bytes, sizeof(hook_bytes) },
	[PROGRAMS_OF_PYTHON] = { python_bytes, sizeof(python_bytes) },
	[PROGRAMS_OF_WALK] = { walk_bytes, sizeof(walk_bytes) },
};

struct programs {
	struct bpf_object *object;
	struct ring_buffer *ring;
	VEC(int) tracepoints;
	VEC(struct bpf_link *) links;
	VEC(struct mapped_array {
		void *start;
		size_t size;
	}) arrays;
};

DEFINE_CLEANUP(struct programs, programs_close)

struct error *programs_explain(struct error *err)
{
	if (err && err->errnum == EPERM)
		return error_advise(
			err,
			"Run as root, or with the capabilities CAP_BPF and CAP_PERFMON, on a kernel that is not locked down.");
	if (err && err->errnum == EACCES)
		return error_advise(
			err,
			"The kernel's verifier or a security module refused them. If it is the first, build with another clang.");
	return error_advise(err, KERNEL_NEEDS);
}

struct error *programs_check_support(void)
{
	return access(KERNEL_BTF, R_OK) ?
		       error_advise(error_new("the kernel has no BTF"), KERNEL_NEEDS) :
		       NULL;
}

static struct bpf_map *map_named(const struct programs *programs, const char *name)
{
	return bpf_object__find_map_by_name(programs->object, name);
}

static struct bpf_program *program_named(const struct programs *programs, const char *name)
{
	return bpf_object__find_program_by_name(programs->object, name);
}

static int adapt(const struct programs *programs, const struct programs_request *request)
{
	int status = 0;

	for (const struct map_size *size = request->map_sizes; size && size->map; size++)
		bpf_map__set_max_entries(map_named(programs, size->map), size->entries);
	for (const char *const *name = request->left_out; name && *name; name++)
		bpf_program__set_autoload(program_named(programs, *name), false);
	for (struct bpf_map *map = NULL; request->shares_maps_of && !status &&
					 (map = bpf_object__next_map(programs->object, map));) {
		const struct bpf_map *other =
			map_named(request->shares_maps_of, bpf_map__name(map));

		if (other && !bpf_map__is_internal(map))
			status = bpf_map__reuse_fd(map, bpf_map__fd(other));
	}
	return status ?:
			bpf_map__set_initial_value(map_named(programs, ".rodata"), request->settings,
						   request->settings_size);
}

struct error *programs_load(const struct programs_request *request, struct programs **ret)
{
	AUTO(programs_closep) struct programs *programs = g_new0(struct programs, 1);
	struct error *err = programs_check_support();

	if (err)
		return err;
	if (!g_getenv("CLEANPERF_BPF_LOG"))
		libbpf_set_print(NULL);
	libbpf_set_strict_mode(LIBBPF_STRICT_ALL); // The default from libbpf 1.0 on.
	programs->object =
		bpf_object__open_mem(objects[request->set].bytes, objects[request->set].size, NULL);
	if (!programs->object)
		return error_os(errno, "open the BPF programs");
	int status = adapt(programs, request) ?: bpf_object__load(programs->object);

	if (status)
		return programs_explain(error_os(-status, "load the BPF programs"));
	*ret = TAKE(programs);
	return NULL;
}

void programs_close(struct programs *programs)
{
	if (!programs)
		return;
	vec_for_each(tracepoint, &programs->tracepoints)
		close(*tracepoint);
	vec_for_each(link, &programs->links)
		bpf_link__destroy(*link);
	vec_for_each(array, &programs->arrays)
		munmap(array->start, array->size);
	ring_buffer__free(programs->ring);
	vec_free(&programs->tracepoints);
	vec_free(&programs->links);
	vec_free(&programs->arrays);
	bpf_object__close(programs->object);
	g_free(programs);
}

int programs_attach(struct programs *programs, const char *program, const char *tracepoint)
{
	int link = bpf_raw_tracepoint_open(tracepoint,
					   bpf_program__fd(program_named(programs, program)));

	if (link >= 0)
		vec_push(&programs->tracepoints, link);
	return MIN(link, 0);
}

int programs_attach_kprobe(struct programs *programs, const char *program, const char *function)
{
	// Without the PMU, libbpf would leave a probe behind in tracefs if we were killed.
	struct bpf_link *link = access(KPROBE_PMU, F_OK) ?
					NULL :
					bpf_program__attach_kprobe(program_named(programs, program),
								   false, function);

	if (!link)
		return -errno;
	vec_push(&programs->links, link);
	return 0;
}

struct error *programs_attach_all(struct programs *programs,
				  bool (*is_required)(const char *tracepoint))
{
	for (struct bpf_program *program = NULL;
	     (program = bpf_object__next_program(programs->object, program));) {
		const char *section = bpf_program__section_name(program);
		const char *tracepoint =
			g_str_has_prefix(section, "raw_tp/") ? strchr(section, '/') + 1 : NULL;
		int status = tracepoint ? programs_attach(programs, bpf_program__name(program),
							  tracepoint) :
					  0;

		if (status && (status != -ENOENT || is_required(tracepoint)))
			return programs_explain(
				error_os(-status, "attach to the tracepoint %s", tracepoint));
	}
	return NULL;
}

int programs_run(const struct programs *programs, const char *program, uint64_t argument, int cpu)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &argument, .ctx_size_in = sizeof(argument),
		    .flags = cpu < 0 ? 0 : BPF_F_TEST_RUN_ON_CPU, .cpu = MAX(cpu, 0));

	return bpf_prog_test_run_opts(bpf_program__fd(program_named(programs, program)), &run) ?:
		       (int)run.retval;
}

int programs_iterate(const struct programs *programs, const char *program, GByteArray *out)
{
	AUTO(closep)
	int link = bpf_link_create(bpf_program__fd(program_named(programs, program)), 0,
				   BPF_TRACE_ITER, NULL);
	AUTO(closep) int fd = link < 0 ? link : bpf_iter_create(link);
	uint8_t piece[16384];
	ssize_t size;

	if (fd < 0)
		return fd;
	while ((size = TEMP_FAILURE_RETRY(read(fd, piece, sizeof(piece)))) > 0)
		g_byte_array_append(out, piece, (guint)size);
	return size ? -errno : 0;
}

void *programs_map_memory(struct programs *programs, const char *map)
{
	const struct bpf_map *found = map_named(programs, map);
	size_t size = (size_t)bpf_map__value_size(found) * bpf_map__max_entries(found);
	void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(found), 0);

	if (start == MAP_FAILED)
		return NULL;
	vec_push(&programs->arrays, (struct mapped_array){ start, size });
	return start;
}

int programs_map_set(const struct programs *programs, const char *map, const void *key,
		     const void *value)
{
	return bpf_map_update_elem(bpf_map__fd(map_named(programs, map)), key, value, 0);
}

int programs_map_get(const struct programs *programs, const char *map, const void *key, void *ret)
{
	return bpf_map_lookup_elem(bpf_map__fd(map_named(programs, map)), key, ret);
}

void programs_map_delete(const struct programs *programs, const char *map, const void *key)
{
	bpf_map_delete_elem(bpf_map__fd(map_named(programs, map)), key);
}

int programs_descriptor(const struct programs *programs, const char *program)
{
	return bpf_program__fd(program_named(programs, program));
}

int programs_chain(const struct programs *to, const char *map, uint32_t slot,
		   const struct programs *from, const char *program)
{
	return programs_map_set(to, map, &slot, &(int){ programs_descriptor(from, program) });
}

bool programs_open_reports(struct programs *programs,
			   int (*take)(void *context, void *data, size_t size), void *context)
{
	programs->ring =
		ring_buffer__new(bpf_map__fd(map_named(programs, "reports")), take, context, NULL);
	return programs->ring;
}

void programs_consume(struct programs *programs)
{
	ring_buffer__consume(programs->ring);
}

bool programs_trace_kernel(void)
{
	for (uint32_t id = 0; !bpf_prog_get_next_id(id, &id);) {
		AUTO(closep) int fd = bpf_prog_get_fd_by_id(id);
		struct bpf_prog_info info = { 0 };

		// Ours for waits is loaded on every kernel, and brief where it runs.
		if (fd >= 0 && !bpf_obj_get_info_by_fd(fd, &info, &(uint32_t){ sizeof(info) }) &&
		    (info.type == BPF_PROG_TYPE_KPROBE || info.type == BPF_PROG_TYPE_TRACEPOINT) &&
		    !g_str_has_prefix(info.name, "on_switch_"))
			return true;
	}
	return false;
}

void programs_map_clear(const struct programs *programs, const char *map)
{
	const struct bpf_map *found = map_named(programs, map);
	uint64_t key;

	// Bounded, because the programs may go on adding.
	for (uint32_t left = bpf_map__max_entries(found);
	     left && !bpf_map_get_next_key(bpf_map__fd(found), NULL, &key); left--)
		bpf_map_delete_elem(bpf_map__fd(found), &key);
}
