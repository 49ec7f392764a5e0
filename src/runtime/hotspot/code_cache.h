/* Finding the blob of generated code that holds an address. */
#ifndef TACHO_RUNTIME_HOTSPOT_CODE_CACHE_H
#define TACHO_RUNTIME_HOTSPOT_CODE_CACHE_H

#include "runtime/hotspot/vm.h"

enum tacho_jvm_blob_kind {
	TACHO_JVM_COMPILED,
	TACHO_JVM_NATIVE_WRAPPER, /* calls a native method, or is an intrinsic of the VM */
	TACHO_JVM_INTERPRETER,
	TACHO_JVM_ADAPTER,  /* moves arguments between interpreted and compiled code */
	TACHO_JVM_DISPATCH, /* finds the target of a call, and jumps to it */
	TACHO_JVM_SAFEPOINT,
	TACHO_JVM_STUB,
};

struct tacho_jvm_span {
	uint64_t start, end;
};

struct tacho_jvm_blob {
	enum tacho_jvm_blob_kind kind;
	const char *name;
	struct tacho_jvm_span code;
	uint64_t frame_complete; /* the address at which the prologue ends; 0 if unknown */
	uint32_t frame_bytes;	 /* with the return address; 0 if it varies */

	/* For an nmethod. */
	uint64_t method, deopt_handlers[2];
	uint32_t original_pc_offset; /* from sp, in a frame that has been deoptimised */
	struct tacho_jvm_span pcs, scopes, metadata;
	uint64_t oop_maps;
	const struct tacho_jvm_debug_info *debug_info; /* NULL until it is needed */

	uint64_t start, identity, read_ns;
	struct tacho_jvm_lifetime lifetime;
	bool is_replaced;
};

/** Whether the address is in the code cache. False until the VM has started. */
bool tacho_jvm_is_generated(struct tacho_jvm *vm, uint64_t pc);

/** `known`, if not NULL, is the blob that last held the address. NULL if none does. */
struct tacho_jvm_blob *tacho_jvm_blob_at(struct tacho_jvm *vm, uint64_t pc,
					 struct tacho_jvm_blob *known);

/** The pseudo-address for the stub at an address of a blob. */
uint64_t tacho_jvm_stub_frame(struct tacho_jvm *vm, const struct tacho_jvm_blob *blob, uint64_t pc);

#endif
