// report -D: the records as they are stored, before any rule.
#include <inttypes.h>

#include "base/vec.h"
#include "present/records/describe.h"
#include "present/records/record_line.h"

static void dump_read_values(struct out *out, const struct perf_event_attr *attr,
			     const struct perf_sample *sample)
{
	size_t count = sample_read_count(attr, sample);

	if (count)
		out_printf(out, "... sample_read:\n.... group nr %zu\n", count);
	for (size_t i = 0; i < count; i++) {
		struct sample_read_value read = sample_read_value(attr, sample, i);
		out_printf(out, "..... id %016" PRIx64 ", value %016" PRIx64 ", lost %" PRIu64 "\n",
			   read.id, read.value, read.lost);
	}
}

static void dump_stacks(struct out *out, uint64_t type, const struct perf_sample *sample)
{
	if (type & PERF_SAMPLE_CALLCHAIN || sample->chain_count)
		out_printf(out, "... FP chain: nr:%zu\n", sample->chain_count);
	for (size_t i = 0; i < sample->chain_count; i++)
		out_printf(out, "..... %2zu: %016" PRIx64 "\n", i, sample->chain[i]);
	if (type & PERF_SAMPLE_BRANCH_STACK)
		out_printf(out, "... branch stack: nr:%zu\n", sample->branch_count);
	for (size_t i = 0; i < sample->branch_count; i++) {
		const struct perf_branch_entry *branch = &sample->branches[i];
		out_printf(out, "..... %2zu: %016llx -> %016llx %u cycles %c%c%c%c\n", i,
			   branch->from, branch->to, (unsigned int)branch->cycles,
			   branch->mispred ? 'M' : ' ', branch->predicted ? 'P' : ' ',
			   branch->abort ? 'A' : ' ', branch->in_tx ? 'T' : ' ');
	}
	if (type & PERF_SAMPLE_STACK_USER)
		out_printf(out, "... ustack: size %" PRIu64 " of %" PRIu64 "\n",
			   sample->stack_dyn_size, sample->stack_size);
}

static void dump_registers(struct out *out, const struct architecture *architecture,
			   const char *kind, const struct sample_registers *registers)
{
	uint64_t value;

	if (registers->abi)
		out_printf(out, "... %s regs: mask %#" PRIx64 " ABI %s-bit\n", kind,
			   registers->mask,
			   registers->abi == PERF_SAMPLE_REGS_ABI_32 ? "32" : "64");
	for (int bit = 0; bit < 64; bit++) {
		const char *name = architecture_register_name(architecture, bit);
		if (sample_register(registers, bit, &value))
			out_printf(out, ".... %-5s 0x%016" PRIx64 "\n", name ? name : "unknown",
				   value);
	}
}

static void dump_values(struct out *out, uint64_t type, const struct perf_sample *sample)
{
	static const char *const marks[] = { "skid-moved",  "skid-unplaced", "ip-repaired",
					     "stack-whole", "stack-cut",     "chain-reconciled" };
	const struct {
		uint64_t bit;
		const char *name;
		uint64_t value;
	} values[] = {
		{ PERF_SAMPLE_RAW, "raw size", sample->raw_size },
		{ PERF_SAMPLE_WEIGHT_TYPE, "weight", sample->weight },
		{ PERF_SAMPLE_DATA_SRC, "data_src", sample->data_src },
		{ PERF_SAMPLE_TRANSACTION, "transaction", sample->transaction },
		{ PERF_SAMPLE_PHYS_ADDR, "phys_addr", sample->phys_addr },
		{ PERF_SAMPLE_CGROUP, "cgroup", sample->cgroup },
		{ PERF_SAMPLE_DATA_PAGE_SIZE, "data page size", sample->data_page_size },
		{ PERF_SAMPLE_CODE_PAGE_SIZE, "code page size", sample->code_page_size },
		{ PERF_SAMPLE_AUX, "aux size", sample->aux_size },
	};

	for (size_t i = 0; i < ARRAY_LEN(values); i++)
		if (type & values[i].bit)
			out_printf(out, "... %s: %#" PRIx64 "\n", values[i].name, values[i].value);
	for (size_t bit = 0; bit < ARRAY_LEN(marks); bit++)
		if (sample->marks >> bit & 1)
			out_printf(out, "... mark: %s\n", marks[bit]);
}

