// HotSpot exports a table of its structures' fields and one of their sizes, for debuggers.
#include "runtime/hotspot/jvm.h"

enum {
	MOST_ROWS = 8192,
	OLDEST = 11,
	// The two between keep their compiled methods in yet another way.
	LAST_WITH_ONE_PIECE = 22,
	NEWEST = 25,
};

enum {
	FIELDS,
	FIELD_STRIDE,
	FIELD_TYPE,
	FIELD_NAME,
	FIELD_IS_STATIC,
	FIELD_OFFSET,
	FIELD_ADDRESS,
	TYPES,
	TYPE_STRIDE,
	TYPE_NAME,
	TYPE_SIZE,
	SYMBOLS
};

const char *const jvm_table_symbols[] = {
	"gHotSpotVMStructs",
	"gHotSpotVMStructEntryArrayStride",
	"gHotSpotVMStructEntryTypeNameOffset",
	"gHotSpotVMStructEntryFieldNameOffset",
	"gHotSpotVMStructEntryIsStaticOffset",
	"gHotSpotVMStructEntryOffsetOffset",
	"gHotSpotVMStructEntryAddressOffset",
	"gHotSpotVMTypes",
	"gHotSpotVMTypeEntryArrayStride",
	"gHotSpotVMTypeEntryTypeNameOffset",
	"gHotSpotVMTypeEntrySizeOffset",
	NULL,
};

enum presence {
	ALWAYS,
	BEFORE_25,
	FROM_25,
	SOMETIMES,
};

// clang-format off
#define ROW(field, presence, ...) { offsetof(struct jvm_layout, field), presence, { __VA_ARGS__ } }

// A name without a field stands for the type's size. Versions differ in which name they have.
static const struct {
	size_t offset;
	enum presence presence;
	const char *names[2];
} wanted[] = {
	ROW(major_version, ALWAYS, "Abstract_VM_Version::_vm_major_version"),
	ROW(cache_start, ALWAYS, "CodeCache::_low_bound"),
	ROW(cache_end, ALWAYS, "CodeCache::_high_bound"),
	ROW(heaps, ALWAYS, "CodeCache::_heaps"),
	ROW(call_stub_return, ALWAYS, "StubRoutines::_call_stub_return_address"),
	ROW(array_length, ALWAYS, "GrowableArrayBase::_len", "GenericGrowableArray::_len"),
	ROW(array_items, ALWAYS, "GrowableArray<int>::_data"),
	ROW(heap_memory, ALWAYS, "CodeHeap::_memory"),
	ROW(heap_segments, ALWAYS, "CodeHeap::_segmap"),
	ROW(heap_segment_shift, ALWAYS, "CodeHeap::_log2_segment_size"),
	ROW(space_low, ALWAYS, "VirtualSpace::_low"),
	ROW(space_high, ALWAYS, "VirtualSpace::_high"),
	ROW(block_size, ALWAYS, "HeapBlock"),
	ROW(block_used, ALWAYS, "HeapBlock::Header::_used"),
	ROW(blob_name, ALWAYS, "CodeBlob::_name"),
	ROW(blob_size, ALWAYS, "CodeBlob::_size"),
	ROW(blob_data, ALWAYS, "CodeBlob::_data_offset"),
	ROW(blob_frame_size, ALWAYS, "CodeBlob::_frame_size"),
	ROW(blob_frame_complete, ALWAYS, "CodeBlob::_frame_complete_offset"),
	ROW(blob_code, BEFORE_25, "CodeBlob::_code_begin"),
	ROW(blob_code_offset, FROM_25, "CodeBlob::_code_offset"),
	ROW(blob_mutable_data, FROM_25, "CodeBlob::_mutable_data"),
	ROW(blob_mutable_size, FROM_25, "CodeBlob::_mutable_data_size"),
	ROW(blob_relocation_size, FROM_25, "CodeBlob::_relocation_size"),
	ROW(nmethod_size, ALWAYS, "nmethod"),
	ROW(nmethod_method, ALWAYS, "nmethod::_method", "CompiledMethod::_method"),
	ROW(nmethod_id, ALWAYS, "nmethod::_compile_id"),
	ROW(nmethod_original_pc, ALWAYS, "nmethod::_orig_pc_offset"),
	ROW(nmethod_osr_entry, ALWAYS, "nmethod::_osr_entry_point"),
	ROW(nmethod_entry_bytecode, ALWAYS, "nmethod::_entry_bci"),
	ROW(nmethod_entry, BEFORE_25, "nmethod::_verified_entry_point"),
	ROW(nmethod_entry_offset, FROM_25, "nmethod::_verified_entry_offset"),
	ROW(nmethod_metadata, BEFORE_25, "nmethod::_metadata_offset"),
	ROW(nmethod_scopes, BEFORE_25, "CompiledMethod::_scopes_data_begin"),
	ROW(nmethod_scopes_offset, FROM_25, "nmethod::_scopes_data_offset"),
	ROW(nmethod_places, ALWAYS, "nmethod::_scopes_pcs_offset"),
	ROW(nmethod_dependencies, BEFORE_25, "nmethod::_dependencies_offset"),
	ROW(nmethod_immutable, FROM_25, "nmethod::_immutable_data"),
	ROW(nmethod_immutable_size, FROM_25, "nmethod::_immutable_data_size"),
	ROW(place_size, ALWAYS, "PcDesc"),
	ROW(place_pc, ALWAYS, "PcDesc::_pc_offset"),
	ROW(place_scope, ALWAYS, "PcDesc::_scope_decode_offset"),
	ROW(method_constant, ALWAYS, "Method::_constMethod"),
	ROW(constant_size, ALWAYS, "ConstMethod"),
	ROW(constant_whole_size, ALWAYS, "ConstMethod::_constMethod_size"),
	ROW(constant_pool, ALWAYS, "ConstMethod::_constants"),
	ROW(constant_flags, ALWAYS, "ConstMethod::_flags", "ConstMethod::_flags._flags"),
	ROW(constant_code_size, ALWAYS, "ConstMethod::_code_size"),
	ROW(constant_name, ALWAYS, "ConstMethod::_name_index"),
	ROW(constant_signature, ALWAYS, "ConstMethod::_signature_index"),
	ROW(pool_size, ALWAYS, "ConstantPool"),
	ROW(pool_holder, ALWAYS, "ConstantPool::_pool_holder"),
	ROW(pool_length, ALWAYS, "ConstantPool::_length"),
	ROW(pool_source, SOMETIMES, "ConstantPool::_source_file_name_index"),
	ROW(class_source, SOMETIMES, "InstanceKlass::_source_file_name_index"),
	ROW(class_name, ALWAYS, "Klass::_name"),
	ROW(symbol_length, ALWAYS, "Symbol::_length"),
	ROW(symbol_text, ALWAYS, "Symbol::_body"),
	ROW(flags, SOMETIMES, "JVMFlag::flags"),
	ROW(flag_count, SOMETIMES, "JVMFlag::numFlags"),
	ROW(flag_size, SOMETIMES, "JVMFlag"),
	ROW(flag_name, SOMETIMES, "JVMFlag::_name"),
	ROW(flag_value, SOMETIMES, "JVMFlag::_addr"),
};
// clang-format on

