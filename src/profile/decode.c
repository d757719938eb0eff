// A sample to pending entries: the sample rules, then addresses to sites.
#include "profile/builder.h"
#include "sample/chain.h"

// Longer runs between two branches mean that the hardware missed some.
#define LONGEST_BLOCK 65536
// A larger value is an address or a negative number, and a few would overflow a sum.
#define LARGEST_WEIGHT (UINT64_C(1) << 44)

// One sample on its way.
struct decoding {
	struct decoder *decoder;
	const struct profile_options *options;
	const struct architecture *architecture;
	const struct perf_event_attr *attr;
	struct perf_sample *sample;
	struct chain chain;
	struct address_context user, kernel;
	struct pending_sample pending;
};

static const struct space nowhere;

struct address_context address_context_in(const struct profile *profile,
					  const struct task_state *task, bool in_kernel,
					  uint64_t time)
{
	return (struct address_context){ in_kernel ? task->kernel : task->space, in_kernel, time,
					 profile->binaries };
}

static void find_task(struct decoding *d, uint64_t moment)
{
	struct decoder *decoder = d->decoder;
	unsigned int mode = sample_cpumode(d->sample);

	if (d->sample->pid != decoder->task_pid || d->sample->tid != decoder->task_tid ||
	    moment < decoder->task.from || moment >= decoder->task.until) {
		decoder->task_pid = d->sample->pid;
		decoder->task_tid = d->sample->tid;
		decoder->task = tasks_find(decoder->profile->builder->tasks, d->sample->pid,
					   d->sample->tid, moment);
	}
	d->user.space = decoder->task.space;
	d->kernel.space = decoder->task.kernel;
	d->user.in_kernel = false;
	d->kernel.in_kernel = true;
	d->user.time = d->kernel.time = d->sample->time;
	d->user.binaries = d->kernel.binaries = decoder->profile->binaries;
	// A guest's addresses mean nothing in the host's mappings.
	if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER ||
	    mode == PERF_RECORD_MISC_HYPERVISOR)
		d->user.space = &nowhere;
}

static uint32_t locate_anywhere(struct decoding *d, uint64_t address, enum site_kind kind)
{
	return locate(&d->decoder->addresses,
		      is_kernel_address(d->architecture, address) ? &d->kernel : &d->user, address,
		      kind);
}

static void push_site(struct decoding *d, uint32_t site)
{
	vec_push(&d->decoder->batch.stacks.sites, site);
}

static void push_run(struct decoding *d, const struct address_context *where,
		     const uint64_t *addresses, size_t count, enum site_kind first_kind)
{
	struct stack_batch *batch = &d->decoder->batch.stacks;

	if (count && first_kind != SITE_RETURN) {
		push_site(d, locate(&d->decoder->addresses, where, *addresses++, first_kind));
		count--;
	}
	vec_reserve(&batch->sites, count);
	locate_returns(&d->decoder->addresses, where, addresses, count,
		       batch->sites.items + batch->sites.count);
	batch->sites.count += count;
}

static bool has_call_stack_branches(const struct decoding *d)
{
	return d->sample->branch_count &&
	       d->attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
}

static void push_branch_callers(struct decoding *d)
{
	const struct perf_branch_entry *calls = d->sample->branches;

	if (d->chain.leaf_in_kernel)
		push_site(d,
			  locate_anywhere(d, d->chain.user_count ? d->chain.user[0] : calls[0].to,
					  SITE_EXACT));
	for (size_t i = 0; i < d->sample->branch_count && calls[i].from; i++)
		push_site(d, locate_anywhere(d, calls[i].from, SITE_EXACT));
}

static void push_user_callers(struct decoding *d)
{
	if (has_call_stack_branches(d)) {
		push_branch_callers(d);
		return;
	}
	if (d->chain.at_limit && !(d->sample->marks & MARK_STACK_WHOLE))
		d->sample->marks |= MARK_STACK_CUT;
	push_run(d, &d->user, d->chain.user, d->chain.user_count,
		 d->chain.leaf_in_kernel ? SITE_EXACT : SITE_RETURN);
}

