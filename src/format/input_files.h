/* What the file at a path is: for choosing inputs, and for keeping outputs away from them. */
#ifndef TACHO_FORMAT_INPUT_FILES_H
#define TACHO_FORMAT_INPUT_FILES_H

#include "base/arena.h"
#include "base/error.h"
#include "base/vec.h"

/* What is added to a recording's name when another takes its place. */
#define TACHO_OLD_SUFFIX ".old"
#define TACHO_UNREPAIRED_SUFFIX ".unrepaired"

/** All zeros is empty. */
struct tacho_input_list {
	TACHO_VEC(const char *) paths;
	struct tacho_arena arena;
};

void tacho_input_list_fini(struct tacho_input_list *list);

/**
 * Add a path, which must last. A directory gives the recordings and archives in it, in order of
 * name, or else its folded text; but one from 'perf record --threads' is a single recording.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_input_list_add(struct tacho_input_list *list,
							  const char *path);

/** Whether a word of a command line is the path of an input. Nothing is read from a pipe. */
bool tacho_is_input(const char *path);

#endif
