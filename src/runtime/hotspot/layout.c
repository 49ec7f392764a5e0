#include "runtime/hotspot/layout.h"

#include <stdio.h>

#define MAX_ENTRIES 4096
#define MAX_STRIDE 128
#define MAX_NAME 48
#define PAGE_BYTES 4096
#define PAGES 32
#define OPTIONAL UINT8_MAX

/* A member may have several rows, as fields move between classes. No field means the size. */
static const struct layout_row {
	const char *type, *field;
	uint16_t member;
	uint8_t since, until; /* the versions that must have the member; 0 is no bound */
} rows[] = {
#define AT(member) offsetof(struct tacho_jvm_layout, member)
	{ "Abstract_VM_Version", "_vm_major_version", AT(statics.version), 0, 0 },
	{ "CodeCache", "_heaps", AT(statics.heaps), 0, 0 },
	{ "StubRoutines", "_call_stub_return_address", AT(statics.call_stub_return), 0, 0 },
	{ "PerfMemory", "_prologue", AT(statics.counters), OPTIONAL, 0 },
	{ "GenericGrowableArray", "_len", AT(array.length), 0, 0 },
	{ "GrowableArrayBase", "_len", AT(array.length), 0, 0 },
	{ "GrowableArray<int>", "_data", AT(array.data), 0, 0 },
	{ "CodeHeap", "_memory", AT(heap.memory), 0, 0 },
	{ "CodeHeap", "_segmap", AT(heap.segment_map), 0, 0 },
	{ "CodeHeap", "_log2_segment_size", AT(heap.segment_shift), 0, 0 },
	{ "VirtualSpace", "_low_boundary", AT(heap.low), 0, 0 },
	{ "VirtualSpace", "_high_boundary", AT(heap.high), 0, 0 },
	{ "HeapBlock", "", AT(block.size), 0, 0 },
	{ "HeapBlock::Header", "_used", AT(block.used), 0, 0 },
	{ "CodeBlob", "_name", AT(blob.name), 0, 0 },
	{ "CodeBlob", "_size", AT(blob.length), 0, 0 },
	{ "CodeBlob", "_frame_size", AT(blob.frame_words), 0, 0 },
	{ "CodeBlob", "_frame_complete_offset", AT(blob.frame_complete), 0, 0 },
	{ "CodeBlob", "_oop_maps", AT(blob.oop_maps), 0, 0 },
	{ "CodeBlob", "_code_begin", AT(blob.code), 0, 0 },
	{ "CodeBlob", "_code_offset", AT(blob.code), 0, 0 },
	{ "CodeBlob", "_data_offset", AT(blob.data), 0, 0 },
	{ "CodeBlob", "_mutable_data", AT(blob.mutable_data), 25, 0 },
	{ "CodeBlob", "_mutable_data_size", AT(blob.mutable_size), 25, 0 },
	{ "CodeBlob", "_relocation_size", AT(blob.relocation_size), 25, 0 },
	{ "nmethod", "", AT(nmethod.size), 0, 0 },
	{ "CompiledMethod", "_method", AT(nmethod.method), 0, 0 },
	{ "nmethod", "_method", AT(nmethod.method), 0, 0 },
	{ "nmethod", "_compile_id", AT(nmethod.compile_id), 0, 0 },
	{ "CompiledMethod", "_deopt_handler_begin", AT(nmethod.deopt_handler), 0, 0 },
	{ "nmethod", "_deopt_handler_offset", AT(nmethod.deopt_handler), 0, 0 },
	{ "CompiledMethod", "_deopt_mh_handler_begin", AT(nmethod.deopt_mh_handler), 0, 0 },
	{ "nmethod", "_deopt_mh_handler_offset", AT(nmethod.deopt_mh_handler), 0, 0 },
	{ "nmethod", "_orig_pc_offset", AT(nmethod.original_pc), 0, 0 },
	{ "nmethod", "_metadata_offset", AT(nmethod.metadata), 0, 24 },
	{ "CompiledMethod", "_scopes_data_begin", AT(nmethod.scopes), 0, 0 },
	{ "nmethod", "_scopes_data_offset", AT(nmethod.scopes), 0, 0 },
	{ "nmethod", "_scopes_pcs_offset", AT(nmethod.pcs), 0, 0 },
	{ "nmethod", "_dependencies_offset", AT(nmethod.dependencies), 0, 22 },
	{ "nmethod", "_immutable_data", AT(nmethod.immutable_data), 23, 0 },
	{ "nmethod", "_immutable_data_size", AT(nmethod.immutable_size), 23, 0 },
	{ "Method", "_constMethod", AT(method.const_method), 0, 0 },
	{ "ConstMethod", "", AT(const_method.size), 0, 0 },
	{ "ConstMethod", "_constants", AT(const_method.pool), 0, 0 },
	{ "ConstMethod", "_constMethod_size", AT(const_method.words), 0, 0 },
	{ "ConstMethod", "_flags", AT(const_method.flags), 0, 0 },
	{ "ConstMethod", "_flags._flags", AT(const_method.flags), 0, 0 },
	{ "ConstMethod", "_code_size", AT(const_method.code_size), 0, 0 },
	{ "ConstMethod", "_name_index", AT(const_method.name), 0, 0 },
	{ "ConstantPool", "", AT(pool.size), 0, 0 },
	{ "ConstantPool", "_pool_holder", AT(pool.holder), 0, 0 },
	{ "ConstantPool", "_length", AT(pool.length), 0, 0 },
	{ "ConstantPool", "_source_file_name_index", AT(pool.source), 17, 0 },
	{ "InstanceKlass", "_source_file_name_index", AT(klass.source), 0, 11 },
	{ "Klass", "_name", AT(klass.name), 0, 0 },
	{ "Symbol", "_length", AT(symbol.length), 0, 0 },
	{ "Symbol", "_body", AT(symbol.body), 0, 0 },
};

