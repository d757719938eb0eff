#include "events/dynamic/probes.h"

#include <inttypes.h>

#include "base/text.h"
#include "binary/demangle.h"
#include "events/dynamic/arguments.h"
#include "events/dynamic/probe_spec.h"

enum {
	MOST_NEAR_MATCHES = 6,
	MOST_SITES = 256,
};

struct probing {
	enum probe_kind kind;
	char **parts;
	struct probed_file file;
	GPtrArray *sites;
	struct draft *draft;
};

static int shortest_first(const void *left, const void *right)
{
	const char *a = *(const char *const *)left, *b = *(const char *const *)right;

	return COMPARE(strlen(a), strlen(b)) ?: strcmp(a, b);
}

// The nearest spelling, and then the names that hold the word.
static struct error *offer_near(struct error *err, const char *word, GPtrArray *names,
				const char *otherwise)
{
	g_autoptr(GPtrArray) near = g_ptr_array_new();
	struct near_miss miss = { .word = word };

	g_ptr_array_sort(names, shortest_first);
	for (guint i = 0; i < names->len; i++) {
		if (!g_str_equal(names->pdata[i], word))
			near_miss_offer(&miss, names->pdata[i]);
	}
	if (miss.best)
		g_ptr_array_add(near, (void *)miss.best);
	for (guint i = 0; i < names->len && near->len < MOST_NEAR_MATCHES; i++) {
		if (strcasestr(names->pdata[i], word) && !g_str_equal(names->pdata[i], word) &&
		    !g_ptr_array_find_with_equal_func(near, names->pdata[i], g_str_equal, NULL))
			g_ptr_array_add(near, names->pdata[i]);
	}
	if (!near->len)
		return error_advise(err, "%s", otherwise);
	g_ptr_array_add(near, NULL);
	g_autofree char *list = g_strjoinv(", ", (char **)near->pdata);

	return error_advise(err, "did you mean %s?", list);
}

// By its descriptor, as tracefs would take a space in the path for its end.
static GString *start_site(const struct probing *probing, uint64_t offset)
{
	GString *site = g_string_new(NULL);

	g_string_printf(site, "/proc/self/fd/%d:0x%" PRIx64, probing->file.fd, offset);
	return site;
}

static void add_function_site(struct probing *probing, GString *site,
			      const struct probed_file *file)
{
	if (probing->kind == PROBE_URETPROBE || probing->kind == PROBE_KRETPROBE)
		g_string_append(site, file && file->is_32_bits ? " retval=$retval:s32" :
								 " retval=$retval:s64");
	else
		append_call_arguments(site, file);
	if (!g_ptr_array_find_with_equal_func(probing->sites, site->str, g_str_equal, NULL))
		g_ptr_array_add(probing->sites, g_strdup(site->str));
	g_string_free(site, true);
}

static struct error *find_function(struct probing *probing)
{
	struct probed_file *file = &probing->file;
	const char *wanted = probing->parts[2];
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	bool is_indirect = false;

	if (file->is_go && probing->kind == PROBE_URETPROBE)
		return error_advise(
			error_new("a return probe would crash a Go program, whose stacks move"),
			"use uprobe:");
	vec_for_each(function, &file->functions) {
		g_autofree char *shown = demangle(function->name, DEMANGLE_NAME);
		const char *name =
			shown ? g_string_chunk_insert(file->strings, shown) : function->name;

		g_ptr_array_add(names, (void *)name);
		if (!g_str_equal(name, wanted) && !g_str_equal(function->name, wanted))
			continue;
		is_indirect |= function->is_indirect;
		if (probing->sites->len <= MOST_SITES)
			add_function_site(probing, start_site(probing, function->offset), file);
	}
	if (is_indirect)
		return offer_near(
			error_new("%s only picks one of several versions, when the program starts",
				  wanted),
			wanted, names,
			"probe the version that a profile shows, with its debug symbols installed");
	if (!probing->sites->len)
		return offer_near(
			error_new("%s has no function '%s'", file->path, wanted), wanted, names,
			"it may be inlined, in a library, or known only to the debug symbols");
	return NULL;
}

static bool is_wanted_site(const struct probing *probing, const struct usdt_site *site)
{
	g_autoptr(GString) name = g_string_new(probing->parts[3]);

	g_string_replace(name, "-", "__", 0); // As DTrace and the programs' manuals write it.
	return site->offset && g_str_equal(site->provider, probing->parts[2]) &&
	       g_str_equal(site->name, name->str);
}

typedef struct usdt_argument site_arguments[USDT_MOST_ARGUMENTS];

