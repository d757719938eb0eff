// Unwinds a stack through a binary's code and call frame information, all of them made up.
// The input is a `struct input`, the instructions of one FDE, and then the stack.
#include <elf.h>
#include <sys/mman.h>

#include "base/cursor.h"
#include "base/io.h"
#include "binary/binaries.h"
#include "tasks/space.h"
#include "unwind/unwind.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// Words are 16 bits wide in the input, so that chance can hit these.
enum {
	CODE_START = 0x100,
	DESCRIBED_SIZE = 32,
	STACK_START = 0x200
};

struct input {
	uint8_t is_arm64, is_signal, cfi_size, chain_count;
	uint8_t code[64];
	uint16_t registers[33], chain[8];
};

struct __attribute__((packed)) cie {
	uint32_t length, id;
	uint8_t version;
	char augmentation[3];
	uint8_t code_alignment, data_alignment, return_register, padding[5];
};

struct __attribute__((packed)) fde {
	uint32_t length, cie_distance;
	uint64_t start, size;
	uint8_t augmentation_size, instructions[255];
};

struct image {
	Elf64_Ehdr header;
	Elf64_Phdr segment;
	uint8_t gap[CODE_START - sizeof(Elf64_Ehdr) - sizeof(Elf64_Phdr)];
	uint8_t code[64];
	Elf64_Shdr sections[3];
	char names[16];
	struct cie cie;
	struct fde fde;
	uint32_t terminator;
};

static struct image image_of(const struct input *input, const void *instructions)
{
	struct image image = {
		.header = { ELFMAG "\2\1\1", ET_DYN, input->is_arm64 & 1 ? EM_AARCH64 : EM_X86_64,
			    EV_CURRENT, CODE_START + 56, offsetof(struct image, segment),
			    offsetof(struct image, sections), 0, sizeof(Elf64_Ehdr),
			    sizeof(Elf64_Phdr), 1, sizeof(Elf64_Shdr), 3, 1 },
		.segment = { PT_LOAD, PF_R | PF_X, .p_filesz = sizeof(image),
			     .p_memsz = sizeof(image) },
		.sections[1] = { 0, SHT_STRTAB, .sh_offset = offsetof(struct image, names),
				 .sh_size = sizeof(image.names) },
		.sections[2] = { 1, SHT_PROGBITS, SHF_ALLOC, offsetof(struct image, cie),
				 offsetof(struct image, cie),
				 sizeof(struct cie) + sizeof(struct fde) + sizeof(uint32_t) },
		.names = "\0.eh_frame",
		.cie = { sizeof(struct cie) - 4,
			 0,
			 1,
			 { 'z', 'S' },
			 1,
			 0x78,
			 input->is_arm64 & 1 ? 30 : 16 },
		.fde = { sizeof(struct fde) - 4, sizeof(struct cie) + 4, CODE_START,
			 DESCRIBED_SIZE },
	};

	// 'B' says which key signs return addresses, and changes nothing here.
	if (!(input->is_signal & 1))
		image.cie.augmentation[1] = 'B';
	memcpy(image.code, input->code, sizeof(image.code));
	memcpy(image.fde.instructions, instructions, input->cfi_size);
	return image;
}

static void unwind_twice(const struct input *input, struct cursor rest, const struct space *space)
{
	struct architecture architecture =
		architecture_named(input->is_arm64 & 1 ? "aarch64" : "x86_64");
	size_t words = cursor_left(&rest) / sizeof(uint16_t);
	g_autofree uint64_t *stack = g_new(uint64_t, words);
	uint64_t registers[ARRAY_LEN(input->registers)], chain[1 + ARRAY_LEN(input->chain)];
	struct perf_sample first = {
		.user_regs = { PERF_SAMPLE_REGS_ABI_64, unwind_registers(&architecture), registers },
		.chain = chain,
		.chain_count = input->chain_count % (ARRAY_LEN(chain) + 1),
		.stack = (const uint8_t *)stack,
		.stack_dyn_size = words * sizeof(*stack),
	}, second = first;

	for (uint16_t word, i = 0; i < MIN(words, UINT16_MAX) && cursor_u16(&rest, &word); i++)
		stack[i] = word;
	for (size_t i = 0; i < ARRAY_LEN(registers); i++)
		registers[i] = input->registers[i];
	registers[input->is_arm64 & 1 ? 31 : 7] = STACK_START;
	chain[0] = PERF_CONTEXT_USER;
	for (size_t i = 0; i < ARRAY_LEN(input->chain); i++)
		chain[i + 1] = input->chain[i];

	struct unwinder *unwinder = unwinder_create(&architecture);

	unwind_sample(unwinder, space, &first);
	g_autofree uint64_t *found = g_memdup2(first.chain, first.chain_count * sizeof(*found));

	// The second time, every rule comes from the cache.
	unwind_sample(unwinder, space, &second);
	if ((first.marks != MARK_STACK_WHOLE && !(first.marks & MARK_STACK_CUT)) ||
	    first.chain_count < 2 || first.chain_count > 1 + UNWIND_MOST_FRAMES ||
	    second.marks != first.marks || second.chain_count != first.chain_count ||
	    memcmp(found, second.chain, first.chain_count * sizeof(*found)) != 0)
		abort();
	unwinder_destroy(unwinder);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor cursor = cursor_of(data, MIN(size, UINT16_MAX));
	const void *instructions;
	struct binaries *pool;
	struct input input;

	if (!cursor_copy(&cursor, sizeof(input), &input) ||
	    !cursor_array(&cursor, input.cfi_size, 1, &instructions))
		return 0;
	struct image image = image_of(&input, instructions);
	AUTO(closep) int fd = memfd_create("binary", 0);
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);

	if (write_all(fd, &image, sizeof(image)) ||
	    binaries_create(&(struct binaries_options){ .symfs = "/" }, &pool))
		abort();
	struct mapping mapping = { CODE_START, CODE_START + sizeof(image.code),
				   .binary = binaries_get(
					   pool, &(struct binary_identity){ BINARY_ELF, path }),
				   .executable = true };
	struct space space = space_with(&(struct space){ 0 }, &mapping, 1);

	unwind_twice(&input, cursor, &space);
	space_release(&space);
	binaries_destroy(pool);
	return 0;
}
