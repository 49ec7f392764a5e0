/* The name, source file and lines of a Method. */
#ifndef TACHO_RUNTIME_HOTSPOT_METHODS_H
#define TACHO_RUNTIME_HOTSPOT_METHODS_H

#include "runtime/hotspot/vm.h"

struct tacho_jvm_method {
	uint64_t function;
	uint64_t bytecodes; /* their address */
	uint32_t bytecode_size, line_count;
	const struct tacho_jvm_line {
		uint16_t bytecode_index, line;
	} * lines;
	bool runs_continuation; /* it is where a carrier thread enters a virtual thread */

	/* What tells it from another at the same address. */
	struct tacho_jvm_lifetime lifetime;
	const struct tacho_jvm_class *holder;
	uint64_t name_symbol;
	uint32_t words;
};

/**
 * NULL if there is no method at the address. A caller that knows it to have been alive since some
 * time, as compiled code keeps its methods, passes that; others pass UINT64_MAX.
 */
const struct tacho_jvm_method *tacho_jvm_method_at(struct tacho_jvm *vm, uint64_t runtime_addr,
						   uint64_t alive_since_ns);

/** For tacho_jvm_frame: the place in the method is not known. */
#define TACHO_JVM_ANYWHERE UINT32_MAX

/** The pseudo-address for a place in a method; that of an unread frame if `method` is NULL. */
uint64_t tacho_jvm_frame(const struct tacho_jvm_method *method, uint32_t bytecode_index);

#endif
