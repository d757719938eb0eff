// Chooses the source of each name, and turns what it finds into what is shown.
#include <errno.h>
#include <inttypes.h>

#include "binary/code.h"
#include "binary/demangle.h"
#include "binary/elf/package.h"
#include "binary/pool.h"

enum binary_kind binary_kind(const struct binary *binary)
{
	return binary->identity.kind;
}

size_t binary_index(const struct binary *binary)
{
	return binary->index;
}

const char *binary_path(const struct binary *binary)
{
	return binary->path;
}

const char *binary_short_name(const struct binary *binary)
{
	return binary->short_name;
}

struct binary_id binary_build_id(struct binary *binary)
{
	struct binary_id id = binary_recorded_id(binary);
	LOCK_GUARD(&binary->lock);
	struct object *object = binary_kind(binary) == BINARY_VDSO && !id.size ?
					binary_object(binary) :
					binary->object;

	return id.size || !object ? id : object_file(object)->build_id;
}

static bool is_kernel_code(const struct binary *binary)
{
	return binary_kind(binary) == BINARY_KERNEL || binary_kind(binary) == BINARY_MODULE;
}

static struct kernel_view view_kernel(const struct binary *binary)
{
	struct binaries *pool = binary->pool;

	pthread_mutex_lock(&pool->lock);
	const struct binary *image =
		binary_kind(binary) == BINARY_KERNEL ? binary : pool->kernel_image;
	pthread_mutex_unlock(&pool->lock);

	struct binary_identity kernel =
		image ? image->identity : (struct binary_identity){ .path = "" };
	struct binary_identity module = binary->identity;

	if (image)
		kernel.build_id = binary_recorded_id(image);
	module.build_id = binary_recorded_id(binary);
	module.path = binary->short_name;
	return kernel_view(pool->kernel, &kernel, image == binary ? NULL : &module);
}

static const struct kernel_view *kernel_symbols_of(struct binary *binary)
{
	if (!binary->has_kernel_view)
		binary->kernel_view = view_kernel(binary);
	binary->has_kernel_view = true;
	return &binary->kernel_view;
}

int binary_read_running_code(struct binary *binary, uint64_t start, void *buffer, size_t size,
			     unsigned int *ret_machine)
{
	LOCK_GUARD(&binary->lock);
	const struct kernel_view *view = kernel_symbols_of(binary);
	struct symbol_match found = { 0 };

	// The range may come from the recording, which must not choose what memory is shown.
	if (view->running)
		kernel_view_find(view, start, &found);
	if (!found.name || found.start != start || found.size < size)
		return ESRCH;
	return running_kernel_read(start - view->bias, buffer, size, ret_machine);
}

// A vmlinux has hundreds of megabytes of debug information, so kallsyms comes first unless asked.
static struct object *kernel_object(struct binary *binary)
{
	bool asked = binary_kind(binary) == BINARY_KERNEL && binary->pool->options.vmlinux;

	return asked || !kernel_symbols_of(binary)->symbols ? binary_object(binary) : NULL;
}

static void find_in_kernel(struct binary *binary, uint64_t address, enum lookup_depth depth,
			   struct symbol_match *ret)
{
	struct object *object = kernel_object(binary);

	if (object) {
		uint64_t bias = binary_load_bias(binary, object);

		object_find(object, address - bias, bias, depth, ret);
	} else {
		kernel_view_find(kernel_symbols_of(binary), address, ret);
	}
}

static void find_in_sources(struct binary *binary, uint64_t offset, uint64_t moment,
			    enum lookup_depth depth, struct symbol_match *ret)
{
	uint64_t address = 0;

	symbol_match_reset(ret, offset);
	if (is_kernel_code(binary)) {
		find_in_kernel(binary, offset, depth, ret);
	} else if (binary->jit) {
		jit_find(binary_jit(binary), offset, moment, ret);
	} else if (binary_kind(binary) == BINARY_RUNTIME) {
		runtime_find(binary, offset, ret);
	} else if (binary_kind(binary) == BINARY_KSYMBOL) {
		ret->name = binary->path;
		ret->start = binary->identity.start;
		ret->size = binary->identity.size;
	} else if (binary_object(binary) &&
		   elf_file_address_of(object_file(binary->object), offset, &address)) {
		ret->address = address;
		object_find(binary->object, address, offset - address, depth, ret);
	}
}

