/* What V8 keeps beside optimized code, so as to deoptimize it. */
#ifndef TACHO_RUNTIME_V8_DEOPT_H
#define TACHO_RUNTIME_V8_DEOPT_H

#include "runtime/v8/heap.h"

/** The elements of the deoptimization data, from the literals on. All are tagged. */
struct tacho_js_deopt_data {
	uint64_t literals, osr_bytecode_offset, osr_pc_offset, optimization_id, shared, inlinings;
	uint64_t first_exit, eager_count, lazy_count;
};

struct tacho_js_optimized {
	struct tacho_js_object deopt_array;
	struct tacho_js_deopt_data deopt;
	uint64_t table, relocations; /* arrays of bytes */
	uint64_t start, size;	     /* of the instructions */
	bool is_maglev;
};

#endif