/* The tables have thousands of small strings, on few pages. */
struct table_reader {
	const struct tacho_runtime_target *target;
	struct tacho_jvm_layout *layout;
	bool found[sizeof(struct tacho_jvm_layout) / sizeof(uint64_t)];
	struct {
		uint64_t start;
		size_t size;
		char bytes[PAGE_BYTES + MAX_STRIDE + sizeof(uint64_t)];
	} pages[PAGES];
};

/* Up to MAX_STRIDE bytes; zeros where they cannot be read. */
static void copy_bytes(struct table_reader *reader, uint64_t address, void *out, size_t size)
{
	const size_t at = address % PAGE_BYTES;
	__typeof__(&reader->pages[0]) page = &reader->pages[address / PAGE_BYTES % PAGES];

	if (page->start != address - at) {
		page->start = address - at;
		page->size = reader->target->read(reader->target, page->start, page->bytes,
						  sizeof(page->bytes));
	}
	memset(out, 0, size);
	if (at < page->size)
		memcpy(out, page->bytes + at, TACHO_MIN(size, page->size - at));
}

static uint64_t word_at(struct table_reader *reader, uint64_t address)
{
	uint64_t word;

	copy_bytes(reader, address, &word, sizeof(word));
	return word;
}

static uint64_t exported(struct table_reader *reader, const char *table, const char *suffix)
{
	char name[64];

	snprintf(name, sizeof(name), "gHotSpotVM%s%s", table, suffix);
	return word_at(reader, reader->target->symbol(reader->target, name, NULL));
}

static void keep(struct table_reader *reader, const char *type, const char *field, uint64_t value,
		 uint64_t address)
{
	for (const struct layout_row *row = rows; row < rows + TACHO_COUNT(rows); row++) {
		const bool is_static = row->member < AT(array);

		if (strcmp(row->type, type) != 0 || strcmp(row->field, field) != 0 ||
		    (is_static ? !address : value > TACHO_JVM_MAX_STRUCT - sizeof(uint64_t)))
			continue;
		memcpy((char *)reader->layout + row->member, is_static ? &address : &value,
		       sizeof(value));
		reader->found[row->member / sizeof(uint64_t)] = true;
	}
}

