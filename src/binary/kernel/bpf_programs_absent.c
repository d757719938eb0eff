// Takes the place of bpf_programs.c in a build without libbpf. Programs that the kernel does not
// announce then count as unnamed.
#include "binary/kernel/running.h"

void running_bpf_functions(uint32_t *last_id,
			   void (*visit)(const struct binary_identity *function, void *context),
			   void *context)
{
}
