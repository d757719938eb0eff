// The files of `stat --json`, as diff reads them. The first half is compared with the whole.
#include "present/counts/changes.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(saved_counts_destroyp) struct saved_counts *before = saved_counts_create();
	AUTO(saved_counts_destroyp) struct saved_counts *after = saved_counts_create();
	// The reader takes text that ends in a NUL.
	g_autoptr(GString) first = g_string_new_len((const char *)data, (gssize)size / 2);
	g_autoptr(GString) whole = g_string_new_len((const char *)data, (gssize)size);
	AUTO(vec_clear) count_change_list changes = { 0 };
	FILE *out = fopen("/dev/null", "we");

	error_free(saved_counts_add(before, first->str, first->len));
	error_free(saved_counts_add(after, whole->str, whole->len));
	changes = saved_counts_compare(before, after, -1);
	changes_print_text(&changes, out);
	changes_print_json(&changes, out);
	fclose(out);
	return 0;
}
