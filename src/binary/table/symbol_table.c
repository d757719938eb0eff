#include "binary/table/symbol_table.h"

// Above every rank: a symbol that states its size is better evidence than a label.
#define SIZED (UINT64_C(1) << 32)
#define ALIASED (UINT64_C(1) << 33)

void symbol_table_add(struct range_index *table, const struct symbol *symbol)
{
	range_index_add(table, (struct range){
				       .start = symbol->start,
				       .end = symbol->end,
				       .item = symbol->name,
				       .value = symbol->rank | (symbol->unsized ? 0 : SIZED),
			       });
}

bool symbol_has_aliases(const struct range *symbol)
{
	return symbol->value & ALIASED;
}

bool symbol_is_unsized(const struct range *symbol)
{
	return !(symbol->value & SIZED);
}

void symbol_table_finish(struct range_index *table)
{
	size_t kept = 0;
	uint64_t sized_end = 0;

	range_index_sort(table);
	for (size_t i = 0; i < table->count;) {
		struct range best = table->ranges[i];

		size_t first = i;

		for (i++; i < table->count && table->ranges[i].start == best.start; i++)
			if (table->ranges[i].value > best.value)
				best = table->ranges[i];
		best.value |= i - first > 1 ? ALIASED : 0;
		if (!symbol_is_unsized(&best))
			sized_end = MAX(sized_end, best.end);
		else if (best.start < sized_end)
			continue; // A label inside a function.
		else if (i < table->count)
			best.end = MIN(best.end, table->ranges[i].start);
		table->ranges[kept++] = best;
	}
	table->count = kept;
	range_index_finish(table);
}
