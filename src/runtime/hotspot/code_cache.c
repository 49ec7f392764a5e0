#include "runtime/hotspot/code_cache.h"

#include "runtime/hotspot/counters.h"

#define FREE_SEGMENT 0xff
#define MAX_HOPS 4096
#define MAX_FRAME_WORDS (1 << 17)
#define MAX_STUB_NAME 96
#define MAX_STUBS 1024

struct tacho_jvm_stub {
	const struct tacho_jvm_stub *next;
	struct tacho_jvm_span code;
	uint64_t name;
};

static bool read_heap(const struct tacho_jvm *vm, uint64_t address, struct tacho_jvm_heap *out)
{
	const struct tacho_runtime_target *target = vm->target;
	const __typeof__(vm->layout.heap) *heap = &vm->layout.heap;

	*out = (struct tacho_jvm_heap){
		tacho_runtime_read_word(target, address + heap->memory + heap->low),
		tacho_runtime_read_word(target, address + heap->memory + heap->high),
		tacho_runtime_read_word(target, address + heap->segment_map + heap->low),
		(uint32_t)tacho_runtime_read_word(target, address + heap->segment_shift),
	};
	return out->start && out->start < out->end && out->segment_shift < 16;
}

/* The VM makes its heaps, one by one, before the stub through which it calls Java. */
static void read_bounds(struct tacho_jvm *vm)
{
	const struct tacho_runtime_target *target = vm->target;
	const struct tacho_jvm_layout *layout = &vm->layout;

	vm->call_stub_return = tacho_runtime_read_word(target, layout->statics.call_stub_return);
	vm->heap_count = 0;
	if (vm->call_stub_return)
		vm->unloads_counter = tacho_jvm_counter_find(vm, "java.cls.unloadedClasses");

	const uint64_t array = tacho_runtime_read_word(target, layout->statics.heaps),
		       heaps = tacho_runtime_read_word(target, array + layout->array.data);
	const uint32_t count =
		(uint32_t)tacho_runtime_read_word(target, array + layout->array.length);

	for (size_t i = 0; i < TACHO_MIN(count, TACHO_JVM_MAX_HEAPS); i++)
		vm->heap_count +=
			read_heap(vm, tacho_runtime_read_word(target, heaps + i * sizeof(uint64_t)),
				  &vm->heaps[vm->heap_count]);
}

static const struct tacho_jvm_heap *heap_of(const struct tacho_jvm *vm, uint64_t pc)
{
	for (const struct tacho_jvm_heap *heap = vm->heaps; heap < vm->heaps + vm->heap_count;
	     heap++)
		if (pc >= heap->start && pc < heap->end)
			return heap;
	return NULL;
}

bool tacho_jvm_is_generated(struct tacho_jvm *vm, uint64_t pc)
{
	if (!vm->call_stub_return)
		read_bounds(vm);
	return heap_of(vm, pc);
}

/* Each byte of the segment map says how far to go back towards the block's start. 0 if none. */
static uint64_t find_block(const struct tacho_jvm *vm, uint64_t pc)
{
	const struct tacho_jvm_heap *heap = heap_of(vm, pc);
	uint8_t window[512];
	uint64_t first = 0;

	if (!heap)
		return 0;

	uint64_t segment = (pc - heap->start) >> heap->segment_shift;

	for (size_t hops = 0; hops < MAX_HOPS; hops++) {
		if (!hops || segment < first) {
			first = segment - TACHO_MIN(segment, sizeof(window) - 1);
			if (!tacho_runtime_read(vm->target, heap->segment_map + first, window,
						segment - first + 1))
				return 0;
		}

		const uint8_t back = window[segment - first];

		if (!back)
			return heap->start + (segment << heap->segment_shift);
		if (back == FREE_SEGMENT || back > segment)
			return 0;
		segment -= back;
	}
	return 0;
}

/* False if the block is free. A stub's header is shorter, but code follows it. */
static bool read_header(const struct tacho_jvm *vm, uint64_t block, struct tacho_jvm_struct *out)
{
	const uint64_t skipped = vm->layout.block.size;

	if (!block || !tacho_jvm_read_struct(vm, block, skipped + vm->layout.nmethod.size, out) ||
	    !out->bytes[vm->layout.block.used])
		return false;
	memmove(out->bytes, out->bytes + skipped, sizeof(out->bytes) - skipped);
	return true;
}

static uint64_t identity_of(const struct tacho_jvm *vm, const struct tacho_jvm_struct *header,
			    enum tacho_jvm_blob_kind kind)
{
	const uint64_t serial = kind <= TACHO_JVM_NATIVE_WRAPPER
					? tacho_jvm_u32(header, vm->layout.nmethod.compile_id)
					: 0;

	return tacho_hash_mix(tacho_jvm_u64(header, vm->layout.blob.name),
			      serial << 32 | tacho_jvm_u32(header, vm->layout.blob.data));
}

