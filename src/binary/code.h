// A binary's instructions and unwind tables. Threads and lifetimes are as in binary.h.
// Nothing here loads debug information entries.
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct binary;

// EM_X86_64, EM_AARCH64, ...; EM_NONE if the code cannot be had (binary_why_unnamed() says why).
// It can be had for ELF files, the vDSO, and the kernel when a vmlinux is known.
unsigned int binary_machine(struct binary *binary);

// The link-time address of an offset; false if no segment holds it.
bool binary_address_of(struct binary *binary, uint64_t offset, uint64_t *address);

struct exported_symbol {
	const char *name;
	uint64_t address, size; // At link time; 0 if the file does not export it.
};

// Reads the dynamic symbols once for all of these.
void binary_find_exports(struct binary *binary, struct exported_symbol *symbols, size_t count);
// Reads initialised data as the file has it, by its link-time address.
bool binary_read_data(struct binary *binary, uint64_t address, void *buffer, size_t size);
bool binary_has_section(struct binary *binary, const char *name);

// The offset of the program's entry point; false if it has none.
bool binary_entry_offset(struct binary *binary, uint64_t *offset);

// The function around an offset, as offsets. Symbols are read only where no table has it.
bool binary_function_range(struct binary *binary, uint64_t offset, uint64_t *start, uint64_t *size);

// What Go's function table says of an instruction.
struct go_frame {
	uint32_t size; // Of the frame so far, without the return address that a call has pushed.
	enum go_role {
		GO_CALLED,
		GO_ROOT,
		GO_SWITCHES_STACKS,
		GO_INJECTED, // A signal handler has made it look as if the interrupted code called
			     // it.
	} role;
};

bool binary_go_frame(struct binary *binary, uint64_t offset, struct go_frame *ret);

// Copies up to `size` bytes from `offset` on, and returns how many. Repeated reads are cached.
// A recorder also has generated code, if that is not writable.
size_t binary_read_code(struct binary *binary, uint64_t offset, void *buffer, size_t size);

// Copies a function of the kernel or of a module from memory, patched as it is now, and tells its
// EM_ architecture. Returns 0, ESRCH unless the running kernel has that function, or another errno.
int binary_read_running_code(struct binary *binary, uint64_t start, void *buffer, size_t size,
			     unsigned int *ret_machine);

enum cfi_section {
	CFI_EH_FRAME,
	CFI_DEBUG_FRAME, // From the binary or its debug file.
};

// The table, keyed by link-time address, or NULL. It belongs to the binary.
Dwarf_CFI *binary_cfi(struct binary *binary, enum cfi_section section);

// For generated code: the table that its runtime gave, or NULL; and the offset's address in that.
Dwarf_CFI *binary_generated_cfi(struct binary *binary, uint64_t offset, uint64_t *ret_address);

// libdw caches inside a table without locking, so hold this lock around every use of one. It guards
// nothing else: all other calls on the binary may be made with it held.
void binary_lock_cfi(struct binary *binary);
void binary_unlock_cfi(struct binary *binary);
