/* Working out an unwind rule from the instructions themselves. */
#ifndef TACHO_STACK_CODE_DERIVE_H
#define TACHO_STACK_CODE_DERIVE_H

#include "stack/code/paths.h"

enum tacho_derivation {
	TACHO_DERIVED_NOTHING,
	TACHO_DERIVED_ROW,
	/** It rests on how the code is laid out. Take it only if the caller's stack is aligned. */
	TACHO_DERIVED_WEAK_ROW,
	TACHO_DERIVED_ROOT, /* the first code of a program or a thread */
};

struct tacho_derive_opts {
	const struct tacho_machine_code *code;
	struct tacho_table *callees;
	uint64_t offset; /* of the next instruction to run, or of the call that is in progress */
	bool is_in_call; /* the latter */
	bool from_entry; /* rather than by a path to a return */
	/** If not 0, look only at so many instructions, for a return that no call comes before. */
	uint32_t max_sure_nodes;
};

/** Every byte of `out` is set. */
enum tacho_derivation tacho_derive(const struct tacho_derive_opts *opts, struct tacho_cfi_row *out);

#endif
