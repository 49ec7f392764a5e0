/* One JVM: reading its structures, and the memory and lifetime of what is cached from them. */
#ifndef TACHO_RUNTIME_HOTSPOT_VM_H
#define TACHO_RUNTIME_HOTSPOT_VM_H

#include "runtime/hotspot/layout.h"

#define TACHO_JVM_MAX_HEAPS 8

struct tacho_jvm_heap {
	uint64_t start, end, segment_map;
	unsigned segment_shift;
};

struct tacho_jvm_cache_entry {
	uint64_t key;
	void *object;
};

struct tacho_jvm {
	const struct tacho_runtime_target *target;
	struct tacho_jvm_layout layout;
	uint64_t sample_ns; /* the time of the sample that is being read */

	/* These are known once the VM has started. */
	struct tacho_jvm_heap heaps[TACHO_JVM_MAX_HEAPS];
	size_t heap_count;
	uint64_t call_stub_return;
	uint64_t stub_list; /* the address of StubCodeDesc::_list; 0 if the library is stripped */
	uint64_t unloads_counter; /* the address of the count of unloaded classes; may be 0 */

	uint64_t unloads, unloads_read_ns; /* that count, as it was last read */
	uint64_t unloaded_ns;		   /* no class has been unloaded since */

	/* The caches map an address to an object in the arena, and are emptied together. */
	struct tacho_table classes, methods, blobs, sites;
	const struct tacho_jvm_stub *stubs;
	uint64_t newest_stub; /* the descriptor that `stubs` has been read up to */
	struct tacho_arena arena;
	size_t cached_bytes;
};

/** Empty the caches. Do this first, too. */
void tacho_jvm_clear(struct tacho_jvm *vm);

/** Zeroed memory that lasts until the caches are emptied; NULL if there is none. */
void *tacho_jvm_alloc(struct tacho_jvm *vm, size_t count, size_t size);
/** A copy of the VM's memory that lasts as long; NULL if it is too large or cannot be read. */
const void *tacho_jvm_copy(struct tacho_jvm *vm, uint64_t runtime_addr, uint64_t size);

void *tacho_jvm_cached(const struct tacho_table *cache, uint64_t key);
/** Returns `object`. */
void *tacho_jvm_cache(struct tacho_table *cache, uint64_t key, void *object);

/** A string of the VM's own, truncated to fit; false if it is not readable text. */
bool tacho_jvm_read_string(const struct tacho_jvm *vm, uint64_t runtime_addr, char *out,
			   size_t size);

/** A copy of a structure, in which any offset of the layout may be read. */
struct tacho_jvm_struct {
	unsigned char bytes[TACHO_JVM_MAX_STRUCT];
};

bool tacho_jvm_read_struct(const struct tacho_jvm *vm, uint64_t runtime_addr, uint64_t size,
			   struct tacho_jvm_struct *out);

#define TACHO_JVM_FIELD(bits)                                                                      \
	static inline uint##bits##_t tacho_jvm_u##bits(const struct tacho_jvm_struct *copy,        \
						       uint64_t offset)                            \
	{                                                                                          \
		uint##bits##_t value;                                                              \
                                                                                                   \
		memcpy(&value, copy->bytes + offset, sizeof(value));                               \
		return value;                                                                      \
	}
TACHO_JVM_FIELD(16)
TACHO_JVM_FIELD(32)
TACHO_JVM_FIELD(64)

/** The next number of a compressed stream, in the coding called UNSIGNED5. */
uint32_t tacho_jvm_number(const struct tacho_jvm *vm, struct tacho_cursor *stream);

/** When a cached object is known to have been at its address, which the VM may reuse. */
struct tacho_jvm_lifetime {
	uint64_t since_ns; /* it may have been another before; 0 if none is known */
	uint64_t checked_ns, seen_ns;
};

/** Whether the object is the sample's, with no need to read it again. */
bool tacho_jvm_is_current(const struct tacho_jvm *vm, struct tacho_jvm_lifetime *lifetime);
/** Likewise for a class or a method, which mostly lasts until a class is unloaded. */
bool tacho_jvm_is_still_loaded(struct tacho_jvm *vm, struct tacho_jvm_lifetime *lifetime);
/** Say that it has been read, and is there. */
void tacho_jvm_confirm(const struct tacho_jvm *vm, struct tacho_jvm_lifetime *lifetime);
/** The lifetime of an object that has just been read, perhaps in the place of another. */
struct tacho_jvm_lifetime tacho_jvm_begin(const struct tacho_jvm *vm, bool replaces);

/** Whether the sample is so old that it may be of the object that was there before. */
static inline bool tacho_jvm_is_in_doubt(const struct tacho_jvm *vm,
					 const struct tacho_jvm_lifetime *lifetime)
{
	return vm->sample_ns < lifetime->since_ns;
}

#endif
