// Java's frames lie on the native stack, so they are in each sample's copy, and of its moment. What
// they mean is read from the running JVM afterwards.
#include "base/io.h"
#include "binary/binary.h"
#include "binary/code.h"
#include "runtime/hotspot/jvm.h"
#include "runtime/runtime.h"

// The last samples of a JVM come after its end, when new code cannot be read any more. They are a
// large part only of a short life.
#define YOUTH_NS (5 * NSEC_PER_SEC)

struct followed_jvm {
	struct jvm jvm;
	uint64_t home; // Where its library is mapped.
	enum jvm_state state;
};

struct hotspot {
	struct runtimes *owner;
	GHashTable *jvms; // By pid.
	uint64_t now, newest_seen_at;
};

static void followed_destroy(void *followed)
{
	jvm_clear(&((struct followed_jvm *)followed)->jvm);
	g_free(followed);
}

static void *create(struct runtimes *owner)
{
	struct hotspot *hotspot = g_new(struct hotspot, 1);

	*hotspot = (struct hotspot){ owner,
				     g_hash_table_new_full(NULL, NULL, NULL, followed_destroy) };
	return hotspot;
}

static void destroy(void *state)
{
	g_hash_table_unref(((struct hotspot *)state)->jvms);
	g_free(state);
}

static void exited(void *state, int32_t pid)
{
	g_hash_table_remove(((struct hotspot *)state)->jvms, GINT_TO_POINTER(pid));
}

static void attend(void *state)
{
	((struct hotspot *)state)->now = clock_ns(CLOCK_MONOTONIC);
}

static bool is_urgent(const void *state)
{
	const struct hotspot *hotspot = state;

	return g_hash_table_size(hotspot->jvms) &&
	       hotspot->now - hotspot->newest_seen_at < YOUTH_NS;
}

static bool accepts(void *state, struct binary *binary)
{
	return g_str_has_prefix(binary_short_name(binary), "libjvm.so");
}

static enum jvm_state read_tables(struct jvm *jvm, const struct mapping *home)
{
	size_t count = g_strv_length((char **)jvm_table_symbols);
	g_autofree struct exported_symbol *symbols = g_new0(struct exported_symbol, count);
	g_autofree uint64_t *addresses = g_new(uint64_t, count);
	uint64_t bias;

	for (size_t i = 0; i < count; i++)
		symbols[i].name = jvm_table_symbols[i];
	binary_find_exports(home->binary, symbols, count);
	if (binary_machine(home->binary) != EM_X86_64 || !mapping_load_bias(home, &bias))
		return JVM_UNKNOWN;
	for (size_t i = 0; i < count; i++) {
		if (!symbols[i].address)
			return JVM_UNKNOWN;
		addresses[i] = symbols[i].address + bias;
	}
	return jvm_read_tables(jvm, addresses);
}

static void begin(struct hotspot *hotspot, struct followed_jvm *followed,
		  const struct mapping *home)
{
	followed->state = read_tables(&followed->jvm, home);
	if (followed->state == JVM_UNREADABLE)
		runtimes_notice(
			hotspot->owner, "a JVM has only native frames: %s",
			errno == EPERM ?
				"this user may not read its memory; run it as the command, or see kernel.yama.ptrace_scope" :
				"it ended before it could be read");
	else if (followed->state == JVM_UNKNOWN)
		runtimes_notice(
			hotspot->owner,
			"a JVM has only native frames: it is not HotSpot 11 to 22 or 25 on x86-64; "
			"give it -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit");
	else if (followed->state == JVM_READY &&
		 !jvm_flag_is_set(&followed->jvm, "DebugNonSafepoints"))
		runtimes_notice(
			hotspot->owner,
			"Java's inlined methods and lines are those of the next safepoint; "
			"-XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints makes them exact");
}

static size_t step(void *state, int32_t pid, const struct mapping *home,
		   struct generated_step *step)
{
	struct hotspot *hotspot = state;
	struct followed_jvm *followed = g_hash_table_lookup(hotspot->jvms, GINT_TO_POINTER(pid));

	if (!followed || followed->home != home->start) {
		followed = g_new(struct followed_jvm, 1);
		*followed = (struct followed_jvm){ .home = home->start, JVM_STARTING };
		jvm_init(&followed->jvm, (struct memory){ pid },
			 runtimes_options(hotspot->owner)->pool);
		g_hash_table_insert(hotspot->jvms, GINT_TO_POINTER(pid), followed);
		hotspot->newest_seen_at = hotspot->now;
	}
	if (followed->state == JVM_STARTING && followed->jvm.now != hotspot->now)
		begin(hotspot, followed, home);
	followed->jvm.now = hotspot->now;
	jvm_trim(&followed->jvm);
	return followed->state == JVM_READY ? jvm_step(&followed->jvm, step) : 0;
}

const struct runtime hotspot_runtime = { create,
					 destroy,
					 .exited = exited,
					 .attend = attend,
					 .is_urgent = is_urgent,
					 .accepts = accepts,
					 .step = step };
