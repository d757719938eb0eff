#include "events/dynamic/arguments.h"

enum {
	CALL_ARGUMENTS = 6
};

void append_call_arguments(GString *site, const struct probed_file *file)
{
	for (int i = 0; i < CALL_ARGUMENTS; i++) {
#ifdef __x86_64__
		static const char *const in_c[] = { "di", "si", "dx", "cx", "r8", "r9" };
		static const char *const in_go[] = { "ax", "bx", "cx", "di", "si", "r8" };

		if (file && file->is_32_bits)
			g_string_append_printf(site, " arg%d=+%d(%%sp):u32", i, 4 * (i + 1));
		else
			g_string_append_printf(site, " arg%d=%%%s:u64", i,
					       (file && file->is_go ? in_go : in_c)[i]);
#else
		g_string_append_printf(site, " arg%d=%%x%d:u64", i, i);
#endif
	}
}

// From the assembler's spelling of an operand to that of tracefs, which knows whole registers only.
static char *translate(const char *operand)
{
#define NUMBER "(-?(?:0x[[:xdigit:]]+|\\d+))"
	static const char *const rewrites[][2] = {
		{ "%[re]?([abcd])[xl]\\b", "%\\1x" },
		{ "%[re]?(si|di|bp|sp)l?\\b", "%\\1" },
		{ "%(r\\d+)[dwb]?\\b", "%\\1" },
		{ "^\\$?" NUMBER "$", "\\\\\\1" },
		{ "\\b[xw](\\d+)\\b", "%x\\1" },
		{ "(?<=^|\\[)sp\\b", "%sp" },
		{ "^\\[(%\\w+)(?:, *" NUMBER ")?\\]$", "\\2(\\1)" },
		{ "^\\(", "0(" },
		{ "^(\\d\\w*\\()", "+\\1" },
	};
#define REGISTER "%([abcd]x|si|di|bp|sp|[rx]\\d+)"
	g_autofree char *text = g_strdup(operand);

	for (size_t i = 0; text && i < ARRAY_LEN(rewrites); i++) {
		g_autoptr(GRegex) pattern = g_regex_new(rewrites[i][0], G_REGEX_RAW, 0, NULL);
		g_autofree char *before = text;

		text = g_regex_replace(pattern, before, -1, 0, rewrites[i][1], 0, NULL);
	}
	return text && g_regex_match_simple("^(" REGISTER "|\\\\" NUMBER "|\\+?" NUMBER
					    "\\(" REGISTER "\\))\\z",
					    text, G_REGEX_RAW, 0) ?
		       TAKE(text) :
		       NULL;
}

size_t usdt_arguments(const char *text, struct usdt_argument ret[USDT_MOST_ARGUMENTS])
{
	// A space parts two arguments, unless it is within arm64's brackets.
	g_auto(GStrv) words = g_regex_split_simple("(?<!,) +", text, G_REGEX_RAW, 0);
	size_t count = 0;

	for (char **word = words; *word && **word && count < USDT_MOST_ARGUMENTS; word++) {
		char *end;
		int64_t size = g_ascii_strtoll(*word, &end, 10);
		bool is_sized = *end == '@' && size >= -8 && size <= 8 &&
				__builtin_popcount((int)ABS(size)) == 1;

		ret[count++] = (struct usdt_argument){
			is_sized ? translate(end + 1) : NULL,
			g_strdup_printf("%c%d", size < 0 ? 's' : 'u',
					is_sized ? 8 * (int)ABS(size) : 64)
		};
	}
	return count;
}
