// A method's name, file and lines, from the JVM's metadata.
#include "binary/runtime_frames.h"
#include "runtime/hotspot/jvm.h"

// A class can be unloaded and its memory used again, so what was read is trusted only this long.
#define METHOD_LIFE_NS NSEC_PER_SEC

enum {
	LONGEST_SYMBOL = 4096,
	LONGEST_LINE_TABLE = 1 << 16,
	HAS_LINES = 1,
	FIRST_WITHOUT_ZEROS = 20, // From this version on, no byte of a number is 0.
};

// For g_free(); NULL unless it looks like a name.
static char *symbol_text(const struct jvm *jvm, uint64_t symbol)
{
	uint64_t size =
		memory_number(&jvm->memory, symbol + jvm->layout.symbol_length, sizeof(uint16_t));
	g_autofree char *text = size && size <= LONGEST_SYMBOL ? g_malloc0(size + 1) : NULL;

	if (!text || !memory_read(&jvm->memory, symbol + jvm->layout.symbol_text, text, size))
		return NULL;
	for (size_t i = 0; i < size; i++) {
		if ((unsigned char)text[i] < ' ')
			return NULL;
	}
	return TAKE(text);
}

// `place` holds the entry's index.
static char *pool_text(const struct jvm *jvm, uint64_t pool, uint64_t place)
{
	const struct memory *memory = &jvm->memory;
	uint64_t index = memory_number(memory, place, sizeof(uint16_t));

	if (!index ||
	    index >= memory_number(memory, pool + jvm->layout.pool_length, sizeof(int32_t)))
		return NULL;
	return symbol_text(jvm, memory_word(memory, pool + jvm->layout.pool_size + 8 * index) &
					~UINT64_C(1));
}

// A generated class ends in a number or an address that differs from run to run.
static void shorten_class(char *name)
{
	char *lambda = strstr(name, "$$Lambda"),
	     *address = strstr(name, "+0x") ?: strstr(name, "/0x");

	if (lambda)
		lambda[strlen("$$Lambda")] = 0;
	else if (address)
		*address = 0;
}

// "([BLjava/lang/String;)I" as "byte[], String -> int"; for g_free().
static char *readable_signature(const char *signature)
{
	static const char letters[] = "BCDFIJSZV";
	static const char *const words[] = { "byte", "char",  "double",	 "float", "int",
					     "long", "short", "boolean", "void" };
	GString *text = g_string_new(NULL);

	for (const char *at = signature + 1; *at; at++) {
		g_string_append(text, *at == ')' ? text->len ? " -> " : "-> " :
				      text->len	 ? ", " :
						   "");
		at += *at == ')';
		size_t dimensions = strspn(at, "["),
		       size = at[dimensions] == 'L' ? strcspn(at + dimensions, ";") : 0;

		at += dimensions;
		const char *slash = memrchr(at, '/', size) ?: at, *letter = strchr(letters, *at);

		if (!at[size])
			break;
		if (size)
			g_string_append_len(text, slash + 1, at + size - slash - 1);
		else if (letter)
			g_string_append(text, words[letter - letters]);
		while (dimensions--)
			g_string_append(text, "[]");
		at += size;
	}
	return g_string_free(text, false);
}

static uint64_t read_function(const struct jvm *jvm, uint64_t constant)
{
	const struct jvm_layout *layout = &jvm->layout;
	uint64_t pool = memory_word(&jvm->memory, constant + layout->constant_pool);
	uint64_t holder = memory_word(&jvm->memory, pool + layout->pool_holder);
	g_autofree char *signature = pool_text(jvm, pool, constant + layout->constant_signature);

	if (!signature || *signature != '(')
		return 0;
	g_autofree char *own = pool_text(jvm, pool, constant + layout->constant_name);
	g_autofree char *class =
		symbol_text(jvm, memory_word(&jvm->memory, holder + layout->class_name));
	g_autofree char *source =
		pool_text(jvm, pool,
			  layout->pool_source != ABSENT ? pool + layout->pool_source :
							  holder + layout->class_source);

	if (!own || !class)
		return 0;
	shorten_class(class);
	const char *last = strrchr(class, '/');
	g_autofree char *file =
		source ? g_strdup_printf("%.*s%s", last ? (int)(last + 1 - class) : 0, class,
					 source) :
			 NULL;
	g_autofree char *name = g_strconcat(g_strdelimit(class, "/", '.'), ".", own, NULL);

	g_autofree char *types = readable_signature(signature);

	return binaries_add_function(jvm->pool, LANGUAGE_JAVA,
				     &(struct runtime_function){ name, types, file });
}

