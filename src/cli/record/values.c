#include "cli/record/values.h"

#include <zstd.h>

#include "base/io.h"
#include "capture/options.h"
#include "store/query.h"

static struct error *parse_within(const char *text, uint64_t least, uint64_t most, void *u64)
{
	GError *failure = NULL;

	g_ascii_string_to_unsigned(text, 10, least, most, u64, &failure);
	return failure ? error_from_glib(failure) : NULL;
}

struct error *parse_frequency(void *u64, const char *text)
{
	if (g_ascii_strcasecmp(text, "max"))
		return parse_within(text, 1, UINT32_MAX, u64);
	*(uint64_t *)u64 = UINT64_MAX;
	return NULL;
}

struct error *parse_period(void *u64, const char *text)
{
	return parse_within(text, 1, INT64_MAX, u64);
}

// A positive number followed by one of `letters`, each of which stands for a factor.
static bool parse_with_unit(const char *text, const char *letters, const uint64_t *factors,
			    uint64_t *ret)
{
	char *end = NULL;
	uint64_t number = g_ascii_isdigit(*text) ? g_ascii_strtoull(text, &end, 10) : 0;
	const char *unit = number && end[0] && !end[1] ? strchr(letters, end[0]) : NULL;

	return unit && !__builtin_mul_overflow(number, factors[unit - letters], ret);
}

// In capitals only where a time could be meant: 5m is five minutes, and 5M five megabytes.
static bool parse_bytes(const char *text, uint64_t *ret)
{
	static const uint64_t factors[] = { 1, 1 << 10, 1 << 20, 1 << 30 };

	return parse_with_unit(text, "BKMG", factors, ret);
}

struct error *parse_size(void *u64, const char *text)
{
	g_autofree char *capitals = g_ascii_strup(text, -1);

	if (parse_bytes(capitals, u64))
		return NULL;
	return error_advise(error_new("'%s' is not a size", text),
			    "write it as in 512K, 64M or 2G");
}

struct error *parse_ring_size(void *size, const char *text)
{
	const uint64_t page = getpagesize(), most = 1 << 30;
	guint64 bytes = 0;

	if (strchr(text, ','))
		return error_advise(
			error_new("perf's second size, for hardware traces, is not supported"),
			"give the first alone");
	if (g_ascii_string_to_unsigned(text, 10, 1, UINT32_MAX, &bytes, NULL)) {
		bytes *= page;
	} else {
		struct error *err = parse_size(&bytes, text);
		if (err)
			return error_advise(err,
					    "give a number of pages, or a size as in 512K or 64M");
	}
	if (bytes > most)
		return error_new("a ring holds at most 1G");
	*(size_t *)size = (size_t)1 << g_bit_storage(MAX(bytes, page) - 1);
	return NULL;
}

struct error *parse_seconds(void *nanoseconds, const char *text)
{
	g_autofree char *with_unit =
		g_strconcat(text, text[strspn(text, "0123456789.")] ? "" : "s", NULL);
	struct error *err = duration_parse(nanoseconds, with_unit);

	if (!err && *(uint64_t *)nanoseconds >= NSEC_PER_SEC / 10 &&
	    *(uint64_t *)nanoseconds <= 86400 * NSEC_PER_SEC)
		return NULL;
	error_free(err);
	return error_advise(error_misuse("'%s' is not a time from 0.1 s to a day", text),
			    "write seconds, or as in 5m");
}

struct error *parse_compression(void *level, const char *text)
{
	uint64_t number = 0;
	struct error *err = parse_within(text, 0, ZSTD_maxCLevel(), &number);

	*(int *)level = (int)number;
	return err;
}

struct error *parse_rotation(void *rotation, const char *text)
{
	static const uint64_t factors[] = { NSEC_PER_SEC, NSEC_PER_SEC * 60, NSEC_PER_SEC * 3600,
					    NSEC_PER_SEC * 86400 };
	struct rotation *ret = rotation;

	ret->is_enabled = true;
	if (!g_ascii_strcasecmp(text, "signal") || parse_bytes(text, &ret->size) ||
	    parse_with_unit(text, "smhd", factors, &ret->interval_ns))
		return NULL;
	return error_advise(
		error_new("cannot read '%s'", text),
		"give signal, a size (100M; B, K, M or G) or a time (30s; s, m, h or d)");
}

static bool add_turn(struct schedule *schedule, const char *milliseconds)
{
	uint64_t earliest =
		schedule->count ? schedule->turns_ns[schedule->count - 1] / NSEC_PER_MSEC : 0;
	guint64 turn;

	if (schedule->count == ARRAY_LEN(schedule->turns_ns) ||
	    !g_ascii_string_to_unsigned(milliseconds, 10, earliest, UINT32_MAX, &turn, NULL))
		return false;
	schedule->turns_ns[schedule->count++] = turn * NSEC_PER_MSEC;
	return true;
}

static bool add_spans(struct schedule *schedule, const char *text)
{
	g_auto(GStrv) spans = g_strsplit(text, ",", -1);

	for (char **span = spans; *span; span++) {
		g_auto(GStrv) ends = g_strsplit(*span, "-", -1);

		if (g_strv_length(ends) != 2 || !add_turn(schedule, ends[0]) ||
		    !add_turn(schedule, ends[1]))
			return false;
	}
	return true;
}

struct error *parse_schedule(void *schedule, const char *text)
{
	struct schedule *ret = schedule;

	*ret = (struct schedule){ .starts_off = !g_str_equal(text, "0") };
	if (!ret->starts_off || g_str_equal(text, "-1") ||
	    (strchr(text, '-') ? add_spans(ret, text) : add_turn(ret, text)))
		return NULL;
	return error_advise(error_new("cannot read '%s'", text),
			    "give milliseconds, -1, or up to %zu rising spans as in 10-20,50-60",
			    ARRAY_LEN(ret->turns_ns) / 2);
}

struct error *parse_registers(void *mask, const char *text)
{
	// x86-64 cannot sample DS, ES, FS and GS. The vector registers come after these.
	static const uint64_t x86_general = 0xff0fff, arm64_general = (UINT64_C(1) << 33) - 1;
	g_auto(GStrv) wanted = g_strsplit(text, ",", -1);
	struct architecture architecture = architecture_of_host();
	uint64_t general = architecture.id == ARCH_X86_64 ? x86_general : arm64_general;
	uint64_t chosen = g_str_equal(text, "all") ? general : 0;
	g_autoptr(GString) valid = g_string_new(NULL);
	size_t found = 0;

	for (unsigned int bit = 0; bit < 64; bit++) {
		const char *name = architecture_register_name(&architecture, bit);

		if (!name || !(general >> bit & 1))
			continue;
		g_string_append_printf(valid, " %s", name);
		for (char **word = wanted; *word; word++) {
			if (!g_ascii_strcasecmp(*word, name)) {
				chosen |= UINT64_C(1) << bit;
				found++;
			}
		}
	}
	if (chosen != general && (!found || found != g_strv_length(wanted)))
		return error_advise(error_new("unknown register in '%s'", text), "choose from%s",
				    valid->str);
	*(uint64_t *)mask = chosen;
	return NULL;
}