static enum name_detail detail_of_sources(struct binary *binary, enum lookup_depth depth)
{
	if (!binary_kind_uses_file_offsets(binary_kind(binary)))
		return DETAIL_SYMBOLS;
	return binary_object(binary) ? object_detail(binary->object, depth) : DETAIL_NONE;
}

// Stored names give way where the user has since installed a debug package, or names a kernel.
static bool prefers_stored(struct binary *binary, enum lookup_depth depth)
{
	const struct binaries_options *options = &binary->pool->options;
	enum name_detail wanted = depth == LOOKUP_FUNCTION ? DETAIL_SYMBOLS : DETAIL_SOURCE;

	if (!binary->stored)
		return false;
	if (is_kernel_code(binary))
		return !options->kallsyms && !(options->vmlinux && binary_object(binary));
	if (binary->stored->detail >= wanted || !binary_recorded_id(binary).size)
		return true;
	return detail_of_sources(binary, depth) <= binary->stored->detail;
}

enum name_detail binary_detail(struct binary *binary, enum lookup_depth depth)
{
	LOCK_GUARD(&binary->lock);
	return prefers_stored(binary, depth) ? binary->stored->detail :
					       detail_of_sources(binary, depth);
}

static void find(struct binary *binary, uint64_t offset, uint64_t moment, enum lookup_depth depth,
		 struct symbol_match *ret)
{
	// A runtime may be asked for its map after the recording.
	if (prefers_stored(binary, depth) && stored_find(binary->stored, offset, moment, ret) &&
	    (ret->name || !binary->jit))
		return;
	find_in_sources(binary, offset, moment, depth, ret);
	if (!ret->size && binary->stored && !binary->jit)
		stored_find_function(binary->stored, offset, ret);
}

void binary_find(struct binary *binary, uint64_t offset, uint64_t moment, enum lookup_depth depth,
		 struct symbol_match *ret)
{
	LOCK_GUARD(&binary->lock);
	find(binary, offset, moment, depth, ret);
}

static const char *shown_name(struct binary *binary, const char *raw)
{
	const char *origin = raw ? strchr(raw, CODE_NAME_ORIGIN_MARK) : NULL;

	if (!origin && (!raw || raw[0] != '_' || binary->pool->options.mangled))
		return raw;

	const char *shown = g_hash_table_lookup(binary->shown_names, raw);
	if (!shown) {
		g_autofree char *plain = origin ? g_strndup(raw, (size_t)(origin - raw)) :
						  demangle(raw, DEMANGLE_NAME);

		shown = plain ? g_string_chunk_insert(binary->strings, plain) : raw;
		g_hash_table_insert(binary->shown_names, (char *)raw, (char *)shown);
	}
	return shown;
}

// Rust's hash differs between instances of one function, and between builds.
static const char *linker_name(const char *raw)
{
	return raw && !symbol_is_rust(raw) ? raw : NULL;
}

static const char *range_name(struct binary *binary, uint64_t address)
{
	g_autofree char *name = g_strdup_printf("%s@0x%" PRIx64, binary->short_name, address);

	return g_string_chunk_insert_const(binary->strings, name);
}

static void show(struct binary *binary, uint64_t offset, const struct symbol_match *found,
		 struct code_name *ret)
{
	*ret = (struct code_name){
		.function = shown_name(binary, found->name),
		.linker_name = linker_name(found->name),
		.named = found->name != NULL,
		.start = found->start,
		.size = found->size,
		.address = found->address,
	};
	if (!found->name && found->size)
		ret->function = range_name(binary, found->start - offset + found->address);
	if (!found->frame_count)
		return;

	struct source_frame *frames =
		g_memdup2(found->frames, found->frame_count * sizeof(*frames));

	g_ptr_array_add(binary->frame_arrays, frames);
	for (uint32_t i = 0; i < found->frame_count; i++) {
		frames[i].linker_name = linker_name(frames[i].function);
		frames[i].function = shown_name(binary, frames[i].function);
	}
	frames[found->frame_count - 1].function = ret->function;
	ret->frames = frames;
	ret->frame_count = found->frame_count;
	ret->file = frames[0].file;
	ret->line = frames[0].line;
}

