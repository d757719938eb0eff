// The kernel announces a program as it is loaded, and only to the events of the task and the CPU
// that load it. For the others we compose the names that it would give.
#include <bpf/bpf.h>
#include <bpf/btf.h>

#include "base/io.h"
#include "binary/kernel/running.h"

// The verifier's limit for one program.
enum {
	MAX_FUNCTIONS = 256
};

struct program {
	struct bpf_prog_info info;
	uint64_t starts[MAX_FUNCTIONS];
	uint32_t sizes[MAX_FUNCTIONS];
	uint8_t tags[MAX_FUNCTIONS][BPF_TAG_SIZE];
	struct bpf_func_info types[MAX_FUNCTIONS];
};

static bool describe(uint32_t id, struct program *program)
{
	AUTO(closep) int fd = bpf_prog_get_fd_by_id(id);
	uint32_t size = sizeof(program->info);

	*program = (struct program){ .info = {
					     .nr_jited_ksyms = MAX_FUNCTIONS,
					     .jited_ksyms = (uintptr_t)program->starts,
					     .nr_jited_func_lens = MAX_FUNCTIONS,
					     .jited_func_lens = (uintptr_t)program->sizes,
					     .nr_prog_tags = MAX_FUNCTIONS,
					     .prog_tags = (uintptr_t)program->tags,
					     .nr_func_info = MAX_FUNCTIONS,
					     .func_info = (uintptr_t)program->types,
					     .func_info_rec_size = sizeof(struct bpf_func_info),
				     } };
	return fd >= 0 && bpf_obj_get_info_by_fd(fd, &program->info, &size) == 0;
}

static void visit_functions(const struct program *program,
			    void (*visit)(const struct binary_identity *function, void *context),
			    void *context)
{
	const struct bpf_prog_info *info = &program->info;
	bool name_is_enough =
		info->nr_jited_ksyms == 1 && strlen(info->name) < sizeof(info->name) - 1;
	struct btf *types =
		info->btf_id && !name_is_enough ? btf__load_from_kernel_by_id(info->btf_id) : NULL;

	for (uint32_t i = 0; i < MIN(info->nr_jited_ksyms, MAX_FUNCTIONS); i++) {
		const struct btf_type *type =
			types && i < info->nr_func_info ?
				btf__type_by_id(types, program->types[i].type_id) :
				NULL;
		const char *own = type ? btf__name_by_offset(types, type->name_off) : info->name;
		struct binary_id tag = binary_id_from(program->tags[i], BPF_TAG_SIZE);
		g_autofree char *name = g_strconcat("bpf_prog_", binary_id_format(&tag).hex,
						    own && own[0] ? "_" : "", own, NULL);

		if (program->starts[i] && program->sizes[i])
			visit(&(struct binary_identity){ BINARY_KSYMBOL, name,
							 .start = program->starts[i],
							 .size = program->sizes[i] },
			      context);
	}
	btf__free(types);
}

void running_bpf_functions(uint32_t *last_id,
			   void (*visit)(const struct binary_identity *function, void *context),
			   void *context)
{
	struct program program;

	while (bpf_prog_get_next_id(*last_id, last_id) == 0)
		if (describe(*last_id, &program))
			visit_functions(&program, visit, context);
}
