// Loads a slow BPF socket filter, says so, and sends it packets until it is ended or, given an
// argument, for a moment. With a second argument, a child loads the filter.
#include <linux/bpf.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static bool attach_filter(int socket)
{
	struct bpf_insn code[2000] = { { BPF_ALU64 | BPF_MOV | BPF_K, .imm = 1 } };
	int count = sizeof(code) / sizeof(code[0]);

	for (int i = 1; i < count - 2; i++)
		code[i] = (struct bpf_insn){ BPF_ALU64 | BPF_MUL | BPF_K, .imm = 12345 };
	code[count - 2] = (struct bpf_insn){ BPF_ALU64 | BPF_MOV | BPF_K }; // Drops the packet.
	code[count - 1] = (struct bpf_insn){ BPF_JMP | BPF_EXIT };

	static union bpf_attr load = { .prog_type = BPF_PROG_TYPE_SOCKET_FILTER,
				       .prog_name = "slow_filter" };
	load.insns = (uintptr_t)code;
	load.insn_cnt = count;
	load.license = (uintptr_t) "MIT";
	int filter = syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load));

	return !setsockopt(socket, SOL_SOCKET, SO_ATTACH_BPF, &filter, sizeof(filter));
}

int main(int argc, char **argv)
{
	int ends[2], status;

	if (socketpair(AF_UNIX, SOCK_DGRAM, 0, ends))
		return 1;
	if (argc > 2 && !fork())
		return !attach_filter(ends[1]);
	if (argc > 2 ? wait(&status) < 0 || status : !attach_filter(ends[1]))
		return 1;
	puts("loaded");
	fflush(stdout);
	while (argc == 1 || clock() < CLOCKS_PER_SEC / 5)
		for (int i = 0; i < 1000; i++)
			send(ends[0], "", 1, MSG_DONTWAIT);
	return 0;
}
