#include "unwind/epilogue.h"

enum {
	MOST_INSTRUCTIONS = 4000,
	MOST_FORKS = 128,
	CALL_ALIGNMENT = 16,
	GENERAL_REGISTERS = 16,
};

// One way through the code. Places on the stack count from sp at the search's start.
struct path {
	uint64_t offset;
	int32_t sp, sp_at_call;
	bool has_call;
	uint16_t restored; // A bit for each register that `slots` has a place for.
	int32_t slots[GENERAL_REGISTERS];
};

struct search {
	struct epilogue_finder *finder;
	struct binary *binary;
	uint64_t goal; // An offset, or 0 for a return.
	size_t budget, fork_count;
	struct path forks[MOST_FORKS];
};

static void apply(struct path *path, const struct effect *effect)
{
	if (effect->loaded != NO_REGISTER) {
		int32_t slot = path->sp + effect->load_offset;

		// A slot below the start is filled on the way, from a register that is still
		// intact.
		path->slots[effect->loaded] = slot;
		path->restored &= (uint16_t)~REGISTER_BIT(effect->loaded);
		path->restored |= slot >= 0 ? REGISTER_BIT(effect->loaded) : 0;
	}
	if (effect->flow == FLOW_CALL && !path->has_call) {
		path->has_call = true;
		path->sp_at_call = path->sp;
	}
	path->sp += effect->sp_change;
	path->offset = effect->flow == FLOW_JUMP ? effect->target : path->offset + effect->size;
}

// A path that runs on past a call that never returns enters the next function, and comes out of it
// with sp as it was at the call. A true return has sp out of step with calls by a word.
static bool is_true_return(const struct path *path)
{
	return path->sp >= 0 &&
	       (!path->has_call || (path->sp + WORD_SIZE - path->sp_at_call) % CALL_ALIGNMENT == 0);
}

static bool reaches_goal(struct search *search, struct path *path)
{
	while (search->budget) {
		if (search->goal && path->offset == search->goal)
			return true;
		struct effect *effect =
			effect_at(&search->finder->effects, search->binary, path->offset);

		search->budget--;
		if (search->goal && (effect->flow == FLOW_LEAVE || effect->flow == FLOW_BY_RECORD))
			return false;
		if (effect->flow == FLOW_LEAVE)
			return is_true_return(path);
		if (effect->flow == FLOW_BY_RECORD)
			search->budget = 0;
		if (effect->flow == FLOW_LOST || effect->visit == search->finder->searches)
			return false;
		effect->visit = search->finder->searches;
		apply(path, effect);
		if (effect->flow == FLOW_BRANCH && search->fork_count < MOST_FORKS) {
			search->forks[search->fork_count] = *path;
			search->forks[search->fork_count++].offset = effect->target;
		}
	}
	return false;
}

static bool find_path(struct search *search, struct path *ret)
{
	search->finder->searches++;
	while (search->fork_count) {
		*ret = search->forks[--search->fork_count];
		if (reaches_goal(search, ret))
			return true;
	}
	return false;
}

static struct rule rule_of(const struct path *path, const struct abi *abi, struct rule_store *store)
{
	int32_t cfa = path->sp + WORD_SIZE;
	struct rule rule = rule_from_sp(abi, RULE_INFERRED, cfa, abi->pc);

	rule_add_slot(store, &rule, abi->pc, -WORD_SIZE);
	for (unsigned int number = 0; number < GENERAL_REGISTERS; number++)
		if (path->restored & REGISTER_BIT(number))
			rule_add_slot(store, &rule, number, path->slots[number] - cfa);
	rule.has_frame_record = rule_offset_of(store, &rule, abi->fp) == -FRAME_RECORD_SIZE;
	return rule;
}

struct rule epilogue_rule(struct epilogue_finder *finder, const struct abi *abi,
			  struct binary *binary, uint64_t offset, bool interrupted,
			  struct rule_store *store)
{
	struct search search = { finder, binary,
				 0,	 MOST_INSTRUCTIONS,
				 1,	 .forks[0] = { offset, .has_call = !interrupted } };
	struct path path;

	return find_path(&search, &path) ? rule_of(&path, abi, store) :
					   (struct rule){ .kind = RULE_UNKNOWN };
}

int32_t prologue_frame_size(struct epilogue_finder *finder, struct binary *binary, uint64_t start,
			    uint64_t offset)
{
	struct search search = {
		finder, binary, offset, MOST_INSTRUCTIONS, 1, .forks[0] = { start }
	};
	struct path path;

	return find_path(&search, &path) && path.sp <= 0 ? WORD_SIZE - path.sp : 0;
}
