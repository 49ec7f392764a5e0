/* The positions in the code of TurboFan and Maglev, from what V8 keeps to deoptimize it. */
#ifndef TACHO_RUNTIME_V8_OPTIMIZED_H
#define TACHO_RUNTIME_V8_OPTIMIZED_H

#include "runtime/v8/positions.h"

/** The elements of the deoptimization data, from the literals on. All are tagged. */
struct tacho_js_deopt_data {
	uint64_t literals, osr_bytecode_offset, osr_pc_offset, optimization_id, shared, inlinings;
	uint64_t first_exit, eager_count, lazy_count;
};

struct tacho_js_optimized {
	struct tacho_js_deopt_data deopt;
	uint64_t table, relocations; /* arrays of bytes */
	uint64_t start, size;	     /* of the instructions */
	bool is_maglev;
};

bool tacho_js_positions_of_optimized(struct tacho_js *js, const struct tacho_js_optimized *code,
				     struct tacho_js_positions *out);

#endif
