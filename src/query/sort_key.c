#include "query/sort_key.h"

#include <inttypes.h>

#include "base/text.h"
#include "perfdata/trace_format.h"
#include "query/key_values.h"

#define USUAL_TIME_QUANTUM (100 * NSEC_PER_MSEC)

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

// Takes over the error, and advises the nearest of the choices, or else all.
static struct error *offer(struct error *err, const char *name, GPtrArray *choices)
{
	g_autoptr(GString) all = g_string_new(NULL);
	struct near_miss near = { .word = name };

	for (guint i = 0; i < choices->len; i++) {
		near_miss_offer(&near, choices->pdata[i]);
		g_string_append_printf(all, "%s%s", i ? ", " : "", (char *)choices->pdata[i]);
	}
	return near.best ? error_advise(err, "did you mean '%s'?", near.best) :
			   error_advise(err, "choose from %s", all->str);
}

static void add_key_names(GPtrArray *choices, enum profile_mode mode)
{
	for (const struct sort_key *key = sort_keys; key->name; key++) {
		if (suits(key, mode))
			g_ptr_array_add(choices, (void *)key->name);
	}
}

static struct error *refuse_key(const char *name, enum profile_mode mode)
{
	g_autoptr(GPtrArray) choices = g_ptr_array_new();

	add_key_names(choices, mode);
	return offer(error_misuse("unsupported sort key '%s'", name), name, choices);
}

static const struct sort_key *field_key(struct field_keys *fields, const char *name)
{
	size_t field = 0;

	while (field < fields->count && !g_str_equal(fields->keys[field].name, name))
		field++;
	if (field == PROFILE_MOST_FIELDS)
		return NULL;
	if (field == fields->count) {
		char *own = text_clean(name);

		fields->keys[fields->count++] = (struct sort_key){ own,		NULL,
								   own,		KEY_OF_ENTRY,
								   STYLE_FIELD, .field = field };
		if (g_str_has_prefix(own, LABEL_KEY_PREFIX))
			fields->keys[field].need = NEEDS_SOURCES;
	}
	return &fields->keys[field];
}

void field_keys_clear(struct field_keys *fields)
{
	while (fields->count)
		g_free((char *)fields->keys[--fields->count].name);
}

