// Within the stack copy each frame follows its rule, and each step is checked against the code.
// Where a step fails, the frame pointer or a search of the stack may find the caller. Past the
// copy, and on another stack, only the kernel's frame-pointer walk is left. A frame without a
// record hides its caller from that walk, so the caller is worked out from the calls in the code,
// or a gap is marked.
#include "unwind/walk.h"

#include "binary/binary.h"
#include "binary/code.h"
#include "unwind/root_frames.h"
#include "unwind/unwind.h"

enum {
	MOST_WORDS_SEARCHED = 512,
	FRAMES_OF_ONE_STEP = 2, // The caller, and a gap or a hidden frame before it.
};

enum outcome {
	GOES_ON,
	AT_ROOT,
	STUCK,
};

// A frame that may be the caller.
struct caller {
	struct frame frame;
	struct rule rule;
	enum reach reach;
};

static const struct rule *rule_of(const struct walk *walk, const struct frame *frame)
{
	return cfi_cache_find(walk->cfi_cache, walk->space, frame->registers[walk->abi->pc],
			      frame->interrupted);
}

static inline enum reach reach_of(const struct walk *walk, const struct rule *caller)
{
	if (G_LIKELY(caller->call == CALL_DIRECT && caller->called == walk->rule.function))
		return REACH_SURELY;
	if (caller->call == CALL_DIRECT)
		return calls_reach(&walk->cfi_cache->calls, caller->called, walk->rule.function);
	// The kernel and Go's runtime plant these.
	return caller->call != CALL_NONE || caller->kind == RULE_SIGNAL ||
			       caller->kind == RULE_ROOT ?
		       REACH_PERHAPS :
		       REACH_NEVER;
}

// Completes a caller from its frame. False if that is not in code.
static inline bool check(const struct walk *walk, struct caller *caller)
{
	const struct rule *rule = rule_of(walk, &caller->frame);

	if (!rule)
		return false;
	caller->rule = *rule;
	caller->reach = reach_of(walk, rule);
	return true;
}

// Readers look a caller up at its address less one, which suits only true return addresses.
static inline void add_frame(struct walk *walk)
{
	bool is_exact = walk->frame.interrupted ||
			(walk->rule.kind == RULE_SIGNAL && walk->rule.call != CALL_DIRECT);

	walk->frames[walk->count] =
		walk->frame.registers[walk->abi->pc] + (walk->count && is_exact);
	walk->count++;
}

static enum outcome move_to(struct walk *walk, const struct caller *caller, bool by_record)
{
	walk->frame = caller->frame;
	walk->rule = caller->rule;
	walk->came_by_record = by_record;
	return GOES_ON;
}

static void blame_frame(struct walk *walk)
{
	const struct mapping *mapping = space_find(
		walk->space, walk->frame.registers[walk->abi->pc] - !walk->frame.interrupted);

	if (walk->cause)
		return;
	if (mapping && mapping->is_jit)
		walk->cause = MARK_CUT_IN_GENERATED_CODE;
	else if (!mapping || !binary_machine(mapping->binary))
		walk->cause = MARK_CUT_WITHOUT_BINARY;
	else
		walk->cause = MARK_CUT_WITHOUT_RULE;
}

static bool keeps_record(const struct walk *walk)
{
	return walk->rule.kind == RULE_UNKNOWN ?
		       calls_sets_frame_pointer(&walk->cfi_cache->calls, walk->rule.function) :
		       walk->rule.has_frame_record;
}

// Whether the record that led to the caller is the present frame's, and not one further out.
static bool owns_record(const struct walk *walk, const struct caller *caller)
{
	return caller->reach == REACH_SURELY ||
	       (caller->reach == REACH_PERHAPS && keeps_record(walk));
}

// The record belongs to the function that `caller` calls. If that calls the present one, it is the
// one frame between them.
static bool add_hidden_frame(struct walk *walk, const struct caller *caller)
{
	if (caller->rule.call != CALL_DIRECT)
		return false;
	uint64_t pc = caller->frame.registers[walk->abi->pc];
	uint64_t offset = calls_return_offset(&walk->cfi_cache->calls, caller->rule.called,
					      walk->rule.function);

	if (offset)
		walk->frames[walk->count++] = offset - space_find(walk->space, pc - 1)->to_offset;
	return offset;
}

static enum outcome move_by_record(struct walk *walk, const struct caller *caller)
{
	if (!owns_record(walk, caller) && !add_hidden_frame(walk, caller)) {
		blame_frame(walk);
		walk->has_gap = true;
		walk->frames[walk->count++] = UNWIND_GAP;
	}
	return move_to(walk, caller, true);
}

