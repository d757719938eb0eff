// The library is loaded on first use, as few programs need it.
#include "binary/demangle_llvm.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>

#include "base/io.h"

enum {
	// Each back reference can double the result, and this demangler has no limit of its own.
	HARMLESS_REFERENCES = 12,
	PATIENCE_MS = 200,
};

typedef char *demangler(const char *symbol, char *buffer, size_t *size, int *status);

// At most: some may lie within identifiers.
static size_t count_references(const char *symbol)
{
	size_t count = 0;

	for (const char *at = symbol; (at = strpbrk(at, "ST")); at++)
		count += at[1 + strspn(at + 1, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")] == '_';
	return count;
}

static char *demangle_in_child(demangler *library_call, const char *symbol, size_t limit)
{
	g_autofree char *text = g_malloc0(limit + 1);
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		return NULL;
	AUTO(closep) int from_child = ends[0];
	pid_t child = fork();

	if (!child) {
		const char *result = library_call(symbol, NULL, NULL, NULL) ?: "";

		_exit(write_all(ends[1], result, strlen(result) + 1));
	}
	close(ends[1]);
	size_t size = 0;

	for (ssize_t got = 1; child > 0 && got > 0 && size < limit && (!size || text[size - 1]);
	     size += (size_t)MAX(got, 0))
		got = poll(&(struct pollfd){ from_child, POLLIN }, 1, PATIENCE_MS) > 0 ?
			      read(from_child, text + size, limit - size) :
			      0;
	if (child > 0) {
		kill(child, SIGKILL);
		waitpid(child, NULL, 0);
	}
	return size > 1 && !text[size - 1] ? TAKE(text) : NULL;
}

// The angles of operators are no brackets, and the spaces in their names part nothing.
static size_t operator_length(const char *at)
{
	if (!g_str_has_prefix(at, "operator") || g_ascii_isalnum(at[8]) || at[8] == '_')
		return 0;
	if (at[8] == ' ')
		return strcspn(at, "(<");
	size_t signs = g_str_has_prefix(at + 8, "()") ? 2 : strspn(at + 8, "<>=-");

	// In "operator<<int>" and "operator==<T>", the last sign opens template arguments.
	return 8 + signs - (signs > 1 && at[7 + signs] == '<' && at[8 + signs] != '(');
}

// The text is "[return type ]name(parameters)[ qualifiers][ requires ...]".
static char *cut_to_style(const char *text, enum demangle_style style)
{
	const char *word = text, *name = text, *parameters = NULL, *at = text;

	for (int depth = 0; *at && (depth || !g_str_has_prefix(at, " requires "));) {
		size_t length = operator_length(at) ?: g_str_has_prefix(at, "->") ? 2 : 0;

		if (!length && !depth && *at == ' ' &&
		    !(parameters && strstr(at, "::") && at[-1] == ')'))
			word = at + 1;
		if (!length && !depth && *at == '(' && at > word) {
			name = word;
			parameters = at;
		}
		if (!length)
			depth = MAX(depth + !!strchr("<([{", *at) - !!strchr(">)]}", *at), 0);
		at += length ?: 1;
	}
	return g_strndup(name,
			 (size_t)((style == DEMANGLE_NAME && parameters ? parameters : at) - name));
}

char *llvm_demangle(const char *symbol, enum demangle_style style, size_t limit)
{
	// It is never unloaded, so later calls only look it up.
	void *library = dlopen("libc++abi.so.1", RTLD_LAZY);
	demangler *library_call = library ? dlsym(library, "__cxa_demangle") : NULL;

	if (!library_call)
		return NULL;
	g_autofree char *text = count_references(symbol) <= HARMLESS_REFERENCES ?
					library_call(symbol, NULL, NULL, NULL) :
					demangle_in_child(library_call, symbol, limit);

	return text && strlen(text) <= limit ? cut_to_style(text, style) : NULL;
}