static void push_branch_ends(struct decoding *d)
{
	for (size_t i = 0; i < d->sample->branch_count; i++) {
		const struct perf_branch_entry *branch = &d->sample->branches[i];

		if (branch->from || branch->to) {
			push_site(d, locate_anywhere(d, branch->to, SITE_EXACT));
			push_site(d, locate_anywhere(d, branch->from, SITE_EXACT));
		}
	}
}

static void push_made_up(struct decoding *d, struct site_key key)
{
	push_site(d, address_cache_intern(&d->decoder->addresses, &key));
}

static void push_leaf(struct decoding *d)
{
	struct address_cache *cache = &d->decoder->addresses;

	if (d->sample->marks & MARK_SKID_UNPLACED)
		push_made_up(d, (struct site_key){ .kind = SITE_SKID });
	else if (G_UNLIKELY(!d->chain.leaf) && event_samples_waits(d->attr))
		push_made_up(d, (struct site_key){ .kind = SITE_UNSEEN });
	else
		push_site(d, locate(cache, d->chain.leaf_in_kernel ? &d->kernel : &d->user,
				    d->chain.leaf, SITE_EXACT));
}

static void fold_runtime(struct decoding *d)
{
	size_t count = d->decoder->batch.stacks.sites.count;

	// A reader may ask for what is folded.
	if (d->options->name_everything) {
		push_leaf(d);
		push_user_callers(d);
		d->decoder->batch.stacks.sites.count = count;
	}
	chain_fold_interpreter(&d->chain, d->user.space, &d->decoder->folded);
}

// The kernel's frames are kept even in a flat profile, because they tell the context.
static void push_stack(struct decoding *d)
{
	const struct profile_options *options = d->options;
	struct stack_batch *batch = &d->decoder->batch.stacks;

	if (G_UNLIKELY(d->sample->marks & MARK_RUNTIME_FRAMES) && !options->interpreter_frames)
		fold_runtime(d);
	if (G_UNLIKELY(d->sample->marks & MARK_KERNEL_TIME)) {
		push_made_up(d, (struct site_key){ .kind = SITE_KERNEL_TIME, .in_kernel = true });
		if (!d->sample->ip)
			return;
	}
	push_leaf(d);
	if (options->branch_history)
		push_branch_ends(d);
	push_run(d, &d->kernel, d->chain.kernel, d->chain.kernel_count, SITE_RETURN);
	size_t flat_end = batch->sites.count;

	if (options->callers || options->name_everything)
		push_user_callers(d);
	else if (d->chain.at_limit && !(d->sample->marks & MARK_STACK_WHOLE))
		d->sample->marks |= MARK_STACK_CUT;
	size_t end = options->callers ? batch->sites.count : flat_end;

	if (options->name_addresses || options->name_everything)
		push_branch_ends(d);
	if (options->name_addresses && d->attr->sample_type & PERF_SAMPLE_ADDR)
		locate_anywhere(d, d->sample->addr, SITE_DATA);
	batch->sites.count = end;
}

static void close_stack(struct decoding *d)
{
	d->pending.stack = stack_batch_close(&d->decoder->batch.stacks);
	d->pending.origin.marks = d->sample->marks;
}

static void emit(struct decoding *d)
{
	d->pending.origin.event = d->decoder->profile->events[d->pending.origin.part].whole;
	vec_reserve(&d->decoder->batch.pending, 1);
	d->decoder->batch.pending.items[d->decoder->batch.pending.count++] = d->pending;
}

