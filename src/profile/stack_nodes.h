/* Building a stack table's sites and nodes: a profile's complete call tree, ordered by name. */
#ifndef TACHO_PROFILE_STACK_NODES_H
#define TACHO_PROFILE_STACK_NODES_H

#include "profile/call_tree.h"
#include "profile/stack_table.h"

/** Add each entry, finish, and then ask for the nodes. */
struct tacho_stack_nodes {
	struct tacho_stack_table *stack_table;
	const struct tacho_stack_table_opts *opts;
	const struct tacho_profile *profile;
	struct tacho_table sites, stacks;
	struct tacho_call_tree tree;	    /* until it is split, a class is a site plus 1, or 0 */
	uint32_t *name_of_function;	    /* ids plus 1; 0: not known yet */
	struct tacho_first_use *first_uses; /* of each frame alone, then of each stack */
	uint32_t *frame_ids; /* 0, 1, 2...: inlined frames are consecutive, so these are their
				stacks */
	uint32_t *node_of_stack;
	bool *own; /* by frame; NULL unless it was asked for */
	struct tacho_text scratch;
};

TACHO_MUST_CHECK struct tacho_error *tacho_stack_nodes_init(
	struct tacho_stack_nodes *builder, struct tacho_stack_table *stack_table,
	const struct tacho_profile *profile, const struct tacho_stack_table_opts *opts);
void tacho_stack_nodes_fini(struct tacho_stack_nodes *builder);

/** Start fetching what tacho_stack_nodes_add will need for an entry. */
void tacho_stack_nodes_prefetch(const struct tacho_stack_nodes *builder,
				const struct tacho_entry_key *key);

/** An id for an entry's stack; TACHO_NO_ID without memory. */
uint32_t tacho_stack_nodes_add(struct tacho_stack_nodes *builder,
			       const struct tacho_entry_key *key);

/** Give the stack table its sites and nodes. */
TACHO_MUST_CHECK struct tacho_error *tacho_stack_nodes_finish(struct tacho_stack_nodes *builder);

/** After that: the node at which a stack ends. */
uint32_t tacho_stack_nodes_node(const struct tacho_stack_nodes *builder, uint32_t stack);

#endif
