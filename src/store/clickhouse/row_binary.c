// ClickHouse's RowBinary: little-endian numbers, and strings and arrays after their length.
#include "store/clickhouse/server.h"

void row_put_u64(struct out *out, uint64_t number)
{
	out_bytes(out, &number, sizeof(number));
}

void row_put_text(struct out *out, const char *text)
{
	out_leb128(out, strlen(text ?: ""));
	out_text(out, text ?: "");
}

void row_put_column(struct out *out, const struct aggregate_column *column, const void *item)
{
	if (column->is_text)
		row_put_text(out, COLUMN_TEXT(column, item));
	else
		row_put_u64(out, COLUMN_NUMBER(column, item));
}

uint64_t row_take_u64(struct answer *answer)
{
	uint64_t number = 0;

	answer->is_malformed |= !cursor_u64(&answer->in, &number);
	return number;
}

uint64_t row_take_count(struct answer *answer)
{
	uint64_t count = 0;

	answer->is_malformed |=
		!cursor_leb128(&answer->in, &count) || count > cursor_left(&answer->in);
	return answer->is_malformed ? 0 : count;
}

const char *row_take_text(struct answer *answer)
{
	struct cursor text = { 0 };

	cursor_slice(&answer->in, row_take_count(answer), &text);
	return aggregate_text_of_size(answer->aggregate, text.pos, cursor_left(&text));
}

void row_take_item(struct answer *answer, const struct aggregate_column *columns, void *item)
{
	for (const struct aggregate_column *column = columns; column->name; column++) {
		if (column->is_text)
			COLUMN_TEXT(column, item) = row_take_text(answer);
		else
			COLUMN_NUMBER(column, item) = row_take_u64(answer);
	}
}
