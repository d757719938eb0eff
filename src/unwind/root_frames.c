#include "unwind/root_frames.h"

#include <fnmatch.h>

#include "binary/binary.h"

// The patterns are as for fnmatch(), and end with NULL.
static bool is_in(const struct space *space, uint64_t return_address, const char *const *patterns)
{
	const struct mapping *mapping = space_find(space, return_address - 1);
	struct code_name name;

	if (!mapping || binary_kind(mapping->binary) != BINARY_ELF ||
	    !binary_lookup(mapping->binary, mapping_offset(mapping, return_address - 1), 0,
			   LOOKUP_FUNCTION, &name))
		return false;
	while (*patterns && fnmatch(*patterns, name.function, 0) != 0)
		patterns++;
	return *patterns != NULL;
}

bool root_frame_ends_stack(const struct space *space, const uint64_t *frames, size_t count)
{
	static const char *const outermost[] = { "_start",	    "main",
						 "start_thread",    "runtime.goexit*",
						 "runtime.mstart*", NULL };

	// The first frame is no return address.
	return is_in(space, frames[count - 1] + (count == 1), outermost) ||
	       (count > 1 && is_in(space, frames[count - 2] + (count == 2), outermost));
}

bool root_frame_gave_up_memory(const struct space *space, uint64_t pc)
{
	static const char *const leaving[] = { "*execve",    "*execveat", "_exit",
					       "__GI__exit", "_Exit",	  NULL };

	// Once the new program is announced, the old one's mappings are gone.
	return !space_find(space, pc) || is_in(space, pc, leaving);
}
