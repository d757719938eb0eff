#include <stdio.h>

#include "base/lock_guard.h"
#include "binary/binary.h"
#include "binary/code.h"
#include "runtime/runtime.h"

enum {
	KNOWN_SPACES = 256,
	MOST_NOTICES = 16,
};

static const struct runtime *const all[] = { &python_runtime, &hotspot_runtime, &node_runtime };

#define FOR_EACH_WITH(function, i)                  \
	for (size_t i = 0; i < ARRAY_LEN(all); i++) \
		if (all[i]->function)

// Where each runtime lies in an address space.
struct known_space {
	uint64_t serial;
	bool has_any;
	struct mapping homes[ARRAY_LEN(all)];
};

struct runtimes {
	const struct runtimes_options *options;
	void *states[ARRAY_LEN(all)];
	uint64_t lead;
	struct known_space spaces[KNOWN_SPACES];

	pthread_mutex_t lock; // Guards the notices.
	GPtrArray *notices;
	guint notices_taken;
};

struct runtimes *runtimes_create(const struct runtimes_options *options)
{
	struct runtimes *runtimes = g_new0(struct runtimes, 1);

	runtimes->options = options;
	runtimes->notices = g_ptr_array_new_with_free_func(g_free);
	pthread_mutex_init(&runtimes->lock, NULL);
	for (size_t i = 0; i < ARRAY_LEN(all); i++)
		runtimes->states[i] = all[i]->create(runtimes);
	return runtimes;
}

void runtimes_destroy(struct runtimes *runtimes)
{
	if (!runtimes)
		return;
	for (size_t i = 0; i < ARRAY_LEN(all); i++)
		all[i]->destroy(runtimes->states[i]);
	g_ptr_array_unref(runtimes->notices);
	g_free(runtimes);
}

const struct runtimes_options *runtimes_options(const struct runtimes *runtimes)
{
	return runtimes->options;
}

void runtimes_notice(struct runtimes *runtimes, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);

	va_end(arguments);
	LOCK_GUARD(&runtimes->lock);
	if (runtimes->notices->len < MOST_NOTICES &&
	    !g_ptr_array_find_with_equal_func(runtimes->notices, text, g_str_equal, NULL))
		g_ptr_array_add(runtimes->notices, TAKE(text));
}

char *runtimes_take_notice(struct runtimes *runtimes)
{
	LOCK_GUARD(&runtimes->lock);
	return runtimes->notices_taken < runtimes->notices->len ?
		       g_strdup(runtimes->notices->pdata[runtimes->notices_taken++]) :
		       NULL;
}

// For g_free(): the last word of a script's "#!" line that is no flag, or the command's own name.
static char *program_of(const char *command)
{
	g_autofree char *path = g_find_program_in_path(command);
	FILE *file = path && g_file_test(path, G_FILE_TEST_IS_REGULAR) ? fopen(path, "re") : NULL;
	char line[256] = "";

	if (file && !fgets(line, sizeof(line), file))
		*line = 0;
	if (file)
		fclose(file);
	g_auto(GStrv) words =
		g_strsplit_set(g_str_has_prefix(line, "#!") ? line + 2 : "", " \t\r\n", -1);

	for (char **word = words; *word; word++)
		command = **word && **word != '-' ? *word : command;
	return g_path_get_basename(command);
}

char **runtimes_prepare(struct runtimes *runtimes, char *const *command)
{
	g_autofree char *program = program_of(*command);
	char **environment = g_get_environ();

	FOR_EACH_WITH(prepare, i)
		all[i]->prepare(runtimes->states[i], program, command, &environment);
	return environment;
}

void runtimes_start(struct runtimes *runtimes)
{
	FOR_EACH_WITH(settle, i)
		all[i]->settle(runtimes->states[i]);
}

void runtimes_mapped(struct runtimes *runtimes, int32_t pid, const struct mapping *mapping)
{
	FOR_EACH_WITH(mapped, i)
		all[i]->mapped(runtimes->states[i], pid, mapping);
}

