#include "present/browser/zoom.h"

#include "query/name_set.h"

struct zoom_subject subject_of_frame(const struct profile *profile, uint32_t frame)
{
	// An inlined function has no code of its own. The one that holds it is a later frame.
	while (profile_function_of(profile, frame)->inlined)
		frame++;
	return (struct zoom_subject){ .dso = g_strdup(profile_dso_of(profile, frame)->path),
				      .function =
					      g_strdup(profile_function_of(profile, frame)->name) };
}

struct zoom_subject subject_of(const struct view *view, uint32_t entry, uint32_t frame)
{
	struct zoom_subject subject = subject_of_frame(view->profile, frame);
	struct view_entry described = { 0 };

	view_entry(view, entry, &described);
	subject.comm = g_strdup(described.comm);
	subject.tid = described.tid;
	subject.context = described.context;
	return subject;
}

void subject_clear(struct zoom_subject *subject)
{
	g_free(subject->comm);
	g_free(subject->dso);
	g_free(subject->function);
}

uint32_t subject_frame(const struct zoom_subject *subject, const struct profile *profile)
{
	for (uint32_t frame = 0; frame < profile->frames.count; frame++) {
		const struct profile_function *function = profile_function_of(profile, frame);

		if (!function->inlined && g_str_equal(function->name, subject->function) &&
		    g_str_equal(profile_dso_of(profile, frame)->path, subject->dso))
			return frame;
	}
	return NO_FRAME;
}

static const struct zoom_step *find_step(const struct zoom *zoom, enum zoom_kind kind)
{
	for (size_t i = 0; i < zoom->count; i++) {
		if (zoom->steps[i].kind == kind)
			return &zoom->steps[i];
	}
	return NULL;
}

const struct zoom_subject *zoom_subject(const struct zoom *zoom, enum zoom_kind kind)
{
	const struct zoom_step *step = find_step(zoom, kind);

	return step ? &step->subject : NULL;
}

static void remove_step(struct zoom *zoom, size_t index)
{
	subject_clear(&zoom->steps[index].subject);
	for (zoom->count--; index < zoom->count; index++)
		zoom->steps[index] = zoom->steps[index + 1];
}

void zoom_toggle(struct zoom *zoom, enum zoom_kind kind, const struct zoom_subject *subject)
{
	const struct zoom_step *step = find_step(zoom, kind);

	if (step) {
		remove_step(zoom, (size_t)(step - zoom->steps));
		return;
	}
	zoom->steps[zoom->count++] = (struct zoom_step){ kind,
							 { .comm = g_strdup(subject->comm),
							   .dso = g_strdup(subject->dso),
							   .tid = subject->tid,
							   .context = subject->context } };
}

void zoom_out(struct zoom *zoom)
{
	remove_step(zoom, zoom->count - 1);
}

static void forget_lists(struct zoom *zoom)
{
	g_clear_pointer(&zoom->comms, g_hash_table_unref);
	g_clear_pointer(&zoom->dsos, g_hash_table_unref);
}

void zoom_clear(struct zoom *zoom)
{
	while (zoom->count)
		zoom_out(zoom);
	forget_lists(zoom);
}

static bool is_one_thread(const struct zoom_step *step)
{
	return step->kind == ZOOM_THREAD && step->subject.tid >= 0;
}

char *zoom_describe(enum zoom_kind kind, const struct zoom_subject *subject)
{
	if (kind == ZOOM_KERNEL)
		return g_strdup("the kernel");
	if (kind == ZOOM_CONTEXT)
		return g_strconcat("context ", context_name(subject->context), NULL);
	if (kind == ZOOM_DSO) {
		g_autofree char *name = g_path_get_basename(subject->dso);

		return g_strconcat("DSO ", name, NULL);
	}
	if (subject->tid < 0)
		return g_strdup(subject->comm);
	return kind == ZOOM_THREAD ?
		       g_strdup_printf("thread %s (%d)", subject->comm, subject->tid) :
		       g_strconcat("command ", subject->comm, NULL);
}

bool zoom_keeps_dso(const struct zoom *zoom, const struct profile_dso *dso)
{
	const struct zoom_step *step = find_step(zoom, ZOOM_DSO);

	return (!step || g_str_equal(step->subject.dso, dso->path)) &&
	       (dso->kernel || !zoom_subject(zoom, ZOOM_KERNEL));
}

static void narrow_to_dsos(struct zoom *zoom, const struct profile *profile,
			   struct view_filter *filter)
{
	zoom->dsos = name_set_of(NULL);
	vec_for_each(dso, &profile->dsos) {
		if (zoom_keeps_dso(zoom, dso) && view_filter_keeps_dso(filter, dso))
			g_hash_table_add(zoom->dsos, g_strdup(dso->path));
	}
	filter->dsos = zoom->dsos;
}

void zoom_narrow(struct zoom *zoom, const struct profile *profile, bool by_leaf,
		 struct view_filter *filter)
{
	forget_lists(zoom);
	for (const struct zoom_step *step = zoom->steps; step < zoom->steps + zoom->count; step++) {
		if (step->kind == ZOOM_CONTEXT) {
			filter->contexts = CONTEXT_BIT(step->subject.context);
		} else if (is_one_thread(step)) {
			filter->one_thread = true;
			filter->tid = step->subject.tid;
		} else if ((step->kind == ZOOM_THREAD || step->kind == ZOOM_COMMAND) &&
			   !zoom->comms) {
			filter->comms = zoom->comms = name_set_of(step->subject.comm);
		}
	}
	if (by_leaf && (zoom_subject(zoom, ZOOM_DSO) || zoom_subject(zoom, ZOOM_KERNEL)))
		narrow_to_dsos(zoom, profile, filter);
}
