#include "binary/jit/frames.h"

#include "binary/elf/frame_table.h"

struct jit_frames {
	GBytes *bytes;
	unsigned int machine;
	struct image *image; // NULL until the table is asked for.
	Dwarf_CFI *cfi;
};

static void destroy(void *item)
{
	struct jit_frames *frames = item;

	dwarf_cfi_end(frames->cfi);
	image_destroy(frames->image);
	g_bytes_unref(frames->bytes);
	g_free(frames);
}

struct jit_frames *jit_frames_intern(GHashTable **known, unsigned int machine, struct cursor bytes)
{
	g_autoptr(GBytes) copy = g_bytes_new(bytes.pos, cursor_left(&bytes));

	if (!*known)
		*known = g_hash_table_new_full(g_bytes_hash, g_bytes_equal, NULL, destroy);
	struct jit_frames *frames = g_hash_table_lookup(*known, copy);

	if (!frames) {
		frames = g_new(struct jit_frames, 1);
		*frames = (struct jit_frames){ TAKE(copy), machine };
		g_hash_table_insert(*known, frames->bytes, frames);
	}
	return frames;
}

// The one FDE gives its function's distance from itself. Runtimes disagree on where the table is
// meant to lie, so it is put wherever that distance comes out right.
static bool find_address(GBytes *bytes, uint64_t *ret)
{
	struct cursor table = cursor_of_bytes(bytes);
	uint32_t cie_size, distance;

	if (!cursor_u32(&table, &cie_size) || !cursor_skip(&table, cie_size + 2 * sizeof(uint32_t)))
		return false;
	*ret = JIT_FRAMES_START - (g_bytes_get_size(bytes) - cursor_left(&table));
	if (!cursor_u32(&table, &distance))
		return false;
	*ret -= (uint64_t)(int64_t)(int32_t)distance;
	return true;
}

Dwarf_CFI *jit_frames_cfi(struct jit_frames *frames)
{
	uint64_t address;

	if (!frames->image && find_address(frames->bytes, &address)) {
		frames->image = image_create_for((uint16_t)frames->machine);
		image_add_frame_bytes(frames->image, address, frames->bytes);
		frames->cfi = dwarf_getcfi_elf(image_finish(frames->image));
	}
	return frames->cfi;
}
