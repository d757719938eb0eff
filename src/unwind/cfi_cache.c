#include "unwind/cfi_cache.h"

#include "binary/binary.h"
#include "binary/code.h"
#include "unwind/cfi.h"
#include "unwind/heuristics.h"

#define MOST_PARTS (4 << 20)

struct cfi_cache *cfi_cache_create(const struct abi *abi)
{
	struct cfi_cache *cfi_cache = g_new0(struct cfi_cache, 1);

	cfi_cache->abi = cfi_cache->calls.abi = abi;
	return cfi_cache;
}

static void free_parts(struct cfi_cache *cfi_cache)
{
	set_free(&cfi_cache->compiled);
	vec_free(&cfi_cache->store.saved);
	vec_free(&cfi_cache->store.operations);
	effects_clear(&cfi_cache->epilogues.effects);
	calls_clear(&cfi_cache->calls);
}

void cfi_cache_destroy(struct cfi_cache *cfi_cache)
{
	if (cfi_cache)
		free_parts(cfi_cache);
	g_free(cfi_cache);
}

void cfi_cache_trim(struct cfi_cache *cfi_cache)
{
	if (cfi_cache->compiled.count + cfi_cache->store.saved.count +
		    cfi_cache->store.operations.count + cfi_cache->epilogues.effects.known.count +
		    cfi_cache->calls.exits.count <=
	    MOST_PARTS)
		return;
	free_parts(cfi_cache);
	memset(cfi_cache->cache, 0, sizeof(cfi_cache->cache));
}

static struct rule infer(struct cfi_cache *cfi_cache, const struct rule_key *key)
{
	const struct abi *abi = cfi_cache->abi;
	struct rule rule = { .kind = RULE_UNKNOWN };

	if (key->interrupted)
		rule = heuristic_frameless(abi, key->binary, key->offset, &cfi_cache->store);
	if (rule.kind == RULE_UNKNOWN && abi->elf_machine == EM_X86_64)
		rule = epilogue_rule(&cfi_cache->epilogues, abi, key->binary, key->offset,
				     key->interrupted, &cfi_cache->store);
	return rule;
}

static struct rule compile(struct cfi_cache *cfi_cache, const struct rule_key *key)
{
	const struct abi *abi = cfi_cache->abi;
	// A call that never returns can be a function's last instruction.
	uint64_t within = key->offset - !key->interrupted;
	struct go_frame go_frame;

	if (binary_go_frame(key->binary, within, &go_frame))
		return go_rule(abi, &go_frame, &cfi_cache->store);
	// First, because the rows that some arm64 vDSOs have for it skip the interrupted frame.
	struct rule rule =
		heuristic_signal_return(abi, key->binary, key->offset, &cfi_cache->store);

	if (rule.kind == RULE_UNKNOWN)
		rule = cfi_rule(abi, key->binary, within, &cfi_cache->store);
	if (rule.kind == RULE_UNKNOWN && heuristic_is_entry(key->binary, key->offset))
		rule.kind = RULE_ROOT;
	if (rule.kind == RULE_UNKNOWN)
		rule = infer(cfi_cache, key);
	if (rule.kind == RULE_UNKNOWN && !key->interrupted &&
	    binary_kind(key->binary) == BINARY_ELF &&
	    heuristic_starts_thread(abi, key->binary, key->offset))
		rule.kind = RULE_ROOT;
	return rule;
}

static bool has_code(const struct cfi_cache *cfi_cache, const struct mapping *mapping)
{
	return mapping->is_jit || (binary_kind_uses_file_offsets(binary_kind(mapping->binary)) &&
				   binary_machine(mapping->binary) == cfi_cache->abi->elf_machine);
}

static struct rule rebase_on_sp(struct cfi_cache *cfi_cache, const struct rule_key *key)
{
	struct rule rule = compile(cfi_cache, key);
	uint64_t start, size;

	rule.cfa = (struct location){ LOCATION_REGISTER, .base = cfi_cache->abi->sp };
	if (cfi_cache->abi->elf_machine == EM_X86_64 &&
	    binary_function_range(key->binary, key->offset - !key->interrupted, &start, &size))
		rule.cfa.operand =
			prologue_frame_size(&cfi_cache->epilogues, key->binary, start, key->offset);
	return rule.cfa.operand ? rule : (struct rule){ .kind = RULE_UNKNOWN };
}

static struct rule rule_at(struct cfi_cache *cfi_cache, const struct mapping *mapping,
			   struct rule_key key)
{
	size_t known = cfi_cache->compiled.count;
	// Generated code is announced late, and replaced.
	uint32_t id = mapping->is_jit ? INDEX_ABSENT : set_intern(&cfi_cache->compiled, &key);
	struct rule rule = { .kind = RULE_UNKNOWN, .function = NO_FUNCTION };

	if (id < known)
		return cfi_cache->compiled.items[id].rule;
	if (has_code(cfi_cache, mapping)) {
		rule = key.source == RULE_BY_TABLE    ? compile(cfi_cache, &key) :
		       key.source == RULE_BY_EPILOGUE ? infer(cfi_cache, &key) :
							rebase_on_sp(cfi_cache, &key);
		calls_describe(&cfi_cache->calls, key.binary, key.offset, key.interrupted, &rule);
	}
	if (id != INDEX_ABSENT)
		cfi_cache->compiled.items[id].rule = rule;
	return rule;
}

bool cfi_cache_fill(struct cfi_cache *cfi_cache, const struct space *space, uint64_t pc,
		    bool interrupted, struct rule *ret)
{
	const struct mapping *mapping = space_find(space, pc - !interrupted);

	if (!mapping || !mapping->executable)
		return false;
	*ret = rule_at(
		cfi_cache, mapping,
		(struct rule_key){ mapping->binary, mapping_offset(mapping, pc), interrupted });
	return true;
}

struct rule cfi_cache_infer(struct cfi_cache *cfi_cache, const struct space *space, uint64_t pc,
			    bool interrupted, enum rule_source source)
{
	const struct mapping *mapping = space_find(space, pc - !interrupted);

	if (!mapping)
		return (struct rule){ .kind = RULE_UNKNOWN };
	return rule_at(cfi_cache, mapping,
		       (struct rule_key){ mapping->binary, mapping_offset(mapping, pc), interrupted,
					  source });
}