bool binary_lookup(struct binary *binary, uint64_t offset, uint64_t moment, enum lookup_depth depth,
		   struct code_name *ret)
{
	struct symbol_match found;
	LOCK_GUARD(&binary->lock);

	find(binary, offset, moment, depth, &found);
	if (depth == LOOKUP_FUNCTION)
		found.frame_count = 0;
	show(binary, offset, &found, ret);
	return ret->named;
}

bool binary_lookup_data(struct binary *binary, uint64_t address, struct code_name *ret)
{
	struct symbol_match found;
	LOCK_GUARD(&binary->lock);

	symbol_match_reset(&found, address);
	if (is_kernel_code(binary))
		find(binary, address, 0, LOOKUP_FUNCTION, &found);
	else if (binary_object(binary))
		object_find_data(binary->object, address, &found);
	found.frame_count = 0;
	show(binary, address, &found, ret);
	return ret->named;
}

bool binary_varies(struct binary *binary)
{
	if (!binary->jit || binary->stored)
		return binary->jit && binary->stored->varies;

	LOCK_GUARD(&binary->lock);
	return jit_varies(binary_jit(binary));
}

size_t binary_moments(struct binary *binary, uint64_t offset, uint64_t time, uint64_t *ret,
		      size_t room)
{
	if (!binary->jit || binary->stored) {
		ret[0] = binary->jit ? stored_moment(binary->stored, offset, time) : 0;
		return 1;
	}

	LOCK_GUARD(&binary->lock);
	return jit_moments(binary_jit(binary), offset, time, ret, room);
}

uint64_t binary_moment(struct binary *binary, uint64_t offset, uint64_t time)
{
	uint64_t moment = 0;

	binary_moments(binary, offset, time, &moment, 1);
	return moment;
}

static bool is_no_program(struct binary *binary)
{
	if (binary_kind(binary) != BINARY_ELF || binary_recorded_id(binary).size)
		return false;
	LOCK_GUARD(&binary->lock);
	return (!binary->stored || binary->stored->detail == DETAIL_NONE) && !binary_object(binary);
}

struct binary *binary_announced_instead(struct binary *file, uint32_t pid, uint64_t address,
					uint64_t time)
{
	struct binary *jit = is_no_program(file) ? binaries_generated(file->pool, pid) : NULL;
	struct symbol_match found;

	if (jit && file->pool->options.is_arriving) {
		file->pool->asked_early = file;
		return NULL;
	}
	if (jit)
		binary_find(jit, address, binary_moment(jit, address, time), LOOKUP_FUNCTION,
			    &found);
	return jit && found.name ? jit : NULL;
}

static char *explain_object(struct object *object, const char *path)
{
	if (object_file(object)->content.changed)
		return g_strdup("the file changed while it was being read; record again");
	if (object_detail(object, LOOKUP_FUNCTION) >= DETAIL_SYMBOLS)
		return g_strdup("no symbol covers these addresses");
	if (path[0] != '/')
		return g_strdup(
			"only its entry points have names; install the kernel's debug package");
	return package_advice(path);
}

static char *explain(struct binary *binary)
{
	if (prefers_stored(binary, LOOKUP_FUNCTION) && binary->stored->why_unnamed &&
	    !(binary->jit && jit_has_late_map(binary->jit)))
		return g_strdup(binary->stored->why_unnamed);
	if (binary->jit)
		return g_strdup(jit_why_unnamed(binary->jit));
	if (binary_object(binary))
		return explain_object(binary->object, binary->path);
	if (binary->problem)
		return g_strdup(binary->problem);
	if (is_kernel_code(binary))
		return g_strdup(
			kernel_symbols_of(binary)->problem ?:
				"no symbol covers these addresses; give --vmlinux for code and lines");
	if (binary_kind(binary) == BINARY_RUNTIME)
		return g_strdup(
			"their names are stored when a recording ends, and this one has none");
	return g_strdup("this mapping has no symbols");
}

const char *binary_why_unnamed(struct binary *binary)
{
	LOCK_GUARD(&binary->lock);

	if (!binary->why_unnamed) {
		g_autofree char *why = explain(binary);

		binary->why_unnamed = g_string_chunk_insert(binary->strings, why);
	}
	return binary->why_unnamed;
}
