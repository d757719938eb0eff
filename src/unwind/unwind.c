#include "unwind/unwind.h"

#include "unwind/root_frames.h"
#include "unwind/walk.h"

struct unwinder {
	struct architecture architecture;
	struct cfi_cache *cfi_caches[2]; // For 64-bit tasks, and for 32-bit ones.
	VEC(uint64_t) chain;
};

uint64_t unwind_registers(const struct architecture *architecture)
{
	const struct abi *abi = abi_of(architecture, PERF_SAMPLE_REGS_ABI_64);
	uint64_t mask = 0;

	// Hand-written assembly keeps its CFA in any register that it likes.
	for (size_t i = 0; abi && i < abi->register_count; i++)
		mask |= REGISTER_BIT(abi->sample_bit[i]);
	return mask;
}

struct unwinder *unwinder_create(const struct architecture *architecture)
{
	struct unwinder *unwinder = g_new0(struct unwinder, 1);

	unwinder->architecture = *architecture;
	return unwinder;
}

void unwinder_destroy(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	for (size_t i = 0; i < ARRAY_LEN(unwinder->cfi_caches); i++)
		cfi_cache_destroy(unwinder->cfi_caches[i]);
	vec_free(&unwinder->chain);
	g_free(unwinder);
}

static bool start_walk(struct walk *walk, const struct perf_sample *sample)
{
	const struct abi *abi = walk->abi;
	uint64_t value;

	if (!abi)
		return false;
	for (uint8_t number = 0; number < abi->register_count; number++)
		if (sample_register(&sample->user_regs, abi->sample_bit[number], &value))
			frame_set(&walk->frame, number,
				  abi->word_size == WORD_SIZE ? value : (uint32_t)value);
	walk->frame.interrupted = true;
	walk->first_record = walk->frame.registers[abi->fp];
	walk->stack = (struct stack_copy){ sample->stack, .size = sample->stack_dyn_size,
					   .word_size = abi->word_size };
	return frame_register(&walk->frame, abi->sp, &walk->stack.start) &&
	       frame_register(&walk->frame, abi->pc, &value);
}

static struct cfi_cache *cfi_cache_of(struct unwinder *unwinder, const struct abi *abi)
{
	struct cfi_cache **cfi_cache = &unwinder->cfi_caches[abi->word_size != WORD_SIZE];

	if (!*cfi_cache)
		*cfi_cache = cfi_cache_create(abi);
	cfi_cache_trim(*cfi_cache);
	return *cfi_cache;
}

// IBS and older PEBS put the precise IP among the interrupt's registers, where it does not go with
// sp. The kernel's walk starts at the IP that does. Newer PEBS replaces all registers.
static uint16_t walk_from_consistent_registers(struct walk *walk)
{
	if (walk->kernel_walk_count &&
	    walk->kernel_walk[0] != walk->frame.registers[walk->abi->pc]) {
		struct walk of_interrupt = *walk;

		frame_set(&of_interrupt.frame, walk->abi->pc, walk->kernel_walk[0]);
		if (walk_stack(&of_interrupt) == MARK_STACK_WHOLE) {
			walk->count = of_interrupt.count;
			walk->has_runtime_frames = of_interrupt.has_runtime_frames;
			return MARK_STACK_WHOLE;
		}
	}
	return walk_stack(walk);
}

uint64_t unwind_stack_pointer(const struct perf_sample *sample)
{
	struct architecture here = architecture_of_host();
	const struct abi *abi = abi_of(&here, sample->user_regs.abi);
	uint64_t sp = 0;

	return abi && sample_register(&sample->user_regs, abi->sample_bit[abi->sp], &sp) ? sp : 0;
}

uint64_t unwind_check_walked(struct unwinder *unwinder, const struct space *space,
			     struct perf_sample *sample)
{
	struct walk walk = { .abi = abi_of(&unwinder->architecture, PERF_SAMPLE_REGS_ABI_64),
			     .space = space };
	size_t first = sample_first_user_entry(sample);
	walk.cfi_cache = cfi_cache_of(unwinder, walk.abi);
	if (first == sample->chain_count ||
	    walk_check(&walk, sample->chain + first, sample->chain_count - first))
		return 0;
	sample->chain_count = first + walk.count;
	sample->marks =
		(sample->marks & ~MARK_STACK_WHOLE) | MARK_STACK_CUT | MARK_CUT_WITHOUT_RULE;
	return sample->chain[sample->chain_count - 1] - (walk.count > 1);
}

// Moves what precedes the chain's user part to the unwinder, with room for a new one behind it.
static uint64_t *keep_kernel_part(struct unwinder *unwinder, struct perf_sample *sample)
{
	size_t kept = sample_entries_before_user(sample);

	vec_reserve(&unwinder->chain, kept + 1 + UNWIND_MOST_FRAMES);
	if (kept)
		memcpy(unwinder->chain.items, sample->chain, kept * sizeof(*sample->chain));
	sample->chain = unwinder->chain.items;
	sample->chain_count = kept;
	unwinder->chain.items[kept] = PERF_CONTEXT_USER;
	return unwinder->chain.items + kept + 1;
}

bool unwind_adopt(struct unwinder *unwinder, const struct space *space,
		  const struct user_stack *stack, struct perf_sample *sample)
{
	if (stack->space_serial != space->serial)
		return false;
	memcpy(keep_kernel_part(unwinder, sample), stack->frames,
	       stack->count * sizeof(*stack->frames));
	sample->chain_count += 1 + stack->count;
	sample->marks |= stack->marks;
	return true;
}

void unwind_sample(struct unwinder *unwinder, const struct space *space, struct perf_sample *sample)
{
	unwind_sample_through(unwinder, space, sample, NULL);
}

void unwind_sample_through(struct unwinder *unwinder, const struct space *space,
			   struct perf_sample *sample, const struct generated_code *generated)
{
	struct walk walk = { .abi = abi_of(&unwinder->architecture, sample->user_regs.abi),
			     .space = space,
			     .generated = generated };

	if (sample->user_regs.abi == PERF_SAMPLE_REGS_ABI_NONE ||
	    sample->marks & MARK_UNWOUND_IN_KERNEL)
		return;
	if (!start_walk(&walk, sample)) {
		sample->marks |= MARK_STACK_CUT;
		return;
	}
	size_t first = sample_first_user_entry(sample);

	if (first < sample->chain_count) {
		walk.kernel_walk = sample->chain + first;
		walk.kernel_walk_count = sample->chain_count - first;
	}
	walk.frames = keep_kernel_part(unwinder, sample);
	if (sample_cpumode(sample) == PERF_RECORD_MISC_KERNEL && !walk.stack.size &&
	    root_frame_gave_up_memory(space, walk.frame.registers[walk.abi->pc])) {
		sample->marks |= MARK_STACK_WHOLE;
		return;
	}
	walk.cfi_cache = cfi_cache_of(unwinder, walk.abi);
	sample->marks |= walk_from_consistent_registers(&walk);
	sample->marks |= walk.has_runtime_frames ? MARK_RUNTIME_FRAMES : 0;
	sample->chain_count += 1 + walk.count;
}
