/* What is known of one address in generated code: its frames, and how to leave it. Cached. */
#ifndef TACHO_RUNTIME_HOTSPOT_SITES_H
#define TACHO_RUNTIME_HOTSPOT_SITES_H

#include "runtime/hotspot/flow.h"

struct tacho_jvm_site {
	struct tacho_jvm_blob *blob;
	struct tacho_jvm_path path;
	bool follows_call; /* it can be a return address */
	bool is_deopt_handler;
	bool runs_continuation;
	uint16_t frame_count; /* 0 in the interpreter, and in glue */
	uint64_t frames[];    /* innermost first */
};

/** `interrupted`: the address is not one that a call returns to. NULL if no code is known there. */
const struct tacho_jvm_site *tacho_jvm_site_at(struct tacho_jvm *vm, uint64_t pc, bool interrupted);

/** Whether the instruction before an address, in any code, could be a call. */
bool tacho_jvm_follows_call(const struct tacho_jvm *vm, uint64_t pc);

#endif
