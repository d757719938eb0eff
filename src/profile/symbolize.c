// Sites to frames and functions. Sites are named in the order of their places, which makes the
// ids the same whichever thread met them first, and lets each binary be read by one thread.
#include <inttypes.h>

#include "base/parallel.h"
#include "base/progress.h"
#include "base/text.h"
#include "binary/binary.h"
#include "profile/builder.h"

struct naming_job {
	size_t binary_order; // 0 outside every mapping.
	struct site_key key;
	uint32_t site;
};

// Names repeat by pointer, which spares cleaning and hashing their text again.
struct cleaned {
	const char *raw, *clean;
};

struct namer {
	struct profile *profile;
	VEC(struct naming_job) jobs;
	struct code_name *names;   // By job.
	VEC(size_t) binary_starts; // Into the jobs, with their end.
	SET(struct cleaned) cleaned;
	const char *last_raw, *last_linker_name;
	const char *marked_function; // The last one that was looked up among the context markers.
	const struct context_marker *marker;
	struct progress progress;
};

static int compare_jobs(const void *left, const void *right)
{
	const struct naming_job *a = left, *b = right;

	if (a->binary_order != b->binary_order)
		return COMPARE(a->binary_order, b->binary_order);
	if (a->key.offset != b->key.offset)
		return COMPARE(a->key.offset, b->key.offset);
	if (a->key.moment != b->key.moment)
		return COMPARE(a->key.moment, b->key.moment);
	return COMPARE(a->key.kind * 2 + a->key.in_kernel, b->key.kind * 2 + b->key.in_kernel);
}

void look_up_site(const struct profile *profile, const struct site_key *key, struct code_name *name)
{
	enum lookup_depth depth = profile->options.lines   ? LOOKUP_SOURCE :
				  profile->options.inlines ? LOOKUP_INLINES :
							     LOOKUP_FUNCTION;
	bool is_return = key->kind == SITE_RETURN;

	if (!key->binary) {
		name->address = key->offset;
	} else if (key->kind == SITE_DATA) {
		binary_lookup_data(key->binary, key->offset, name);
		name->address = key->offset;
	} else {
		binary_lookup(key->binary, key->offset - is_return, key->moment, depth, name);
		name->address += is_return;
	}
}

static void look_up_binary(void *context, size_t item, unsigned int worker)
{
	struct namer *namer = context;
	const size_t *start = &namer->binary_starts.items[item];

	for (size_t i = start[0]; i < start[1]; i++) {
		look_up_site(namer->profile, &namer->jobs.items[i].key, &namer->names[i]);
		if (!worker)
			progress_update(&namer->progress, i);
	}
}

static const char *intern_clean(struct namer *namer, const char *raw)
{
	if (!raw)
		return NULL;
	uint32_t id = set_intern(&namer->cleaned, &raw);
	struct cleaned *entry = &namer->cleaned.items[id];

	if (!entry->clean) {
		g_autofree char *clean = text_clean(raw);

		entry->clean = g_string_chunk_insert_const(namer->profile->builder->strings, clean);
	}
	return entry->clean;
}

uint32_t profile_intern_dso(struct profile *profile, const struct profile_dso *dso)
{
	const struct dso_key {
		char bytes[offsetof(struct profile_dso, why_unnamed)];
	} *key = (const void *)dso;

	return set_intern(&profile->dsos, key);
}

uint32_t profile_intern_function(struct profile *profile, const struct profile_function *function)
{
	const struct function_identity {
		char bytes[offsetof(struct profile_function, name)];
	} *key = (const void *)function;

	return set_intern(&profile->functions, key);
}

const char *profile_why_unnamed(const struct profile_dso *dso)
{
	return dso->binary	? binary_why_unnamed(dso->binary) :
	       dso->why_unnamed ?:
				  "no recorded mapping holds these addresses";
}

static uint32_t intern_dso(struct namer *namer, const struct site_key *key)
{
	struct profile_dso dso;

	memset(&dso, 0, sizeof(dso)); // Its padding is part of the key.
	dso.name = intern_clean(namer, key->binary ? binary_short_name(key->binary) : "[unknown]");
	dso.path = key->binary ? intern_clean(namer, binary_path(key->binary)) : dso.name;
	dso.binary = key->binary;
	dso.kernel = key->in_kernel;
	return profile_intern_dso(namer->profile, &dso);
}

// Not cleaned, and never shown: that would lose the mark of its origin.
static const char *intern_linker_name(struct namer *namer, const char *raw)
{
	if (raw != namer->last_raw)
		namer->last_linker_name =
			raw ? g_string_chunk_insert_const(namer->profile->builder->strings, raw) :
			      NULL;
	namer->last_raw = raw;
	return namer->last_linker_name;
}