// With :S every counter of the group is a sample of its own event, as in perf.
static void emit_per_counter(struct decoding *d)
{
	const struct recording *recording = d->decoder->profile->recording;
	bool identified = d->sample->read && d->attr->read_format & PERF_FORMAT_ID;
	size_t count = identified ? sample_read_count(d->attr, d->sample) : 0;

	if (!count)
		emit(d);
	for (size_t i = 0; i < count; i++) {
		struct sample_read_value read = sample_read_value(d->attr, d->sample, i);
		const struct recorded_event *event = recording_event_by_id(recording, read.id);

		if (!event) {
			d->decoder->batch.unreadable++;
			continue;
		}
		d->pending.origin.part = (uint16_t)(event - recording->events);
		d->pending.is_read = true;
		d->pending.read_id = read.id;
		d->pending.sample.period = read.value;
		emit(d);
	}
}

static void emit_span(struct decoding *d, uint64_t from, uint64_t to,
		      const struct perf_branch_entry *branch)
{
	push_site(d, locate_anywhere(d, from, SITE_EXACT));
	close_stack(d);
	d->pending.origin.detail = (struct profile_detail){
		.weight = branch->cycles,
		.site = locate_anywhere(d, to, SITE_EXACT),
		.mispredicted = branch->mispred ? 2 : branch->predicted,
	};
	d->pending.sample.period = d->options->by_cycles ? branch->cycles : 1;
	emit(d);
	d->pending.is_repeat = true;
}

static void emit_branches(struct decoding *d)
{
	const struct perf_branch_entry *branches = d->sample->branches;

	for (size_t i = 0; i < d->sample->branch_count; i++) {
		if (d->options->mode == PROFILE_BRANCHES)
			emit_span(d, branches[i].from, branches[i].to, &branches[i]);
		else if (i && branches[i].to &&
			 branches[i - 1].from - branches[i].to < LONGEST_BLOCK)
			emit_span(d, branches[i].to, branches[i - 1].from, &branches[i - 1]);
	}
	if (!d->pending.is_repeat) {
		d->pending.fate = FATE_NOTHING_TO_KEEP;
		emit(d);
	}
}

static void describe_access(struct decoding *d)
{
	uint64_t latency = sample_weight(d->attr, d->sample);

	d->pending.origin.detail = (struct profile_detail){
		.data_address = d->sample->addr,
		.data_source = d->sample->data_src,
		.weight = latency,
		.site = locate_anywhere(d, d->sample->addr, SITE_DATA),
	};
	d->pending.sample.period = MAX(latency, 1);
}

static void weigh_by_field(struct decoding *d)
{
	const struct trace_field *field =
		d->decoder->profile->builder->fields[d->pending.origin.part].weight;
	uint64_t *period = &d->pending.sample.period;

	if (field && (!trace_field_number(field, d->sample, period) || *period > LARGEST_WEIGHT)) {
		*period = 0;
		d->pending.lacks_weight = true;
	}
}

static void locate_waker(struct decoding *d, uint64_t moment)
{
	const struct wait_details *wait = d->sample->wait;
	uint64_t woken = moment - MIN(moment, wait->ended_ago_ns);
	struct task_state waker = tasks_find(d->decoder->profile->builder->tasks, wait->waker_pid,
					     wait->waker_tid, woken);
	struct address_context where =
		address_context_in(d->decoder->profile, &waker, false, d->sample->time);

	d->pending.origin.detail.site =
		locate(&d->decoder->addresses, &where, wait->waker_address, SITE_EXACT);
}

// A wait lasts a while, so it keeps the part that lies within the times.
static bool is_in_time(struct decoding *d)
{
	const span_list *times = &d->options->selection.times;
	uint64_t *period = &d->pending.sample.period, end = sample_wait_end(d->sample);

	if (!times->count || !event_samples_waits(d->attr))
		return spans_hold(times, d->sample->time);
	uint64_t overlap = spans_overlap(times, end - MIN(end, *period), end);

	*period = overlap ?: *period;
	return overlap;
}

static bool is_selected(struct decoding *d)
{
	const struct selection *selection = &d->options->selection;

	return is_in_time(d) && spans_hold(&selection->cpus, (uint64_t)d->sample->cpu) &&
	       spans_hold(&selection->pids, (uint64_t)d->sample->pid) &&
	       spans_hold(&selection->tids, (uint64_t)d->sample->tid) &&
	       (!d->options->where ||
		weighing_selects(d->decoder->profile->builder, d->sample->time));
}

