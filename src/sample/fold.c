#include "sample/fold.h"

#include "binary/binary.h"
#include "binary/runtime_frames.h"
#include "unwind/unwind.h"

// Not so a program that embeds one, whose own frames would go too.
static bool is_interpreter(const struct mapping *mapping)
{
	const char *name = binary_short_name(mapping->binary);

	return (g_str_has_prefix(name, "python") || g_str_has_prefix(name, "libpython")) &&
	       !strstr(name, ".cpython-");
}

void chain_fold_interpreter(struct chain *chain, const struct space *space, address_list *room)
{
	const struct mapping *interpreter = NULL;
	size_t kept = 0;

	room->count = 0;
	if (!chain->leaf_in_kernel)
		vec_push(room, chain->leaf);
	for (size_t i = 0; i < chain->user_count; i++)
		vec_push(room, chain->user[i]);
	for (size_t i = 0; i < room->count; i++) {
		uint64_t address = room->items[i];

		if (!is_runtime_address(address) && address != UNWIND_GAP) {
			if ((i + 1 < room->count && is_runtime_address(room->items[i + 1])) ||
			    (interpreter && interpreter->start <= address &&
			     address < interpreter->end))
				continue;
			const struct mapping *mapping = space_find(space, address);

			if (mapping && is_interpreter(mapping)) {
				interpreter = mapping;
				continue;
			}
		}
		// The first is named by its own address, and a caller by the one before.
		room->items[kept] = address - (i && !kept && address != UNWIND_GAP);
		kept++;
	}
	if (!kept)
		return;
	if (!chain->leaf_in_kernel)
		chain->leaf = room->items[0];
	chain->user = room->items + !chain->leaf_in_kernel;
	chain->user_count = kept - !chain->leaf_in_kernel;
}
