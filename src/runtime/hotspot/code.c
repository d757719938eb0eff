// The code cache: which piece holds an address, and which methods a compiled one is in there.
//
// A piece is read a moment after its sample. The JVM frees code only after a collection has found
// it on no stack, so it is still there; and each batch of samples makes sure that it is the same.
#include "binary/runtime_frames.h"
#include "runtime/hotspot/jvm.h"

// How late samples come. What has replaced code that was in use so recently may not be theirs.
#define LATENESS_NS (400 * NSEC_PER_MSEC)

enum {
	MOST_HEAPS = 8,
	LARGEST_HEADER = 1024,
	LARGEST_PART = 4 << 20,
	MOST_BYTES = 32 << 20,
	MOST_METHODS = 1 << 17,
	FREE_SEGMENT = 0xff,
	MOST_HOPS = 1 << 16,
};

static int compare_ranges(const void *left, const void *right, void *unused)
{
	const struct blob *a = left, *b = right;

	return (a->start >= b->end) - (a->end <= b->start);
}

static void blob_destroy(void *item)
{
	struct blob *blob = item;

	g_bytes_unref(blob->instructions);
	g_bytes_unref(blob->places);
	g_bytes_unref(blob->scopes);
	g_bytes_unref(blob->metadata);
	g_free(blob);
}

void jvm_init(struct jvm *jvm, struct memory memory, struct binaries *pool)
{
	*jvm = (struct jvm){ memory, pool,
			     .blobs = g_tree_new_full(compare_ranges, NULL, NULL, NULL),
			     .all_blobs = g_ptr_array_new_with_free_func(blob_destroy),
			     .methods =
				     g_hash_table_new_full(NULL, NULL, NULL, java_method_destroy) };
}

void jvm_clear(struct jvm *jvm)
{
	g_tree_unref(jvm->blobs);
	g_ptr_array_unref(jvm->all_blobs);
	g_hash_table_unref(jvm->methods);
}

void jvm_trim(struct jvm *jvm)
{
	if (g_hash_table_size(jvm->methods) > MOST_METHODS)
		g_hash_table_remove_all(jvm->methods);
	if (jvm->blob_bytes <= MOST_BYTES)
		return;
	g_tree_unref(jvm->blobs);
	jvm->blobs = g_tree_new_full(compare_ranges, NULL, NULL, NULL);
	g_ptr_array_set_size(jvm->all_blobs, 0);
	jvm->blob_bytes = 0;
}

// A heap has a byte for each segment, which says how far back to look for its block's first.
static uint64_t find_in_heap(const struct jvm *jvm, uint64_t heap, uint64_t pc)
{
	const struct jvm_layout *layout = &jvm->layout;
	const struct memory *memory = &jvm->memory;
	uint64_t low = memory_word(memory, heap + layout->heap_memory + layout->space_low);

	if (pc < low || pc >= memory_word(memory, heap + layout->heap_memory + layout->space_high))
		return 0;
	uint64_t map = memory_word(memory, heap + layout->heap_segments + layout->space_low);
	uint64_t shift = memory_number(memory, heap + layout->heap_segment_shift, 1) % 32,
		 segment = (pc - low) >> shift;

	for (uint64_t hops = 0, back; (back = memory_number(memory, map + segment, 1));
	     segment -= back) {
		if (back == FREE_SEGMENT || back > segment || ++hops > MOST_HOPS)
			return 0;
	}
	uint64_t block = low + (segment << shift);

	return memory_number(memory, block + layout->block_used, 1) ? block + layout->block_size :
								      0;
}

static uint64_t find_start(const struct jvm *jvm, uint64_t pc)
{
	const struct memory *memory = &jvm->memory;
	uint64_t heaps = memory_word(memory, jvm->layout.heaps), start = 0;
	uint64_t count =
		memory_count(memory, heaps + jvm->layout.array_length, sizeof(int32_t), MOST_HEAPS);
	uint64_t items = memory_word(memory, heaps + jvm->layout.array_items);

	for (uint64_t i = 0; !start && i < count; i++)
		start = find_in_heap(jvm, memory_word(memory, items + 8 * i), pc);
	return start;
}

struct blob_header {
	uint8_t bytes[LARGEST_HEADER];
	size_t size;
};

static bool read_header(const struct jvm *jvm, uint64_t start, struct blob_header *ret)
{
	ret->size = MIN(jvm->layout.nmethod_size, sizeof(ret->bytes));
	return memory_read(&jvm->memory, start, ret->bytes, ret->size);
}

static uint64_t field(const struct blob_header *header, uint64_t offset, size_t size)
{
	uint64_t value = 0;

	if (offset < header->size && size <= header->size - offset)
		memcpy(&value, header->bytes + offset, size);
	return value;
}