static void dump_sample(struct out *out, const struct recording *recording,
			const struct recorded_event *event, const struct perf_event_header *record)
{
	struct perf_sample sample;

	if (!event || !sample_decode(&event->attr, record, &sample)) {
		out_printf(out, "PERF_RECORD_SAMPLE (%s)\n",
			   event ? "malformed" : "of no known event");
		return;
	}
	out_printf(out,
		   "PERF_RECORD_SAMPLE(IP, 0x%x): %d/%d: %#" PRIx64 " period: %" PRIu64
		   " addr: %#" PRIx64 "\n... event: ",
		   sample.misc, sample.pid, sample.tid, sample.ip, sample.period, sample.addr);
	print_clean(out, event->name);
	out_char(out, '\n');
	dump_read_values(out, &event->attr, &sample);
	dump_stacks(out, event->attr.sample_type, &sample);
	dump_registers(out, &recording->architecture, "user", &sample.user_regs);
	dump_registers(out, &recording->architecture, "intr", &sample.intr_regs);
	dump_values(out, event->attr.sample_type, &sample);
}

static void dump_record(struct out *out, const struct recording *recording,
			const struct selection *selection, const struct perf_event_header *record,
			uint64_t position)
{
	const struct recorded_event *event = recording_event_of(recording, record);
	struct sample_id id = { .cpu = -1 };

	if (!g_strcmp0(note_kind_name(record), "reads"))
		return; // They are printed one by one, each at its own time.
	if (event)
		sample_id_decode(&event->attr, record, &id);
	if (record->type == PERF_RECORD_SAMPLE && !id_is_selected(selection, &id))
		return;
	if (id.cpu >= 0)
		out_printf(out, "%d ", id.cpu);
	out_printf(out, "%" PRIu64 " %#" PRIx64 " [%#x]: ", id.time,
		   recording->storage.data_offset + position, record->size);
	if (record->type == PERF_RECORD_SAMPLE)
		dump_sample(out, recording, event, record);
	else
		record_line_print(out, recording, record);
}

static void dump_read(struct out *out, const struct notes *notes, const struct note_read *read)
{
	const struct note_counter *counter = &notes->counters.items[read->counter];

	if (read->cpu >= 0)
		out_printf(out, "%d ", read->cpu);
	out_printf(out, "%" PRIu64 " COUNTER_READ: ", read->time);
	print_clean(out, counter->name);
	out_printf(out, ": %.15g%s", (double)read->value * counter->scale,
		   *counter->unit ? " " : "");
	print_clean(out, counter->unit);
	out_printf(out, " in %" PRIu64 " ns%s%s%s\n", read->duration,
		   read->flags & NOTE_READ_LATE ? " (late)" : "",
		   read->flags & NOTE_READ_FAILED ? " (failed)" : "",
		   read->flags & NOTE_READ_MULTIPLEXED ? " (multiplexed: an estimate)" : "");
}

// Prints the reads from `*next` on that are no later than `time`.
static void dump_reads(struct out *out, const struct notes *notes,
		       const struct selection *selection, size_t *next, uint64_t time)
{
	const struct note_read *reads = (const void *)notes->reads.items;

	for (; *next < notes->reads.count && reads[*next].time <= time; ++*next)
		if (counter_read_selected(selection, &reads[*next]))
			dump_read(out, notes, &reads[*next]);
}

void describe_records(struct out *out, const struct record_stream *stream,
		      const struct selection *selection)
{
	const struct recording *recording = stream->recording;
	VEC(struct placed_record {
		struct timed_record timed;
		uint64_t position;
	}) records = { 0 };
	uint64_t latest = 0;
	size_t next_read = 0;

	FOR_EACH_HELD_RECORD(record, stream) {
		// The tool's records have no time: they stay behind what came before them.
		uint64_t time = record->type < RECORD_FIRST_OF_TOOL ?
					recording_time_of(recording, record) :
					latest;
		latest = MAX(latest, time);
		vec_push(&records, (struct placed_record){ { time, record },
							   record_position(chunk, record) });
	}
	vec_sort_stable(&records, timed_record_compare);
	for (size_t i = 0; i < records.count && !out->errnum; i++) {
		dump_reads(out, &recording->notes, selection, &next_read,
			   records.items[i].timed.time);
		dump_record(out, recording, selection, records.items[i].timed.record,
			    records.items[i].position);
	}
	dump_reads(out, &recording->notes, selection, &next_read, UINT64_MAX);
	vec_free(&records);
	describe_statistics(out, stream);
}
