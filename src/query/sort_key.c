#include "query/sort_key.h"

#include <inttypes.h>

#include "base/text.h"
#include "query/memory_access.h"

// Marks a function and an offset that stand for a line, as in perf.
#define NO_LINE (UINT64_C(1) << 63)

#define KEY(name)                                                   \
	static struct key_value name(const struct profile *profile, \
				     const struct view_entry *entry, uint32_t frame)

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

	return (struct key_value){ is_own ? profile_last_comm(profile, entry->origin) : entry->comm,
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
	return text(profile->events[entry->origin->part].core_type ?: "cpu");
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
	return text(profile->entry_labels.items[entry->id]);
}

KEY(of_dso)
{
	return text(profile_dso_of(profile, frame)->name);
}

KEY(of_symbol)
{
	const struct profile_function *function = profile_function_of(profile, frame);

	return (struct key_value){ function->name,
				   (profile_dso_of(profile, frame)->kernel ? SYMBOL_KERNEL : 0) |
					   (function->inlined ? SYMBOL_INLINED : 0) |
					   (uint64_t)function->symbol << SYMBOL_ID_SHIFT };
}

KEY(of_symbol_offset)
{
	const struct profile_frame *place = &profile->frames.items[frame];

	return (struct key_value){ profile_function_of(profile, frame)->name,
				   place->size ? place->offset - place->start : 0 };
}

KEY(of_address)
{
	return number((int64_t)profile->frames.items[frame].address);
}

// An instruction's line is that of the innermost function inlined there.
static const struct profile_frame *source_of(const struct profile *profile, uint32_t frame)
{
	const struct profile_frame *place = &profile->frames.items[frame];

	return profile_function_of(profile, frame)->inlined ? place : place - place->inner_count;
}

KEY(of_line)
{
	const struct profile_frame *place = source_of(profile, frame);
	struct key_value offset = of_symbol_offset(profile, entry, frame);

	return place->file ? (struct key_value){ place->file, place->line } :
			     (struct key_value){ offset.text, offset.number | NO_LINE };
}

