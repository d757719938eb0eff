#include "perfdata/sample.h"

#include <string.h>

// Marks travel in one word after the last field: a tag above, the marks in the low 16 bits. Under
// the other tags, the words between the last field and that one are a callchain or a wait's
// details.
#define MARKS_TAG UINT64_C(0x314b524d50430000)
#define MARKS_AND_CHAIN_TAG UINT64_C(0x324b524d50430000)
#define MARKS_AND_WAIT_TAG UINT64_C(0x334b524d50430000)
#define MARKS_MASK UINT64_C(0xffff)

#define SAMPLE_ID_FIELDS                                                               \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)
#define LEADING_FIELDS (SAMPLE_ID_FIELDS | PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | PERF_SAMPLE_PERIOD)
#define READ_TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)
#define WORDS_PER_BRANCH (sizeof(struct perf_branch_entry) / 8)

// Samples are the hot path and are made of aligned words, so they have a cursor of their own.
// A failed read sticks, and gives zeros: one check at the end covers every field.
struct words {
	const uint64_t *pos, *end;
	bool failed;
};

static inline struct words words_of(const struct perf_event_header *record)
{
	const uint64_t *start = (const uint64_t *)record;
	return (struct words){ .pos = start + 1, .end = start + record->size / 8 };
}

static inline const uint64_t *take_array(struct words *in, uint64_t count, size_t words_each)
{
	const uint64_t *array = in->pos;
	if (count > UINT16_MAX || count * words_each > (size_t)(in->end - in->pos)) {
		in->failed = true;
		return NULL;
	}
	in->pos += count * words_each;
	return array;
}

static inline uint64_t take(struct words *in)
{
	if (in->pos < in->end)
		return *in->pos++;
	in->failed = true;
	return 0;
}

static inline uint64_t take_if(struct words *in, uint64_t wanted)
{
	return wanted ? take(in) : 0;
}

static inline uint64_t words_for(uint64_t bytes)
{
	return bytes / 8 + (bytes % 8 != 0);
}

static inline void take_task(struct words *in, int32_t *pid, int32_t *tid)
{
	uint64_t both = take(in);
	*pid = (int32_t)both;
	*tid = (int32_t)(both >> 32);
}

static size_t read_time_words(uint64_t format)
{
	return (size_t)__builtin_popcountll(format & READ_TIMES);
}

static size_t read_value_words(uint64_t format)
{
	return 1 + (size_t)__builtin_popcountll(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));
}

static inline void take_leading(struct words *in, uint64_t type, struct perf_sample *sample)
{
	sample->id = take_if(in, type & PERF_SAMPLE_IDENTIFIER);
	sample->ip = take_if(in, type & PERF_SAMPLE_IP);
	if (type & PERF_SAMPLE_TID)
		take_task(in, &sample->pid, &sample->tid);
	sample->time = take_if(in, type & PERF_SAMPLE_TIME);
	sample->addr = take_if(in, type & PERF_SAMPLE_ADDR);
	uint64_t plain_id = take_if(in, type & PERF_SAMPLE_ID);

	// The identifier is what chose the event, so it must outlast a damaged copy of itself.
	if (!(type & PERF_SAMPLE_IDENTIFIER))
		sample->id = plain_id;
	sample->stream_id = take_if(in, type & PERF_SAMPLE_STREAM_ID);
	if (type & PERF_SAMPLE_CPU)
		sample->cpu = (int32_t)take(in);
	if (type & PERF_SAMPLE_PERIOD)
		sample->period = take(in);
}

static void take_read(struct words *in, uint64_t format, struct perf_sample *sample)
{
	sample->read = in->pos;
	uint64_t count = format & PERF_FORMAT_GROUP ? take(in) : 1;
	take_array(in, read_time_words(format), 1);
	take_array(in, count, read_value_words(format));
	sample->read_words = (uint32_t)(in->pos - sample->read);
}

static void take_raw(struct words *in, struct perf_sample *sample)
{
	sample->raw = (const uint8_t *)in->pos + sizeof(uint32_t);
	sample->raw_size = (uint32_t)take(in);
	take_array(in, words_for(sizeof(uint32_t) + (uint64_t)sample->raw_size) - 1, 1);
}

static void take_branches(struct words *in, uint64_t branch_type, struct perf_sample *sample)
{
	sample->branch_count = take(in);
	sample->branch_hw_index = take_if(in, branch_type & PERF_SAMPLE_BRANCH_HW_INDEX);
	sample->branches = (const void *)take_array(in, sample->branch_count, WORDS_PER_BRANCH);
	if (branch_type & BRANCH_SAMPLE_COUNTERS)
		sample->branch_counters = take_array(in, sample->branch_count, 1);
}

