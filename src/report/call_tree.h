/* The call graph under a row: its chains, merged where they agree, and pruned. */
#ifndef TACHO_REPORT_CALL_TREE_H
#define TACHO_REPORT_CALL_TREE_H

#include "report/report.h"

/** A run of frames that no chain leaves or ends within. */
struct tacho_call_node {
	struct tacho_total total;	   /* of the chains through it */
	struct tacho_total own;		   /* of those that end with it */
	uint32_t first_frame, frame_count; /* in the tree's `frames` */
	uint32_t first_child, child_count; /* in its `nodes`, the largest first */
	uint32_t parent;
	bool pruned; /* it had more children, below the threshold */
};

/** Node 0 is the root, which has no frames. Children come after their parent. */
struct tacho_call_tree {
	TACHO_VEC(struct tacho_call_node) nodes;
	TACHO_VEC(uint32_t) frames;
};

void tacho_call_tree_fini(struct tacho_call_tree *tree);

/** Builds the trees of one report. Use each from one thread at a time. */
struct tacho_call_trees;

/** NULL without memory. */
struct tacho_call_trees *tacho_call_trees_new(const struct tacho_report *report);
void tacho_call_trees_free(struct tacho_call_trees *trees);
TACHO_DEFINE_SCOPED(tacho_call_trees, tacho_call_trees_free)

/** Replace `out`, which starts as all zeros, by a row's tree, as the layout's graph options say. */
TACHO_MUST_CHECK struct tacho_error *tacho_call_tree_build(struct tacho_call_trees *trees,
							   const struct tacho_report_table *table,
							   const struct tacho_row *row,
							   struct tacho_call_tree *out);

/** Append a frame as the layout's graphs show it. */
void tacho_call_frame_text(const struct tacho_report *report, uint32_t id, struct tacho_text *out);

#endif