static bool is_planted(const struct caller *caller)
{
	return caller->rule.call == CALL_NONE && caller->reach == REACH_NEVER;
}

static bool has_room(const struct walk *walk)
{
	return walk->count + FRAMES_OF_ONE_STEP <= UNWIND_MOST_FRAMES;
}

// The entry of the kernel's walk that is the present frame, or 0.
static size_t entry_of_frame(const struct walk *walk)
{
	uint64_t pc = walk->frame.registers[walk->abi->pc];
	size_t visits = 0;

	for (size_t i = 1; i < walk->count; i++)
		visits += walk->frames[i] == pc;
	for (size_t entry = 1; visits && entry < walk->kernel_walk_count; entry++)
		if ((walk->kernel_walk[entry] & walk->abi->address_mask) == pc && !--visits)
			return entry;
	return 0;
}

// Which entry of the kernel's walk is the first from a record outside the present frame's callees.
static size_t first_unvisited_entry(const struct walk *walk, bool *ret_is_own)
{
	uint64_t at = walk->first_record, sp = walk->stack.start, fp = 0;
	size_t entry = 1;

	frame_register(&walk->frame, walk->abi->sp, &sp);
	frame_register(&walk->frame, walk->abi->fp, &fp);
	while (at != fp && at < sp && entry < walk->kernel_walk_count &&
	       stack_read(&walk->stack, at, &at))
		entry++;
	// A record may lie below the stack pointer, and so outside the copy, as Go's does around a
	// block copy. The return addresses then tell how far the kernel has come.
	size_t present = at < walk->stack.start ? entry_of_frame(walk) : 0;

	*ret_is_own = at == fp || present;
	return present ? present + 1 : entry;
}

static enum outcome join_kernel_walk(struct walk *walk)
{
	bool is_own;

	for (size_t entry = first_unvisited_entry(walk, &is_own); entry < walk->kernel_walk_count;
	     entry++) {
		struct caller caller = { 0 };

		frame_set(&caller.frame, walk->abi->pc,
			  walk->kernel_walk[entry] & walk->abi->address_mask);
		if (!has_room(walk) || !check(walk, &caller))
			return STUCK;
		if (is_planted(&caller))
			return is_own && walk->rule.has_frame_record ? AT_ROOT : STUCK;
		if (!is_own)
			caller.reach = REACH_NEVER;
		move_by_record(walk, &caller);
		add_frame(walk);
		if (walk->rule.kind == RULE_ROOT)
			return AT_ROOT;
		is_own = true;
	}
	return STUCK;
}

static bool is_in_other_code(const struct walk *walk, uint64_t address)
{
	const struct mapping *mapping = space_find(walk->space, address);

	return mapping && mapping->executable &&
	       mapping != space_find(walk->space, walk->frame.registers[walk->abi->pc]);
}

// The link register is stale once a function has made a call, but then it points into that
// function. If it points elsewhere and the frame record does not hold it, no record is set.
static bool find_by_link_register(const struct walk *walk, uint64_t fp, struct caller *ret)
{
	const struct abi *abi = walk->abi;
	uint64_t link, saved;

	if (!abi_has_link_register(abi) || !frame_register(&walk->frame, abi->link, &link) ||
	    (stack_read(&walk->stack, fp + WORD_SIZE, &saved) &&
	     !((saved ^ link) & abi->address_mask)))
		return false;
	ret->frame = (struct frame){ 0 };
	frame_set(&ret->frame, abi->fp, fp);
	frame_set(&ret->frame, abi->pc, link & abi->address_mask);
	return check(walk, ret) &&
	       (ret->reach == REACH_SURELY ||
		(ret->reach == REACH_PERHAPS && is_in_other_code(walk, link & abi->address_mask)));
}

static bool find_by_record(const struct walk *walk, uint64_t record, struct caller *ret)
{
	ret->frame = walk->frame;
	return frame_follow_record(&ret->frame, walk->abi, &walk->stack, record) &&
	       check(walk, ret) && !is_planted(ret);
}

// The frame pointer has been pushed, but does not point at the new record yet.
static bool find_by_fresh_record(const struct walk *walk, uint64_t fp, struct caller *ret)
{
	uint64_t sp, top;

	return frame_register(&walk->frame, walk->abi->sp, &sp) &&
	       stack_read(&walk->stack, sp, &top) && top == fp && find_by_record(walk, sp, ret) &&
	       ret->reach != REACH_NEVER;
}

