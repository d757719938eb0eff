#include "query/grouping.h"

// What a table with few entries sets aside for each of them.
#define FRAMES_PER_ENTRY 64

struct wanted_tuple {
	const struct tuples *tuples;
	const struct key_value *values;
};

static inline bool tuple_matches(const void *key, uint32_t id)
{
	const struct wanted_tuple *wanted = key;
	size_t width = wanted->tuples->width;

	return !memcmp(wanted->tuples->values.items + id * width, wanted->values,
		       width * sizeof(struct key_value));
}

static uint32_t intern_tuple(struct tuples *tuples, const struct key_value *values)
{
	uint32_t known = tuples->index.count;

	if (known && tuple_matches(&(struct wanted_tuple){ tuples, values }, tuples->last))
		return tuples->last;
	vec_reserve(&tuples->values, tuples->width);
	tuples->last =
		index_intern(&tuples->index, index_hash(values, tuples->width * sizeof(*values)),
			     tuple_matches, &(struct wanted_tuple){ tuples, values });
	for (size_t i = 0; tuples->last == known && i < tuples->width; i++)
		vec_push(&tuples->values, values[i]);
	return tuples->last;
}

static uint32_t tuple_of(const struct table *table, const struct view_entry *entry, uint32_t frame)
{
	const struct sort_order *order = &table->options.order;
	struct grouping *grouping = table->grouping;
	struct key_value values[SORT_MOST_KEYS];

	for (size_t i = 0; i < order->count; i++) {
		if ((order->keys[i]->source == KEY_OF_FRAME) == !entry)
			values[grouping->columns[i]] =
				sort_key_value(order->keys[i], table->view, entry, frame);
	}
	return intern_tuple(entry ? &grouping->whos : &grouping->whats, values);
}

static uint32_t grouping_what(const struct table *table, uint32_t frame)
{
	if (!table->grouping->frame_whats_plus_one)
		return tuple_of(table, NULL, frame);
	uint32_t *what_plus_one = &table->grouping->frame_whats_plus_one[frame];

	if (!*what_plus_one)
		*what_plus_one = tuple_of(table, NULL, frame) + 1;
	return *what_plus_one - 1;
}

static struct pairing pairing_start(size_t slots)
{
	uint32_t mask = (uint32_t)((UINT64_C(1) << g_bit_storage(slots)) - 1);

	return (struct pairing){ .last = g_new0(struct last_pair, (size_t)mask + 1), .mask = mask };
}

static void pairing_clear(struct pairing *pairing)
{
	set_free(&pairing->pairs);
	g_free(pairing->last);
}

void pairing_look_up(struct pairing *pairing, const struct table *table, uint32_t who,
		     uint32_t frame)
{
	struct group_key pair = { who, grouping_what(table, frame) };

	pairing->last[frame & pairing->mask] =
		(struct last_pair){ frame, who + 1, set_intern(&pairing->pairs, &pair) };
}

struct row *grouping_row(struct table *table, uint32_t who, uint32_t entry, uint32_t frame)
{
	uint32_t id = pairing_id(&table->grouping->rows, table, who, frame);

	if (id == table->rows.count)
		vec_push(&table->rows, (struct row){ .entry = entry,
						     .frame = frame,
						     .who = who,
						     .what = grouping_what(table, frame) });
	return &table->rows.items[id];
}

// Neighbours mostly differ in their stacks alone.
static uint32_t who_of(const struct table *table, const struct view_entry *entry)
{
	const struct profile_entry *entries = table->view->profile->entries.items;
	const subtree_items *before = &table->grouping->entries;
	const struct profile_entry *last = before->count ? &entries[vec_last(before)->entry] : NULL;

	if (last && !table->grouping->tells_entries_apart &&
	    last->origin == entries[entry->id].origin &&
	    last->execution == entries[entry->id].execution)
		return vec_last(before)->group;
	return tuple_of(table, entry, entry->other);
}

static void add_entry(struct table *table, uint32_t id)
{
	const double *shares = table->view->profile->counter_shares;
	struct view_entry described, *entry = &described;
	bool kept = table->view->kept[id];

	if (!kept && !table->options.children)
		return;
	view_describe(table->view, id, entry);
	uint32_t who = who_of(table, entry);

	vec_push(&table->grouping->entries, (struct subtree_item){ id, who });
	if (!kept)
		return;
	struct row *row = grouping_row(table, who, id, entry->leaf);

	if (entry->event != table->options.event) {
		row->peers_period += entry->amount.period;
		return;
	}
	amount_add(&table->total, entry->amount);
	amount_add(&row->self, entry->amount);
	row->counter += shares ? shares[entry->id] : 0;
	row->weight += entry->origin->detail.weight * entry->amount.samples;
	if (!table->options.children)
		row->children = row->self;
}

