#include "runtime/hotspot/vm.h"

#include "base/clock.h"

#define MAX_COPY_BYTES (4 << 20)
#define HARD_LIMIT_BYTES (96 << 20)

/*
 * What is on a stack cannot be freed, and reusing it takes a collection and then a compilation or
 * the loading of a class. So what samples see without a longer gap than this stays the same.
 */
#define MIN_REUSE_NS (5 * TACHO_NS_PER_MS / 2)
#define MAX_UNCHECKED_NS (100 * TACHO_NS_PER_MS)
/* No counter shows that the methods of a class that was redefined have been freed. */
#define MAX_UNCHECKED_LOADED_NS TACHO_NS_PER_S
/* What is read within this time of a sample is taken to be the sample's. */
#define PROMPT_NS (100 * TACHO_NS_PER_MS)

void tacho_jvm_clear(struct tacho_jvm *vm)
{
	struct tacho_table *const caches[] = { &vm->classes, &vm->methods, &vm->blobs, &vm->sites };

	for (size_t i = 0; i < TACHO_COUNT(caches); i++) {
		tacho_table_fini(caches[i]);
		*caches[i] = TACHO_TABLE(uint64_t, struct tacho_jvm_cache_entry);
	}
	tacho_arena_fini(&vm->arena);
	vm->stubs = NULL;
	vm->newest_stub = vm->cached_bytes = 0;
}

void *tacho_jvm_alloc(struct tacho_jvm *vm, size_t count, size_t size)
{
	if (vm->cached_bytes > HARD_LIMIT_BYTES)
		return NULL;
	vm->cached_bytes += count * size;
	return tacho_arena_alloc(&vm->arena, TACHO_MAX(count, 1), size);
}

const void *tacho_jvm_copy(struct tacho_jvm *vm, uint64_t runtime_addr, uint64_t size)
{
	void *copy = size <= MAX_COPY_BYTES ? tacho_jvm_alloc(vm, size, 1) : NULL;

	return copy && (!size || tacho_runtime_read(vm->target, runtime_addr, copy, size)) ? copy
											   : NULL;
}

void *tacho_jvm_cached(const struct tacho_table *cache, uint64_t key)
{
	const struct tacho_jvm_cache_entry *entry = tacho_table_find(cache, &key);

	return entry ? entry->object : NULL;
}

void *tacho_jvm_cache(struct tacho_table *cache, uint64_t key, void *object)
{
	struct tacho_jvm_cache_entry *entry = object ? tacho_table_get(cache, &key) : NULL;

	if (entry)
		entry->object = object;
	return object;
}

bool tacho_jvm_read_string(const struct tacho_jvm *vm, uint64_t runtime_addr, char *out,
			   size_t size)
{
	out[vm->target->read(vm->target, runtime_addr, out, size - 1)] = '\0';
	for (const char *at = out; *at; at++)
		if (*at < ' ' || *at > '~')
			return false;
	return *out;
}

bool tacho_jvm_read_struct(const struct tacho_jvm *vm, uint64_t runtime_addr, uint64_t size,
			   struct tacho_jvm_struct *out)
{
	*out = (struct tacho_jvm_struct){ 0 };
	return tacho_runtime_read(vm->target, runtime_addr, out, TACHO_MIN(size, sizeof(*out)));
}

uint32_t tacho_jvm_number(const struct tacho_jvm *vm, struct tacho_cursor *stream)
{
	const uint32_t excluded = vm->layout.version >= 20; /* no byte is zero any more */
	uint32_t sum = 0;

	for (unsigned i = 0; i < 5; i++) {
		const uint32_t byte = tacho_cursor_u8(stream);

		sum += (byte - excluded) << 6 * i;
		if (byte < 192)
			break;
	}
	return sum;
}

bool tacho_jvm_is_current(const struct tacho_jvm *vm, struct tacho_jvm_lifetime *lifetime)
{
	if (vm->sample_ns > lifetime->checked_ns &&
	    (vm->sample_ns > lifetime->seen_ns + MIN_REUSE_NS ||
	     vm->sample_ns > lifetime->checked_ns + MAX_UNCHECKED_NS))
		return false;
	lifetime->seen_ns = TACHO_MAX(lifetime->seen_ns, vm->sample_ns);
	return true;
}

/* The VM counts a class before it frees it. False if that count is unknown. */
static bool watch_unloads(struct tacho_jvm *vm)
{
	uint64_t count;

	if (vm->sample_ns <= vm->unloads_read_ns)
		return true;

	const uint64_t before_ns = tacho_clock_ns();

	if (!vm->unloads_counter ||
	    !tacho_runtime_read(vm->target, vm->unloads_counter, &count, sizeof(count)))
		return false;
	if (count != vm->unloads || !vm->unloaded_ns)
		vm->unloaded_ns = tacho_clock_ns();
	vm->unloads = count;
	vm->unloads_read_ns = before_ns;
	return true;
}

bool tacho_jvm_is_still_loaded(struct tacho_jvm *vm, struct tacho_jvm_lifetime *lifetime)
{
	if (!watch_unloads(vm))
		return tacho_jvm_is_current(vm, lifetime);
	return vm->sample_ns <= lifetime->checked_ns ||
	       (lifetime->seen_ns > vm->unloaded_ns &&
		vm->sample_ns < lifetime->checked_ns + MAX_UNCHECKED_LOADED_NS);
}

void tacho_jvm_confirm(const struct tacho_jvm *vm, struct tacho_jvm_lifetime *lifetime)
{
	lifetime->seen_ns = vm->sample_ns;
	lifetime->checked_ns = tacho_clock_ns();
}

struct tacho_jvm_lifetime tacho_jvm_begin(const struct tacho_jvm *vm, bool replaces)
{
	const uint64_t now_ns = tacho_clock_ns();

	return (struct tacho_jvm_lifetime){ replaces ? now_ns - PROMPT_NS : 0, now_ns,
					    vm->sample_ns };
}