// A stack is full of stale return addresses, so one counts only if its call surely leads here, if
// it lies in the function that owns the next record, or if it starts the thread.
static bool find_by_search(const struct walk *walk, uint64_t end, uint32_t owner,
			   struct caller *ret)
{
	const struct abi *abi = walk->abi;
	uint64_t at, word;

	if (abi_has_link_register(abi) || !frame_register(&walk->frame, abi->sp, &at))
		return false;
	ret->frame = walk->frame;
	ret->frame.known &= REGISTER_BIT(abi->fp);
	ret->frame.interrupted = false;
	for (int i = 0; i < MOST_WORDS_SEARCHED && at < end && stack_read(&walk->stack, at, &word);
	     i++) {
		at += abi->word_size;
		frame_set(&ret->frame, abi->sp, at);
		frame_set(&ret->frame, abi->pc, word);
		if (!check(walk, ret) || ret->reach == REACH_NEVER ||
		    ret->rule.call < CALL_INDIRECT)
			continue;
		if (ret->reach == REACH_SURELY || ret->rule.kind == RULE_ROOT ||
		    (owner != NO_FUNCTION && ret->rule.function == owner))
			return true;
		// This may be the caller, which the next would then hide.
		if (ret->rule.call == CALL_INDIRECT && end == UINT64_MAX)
			return false;
	}
	return false;
}

// For a frame that no rule leads out of. Without `may_guess`, only what is proven is taken.
static enum outcome step_without_rule(struct walk *walk, bool may_guess)
{
	struct caller by_record, found;
	uint64_t fp = 0;
	bool has_fp = frame_register(&walk->frame, walk->abi->fp, &fp);

	if (has_fp && walk->frame.interrupted &&
	    (find_by_fresh_record(walk, fp, &found) || find_by_link_register(walk, fp, &found)))
		return move_to(walk, &found, true);
	bool has_record = has_fp && find_by_record(walk, fp, &by_record);

	if (has_record &&
	    (may_guess ? owns_record(walk, &by_record) : by_record.reach == REACH_SURELY))
		return move_to(walk, &by_record, true);
	// The ABI's mark of the outermost frame, if frame pointers are kept here.
	if (may_guess && has_fp && !fp && walk->came_by_record && keeps_record(walk))
		return AT_ROOT;
	bool is_elsewhere = has_fp && fp - walk->stack.start >= walk->stack.size;
	uint32_t owner = has_record && by_record.rule.call == CALL_DIRECT ? by_record.rule.called :
									    NO_FUNCTION;

	bool leaves_copy = walk->rule.switches_stacks ||
			   (keeps_record(walk) &&
			    (walk->came_by_record || walk->rule.function != NO_FUNCTION));

	if (may_guess && is_elsewhere && leaves_copy)
		return join_kernel_walk(walk);
	if (!walk->rule.switches_stacks &&
	    find_by_search(walk, has_record ? fp : UINT64_MAX, owner, &found))
		return move_to(walk, &found, false);
	if (!may_guess)
		return STUCK;
	if (has_record)
		return move_by_record(walk, &by_record);
	blame_frame(walk);
	return join_kernel_walk(walk);
}

static bool find_by_rule(const struct walk *walk, const struct rule *rule, struct caller *ret)
{
	ret->frame = walk->frame;
	return frame_follow_rule(&ret->frame, walk->abi, &walk->stack, &walk->cfi_cache->store,
				 rule);
}

static bool is_frameless(const struct walk *walk)
{
	return walk->rule.cfa.kind == LOCATION_REGISTER && walk->rule.cfa.base == walk->abi->sp &&
	       walk->rule.cfa.operand <= walk->abi->word_size;
}

// The rule has led to no return address. Either it is wrong, or this is a fiber, whose first
// function returns to 0 or to an address that its library has planted.
static enum outcome step_after_bad_rule(struct walk *walk, struct caller *named)
{
	const struct abi *abi = walk->abi;
	struct rule inferred =
		cfi_cache_infer(walk->cfi_cache, walk->space, walk->frame.registers[abi->pc],
				walk->frame.interrupted, RULE_BY_EPILOGUE);
	uint64_t pc = named->frame.registers[abi->pc];
	struct caller other;
	bool has_other = inferred.kind != RULE_UNKNOWN && find_by_rule(walk, &inferred, &other);

	if (has_other && check(walk, &other) && other.reach != REACH_NEVER)
		return move_to(walk, &other, false);
	// Zeros are common on a stack, and assembly often claims to have no frame when it has one.
	bool is_confirmed =
		has_other ? other.frame.registers[abi->pc] == pc : pc || !is_frameless(walk);

