/* The paths that control can take from one instruction: the surest first, and of those the
 * shortest. */
#ifndef TACHO_STACK_CODE_PATHS_H
#define TACHO_STACK_CODE_PATHS_H

#include "base/table.h"
#include "stack/code/text.h"

/** What follows a call that never returns is unrelated code, so a path is only as sure as its
 * calls. */
enum tacho_doubt {
	TACHO_DOUBT_NONE,
	TACHO_DOUBT_CALL,	  /* it passes calls of functions that can return */
	TACHO_DOUBT_UNKNOWN_CALL, /* and of unknown ones */
	TACHO_DOUBT_LAYOUT,	  /* and goes on where a function may have ended */
	TACHO_DOUBT_NEVER,
};

struct tacho_path_node {
	uint64_t offset;
	uint32_t parent; /* TACHO_NO_ID for the first */
	uint8_t doubt;	 /* of the path to it */
	uint8_t step_doubt;
};

/** Which functions return. For one thread, and one set of images. */
#define TACHO_CALLEES TACHO_TABLE(uint64_t[2], uint64_t[3])

struct tacho_paths {
	const struct tacho_machine_code *code;
	struct tacho_table *callees;
	enum tacho_doubt max_doubt;
	uint32_t max_nodes;
	unsigned depth; /* of searches within searches */

	struct tacho_table nodes;
	uint32_t visited;
	struct {
		TACHO_VEC(uint32_t) ids;
		size_t taken;
	} waiting[TACHO_DOUBT_NEVER]; /* nodes to go on from, by the doubt that this brings */
	bool is_partial;	      /* some path could not be followed */
};

/** Set the first five members, and call this. Without memory it finds fewer paths. */
void tacho_paths_start(struct tacho_paths *paths, uint64_t offset);
void tacho_paths_fini(struct tacho_paths *paths);

/** The id of the next node, and its instruction; TACHO_NO_ID at the end. */
uint32_t tacho_paths_next(struct tacho_paths *paths, struct tacho_insn *out);

static inline const struct tacho_path_node *tacho_paths_at(const struct tacho_paths *paths,
							   uint32_t id)
{
	return tacho_table_at(&paths->nodes, id);
}

/** Whether every path from here ends without returning. */
bool tacho_never_returns(const struct tacho_machine_code *code, struct tacho_table *callees,
			 uint64_t offset);

/** Whether a few instructions from here lead to a call, and then to a trap or to no return. */
bool tacho_ends_at_once(const struct tacho_machine_code *code, struct tacho_table *callees,
			uint64_t offset);

#endif
