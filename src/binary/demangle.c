#include "binary/demangle.h"

#include <glib.h>
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h> // Fedora and Arch.
#endif
#include <setjmp.h>
#include <stdbool.h>
#include <string.h>

#include "binary/demangle_llvm.h"

enum {
	// libiberty's stack use follows the symbol's length, and its own limit (1,024 characters)
	// refuses real template names.
	MAX_SYMBOL = 8192,
	// Back references let a short symbol expand to gigabytes.
	MAX_DEMANGLED = 65536,
};

struct demangled_text {
	GString *text;
	jmp_buf too_long;
};

static void append(const char *piece, size_t size, void *context)
{
	struct demangled_text *output = context;

	// The callback interface has no other way to stop. It keeps its state on the stack.
	if (output->text->len + size > MAX_DEMANGLED)
		longjmp(output->too_long, 1);
	g_string_append_len(output->text, piece, (gssize)size);
}

static bool demangle_into(const char *symbol, enum demangle_style style,
			  struct demangled_text *output)
{
	int options = DMGL_NO_RECURSE_LIMIT |
		      (style == DEMANGLE_SIGNATURE ? DMGL_PARAMS | DMGL_RET_DROP : 0);

	if (setjmp(output->too_long))
		return false;
	// Rust first: its legacy symbols are also valid C++ ones.
	if (rust_demangle_callback(symbol, DMGL_NO_OPTS, append, output))
		return true;
	g_string_truncate(output->text, 0);
	if (cplus_demangle_v3_callback(symbol, options, append, output))
		return true;
	g_autofree char *newer =
		symbol[1] == 'Z' ? llvm_demangle(symbol, style, MAX_DEMANGLED) : NULL;

	g_string_assign(output->text, newer ?: "");
	return newer;
}

bool symbol_is_rust(const char *symbol)
{
	const char *hash = g_str_has_prefix(symbol, "_ZN") ? g_strrstr(symbol, "17h") : NULL;

	return g_str_has_prefix(symbol, "_R") ||
	       (hash && strspn(hash + 3, "0123456789abcdef") == 16 && hash[3 + 16] == 'E');
}

bool symbols_are_kin(const char *symbol, const char *described)
{
	if (strstr(symbol, described))
		return true;
	g_autofree char *ours = demangle(symbol, DEMANGLE_NAME),
			*theirs = demangle(described, DEMANGLE_NAME);

	// A library gives its own names to what it defines under reserved ones.
	if (!theirs && described[0] == '_')
		return true;
	return strstr(ours ?: symbol, theirs ?: described) || (!ours && strstr(described, symbol));
}

char *demangle(const char *symbol, enum demangle_style style)
{
	if (symbol[0] != '_' || (symbol[1] != 'Z' && symbol[1] != 'R'))
		return NULL;

	size_t length = strcspn(symbol, "@");
	if (length > MAX_SYMBOL)
		return NULL;

	g_autofree char *bare = g_strndup(symbol, length);
	struct demangled_text output = { .text = g_string_new(NULL) };
	bool demangled = demangle_into(bare, style, &output) && output.text->len;

	g_string_append(output.text, symbol + length);
	return g_string_free(output.text, !demangled);
}
