/* An nmethod's debug information: which methods, inlined in which, a place in its code is in. */
#ifndef TACHO_RUNTIME_HOTSPOT_SCOPES_H
#define TACHO_RUNTIME_HOTSPOT_SCOPES_H

#include "runtime/hotspot/code_cache.h"

#define TACHO_JVM_MAX_INLINED 128

/** As the VM has it. */
struct tacho_jvm_pc_desc {
	int32_t pc_offset;
	uint32_t scope, objects, flags;
};

struct tacho_jvm_debug_info {
	const struct tacho_jvm_pc_desc *descs; /* in order of address */
	size_t desc_count, method_count;
	const uint64_t *methods;
	struct tacho_bytes scopes;
	/* It describes all the code, as with -XX:+DebugNonSafepoints, and not only safepoints. */
	bool is_dense;
};

/** Set blob->debug_info, which is empty if it cannot be read. */
void tacho_jvm_debug_info_load(struct tacho_jvm *vm, struct tacho_jvm_blob *blob);

/** The first descriptor at or after an address; NULL if there is none. */
const struct tacho_jvm_pc_desc *tacho_jvm_desc_from(const struct tacho_jvm_blob *blob, uint64_t pc);
/** The last at or before it, likewise. */
const struct tacho_jvm_pc_desc *tacho_jvm_desc_until(const struct tacho_jvm_blob *blob,
						     uint64_t pc);
/** The descriptor for exactly this address, or NULL. */
const struct tacho_jvm_pc_desc *tacho_jvm_desc_at(const struct tacho_jvm_blob *blob, uint64_t pc);

/** The frames at a descriptor, innermost first. Returns their number, which is never 0. */
size_t tacho_jvm_desc_frames(struct tacho_jvm *vm, const struct tacho_jvm_blob *blob,
			     const struct tacho_jvm_pc_desc *desc,
			     uint64_t out[TACHO_JVM_MAX_INLINED]);

#endif
