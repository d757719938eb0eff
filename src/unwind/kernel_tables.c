#include "unwind/kernel_tables.h"

#include "binary/binary.h"
#include "unwind/cfi.h"

enum {
	WINDOW = 1 << WALK_WINDOW_BITS
};

static bool has_tables(const struct mapping *mapping)
{
	return mapping->binary && mapping->executable &&
	       binary_kind_uses_file_offsets(binary_kind(mapping->binary)) &&
	       !((binary_index(mapping->binary) + 1) >> (64 - WALK_BINARY_SHIFT)) &&
	       !(mapping_offset(mapping, mapping->end) >> WALK_BINARY_SHIFT);
}

static uint64_t to_place(const struct mapping *mapping)
{
	return mapping->to_offset +
	       ((uint64_t)(binary_index(mapping->binary) + 1) << WALK_BINARY_SHIFT);
}

// The kernel follows only the stack pointer, the frame pointer and the return address.
static struct walk_row row_of(const struct abi *abi, const struct rule_store *store,
			      const struct rule *rule)
{
	struct walk_row row = { .kind = rule->cfa.base == abi->fp ? ROW_FROM_FP : ROW_FROM_SP,
				.may_keep_record = rule->omits_frame_pointer,
				.cfa = rule->cfa.operand,
				.fp_slot = rule->omits_frame_pointer ?
						   -FRAME_RECORD_SIZE :
						   rule_offset_of(store, rule, abi->fp),
				.return_slot = rule_offset_of(store, rule, rule->return_register) };
	bool is_plain = rule->kind == RULE_CALL && rule->cfa.kind == LOCATION_REGISTER &&
			(rule->cfa.base == abi->sp || rule->cfa.base == abi->fp) &&
			rule->return_register == abi->link;

	for (size_t i = 0; is_plain && i < rule->saved_count; i++) {
		const struct location *saved = &store->saved.items[rule->first_saved + i];

		is_plain = saved->target != abi->sp &&
			   (saved->kind == LOCATION_AT_CFA ||
			    (saved->target != abi->fp && saved->target != abi->link));
	}
	return is_plain ? row :
			  (struct walk_row){ .kind = rule->kind == RULE_ROOT ?
							     ROW_ROOT :
							     ROW_LEFT_TO_USER_SPACE };
}

static struct walk_row row_at(const struct abi *abi, struct binary *binary, uint64_t offset,
			      struct rule_store *store, uint64_t *ret_end)
{
	struct go_frame go_frame;

	*ret_end = offset + 1;
	store->saved.count = store->operations.count = 0;
	struct rule rule = binary_go_frame(binary, offset, &go_frame) ?
				   go_rule(abi, &go_frame, store) :
				   cfi_row(abi, binary, offset, store, ret_end);

	return row_of(abi, store, &rule);
}

static uint32_t compile_window(const struct abi *abi, struct binary *binary, uint64_t start,
			       struct walk_row *rows)
{
	struct rule_store store = { 0 };
	uint32_t count = 0;

	*rows = (struct walk_row){ 0 };
	if (binary_machine(binary) != abi->elf_machine)
		return 1;
	for (uint64_t offset = start, end; offset - start < WINDOW; offset = end) {
		struct walk_row row = row_at(abi, binary, offset, &store, &end);

		row.start = count ? rows[count - 1].start : 0;
		if (count && !memcmp(&row, &rows[count - 1], sizeof(row)))
			continue;
		row.start = (uint16_t)(offset - start);
		rows[count++] = row;
	}
	vec_free(&store.saved);
	vec_free(&store.operations);
	return count;
}

// The key's slot, or else the one that it would take.
static struct walk_window *slot_of(const struct kernel_tables *tables, uint64_t key)
{
	struct walk_window *first = &tables->windows[walk_window_slot(key, 0)];
	struct walk_window *second = &tables->windows[walk_window_slot(key, 1)];

	if (first->key == key || second->key == key)
		return first->key == key ? first : second;
	return !first->key || (second->key && first->first_row < second->first_row) ? first :
										      second;
}

void kernel_tables_empty(struct kernel_tables *tables)
{
	for (size_t i = 0; i < WALK_WINDOWS; i++)
		__atomic_store_n(&tables->windows[i].key, 0, __ATOMIC_RELAXED);
	tables->row_count = 0;
}

void kernel_tables_cover(struct kernel_tables *tables, const struct space *space, uint64_t address)
{
	const struct mapping *mapping = space_find(space, address);

	if (!mapping || !has_tables(mapping))
		return;
	uint64_t key = (address + to_place(mapping)) >> WALK_WINDOW_BITS;

	if (slot_of(tables, key)->key == key)
		return;
	if (tables->row_count + WINDOW > WALK_ROWS)
		kernel_tables_empty(tables);
	struct walk_window *window = slot_of(tables, key);
	uint32_t count = compile_window(tables->abi, mapping->binary,
					mapping_offset(mapping, address) & ~(uint64_t)(WINDOW - 1),
					tables->rows + tables->row_count);

	__atomic_store_n(&window->key, 0, __ATOMIC_SEQ_CST);
	window->first_row = tables->row_count;
	window->row_count = count;
	__atomic_store_n(&window->key, key, __ATOMIC_RELEASE);
	tables->row_count += count;
}

void kernel_tables_distrust(struct kernel_tables *tables, const struct space *space,
			    uint64_t address)
{
	const struct mapping *mapping = space_find(space, address);
	uint64_t place = mapping && has_tables(mapping) ? address + to_place(mapping) : 0;
	const struct walk_window *window = slot_of(tables, place >> WALK_WINDOW_BITS);

	for (uint32_t i = window->row_count;
	     place && window->key == place >> WALK_WINDOW_BITS && i-- > 0;) {
		struct walk_row *row = &tables->rows[window->first_row + i];

		if (row->start <= place % WINDOW) {
			row->kind = ROW_LEFT_TO_USER_SPACE;
			return;
		}
	}
}

static void add_mapping(const struct mapping *mapping, void *context)
{
	struct walk_process *process = context;

	if (mapping->executable && process->mapping_count < WALK_MAPPINGS)
		process->mappings[process->mapping_count++] =
			(struct walk_mapping){ mapping->start, mapping->end,
					       has_tables(mapping) ? to_place(mapping) : 0 };
}

void kernel_tables_describe(const struct space *space, struct walk_process *ret)
{
	ret->mapping_count = 0;
	*ret->mappings = (struct walk_mapping){ 0 };
	space_visit(&(struct space){ .root = space->root }, add_mapping, ret);
}