	if (!is_confirmed || (pc && !(check(walk, named) && is_planted(named) &&
				      named->rule.function != walk->rule.function))) {
		walk->rule.has_frame_record = false;
		walk->rule.kind = RULE_UNKNOWN;
		return step_without_rule(walk, true);
	}
	if (!has_other && step_without_rule(walk, false) == GOES_ON)
		return GOES_ON;
	if (pc) // Often the first byte of its function.
		walk->frames[walk->count++] = pc + 1;
	return AT_ROOT;
}

// /proc gives only the sp and pc of a thread that waits, and its frame pointer then reads 0.
static bool find_without_frame_pointer(const struct walk *walk, struct caller *ret)
{
	const struct abi *abi = walk->abi;

	if (walk->rule.cfa.kind != LOCATION_REGISTER || walk->rule.cfa.base != abi->fp ||
	    walk->frame.registers[abi->fp])
		return false;
	struct rule rule =
		cfi_cache_infer(walk->cfi_cache, walk->space, walk->frame.registers[abi->pc],
				walk->frame.interrupted, RULE_BY_PROLOGUE);

	return rule.kind != RULE_UNKNOWN && find_by_rule(walk, &rule, ret) && check(walk, ret) &&
	       ret->reach != REACH_NEVER;
}

// False if no runtime knows the frame.
static bool step_by_runtime(struct walk *walk, enum outcome *ret)
{
	const struct mapping *mapping =
		space_find(walk->space, walk->frame.registers[walk->abi->pc]);
	struct generated_step step = { walk->space, &walk->stack, &walk->frame,
				       walk->frames + walk->count,
				       UNWIND_MOST_FRAMES - walk->count - 1 };
	size_t count = mapping && mapping->is_jit ?
			       walk->generated->step(walk->generated->context, &step) :
			       0;
	struct caller caller = { step.caller };

	if (!count)
		return false;
	walk->count += count;
	walk->has_runtime_frames = true;
	*ret = step.has_caller && check(walk, &caller) ? move_to(walk, &caller, false) : STUCK;
	if (*ret == STUCK)
		walk->cause = step.outruns_copy ? MARK_CUT_BY_COPY : MARK_CUT_IN_GENERATED_CODE;
	return true;
}

static enum outcome step_outward(struct walk *walk)
{
	struct caller caller;
	enum outcome outcome;

	if (G_UNLIKELY(walk->generated) && step_by_runtime(walk, &outcome))
		return outcome;

	if (walk->rule.kind == RULE_UNKNOWN)
		return step_without_rule(walk, true);
	if (find_by_rule(walk, &walk->rule, &caller)) {
		if (check(walk, &caller) && caller.reach != REACH_NEVER)
			return move_to(walk, &caller,
				       walk->rule.kind == RULE_INFERRED &&
					       walk->rule.has_frame_record);
		return step_after_bad_rule(walk, &caller);
	}
	if (find_without_frame_pointer(walk, &caller))
		return move_to(walk, &caller, false);
	if (frame_outruns_copy(&walk->frame, walk->abi, &walk->stack, &walk->cfi_cache->store,
			       &walk->rule)) {
		walk->cause = walk->cause ?: MARK_CUT_BY_COPY;
		return join_kernel_walk(walk);
	}
	return step_without_rule(walk, true);
}

uint16_t walk_stack(struct walk *walk)
{
	const struct rule *first = rule_of(walk, &walk->frame);
	enum outcome outcome = GOES_ON;

	walk->rule =
		first ? *first : (struct rule){ .kind = RULE_UNKNOWN, .function = NO_FUNCTION };
	while (outcome == GOES_ON) {
		add_frame(walk);
		outcome = walk->rule.kind == RULE_ROOT ? AT_ROOT :
			  has_room(walk)	       ? step_outward(walk) :
							 STUCK;
	}
	if (!walk->has_gap &&
	    (outcome == AT_ROOT || root_frame_ends_stack(walk->space, walk->frames, walk->count)))
		return MARK_STACK_WHOLE;
	return MARK_STACK_CUT | walk->cause;
}

bool walk_check(struct walk *walk, const uint64_t *frames, size_t count)
{
	const struct rule *rule = cfi_cache_find(walk->cfi_cache, walk->space, *frames, true);

	for (walk->count = 1; rule && rule->kind == RULE_CALL && walk->count < count;
	     walk->count++) {
		walk->rule.function = rule->function;
		rule = cfi_cache_find(walk->cfi_cache, walk->space, frames[walk->count], false);
		if (!rule || reach_of(walk, rule) == REACH_NEVER)
			return false;
	}
	return rule && rule->kind == RULE_ROOT && walk->count == count;
}
