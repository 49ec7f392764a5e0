#include "fake_jvm.h"

#include "base/clock.h"
#include "binary/image.h"
#include "runtime/readers.h"

#define BASE UINT64_C(0x10000000)
#define AT(member) (BASE + offsetof(struct fake_jvm, member))
#define IN(type, member) offsetof(struct fake_##type, member)
#define SEGMENT_SHIFT 7
#define CALL_END 14 /* in the compiled method's code */

static_assert(sizeof(struct fake_block) == 2 << SEGMENT_SHIFT, "a block is two segments");

struct fake_row {
	const char *type, *field;
	uint64_t value;
};

static const struct fake_row structs[] = {
	{ "Abstract_VM_Version", "_vm_major_version", AT(version) },
	{ "CodeCache", "_heaps", AT(heaps) },
	{ "StubRoutines", "_call_stub_return_address", AT(call_stub_return) },
	{ "PerfMemory", "_prologue", AT(counters) },
	{ "GrowableArrayBase", "_len", IN(array, length) },
	{ "GrowableArray<int>", "_data", IN(array, data) },
	{ "CodeHeap", "_memory", IN(heap, memory) },
	{ "CodeHeap", "_segmap", IN(heap, map) },
	{ "CodeHeap", "_log2_segment_size", IN(heap, shift) },
	{ "VirtualSpace", "_low_boundary", IN(space, low) },
	{ "VirtualSpace", "_high_boundary", IN(space, high) },
	{ "HeapBlock::Header", "_used", IN(block, used) },
	{ "CodeBlob", "_name", IN(blob, name) },
	{ "CodeBlob", "_size", IN(blob, size) },
	{ "CodeBlob", "_frame_size", IN(blob, frame_words) },
	{ "CodeBlob", "_frame_complete_offset", IN(blob, frame_complete) },
	{ "CodeBlob", "_oop_maps", IN(blob, oop_maps) },
	{ "CodeBlob", "_code_begin", IN(blob, code) },
	{ "CodeBlob", "_data_offset", IN(blob, data) },
	{ "CodeBlob", "_mutable_data", IN(blob, mutable_data) },
	{ "CodeBlob", "_mutable_data_size", IN(blob, mutable_size) },
	{ "CodeBlob", "_relocation_size", IN(blob, relocation_size) },
	{ "nmethod", "_method", IN(blob, method) },
	{ "nmethod", "_compile_id", IN(blob, compile_id) },
	{ "nmethod", "_deopt_handler_offset", IN(blob, deopt) },
	{ "nmethod", "_deopt_mh_handler_offset", IN(blob, deopt) },
	{ "nmethod", "_orig_pc_offset", IN(blob, original_pc) },
	{ "nmethod", "_metadata_offset", IN(blob, metadata) },
	{ "nmethod", "_scopes_data_offset", IN(blob, scopes) },
	{ "nmethod", "_scopes_pcs_offset", IN(blob, pcs) },
	{ "nmethod", "_dependencies_offset", IN(blob, dependencies) },
	{ "nmethod", "_immutable_data", IN(blob, immutable_data) },
	{ "nmethod", "_immutable_data_size", IN(blob, immutable_size) },
	{ "Method", "_constMethod", IN(method, const_method) },
	{ "ConstMethod", "_constants", IN(const_method, pool) },
	{ "ConstMethod", "_constMethod_size", IN(const_method, words) },
	{ "ConstMethod", "_flags", IN(const_method, flags) },
	{ "ConstMethod", "_code_size", IN(const_method, code_size) },
	{ "ConstMethod", "_name_index", IN(const_method, name) },
	{ "ConstantPool", "_pool_holder", IN(pool, holder) },
	{ "ConstantPool", "_length", IN(pool, length) },
	{ "ConstantPool", "_source_file_name_index", IN(pool, source) },
	{ "Klass", "_name", 0 },
	{ "Symbol", "_length", IN(symbol, length) },
	{ "Symbol", "_body", IN(symbol, body) },
}, types[] = {
	{ "HeapBlock", "", IN(block, blob) },
	{ "nmethod", "", sizeof(struct fake_blob) },
	{ "ConstMethod", "", sizeof(struct fake_const_method) },
	{ "ConstantPool", "", sizeof(struct fake_pool) },
};

static const struct {
	const char *name;
	uint64_t value;
} exports[] = {
	{ "gHotSpotVMStructs", AT(structs) },
	{ "gHotSpotVMStructEntryArrayStride", sizeof(struct fake_entry) },
	{ "gHotSpotVMStructEntryTypeNameOffset", IN(entry, type) },
	{ "gHotSpotVMStructEntryFieldNameOffset", IN(entry, field) },
	{ "gHotSpotVMStructEntryOffsetOffset", IN(entry, value) },
	{ "gHotSpotVMStructEntryAddressOffset", IN(entry, value) },
	{ "gHotSpotVMTypes", AT(types) },
	{ "gHotSpotVMTypeEntryArrayStride", sizeof(struct fake_entry) },
	{ "gHotSpotVMTypeEntryTypeNameOffset", IN(entry, type) },
	{ "gHotSpotVMTypeEntrySizeOffset", IN(entry, value) },
};

