// The readers' filter and sort-key syntax.
#include "profile/where.h"
#include "query/sort_key.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = g_strndup((const char *)data, size);
	struct selection selection = { 0 };
	struct where_test test = { 0 };
	unsigned int contexts = 0;

	if (!text)
		return 0;
	error_free(spans_parse(text, &selection.cpus));
	error_free(selection_parse_times(
		&selection, text,
		&(struct record_stream){ &(struct recording){ 0 }, .has_ended = true }));
	error_free(contexts_parse(text, &contexts));
	error_free(where_parse(text, &test));
	for (enum profile_mode mode = PROFILE_SAMPLES; mode <= PROFILE_MEMORY; mode++)
		error_free(sort_order_parse(text, mode, &(struct sort_order){ 0 }));
	g_free(test.counter);
	selection_clear(&selection);
	return 0;
}
