#include "events/sets.h"

#include "events/boxes.h"
#include "events/terms.h"

#define CACHE_LINE_BYTES 64
#define MAX_MEMBERS 6

enum {
	MEMORY_BANDWIDTH,
	POWER
};

static const struct event_set sets[] = {
	[MEMORY_BANDWIDTH] = { "memory-bandwidth",
			       "bytes read from and written to memory, per socket",
			       "it needs a memory controller PMU (uncore_imc or amd_umc), which "
			       "virtual machines seldom have; on hardware, try 'modprobe "
			       "intel-uncore' or 'modprobe amd-uncore'" },
	[POWER] = { "power", "energy used, shown as watts, per socket",
		    "it needs the RAPL events of the 'power' PMU, which virtual machines seldom "
		    "have; on hardware, try 'modprobe rapl'" },
	{ 0 },
};

struct set_member {
	const char *counter;
	const char *terms; // A named event of sysfs, or an encoding.
	bool whole_machine;
};

// The ways to make a set, best first. The first that a machine has is the only one used, since
// the others would count the same thing again.
static const struct recipe {
	int set;
	const char *family;
	struct set_member members[MAX_MEMBERS];
} recipes[] = {
#define READS(terms)                        \
	{                                   \
		"memory-read", terms, false \
	}
#define WRITES(terms)                        \
	{                                    \
		"memory-write", terms, false \
	}
	{ MEMORY_BANDWIDTH, "uncore_imc", { READS("cas_count_read"), WRITES("cas_count_write") } },
	{ MEMORY_BANDWIDTH,
	  "uncore_imc",
	  { READS("cas_count_read_sch0"), READS("cas_count_read_sch1"),
	    WRITES("cas_count_write_sch0"), WRITES("cas_count_write_sch1") } },
	{ MEMORY_BANDWIDTH, "uncore_imc", { READS("data_reads"), WRITES("data_writes") } },
	{ MEMORY_BANDWIDTH,
	  "uncore_imc_free_running",
	  { READS("data_read"), WRITES("data_write") } },
	{ MEMORY_BANDWIDTH, "uncore_imc_free_running", { READS("read"), WRITES("write") } },
	// AMD's driver names no events. These are the CAS commands, which move a cache line each.
	{ MEMORY_BANDWIDTH,
	  "amd_umc",
	  { READS("event=0x0a,rdwrmask=1"), WRITES("event=0x0a,rdwrmask=2") } },
	{ POWER,
	  "power",
	  { { "power-pkg", "energy-pkg", false },
	    { "power-cores", "energy-cores", false },
	    { "power-ram", "energy-ram", false },
	    { "power-gpu", "energy-gpu", false },
	    { "power-psys", "energy-psys", true } } },
};

const struct event_set *event_sets(void)
{
	return sets;
}

const struct event_set *event_set_find(const char *name)
{
	for (const struct event_set *set = sets; set->name; set++) {
		if (g_ascii_strcasecmp(set->name, name) == 0)
			return set;
	}
	return NULL;
}

static bool pmu_has_member(const struct pmu *pmu, const struct set_member *member)
{
	g_autofree char *definition = pmu_read(pmu, "events", member->terms);
	return definition || strchr(member->terms, '=');
}

static void set_unit(const struct recipe *recipe, struct draft *draft)
{
	if (recipe->set == POWER) {
		draft->counter.rate_unit = "W";
		return;
	}
	if (!draft->counter.unit)
		draft->event.scale = CACHE_LINE_BYTES;
	else if (g_str_equal(draft->counter.unit, "MiB"))
		draft->event.scale *= 1024 * 1024;
	else
		return;
	g_free(draft->counter.unit);
	draft->counter.unit = g_strdup("bytes");
	draft->counter.rate_unit = "B/s";
}

struct expansion {
	const struct machine *machine;
	const struct recipe *recipe;
	struct cpu_list sockets; // Their numbers.
	GPtrArray *drafts;
};