static void take_registers(struct words *in, uint64_t mask, struct sample_registers *registers)
{
	registers->abi = take(in);
	registers->mask = mask;
	if (registers->abi)
		registers->values = take_array(in, (uint64_t)__builtin_popcountll(mask), 1);
}

static void take_stack(struct words *in, struct perf_sample *sample)
{
	sample->stack_size = take(in);
	sample->stack = (const uint8_t *)take_array(in, words_for(sample->stack_size), 1);
	sample->stack_dyn_size = take_if(in, sample->stack_size);
	in->failed |= sample->stack_dyn_size > sample->stack_size;
}

static void take_trailing(struct words *in, const struct perf_event_attr *attr,
			  struct perf_sample *sample)
{
	uint64_t type = attr->sample_type;
	if (type & PERF_SAMPLE_RAW)
		take_raw(in, sample);
	if (type & PERF_SAMPLE_BRANCH_STACK)
		take_branches(in, attr->branch_sample_type, sample);
	if (type & PERF_SAMPLE_REGS_USER)
		take_registers(in, attr->sample_regs_user, &sample->user_regs);
	if (type & PERF_SAMPLE_STACK_USER)
		take_stack(in, sample);
	sample->weight = take_if(in, type & PERF_SAMPLE_WEIGHT_TYPE);
	sample->data_src = take_if(in, type & PERF_SAMPLE_DATA_SRC);
	sample->transaction = take_if(in, type & PERF_SAMPLE_TRANSACTION);
	if (type & PERF_SAMPLE_REGS_INTR)
		take_registers(in, attr->sample_regs_intr, &sample->intr_regs);
	sample->phys_addr = take_if(in, type & PERF_SAMPLE_PHYS_ADDR);
	sample->cgroup = take_if(in, type & PERF_SAMPLE_CGROUP);
	sample->data_page_size = take_if(in, type & PERF_SAMPLE_DATA_PAGE_SIZE);
	sample->code_page_size = take_if(in, type & PERF_SAMPLE_CODE_PAGE_SIZE);
	if (type & PERF_SAMPLE_AUX) {
		sample->aux_size = take(in);
		sample->aux = (const uint8_t *)take_array(in, words_for(sample->aux_size), 1);
	}
}

static void take_own_words(struct words in, struct perf_sample *sample)
{
	size_t count = (size_t)(in.end - in.pos) - 1;
	uint64_t tag = in.pos[count] & ~MARKS_MASK;

	if (tag == MARKS_AND_WAIT_TAG && count * sizeof(uint64_t) >= sizeof(*sample->wait)) {
		sample->marks = (uint16_t)in.pos[count];
		sample->wait = (const void *)in.pos;
		return;
	}
	if (tag != (count ? MARKS_AND_CHAIN_TAG : MARKS_TAG))
		return;
	sample->marks = (uint16_t)in.pos[count];
	if (count) {
		sample->chain = in.pos;
		sample->chain_count = count;
	}
}

bool sample_decode(const struct perf_event_attr *attr, const struct perf_event_header *record,
		   struct perf_sample *ret)
{
	// Copying this compiles to vector moves; an initialiser becomes a slow `rep stos`.
	static const struct perf_sample empty = { .pid = -1, .tid = -1, .cpu = -1 };
	uint64_t type = attr->sample_type;
	struct words in = words_of(record);

	__builtin_memcpy(ret, &empty, sizeof(empty));
	ret->misc = record->misc;
	ret->period = attr->freq || !attr->sample_period ? 1 : attr->sample_period;
	take_leading(&in, type, ret);
	if (type & PERF_SAMPLE_READ)
		take_read(&in, attr->read_format, ret);
	if (type & PERF_SAMPLE_CALLCHAIN) {
		ret->chain_count = take(&in);
		ret->chain = take_array(&in, ret->chain_count, 1);
	}
	if (type & ~(uint64_t)(LEADING_FIELDS | PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN))
		take_trailing(&in, attr, ret);
	if (in.pos < in.end)
		take_own_words(in, ret);
	return !in.failed;
}

size_t sample_read_count(const struct perf_event_attr *attr, const struct perf_sample *sample)
{
	if (!sample->read_words)
		return 0;
	return attr->read_format & PERF_FORMAT_GROUP ? sample->read[0] : 1;
}

struct sample_read_value sample_read_value(const struct perf_event_attr *attr,
					   const struct perf_sample *sample, size_t index)
{
	uint64_t format = attr->read_format;
	struct words in = { .pos = sample->read, .end = sample->read + sample->read_words };
	struct sample_read_value read = { .value = take(&in) };

	read.enabled = take_if(&in, format & PERF_FORMAT_TOTAL_TIME_ENABLED);
	read.running = take_if(&in, format & PERF_FORMAT_TOTAL_TIME_RUNNING);
	if (format & PERF_FORMAT_GROUP) {
		take_array(&in, index, read_value_words(format));
		read.value = take(&in);
	}
	read.id = take_if(&in, format & PERF_FORMAT_ID);
	read.lost = take_if(&in, format & PERF_FORMAT_LOST);
	return read;
}

