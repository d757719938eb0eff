// What each sort key says of an entry.
#include "query/key_values.h"

#include "query/memory_access.h"
#include "sample/wait.h"
#include "store/query.h"

#define KEY(name)                                                                             \
	static struct key_value name(const struct view *view, const struct view_entry *entry, \
				     uint32_t frame)

static struct key_value text(const char *value)
{
	return (struct key_value){ .text = value };
}

static struct key_value number(int64_t value)
{
	return (struct key_value){ .number = (uint64_t)value };
}

KEY(of_comm)
{
	return text(entry->comm);
}

// perf's "pid" is the thread, in one row whatever names it had.
KEY(of_thread)
{
	bool is_own = entry->comm == entry->origin->comm;

	return (struct key_value){ is_own ? profile_last_comm(view->profile, entry->origin) :
					    entry->comm,
				   (uint64_t)entry->tid };
}

KEY(of_process)
{
	return number(entry->pid);
}

KEY(of_cpu)
{
	return number(entry->cpu);
}

KEY(of_core_type)
{
	return text(view->profile->events[entry->origin->part].core_type ?: "cpu");
}

KEY(of_context)
{
	return text(context_name(entry->context));
}

KEY(of_irq)
{
	return text(entry->irq ? entry->irq : "-");
}

KEY(of_precision)
{
	return text(ip_precision_names[entry->origin->precision]);
}

KEY(of_trace)
{
	return text(view->profile->entry_labels.items[entry->id]);
}

KEY(of_dso)
{
	return text(profile_dso_of(view->profile, frame)->name);
}

KEY(of_symbol)
{
	const struct profile_function *function = profile_function_of(view->profile, frame);

	return (struct key_value){
		function->name, (profile_dso_of(view->profile, frame)->kernel ? SYMBOL_KERNEL : 0) |
					(function->inlined ? SYMBOL_INLINED : 0) |
					(uint64_t)function->symbol << SYMBOL_ID_SHIFT
	};
}

KEY(of_symbol_offset)
{
	const struct profile_frame *place = &view->profile->frames.items[frame];

	return (struct key_value){ profile_function_of(view->profile, frame)->name,
				   place->size ? place->offset - place->start : 0 };
}

KEY(of_address)
{
	return number((int64_t)view->profile->frames.items[frame].address);
}

// An instruction's line is that of the innermost function inlined there.
static const struct profile_frame *source_of(const struct profile *profile, uint32_t frame)
{
	const struct profile_frame *place = &profile->frames.items[frame];

	return profile_function_of(profile, frame)->inlined ? place : place - place->inner_count;
}

KEY(of_line)
{
	const struct profile_frame *place = source_of(view->profile, frame);
	struct key_value offset = of_symbol_offset(view, entry, frame);

	return place->file ? (struct key_value){ place->file, place->line } :
			     (struct key_value){ offset.text, offset.number | NO_LINE };
}

KEY(of_file)
{
	return text(source_of(view->profile, frame)->file ?: "??");
}

KEY(of_mispredict)
{
	static const char *const verdicts[] = { "N/A", "N", "Y" };

	return text(verdicts[entry->origin->detail.mispredicted]);
}

KEY(of_weight)
{
	return number((int64_t)entry->origin->detail.weight);
}

KEY(of_data_address)
{
	return number((int64_t)entry->origin->detail.data_address);
}

KEY(of_level)
{
	return text(memory_level(entry->origin->detail.data_source));
}

KEY(of_tlb)
{
	return text(memory_tlb(entry->origin->detail.data_source));
}

KEY(of_snoop)
{
	return text(memory_snoop(entry->origin->detail.data_source));
}

KEY(of_locked)
{
	return text(memory_locked(entry->origin->detail.data_source));
}

KEY(of_path)
{
	return text(profile_dso_of(view->profile, frame)->path);
}

KEY(of_socket)
{
	const topology_list *cpus = &view->topology;

	return number((guint)entry->cpu < cpus->count ? cpus->items[entry->cpu].socket : -1);
}

KEY(of_time)
{
	return number((int64_t)view_labels(view, entry)->time);
}

static struct key_value name_or(const struct view *view, uint32_t frame, const char *otherwise)
{
	return text(frame == NO_FRAME ? otherwise :
					profile_function_of(view->profile, frame)->name);
}

KEY(of_parent)
{
	return name_or(view, view_parent(view, entry->id), "[other]");
}

KEY(of_program_symbol)
{
	uint32_t found = view_program_frame(view, entry->id);

	return name_or(view, found == NO_FRAME ? entry->leaf : found, NULL);
}

KEY(of_wait)
{
	if (!context_is_waiting(entry->context))
		return text("-");
	return text(wait_reason_name(entry->context == CONTEXT_RUNNABLE ?
					     WAIT_CPU :
					     (unsigned int)view_labels(view, entry)->wait_reason));
}

