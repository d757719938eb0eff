#include "base/text.h"

#include <string.h>

// Nobody misspells a longer name, and the bound keeps the comparison quick.
#define LONGEST_WORD 96

static bool is_harmful(gunichar c)
{
	if (c < 0x80)
		return g_ascii_iscntrl(c);
	GUnicodeType type = g_unichar_type(c);

	// XML cannot hold the last two even when they are escaped.
	return type == G_UNICODE_CONTROL || type == G_UNICODE_FORMAT ||
	       type == G_UNICODE_LINE_SEPARATOR || type == G_UNICODE_PARAGRAPH_SEPARATOR ||
	       c == 0xfffe || c == 0xffff;
}

char *text_clean(const char *text)
{
	char *clean = g_utf8_make_valid(text, -1);
	char *to = clean;

	while (g_ascii_isprint(*to))
		to++;
	for (const char *from = to; *from;) {
		const char *next = g_utf8_next_char(from);

		if (is_harmful(g_utf8_get_char(from))) {
			*to++ = '?';
			from = next;
		}
		while (from < next)
			*to++ = *from++;
	}
	*to = '\0';
	return clean;
}

static int columns_at(const char *at)
{
	if (!(*at & 0x80))
		return 1;
	gunichar c = g_utf8_get_char(at);

	return g_unichar_iszerowidth(c) ? 0 : 1 + g_unichar_iswide(c);
}

int text_width(const char *text)
{
	int width = 0;

	for (; *text; text = g_utf8_next_char(text))
		width += columns_at(text);
	return width;
}

GStrv text_wrap(const char *text, int width)
{
	g_autofree char *broken = g_utf8_make_valid(text, -1);
	char *space = NULL;
	int column = 0, word = 0;

	for (char *at = broken; *at; at = g_utf8_next_char(at)) {
		int step = columns_at(at);

		column = *at == '\n' ? 0 : column + step;
		word = *at == '\n' || *at == ' ' ? 0 : word + step;
		if (!word)
			space = *at == ' ' ? at : NULL;
		if (column > width && space) {
			*TAKE(space) = '\n';
			column = word;
		}
	}
	return g_strsplit(broken, "\n", -1);
}

char *text_fit(const char *text, int width)
{
	const char *end = text;

	if (text_width(text) <= width)
		return g_strdup(text);
	for (int room = width - 2; *end && columns_at(end) <= room; end = g_utf8_next_char(end))
		room -= columns_at(end);
	return g_strdup_printf("%.*s%.*s", (int)(end - text), text, CLAMP(width, 0, 2), "..");
}

void strv_builder_add_all(GStrvBuilder *builder, const char *const *strings)
{
	while (*strings)
		g_strv_builder_add(builder, *strings++);
}

static bool same_letter(char a, char b)
{
	return g_ascii_tolower(a) == g_ascii_tolower(b);
}

// Insertions, deletions, substitutions and swaps of neighbours, whatever the letter case.
static size_t edit_distance(const char *a, size_t a_size, const char *b, size_t b_size)
{
	size_t rows[3][LONGEST_WORD + 1] = { 0 };

	for (size_t i = 0; i <= a_size; i++) {
		size_t *row = rows[i % 3];
		const size_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];

		for (size_t j = 0; j <= b_size; j++) {
			if (!i || !j) {
				row[j] = i + j;
				continue;
			}
			row[j] = MIN(above[j], row[j - 1]) + 1;
			row[j] = MIN(row[j], above[j - 1] + !same_letter(a[i - 1], b[j - 1]));
			if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
			    same_letter(a[i - 2], b[j - 1]))
				row[j] = MIN(row[j], two_above[j - 2] + 1);
		}
	}
	return rows[a_size % 3][b_size];
}

void near_miss_offer(struct near_miss *search, const char *candidate)
{
	size_t word_size = strlen(search->word), candidate_size = strlen(candidate);
	size_t most_edits = CLAMP(word_size / 3, 1, 3);

	if (word_size > LONGEST_WORD || candidate_size > LONGEST_WORD)
		return;
	// The lengths alone rule out most of a CPU's thousands of events.
	if (word_size > candidate_size + most_edits || candidate_size > word_size + most_edits)
		return;
	size_t distance = edit_distance(search->word, word_size, candidate, candidate_size);

	if (distance > most_edits || (search->best && distance >= search->distance))
		return;
	search->best = candidate;
	search->distance = distance;
}