size_t sample_id_size(const struct perf_event_attr *attr)
{
	if (!attr->sample_id_all)
		return 0;
	return 8 * (size_t)__builtin_popcountll(attr->sample_type & SAMPLE_ID_FIELDS);
}

bool sample_id_decode(const struct perf_event_attr *attr, const struct perf_event_header *record,
		      struct sample_id *ret)
{
	struct perf_sample fields;
	struct words in = words_of(record);
	uint64_t type = attr->sample_type;
	size_t size = sample_id_size(attr);

	*ret = (struct sample_id){ .pid = -1, .tid = -1, .cpu = -1 };
	fields.pid = fields.tid = fields.cpu = -1;
	if (record->type == PERF_RECORD_SAMPLE) {
		take_leading(&in, type, &fields);
	} else if (record->type < RECORD_FIRST_OF_TOOL && size) {
		if (record->size < sizeof(*record) + size)
			return false;
		// The same order as in a sample, but for the identifier, which comes last.
		in.pos = in.end - size / 8;
		take_leading(&in, type & SAMPLE_ID_FIELDS & ~(uint64_t)PERF_SAMPLE_IDENTIFIER,
			     &fields);
		if (type & PERF_SAMPLE_IDENTIFIER)
			fields.id = take(&in);
	} else {
		return true;
	}
	if (in.failed)
		return false;
	*ret = (struct sample_id){ fields.pid,	fields.tid, fields.cpu,
				   fields.time, fields.id,  fields.stream_id };
	return true;
}

// The way out mirrors the way in: running out of room sticks.
struct room {
	uint64_t *pos, *end;
	bool failed;
};

static inline void put(struct room *out, uint64_t value)
{
	if (out->pos < out->end)
		*out->pos++ = value;
	else
		out->failed = true;
}

static inline void put_if(struct room *out, uint64_t wanted, uint64_t value)
{
	if (wanted)
		put(out, value);
}

// Fills `reserved` bytes, rounded up to words, with `size` bytes of `data` and then zeros.
static void put_padded(struct room *out, const void *data, uint64_t size, uint64_t reserved)
{
	uint64_t count = words_for(reserved);
	if (count > (size_t)(out->end - out->pos)) {
		out->failed = true;
		return;
	}
	if (size)
		memcpy(out->pos, data, size);
	memset((uint8_t *)out->pos + size, 0, count * 8 - size);
	out->pos += count;
}

static void put_bytes(struct room *out, const void *data, uint64_t size)
{
	put_padded(out, data, size, size);
}

static uint64_t task_word(int32_t pid, int32_t tid)
{
	return (uint64_t)(uint32_t)tid << 32 | (uint32_t)pid;
}

static void put_leading(struct room *out, uint64_t type, const struct perf_sample *sample)
{
	put_if(out, type & PERF_SAMPLE_IDENTIFIER, sample->id);
	put_if(out, type & PERF_SAMPLE_IP, sample->ip);
	put_if(out, type & PERF_SAMPLE_TID, task_word(sample->pid, sample->tid));
	put_if(out, type & PERF_SAMPLE_TIME, sample->time);
	put_if(out, type & PERF_SAMPLE_ADDR, sample->addr);
	put_if(out, type & PERF_SAMPLE_ID, sample->id);
	put_if(out, type & PERF_SAMPLE_STREAM_ID, sample->stream_id);
	put_if(out, type & PERF_SAMPLE_CPU, (uint32_t)sample->cpu);
	put_if(out, type & PERF_SAMPLE_PERIOD, sample->period);
}

static void put_raw(struct room *out, const struct perf_sample *sample)
{
	// The size shares its word with the first four bytes, and counts the padding.
	uint32_t head = 0, head_size = sample->raw_size < 4 ? sample->raw_size : 4;
	uint32_t rest = sample->raw_size - head_size;

	if (head_size)
		memcpy(&head, sample->raw, head_size);
	put(out, (uint64_t)head << 32 | (4 + 8 * words_for(rest)));
	if (rest)
		put_bytes(out, sample->raw + head_size, rest);
}