static struct error *add_event(struct expansion *expansion, const struct set_member *member,
			       const struct pmu *pmu, int socket)
{
	const struct machine *machine = expansion->machine;
	g_autofree char *name = g_strdup_printf("%s/%s/", pmu->name, member->terms);
	AUTO(draft_freep) struct draft *draft = draft_new(machine, pmu, name);
	g_autoptr(GPtrArray) terms = NULL;
	struct error *error = event_terms_parse(member->terms, &terms);
	if (error || (error = terms_apply(machine, terms, draft)))
		return error;

	struct cpu_list in_socket = { 0 };
	CPU_LIST_FOR_EACH(cpu, &draft->event.cpus) {
		if (machine_cpu_place(machine, cpu).socket == socket)
			cpu_list_add(&in_socket, cpu);
	}
	if (!cpu_list_count(&in_socket))
		return NULL;
	draft->event.cpus = in_socket;
	bool names_socket = cpu_list_count(&expansion->sockets) > 1 && !member->whole_machine;
	draft->counter.name = names_socket ?
				      g_strdup_printf("%s.socket%d", member->counter, socket) :
				      g_strdup(member->counter);
	set_unit(expansion->recipe, draft);
	draft_add_reason(draft, "part of the set %s", sets[expansion->recipe->set].name);
	g_ptr_array_add(expansion->drafts, g_steal_pointer(&draft));
	return NULL;
}

static struct error *add_member(struct expansion *expansion, const struct set_member *member,
				const GPtrArray *boxes)
{
	CPU_LIST_FOR_EACH(socket, &expansion->sockets) {
		for (guint i = 0; i < boxes->len; i++) {
			if (!pmu_has_member(boxes->pdata[i], member))
				continue;
			struct error *error = add_event(expansion, member, boxes->pdata[i], socket);
			if (error)
				return error;
		}
		if (member->whole_machine)
			break;
	}
	return NULL;
}

static struct error *follow_recipe(const struct recipe *recipe, const struct machine *machine,
				   GPtrArray *drafts)
{
	struct expansion expansion = { .machine = machine, .recipe = recipe, .drafts = drafts };
	g_autoptr(GPtrArray) boxes = pmus_match(machine, recipe->family);
	for (guint i = 0; i < boxes->len; i++) {
		const struct pmu *box = boxes->pdata[i];
		CPU_LIST_FOR_EACH(cpu, &box->cpus)
			cpu_list_add(&expansion.sockets,
				     MIN(machine_cpu_place(machine, cpu).socket, CPU_LIST_MAX - 1));
	}
	struct error *error = NULL;
	for (const struct set_member *member = recipe->members; member->counter && !error; member++)
		error = add_member(&expansion, member, boxes);
	return error;
}

struct error *event_set_expand(const struct event_set *set, const struct machine *machine,
			       GPtrArray *drafts)
{
	guint before = drafts->len;
	for (size_t i = 0; i < G_N_ELEMENTS(recipes); i++) {
		if (&sets[recipes[i].set] != set)
			continue;
		struct error *error = follow_recipe(&recipes[i], machine, drafts);
		if (error || drafts->len > before)
			return error;
	}
	return event_set_absence(set);
}

struct error *event_set_absence(const struct event_set *set)
{
	return error_advise(error_new("this machine has no PMU for %s", set->name), "%s",
			    set->remedy);
}

char *event_set_counters(const struct event_set *set, const struct machine *machine)
{
	g_autoptr(GPtrArray) drafts = drafts_new();
	struct error *error = event_set_expand(set, machine, drafts);
	if (error) {
		error_free(error);
		return NULL;
	}
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	GString *names = g_string_new(NULL);
	DRAFTS_FOR_EACH(draft, drafts) {
		if (g_hash_table_add(seen, draft->counter.name))
			g_string_append_printf(names, "%s%s", names->len ? ", " : "",
					       draft->counter.name);
	}
	return g_string_free(names, FALSE);
}