KEY(of_waker)
{
	return text(view_labels(view, entry)->waker ?: "-");
}

KEY(of_waker_symbol)
{
	return name_or(view, entry->context == CONTEXT_BLOCKED ? entry->other : NO_FRAME, "-");
}

KEY(of_raiser)
{
	const struct profile *profile = view->profile;
	bool is_soft = entry->context == CONTEXT_SOFTIRQ || entry->context == CONTEXT_TASKLET;

	if (profile->executions.items[profile->entries.items[entry->id].execution].is_own_softirq)
		return text(entry->origin->comm);
	return text(is_soft ? "[interrupt]" : "-");
}

// An interrupt belongs to no container or process that it hits.
static struct key_value of_task(const struct view_entry *entry, const char *value)
{
	return text(entry->comm == entry->origin->comm ? value : entry->comm);
}

KEY(of_cgroup)
{
	return of_task(entry, view_labels(view, entry)->cgroup ?: "unknown");
}

KEY(of_unit)
{
	return of_task(entry, view_labels(view, entry)->unit ?: "unknown");
}

KEY(of_command_line)
{
	return of_task(entry, view_labels(view, entry)->command_line ?: entry->comm);
}

KEY(of_host)
{
	const struct profile_source *source = view_labels(view, entry)->source;

	return text(source ? source->host : view->host);
}

static struct key_value label_of(const struct profile_source *source, const char *name)
{
	for (size_t i = 0; source && source->labels[i]; i++) {
		if (label_value(source->labels[i], name, strlen(name)))
			return text(source->labels[i] + strlen(name) + 1);
	}
	return text("-");
}

#define BRANCHES KEYS_OF_BRANCHES
#define MEMORY KEYS_OF_MEMORY

