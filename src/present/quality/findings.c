// The quality line: runs the checks, and says each finding once, the most important first.
#include "present/quality/findings.h"

#include <inttypes.h>

#include "base/text.h"

void findings_add(struct findings *findings, enum finding_kind kind, double percent,
		  const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);

	va_end(arguments);
	vec_push(&findings->list,
		 (struct quality_finding){ kind, percent, findings->list.count, text_clean(text) });
}

void findings_add_share(struct findings *findings, enum finding_kind kind, uint64_t part,
			uint64_t whole, const char *what, const char *why)
{
	if (part)
		findings_add(findings, kind, percent_of(part, whole), "%s %s (%" PRIu64 "%s%s)",
			     share_text(part, whole).text, what, part, *why ? ": " : "", why);
}

void findings_add_count(struct findings *findings, uint64_t count, const char *what)
{
	if (count)
		findings_add(findings, FINDING_LOSS, percent_of(count, findings->taken + count),
			     "%" PRIu64 " %s", count, what);
}

static const struct profile_event *clock_of(const struct profile *profile)
{
	for (size_t i = 0; i < profile->event_count; i++) {
		const struct perf_event_attr *attr = profile->events[i].attr;

		if (event_counts_time(attr) && !event_samples_waits(attr) &&
		    profile->options.mode == PROFILE_SAMPLES)
			return &profile->events[i];
	}
	return NULL;
}

static int by_importance(const void *left, const void *right)
{
	const struct quality_finding *a = left, *b = right;

	// Losses and doubts rank together, by their share.
	return COMPARE(MAX(a->kind, FINDING_DOUBT), MAX(b->kind, FINDING_DOUBT)) ?:
		       COMPARE(b->percent, a->percent)				 ?:
		       COMPARE(a->order, b->order);
}

static struct findings run_checks(const struct view *view, bool with_notices)
{
	const struct recording *recording = view->profile->recording;
	struct findings findings = { view, view->profile, &recording->notes,
				     .clock = clock_of(view->profile) };

	findings.samples = QUALITY_SUM(&findings, samples);
	findings.taken = QUALITY_SUM(&findings, taken);
	findings.kept = VIEW_SUM(&findings, kept.samples);
	if (recording->damage)
		findings_add(&findings, FINDING_LOSS, 100, "incomplete (%s)", recording->damage);
	check_losses(&findings);
	check_coverage(&findings);
	check_waits(&findings);
	check_stacks(&findings);
	check_names(&findings);
	check_contexts(&findings);
	check_filters(&findings);
	for (size_t i = 0; with_notices && i < findings.notes->notices->len; i++)
		findings_add(&findings, FINDING_NOTE, 0, "%s",
			     (const char *)findings.notes->notices->pdata[i]);
	vec_sort(&findings.list, by_importance);
	return findings;
}

static bool is_minor(const struct quality_finding *finding)
{
	return (finding->kind == FINDING_DOUBT || finding->kind == FINDING_CHOICE) &&
	       finding->percent < NOTABLE_PERCENT;
}

// Takes over the findings. Without `ret_has_minor`, the minor ones are among the texts.
static GStrv texts_of(struct findings findings, bool *ret_has_minor)
{
	g_autoptr(GHashTable) said = g_hash_table_new(g_str_hash, g_str_equal);
	GPtrArray *texts = g_ptr_array_new();

	for (size_t i = 0; i < findings.list.count; i++) {
		g_autofree char *text = findings.list.items[i].text;

		if (ret_has_minor && is_minor(&findings.list.items[i])) {
			*ret_has_minor = true;
		} else if (!g_hash_table_contains(said, text)) {
			g_hash_table_add(said, text);
			g_ptr_array_add(texts, TAKE(text));
		}
	}
	vec_free(&findings.list);
	g_ptr_array_add(texts, NULL);
	return (GStrv)g_ptr_array_free(texts, false);
}

GStrv quality_findings(const struct view *view)
{
	return texts_of(run_checks(view, true), NULL);
}

static char *line_of(struct findings findings)
{
	bool has_minor = false;
	g_auto(GStrv) texts = texts_of(findings, &has_minor);
	g_autofree char *joined = g_strjoinv("; ", texts);
	const char *all_well = has_minor ? "nothing lost, and under 1% in doubt for any one cause" :
					   "nothing lost, cut or unnamed";

	return g_strconcat("Quality: ", *texts ? joined : all_well, ".", NULL);
}

char *quality_line(const struct view *view)
{
	return line_of(run_checks(view, true));
}

char *quality_line_without_notices(const struct view *view)
{
	return line_of(run_checks(view, false));
}
