/* Trees of callers or of callees, which grow only where they are looked at. */
#ifndef TACHO_CLI_TUI_TREE_H
#define TACHO_CLI_TUI_TREE_H

#include "report/report.h"

struct tui_node {
	struct tacho_total total;
	uint64_t hash;	/* of the names down to it, so the same in a later profile */
	uint32_t frame; /* one that stands for it; TACHO_NO_ID for a root, a cut or a thread */
	uint32_t comm;	/* of a thread; else TACHO_NO_ID */
	uint32_t parent;
	uint32_t first_chain, chain_count;
	uint32_t first_child, child_count; /* once it is split; the largest first */
	bool to_callers, split;
	bool goes_on; /* it has children */
};

/** Set `report`, and leave the rest zero. */
struct tui_tree {
	const struct tacho_report *report;
	TACHO_VEC(struct tui_node) nodes;
	TACHO_VEC(struct tacho_keyed) chains;
	struct tacho_text scratch;
};

void tui_tree_fini(struct tui_tree *tree);

/** A entry's frames, the leaf first. One without a stack has its own frame. */
static inline const uint32_t *tui_entry_frames(const struct tacho_profile *profile,
					       const struct tacho_entry *entry, size_t *out_depth)
{
	*out_depth = 1;
	return entry->key.stack ? tacho_profile_stack(profile, entry->key.stack, out_depth)
				: &entry->key.frame;
}

static inline uint32_t tui_chain_entry(const struct tacho_keyed *chain)
{
	return (uint32_t)(chain->value >> 32);
}

/** The position of its outermost frame; or past that, of the mark that its stack was cut short. */
static inline int32_t tui_entry_top(const struct tacho_profile *profile,
				    const struct tacho_entry *entry)
{
	size_t depth;

	tui_entry_frames(profile, entry, &depth);
	return (int32_t)depth - (entry->key.stack_end <= TACHO_STACK_WHOLE);
}

/* These give TACHO_NO_ID, or false, without memory. */

uint32_t tui_tree_add_root(struct tui_tree *tree, uint64_t hash, bool to_callers);

/**
 * Add a entry to the newest root. Its chain starts with the frame at `position`, if there is one.
 * Going to callees, the position just past the top is the thread's name.
 */
bool tui_tree_add_chain(struct tui_tree *tree, uint32_t entry, int32_t position);

/** Make a node's children, unless it has them. Nodes move. */
bool tui_tree_split(struct tui_tree *tree, uint32_t node);

/** Equal for frames of one function, named or not. */
uint64_t tui_function_of(const struct tacho_profile *profile, uint32_t id);

/** Append a frame's name, as the report's call graphs have it; unnamed code goes by function. */
void tui_frame_text(const struct tacho_report *report, uint32_t frame, struct tacho_text *out);

void tui_node_text(const struct tui_tree *tree, const struct tui_node *node,
		   struct tacho_text *out);

#endif
