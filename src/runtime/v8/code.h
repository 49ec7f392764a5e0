/*
 * Finding the code that a frame runs: bytecode by its address, and machine code from a place in it.
 *
 * These move far less often than closures, so they are the caches' keys. A frame's closure only
 * leads to its function, or confirms it; it may be 0, or may have moved since the sample.
 */
#ifndef TACHO_RUNTIME_V8_CODE_H
#define TACHO_RUNTIME_V8_CODE_H

#include "runtime/v8/positions.h"

enum tacho_js_tier {
	TACHO_JS_INTERPRETED,
	TACHO_JS_BASELINE,
	TACHO_JS_OPTIMIZED,
	TACHO_JS_STUB, /* no function's: a regular expression, a wrapper, or a built-in's copy */
};

struct tacho_js_code {
	enum tacho_js_tier tier;
	uint64_t start, size;
	struct tacho_js_positions positions;

	/* What tells it from other code that takes its place, and when it is known to have been
	 * there. */
	uint64_t identity, closure;
	bool replaces; /* it has the place of another function's */
	uint64_t since_ns, checked_ns, seen_ns;
};

/**
 * NULL if it is not known what was there at the sample's time. Unless `is_certain` that the frame
 * is interpreted, the closure must be of the bytecode's function.
 */
const struct tacho_js_code *tacho_js_bytecode_at(struct tacho_js *js, uint64_t bytecode,
						 uint64_t closure, bool is_certain);

/** Likewise. `lowest` is the start of the mapping. */
const struct tacho_js_code *tacho_js_code_at(struct tacho_js *js, uint64_t pc, uint64_t lowest,
					     uint64_t closure);

/** The code that was at `pc` when it was last read, whatever the sample's time; or NULL. */
struct tacho_js_code *tacho_js_code_last_read(const struct tacho_js *js, uint64_t pc);

#endif