static uint64_t identity_of(const struct jvm *jvm, const struct blob_header *header, bool is_method)
{
	const struct jvm_layout *layout = &jvm->layout;

	return field(header, layout->blob_name, 8) ^ field(header, layout->blob_size, 4) << 20 ^
	       (is_method ? field(header, layout->nmethod_id, 4) << 40 : 0);
}

static GBytes *read_part(struct jvm *jvm, uint64_t start, uint64_t end)
{
	GBytes *bytes = memory_bytes(&jvm->memory, start, end - start, LARGEST_PART);

	jvm->blob_bytes += bytes ? end - start : 0;
	return bytes;
}

static void read_debug_information(struct jvm *jvm, const struct blob_header *header,
				   struct blob *blob)
{
	const struct jvm_layout *layout = &jvm->layout;

	if (layout->nmethod_immutable == ABSENT) {
		uint64_t scopes = field(header, layout->nmethod_scopes, 8);
		uint64_t places = blob->start + field(header, layout->nmethod_places, 4);

		blob->metadata = read_part(
			jvm, blob->start + field(header, layout->nmethod_metadata, 4), scopes);
		blob->scopes = read_part(jvm, scopes, places);
		blob->places = read_part(
			jvm, places, blob->start + field(header, layout->nmethod_dependencies, 4));
		return;
	}
	uint64_t data = field(header, layout->nmethod_immutable, 8),
		 changing = field(header, layout->blob_mutable_data, 8);
	uint64_t scopes = data + field(header, layout->nmethod_scopes_offset, 4);

	blob->metadata = read_part(jvm, changing + field(header, layout->blob_relocation_size, 4),
				   changing + field(header, layout->blob_mutable_size, 4));
	blob->scopes =
		read_part(jvm, scopes, data + field(header, layout->nmethod_immutable_size, 4));
	blob->places = read_part(jvm, data + field(header, layout->nmethod_places, 4), scopes);
}

static void describe_method(struct jvm *jvm, const struct blob_header *header, struct blob *blob,
			    bool is_native)
{
	const struct jvm_layout *layout = &jvm->layout;

	blob->kind = BLOB_METHOD;
	blob->method = field(header, layout->nmethod_method, 8);
	blob->entry = layout->nmethod_entry != ABSENT ?
			      field(header, layout->nmethod_entry, 8) :
			      blob->code + field(header, layout->nmethod_entry_offset, 2);
	blob->replaces_frame = (int32_t)field(header, layout->nmethod_entry_bytecode, 4) >= 0;
	if (blob->replaces_frame)
		blob->entry = field(header, layout->nmethod_osr_entry, 8);
	blob->original_pc = field(header, layout->nmethod_original_pc, 4);
	blob->instructions =
		read_part(jvm, blob->code, blob->start + field(header, layout->blob_data, 4));
	if (!is_native)
		read_debug_information(jvm, header, blob);
}

static struct blob *read_blob(struct jvm *jvm, uint64_t pc)
{
	const struct jvm_layout *layout = &jvm->layout;
	uint64_t start = find_start(jvm, pc);
	struct blob_header header;

	if (!start || pc < start || start > UINT64_MAX - UINT32_MAX ||
	    !read_header(jvm, start, &header) || pc - start >= field(&header, layout->blob_size, 4))
		return NULL;
	g_autofree char *name = memory_string(&jvm->memory, field(&header, layout->blob_name, 8));

	if (!name)
		return NULL;
	struct blob *blob = g_new(struct blob, 1);
	bool is_old = layout->blob_code != ABSENT;
	int32_t frame_words = (int32_t)field(&header, layout->blob_frame_size, 4);

	*blob = (struct blob){ start,
			       start + field(&header, layout->blob_size, 4),
			       is_old ? field(&header, layout->blob_code, 8) :
					start + field(&header, layout->blob_code_offset, 4),
			       strstr(name, "vtable") || strstr(name, "adapters") ||
					       strstr(name, "InlineCache") ?
				       BLOB_JUMP :
				       BLOB_STUB,
			       .frame_size = 8 * (uint64_t)MAX(frame_words, 0),
			       .confirmed_at = jvm->now };
	blob->frame_complete =
		blob->code + (uint64_t)(int16_t)field(&header, layout->blob_frame_complete, 2);
	if (g_str_equal(name, "nmethod") || g_str_equal(name, "native nmethod"))
		describe_method(jvm, &header, blob, g_str_equal(name, "native nmethod"));
	else if (g_str_equal(name, "Interpreter"))
		blob->kind = BLOB_INTERPRETER;
	if (blob->kind != BLOB_METHOD)
		blob->function = binaries_add_function(jvm->pool, LANGUAGE_JAVA,
						       &(struct runtime_function){ name });
	blob->identity = identity_of(jvm, &header, blob->kind == BLOB_METHOD);
	jvm->blob_bytes += sizeof(*blob);
	g_ptr_array_add(jvm->all_blobs, blob);
	return blob;
}

