/*
 * A call tree: stacks, merged where they agree, towards their callers or their callees.
 *
 * A node holds the chains that pass through it, and gets children only when it is split. So a
 * report prunes the tree as it grows, the browser builds only what is looked at, and an export
 * builds it all.
 */
#ifndef TACHO_PROFILE_CALL_TREE_H
#define TACHO_PROFILE_CALL_TREE_H

#include "profile/profile.h"

/** What tells two frames apart. */
enum tacho_call_key {
	TACHO_BY_FUNCTION,
	TACHO_BY_ADDRESS,
	TACHO_BY_LINE,
	TACHO_BY_RANK, /* the caller fills in `classes`, which also order the children */
};

/** A stack, and how far along it the tree has come. Its marks lie beyond its outermost frame. */
struct tacho_call_chain {
	const uint32_t *frames; /* the leaf first */
	uint32_t depth;
	int32_t position; /* of its next frame or mark; it has ended if there is none */
	struct tacho_total total;
	uint32_t comm : 31; /* a string: the outermost mark is this thread name; 0: none */
	uint32_t truncated : 1;
	uint32_t tag; /* for the caller */
};

struct tacho_call_node {
	struct tacho_total total;	   /* of the chains through it */
	struct tacho_total own;		   /* of those that end with it, once it is split */
	uint32_t frame;			   /* a frame or a mark; TACHO_NO_ID for a root */
	uint32_t parent;		   /* TACHO_NO_ID for a root */
	uint32_t first_frame, frame_count; /* in the tree's `frames`, once it is extended */
	uint32_t first_child, child_count; /* once it is split; the largest first */
	uint32_t first_chain, chain_count; /* valid until it is split */
	bool to_callers, split;
};

/** For one thread. All zeros is none. Children come after their parent. */
struct tacho_call_tree {
	const struct tacho_profile *profile;
	enum tacho_call_key key;
	uint32_t *classes;  /* by frame or mark: equal for those that merge */
	size_t class_count; /* of frames and marks */
	TACHO_VEC(struct tacho_call_node) nodes;
	TACHO_VEC(uint32_t) frames;
	TACHO_VEC(struct tacho_call_chain) chains;

	/* While a node is being split. */
	TACHO_VEC(struct tacho_call_chain) spare;
	TACHO_VEC(struct tacho_call_branch) branches;
	uint32_t *branch_of; /* by class, plus 1 */
};

/* Those that give a bool give false without memory. */

/** Code without a symbol merges by function if `by_extent` is set, and else by address. */
bool tacho_call_tree_init(struct tacho_call_tree *tree, const struct tacho_profile *profile,
			  enum tacho_call_key key, bool by_extent);
void tacho_call_tree_fini(struct tacho_call_tree *tree);

/** Remove all the nodes. */
void tacho_call_tree_clear(struct tacho_call_tree *tree);

/** The root becomes the last node. */
bool tacho_call_tree_add_root(struct tacho_call_tree *tree, bool to_callers);

/** Add a chain to the root that was just added. */
static inline bool tacho_call_tree_add_chain(struct tacho_call_tree *tree,
					     struct tacho_call_chain chain)
{
	tacho_total_add(&tacho_vec_last(&tree->nodes)->total, chain.total);
	tacho_vec_last(&tree->nodes)->chain_count++;
	return tacho_vec_push(&tree->chains, chain);
}

/** Before splitting a node other than a root: give it the run of frames that all its chains share.
 */
bool tacho_call_tree_extend(struct tacho_call_tree *tree, uint32_t node);

/** Make a node's children, unless it has them, without those below a minimum period. Nodes move. */
bool tacho_call_tree_split(struct tacho_call_tree *tree, uint32_t node, double minimum);

/** An entry's chain, at its leaf. An entry without a stack has its own frame. */
static inline struct tacho_call_chain tacho_call_chain_of(const struct tacho_profile *profile,
							  const struct tacho_entry *entry)
{
	size_t depth = 1;
	const uint32_t *frames = entry->key.stack
					 ? tacho_profile_stack(profile, entry->key.stack, &depth)
					 : &entry->key.frame;

	return (struct tacho_call_chain){ .frames = frames,
					  .depth = (uint32_t)depth,
					  .total = { entry->period, entry->count },
					  .truncated = entry->key.stack_end > TACHO_STACK_WHOLE };
}

/** The position of a chain's outermost frame or mark. */
static inline int32_t tacho_call_chain_top(const struct tacho_call_chain *chain)
{
	return (int32_t)chain->depth - 1 + chain->truncated + (chain->comm != 0);
}

/** Marks are numbered after the frames: that of truncation, as comm 0, and then thread names. */
static inline uint32_t tacho_call_mark(const struct tacho_profile *profile, uint32_t comm)
{
	return (uint32_t)profile->frames.count + comm;
}

/** The frame or mark at a chain's position; TACHO_NO_ID if it has ended. */
static TACHO_HOT_INLINE uint32_t tacho_call_chain_next(const struct tacho_profile *profile,
						       const struct tacho_call_chain *chain)
{
	if (TACHO_LIKELY((uint32_t)chain->position < chain->depth))
		return chain->frames[chain->position];
	if (chain->position < 0 || chain->position > tacho_call_chain_top(chain))
		return TACHO_NO_ID;
	return tacho_call_mark(
		profile,
		chain->truncated && (uint32_t)chain->position == chain->depth ? 0 : chain->comm);
}

/** The label of a frame or a mark, as tacho_function_label gives it. */
const char *tacho_frame_label(const struct tacho_profile *profile, uint32_t frame,
			      struct tacho_text *scratch);

#endif
