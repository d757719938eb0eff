// Returns land after calls, and indirect calls on functions. That leaves two ways into the middle
// of a function: a jump table of its own, and a direct branch from anywhere. The function is
// decoded to find its branches. The rest of the binary is too large for that, so there any bytes
// that would be such a branch count as one.
#include "sample/repair/branch_targets.h"

#include <linux/perf_event.h>

#include "binary/binary.h"
#include "binary/code.h"

enum {
	LARGEST_FUNCTION = 1 << 20,
	SHORT_REACH = 130, // Of a jump with a one-byte distance, from its first byte.
	LONG_BRANCH_SIZE = 5,
	SCAN_BLOCK = 1 << 16,
};

enum landing {
	TARGET_OF_CONDITIONAL = 1 << 0,
	TARGET_OF_OTHER = 1 << 1,
};

struct code_range {
	struct binary *binary;
	uint64_t start, size;
};

struct decoded_function {
	struct code_range range;
	bool understood, jumps_indirectly;
	uint8_t branch_targets[]; // One for each byte.
};

struct segment {
	struct code_range range;
	GHashTable *long_targets;
};

struct branch_targets {
	GHashTable *functions, *segments;
};

static guint range_hash(gconstpointer key)
{
	const struct code_range *range = key;

	return g_direct_hash(range->binary) ^ g_int64_hash(&range->start);
}

static gboolean range_equal(gconstpointer a, gconstpointer b)
{
	return !memcmp(a, b, sizeof(struct code_range));
}

static void segment_free(gpointer data)
{
	struct segment *segment = data;

	g_hash_table_unref(segment->long_targets);
	g_free(segment);
}

struct branch_targets *branch_targets_create(void)
{
	struct branch_targets *branch_targets = g_new(struct branch_targets, 1);

	branch_targets->functions = g_hash_table_new_full(range_hash, range_equal, g_free, NULL);
	branch_targets->segments =
		g_hash_table_new_full(range_hash, range_equal, segment_free, NULL);
	return branch_targets;
}

void branch_targets_destroy(struct branch_targets *branch_targets)
{
	g_hash_table_unref(branch_targets->functions);
	g_hash_table_unref(branch_targets->segments);
	g_free(branch_targets);
}

// The compiler moves unlikely blocks to NAME.cold, and one jump table can serve both parts.
static bool is_cold_part(const struct code_name *name)
{
	return name->named && strstr(name->function, ".cold");
}

static bool may_jump_indirectly(struct disassembler *disassembler, struct binary *binary,
				const struct code_name *part)
{
	if (part->size > LARGEST_FUNCTION)
		return true;
	g_autofree uint8_t *code = g_malloc(part->size);

	if (binary_read_code(binary, part->start, code, part->size) != part->size)
		return true;
	for (size_t at = 0; at < part->size;) {
		struct instruction next = disassemble(disassembler, code + at, part->size - at, at);

		if (next.kind == INSTRUCTION_INVALID ||
		    (next.kind == INSTRUCTION_JUMP && !next.has_target))
			return true;
		at += next.size;
	}
	return false;
}

static void note_branch(struct decoded_function *function, struct disassembler *disassembler,
			const struct instruction *branch)
{
	const struct code_range *range = &function->range;
	struct code_name part;

	if (!branch->has_target) {
		function->jumps_indirectly |= branch->kind == INSTRUCTION_JUMP;
	} else if (branch->target - range->start < range->size) {
		function->branch_targets[branch->target - range->start] |=
			branch->kind == INSTRUCTION_CONDITIONAL_JUMP ? TARGET_OF_CONDITIONAL :
								       TARGET_OF_OTHER;
	} else if (branch->kind != INSTRUCTION_CALL && !function->jumps_indirectly) {
		binary_lookup(range->binary, branch->target, 0, LOOKUP_FUNCTION, &part);
		if (!part.named || is_cold_part(&part))
			function->jumps_indirectly =
				!part.function ||
				may_jump_indirectly(disassembler, range->binary, &part);
	}
}

