#include "binary/kernel/running.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/auxv.h>

#include "base/io.h"
#include "binary/table/text_line.h"

// Finding where the kernel's text really ends takes all of /proc/kallsyms.
#define KERNEL_SPAN (UINT64_C(256) << 20)

static struct binary_id build_id_in(const char *path)
{
	g_autofree char *notes = NULL;
	size_t size = 0;

	g_file_get_contents(path, &notes, &size, NULL);
	return elf_notes_build_id(notes, size);
}

struct binary_id running_kernel_build_id(void)
{
	return build_id_in("/sys/kernel/notes");
}

struct elf_file *running_vdso(void)
{
	// NOLINTNEXTLINE(performance-no-int-to-ptr)
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);

	if (!header)
		return NULL;
	elf_version(EV_CURRENT);
	// The section headers come last.
	return elf_file_from_memory(g_bytes_new(
		header, header->e_shoff + (size_t)header->e_shnum * header->e_shentsize));
}

// Only the per-CPU variables of older x86 kernels come before the start of the text.
struct kernel_anchor running_kernel_anchor(void)
{
	enum {
		ALIAS_LINES = 8,
		MAX_LINES = 4096
	};
	FILE *list = fopen("/proc/kallsyms", "re");
	struct kernel_anchor anchor = { "_text" };
	char text[1024];

	for (int left = MAX_LINES; list && left && fgets(text, sizeof(text), list); left--) {
		struct cursor line = cursor_of(text, strcspn(text, "\n"));
		uint64_t address = 0;

		line_take_hex(&line, &address);
		line_take_word(&line);

		struct cursor name = line_take_word(&line);
		if (word_is(name, "_text")) {
			anchor = (struct kernel_anchor){ "_text", address };
			break;
		}
		if (word_is(name, "_stext")) { // Some architectures list no _text.
			anchor = (struct kernel_anchor){ "_stext", address };
			left = ALIAS_LINES;
		}
	}
	if (list)
		fclose(list);
	return anchor;
}

void running_modules(void (*visit)(const struct binary_identity *module, void *context),
		     void *context)
{
	enum {
		NAME,
		SIZE,
		ADDRESS = 5
	};
	g_autofree char *text = NULL;

	if (!g_file_get_contents("/proc/modules", &text, NULL, NULL))
		return;

	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
	for (char **line = lines; *line; line++) {
		g_auto(GStrv) fields = g_strsplit(*line, " ", -1);

		if (g_strv_length(fields) <= ADDRESS)
			continue;

		g_autofree char *name = g_strdup_printf("[%s]", fields[NAME]);
		g_autofree char *notes =
			g_strdup_printf("/sys/module/%s/notes/.note.gnu.build-id", fields[NAME]);
		struct binary_identity module = {
			.kind = BINARY_MODULE,
			.path = name,
			.build_id = build_id_in(notes),
			.start = g_ascii_strtoull(fields[ADDRESS], NULL, 16),
			.size = g_ascii_strtoull(fields[SIZE], NULL, 10),
		};

		if (module.start)
			visit(&module, context);
	}
}

static void collect_module(const struct binary_identity *module, void *modules)
{
	struct binary_identity copy = *module;

	copy.path = g_strdup(module->path);
	vec_push((identity_list *)modules, copy);
}

static int compare_starts(const void *left, const void *right)
{
	const struct binary_identity *a = left, *b = right;

	return COMPARE(a->start, b->start);
}

void running_kernel_mappings(void (*visit)(const struct binary_identity *mapping, void *context),
			     void *context)
{
	struct kernel_anchor anchor = running_kernel_anchor();

	if (!anchor.address)
		return;

	g_autofree char *path = g_strconcat(KERNEL_PATH, anchor.symbol, NULL);
	AUTO(vec_clear) identity_list found = { 0 };
	struct binary_identity kernel = {
		.kind = BINARY_KERNEL,
		.path = path,
		.build_id = running_kernel_build_id(),
		.start = anchor.address,
		.size = MIN(KERNEL_SPAN, UINT64_MAX - anchor.address),
		.page_offset = anchor.address,
	};

	running_modules(collect_module, &found);
	vec_sort_stable(&found, compare_starts);

	// A module's size includes its data, which newer kernels place elsewhere.
	struct binary_identity *modules = found.items;
	for (size_t i = 0; i < found.count; i++) {
		if (modules[i].start > kernel.start)
			kernel.size = MIN(kernel.size, modules[i].start - kernel.start);
		if (i + 1 < found.count)
			modules[i].size =
				MIN(modules[i].size, modules[i + 1].start - modules[i].start);
	}
	visit(&kernel, context);
	for (size_t i = 0; i < found.count; i++) {
		visit(&modules[i], context);
		g_free((char *)modules[i].path);
	}
}
