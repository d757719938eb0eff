// Demangling a symbol, and shortening the result.
#include <stdlib.h>

#include "base/text.h"
#include "binary/demangle.h"
#include "binary/shorten.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *symbol = g_strndup(size ? (const char *)data : "", size);
	g_autofree char *plain = demangle(symbol, size % 2 ? DEMANGLE_SIGNATURE : DEMANGLE_NAME);
	g_autofree char *clean = text_clean(plain ?: symbol);
	g_autofree char *shortened = name_shorten(clean, size % 50);

	if (!g_utf8_validate(shortened, -1, NULL) ||
	    (size_t)g_utf8_strlen(shortened, -1) > size % 50)
		abort();
	return 0;
}
