/* From a place in bytecode or machine code to the source, and to the calls that were inlined there.
 */
#ifndef TACHO_RUNTIME_V8_POSITIONS_H
#define TACHO_RUNTIME_V8_POSITIONS_H

#include "runtime/v8/scripts.h"

/** An offset in code that is before every position. */
#define TACHO_JS_NOWHERE (-2)
#define TACHO_JS_UNKNOWN_INLINING UINT32_MAX

struct tacho_js_position {
	int32_t code_offset;   /* it holds from here to the next */
	int32_t script_offset; /* -1: unknown */
	uint32_t inlining;     /* from 1; 0 is the code's own function */
};

struct tacho_js_position_list {
	struct tacho_js_position *items;
	size_t count, capacity;
};

struct tacho_js_inlining {
	const struct tacho_js_function *function; /* NULL if it could not be read */
	struct tacho_js_position call;
};

/** All of it is in the reader's arena. */
struct tacho_js_positions {
	const struct tacho_js_function *function;
	const struct tacho_js_position *items;
	struct tacho_js_inlining *inlinings;
	uint32_t count, inlining_count;
	/* For bytecode: at each offset, whether an instruction starts there. */
	const uint8_t *starts;
	uint32_t bytecode_size;
	/* For optimized code: where the last position starts, and the exits that calls may return
	 * to. */
	int32_t last_offset, first_lazy_exit;
};

/* These fill in `out`, which has its function, from V8's arrays. False if those cannot be read. */

bool tacho_js_positions_of_bytecode(struct tacho_js *js, const struct tacho_js_object *bytecode,
				    struct tacho_js_positions *out);
/** `table` gives the length of the machine code for each bytecode. */
bool tacho_js_positions_of_baseline(struct tacho_js *js, uint64_t table,
				    const struct tacho_js_positions *bytecode,
				    struct tacho_js_positions *out);

struct tacho_js_position tacho_js_unpack_position(int32_t code_offset, uint64_t bits);
/** The one that holds at an offset, of some that are in order. */
struct tacho_js_position tacho_js_position_at(const struct tacho_js_position *items, size_t count,
					      int32_t code_offset);
/** Append those of a source position table. */
bool tacho_js_read_positions(struct tacho_js *js, uint64_t table,
			     struct tacho_js_position_list *out);
bool tacho_js_keep_positions(struct tacho_js *js, const struct tacho_js_position_list *list,
			     struct tacho_js_positions *out);

static inline bool tacho_js_starts_bytecode(const struct tacho_js_positions *positions,
					    uint64_t offset)
{
	return offset < positions->bytecode_size && positions->starts[offset];
}

/** Add the frames at an offset in the code, innermost first. */
void tacho_js_positions_add_frames(const struct tacho_js_positions *positions, int32_t code_offset,
				   struct tacho_runtime_walk *walk);

#endif