static uint64_t *field_of(struct jvm *jvm, size_t row)
{
	return (uint64_t *)((char *)&jvm->layout + wanted[row].offset);
}

static void offer(struct jvm *jvm, const char *name, uint64_t value)
{
	for (size_t row = 0; row < ARRAY_LEN(wanted); row++) {
		if (g_str_equal(name, wanted[row].names[0]) ||
		    !g_strcmp0(name, wanted[row].names[1]))
			*field_of(jvm, row) = value;
	}
}

static void read_rows(struct jvm *jvm, const uint64_t *values)
{
	const struct memory *memory = &jvm->memory;

	for (uint64_t i = 0, row = values[FIELDS]; i < MOST_ROWS;
	     i++, row += values[FIELD_STRIDE]) {
		g_autofree char *type =
			memory_string(memory, memory_word(memory, row + values[FIELD_TYPE]));
		g_autofree char *field =
			memory_string(memory, memory_word(memory, row + values[FIELD_NAME]));

		if (!type || !field)
			break;
		g_autofree char *name = g_strconcat(type, "::", field, NULL);
		bool is_static =
			memory_number(memory, row + values[FIELD_IS_STATIC], sizeof(int32_t));

		offer(jvm, name,
		      memory_word(memory, row + values[is_static ? FIELD_ADDRESS : FIELD_OFFSET]));
	}
	for (uint64_t i = 0, row = values[TYPES]; i < MOST_ROWS; i++, row += values[TYPE_STRIDE]) {
		g_autofree char *type =
			memory_string(memory, memory_word(memory, row + values[TYPE_NAME]));

		if (!type)
			break;
		offer(jvm, type, memory_word(memory, row + values[TYPE_SIZE]));
	}
}

enum jvm_state jvm_read_tables(struct jvm *jvm, const uint64_t *symbols)
{
	uint64_t values[SYMBOLS];

	for (size_t i = 0; i < SYMBOLS; i++) {
		if (!memory_read(&jvm->memory, symbols[i], &values[i], sizeof(*values)))
			return JVM_UNREADABLE;
	}
	if (!values[FIELD_STRIDE] || !values[TYPE_STRIDE])
		return JVM_STARTING;
	memset(&jvm->layout, 0xff, sizeof(jvm->layout));
	read_rows(jvm, values);
	jvm->major = (unsigned int)memory_number(&jvm->memory, jvm->layout.major_version,
						 sizeof(int32_t));
	jvm->call_stub_return = memory_word(&jvm->memory, jvm->layout.call_stub_return);
	jvm->cache_start = memory_word(&jvm->memory, jvm->layout.cache_start);
	jvm->cache_end = memory_word(&jvm->memory, jvm->layout.cache_end);
	// It may have ended halfway.
	if (!memory_read(&jvm->memory, *symbols, values, sizeof(*values)))
		return JVM_UNREADABLE;
	if (!jvm->call_stub_return && jvm->layout.call_stub_return != ABSENT)
		return JVM_STARTING;
	if (jvm->major < OLDEST || (jvm->major > LAST_WITH_ONE_PIECE && jvm->major != NEWEST))
		return JVM_UNKNOWN;
	for (size_t row = 0; row < ARRAY_LEN(wanted); row++) {
		if (*field_of(jvm, row) == ABSENT &&
		    (wanted[row].presence == ALWAYS ||
		     wanted[row].presence == (jvm->major < NEWEST ? BEFORE_25 : FROM_25)))
			return JVM_UNKNOWN;
	}
	return JVM_READY;
}

bool jvm_flag_is_set(const struct jvm *jvm, const char *name)
{
	const struct jvm_layout *layout = &jvm->layout;
	const struct memory *memory = &jvm->memory;
	uint64_t flag = memory_word(memory, layout->flags);

	for (uint64_t left = memory_count(memory, layout->flag_count, sizeof(uint64_t), MOST_ROWS);
	     left; left--, flag += layout->flag_size) {
		g_autofree char *own =
			memory_string(memory, memory_word(memory, flag + layout->flag_name));

		if (!g_strcmp0(own, name))
			return memory_number(memory, memory_word(memory, flag + layout->flag_value),
					     1);
	}
	return false;
}