// clang-format off
const struct sort_key sort_keys[] = {
	{ "comm", NULL, "Command", KEY_OF_ENTRY, STYLE_TEXT, 0, 0, of_comm },
	{ "pid", NULL, "Pid:Command", KEY_OF_ENTRY, STYLE_THREAD, 0, 0, of_thread },
	{ "tid", NULL, "Tid:Command", KEY_OF_ENTRY, STYLE_THREAD, 0, 0, of_thread },
	{ "tgid", NULL, "Tgid", KEY_OF_ENTRY, STYLE_NUMBER, 0, 0, of_process },
	{ "cpu", NULL, "CPU", KEY_OF_ENTRY, STYLE_CPU, 0, 0, of_cpu },
	{ "core_type", "pmu", "Core type", KEY_OF_ENTRY, STYLE_TEXT, 0, 0, of_core_type },
	{ "context", NULL, "Context", KEY_OF_ENTRY, STYLE_TEXT, 0, 0, of_context },
	{ "irq", NULL, "Interrupt", KEY_OF_ENTRY, STYLE_TEXT, 0, 0, of_irq },
	{ "precision", NULL, "IP", KEY_OF_ENTRY, STYLE_TEXT, 0, 0, of_precision },
	{ "trace", NULL, "Trace output", KEY_OF_ENTRY, STYLE_TEXT, 0, NEEDS_TRACES, of_trace },
	{ "dso", NULL, "Shared Object", KEY_OF_FRAME, STYLE_TEXT, 0, 0, of_dso },
	{ "symbol", "sym", "Symbol", KEY_OF_FRAME, STYLE_SYMBOL, 0, 0, of_symbol },
	{ "symoff", NULL, "Symbol Offset", KEY_OF_FRAME, STYLE_OFFSET, 0, 0, of_symbol_offset },
	{ "addr", NULL, "Address", KEY_OF_FRAME, STYLE_ADDRESS, 0, 0, of_address },
	{ "srcline", NULL, "Source:Line", KEY_OF_FRAME, STYLE_LINE, 0, NEEDS_LINES, of_line },
	{ "srcfile", NULL, "Source File", KEY_OF_FRAME, STYLE_TEXT, 0, NEEDS_LINES, of_file },
	{ "user_symbol", NULL, "Program's Symbol", KEY_OF_ENTRY, STYLE_TEXT, 0, NEEDS_CALLERS, of_program_symbol },
	{ "parent", NULL, "Parent symbol", KEY_OF_ENTRY, STYLE_TEXT, 0, NEEDS_PARENT, of_parent },
	{ "socket", NULL, "Socket", KEY_OF_ENTRY, STYLE_CPU, 0, NEEDS_CPUS, of_socket },
	{ "time", NULL, "Time", KEY_OF_ENTRY, STYLE_TIME, 0, NEEDS_TIMES, of_time },
	{ "cgroup", NULL, "Cgroup", KEY_OF_ENTRY, STYLE_TEXT, 0, NEEDS_CGROUPS, of_cgroup },
	{ "unit", "container", "Unit", KEY_OF_ENTRY, STYLE_TEXT, 0, NEEDS_CGROUPS, of_unit },
	{ "cmdline", NULL, "Command line", KEY_OF_ENTRY, STYLE_TEXT, 0, NEEDS_COMMAND_LINES, of_command_line },
	{ "host", NULL, "Host", KEY_OF_ENTRY, STYLE_TEXT, 0, NEEDS_SOURCES, of_host },
	{ "raised_by", NULL, "Raised by", KEY_OF_ENTRY, STYLE_TEXT, 0, 0, of_raiser },
	{ "wait", NULL, "Wait", KEY_OF_ENTRY, STYLE_TEXT, 0, NEEDS_WAITS, of_wait },
	{ "waker", NULL, "Waker", KEY_OF_ENTRY, STYLE_TEXT, 0, NEEDS_WAITS, of_waker },
	{ "waker_symbol", "waker_sym", "Waker's Symbol", KEY_OF_ENTRY, STYLE_TEXT, 0, NEEDS_WAITS, of_waker_symbol },

	{ "dso_from", NULL, "Source Shared Object", KEY_OF_FRAME, STYLE_TEXT, BRANCHES, 0, of_dso },
	{ "dso_to", NULL, "Target Shared Object", KEY_OF_OTHER, STYLE_TEXT, BRANCHES, 0, of_dso },
	{ "symbol_from", "sym_from", "Source Symbol", KEY_OF_FRAME, STYLE_SYMBOL, BRANCHES, 0, of_symbol },
	{ "symbol_to", "sym_to", "Target Symbol", KEY_OF_OTHER, STYLE_SYMBOL, BRANCHES, 0, of_symbol },
	{ "addr_from", NULL, "Source Address", KEY_OF_FRAME, STYLE_OFFSET, BRANCHES, 0, of_symbol_offset },
	{ "addr_to", NULL, "Target Address", KEY_OF_OTHER, STYLE_OFFSET, BRANCHES, 0, of_symbol_offset },
	{ "srcline_from", NULL, "From Source:Line", KEY_OF_FRAME, STYLE_LINE, BRANCHES, NEEDS_LINES, of_line },
	{ "srcline_to", NULL, "To Source:Line", KEY_OF_OTHER, STYLE_LINE, BRANCHES, NEEDS_LINES, of_line },
	{ "block_start", NULL, "Block Start", KEY_OF_FRAME, STYLE_OFFSET, BRANCHES, 0, of_symbol_offset },
	{ "block_end", NULL, "Block End", KEY_OF_OTHER, STYLE_OFFSET, BRANCHES, 0, of_symbol_offset },
	{ "mispredict", NULL, "Branch Mispredicted", KEY_OF_ENTRY, STYLE_TEXT, BRANCHES, 0, of_mispredict },
	{ "cycles", NULL, "Basic Block Cycles", KEY_OF_ENTRY, STYLE_NUMBER, BRANCHES, 0, of_weight },

	{ "local_weight", "weight", "Latency", KEY_OF_ENTRY, STYLE_NUMBER, MEMORY, 0, of_weight },
	{ "mem", NULL, "Memory access", KEY_OF_ENTRY, STYLE_TEXT, MEMORY, 0, of_level },
	{ "symbol_daddr", NULL, "Data Symbol", KEY_OF_OTHER, STYLE_SYMBOL, MEMORY, 0, of_symbol },
	{ "dso_daddr", NULL, "Data Object", KEY_OF_OTHER, STYLE_TEXT, MEMORY, 0, of_dso },
	{ "daddr", NULL, "Data Address", KEY_OF_ENTRY, STYLE_ADDRESS, MEMORY, 0, of_data_address },
	{ "snoop", NULL, "Snoop", KEY_OF_ENTRY, STYLE_TEXT, MEMORY, 0, of_snoop },
	{ "tlb", NULL, "TLB access", KEY_OF_ENTRY, STYLE_TEXT, MEMORY, 0, of_tlb },
	{ "locked", NULL, "Locked", KEY_OF_ENTRY, STYLE_TEXT, MEMORY, 0, of_locked },
	{ 0 },
};
// clang-format on

const struct sort_key *sort_key_verbose(const struct sort_key *key)
{
	static const struct sort_key path = { "dso",	    NULL,	"Shared Object",
					      KEY_OF_FRAME, STYLE_TEXT, .value = of_path };

	return g_str_equal(key->name, path.name) ? &path : key;
}

struct key_value sort_key_value(const struct sort_key *key, const struct view *view,
				const struct view_entry *entry, uint32_t frame)
{
	if (key->value)
		return key->value(view, entry, frame);
	if (key->need == NEEDS_SOURCES)
		return label_of(view_labels(view, entry)->source,
				key->name + strlen(LABEL_KEY_PREFIX));
	struct field_value value = view_labels(view, entry)->fields[key->field];

	return (struct key_value){ value.text, (uint64_t)value.number };
}
