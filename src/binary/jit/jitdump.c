// The format is specified in Linux's tools/perf/Documentation/jitdump-specification.txt.
#include <elf.h>

#include "binary/jit/functions.h"

enum {
	CODE_LOAD,
	CODE_MOVE,
	CODE_DEBUG_INFO,
	CODE_CLOSE,
	CODE_UNWINDING_INFO,
};

#define MAGIC 0x4a695444
#define FLAG_ARCH_TIMESTAMP 1
// V8 signs the header's padding, and adds the size of an ELF header to the address of each line.
#define V8_PADDING 0xdeadbeef
#define V8_LINE_SKEW 0x40

struct jitdump_header {
	uint32_t magic, version, size, machine, padding, pid;
	uint64_t time, flags;
};

struct record_header {
	uint32_t type, size;
	uint64_t time;
};

#ifdef __aarch64__
#define HOST_MACHINE EM_AARCH64
#else
#define HOST_MACHINE EM_X86_64
#endif

static struct cursor cursor_of_string(const char *text)
{
	return cursor_of(text, strlen(text));
}

static void read_load(struct jitdump *dump, struct jit_functions *functions, struct cursor body,
		      uint64_t time)
{
	struct {
		uint32_t pid, tid;
		uint64_t mapped_at, address, size, code_index;
	} load;
	const char *name = NULL;
	size_t before = functions->all.count;

	if (!cursor_copy(&body, sizeof(load), &load) || !cursor_string(&body, &name))
		return;

	struct jit_function function = { load.address, load.size, time,
					 jit_functions_string(functions, cursor_of_string(name)) };
	function.frames = TAKE(dump->frames);
	if (dump->lines_address && dump->lines_address == load.address) {
		function.first_line = dump->first_line;
		function.line_count = (uint32_t)functions->lines.count - dump->first_line;
		dump->lines_address = 0;
	}
	jit_functions_add(functions, function);
	if (functions->all.count > before)
		g_hash_table_insert(dump->by_code_index, GSIZE_TO_POINTER(load.code_index),
				    GSIZE_TO_POINTER(functions->all.count));
}

static void read_move(struct jitdump *dump, struct jit_functions *functions, struct cursor body,
		      uint64_t time)
{
	struct {
		uint32_t pid, tid;
		uint64_t mapped_at, old_address, address, size, code_index;
	} move;

	if (!cursor_copy(&body, sizeof(move), &move))
		return;

	size_t number = GPOINTER_TO_SIZE(
		g_hash_table_lookup(dump->by_code_index, GSIZE_TO_POINTER(move.code_index)));
	if (number) {
		struct jit_function function = functions->all.items[number - 1];

		function.start = move.address;
		function.size = move.size;
		function.time = time;
		jit_functions_add(functions, function);
	}
}

static void read_lines(struct jitdump *dump, struct jit_functions *functions, struct cursor body)
{
	struct {
		uint64_t address;
		uint32_t line, column;
	} entry;
	uint64_t count = 0;
	const char *name = NULL;
	const char *file = functions->lines.count ? vec_last(&functions->lines)->file : "";

	dump->first_line = (uint32_t)functions->lines.count;
	if (!cursor_u64(&body, &dump->lines_address) || !cursor_u64(&body, &count))
		return;
	for (; count && functions->lines.count < JIT_MAX_LINES &&
	       cursor_copy(&body, sizeof(entry), &entry) && cursor_string(&body, &name);
	     count--) {
		// A name of one 0xff byte repeats the one before.
		if (strcmp(name, "\xff") != 0 && strcmp(name, file) != 0)
			file = jit_functions_string(functions, cursor_of_string(name));
		vec_push(&functions->lines,
			 (struct jit_line){
				 (uint32_t)(entry.address - dump->line_skew - dump->lines_address),
				 entry.line, file });
	}
}

// The table comes first, and its index after it.
static void read_frames(struct jitdump *dump, struct jit_functions *functions, struct cursor body)
{
	struct {
		uint64_t size, index_size, mapped_size;
	} sizes;
	struct cursor table;

	if (cursor_copy(&body, sizeof(sizes), &sizes) && sizes.size > sizes.index_size &&
	    cursor_slice(&body, sizes.size - sizes.index_size, &table))
		dump->frames = jit_frames_intern(&functions->frame_tables, dump->machine, table);
}

static bool read_file_header(struct jitdump *dump, struct cursor *bytes)
{
	struct cursor ahead = *bytes;
	struct jitdump_header header;

	if (!cursor_copy(&ahead, sizeof(header), &header))
		return false;
	dump->damaged = header.magic != MAGIC || header.size < sizeof(header);
	if (dump->damaged || !cursor_skip(bytes, header.size))
		return false;
	dump->timed = !(header.flags & FLAG_ARCH_TIMESTAMP);
	dump->machine = header.machine ?: HOST_MACHINE; // CPython 3.13.0 leaves it out.
	dump->header_time = header.time;
	dump->line_skew = header.padding == V8_PADDING ? V8_LINE_SKEW : 0;
	dump->by_code_index = g_hash_table_new(NULL, NULL);
	dump->started = true;
	return true;
}

static uint64_t distance(uint64_t a, uint64_t b)
{
	return MAX(a, b) - MIN(a, b);
}

// A dump is mapped as it is begun, so a header that is far from that moment shows a time namespace.
// But some runtimes put the wall time there, and then the first record is far from the header.
static void find_shift(struct jitdump *dump, uint64_t first_time, uint64_t opened_at)
{
	if (opened_at && distance(dump->header_time, opened_at) > NSEC_PER_SEC &&
	    distance(first_time, dump->header_time) < distance(first_time, opened_at))
		dump->shift = dump->header_time - opened_at;
	dump->header_time = 0;
}

size_t jitdump_parse(struct jitdump *dump, struct jit_functions *functions, struct cursor bytes,
		     struct jit_clock clock)
{
	size_t offered = cursor_left(&bytes);
	struct record_header header;
	struct cursor body;

	if (!dump->started && !read_file_header(dump, &bytes))
		return 0;
	for (struct cursor ahead = bytes;
	     !dump->damaged && cursor_copy(&ahead, sizeof(header), &header); bytes = ahead) {
		if (dump->header_time)
			find_shift(dump, header.time, clock.opened_at);
		uint64_t time = dump->timed && clock.convertible ?
					header.time - dump->shift + clock.lead :
					clock.otherwise;

		dump->damaged = header.size < sizeof(header);
		if (dump->damaged || !cursor_slice(&ahead, header.size - sizeof(header), &body))
			break;
		if (header.type == CODE_LOAD)
			read_load(dump, functions, body, time);
		else if (header.type == CODE_MOVE)
			read_move(dump, functions, body, time);
		else if (header.type == CODE_DEBUG_INFO)
			read_lines(dump, functions, body);
		else if (header.type == CODE_UNWINDING_INFO)
			read_frames(dump, functions, body);
	}
	return offered - cursor_left(&bytes);
}

void jitdump_clear(struct jitdump *dump)
{
	g_clear_pointer(&dump->by_code_index, g_hash_table_unref);
	*dump = (struct jitdump){ 0 };
}