struct key_value table_value(const struct table *table, const struct row *row, size_t key)
{
	const struct grouping *grouping = table->grouping;
	bool of_frame = table->options.order.keys[key]->source == KEY_OF_FRAME;
	const struct tuples *tuples = of_frame ? &grouping->whats : &grouping->whos;

	return tuples->values
		.items[(of_frame ? row->what : row->who) * tuples->width + grouping->columns[key]];
}

const struct row *table_same_row(const struct table *table, const struct row *other)
{
	struct group_key pair = { other->who, other->what };

	return &table->rows.items[table->grouping
					  ->ranks[set_find(&table->grouping->rows.pairs, &pair)]];
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct table *table = context;
	const struct row *a = left, *b = right;
	int order = COMPARE(b->counter, a->counter);

	if (table->options.order.keys[0]->style == STYLE_TIME)
		order = COMPARE(table_value(table, a, 0).number, table_value(table, b, 0).number) ?:
				order;

	if (!order)
		order = COMPARE(b->children.period, a->children.period);
	// Of two with the same total, the one that does less itself is the caller.
	if (!order)
		order = COMPARE(a->self.period, b->self.period);
	if (!order)
		order = COMPARE(b->peers_period, a->peers_period);
	for (size_t key = 0; !order && key < table->options.order.count; key++) {
		struct key_value x = table_value(table, a, key), y = table_value(table, b, key);

		order = x.text == y.text ? COMPARE(x.number, y.number) : g_strcmp0(x.text, y.text);
	}
	return order;
}

static void rank_rows(struct table *table)
{
	struct grouping *grouping = table->grouping;

	if (table->rows.count)
		qsort_r(table->rows.items, table->rows.count, sizeof(struct row), compare_rows,
			table);
	grouping->ranks = g_new(uint32_t, table->rows.count);
	for (uint32_t rank = 0; rank < table->rows.count; rank++) {
		struct group_key pair = { table->rows.items[rank].who,
					  table->rows.items[rank].what };

		grouping->ranks[set_find(&grouping->rows.pairs, &pair)] = rank;
	}
}

struct table *table_build(const struct view *view, const struct table_options *options)
{
	struct table *table = g_new(struct table, 1);
	struct grouping *grouping = g_new0(struct grouping, 1);
	const struct view_event *first =
		&view->events[options->group.end ? options->group.start : options->event];
	const struct view_event *last =
		&view->events[options->group.end ? options->group.end - 1 : options->event];
	size_t frame_count = view->profile->frames.count;

	*table = (struct table){ .view = view, .options = *options, .grouping = grouping };
	for (size_t i = 0; i < options->order.count; i++)
		grouping->columns[i] = options->order.keys[i]->source == KEY_OF_FRAME ?
					       grouping->whats.width++ :
					       grouping->whos.width++;
	grouping->tells_entries_apart = sort_order_needs(&options->order, NEEDS_CALLERS) ||
					sort_order_needs(&options->order, NEEDS_PARENT) ||
					sort_order_needs(&options->order, NEEDS_TRACES);
	size_t count = last->first_id + last->id_count - first->first_id;

	grouping->rows = pairing_start(MIN(frame_count, count * FRAMES_PER_ENTRY));
	if (count * FRAMES_PER_ENTRY >= frame_count)
		grouping->frame_whats_plus_one = g_new0(uint32_t, frame_count);
	vec_reserve(&grouping->entries, count);
	for (size_t i = 0; i < count; i++)
		add_entry(table, view->ids[first->first_id + i]);
	if (options->children) {
		subtree_sort(view, &grouping->entries);
		grouping_add_callers(table);
	}
	rank_rows(table);
	return table;
}

static void tuples_clear(struct tuples *tuples)
{
	vec_free(&tuples->values);
	index_free(&tuples->index);
}

void table_destroy(struct table *table)
{
	if (!table)
		return;
	tuples_clear(&table->grouping->whos);
	tuples_clear(&table->grouping->whats);
	pairing_clear(&table->grouping->rows);
	g_free(table->grouping->frame_whats_plus_one);
	g_free(table->grouping->ranks);
	vec_free(&table->grouping->entries);
	g_free(table->grouping);
	vec_free(&table->rows);
	g_free(table);
}