static bool read_method(const struct jvm *jvm, uint64_t address, struct java_method *ret)
{
	const struct jvm_layout *layout = &jvm->layout;
	const struct memory *memory = &jvm->memory;
	uint64_t constant = memory_word(memory, address + layout->method_constant);

	*ret = (struct java_method){ constant ? read_function(jvm, constant) : 0,
				     constant + layout->constant_size, .read_at = jvm->now };
	if (!ret->function)
		return false;
	ret->bytecode_size =
		memory_number(memory, constant + layout->constant_code_size, sizeof(uint16_t));
	uint64_t lines = ret->bytecodes + ret->bytecode_size;
	uint64_t end = constant + 8 * memory_number(memory, constant + layout->constant_whole_size,
						    sizeof(int32_t));

	if (memory_number(memory, constant + layout->constant_flags, 1) & HAS_LINES)
		ret->lines = memory_bytes(memory, lines, MIN(end - lines, LONGEST_LINE_TABLE),
					  LONGEST_LINE_TABLE);
	return true;
}

void java_method_destroy(void *method)
{
	g_bytes_unref(((struct java_method *)method)->lines);
	g_free(method);
}

const struct java_method *jvm_method(struct jvm *jvm, uint64_t address)
{
	struct java_method *known = g_hash_table_lookup(jvm->methods, GSIZE_TO_POINTER(address)),
			   fresh;

	if (known && jvm->now - known->read_at < METHOD_LIFE_NS)
		return known;
	if (address % 8 || !read_method(jvm, address, &fresh))
		// The samples come late, so one that has just gone was still there for them.
		return known && jvm->now - known->read_at < 2 * METHOD_LIFE_NS ? known :
		       memory_word(&jvm->memory, jvm->layout.heaps)	       ? NULL :
										 known;
	known = g_memdup2(&fresh, sizeof(fresh));
	g_hash_table_insert(jvm->methods, GSIZE_TO_POINTER(address), known);
	return known;
}

// Up to five bytes, of which a low one is the last. Each weighs 64 times the one before.
bool jvm_take_number(const struct jvm *jvm, struct cursor *in, uint32_t *ret)
{
	const uint32_t first_high = 192, least = jvm->major >= FIRST_WITHOUT_ZEROS;
	uint8_t byte = UINT8_MAX;

	*ret = 0;
	for (int i = 0; i < 5 && byte >= first_high; i++) {
		if (!cursor_u8(in, &byte))
			return false;
		*ret += (byte - least) << 6 * i;
	}
	return true;
}

static uint32_t as_signed(uint32_t folded)
{
	return folded >> 1 ^ -(folded & 1);
}

// Each entry is a step in bytecodes and one in lines: both in a byte, or after 255 as numbers.
uint64_t java_line_address(const struct jvm *jvm, const struct java_method *method,
			   int64_t bytecode)
{
	struct cursor in = cursor_of_bytes(method->lines);
	uint32_t start = 0, line = 0, best_start = 0, best = 0, step, lines;

	for (uint8_t byte; cursor_u8(&in, &byte) && byte;) {
		if (byte == UINT8_MAX &&
		    !(jvm_take_number(jvm, &in, &step) && jvm_take_number(jvm, &in, &lines)))
			break;
		start += byte == UINT8_MAX ? as_signed(step) : byte >> 3U;
		line += byte == UINT8_MAX ? as_signed(lines) : byte & 7U;
		if (start <= MAX(bytecode, 0) && start >= best_start) {
			best_start = start;
			best = line;
		}
	}
	return runtime_line_address(method->function, best);
}
