// Takes the place of bpf_programs.c in a build without libbpf. Programs that were loaded before the
// recording then count as unnamed.
#include "binary/kernel/running.h"

void running_bpf_functions(void (*visit)(const struct binary_identity *function, void *context),
			   void *context)
{
}