// That of a JVM which has ended stays as it was. A freed block keeps its header while its end is
// used again.
static bool is_still_there(const struct jvm *jvm, struct blob *blob)
{
	struct blob_header header;

	if (blob->confirmed_at != jvm->now && read_header(jvm, blob->start, &header) &&
	    (identity_of(jvm, &header, blob->kind == BLOB_METHOD) != blob->identity ||
	     !memory_number(&jvm->memory,
			    blob->start - jvm->layout.block_size + jvm->layout.block_used, 1)))
		return false;
	blob->confirmed_at = jvm->now;
	return true;
}

const struct blob *jvm_blob(struct jvm *jvm, uint64_t pc)
{
	struct blob *blob =
		pc < UINT64_MAX ? g_tree_lookup(jvm->blobs, &(struct blob){ pc, pc + 1 }) : NULL;

	if (!blob || !is_still_there(jvm, blob)) {
		if (!(blob = read_blob(jvm, pc)))
			return NULL;
		for (const struct blob *old; (old = g_tree_lookup(jvm->blobs, blob));
		     g_tree_remove(jvm->blobs, old)) {
			if (jvm->now - old->confirmed_at < 2 * LATENESS_NS)
				blob->trusted_from = jvm->now + LATENESS_NS;
		}
		g_tree_insert(jvm->blobs, blob, blob);
	}
	return jvm->now >= blob->trusted_from || blob_has_call(jvm, blob, pc) ? blob : NULL;
}

static int32_t place_field(const struct jvm *jvm, const struct blob *blob, size_t index,
			   uint64_t offset)
{
	struct cursor in = cursor_of_bytes(blob->places);
	uint32_t value = 0;

	return cursor_skip(&in, index * jvm->layout.place_size) && cursor_skip(&in, offset) &&
			       cursor_u32(&in, &value) ?
		       (int32_t)value :
		       INT32_MAX;
}

// The compiler describes the places where its code can stop, by the offset that follows each.
// Returns the first from the pc on.
static size_t place_from(const struct jvm *jvm, const struct blob *blob, uint64_t pc)
{
	size_t low = 0, high = g_bytes_get_size(blob->places) / MAX(jvm->layout.place_size, 1);

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (place_field(jvm, blob, middle, jvm->layout.place_pc) <
		    (int64_t)(pc - blob->code))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

bool blob_has_call(const struct jvm *jvm, const struct blob *blob, uint64_t pc)
{
	return blob->places && place_field(jvm, blob, place_from(jvm, blob, pc),
					   jvm->layout.place_pc) == (int64_t)(pc - blob->code);
}

// A scope is the offset of its caller's, its method's place in the metadata, and its bytecode.
static size_t name_scopes(struct jvm *jvm, const struct blob *blob, uint32_t scope, uint64_t *names,
			  size_t room)
{
	size_t count = 0;

	while (scope) {
		struct cursor in = cursor_of_bytes(blob->scopes);
		struct cursor metadata = cursor_of_bytes(blob->metadata);
		const struct java_method *method;
		uint32_t index, bytecode;
		uint64_t address;

		if (count == room || !cursor_skip(&in, scope) ||
		    !jvm_take_number(jvm, &in, &scope) || !jvm_take_number(jvm, &in, &index) ||
		    !jvm_take_number(jvm, &in, &bytecode) ||
		    !cursor_skip(&metadata, 8 * ((uint64_t)index - 1)) ||
		    !cursor_u64(&metadata, &address) || !(method = jvm_method(jvm, address)))
			return 0;
		names[count++] = java_line_address(jvm, method, (int64_t)bytecode - 1);
	}
	return count;
}

size_t blob_name_frames(struct jvm *jvm, const struct blob *blob, uint64_t pc, bool is_return,
			uint64_t *names, size_t room)
{
	size_t count = 0;

	if (blob->places && blob->scopes && blob->metadata && pc >= blob->frame_complete) {
		int32_t scope = place_field(jvm, blob, place_from(jvm, blob, pc + !is_return),
					    jvm->layout.place_scope);

		count = name_scopes(jvm, blob, (uint32_t)scope, names, room);
	}
	const struct java_method *method = count ? NULL : jvm_method(jvm, blob->method);

	if (method)
		names[count++] = runtime_line_address(method->function, 0);
	return count;
}
