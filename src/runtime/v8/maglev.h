/* Maglev makes no table of positions. What it keeps to deoptimize its code gives some. */
#ifndef TACHO_RUNTIME_V8_MAGLEV_H
#define TACHO_RUNTIME_V8_MAGLEV_H

#include "runtime/v8/deopt.h"
#include "runtime/v8/positions.h"

/** Fill `out`, and correct the script offsets of `exits` and of the inlinings in `positions`. */
bool tacho_js_maglev_positions(struct tacho_js *js, const struct tacho_js_optimized *code,
			       const struct tacho_js_position_list *exits,
			       const struct tacho_js_positions *positions,
			       struct tacho_js_position_list *out);

#endif