// Marks what the bytes at these offsets would reach if they were short jumps.
static void note_short_jumps(struct decoded_function *function, uint64_t start, size_t size)
{
	const struct code_range *range = &function->range;
	uint8_t code[SHORT_REACH];

	size = binary_read_code(range->binary, start, code, size);
	for (size_t at = 0; at + 1 < size; at++) {
		uint64_t target = start + at + 2 + (uint64_t)(int8_t)code[at + 1] - range->start;
		bool jumps =
			(code[at] & 0xf0) == 0x70 || (code[at] & 0xfc) == 0xe0 || code[at] == 0xeb;

		if (jumps && target < range->size)
			function->branch_targets[target] |= TARGET_OF_OTHER;
	}
}

static struct decoded_function *read_function(struct disassembler *disassembler,
					      const struct code_range *range)
{
	struct decoded_function *function = g_malloc0(sizeof(*function) + range->size);
	g_autofree uint8_t *code = g_malloc(range->size);
	size_t before = MIN(range->start, SHORT_REACH);

	function->range = *range;
	if (binary_read_code(range->binary, range->start, code, range->size) != range->size)
		return function;
	for (size_t at = 0; at < range->size;) {
		struct instruction next =
			disassemble(disassembler, code + at, range->size - at, range->start + at);

		if (next.kind == INSTRUCTION_INVALID)
			return function;
		if (next.has_target || next.kind == INSTRUCTION_JUMP)
			note_branch(function, disassembler, &next);
		at += next.size;
	}
	note_short_jumps(function, range->start - before, before);
	note_short_jumps(function, range->start + range->size, SHORT_REACH);
	function->understood = true;
	return function;
}

// CALL, JMP, and the second byte of a conditional jump.
static bool starts_long_branch(const uint8_t *code, size_t at)
{
	return code[at] == 0xe8 || code[at] == 0xe9 ||
	       ((code[at] & 0xf0) == 0x80 && (!at || code[at - 1] == 0x0f));
}

static struct segment *read_segment(const struct code_range *range)
{
	struct segment *segment = g_new(struct segment, 1);
	g_autofree uint8_t *code = g_malloc(SCAN_BLOCK);
	size_t size = SCAN_BLOCK;

	*segment = (struct segment){ *range, g_hash_table_new(NULL, NULL) };
	for (uint64_t done = 0; done < range->size && size == SCAN_BLOCK;
	     done += SCAN_BLOCK - LONG_BRANCH_SIZE) {
		size = binary_read_code(range->binary, range->start + done, code, SCAN_BLOCK);
		for (size_t at = 0; at + LONG_BRANCH_SIZE <= size; at++) {
			int32_t distance;

			if (!starts_long_branch(code, at))
				continue;
			memcpy(&distance, code + at + 1, sizeof(distance));
			uint64_t target = done + at + LONG_BRANCH_SIZE + (uint64_t)distance;

			if (target < range->size)
				g_hash_table_add(segment->long_targets, GSIZE_TO_POINTER(target));
		}
	}
	return segment;
}

static bool is_long_target(struct branch_targets *branch_targets, const struct mapping *mapping,
			   uint64_t offset)
{
	struct code_range range = { mapping->binary, mapping_offset(mapping, mapping->start),
				    mapping->end - mapping->start };
	struct segment *segment = g_hash_table_lookup(branch_targets->segments, &range);

	if (!segment) {
		segment = read_segment(&range);
		g_hash_table_add(branch_targets->segments, segment);
	}
	return g_hash_table_contains(segment->long_targets, GSIZE_TO_POINTER(offset - range.start));
}

bool branch_targets_include(struct branch_targets *branch_targets,
			    struct disassembler *disassembler, const struct mapping *mapping,
			    uint64_t offset, uint64_t filter)
{
	struct code_name name;

	if (!binary_lookup(mapping->binary, offset, 0, LOOKUP_FUNCTION, &name) ||
	    is_cold_part(&name) || offset == name.start || offset - name.start >= name.size ||
	    name.size > LARGEST_FUNCTION)
		return true;

	struct code_range range = { mapping->binary, name.start, name.size };
	struct decoded_function *function = g_hash_table_lookup(branch_targets->functions, &range);
	unsigned int recorded = filter & PERF_SAMPLE_BRANCH_COND ? TARGET_OF_CONDITIONAL : 0;

	if (!function) {
		function = read_function(disassembler, &range);
		g_hash_table_add(branch_targets->functions, function);
	}
	return !function->understood ||
	       (function->jumps_indirectly && !(filter & PERF_SAMPLE_BRANCH_IND_JUMP)) ||
	       function->branch_targets[offset - name.start] & ~recorded ||
	       is_long_target(branch_targets, mapping, offset);
}
