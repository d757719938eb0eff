#include "binary/dwarf/names.h"

#include <dwarf.h>

#include "base/vec.h"
#include "binary/binary.h"
#include "binary/dwarf/sections.h"
#include "binary/table/range_index.h"

enum {
	MOST_LINKS = 16,
	MOST_NESTING = 64,
	LONGEST_NAME = 8192,
};

// A unit's namespaces, classes and functions, by the offsets of the entries within them.
struct enclosing {
	struct range_index index;
	VEC(Dwarf_Die) entries;
	Dwarf_Off furthest; // Sibling links that lead backwards would repeat entries for ever.
};

static void enclosing_free(void *item)
{
	struct enclosing *enclosing = item;

	range_index_clear(&enclosing->index);
	vec_free(&enclosing->entries);
	g_free(enclosing);
}

void dwarf_names_clear(struct dwarf_names *names)
{
	g_clear_pointer(&names->scopes_by_unit, g_hash_table_unref);
	g_clear_pointer(&names->by_entry, g_hash_table_unref);
	g_clear_pointer(&names->texts, g_string_chunk_free);
}

static bool follow_link(Dwarf_Die *entry)
{
	Dwarf_Attribute link;

	if (!either_attribute(entry, DW_AT_abstract_origin, DW_AT_specification, &link))
		return false;
	// libdw 0.188 looks for this form's target in the wrong file.
	if (link.form == DW_FORM_ref_sup4)
		link.form = DW_FORM_GNU_ref_alt;
	Dwarf_Die target;

	if (!dwarf_formref_die(&link, &target))
		return false;
	*entry = target;
	return true;
}

Dwarf_Die dwarf_declaration_of(Dwarf_Die *entry)
{
	Dwarf_Die declaration = *entry;

	for (int i = 0; i < MOST_LINKS && follow_link(&declaration); i++)
		continue;
	return declaration;
}

Dwarf_Attribute *dwarf_inherited(Dwarf_Die entry, unsigned int name, Dwarf_Attribute *room)
{
	for (int i = 0; i < MOST_LINKS; i++) {
		if (dwarf_attr(&entry, name, room))
			return room;
		if (!follow_link(&entry))
			break;
	}
	return NULL;
}

static bool qualifies(int tag)
{
	return tag == DW_TAG_namespace || tag == DW_TAG_class_type ||
	       tag == DW_TAG_structure_type || tag == DW_TAG_union_type || tag == DW_TAG_subprogram;
}

static void list_enclosing(struct enclosing *enclosing, Dwarf_Die *parent, int nesting)
{
	Dwarf_Die entry;

	if (nesting > MOST_NESTING || dwarf_child(parent, &entry) != 0)
		return;
	do {
		Dwarf_Off offset = dwarf_dieoffset(&entry);
		int tag = dwarf_tag(&entry);

		if (offset <= enclosing->furthest)
			return;
		enclosing->furthest = offset;
		if (qualifies(tag) || tag == DW_TAG_lexical_block)
			list_enclosing(enclosing, &entry, nesting + 1);
		if (qualifies(tag) && enclosing->furthest > offset) {
			range_index_add(&enclosing->index,
					(struct range){ offset + 1, enclosing->furthest + 1,
							.value = enclosing->entries.count });
			vec_push(&enclosing->entries, entry);
		}
	} while (dwarf_siblingof(&entry, &entry) == 0);
}

// The innermost that holds the entry, or NULL.
static Dwarf_Die *enclosing_of(struct dwarf_names *names, Dwarf_Die *entry)
{
	struct enclosing *enclosing = g_hash_table_lookup(names->scopes_by_unit, entry->cu);
	Dwarf_Die unit;

	if (!enclosing) {
		enclosing = g_new0(struct enclosing, 1);
		if (dwarf_diecu(entry, &unit, NULL, NULL))
			list_enclosing(enclosing, &unit, 0);
		range_index_finish(&enclosing->index);
		g_hash_table_insert(names->scopes_by_unit, entry->cu, enclosing);
	}
	const struct range *range =
		range_index_find(&enclosing->index, dwarf_dieoffset(entry), NULL);

	return range ? &enclosing->entries.items[range->value] : NULL;
}

static void prepend_scopes(struct dwarf_names *names, Dwarf_Die declaration, GString *name)
{
	Dwarf_Die *scope;

	for (int i = 0; i < MOST_NESTING && name->len < LONGEST_NAME &&
			(scope = enclosing_of(names, &declaration));
	     i++) {
		const char *nameless = dwarf_tag(scope) == DW_TAG_namespace ?
					       "(anonymous namespace)" :
					       "{unnamed type}";

		g_string_prepend(name, "::");
		g_string_prepend(name, dwarf_diename(scope) ?: nameless);
		declaration = dwarf_declaration_of(scope);
	}
}

static bool has_scopes(Dwarf_Die *entry)
{
	Dwarf_Die unit;
	int language = dwarf_diecu(entry, &unit, NULL, NULL) ? dwarf_srclang(&unit) : DW_LANG_C;

	return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
	       language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14;
}

static void append_origin(Dwarf_Die *declaration, enum name_origin origin, GString *name)
{
	const char *path = origin == ORIGIN_FILE ? dwarf_decl_file(declaration) : NULL;
	g_autofree char *file = path ? g_path_get_basename(path) : NULL;
	int line;

	if (dwarf_decl_line(declaration, &line) == 0)
		g_string_append_printf(name, "%c%s%s%d", CODE_NAME_ORIGIN_MARK, file ?: "",
				       file ? ":" : "line ", line);
}

static const char *compose_name(struct dwarf_names *names, Dwarf_Die *entry,
				enum name_origin origin)
{
	Dwarf_Attribute room;
	const char *known =
		dwarf_formstring(dwarf_inherited(*entry, DW_AT_linkage_name, &room) ?:
					 dwarf_inherited(*entry, DW_AT_MIPS_linkage_name, &room));
	const char *plain =
		known ? NULL : dwarf_formstring(dwarf_inherited(*entry, DW_AT_name, &room));

	if (!plain)
		return known;
	Dwarf_Die declaration = dwarf_declaration_of(entry);
	g_autoptr(GString) name = g_string_new(plain);

	if (has_scopes(entry))
		prepend_scopes(names, declaration, name);
	if (origin != ORIGIN_NONE && !dwarf_hasattr(&declaration, DW_AT_external))
		append_origin(&declaration, origin, name);
	return g_string_chunk_insert_const(names->texts, name->str);
}

const char *dwarf_function_name(struct dwarf_names *names, Dwarf_Die *entry,
				enum name_origin origin)
{
	// No entry is shorter than three bytes.
	void *key = (char *)entry->addr + origin, *name;

	if (!names->by_entry) {
		names->by_entry = g_hash_table_new(NULL, NULL);
		names->texts = g_string_chunk_new(4096);
		names->scopes_by_unit = g_hash_table_new_full(NULL, NULL, NULL, enclosing_free);
	}
	if (!g_hash_table_lookup_extended(names->by_entry, key, NULL, &name)) {
		name = (void *)compose_name(names, entry, origin);
		g_hash_table_insert(names->by_entry, key, name);
	}
	return name;
}