static void put_branches(struct room *out, uint64_t branch_type, const struct perf_sample *sample)
{
	size_t counters_size = sample->branch_count * 8;

	put(out, sample->branch_count);
	put_if(out, branch_type & PERF_SAMPLE_BRANCH_HW_INDEX, sample->branch_hw_index);
	put_bytes(out, sample->branches, sample->branch_count * sizeof(*sample->branches));
	if (branch_type & BRANCH_SAMPLE_COUNTERS)
		put_padded(out, sample->branch_counters,
			   sample->branch_counters ? counters_size : 0, counters_size);
}

static void put_registers(struct room *out, uint64_t mask, const struct sample_registers *registers)
{
	put(out, registers->abi);
	for (uint64_t left = registers->abi ? mask : 0; left; left &= left - 1) {
		uint64_t value = 0;
		sample_register(registers, __builtin_ctzll(left), &value);
		put(out, value);
	}
}

static void put_trailing(struct room *out, const struct perf_event_attr *attr,
			 const struct perf_sample *sample)
{
	uint64_t type = attr->sample_type;
	if (type & PERF_SAMPLE_RAW)
		put_raw(out, sample);
	if (type & PERF_SAMPLE_BRANCH_STACK)
		put_branches(out, attr->branch_sample_type, sample);
	if (type & PERF_SAMPLE_REGS_USER)
		put_registers(out, attr->sample_regs_user, &sample->user_regs);
	if (type & PERF_SAMPLE_STACK_USER) {
		put(out, sample->stack_size);
		put_padded(out, sample->stack, sample->stack_dyn_size, sample->stack_size);
		put_if(out, sample->stack_size, sample->stack_dyn_size);
	}
	put_if(out, type & PERF_SAMPLE_WEIGHT_TYPE, sample->weight);
	put_if(out, type & PERF_SAMPLE_DATA_SRC, sample->data_src);
	put_if(out, type & PERF_SAMPLE_TRANSACTION, sample->transaction);
	if (type & PERF_SAMPLE_REGS_INTR)
		put_registers(out, attr->sample_regs_intr, &sample->intr_regs);
	put_if(out, type & PERF_SAMPLE_PHYS_ADDR, sample->phys_addr);
	put_if(out, type & PERF_SAMPLE_CGROUP, sample->cgroup);
	put_if(out, type & PERF_SAMPLE_DATA_PAGE_SIZE, sample->data_page_size);
	put_if(out, type & PERF_SAMPLE_CODE_PAGE_SIZE, sample->code_page_size);
	if (type & PERF_SAMPLE_AUX) {
		put(out, sample->aux_size);
		put_bytes(out, sample->aux, sample->aux_size);
	}
}

size_t sample_encode(const struct perf_event_attr *attr, const struct perf_sample *sample,
		     void *out)
{
	uint64_t *start = out;
	struct room room = { .pos = start + 1, .end = start + RECORD_MAX_SIZE / 8 };

	put_leading(&room, attr->sample_type, sample);
	if (attr->sample_type & PERF_SAMPLE_READ)
		put_bytes(&room, sample->read, sample->read_words * UINT64_C(8));
	if (attr->sample_type & PERF_SAMPLE_CALLCHAIN) {
		put(&room, sample->chain_count);
		put_bytes(&room, sample->chain, sample->chain_count * 8);
	}
	put_trailing(&room, attr, sample);
	if (sample->wait) {
		put_bytes(&room, sample->wait, sizeof(*sample->wait));
		put(&room, MARKS_AND_WAIT_TAG | sample->marks);
	} else if (!(attr->sample_type & PERF_SAMPLE_CALLCHAIN) && sample->chain_count) {
		put_bytes(&room, sample->chain, sample->chain_count * 8);
		put(&room, MARKS_AND_CHAIN_TAG | sample->marks);
	} else {
		// A record that the kernel filled to the limit goes without marks, rather than be
		// lost.
		put_if(&room, sample->marks && room.pos < room.end, MARKS_TAG | sample->marks);
	}
	if (room.failed)
		return 0;

	struct perf_event_header header = { PERF_RECORD_SAMPLE, sample->misc,
					    (uint16_t)((room.pos - start) * 8) };
	memcpy(out, &header, sizeof(header));
	return header.size;
}

void sample_id_encode(const struct perf_event_attr *attr, const struct sample_id *id, void *out)
{
	uint64_t words[6];
	struct room room = { .pos = words, .end = words + 6 };
	uint64_t type = attr->sample_type & SAMPLE_ID_FIELDS;
	struct perf_sample fields = { .pid = id->pid,
				      .tid = id->tid,
				      .cpu = id->cpu,
				      .time = id->time,
				      .id = id->id,
				      .stream_id = id->stream_id };

	put_leading(&room, type & ~(uint64_t)PERF_SAMPLE_IDENTIFIER, &fields);
	put_if(&room, type & PERF_SAMPLE_IDENTIFIER, id->id);
	memcpy(out, words, sample_id_size(attr));
}
