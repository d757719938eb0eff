#include "present/code/print.h"

#include <inttypes.h>

#include "base/text.h"
#include "present/columns.h"
#include "present/summary.h"

enum {
	RULE_WIDTH = 80,
	MOST_HOT_LINES = 20
};

// Samples that no listing shows.
struct omission {
	struct omission_key {
		const char *dso, *reason;
	} key;
	struct amount amount;
};

struct code_printer {
	struct out *out;
	const struct view *view;
	const struct code_format *format;
	struct source_files *sources;
	uint32_t event;
	int width; // Of the first column.
	SET(struct omission) omissions;
};

// A function's name also stands for what the linker and the compiler make of it: "name@@VERSION",
// and parts and copies such as "name.cold" and "name.constprop.0".
static bool is_wanted(const struct profile *profile, uint32_t frame, const char *symbol)
{
	const struct profile_function *function = profile_function_of(profile, frame);
	const char *name = function->plain_name;

	if (!symbol || g_str_equal(name, symbol) || g_str_equal(function->name, symbol))
		return true;
	if (!g_str_has_prefix(name, symbol))
		return false;
	const char *suffix = name + strlen(symbol);

	return *suffix == '.' || g_str_has_prefix(suffix, "@@");
}

static struct error *no_such_function(const struct view *view, const char *symbol)
{
	struct near_miss search = { symbol };
	const char *longer = NULL;

	view_for_each(entry, view) {
		const char *name = profile_function_of(view->profile, entry.leaf)->name;

		near_miss_offer(&search, name);
		if (!longer && strstr(name, symbol))
			longer = name;
	}
	struct error *err = error_new("no sample fell in a function named '%s'", symbol);

	if (search.best || longer)
		return error_advise(err, "did you mean '%s'?", search.best ? search.best : longer);
	return error_advise(err, "`cleanperf report --no-children` lists the sampled functions; "
				 "an inlined one is part of its caller");
}

struct error *first_function(const struct view *view, const char *symbol, uint32_t *event,
			     uint32_t *frame)
{
	for (*event = 0; *event < view->profile->event_count; ++*event) {
		if (!view->events[*event].kept.samples)
			continue;
		AUTO(sampled_functions_clear)
		struct sampled_functions all = sampled_functions_of(view, *event);

		vec_for_each(function, &all.functions) {
			*frame = function->frame;
			if (is_wanted(view->profile, *frame, symbol))
				return NULL;
		}
	}
	if (symbol)
		return no_such_function(view, symbol);
	return error_advise(error_new("no sample fell in a known function"),
			    "`cleanperf report` says why names are missing");
}

static void omit(struct code_printer *p, const char *dso, const char *reason, struct amount amount)
{
	struct omission_key key = { dso, g_intern_string(reason) };
	uint32_t id = set_intern(&p->omissions, &key);

	amount_add(&p->omissions.items[id].amount, amount);
}

static void print_value(const struct code_printer *p, struct amount amount, double percent)
{
	if (p->format->show_period || p->format->show_samples) {
		out_decimal(p->out, p->format->show_period ? amount.period : amount.samples,
			    p->width);
		return;
	}
	bool colored = p->format->color && percent_color(percent);

	if (colored)
		out_text(p->out, percent_color(percent));
	out_printf(p->out, "%*.2f%s", p->width, percent, colored ? "\033[m" : "");
}

static void print_remark(const struct code_printer *p, const char *indent, const char *text)
{
	out_printf(p->out, "%*s : %s%s\n", p->width, "", indent, text);
}

static void print_hot_lines(const struct code_printer *p, const struct listing *listing,
			    const struct sampled_function *function)
{
	const struct listing_options *options = &p->format->listing;
	size_t count;
	g_autofree struct line_hits *lines = annotation_lines(listing->annotation, &count);

	if (!count)
		print_remark(p, "", "No source lines are known; build with -g.");
	for (size_t i = 0; i < MIN(count, MOST_HOT_LINES); i++) {
		g_autofree char *place =
			listing_place(options, lines[i].key.file, lines[i].key.line);

		print_value(p, lines[i].hits.amount,
			    listing_percent(options, lines[i].hits.amount, function->hits.amount,
					    p->view->events[p->event].kept));
		out_printf(p->out, " : %s\n", place);
	}
	if (count > MOST_HOT_LINES)
		out_printf(p->out, "%*s : and %zu more lines\n", p->width, "",
			   count - MOST_HOT_LINES);
	out_repeat(p->out, '-', RULE_WIDTH);
	out_char(p->out, '\n');
}

