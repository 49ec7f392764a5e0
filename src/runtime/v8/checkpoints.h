/*
 * A position for every instruction of Maglev's code, from those of its checkpoints: the calls and
 * checks at which it can be deoptimized. Instructions belong to the checkpoint that they lead to.
 */
#ifndef TACHO_RUNTIME_V8_CHECKPOINTS_H
#define TACHO_RUNTIME_V8_CHECKPOINTS_H

#include "runtime/v8/positions.h"

/** Both lists are in order; a call's offset is where it returns to. False without memory. */
bool tacho_js_spread_checkpoints(const struct tacho_js_bytes *text,
				 const struct tacho_js_position_list *calls,
				 const struct tacho_js_position_list *exits,
				 struct tacho_js_position_list *out);

#endif
