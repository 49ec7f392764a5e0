#include "profile/call_tree.h"

#include "stack/symbolizer.h"

/* The chains of a node that continue with one class of frame. */
struct tacho_call_branch {
	struct tacho_total total;
	uint32_t class, frame;
	uint32_t count, next;
};

struct class_key {
	uint64_t where;
	uint32_t owner, line;
};

/* A function that needs no more to tell it apart is its own class; the other classes follow. */
static bool find_classes(struct tacho_call_tree *tree, bool by_extent)
{
	const struct tacho_profile *profile = tree->profile;
	TACHO_LOCAL(tacho_table) keys = TACHO_TABLE(struct class_key, struct class_key);

	for (size_t i = 0; i < profile->frames.count; i++) {
		const struct tacho_profile_frame *frame = &profile->frames.items[i];
		const struct tacho_function *function = &profile->functions.items[frame->function];
		struct class_key key = { frame->offset, frame->function, 0 };

		tree->classes[i] = frame->function;
		if (by_extent && !function->name)
			key = (struct class_key){ function->module ? frame->extent : 0,
						  function->module, UINT32_MAX };
		else if (tree->key == TACHO_BY_LINE && frame->file)
			key = (struct class_key){ (uintptr_t)frame->file, frame->function,
						  frame->line };
		else if (tree->key != TACHO_BY_ADDRESS)
			continue;

		const void *entry = tacho_table_get(&keys, &key);
		if (!entry)
			return false;
		tree->classes[i] =
			(uint32_t)profile->functions.count + tacho_table_id(&keys, entry);
	}
	for (size_t mark = profile->frames.count; mark < tree->class_count; mark++)
		tree->classes[mark] = (uint32_t)(profile->functions.count + mark);
	return true;
}

bool tacho_call_tree_init(struct tacho_call_tree *tree, const struct tacho_profile *profile,
			  enum tacho_call_key key, bool by_extent)
{
	const size_t count = profile->frames.count + profile->strings.list.count;

	*tree = (struct tacho_call_tree){
		.profile = profile,
		.key = key,
		.class_count = count,
		.classes = calloc(count, sizeof(uint32_t)),
		.branch_of = calloc(profile->functions.count + count, sizeof(uint32_t)),
	};
	if (tree->classes && tree->branch_of &&
	    (key == TACHO_BY_RANK || find_classes(tree, by_extent)))
		return true;
	tacho_call_tree_fini(tree);
	return false;
}

void tacho_call_tree_fini(struct tacho_call_tree *tree)
{
	free(tree->classes);
	free(tree->branch_of);
	tacho_vec_fini(&tree->nodes);
	tacho_vec_fini(&tree->frames);
	tacho_vec_fini(&tree->chains);
	tacho_vec_fini(&tree->spare);
	tacho_vec_fini(&tree->branches);
	*tree = (struct tacho_call_tree){ 0 };
}

void tacho_call_tree_clear(struct tacho_call_tree *tree)
{
	tree->nodes.count = tree->frames.count = tree->chains.count = 0;
}

bool tacho_call_tree_add_root(struct tacho_call_tree *tree, bool to_callers)
{
	return tacho_vec_push(&tree->nodes,
			      (struct tacho_call_node){ .frame = TACHO_NO_ID,
							.parent = TACHO_NO_ID,
							.first_chain = (uint32_t)tree->chains.count,
							.to_callers = to_callers });
}

/* The lowest of the chains' next frames, if they are all of one class; else TACHO_NO_ID. */
static uint32_t common_frame(const struct tacho_call_tree *tree,
			     const struct tacho_call_chain *chains, uint32_t count)
{
	uint32_t common = tacho_call_chain_next(tree->profile, chains);

	for (uint32_t i = 1; i < count && common != TACHO_NO_ID; i++) {
		const uint32_t frame = tacho_call_chain_next(tree->profile, &chains[i]);

		if (frame == common)
			continue;
		if (frame == TACHO_NO_ID || tree->classes[frame] != tree->classes[common])
			return TACHO_NO_ID;
		common = TACHO_MIN(common, frame);
	}
	return common;
}

bool tacho_call_tree_extend(struct tacho_call_tree *tree, uint32_t id)
{
	struct tacho_call_node *node = &tree->nodes.items[id];
	struct tacho_call_chain *chains = tree->chains.items + node->first_chain;
	const uint32_t count = node->chain_count;
	const int32_t step = node->to_callers ? 1 : -1;

	node->first_frame = (uint32_t)tree->frames.count;
	for (uint32_t frame = node->frame; tacho_vec_push(&tree->frames, frame);) {
		node->frame_count++;
		frame = common_frame(tree, chains, count);
		if (frame == TACHO_NO_ID)
			return true;
		for (uint32_t i = 0; i < count; i++)
			chains[i].position += step;
	}
	return false;
}