static enum tacho_jvm_blob_kind kind_of(const char *name)
{
	static const struct {
		const char *name;
		enum tacho_jvm_blob_kind kind;
	} kinds[] = {
		{ "nmethod", TACHO_JVM_COMPILED },
		{ "native nmethod", TACHO_JVM_NATIVE_WRAPPER },
		{ "Interpreter", TACHO_JVM_INTERPRETER },
		{ "I2C/C2I adapters", TACHO_JVM_ADAPTER },
		{ "MethodHandles adapters", TACHO_JVM_ADAPTER },
		{ "vtable chunks", TACHO_JVM_DISPATCH },
		{ "InlineCacheBuffer", TACHO_JVM_DISPATCH },
		{ "SafepointBlob", TACHO_JVM_SAFEPOINT },
	};

	for (size_t i = 0; i < TACHO_COUNT(kinds); i++)
		if (strcmp(name, kinds[i].name) == 0)
			return kinds[i].kind;
	return TACHO_JVM_STUB;
}

/* JDK 23 turned the pointers into a blob into offsets. */
static uint64_t place_in(const struct tacho_jvm *vm, const struct tacho_jvm_blob *blob,
			 const struct tacho_jvm_struct *header, uint64_t field)
{
	return vm->layout.version >= 23 ? blob->start + tacho_jvm_u32(header, field)
					: tacho_jvm_u64(header, field);
}

static void locate_debug_info(const struct tacho_jvm_layout *layout,
			      const struct tacho_jvm_struct *header, struct tacho_jvm_blob *blob)
{
	const uint32_t pcs = tacho_jvm_u32(header, layout->nmethod.pcs);

	if (layout->version < 23) {
		blob->metadata.start =
			blob->start + tacho_jvm_u32(header, layout->nmethod.metadata);
		blob->metadata.end = blob->scopes.start =
			tacho_jvm_u64(header, layout->nmethod.scopes);
		blob->scopes.end = blob->pcs.start = blob->start + pcs;
		blob->pcs.end = blob->start + tacho_jvm_u32(header, layout->nmethod.dependencies);
		return;
	}

	const uint64_t data = tacho_jvm_u64(header, layout->nmethod.immutable_data);

	blob->pcs.start = data + pcs;
	blob->pcs.end = blob->scopes.start = data + tacho_jvm_u32(header, layout->nmethod.scopes);
	blob->scopes.end = data + tacho_jvm_u32(header, layout->nmethod.immutable_size);
	if (layout->version < 25) {
		blob->metadata.start =
			blob->code.end + tacho_jvm_u16(header, layout->nmethod.metadata);
		blob->metadata.end = blob->start + tacho_jvm_u32(header, layout->blob.length);
		return;
	}

	const uint64_t mutable_data = tacho_jvm_u64(header, layout->blob.mutable_data);

	blob->metadata.start = mutable_data + tacho_jvm_u32(header, layout->blob.relocation_size);
	blob->metadata.end = mutable_data + tacho_jvm_u32(header, layout->blob.mutable_size);
}

static struct tacho_jvm_blob *parse_blob(struct tacho_jvm *vm, uint64_t start,
					 const struct tacho_jvm_struct *header)
{
	const struct tacho_jvm_layout *layout = &vm->layout;
	const uint32_t frame_words = tacho_jvm_u32(header, layout->blob.frame_words);
	const int32_t complete =
		layout->version >= 23 ? (int16_t)tacho_jvm_u16(header, layout->blob.frame_complete)
				      : (int32_t)tacho_jvm_u32(header, layout->blob.frame_complete);
	char name[MAX_STUB_NAME];
	struct tacho_jvm_blob *blob =
		tacho_jvm_read_string(vm, tacho_jvm_u64(header, layout->blob.name), name,
				      sizeof(name))
			? tacho_jvm_alloc(vm, 1, sizeof(*blob) + strlen(name) + 1)
			: NULL;

	if (!blob)
		return NULL;
	blob->start = start;
	blob->name = memcpy(blob + 1, name, strlen(name));
	blob->kind = kind_of(name);
	blob->identity = identity_of(vm, header, blob->kind);
	blob->code.start = place_in(vm, blob, header, layout->blob.code);
	blob->code.end = start + tacho_jvm_u32(header, layout->blob.data);
	blob->frame_complete = complete > 0 ? blob->code.start + (uint32_t)complete : 0;
	blob->frame_bytes = frame_words <= MAX_FRAME_WORDS ? frame_words * 8 : 0;
	if (blob->kind > TACHO_JVM_NATIVE_WRAPPER)
		return blob;
	blob->method = tacho_jvm_u64(header, layout->nmethod.method);
	if (blob->kind != TACHO_JVM_COMPILED)
		return blob;
	blob->deopt_handlers[0] = place_in(vm, blob, header, layout->nmethod.deopt_handler);
	blob->deopt_handlers[1] = place_in(vm, blob, header, layout->nmethod.deopt_mh_handler);
	blob->original_pc_offset = tacho_jvm_u32(header, layout->nmethod.original_pc);
	blob->oop_maps = tacho_jvm_u64(header, layout->blob.oop_maps);
	locate_debug_info(layout, header, blob);
	return blob;
}

