// The names of functions in DWARF. Not thread-safe.
#pragma once

#include <elfutils/libdw.h>
#include <glib.h>
#include <stdbool.h>

// All zeros is ready.
struct dwarf_names {
	GHashTable *scopes_by_unit, *by_entry;
	GStringChunk *texts;
};

// The linker's name. A function that has none gets its namespaces and classes where the language
// has those, and with `origin` also the place of its definition, as code_name describes.
enum name_origin {
	ORIGIN_NONE,
	ORIGIN_LINE,
	ORIGIN_FILE, // Reads the unit's table of lines.
};

const char *dwarf_function_name(struct dwarf_names *names, Dwarf_Die *entry,
				enum name_origin origin);
void dwarf_names_clear(struct dwarf_names *names);

// The entry that has the function's name and scope: at the end of its origins and specifications.
Dwarf_Die dwarf_declaration_of(Dwarf_Die *entry);
// From the nearest entry on the way there that has it; or NULL.
Dwarf_Attribute *dwarf_inherited(Dwarf_Die entry, unsigned int name, Dwarf_Attribute *room);
