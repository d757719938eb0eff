// Control came to the reported IP either from the instruction before it or by a branch. If every
// branch is recorded, the newest one tells which. Under a filter, the IP must be a place on which
// no unrecorded branch can land. x86 cannot be decoded backwards, so the instruction before the IP
// is found by decoding forwards from the newest branch's target.
#include "sample/repair/repair.h"

#include <elf.h>

#include "binary/binary.h"
#include "binary/code.h"
#include "sample/repair/branch_targets.h"

enum {
	LONGEST_RUN = 4096,
	ANSWER_BITS = 12,
};

struct question {
	struct binary *binary;
	uint64_t target, ip; // As offsets.
	uint64_t filter;
};

struct repair_answer {
	struct question question;
	bool certain;
	unsigned int step_back; // 0 where the newest branch itself caused the event.
};

struct repairer {
	const struct architecture *architecture;
	struct disassembler *x86_64, *x86_32;
	struct branch_targets *branch_targets;
	struct repair_answer answers[1 << ANSWER_BITS];
};

// A return from an interrupt can lead to any instruction. Where the event counts in the kernel and
// the stack leaves the kernel out, any sample could be that return's.
static bool records_levels_of_event(const struct perf_event_attr *attr)
{
	uint64_t levels = attr->branch_sample_type & PERF_SAMPLE_BRANCH_PLM_ALL;

	return !levels || ((attr->exclude_kernel || levels & PERF_SAMPLE_BRANCH_KERNEL) &&
			   (attr->exclude_user || levels & PERF_SAMPLE_BRANCH_USER));
}

bool repair_concerns(const struct architecture *architecture, const struct perf_event_attr *attr)
{
	return (architecture->id == ARCH_X86_64 || architecture->id == ARCH_X86_32) &&
	       attr->precise_ip && attr->type != PERF_TYPE_SOFTWARE &&
	       attr->sample_type & PERF_SAMPLE_BRANCH_STACK &&
	       !(attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK) &&
	       records_levels_of_event(attr);
}

struct repairer *repairer_create(const struct architecture *architecture)
{
	struct repairer *repairer = g_new0(struct repairer, 1);

	repairer->architecture = architecture;
	repairer->branch_targets = branch_targets_create();
	// Without a disassembler, samples stay inexact and are counted so.
	error_free(disassembler_create(EM_X86_64, SYNTAX_INTEL, &repairer->x86_64));
	error_free(disassembler_create(EM_386, SYNTAX_INTEL, &repairer->x86_32));
	return repairer;
}

void repairer_destroy(struct repairer *repairer)
{
	if (!repairer)
		return;
	disassembler_destroy(repairer->x86_64);
	disassembler_destroy(repairer->x86_32);
	branch_targets_destroy(repairer->branch_targets);
	g_free(repairer);
}

static bool falls_through(enum instruction_kind kind)
{
	return kind == INSTRUCTION_PLAIN || kind == INSTRUCTION_REPEATED ||
	       kind == INSTRUCTION_CONDITIONAL_JUMP;
}

static struct repair_answer work_out(struct repairer *repairer, const struct mapping *mapping,
				     const struct question *question)
{
	struct repair_answer answer = { *question };
	unsigned int machine = binary_machine(question->binary);
	struct disassembler *disassembler = machine == EM_X86_64 ? repairer->x86_64 :
					    machine == EM_386	 ? repairer->x86_32 :
								   NULL;
	uint8_t code[LONGEST_RUN + INSTRUCTION_MAX_SIZE];
	size_t distance = question->ip - question->target, at = 0;
	size_t size = binary_read_code(question->binary, question->target, code,
				       distance + INSTRUCTION_MAX_SIZE);

	if (!disassembler || size <= distance) {
		answer.certain = !distance; // As in the kernel, this needs no code.
		return answer;
	}
	while (at < distance) {
		struct instruction next = disassemble(disassembler, code + at, size - at, at);

		if (!falls_through(next.kind))
			return answer;
		answer.step_back = next.size;
		at += next.size;
	}
	// A repeated instruction is its own successor.
	if (at != distance ||
	    disassemble(disassembler, code + at, size - at, at).kind == INSTRUCTION_REPEATED)
		return answer;
	answer.certain = question->filter & PERF_SAMPLE_BRANCH_ANY ||
			 !branch_targets_include(repairer->branch_targets, disassembler, mapping,
						 question->ip, question->filter);
	return answer;
}

static const struct repair_answer *ask(struct repairer *repairer, const struct mapping *mapping,
				       const struct question *question)
{
	uint64_t mixed = (question->ip ^ question->target << 20) * UINT64_C(0x9e3779b97f4a7c15);
	struct repair_answer *answer = &repairer->answers[mixed >> (64 - ANSWER_BITS)];

	if (memcmp(&answer->question, question, sizeof(*question)) != 0)
		*answer = work_out(repairer, mapping, question);
	return answer;
}

// The kinds of branch of which none is left out.
static uint64_t kinds_recorded(const struct perf_event_attr *attr)
{
	uint64_t filter = attr->branch_sample_type;

	if (!(filter & PERF_SAMPLE_BRANCH_ANY) &&
	    filter & (PERF_SAMPLE_BRANCH_IN_TX | PERF_SAMPLE_BRANCH_NO_TX))
		return 0;
	return filter;
}

// 0 if it is not certain.
static uint64_t eventing_ip(struct repairer *repairer, uint64_t filter, const struct space *space,
			    uint64_t ip, const struct perf_branch_entry *newest)
{
	const struct mapping *mapping = space_find(space, ip);
	bool in_kernel = is_kernel_address(repairer->architecture, ip);
	uint64_t distance = ip - newest->to;

	if (!newest->to || distance > LONGEST_RUN)
		return 0;
	// Under a filter the target may have been reached once more since.
	if (!distance && (!(filter & PERF_SAMPLE_BRANCH_ANY) ||
			  is_kernel_address(repairer->architecture, newest->from) != in_kernel))
		return 0;
	// The kernel and JITs rewrite their code, so no file says what ran.
	if (in_kernel || !mapping || mapping->is_jit || newest->to < mapping->start)
		return distance ? 0 : newest->from;

	const struct repair_answer *answer =
		ask(repairer, mapping,
		    &(struct question){ mapping->binary, mapping_offset(mapping, newest->to),
					mapping_offset(mapping, ip), filter });

	if (!answer->certain)
		return 0;
	return distance ? ip - answer->step_back : newest->from;
}

bool repair_apply(struct repairer *repairer, const struct perf_event_attr *attr,
		  const struct space *space, struct perf_sample *sample)
{
	unsigned int mode = sample_cpumode(sample);

	if (!sample->branch_count || sample->misc & PERF_RECORD_MISC_EXACT_IP ||
	    sample->marks & (MARKS_OF_SKID | MARK_IP_REPAIRED) ||
	    (mode != PERF_RECORD_MISC_USER && mode != PERF_RECORD_MISC_KERNEL) ||
	    !repair_concerns(repairer->architecture, attr))
		return false;

	uint64_t ip =
		eventing_ip(repairer, kinds_recorded(attr), space, sample->ip, sample->branches);

	if (!ip)
		return false;
	sample->ip = ip;
	sample->marks |= MARK_IP_REPAIRED;
	return true;
}
