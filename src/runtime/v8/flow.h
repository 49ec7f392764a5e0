/*
 * Whether V8's machine code has a frame at an instruction, and if not, where its return address is.
 *
 * The code has no unwind rules. Its frames all have a frame pointer, but built-ins make one only on
 * the paths that need it, and move their return address about. So look at what the code goes on to
 * do: take a frame down, or else make one or return.
 */
#ifndef TACHO_RUNTIME_V8_FLOW_H
#define TACHO_RUNTIME_V8_FLOW_H

#include "runtime/v8/heap.h"

enum tacho_js_link {
	TACHO_JS_LINK_UNREAD,	/* the code could not be read */
	TACHO_JS_LINK_FRAME,	/* above the frame pointer */
	TACHO_JS_LINK_STACK,	/* `index` words above the stack pointer */
	TACHO_JS_LINK_REGISTER, /* `index` is its number in instructions */
	TACHO_JS_LINK_LOST,	/* there is no frame, and no more is known */
};

struct tacho_js_site {
	uint8_t link, index;
	bool dispatches; /* it is where bytecode handlers return to the interpreter's entry */
};

/** For a built-in. The reader caches it. */
struct tacho_js_site tacho_js_builtin_site(struct tacho_js *js, uint64_t pc);

/** For code that makes a frame at its start, and so has one wherever it calls. */
struct tacho_js_site tacho_js_compiled_site(struct tacho_js *js, uint64_t pc);

/** Whether baseline code is yet to make its first call, to the built-in that makes its frame. */
bool tacho_js_precedes_prologue(struct tacho_js *js, uint64_t start, uint64_t pc);

/** For code that is out of line, and jumps back to just after the branch to it: that branch, or 0.
 */
uint64_t tacho_js_branch_to_slow_path(struct tacho_js *js, uint64_t pc);

/** Whether this is where bytecode handlers return. */
bool tacho_js_follows_dispatch(struct tacho_js *js, uint64_t pc);

#endif