// All sites of one event must have the same fields.
static void append_usdt_arguments(struct probing *probing, GString **sites,
				  site_arguments *arguments, size_t count)
{
	for (size_t i = 0; i < USDT_MOST_ARGUMENTS && arguments[0][i].type; i++) {
		size_t fetched = 0;

		while (fetched < count && arguments[fetched][i].place)
			fetched++;
		for (size_t site = 0; fetched == count && site < count; site++)
			g_string_append_printf(sites[site], " arg%zu=%s:%s", i,
					       arguments[site][i].place, arguments[0][i].type);
		if (fetched < count)
			draft_add_reason(
				probing->draft,
				"arg%zu is left out: the kernel cannot fetch it from where it is",
				i);
	}
}

static struct error *find_usdt(struct probing *probing)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	g_autofree site_arguments *arguments = g_new0(site_arguments, MOST_SITES + 1);
	g_autofree char *wanted = g_strconcat(probing->parts[2], ":", probing->parts[3], NULL);
	GString *sites[MOST_SITES + 1];
	size_t count = 0;

	vec_for_each(site, &probing->file.usdt_sites) {
		g_ptr_array_add(names, g_strconcat(site->provider, ":", site->name, NULL));
		if (count > MOST_SITES || !is_wanted_site(probing, site))
			continue;
		usdt_arguments(site->arguments, arguments[count]);
		sites[count] = start_site(probing, site->offset);
		if (site->semaphore)
			g_string_append_printf(sites[count], "(0x%" PRIx64 ")", site->semaphore);
		count++;
	}
	append_usdt_arguments(probing, sites, arguments, count);
	for (size_t site = 0; site < count; site++) {
		g_ptr_array_add(probing->sites, g_string_free(sites[site], false));
		for (size_t i = 0; i < USDT_MOST_ARGUMENTS; i++) {
			g_free(arguments[site][i].place);
			g_free(arguments[site][i].type);
		}
	}
	return count ? NULL :
		       offer_near(
			       error_new("%s has no USDT probe '%s'", probing->file.path, wanted),
			       wanted, names,
			       "'cleanperf list usdt:BINARY' shows those that it has");
}

static struct error *find_in_kernel(struct probing *probing)
{
	const char *wanted = probing->parts[1];
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	g_autofree char *text = NULL;
	char *rest = NULL;

	if (!g_file_get_contents("/proc/kallsyms", &text, NULL, NULL))
		return error_new("this kernel does not list its functions");
	for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
		char *type = strchr(line, ' ');

		if (!type || !type[1] || !strchr("tTwW", type[1]) || !type[2])
			continue;
		char *name = g_strdelimit(type + 3, "\t", '\0');

		if (g_str_equal(name, wanted)) {
			add_function_site(probing, g_string_new(name), NULL);
			return NULL;
		}
		if (!g_str_has_prefix(name, "__pfx_"))
			g_ptr_array_add(names, name);
	}
	return offer_near(error_new("the kernel has no function '%s'", wanted), wanted, names,
			  "it may be inlined, or in a module that is not loaded");
}

static struct error *find_sites(struct probing *probing)
{
	struct probe_form form = probe_form_of(probing->kind);

	if (g_strv_length(probing->parts) < form.parts ||
	    g_strv_contains((const char *const *)probing->parts, ""))
		return error_advise(error_new("a part of the probe is missing"), "write %s",
				    form.usage);
	if (probing->kind >= PROBE_KPROBE)
		return find_in_kernel(probing);
	struct error *err = probed_file_open(probing->parts[1], &probing->file) ?:
				    probing->kind == PROBE_USDT ? find_usdt(probing) :
								  find_function(probing);

	if (!err && probing->sites->len > MOST_SITES)
		return error_advise(error_new("over %d places have that name", MOST_SITES),
				    "write the linker's name of one of them");
	return err;
}

struct error *probe_define(const struct tracefs *tracefs, const char *written, struct draft *draft)
{
	enum probe_kind kind = probe_kind_of(written);
	unsigned int part_count = probe_form_of(kind).parts;
	g_auto(GStrv) parts = g_strsplit(written, ":", (int)part_count);
	g_autoptr(GPtrArray) sites = g_ptr_array_new_with_free_func(g_free);
	struct probing probing = { kind, parts, .sites = sites, .draft = draft };
	struct plan_event *event = &draft->event;
	struct error *err = find_sites(&probing);

	g_ptr_array_add(sites, NULL);
	if (!err)
		err = trace_probe_define(tracefs,
					 &(struct trace_probe_request){
						 kind >= PROBE_KPROBE,
						 kind == PROBE_URETPROBE || kind == PROBE_KRETPROBE,
						 parts[part_count - 1],
						 (const char *const *)sites->pdata },
					 &event->probe);
	probed_file_clear(&probing.file);
	if (err)
		return err;
	event->tracepoint = g_strdup(trace_probe_tracepoint(event->probe));
	event->attr.type = PERF_TYPE_TRACEPOINT;
	event->attr.config = (uint64_t)tracefs_id(tracefs, event->tracepoint);
	return NULL;
}