static void print_heading(const struct code_printer *p, const struct listing *listing)
{
	const struct code_format *format = p->format;

	out_printf(p->out, "%*s | %s\n", p->width,
		   format->show_period	? "Period" :
		   format->show_samples ? "Samples" :
					  "Percent",
		   listing->title);
	for (size_t i = 0; !format->quiet && i < listing->notes->len; i++)
		out_printf(p->out, "%*s | %s\n", p->width, "", (char *)listing->notes->pdata[i]);
	out_repeat(p->out, '-', RULE_WIDTH);
	out_char(p->out, '\n');
}

static void print_lines(const struct code_printer *p, const struct listing *listing)
{
	vec_for_each(line, &listing->lines) {
		if (line->kind != LINE_INSTRUCTION) {
			print_remark(p, line->kind == LINE_SOURCE ? "  " : "", line->text);
			continue;
		}
		print_value(p, line->amount, line->percent);
		out_printf(p->out, "%c:   %s\n", line->doubtful ? '~' : ' ', line->text);
	}
	out_char(p->out, '\n');
}

// Bare addresses are worth a listing only to someone who asked for the function.
static bool is_worth_listing(const struct code_printer *p, const struct annotation *annotation)
{
	if (!annotation->why_no_code)
		return true;
	return !p->format->skip_missing && (p->format->symbol || annotation->rows.items[0].file);
}

static void print_function(struct code_printer *p, const struct sampled_function *function)
{
	const struct code_format *format = p->format;
	struct amount amount = function->hits.amount;

	if (percent_of(amount.period, p->view->events[p->event].kept.period) <
	    format->percent_limit) {
		omit(p, "small functions", "they are under --percent-limit", amount);
		return;
	}
	AUTO(listing_destroyp)
	struct listing *listing =
		listing_of(p->view, p->event, function, &format->listing, p->sources);

	if (!is_worth_listing(p, listing->annotation)) {
		omit(p, profile_dso_of(p->view->profile, function->frame)->name,
		     listing->annotation->why_no_code, amount);
		return;
	}
	print_heading(p, listing);
	if (format->hot_lines)
		print_hot_lines(p, listing, function);
	print_lines(p, listing);
}

static void print_totals(const struct code_printer *p)
{
	const char *event = p->view->profile->events[p->event].name;
	g_autofree char *contexts = contexts_line(p->view, p->event);

	vec_for_each(omission, &p->omissions)
		out_printf(
			p->out, "# Not shown: %" PRIu64 " sample%s of %s (%s) in %s: %s\n",
			omission->amount.samples, omission->amount.samples == 1 ? "" : "s", event,
			share_text(omission->amount.period, p->view->events[p->event].kept.period)
				.text,
			omission->key.dso, omission->key.reason);
	out_printf(p->out, "# Contexts of %s: %s\n", event, contexts);
}

static void print_event(struct code_printer *p)
{
	AUTO(sampled_functions_clear)
	struct sampled_functions all = sampled_functions_of(p->view, p->event);

	vec_for_each(function, &all.functions) {
		if (!p->out->errnum &&
		    is_wanted(p->view->profile, function->frame, p->format->symbol))
			print_function(p, function);
	}
	if (all.outside.samples && !p->format->symbol)
		omit(p, "unknown code", "no known function holds it", all.outside);
	if (!p->format->quiet)
		print_totals(p);
	set_free(&p->omissions);
}

static void print_closing(struct out *out, const struct view *view)
{
	g_autofree char *quality = quality_line(view);

	for (size_t i = 0; i < view->profile->counter_count; i++) {
		g_autofree char *line = counter_line(view->profile, &view->profile->counters[i]);

		out_printf(out, "# %s\n", line);
	}
	out_printf(out, "# %s\n", quality);
}

struct error *print_code(struct out *out, const struct view *view, const struct code_format *format)
{
	g_autofree char *nothing = empty_reason(view);
	AUTO(source_files_destroyp)
	struct source_files *sources = source_files_create(&format->listing.search);
	struct code_printer p = { out, view, format, sources,
				  .width = format->show_period ? 12 : 8 };
	struct error *err;
	uint32_t event, frame;

	if (nothing)
		out_printf(out, "# %s\n", nothing);
	else if (format->symbol && (err = first_function(view, format->symbol, &event, &frame)))
		return err;
	for (; p.event < view->profile->event_count; p.event++)
		if (view->events[p.event].kept.samples)
			print_event(&p);
	if (!format->quiet)
		print_closing(out, view);
	return NULL;
}
