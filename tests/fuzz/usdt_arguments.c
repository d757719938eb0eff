// The operands in a binary's USDT notes, which end up in a line that tracefs reads.
#include "events/dynamic/arguments.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
	struct usdt_argument arguments[USDT_MOST_ARGUMENTS];

	for (size_t i = 0, count = usdt_arguments(text, arguments); i < count; i++) {
		g_assert(!arguments[i].place || !strpbrk(arguments[i].place, " \t\n;#"));
		g_free(arguments[i].place);
		g_free(arguments[i].type);
	}
	return 0;
}
