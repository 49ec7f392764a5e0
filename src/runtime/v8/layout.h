/* Where one version of V8 keeps things. It describes only part of that itself, as v8dbg_ symbols.
 */
#ifndef TACHO_RUNTIME_V8_LAYOUT_H
#define TACHO_RUNTIME_V8_LAYOUT_H

#include "runtime/runtime.h"

/** No field that is read lies beyond this, in any object but an array. */
#define TACHO_JS_MAX_FIELDS 80

/** The kinds of heap object that are told apart. */
enum tacho_js_type {
	TACHO_JS_INVALID, /* no object */
	TACHO_JS_OTHER,
	TACHO_JS_STRING,
	TACHO_JS_MAP,
	TACHO_JS_SHARED, /* SharedFunctionInfo: what all closures of a function have in common */
	TACHO_JS_SHARED_WRAPPER,
	TACHO_JS_SCOPE_INFO,
	TACHO_JS_SCRIPT,
	TACHO_JS_DEBUG_INFO,
	TACHO_JS_INTERPRETER_DATA,
	TACHO_JS_BYTECODE,
	TACHO_JS_CODE,
	TACHO_JS_INSTRUCTIONS, /* InstructionStream. Before V8 11, a Code holds its own. */
	TACHO_JS_BYTES,
	TACHO_JS_TRUSTED_BYTES,
	TACHO_JS_TYPES,
};

/** Offsets in bytes, unless said otherwise. */
struct tacho_js_offsets {
	uint8_t major, minor;
	uint8_t closure_shared;
	uint8_t shared_name, shared_script;
	bool scope_starts_with_position;
	uint8_t bytecode_positions, bytecode_header;
	uint8_t code_data, code_positions, code_flags, code_size;
	uint8_t code_start; /* 0: the instructions follow the Code's own header */
	uint8_t instructions_header;
	uint8_t safepoint_count; /* in the header of Maglev's table */
	uint8_t deopt_literals;	 /* an index in the deoptimization data */
};

struct tacho_js_layout {
	struct tacho_js_offsets at;
	int32_t instance_types[TACHO_JS_TYPES]; /* 0 where the version has none */
	int32_t baseline_kind;			/* of Code; Maglev's and TurboFan's follow */
	uint64_t builtins, builtins_size;	/* the embedded blob's instructions */
	uint8_t bytecode_sizes[3][256];		/* by operand scale and opcode; 0 is no bytecode */
};

/** out->at.major is 0 if the image is still being loaded. */
TACHO_MUST_CHECK struct tacho_error *tacho_js_layout_read(const struct tacho_runtime_target *target,
							  struct tacho_js_layout *out);

#endif