static void read_table(struct table_reader *reader, const char *table, bool has_fields)
{
	const uint64_t stride = exported(reader, table, "EntryArrayStride"),
		       type_at = exported(reader, table, "EntryTypeNameOffset"),
		       value_at = exported(reader, table,
					   has_fields ? "EntryOffsetOffset" : "EntrySizeOffset"),
		       field_at = exported(reader, "Struct", "EntryFieldNameOffset"),
		       address_at = exported(reader, "Struct", "EntryAddressOffset");
	uint64_t entry = exported(reader, table, "s");

	for (size_t i = 0; stride && stride <= MAX_STRIDE && i < MAX_ENTRIES;
	     i++, entry += stride) {
		char type[MAX_NAME + 1] = "", field[MAX_NAME + 1] = "";

		copy_bytes(reader, word_at(reader, entry + type_at), type, MAX_NAME);
		if (!*type)
			break;
		if (has_fields)
			copy_bytes(reader, word_at(reader, entry + field_at), field, MAX_NAME);
		keep(reader, type, field, word_at(reader, entry + value_at),
		     has_fields ? word_at(reader, entry + address_at) : 0);
	}
}

/* *out_missing is a row that the version should have and does not, or NULL. */
static struct tacho_error *read_tables(const struct tacho_runtime_target *target,
				       struct tacho_jvm_layout *out,
				       const struct layout_row **out_missing)
{
	TACHO_AUTOFREE struct table_reader *reader = calloc(1, sizeof(*reader));

	*out = (struct tacho_jvm_layout){ 0 };
	*out_missing = NULL;
	if (!reader)
		return tacho_error_no_memory();
	reader->target = target;
	reader->layout = out;
	read_table(reader, "Struct", true);
	read_table(reader, "Type", false);
	out->version = (uint32_t)word_at(reader, out->statics.version);
	for (const struct layout_row *row = rows; row < rows + TACHO_COUNT(rows); row++)
		if (!reader->found[row->member / sizeof(uint64_t)] && out->version >= row->since &&
		    (!row->until || out->version <= row->until))
			*out_missing = row;
	return NULL;
}

static bool is_running(const struct tacho_runtime_target *target,
		       const struct tacho_jvm_layout *layout)
{
	return tacho_runtime_read_word(target, layout->statics.call_stub_return) != 0;
}

struct tacho_error *tacho_jvm_layout_read(const struct tacho_runtime_target *target,
					  struct tacho_jvm_layout *out)
{
	const struct layout_row *missing;

	TACHO_TRY(read_tables(target, out, &missing));
	if (!missing && out->version >= TACHO_JVM_OLDEST && out->version <= TACHO_JVM_NEWEST)
		return NULL;
	/* Constructors fill in the tables, so only those of a running VM are surely complete. */
	if (!is_running(target, out)) {
		out->version = 0;
		return NULL;
	}
	TACHO_TRY(read_tables(target, out, &missing));
	if (!is_running(target, out)) {
		out->version = 0;
		return NULL;
	}
	/* Up to JDK 8, the VM had a version of its own, which ended at 25. */
	if (!out->statics.heaps)
		return tacho_error_new(TACHO_ERR_UNSUPPORTED, TACHO_JVM_REMEDY,
				       "JDK 8 and older are not supported (only %d to %d)",
				       TACHO_JVM_OLDEST, TACHO_JVM_NEWEST);
	if (out->version < TACHO_JVM_OLDEST || out->version > TACHO_JVM_NEWEST)
		return tacho_error_new(TACHO_ERR_UNSUPPORTED, TACHO_JVM_REMEDY,
				       "JDK %u is not supported (only %d to %d)",
				       (unsigned)out->version, TACHO_JVM_OLDEST, TACHO_JVM_NEWEST);
	return missing ? tacho_error_new(TACHO_ERR_UNSUPPORTED, TACHO_JVM_REMEDY,
					 "this build of JDK %u does not describe %s::%s",
					 (unsigned)out->version, missing->type, missing->field)
		       : NULL;
}