/* The blob that is in a block now; NULL if none is. */
static struct tacho_jvm_blob *read_blob(struct tacho_jvm *vm, uint64_t block, bool replaces)
{
	struct tacho_jvm_blob *old = tacho_jvm_cached(&vm->blobs, block);
	struct tacho_jvm_struct header;

	if (old && !old->is_replaced && tacho_jvm_is_current(vm, &old->lifetime))
		return old;
	if (!read_header(vm, block, &header))
		return NULL;
	if (old && old->identity == identity_of(vm, &header, old->kind)) {
		tacho_jvm_confirm(vm, &old->lifetime);
		return old;
	}

	struct tacho_jvm_blob *blob = parse_blob(vm, block + vm->layout.block.size, &header);
	if (!blob)
		return NULL;
	if (old)
		old->is_replaced = true;
	blob->lifetime = tacho_jvm_begin(vm, replaces || old);
	blob->read_ns = blob->lifetime.checked_ns;
	return tacho_jvm_cache(&vm->blobs, block, blob);
}

static bool holds(const struct tacho_jvm_blob *blob, uint64_t pc)
{
	return blob && pc >= blob->code.start && pc <= blob->code.end;
}

static bool has_exited(const struct tacho_jvm *vm)
{
	return !tacho_runtime_read_word(vm->target, vm->layout.statics.call_stub_return);
}

/* The blob that was last seen to hold the address. */
static struct tacho_jvm_blob *search_cache(const struct tacho_jvm *vm, uint64_t pc)
{
	struct tacho_jvm_blob *latest = NULL;

	for (uint32_t i = 0; i < vm->blobs.count; i++) {
		const struct tacho_jvm_cache_entry *entry = tacho_table_at(&vm->blobs, i);
		struct tacho_jvm_blob *blob = entry->object;

		if (holds(blob, pc) && (!latest || blob->read_ns > latest->read_ns))
			latest = blob;
	}
	return latest;
}

struct tacho_jvm_blob *tacho_jvm_blob_at(struct tacho_jvm *vm, uint64_t pc,
					 struct tacho_jvm_blob *known)
{
	if (known && (known->kind == TACHO_JVM_INTERPRETER ||
		      (!known->is_replaced && tacho_jvm_is_current(vm, &known->lifetime))))
		return known;

	struct tacho_jvm_blob *blob =
		known ? read_blob(vm, known->start - vm->layout.block.size, true) : NULL;

	if (!holds(blob, pc))
		blob = read_blob(vm, find_block(vm, pc), known);
	if (holds(blob, pc))
		return blob;
	/* It has been freed since the sample, or the process has gone. */
	if (known)
		return known->is_replaced ? NULL : known;
	return has_exited(vm) ? search_cache(vm, pc) : NULL;
}

/* The blobs of StubRoutines hold many stubs, which only a list of descriptors tells apart. */
static const struct tacho_jvm_stub *find_stub(struct tacho_jvm *vm, uint64_t pc)
{
	const uint64_t newest = tacho_runtime_read_word(vm->target, vm->stub_list),
		       known = vm->newest_stub;
	struct {
		uint64_t next, group, name, start, end;
	} listed = { .next = newest };

	/* The end of the newest is not set until it has been generated. */
	for (size_t i = 0; i < MAX_STUBS && listed.next != known; i++) {
		const uint64_t address = listed.next;
		struct tacho_jvm_stub *stub;

		if (!tacho_runtime_read(vm->target, address, &listed, sizeof(listed)))
			break;
		if (!listed.end || !(stub = tacho_jvm_alloc(vm, 1, sizeof(*stub))))
			continue;
		*stub = (struct tacho_jvm_stub){ vm->stubs,
						 { listed.start, listed.end },
						 listed.name };
		vm->stubs = stub;
		if (vm->newest_stub == known)
			vm->newest_stub = address;
	}
	for (const struct tacho_jvm_stub *stub = vm->stubs; stub; stub = stub->next)
		if (pc >= stub->code.start && pc < stub->code.end)
			return stub;
	return NULL;
}

uint64_t tacho_jvm_stub_frame(struct tacho_jvm *vm, const struct tacho_jvm_blob *blob, uint64_t pc)
{
	const struct tacho_jvm_stub *stub =
		tacho_starts_with(blob->name, "StubRoutines") ? find_stub(vm, pc) : NULL;
	char name[MAX_STUB_NAME];

	return tacho_runtime_functions_add(
		vm->target->functions, TACHO_LANGUAGE_JAVA,
		stub && tacho_jvm_read_string(vm, stub->name, name, sizeof(name)) ? name
										  : blob->name,
		"", 0);
}
