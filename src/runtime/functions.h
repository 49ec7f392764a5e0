/* The runtimes' functions that a recorder has met, and which of them its current file defines. */
#ifndef TACHO_RUNTIME_FUNCTIONS_H
#define TACHO_RUNTIME_FUNCTIONS_H

#include "base/arena.h"
#include "base/table.h"
#include "format/overlay.h"

/** Longer names and paths are truncated. */
#define TACHO_RUNTIME_MAX_NAME 1024
#define TACHO_RUNTIME_MAX_FUNCTIONS (1 << 20)

/** Start with TACHO_RUNTIME_FUNCTIONS. */
struct tacho_runtime_functions {
	struct tacho_table table;
	struct tacho_arena arena;
	uint32_t file; /* counts from 1 */
};

struct tacho_known_function {
	struct tacho_runtime_function function; /* the key is its address */
	uint32_t defined_in;
};

#define TACHO_RUNTIME_FUNCTIONS                                                                    \
	((struct tacho_runtime_functions){ TACHO_TABLE(uint64_t, struct tacho_known_function),     \
					   .file = 1 })

void tacho_runtime_functions_fini(struct tacho_runtime_functions *functions);

/**
 * A function's pseudo-address, which depends only on the other arguments, so that every process
 * and recording agrees on it. `first_line` tells namesakes in one file apart; it may be 0.
 *
 * Past the limit, or without memory, it is the address of TACHO_RUNTIME_UNREAD.
 */
uint64_t tacho_runtime_functions_add(struct tacho_runtime_functions *functions,
				     enum tacho_language language, const char *name,
				     const char *file, uint32_t first_line);

/** Append the definitions that an overlay's words need, unless the current file has them. */
void tacho_runtime_functions_define(struct tacho_runtime_functions *functions,
				    const uint64_t *words, size_t count, uint64_t event_id,
				    struct tacho_text *out);

#endif