static uint64_t address_of(const struct fake_jvm *jvm, const void *member)
{
	return BASE + (uint64_t)((const char *)member - (const char *)jvm);
}

static char *add_table(struct fake_jvm *jvm, struct fake_entry *entries,
		       const struct fake_row *rows, size_t count, char *text)
{
	for (size_t i = 0; i < count; i++) {
		char *field = stpcpy(text, rows[i].type) + 1;

		entries[i] = (struct fake_entry){ address_of(jvm, text), address_of(jvm, field),
						  rows[i].value };
		text = stpcpy(field, rows[i].field) + 1;
	}
	return text;
}

static void add_class(struct fake_jvm *jvm)
{
	static const char *const names[] = { "pkg/Main", "Main.java", "inlined", "compiled",
					     "interpreted" };

	jvm->class_name = AT(symbols);
	jvm->pool.header = (struct fake_pool){ AT(class_name), TACHO_COUNT(names), 1 };
	for (size_t i = 0; i < TACHO_COUNT(names); i++) {
		jvm->symbols[i].length = (uint16_t)strlen(names[i]);
		memcpy(jvm->symbols[i].body, names[i], strlen(names[i]));
		jvm->pool.slots[i] = address_of(jvm, &jvm->symbols[i]);
	}
	/* Their lines start at 10, 20 and 30, and go up by one with every other bytecode. */
	for (uint8_t i = 0; i < (uint8_t)TACHO_COUNT(jvm->methods); i++) {
		const uint8_t zero = jvm->version >= 20, step = 2 << 3 | 1;

		jvm->methods[i] = (struct fake_method){
			address_of(jvm, &jvm->methods[i].header),
			{ AT(pool), sizeof(struct fake_method) / 8 - 1, 1, 8, i + 2 },
			.lines = { 0xff, zero, (uint8_t)(zero + 20 * (i + 1)), step, step },
		};
	}
}

static void add_blob(struct fake_jvm *jvm, size_t index, const char *name)
{
	/* push rbp; sub rsp, 16; nop; nop; nop; nop; call; add rsp, 16; pop rbp; ret */
	static const char code[] = "\x55\x48\x83\xec\x10\x90\x90\x90\x90\xe8\0\0\0\0"
				   "\x48\x83\xc4\x10\x5d\xc3";
	/* The caller's scope, the method and the bytecode, both from 1. */
	static const uint8_t scopes[] = { 0, 0, 1, 3, 1, 2, 5 };
	struct fake_block *block = &jvm->blocks[index];
	const uint64_t start = address_of(jvm, &block->blob);
	const uint32_t skipped = IN(block, blob);
	const bool has_offsets = jvm->version >= 23;

	*block = (struct fake_block){
		.used = 1,
		.blob = { .name = address_of(jvm, block->name),
			  .oop_maps = address_of(jvm, &block->oop_maps),
			  .code = IN(block, code) - skipped + (has_offsets ? 0 : start),
			  .data = IN(block, metadata) - skipped,
			  .size = IN(block, old_scopes) - skipped,
			  .frame_words = 4,
			  .frame_complete = 5,
			  .method = AT(methods[1]),
			  .metadata = has_offsets ? 0 : IN(block, metadata) - skipped,
			  .mutable_data = address_of(jvm, block->metadata),
			  .mutable_size = sizeof(block->metadata),
			  .scopes = has_offsets ? IN(block, new_scopes) - skipped
						: address_of(jvm, block->old_scopes),
			  .pcs = IN(block, descs) - skipped,
			  .dependencies = IN(block, new_scopes) - skipped,
			  .immutable_data = start,
			  .immutable_size = IN(block, oop_maps) - skipped },
		.metadata = { AT(methods[1]), AT(methods[0]) },
		.descs = { { -1, 0, 0, 0 }, { CALL_END, 4, 0, 0 } },
		.oop_maps = 1,
	};
	memcpy(block->code, code, sizeof(code));
	memcpy(block->name, name, strlen(name));
	for (size_t i = 0; i < sizeof(scopes); i++)
		block->old_scopes[i] = block->new_scopes[i] = scopes[i] + (jvm->version >= 20);
	jvm->segments[2 * index + 1] = 1;
}

