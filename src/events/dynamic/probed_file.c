#include "events/dynamic/probed_file.h"

#include <elfutils/libdwfl.h>
#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cursor.h"

enum {
	NOTE_STAPSDT = 3
};

#ifdef __x86_64__
#define NATIVE_FOLDER "x86_64-linux-gnu"
#else
#define NATIVE_FOLDER "aarch64-linux-gnu"
#endif

// With a version, since the file without one may be a linker script.
static char *find_library(const char *name)
{
	static const char *const folders[] = {
		"/usr/lib/" NATIVE_FOLDER, "/lib/" NATIVE_FOLDER, "/usr/lib64", "/usr/lib", "/lib",
		"/usr/local/lib"
	};
	char *path = NULL;

	for (size_t i = 0; !path && i < ARRAY_LEN(folders); i++) {
		g_autofree char *pattern = g_strconcat(folders[i], "/", name,
						       strstr(name, ".so.")	     ? "" :
						       g_str_has_suffix(name, ".so") ? ".[0-9]*" :
										       ".so.[0-9]*",
						       NULL);
		glob_t found;

		if (!glob(pattern, 0, NULL, &found)) {
			path = g_strdup(found.gl_pathv[0]);
			globfree(&found);
		}
	}
	return path;
}

static char *find_file(const char *name)
{
	if (strchr(name, '/') || g_file_test(name, G_FILE_TEST_IS_REGULAR))
		return g_strdup(name);
	return g_find_program_in_path(name) ?: find_library(name) ?: g_strdup(name);
}

// 0 if no part of the file is loaded there.
static uint64_t offset_of(Elf *elf, uint64_t address)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
			return address - segment.p_vaddr + segment.p_offset;
	}
	return 0;
}

static Elf_Scn *find_section(Elf *elf, const char *name, GElf_Shdr *ret)
{
	size_t names = 0;

	elf_getshdrstrndx(elf, &names);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, ret) &&
		    !g_strcmp0(elf_strptr(elf, names, ret->sh_name), name))
			return section;
	}
	return NULL;
}

static void add_functions(struct probed_file *file, Dwfl_Module *module, Elf *elf, uint64_t bias)
{
	for (int i = 1, count = dwfl_module_getsymtab(module); i < count; i++) {
		GElf_Sym symbol;
		GElf_Addr address;
		const char *name =
			dwfl_module_getsym_info(module, i, &symbol, &address, NULL, NULL, NULL);

		if (!name || symbol.st_shndx == SHN_UNDEF)
			continue;
		int type = GELF_ST_TYPE(symbol.st_info);
		uint64_t offset = offset_of(elf, address - bias);

		if (offset && (type == STT_FUNC || type == STT_GNU_IFUNC))
			vec_push(&file->functions,
				 (struct probed_function){
					 g_string_chunk_insert_len(file->strings, name,
								   (gssize)strcspn(name, "@")),
					 offset, type == STT_GNU_IFUNC });
	}
}

// Three addresses and three strings. If the file was moved since, its base section says by how
// much.
static void add_usdt_site(struct probed_file *file, Elf *elf, uint64_t base, struct cursor note)
{
	uint64_t addresses[3] = { 0 };
	const char *texts[3];

	for (size_t i = 0; i < ARRAY_LEN(addresses); i++) {
		if (!cursor_copy(&note, file->is_32_bits ? 4 : 8, &addresses[i]))
			return;
	}
	for (size_t i = 0; i < ARRAY_LEN(texts); i++) {
		if (!cursor_string(&note, &texts[i]))
			return;
		texts[i] = g_string_chunk_insert_const(file->strings, texts[i]);
	}
	uint64_t moved = base && addresses[1] ? base - addresses[1] : 0;

	vec_push(&file->usdt_sites,
		 (struct usdt_site){ texts[0], texts[1], texts[2],
				     offset_of(elf, addresses[0] + moved),
				     addresses[2] ? offset_of(elf, addresses[2] + moved) : 0 });
}

static void add_usdt_sites(struct probed_file *file, Elf *elf)
{
	GElf_Shdr header;
	uint64_t base = find_section(elf, ".stapsdt.base", &header) ? header.sh_addr : 0;
	Elf_Data *notes = elf_getdata(find_section(elf, ".note.stapsdt", &header), NULL);
	GElf_Nhdr note;

	for (size_t at = 0, name, body;
	     notes && (at = gelf_getnote(notes, at, &note, &name, &body));) {
		if (note.n_type == NOTE_STAPSDT)
			add_usdt_site(file, elf, base,
				      cursor_of((char *)notes->d_buf + body, note.n_descsz));
	}
}

static struct error *read_file(struct probed_file *file, Dwfl *session)
{
	Dwfl_Module *module = dwfl_report_elf(session, file->path, file->path, -1, 0, true);
	GElf_Addr bias = 0;
	GElf_Shdr header;

	dwfl_report_end(session, NULL, NULL);
	Elf *elf = module ? dwfl_module_getelf(module, &bias) : NULL;

	if (!elf)
		return error_advise(
			error_new("%s is no program or library", file->path),
			"name the ELF file that holds the code, not a script that starts it");
	file->is_32_bits = gelf_getclass(elf) == ELFCLASS32;
	file->is_go = find_section(elf, ".go.buildinfo", &header);
	add_functions(file, module, elf, bias);
	add_usdt_sites(file, elf);
	return NULL;
}

struct error *probed_file_open(const char *name, struct probed_file *ret)
{
	static const Dwfl_Callbacks on_this_machine = { .find_elf = dwfl_build_id_find_elf,
							.find_debuginfo =
								dwfl_build_id_find_debuginfo };
	struct stat status;

	*ret = (struct probed_file){ find_file(name), .strings = g_string_chunk_new(4096) };
	ret->fd = open(ret->path, O_PATH | O_CLOEXEC);
	if (ret->fd < 0 || fstat(ret->fd, &status))
		return error_advise(error_os(errno, "open %s", ret->path),
				    "give the path of a program or a library");
	if (!S_ISREG(status.st_mode))
		return error_new("%s is no regular file", ret->path);
	Dwfl *session = dwfl_begin(&on_this_machine);
	struct error *err = read_file(ret, session);

	dwfl_end(session);
	return err;
}

void probed_file_clear(struct probed_file *file)
{
	if (!file->path)
		return;
	if (file->fd >= 0)
		close(file->fd);
	g_free(file->path);
	vec_free(&file->functions);
	vec_free(&file->usdt_sites);
	g_string_chunk_free(file->strings);
}