void runtimes_exited(struct runtimes *runtimes, int32_t pid)
{
	FOR_EACH_WITH(exited, i)
		all[i]->exited(runtimes->states[i], pid);
}

void runtimes_attend(struct runtimes *runtimes, uint64_t lead)
{
	runtimes->lead = lead;
	FOR_EACH_WITH(attend, i)
		all[i]->attend(runtimes->states[i]);
}

bool runtimes_are_urgent(const struct runtimes *runtimes)
{
	FOR_EACH_WITH(is_urgent, i) {
		if (all[i]->is_urgent(runtimes->states[i]))
			return true;
	}
	return false;
}

void runtimes_note_waiting(struct runtimes *runtimes, int32_t pid, uint64_t time)
{
	FOR_EACH_WITH(waits, i)
		all[i]->waits(runtimes->states[i], pid, time);
}

void runtimes_forget_binaries(struct runtimes *runtimes)
{
	memset(runtimes->spaces, 0, sizeof(runtimes->spaces));
}

bool mapping_load_bias(const struct mapping *mapping, uint64_t *ret)
{
	uint64_t address;

	// Its first page may begin within the segment before.
	uint64_t middle = mapping->start + (mapping->end - mapping->start) / 2;
	bool found = binary_address_of(mapping->binary, mapping_offset(mapping, middle), &address);

	*ret = found ? middle - address : 0;
	return found;
}

struct home_search {
	struct runtimes *runtimes;
	struct known_space *space;
};

static void look_for_home(const struct mapping *mapping, void *context)
{
	const struct home_search *search = context;

	if (!mapping->binary || !mapping->executable || binary_kind(mapping->binary) != BINARY_ELF)
		return;
	FOR_EACH_WITH(accepts, i) {
		if (!search->space->homes[i].binary &&
		    all[i]->accepts(search->runtimes->states[i], mapping->binary)) {
			search->space->homes[i] = *mapping;
			search->space->has_any = true;
		}
	}
}

static const struct known_space *know_space(struct runtimes *runtimes, const struct space *space)
{
	struct known_space *known = &runtimes->spaces[space->serial % KNOWN_SPACES];

	if (known->serial != space->serial) {
		*known = (struct known_space){ space->serial };
		// What lies beneath is the program before an exec.
		space_visit(&(struct space){ .root = space->root }, look_for_home,
			    &(struct home_search){ runtimes, known });
	}
	return known;
}

bool runtimes_are_in(struct runtimes *runtimes, const struct space *space)
{
	return runtimes && runtimes->options->wants_frames && know_space(runtimes, space)->has_any;
}

bool runtimes_known_in(const struct runtimes *runtimes, const struct space *space)
{
	const struct known_space *known =
		runtimes ? &runtimes->spaces[space->serial % KNOWN_SPACES] : NULL;

	return known && known->serial == space->serial && known->has_any;
}

struct runtime_step {
	struct runtimes *runtimes;
	const struct known_space *known;
	int32_t pid;
};

static size_t step_in_any(void *context, struct generated_step *step)
{
	const struct runtime_step *stepping = context;
	size_t count = 0;

	FOR_EACH_WITH(step, i) {
		if (!count && stepping->known->homes[i].binary)
			count = all[i]->step(stepping->runtimes->states[i], stepping->pid,
					     &stepping->known->homes[i], step);
	}
	return count;
}

void runtimes_unwind(struct runtimes *runtimes, struct unwinder *unwinder,
		     const struct space *space, struct perf_sample *sample)
{
	if (!runtimes_are_in(runtimes, space)) {
		unwind_sample(unwinder, space, sample);
		return;
	}
	const struct known_space *known = know_space(runtimes, space);
	struct runtime_step stepping = { runtimes, known, sample->pid };

	unwind_sample_through(unwinder, space, sample,
			      &(struct generated_code){ step_in_any, &stepping });
	sample->time -= runtimes->lead;
	FOR_EACH_WITH(amend, i) {
		if (known->homes[i].binary)
			all[i]->amend(runtimes->states[i], &known->homes[i], sample);
	}
	sample->time += runtimes->lead;
}
