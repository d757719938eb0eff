#include "binary/kernel/kernel.h"

#include <signal.h>
#include <string.h>

#include "base/lock_guard.h"
#include "binary/kernel/kallsyms.h"

struct kernel {
	const struct binaries_options *options;
	bool same_kernel;
	GBytes *given; // By --kallsyms.
	pthread_t prefetcher;
	bool prefetching;

	pthread_mutex_t lock;
	GBytes *running, *cached;
	bool tried_running, tried_cached;
};

struct error *kernel_create(const struct binaries_options *options, bool same_kernel,
			    struct kernel **ret)
{
	g_autoptr(GError) cause = NULL;
	GBytes *given = options->kallsyms ? kallsyms_read(options->kallsyms, &cause) : NULL;

	if (options->kallsyms && !given)
		return error_advise(
			error_new("--kallsyms %s: %s", options->kallsyms,
				  cause ? cause->message : "no symbol in it has an address"),
			"as root, copy /proc/kallsyms of the recorded machine, as plain text");
	*ret = g_new0(struct kernel, 1);
	**ret = (struct kernel){ options, same_kernel, given, .lock = PTHREAD_MUTEX_INITIALIZER };
	return NULL;
}

void kernel_destroy(struct kernel *kernel)
{
	if (!kernel)
		return;
	if (kernel->prefetching)
		pthread_join(kernel->prefetcher, NULL);
	g_bytes_unref(kernel->given);
	g_bytes_unref(kernel->running);
	g_bytes_unref(kernel->cached);
	g_free(kernel);
}

static void *running_symbols(void *argument)
{
	struct kernel *kernel = argument;
	LOCK_GUARD(&kernel->lock);

	if (!kernel->tried_running)
		kernel->running = running_kernel_symbols(!kernel->options->no_kernel_cache);
	kernel->tried_running = true;
	return kernel->running;
}

void kernel_prefetch(struct kernel *kernel)
{
	sigset_t all, before;

	if (kernel->prefetching)
		return;
	// Signals are for the thread that waits for them.
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	kernel->prefetching = !pthread_create(&kernel->prefetcher, NULL, running_symbols, kernel);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static GBytes *cached_symbols(struct kernel *kernel, const struct binary_id *id)
{
	g_autofree char *path = g_build_filename(kernel->options->build_id_cache, KERNEL_PATH,
						 binary_id_format(id).hex, "kallsyms", NULL);
	LOCK_GUARD(&kernel->lock);

	if (!kernel->tried_cached && id->size)
		kernel->cached = kallsyms_read(path, NULL);
	kernel->tried_cached = true;
	return kernel->cached;
}

struct kernel_anchor kernel_anchor_of(const struct binary_identity *image)
{
	const char *bracket = strchr(image->path, ']');

	return (struct kernel_anchor){ bracket && bracket[1] ? bracket + 1 : "_text",
				       image->page_offset };
}

static bool is_running(const struct kernel *kernel, const struct binary_identity *image)
{
	struct binary_id own = running_kernel_build_id();

	if (image->build_id.size && own.size)
		return binary_id_matches(&image->build_id, &own);
	return kernel->same_kernel;
}

struct module_search {
	const struct binary_identity *wanted;
	bool same_boot;
	uint64_t start;
};

static void match_module(const struct binary_identity *loaded, void *context)
{
	struct module_search *search = context;
	const struct binary_identity *wanted = search->wanted;

	if (strcmp(loaded->path, wanted->path) != 0)
		return;
	if (wanted->build_id.size && loaded->build_id.size ?
		    binary_id_matches(&wanted->build_id, &loaded->build_id) :
		    search->same_boot && wanted->start == loaded->start)
		search->start = loaded->start;
}

// Modules move apart from the kernel, and each has a build id of its own.
static struct kernel_view narrow_to_module(struct kernel_view view, bool running,
					   const struct binary_identity *module)
{
	struct module_search search = { module, !view.bias,
					!running && !view.bias ? module->start : 0 };

	if (running)
		running_modules(match_module, &search);
	if (!search.start)
		return (struct kernel_view){
			.problem =
				"not a module that is loaded here; give --kallsyms a copy from the recorded boot"
		};
	view.module = module->path;
	view.bias = module->start - search.start;
	return view;
}

struct kernel_view kernel_view(struct kernel *kernel, const struct binary_identity *image,
			       const struct binary_identity *module)
{
	bool ours = !kernel->given && is_running(kernel, image);
	GBytes *running = ours ? running_symbols(kernel) : NULL;
	struct kernel_view view = { kernel->given   ?:
					    running ?:
						      cached_symbols(kernel, &image->build_id) };

	if (!view.symbols) {
		view.problem =
			ours ? "kernel addresses are hidden; run as root, or set kernel.kptr_restrict=0" :
			       "not known to be the running kernel; give --kallsyms or --vmlinux";
		return view;
	}

	// The kernel lands at another address at each boot.
	struct kernel_anchor anchor = kernel_anchor_of(image);
	uint64_t listed_at = kallsyms_anchor(view.symbols, anchor.symbol);

	view.bias = anchor.address && listed_at ? anchor.address - listed_at : 0;
	view.running = running;
	return module ? narrow_to_module(view, running, module) : view;
}

void kernel_view_find(const struct kernel_view *view, uint64_t address, struct symbol_match *ret)
{
	struct kallsyms_symbol symbol;

	// What a saved list says of BPF programs and trampolines is out of date.
	if (!view->symbols || !kallsyms_find(view->symbols, address - view->bias, &symbol) ||
	    strcmp(symbol.module, view->module ?: "") != 0)
		return;
	ret->name = symbol.name;
	ret->start = symbol.start + view->bias;
	ret->size = symbol.end - symbol.start;
}
