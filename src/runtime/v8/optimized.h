/* The positions in the code of TurboFan and Maglev. */
#ifndef TACHO_RUNTIME_V8_OPTIMIZED_H
#define TACHO_RUNTIME_V8_OPTIMIZED_H

#include "runtime/v8/deopt.h"
#include "runtime/v8/positions.h"

bool tacho_js_positions_of_optimized(struct tacho_js *js, const struct tacho_js_optimized *code,
				     struct tacho_js_positions *out);

#endif