static void apply_rules(struct decoding *d)
{
	struct perf_sample *sample = d->sample;
	struct pending_sample *pending = &d->pending;

	pending->flagged_exact = sample->misc & PERF_RECORD_MISC_EXACT_IP;
	enum skid_verdict verdict = sample_rules_apply(
		d->decoder->rules, RULE_UNWIND | (d->options->fix_ip ? RULE_REPAIR : 0), d->attr,
		d->user.space, sample);

	pending->skidded =
		verdict >= SKID_MOVED || (skid_concerns(d->attr) && sample->marks & MARKS_OF_SKID);
	if (verdict == SKID_DROPPED)
		pending->fate = FATE_SKID_DROPPED;
	if (sample->marks & MARK_IP_REPAIRED)
		pending->origin.precision = IP_REPAIRED;
	else if (sample->misc & PERF_RECORD_MISC_EXACT_IP)
		pending->origin.precision = IP_EXACT;
	chain_split(d->architecture, d->attr, sample, d->options->skid == SKID_KEEP, &d->chain);
	if (d->chain.reconciled)
		sample->marks |= MARK_CHAIN_RECONCILED;
	pending->origin.marks = sample->marks;
	pending->origin.facts = context_facts_of(d->attr, sample, d->chain.leaf_in_kernel);
	if (sample->raw_size)
		pending->interrupt =
			trace_context_apply(d->decoder->profile->builder->trace_contexts,
					    pending->origin.part, sample, &pending->origin.facts);
}

void decoder_take(struct decoder *decoder, size_t event, struct perf_sample *sample,
		  uint64_t position)
{
	const struct profile *profile = decoder->profile;
	struct decoding d; // Too large to zero for each sample; every field is set below.

	d.sample = sample;
	d.decoder = decoder;
	d.options = &profile->options;
	d.architecture = &profile->recording->architecture;
	d.attr = &profile->recording->events[event].attr;
	uint64_t moment = builder_moment(profile, position, sample->time);

	find_task(&d, moment);
	d.pending = (struct pending_sample){
		.origin = { decoder->task.comm, NULL, sample->pid, sample->tid, sample->cpu,
			    .part = (uint16_t)event, .detail.site = NO_SITE },
		.sample = { sample->time, sample->period, position, sample_wait_end(sample),
			    .count = 1 },

		.whole_period = sample->period,
		.wait = sample->wait,
		.raw = sample->raw,
		.cgroup = sample->cgroup,
		.raw_size = sample->raw_size,
		.record_event = (uint16_t)event,
		.has_labels = sample->wait || profile->builder->labels_every_sample,
	};
	if (d.options->weight_field)
		weigh_by_field(&d);
	if (sample->wait && sample->wait->waker_address)
		locate_waker(&d, moment);
	apply_rules(&d);
	if (d.pending.fate == FATE_KEPT && !is_selected(&d))
		d.pending.fate = FATE_UNSELECTED;

	if (d.pending.fate != FATE_KEPT) {
		emit_per_counter(&d);
	} else if (d.options->mode == PROFILE_BRANCHES || d.options->mode == PROFILE_BLOCKS) {
		emit_branches(&d);
	} else {
		push_stack(&d);
		close_stack(&d);
		if (d.options->mode == PROFILE_MEMORY) {
			describe_access(&d);
			emit(&d);
		} else {
			emit_per_counter(&d);
		}
	}
}

void decode_sample(struct decoder *decoder, const struct perf_event_header *record,
		   uint64_t position)
{
	const struct recording *recording = decoder->profile->recording;
	const struct recorded_event *event = recording_event_of(recording, record);
	struct perf_sample sample;

	if (event && sample_decode(&event->attr, record, &sample))
		decoder_take(decoder, (size_t)(event - recording->events), &sample, position);
	else
		decoder->batch.unreadable++;
}