static struct profile_function function_of(struct namer *namer, const struct site_key *key,
					   const struct code_name *name, uint32_t dso)
{
	static const char *const made_up[] = { [SITE_SKID] = "[skid]",
					       [SITE_TRUNCATED] = "[truncated]",
					       [SITE_KERNEL_TIME] = "[kernel, estimated]",
					       [SITE_UNSEEN] = "[stack not seen]" };
	struct profile_function function = { .dso = dso, .naming = NAMED_BY_ADDRESS };
	char address[sizeof("0x") + 16];

	if (made_up[key->kind]) {
		function.plain_name = intern_clean(namer, made_up[key->kind]);
		function.naming = NAMED_BY_US;
	} else if (name->function) {
		enum binary_kind kind = binary_kind(key->binary);

		function.plain_name = intern_clean(namer, name->function);
		function.linker_name = intern_linker_name(namer, name->linker_name);
		function.start =
			kind == BINARY_JIT || kind == BINARY_VDSO || kind == BINARY_RUNTIME ?
				0 :
				name->start;
		function.naming = name->named ? NAMED : NAMED_BY_RANGE;
	} else {
		g_snprintf(address, sizeof(address), "0x%016" PRIx64, key->offset);
		function.plain_name =
			g_string_chunk_insert_const(namer->profile->builder->strings, address);
	}
	return function;
}

static void add_frame(struct profile *profile, struct profile_frame *frame,
		      struct profile_function function)
{
	frame->function = profile_intern_function(profile, &function);
	profile->functions.items[frame->function].frame = (uint32_t)profile->frames.count;
	vec_push(&profile->frames, *frame);
	frame->inner_count++;
}

static struct frame_range add_frames(struct namer *namer, const struct site_key *key,
				     const struct code_name *name, uint32_t dso)
{
	struct profile *profile = namer->profile;
	uint32_t first = (uint32_t)profile->frames.count;
	struct profile_frame frame = {
		.line = name->line,
		.file = intern_clean(namer, name->file),
		.offset = key->offset,
		.address = name->address,
		.start = name->start,
		.size = name->size,
		.moment = key->moment,
		.is_return = key->kind == SITE_RETURN,
	};

	for (uint32_t i = 0; profile->options.inlines && i < name->frame_count; i++) {
		const struct source_frame *source = &name->frames[i];

		frame.file = intern_clean(namer, source->file);
		frame.line = source->line;
		if (i + 1 < name->frame_count && source->function)
			add_frame(profile, &frame,
				  (struct profile_function){
					  intern_clean(namer, source->function),
					  intern_linker_name(namer, source->linker_name),
					  .dso = dso, .naming = NAMED, .inlined = true });
	}
	add_frame(profile, &frame, function_of(namer, key, name, dso));
	return (struct frame_range){ first, frame.inner_count };
}

static struct kernel_frame kernel_frame_of(struct namer *namer, const struct code_name *name)
{
	const char *function = name->named ? intern_clean(namer, name->function) : NULL;

	if (function != namer->marked_function) {
		namer->marked_function = function;
		namer->marker = context_marker_of(function);
	}
	return (struct kernel_frame){ function, namer->marker };
}

static void list_jobs(struct namer *namer)
{
	const struct stacks *stacks = namer->profile->stacks;

	for (size_t i = stacks->site_frames.count; i < stacks->sites.count; i++) {
		const struct site_key *key = &stacks->sites.items[i].key;

		vec_push(&namer->jobs,
			 (struct naming_job){ key->binary ? binary_index(key->binary) + 1 : 0, *key,
					      (uint32_t)i });
	}
	vec_sort(&namer->jobs, compare_jobs);
	for (size_t i = 0; i <= namer->jobs.count; i++) {
		if (!i || i == namer->jobs.count ||
		    namer->jobs.items[i].key.binary != namer->jobs.items[i - 1].key.binary)
			vec_push(&namer->binary_starts, i);
	}
}

void name_new_sites(struct profile *profile)
{
	struct stacks *stacks = profile->stacks;
	struct namer namer = { .profile = profile };
	uint32_t dso = 0;

	list_jobs(&namer);
	namer.names = g_new0(struct code_name, namer.jobs.count);
	namer.progress = progress_start(profile->options.show_progress ? "Naming addresses" : NULL,
					namer.jobs.count);
	parallel_run(&(struct parallel_job){ namer.binary_starts.count - 1,
					     profile->builder->thread_count, &namer,
					     look_up_binary });
	progress_end(&namer.progress);

	vec_extend_to(&stacks->site_frames, stacks->sites.count);
	for (size_t i = 0; i < namer.jobs.count; i++) {
		const struct naming_job *job = &namer.jobs.items[i];

		if (!i || job->key.binary != job[-1].key.binary ||
		    job->key.in_kernel != job[-1].key.in_kernel)
			dso = intern_dso(&namer, &job->key);
		stacks->site_frames.items[job->site] =
			add_frames(&namer, &job->key, &namer.names[i], dso);
		if (job->key.in_kernel)
			stacks->sites.items[job->site].kernel_frame =
				kernel_frame_of(&namer, &namer.names[i]);
	}
	if (namer.jobs.count)
		name_namesakes(profile);
	g_free(namer.names);
	vec_free(&namer.jobs);
	vec_free(&namer.binary_starts);
	set_free(&namer.cleaned);
}