static void add_sample(struct fake_jvm *jvm)
{
	const struct tacho_arch *cpu = tacho_arch_find("x86_64");
	uint64_t *interpreted = &jvm->stack[14];

	jvm->registers[TACHO_CFI_PC] = AT(blocks[FAKE_COMPILED].code[6]);
	jvm->registers[cpu->sp] = AT(stack);
	jvm->stack[2] = address_of(jvm, interpreted);
	jvm->stack[3] = AT(blocks[FAKE_INTERPRETER].code[CALL_END]);
	interpreted[-8] = AT(methods[2].bytecodes[2]);
	interpreted[-3] = AT(methods[2]);
	interpreted[-1] = address_of(jvm, interpreted + 2);
	interpreted[1] = jvm->call_stub_return;
	interpreted[5] = BASE + 1;
}

void fake_jvm_init(struct fake_jvm *jvm, unsigned version)
{
	static const char *const blobs[FAKE_BLOBS] = { "nmethod",	"Interpreter",
						       "StubRoutines",	"I2C/C2I adapters",
						       "SafepointBlob", "native nmethod" };

	memset(jvm, 0, sizeof(*jvm));
	jvm->version = version;
	jvm->heaps = AT(array);
	jvm->call_stub_return = AT(blocks[FAKE_CALL_STUB].code[CALL_END]);
	jvm->counters = AT(unloads);
	jvm->unloads = (__typeof__(jvm->unloads)){
		{ [1] = 2 << 8, [6] = 32 }, { 56, 20, 0, 'J', 48 }, "java.cls.unloadedClasses", 0
	};
	jvm->array = (struct fake_array){ 1, AT(array.first), AT(heap) };
	jvm->heap = (struct fake_heap){ { AT(blocks), AT(segments) },
					{ AT(segments), 0 },
					SEGMENT_SHIFT };
	for (size_t i = 0; i < TACHO_COUNT(exports); i++)
		jvm->exports[i] = exports[i].value;
	add_table(jvm, jvm->types, types, TACHO_COUNT(types),
		  add_table(jvm, jvm->structs, structs, TACHO_COUNT(structs), jvm->strings));
	add_class(jvm);
	for (size_t i = 0; i < FAKE_BLOBS; i++)
		add_blob(jvm, i, blobs[i]);
	add_sample(jvm);
}

static size_t read_memory(const struct tacho_runtime_target *target, uint64_t runtime_addr,
			  void *out, size_t size)
{
	const struct fake_jvm *jvm = ((const struct fake_process *)target)->jvm;
	const uint64_t offset = runtime_addr - BASE;

	if (offset >= sizeof(*jvm))
		return 0;
	size = TACHO_MIN(size, sizeof(*jvm) - offset);
	memcpy(out, (const char *)jvm + offset, size);
	return size;
}

static uint64_t find_symbol(const struct tacho_runtime_target *target, const char *name,
			    uint64_t *out_size)
{
	(void)target;
	if (out_size)
		*out_size = sizeof(uint64_t);
	for (size_t i = 0; i < TACHO_COUNT(exports); i++)
		if (strcmp(name, exports[i].name) == 0)
			return AT(exports) + i * sizeof(uint64_t);
	return strstr(name, "StubCodeDesc") ? AT(stub_list) : 0;
}

void fake_process_init(struct fake_process *process, const struct fake_jvm *jvm, const char *arch)
{
	*process = (struct fake_process){ .target = { .arch = tacho_arch_find(arch),
						      .functions = &process->functions,
						      .read = read_memory,
						      .symbol = find_symbol },
					  .jvm = jvm,
					  .functions = TACHO_RUNTIME_FUNCTIONS };
}

void fake_process_fini(struct fake_process *process)
{
	tacho_runtime_functions_fini(&process->functions);
	tacho_vec_fini(&process->walk.frames);
}

void fake_process_walk(struct fake_process *process, void *reader)
{
	static const struct tacho_image image = { .spec.kind = TACHO_IMAGE_JIT };
	static const struct tacho_maps maps = { .map = { BASE, BASE + sizeof(struct fake_jvm), 0,
							 .image = &image } };
	const struct fake_jvm *jvm = process->jvm;
	struct tacho_runtime_walk *walk = &process->walk;

	walk->native = (struct tacho_walk){
		.frame = { process->target.arch,
			   { jvm->stack, sizeof(jvm->stack) },
			   AT(stack),
			   UINT64_MAX,
			   .values = { 0 } },
		.maps = &maps,
		.map = &maps.map,
		.interrupted = true,
	};
	memcpy(walk->native.frame.values, jvm->registers, sizeof(jvm->registers));
	walk->end = TACHO_STACK_GOES_ON;
	walk->frames.count = 0;
	walk->time_ns = tacho_clock_ns();
	do
		tacho_runtime_walk_add(walk, (struct tacho_mixed_frame){ 0 });
	while (!walk->failed && tacho_hotspot.step(reader, walk) && !walk->end);
}
