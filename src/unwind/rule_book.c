#include "unwind/rule_book.h"

#include "binary/binary.h"
#include "binary/code.h"
#include "unwind/cfi.h"
#include "unwind/idioms.h"

#define MOST_PARTS (4 << 20)

struct rule_book *rule_book_create(const struct abi *abi)
{
	struct rule_book *book = g_new0(struct rule_book, 1);

	book->abi = book->calls.abi = abi;
	return book;
}

static void free_parts(struct rule_book *book)
{
	set_free(&book->compiled);
	vec_free(&book->store.saved);
	vec_free(&book->store.operations);
	effects_clear(&book->epilogues.effects);
	calls_clear(&book->calls);
}

void rule_book_destroy(struct rule_book *book)
{
	if (book)
		free_parts(book);
	g_free(book);
}

void rule_book_trim(struct rule_book *book)
{
	if (book->compiled.count + book->store.saved.count + book->store.operations.count +
		    book->epilogues.effects.known.count + book->calls.exits.count <=
	    MOST_PARTS)
		return;
	free_parts(book);
	memset(book->cache, 0, sizeof(book->cache));
}

static struct rule infer(struct rule_book *book, const struct rule_key *key)
{
	const struct abi *abi = book->abi;
	struct rule rule = { .kind = RULE_UNKNOWN };

	if (key->interrupted)
		rule = idiom_frameless(abi, key->binary, key->offset, &book->store);
	if (rule.kind == RULE_UNKNOWN && abi->elf_machine == EM_X86_64)
		rule = epilogue_rule(&book->epilogues, abi, key->binary, key->offset,
				     key->interrupted, &book->store);
	return rule;
}

static struct rule compile(struct rule_book *book, const struct rule_key *key)
{
	const struct abi *abi = book->abi;
	// A call that never returns can be a function's last instruction.
	uint64_t within = key->offset - !key->interrupted;
	struct go_frame go_frame;

	if (binary_go_frame(key->binary, within, &go_frame))
		return go_rule(abi, &go_frame, &book->store);
	// First, because the rows that some arm64 vDSOs have for it skip the interrupted frame.
	struct rule rule = idiom_signal_return(abi, key->binary, key->offset, &book->store);

	if (rule.kind == RULE_UNKNOWN)
		rule = cfi_rule(abi, key->binary, within, &book->store);
	if (rule.kind == RULE_UNKNOWN && idiom_is_entry(key->binary, key->offset))
		rule.kind = RULE_ROOT;
	if (rule.kind == RULE_UNKNOWN)
		rule = infer(book, key);
	if (rule.kind == RULE_UNKNOWN && !key->interrupted &&
	    binary_kind(key->binary) == BINARY_ELF &&
	    idiom_starts_thread(abi, key->binary, key->offset))
		rule.kind = RULE_ROOT;
	return rule;
}

static bool has_code(const struct rule_book *book, const struct mapping *mapping)
{
	return mapping->is_jit || (binary_kind_uses_file_offsets(binary_kind(mapping->binary)) &&
				   binary_machine(mapping->binary) == book->abi->elf_machine);
}

static struct rule rebase_on_sp(struct rule_book *book, const struct rule_key *key)
{
	struct rule rule = compile(book, key);
	uint64_t start, size;

	rule.cfa = (struct location){ LOCATION_REGISTER, .base = book->abi->sp };
	if (book->abi->elf_machine == EM_X86_64 &&
	    binary_function_range(key->binary, key->offset - !key->interrupted, &start, &size))
		rule.cfa.operand =
			prologue_frame_size(&book->epilogues, key->binary, start, key->offset);
	return rule.cfa.operand ? rule : (struct rule){ .kind = RULE_UNKNOWN };
}

static struct rule rule_at(struct rule_book *book, const struct mapping *mapping,
			   struct rule_key key)
{
	size_t known = book->compiled.count;
	// Generated code is announced late, and replaced.
	uint32_t id = mapping->is_jit ? INDEX_ABSENT : set_intern(&book->compiled, &key);
	struct rule rule = { .kind = RULE_UNKNOWN, .function = NO_FUNCTION };

	if (id < known)
		return book->compiled.items[id].rule;
	if (has_code(book, mapping)) {
		rule = key.source == RULE_BY_TABLE    ? compile(book, &key) :
		       key.source == RULE_BY_EPILOGUE ? infer(book, &key) :
							rebase_on_sp(book, &key);
		calls_describe(&book->calls, key.binary, key.offset, key.interrupted, &rule);
	}
	if (id != INDEX_ABSENT)
		book->compiled.items[id].rule = rule;
	return rule;
}

bool rule_book_fill(struct rule_book *book, const struct space *space, uint64_t pc,
		    bool interrupted, struct rule *ret)
{
	const struct mapping *mapping = space_find(space, pc - !interrupted);

	if (!mapping || !mapping->executable)
		return false;
	*ret = rule_at(
		book, mapping,
		(struct rule_key){ mapping->binary, mapping_offset(mapping, pc), interrupted });
	return true;
}

struct rule rule_book_infer(struct rule_book *book, const struct space *space, uint64_t pc,
			    bool interrupted, enum rule_source source)
{
	const struct mapping *mapping = space_find(space, pc - !interrupted);

	if (!mapping)
		return (struct rule){ .kind = RULE_UNKNOWN };
	return rule_at(book, mapping,
		       (struct rule_key){ mapping->binary, mapping_offset(mapping, pc), interrupted,
					  source });
}