struct error *sort_order_add(struct sort_order *order, const char *name, enum profile_mode mode,
			     size_t *index)
{
	const struct sort_key *key = sort_keys;

	while (key->name && g_ascii_strcasecmp(key->name, name) &&
	       (!key->alias || g_ascii_strcasecmp(key->alias, name)))
		key++;
	if (!key->name && (!order->fields || mode != PROFILE_SAMPLES))
		return refuse_key(name, mode);
	if (!key->name && !(key = field_key(order->fields, name)))
		return error_advise(error_misuse("'%s' is one field too many", name),
				    "give at most %d", PROFILE_MOST_FIELDS);
	if (!suits(key, mode))
		return error_advise(
			error_misuse("the sort key '%s' does not suit this report", name), "add %s",
			key->modes == KEYS_OF_MEMORY ? "--mem-mode" : "-b");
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

	ret->count = 0;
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

bool sort_order_needs(const struct sort_order *order, enum key_need need)
{
	for (size_t i = 0; i < order->count; i++) {
		if (order->keys[i]->need == need)
			return true;
	}
	return false;
}

void sort_order_request(const struct sort_order *order, struct profile_options *options)
{
	options->lines |= sort_order_needs(order, NEEDS_LINES);
	options->callers |=
		sort_order_needs(order, NEEDS_CALLERS) || sort_order_needs(order, NEEDS_PARENT);
	options->keep_samples |= sort_order_needs(order, NEEDS_TRACES);
	options->cgroups |= sort_order_needs(order, NEEDS_CGROUPS);
	options->command_lines = sort_order_needs(order, NEEDS_COMMAND_LINES);
	options->time_quantum = !sort_order_needs(order, NEEDS_TIMES) ? 0 :
				options->time_quantum		      ?:
									USUAL_TIME_QUANTUM;
	for (size_t i = 0; order->fields && i < order->fields->count; i++)
		options->fields[i] = order->fields->keys[i].name;
}

static struct error *check_field(const char *name, bool is_weight,
				 const struct recording *recording,
				 const struct trace_format *formats)
{
	g_autoptr(GPtrArray) choices = g_ptr_array_new();
	const char *dot = strrchr(name, '.');

	for (size_t i = 0; i < recording->event_count; i++) {
		const struct trace_field *found =
			trace_format_find(&formats[i], recording->events[i].name, name);

		if (found && (!is_weight || found->kind == FIELD_NUMBER))
			return NULL;
		vec_for_each(field, &formats[i].fields) {
			if (!trace_field_is_common(field) &&
			    (!is_weight || field->kind == FIELD_NUMBER) &&
			    !g_ptr_array_find_with_equal_func(choices, field->name, g_str_equal,
							      NULL))
				g_ptr_array_add(choices, field->name);
		}
	}
	if (is_weight && !choices->len)
		return error_advise(
			error_misuse("--weight-by: these events have no field '%s'", name),
			"record a tracepoint or a probe");
	if (is_weight)
		return offer(error_misuse("--weight-by: no event has a number '%s'", name),
			     dot ? dot + 1 : name, choices);
	add_key_names(choices, PROFILE_SAMPLES);
	return offer(error_misuse("--sort: unsupported sort key '%s'", name), dot ? dot + 1 : name,
		     choices);
}

static const char *missing_flag(enum key_need need, const struct recording *recording)
{
	uint64_t fields = 0;

	for (size_t i = 0; i < recording->event_count; i++)
		fields |= recording->events[i].attr.sample_type;
	switch (need) {
	case NEEDS_WAITS:
		return recording_has_waits(recording) ? NULL : "--off-cpu";
	case NEEDS_CPUS:
		return fields & PERF_SAMPLE_CPU ? NULL : "--sample-cpu";
	case NEEDS_TIMES:
		return fields & PERF_SAMPLE_TIME ? NULL : "-T";
	case NEEDS_CGROUPS:
		return fields & PERF_SAMPLE_CGROUP ? NULL : "--all-cgroups";
	case NEEDS_COMMAND_LINES:
		// A live profile has none yet, and merged inputs have been checked one by one.
		return g_hash_table_size(recording->notes.command_lines) ||
				       !recording->storage.size ?
			       NULL :
			       "--command-lines";
	default:
		return NULL;
	}
}

struct error *sort_order_check(const struct sort_order *order, const char *weight_field,
			       const struct recording *recording)
{
	bool has_fields = weight_field || (order->fields && order->fields->count);
	struct trace_format *formats = has_fields ? trace_formats_of(recording) : NULL;
	struct error *err =
		weight_field ? check_field(weight_field, true, recording, formats) : NULL;

	for (size_t i = 0; !err && i < order->count; i++) {
		const struct sort_key *key = order->keys[i];
		const char *flag = missing_flag(key->need, recording);

		if (flag)
			err = error_advise(
				error_new("--sort: these samples have no '%s'", key->name),
				"record with %s", flag);
		else if (!key->value && key->need == NEEDS_SOURCES &&
			 recording->record_counts[PERF_RECORD_SAMPLE])
			err = error_advise(error_new("--sort: a recording has no '%s'", key->name),
					   "labels are those of 'cleanperf agent'");
		else if (formats && !key->value && key->need != NEEDS_SOURCES)
			err = check_field(key->name, false, recording, formats);
	}
	if (formats)
		trace_formats_free(formats, recording->event_count);
	return err;
}

struct error *sort_order_refuse_traces(const struct sort_order *order)
{
	return sort_order_needs(order, NEEDS_TRACES) ?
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
	case STYLE_FIELD:
		return value.text ? g_strdup(value.text) :
				    g_strdup_printf("%" PRId64, (int64_t)value.number);
	case STYLE_TIME:
		return g_strdup_printf("%" PRIu64 ".%06" PRIu64, value.number / NSEC_PER_SEC,
				       value.number % NSEC_PER_SEC / NSEC_PER_USEC);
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
