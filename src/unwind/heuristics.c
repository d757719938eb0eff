#include "unwind/heuristics.h"

#include <elf.h>

#include "binary/code.h"

// The dynamic loader's entry stub is the longest.
#define ENTRY_STUB_SIZE 80

struct heuristic {
	uint16_t machine;
	uint8_t before;	   // How many of the bytes precede the instruction.
	uint8_t pushed;	   // Words on the stack above the return address.
	const char *bytes; // In hexadecimal; '.' matches any digit.
};

static const struct heuristic signal_returns[] = {
	{ EM_X86_64, 0, 0, "48c7c00f0000000f05" }, // mov $15, %rax; syscall
	{ EM_X86_64, 7, 0, "48c7c00f0000000f05" },
	{ EM_X86_64, 0, 0, "b80f0000000f05" }, // mov $15, %eax; syscall
	{ EM_X86_64, 5, 0, "b80f0000000f05" },
	{ EM_AARCH64, 0, 0, "681180d2010000d4" }, // mov x8, #139; svc #0
	{ EM_AARCH64, 4, 0, "681180d2010000d4" },
};

// The first match counts.
static const struct heuristic frameless[] = {
	{ EM_X86_64, 6, 2, "ff35........ff25" }, // The PLT's head: push GOT+8; jmp *GOT+16
	{ EM_X86_64, 0, 1, "ff35........ff25" },
	{ EM_X86_64, 5, 1, "68........e9" }, // A lazy PLT entry: push $index; jmp head
	{ EM_X86_64, 0, 0, "68........e9" },
	{ EM_X86_64, 0, 0, "f30f1efa" }, // endbr64
	{ EM_X86_64, 0, 0, "554889e5" }, // push %rbp; mov %rsp, %rbp, in both its encodings
	{ EM_X86_64, 1, 1, "554889e5" },
	{ EM_X86_64, 0, 0, "55488bec" },
	{ EM_X86_64, 1, 1, "55488bec" },
	{ EM_AARCH64, 0, 0, "................10......20021fd6" }, // adrp; ldr; add x16; br x17
	{ EM_AARCH64, 0, 0, "........10......20021fd6" },
	{ EM_AARCH64, 0, 0, "10......20021fd6" },
	{ EM_AARCH64, 0, 0, "20021fd6" },
	{ EM_AARCH64, 0, 0, "5f2403d5" }, // bti c
	{ EM_AARCH64, 0, 0, "3f2303d5" }, // paciasp
	{ EM_AARCH64, 0, 0, "fd.bb.a9" }, // stp x29, x30, [sp, #-size]!
	{ EM_AARCH64, 0, 0, "bf2303d5" }, // autiasp
	{ EM_AARCH64, 0, 0, "c0035fd6" }, // ret
};

// The code on both sides of an instruction.
struct window {
	uint8_t bytes[24];
	size_t before, size;
};

static bool matches(const struct heuristic *heuristic, const struct window *window)
{
	size_t digits = strlen(heuristic->bytes);

	if (heuristic->before > window->before ||
	    window->before - heuristic->before + digits / 2 > window->size)
		return false;
	const uint8_t *code = window->bytes + window->before - heuristic->before;

	for (size_t i = 0; i < digits; i++) {
		int digit = i % 2 ? code[i / 2] & 0xf : code[i / 2] >> 4;

		if (heuristic->bytes[i] != '.' &&
		    g_ascii_xdigit_value(heuristic->bytes[i]) != digit)
			return false;
	}
	return true;
}

static const struct heuristic *find_heuristic(const struct heuristic *idioms, size_t count,
					      const struct abi *abi, struct binary *binary,
					      uint64_t offset)
{
	struct window window = { .before = MIN(offset, 8) };

	window.size = binary_read_code(binary, offset - window.before, window.bytes,
				       sizeof(window.bytes));
	// A copy of generated code may begin at the offset.
	if (!window.size && window.before) {
		window.before = 0;
		window.size = binary_read_code(binary, offset, window.bytes, sizeof(window.bytes));
	}
	for (size_t i = 0; i < count; i++)
		if (idioms[i].machine == abi->elf_machine && matches(&idioms[i], &window))
			return &idioms[i];
	return NULL;
}

struct rule heuristic_signal_return(const struct abi *abi, struct binary *binary, uint64_t offset,
				    struct rule_store *store)
{
	if (!find_heuristic(signal_returns, ARRAY_LEN(signal_returns), abi, binary, offset))
		return (struct rule){ .kind = RULE_UNKNOWN };
	struct rule rule = rule_from_sp(abi, RULE_SIGNAL, abi->signal_context, abi->pc);

	for (uint8_t number = 0; number < abi->register_count; number++)
		rule_add_slot(store, &rule, number, abi->signal_slot[number] * WORD_SIZE);
	return rule;
}

struct rule heuristic_frameless(const struct abi *abi, struct binary *binary, uint64_t offset,
				struct rule_store *store)
{
	const struct heuristic *heuristic =
		find_heuristic(frameless, ARRAY_LEN(frameless), abi, binary, offset);

	if (!heuristic)
		return (struct rule){ .kind = RULE_UNKNOWN };
	if (abi_has_link_register(abi))
		return rule_from_sp(abi, RULE_CALL, 0, abi->link);
	struct rule rule =
		rule_from_sp(abi, RULE_CALL, (heuristic->pushed + 1) * WORD_SIZE, abi->pc);

	rule_add_slot(store, &rule, abi->pc, -WORD_SIZE);
	return rule;
}

bool heuristic_is_entry(struct binary *binary, uint64_t offset)
{
	uint64_t entry, start, size;

	if (!binary_entry_offset(binary, &entry) || offset - entry >= ENTRY_STUB_SIZE)
		return false;
	// Other functions may follow a short stub. The offset may be a return address.
	return offset == entry || !binary_function_range(binary, offset - 1, &start, &size) ||
	       start <= entry;
}

bool heuristic_starts_thread(const struct abi *abi, struct binary *binary, uint64_t offset)
{
	const char *clearing = abi_has_link_register(abi) ? "\x1d\x00\x80\xd2" : "\x31\xed";
	uint8_t code[16];

	return offset >= sizeof(code) &&
	       binary_read_code(binary, offset - sizeof(code), code, sizeof(code)) ==
		       sizeof(code) &&
	       memmem(code, sizeof(code), clearing, abi_has_link_register(abi) ? 4 : 2);
}
