/* Fills the holes in finished lines and writes them, on another thread, while the next are made. */
#ifndef TACHO_CLI_SCRIPT_OUTLET_H
#define TACHO_CLI_SCRIPT_OUTLET_H

#include "script/script.h"

/** NULL without memory. */
struct script_outlet *script_outlet_new(const struct script *script);
void script_outlet_free(struct script_outlet *outlet);

/**
 * Take text and its holes, leaving both empty. Their plans must last until a call with `and_wait`,
 * which returns once all is written. Without it, the error is that of the call before.
 */
TACHO_MUST_CHECK struct tacho_error *script_outlet_take(struct script_outlet *outlet,
							struct tacho_text *text,
							script_holes *holes, bool and_wait);

#endif