/* Sum a node's chains into branches, or into its own total. */
static void find_branches(struct tacho_call_tree *tree, struct tacho_call_node *node)
{
	const struct tacho_call_chain *chain = tree->chains.items + node->first_chain;

	for (uint32_t left = node->chain_count; left--; chain++) {
		const uint32_t frame = tacho_call_chain_next(tree->profile, chain);

		if (frame == TACHO_NO_ID) {
			tacho_total_add(&node->own, chain->total);
			continue;
		}

		const uint32_t class = tree->classes[frame];
		if (!tree->branch_of[class]) {
			tree->branches.items[tree->branches.count++] =
				(struct tacho_call_branch){ .class = class, .frame = frame };
			tree->branch_of[class] = (uint32_t)tree->branches.count;
		}

		struct tacho_call_branch *branch =
			&tree->branches.items[tree->branch_of[class] - 1];
		tacho_total_add(&branch->total, chain->total);
		branch->frame = TACHO_MIN(branch->frame, frame);
		branch->count++;
	}
}

static int by_falling_period(const void *left, const void *right)
{
	const struct tacho_call_branch *a = left, *b = right;
	const int order = TACHO_CMP(b->total.period, a->total.period);

	return order ? order : TACHO_CMP(a->frame, b->frame);
}

static int by_class(const void *left, const void *right)
{
	const struct tacho_call_branch *a = left, *b = right;

	return TACHO_CMP(a->class, b->class);
}

static void prune_branches(struct tacho_call_tree *tree, double minimum)
{
	size_t kept = 0;

	tacho_vec_each(branch, &tree->branches) {
		tree->branch_of[branch->class] = 0;
		if ((double)branch->total.period >= minimum)
			tree->branches.items[kept++] = *branch;
	}
	tree->branches.count = kept;
	tacho_vec_sort(&tree->branches, tree->key == TACHO_BY_RANK ? by_class : by_falling_period);
}

/* Make a child of each branch, and move its chains side by side and one step on. */
static void add_children(struct tacho_call_tree *tree, uint32_t id)
{
	const struct tacho_call_node *node = &tree->nodes.items[id];
	struct tacho_call_chain *chains = tree->chains.items + node->first_chain;
	const int32_t step = node->to_callers ? 1 : -1;
	uint32_t placed = 0;

	tacho_vec_each(branch, &tree->branches) {
		tree->branch_of[branch->class] = (uint32_t)(branch - tree->branches.items) + 1;
		branch->next = placed;
		tree->nodes.items[tree->nodes.count++] =
			(struct tacho_call_node){ .total = branch->total,
						  .frame = branch->frame,
						  .parent = id,
						  .first_chain = node->first_chain + placed,
						  .chain_count = branch->count,
						  .to_callers = node->to_callers };
		placed += branch->count;
	}
	for (uint32_t i = 0, count = node->chain_count; i < count; i++) {
		const uint32_t frame = tacho_call_chain_next(tree->profile, &chains[i]);
		const uint32_t branch =
			frame == TACHO_NO_ID ? 0 : tree->branch_of[tree->classes[frame]];

		if (!branch)
			continue;

		struct tacho_call_chain *moved =
			&tree->spare.items[tree->branches.items[branch - 1].next++];
		*moved = chains[i];
		moved->position += step;
	}
	memcpy(chains, tree->spare.items, placed * sizeof(*chains));
	tacho_vec_each(branch, &tree->branches)
		tree->branch_of[branch->class] = 0;
}

bool tacho_call_tree_split(struct tacho_call_tree *tree, uint32_t id, double minimum)
{
	const uint32_t count = tree->nodes.items[id].chain_count;

	if (tree->nodes.items[id].split || !count)
		return true;
	tree->branches.count = 0;
	if (!tacho_vec_reserve(&tree->branches, count) || !tacho_vec_reserve(&tree->spare, count))
		return false;
	find_branches(tree, &tree->nodes.items[id]);
	prune_branches(tree, minimum);
	if (!tacho_vec_reserve(&tree->nodes, tree->branches.count))
		return false;

	struct tacho_call_node *node = &tree->nodes.items[id];
	node->split = true;
	node->first_child = (uint32_t)tree->nodes.count;
	node->child_count = (uint32_t)tree->branches.count;
	if (node->child_count)
		add_children(tree, id);
	return true;
}

const char *tacho_frame_label(const struct tacho_profile *profile, uint32_t frame,
			      struct tacho_text *scratch)
{
	const uint32_t marks = tacho_call_mark(profile, 0);

	if (frame >= marks)
		return frame == marks ? TACHO_TRUNCATED_LABEL
				      : tacho_strings_at(&profile->strings, frame - marks);

	const struct tacho_function *function = tacho_profile_function(profile, frame);
	return tacho_function_label(function->name,
				    function->module ? profile->modules.items[function->module].name
						     : NULL,
				    profile->frames.items[frame].extent, scratch);
}