KEY(of_file)
{
	return text(source_of(profile, frame)->file ?: "??");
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

#define BRANCHES (1U << PROFILE_BRANCHES | 1U << PROFILE_BLOCKS)
#define MEMORY (1U << PROFILE_MEMORY)

// clang-format off
static const struct sort_key keys[] = {
	{ "comm", NULL, "Command", KEY_OF_ENTRY, STYLE_TEXT, 0, false, of_comm },
	{ "pid", NULL, "Pid:Command", KEY_OF_ENTRY, STYLE_THREAD, 0, false, of_thread },
	{ "tid", NULL, "Tid:Command", KEY_OF_ENTRY, STYLE_THREAD, 0, false, of_thread },
	{ "tgid", NULL, "Tgid", KEY_OF_ENTRY, STYLE_NUMBER, 0, false, of_process },
	{ "cpu", NULL, "CPU", KEY_OF_ENTRY, STYLE_CPU, 0, false, of_cpu },
	{ "core_type", "pmu", "Core type", KEY_OF_ENTRY, STYLE_TEXT, 0, false, of_core_type },
	{ "context", NULL, "Context", KEY_OF_ENTRY, STYLE_TEXT, 0, false, of_context },
	{ "irq", NULL, "Interrupt", KEY_OF_ENTRY, STYLE_TEXT, 0, false, of_irq },
	{ "precision", NULL, "IP", KEY_OF_ENTRY, STYLE_TEXT, 0, false, of_precision },
	{ "trace", NULL, "Trace output", KEY_OF_ENTRY, STYLE_TEXT, 0, false, of_trace },
	{ "dso", NULL, "Shared Object", KEY_OF_FRAME, STYLE_TEXT, 0, false, of_dso },
	{ "symbol", "sym", "Symbol", KEY_OF_FRAME, STYLE_SYMBOL, 0, false, of_symbol },
	{ "symoff", NULL, "Symbol Offset", KEY_OF_FRAME, STYLE_OFFSET, 0, false, of_symbol_offset },
	{ "addr", NULL, "Address", KEY_OF_FRAME, STYLE_ADDRESS, 0, false, of_address },
	{ "srcline", NULL, "Source:Line", KEY_OF_FRAME, STYLE_LINE, 0, true, of_line },
	{ "srcfile", NULL, "Source File", KEY_OF_FRAME, STYLE_TEXT, 0, true, of_file },

	{ "dso_from", NULL, "Source Shared Object", KEY_OF_FRAME, STYLE_TEXT, BRANCHES, false, of_dso },
	{ "dso_to", NULL, "Target Shared Object", KEY_OF_OTHER, STYLE_TEXT, BRANCHES, false, of_dso },
	{ "symbol_from", "sym_from", "Source Symbol", KEY_OF_FRAME, STYLE_SYMBOL, BRANCHES, false, of_symbol },
	{ "symbol_to", "sym_to", "Target Symbol", KEY_OF_OTHER, STYLE_SYMBOL, BRANCHES, false, of_symbol },
	{ "addr_from", NULL, "Source Address", KEY_OF_FRAME, STYLE_OFFSET, BRANCHES, false, of_symbol_offset },
	{ "addr_to", NULL, "Target Address", KEY_OF_OTHER, STYLE_OFFSET, BRANCHES, false, of_symbol_offset },
	{ "srcline_from", NULL, "From Source:Line", KEY_OF_FRAME, STYLE_LINE, BRANCHES, true, of_line },
	{ "srcline_to", NULL, "To Source:Line", KEY_OF_OTHER, STYLE_LINE, BRANCHES, true, of_line },
	{ "block_start", NULL, "Block Start", KEY_OF_FRAME, STYLE_OFFSET, BRANCHES, false, of_symbol_offset },
	{ "block_end", NULL, "Block End", KEY_OF_OTHER, STYLE_OFFSET, BRANCHES, false, of_symbol_offset },
	{ "mispredict", NULL, "Branch Mispredicted", KEY_OF_ENTRY, STYLE_TEXT, BRANCHES, false, of_mispredict },
	{ "cycles", NULL, "Basic Block Cycles", KEY_OF_ENTRY, STYLE_NUMBER, BRANCHES, false, of_weight },

	{ "local_weight", "weight", "Latency", KEY_OF_ENTRY, STYLE_NUMBER, MEMORY, false, of_weight },
	{ "mem", NULL, "Memory access", KEY_OF_ENTRY, STYLE_TEXT, MEMORY, false, of_level },
	{ "symbol_daddr", NULL, "Data Symbol", KEY_OF_OTHER, STYLE_SYMBOL, MEMORY, false, of_symbol },
	{ "dso_daddr", NULL, "Data Object", KEY_OF_OTHER, STYLE_TEXT, MEMORY, false, of_dso },
	{ "daddr", NULL, "Data Address", KEY_OF_ENTRY, STYLE_ADDRESS, MEMORY, false, of_data_address },
	{ "snoop", NULL, "Snoop", KEY_OF_ENTRY, STYLE_TEXT, MEMORY, false, of_snoop },
	{ "tlb", NULL, "TLB access", KEY_OF_ENTRY, STYLE_TEXT, MEMORY, false, of_tlb },
	{ "locked", NULL, "Locked", KEY_OF_ENTRY, STYLE_TEXT, MEMORY, false, of_locked },
};
// clang-format on

static const char *const default_orders[] = {
	[PROFILE_SAMPLES] = "comm,dso,symbol",
	[PROFILE_BRANCHES] = "comm,dso_from,symbol_from,symbol_to,cycles",
	[PROFILE_BLOCKS] = "dso,block_start,block_end",
	[PROFILE_MEMORY] = "local_weight,mem,symbol,dso,symbol_daddr,dso_daddr,snoop,tlb,locked",
};

static bool suits(const struct sort_key *key, enum profile_mode mode)
{
	return !key->modes || key->modes >> mode & 1;
}

static struct error *refuse_key(const char *name, enum profile_mode mode)
{
	g_autoptr(GString) valid = g_string_new(NULL);
	struct near_miss near = { .word = name };
	struct error *err = error_misuse("unsupported sort key '%s'", name);

	for (size_t i = 0; i < ARRAY_LEN(keys); i++) {
		near_miss_offer(&near, keys[i].name);
		if (suits(&keys[i], mode))
			g_string_append_printf(valid, "%s%s", valid->len ? ", " : "", keys[i].name);
	}
	return near.best ? error_advise(err, "did you mean '%s'?", near.best) :
			   error_advise(err, "choose from %s", valid->str);
}

struct error *sort_order_add(struct sort_order *order, const char *name, enum profile_mode mode,
			     size_t *index)
{
	const struct sort_key *key = keys;

	while (g_ascii_strcasecmp(key->name, name) &&
	       (!key->alias || g_ascii_strcasecmp(key->alias, name))) {
		if (++key == keys + ARRAY_LEN(keys))
			return refuse_key(name, mode);
	}
	if (!suits(key, mode))
		return error_advise(
			error_misuse("the sort key '%s' does not suit this report", name), "add %s",
			key->modes == MEMORY ? "--mem-mode" : "-b");
	for (*index = 0; *index < order->count; ++*index) {
		if (order->keys[*index] == key)
			return NULL;
	}
	if (order->count == SORT_MOST_KEYS)
		return error_advise(error_misuse("there are too many sort keys"), "give at most %d",
				    SORT_MOST_KEYS);
	order->keys[order->count++] = key;
	return NULL;
}

struct error *sort_order_parse(const char *list, enum profile_mode mode, struct sort_order *ret)
{
	g_autofree char *whole = !list || *list == '+' ? g_strjoin(",", default_orders[mode],
								   list ? list + 1 : "", NULL) :
							 g_strdup(list);
	g_auto(GStrv) names = g_strsplit_set(whole, ", ", -1);

	*ret = (struct sort_order){ 0 };
	for (char **name = names; *name; name++) {
		// Rows are always ranked by overhead.
		struct error *err = **name && g_ascii_strcasecmp(*name, "overhead") ?
					    sort_order_add(ret, *name, mode, &(size_t){ 0 }) :
					    NULL;

		if (err)
			return err;
	}
	return ret->count ? NULL : refuse_key(whole, mode);
}

bool sort_order_needs_lines(const struct sort_order *order)
{
	for (size_t i = 0; i < order->count; i++) {
		if (order->keys[i]->needs_lines)
			return true;
	}
	return false;
}

bool sort_order_needs_traces(const struct sort_order *order)
{
	for (size_t i = 0; i < order->count; i++) {
		if (order->keys[i]->value == of_trace)
			return true;
	}
	return false;
}

struct error *sort_order_refuse_traces(const struct sort_order *order)
{
	return sort_order_needs_traces(order) ?
		       error_misuse(
			       "only report takes the sort key 'trace', and not with --counter") :
		       NULL;
}

const struct profile_function *key_value_function(const struct profile *profile,
						  const struct sort_key *key,
						  struct key_value value)
{
	return key->style == STYLE_SYMBOL ?
		       &profile->functions.items[value.number >> SYMBOL_ID_SHIFT] :
		       NULL;
}

struct key_value key_value_plain(const struct profile *profile, const struct sort_key *key,
				 struct key_value value)
{
	const struct profile_function *function = key_value_function(profile, key, value);

	return function ? (struct key_value){ function->plain_name, value.number } : value;
}

char *key_value_text(const struct sort_key *key, struct key_value value)
{
	const char *slash = value.text ? strrchr(value.text, '/') : NULL;

	switch (key->style) {
	case STYLE_NUMBER:
		return g_strdup_printf("%" PRId64, (int64_t)value.number);
	case STYLE_CPU:
		return g_strdup_printf("%03" PRId64, (int64_t)value.number);
	case STYLE_ADDRESS:
		return g_strdup_printf("0x%" PRIx64, value.number);
	case STYLE_THREAD:
		return g_strdup_printf("%" PRId64 ":%s", (int64_t)value.number, value.text);
	case STYLE_LINE:
		if (value.number & NO_LINE)
			return g_strdup_printf("%s+%" PRIu64, value.text, value.number & ~NO_LINE);
		return g_strdup_printf("%s:%" PRIu64, slash ? slash + 1 : value.text, value.number);
	case STYLE_OFFSET:
		return value.number ? g_strdup_printf("%s+0x%" PRIx64, value.text, value.number) :
				      g_strdup(value.text);
	default:
		return g_strdup(value.text);
	}
}
