#include "tui/tree.h"

#include "report/call_tree.h"

/* A chain's value is its entry and its next position. Its key is the kind of what is there. */
#define CHAIN(entry, position) ((uint64_t)(entry) << 32 | (uint32_t)(position))
#define ENDED 0
#define CUT_KIND UINT32_MAX
#define THREAD_KIND (UINT64_C(1) << 32)
#define HASHED_KIND (UINT64_C(1) << 33)

void tui_tree_fini(struct tui_tree *tree)
{
	tacho_vec_fini(&tree->nodes);
	tacho_vec_fini(&tree->chains);
	tacho_text_fini(&tree->scratch);
}

uint64_t tui_function_of(const struct tacho_profile *profile, uint32_t id)
{
	const struct tacho_profile_frame *frame = &profile->frames.items[id];
	const struct tacho_function *function = &profile->functions.items[frame->function];

	if (function->name)
		return frame->function + UINT64_C(1);
	return tacho_hash_mix(tacho_hash_mix(0, function->module),
			      function->module ? frame->extent : 0) |
	       HASHED_KIND;
}

void tui_frame_text(const struct tacho_report *report, uint32_t frame, struct tacho_text *out)
{
	const struct tacho_profile *profile = report->profile;
	const struct tacho_function *function = tacho_profile_function(profile, frame);

	if (function->name) {
		tacho_call_frame_text(report, frame, out);
		return;
	}
	tacho_text_name(out, profile->modules.items[function->module].name);
	if (function->module) {
		tacho_text_add(out, "+0x");
		tacho_text_hex(out, profile->frames.items[frame].extent, 0, '0');
	}
}

void tui_node_text(const struct tui_tree *tree, const struct tui_node *node, struct tacho_text *out)
{
	if (node->frame != TACHO_NO_ID)
		tui_frame_text(tree->report, node->frame, out);
	else if (node->parent == TACHO_NO_ID)
		tacho_text_add(out, "all");
	else if (node->comm == TACHO_NO_ID)
		tacho_text_add(out, "[cut short]");
	else
		tacho_text_name(out, tacho_strings_at(&tree->report->profile->strings, node->comm));
}

static uint64_t kind_of(const struct tui_tree *tree, uint32_t id)
{
	const struct tacho_profile *profile = tree->report->profile;
	const struct tacho_profile_frame *frame = &profile->frames.items[id];
	const uint64_t function = tui_function_of(profile, id);
	const unsigned key = tree->report->layout->opts.graph.key;

	if (key == TACHO_BY_FUNCTION || function & HASHED_KIND)
		return function;
	return tacho_hash_mix(tacho_hash_mix(0, function),
			      key == TACHO_BY_LINE
				      ? (uintptr_t)frame->file ^ (uint64_t)frame->line << 40
				      : frame->offset) |
	       HASHED_KIND;
}

struct tui_tree_step {
	const struct tacho_entry *entry;
	const uint32_t *frame; /* NULL: none is there */
	bool at_cut, at_thread;
};

static struct tui_tree_step step_at(const struct tui_tree *tree, uint64_t chain, bool to_callers)
{
	const struct tacho_profile *profile = tree->report->profile;
	struct tui_tree_step step = { .entry = tacho_profile_entry(profile,
								   (uint32_t)(chain >> 32)) };
	size_t depth;
	const uint32_t *frames = tui_entry_frames(profile, step.entry, &depth);

	step.frame = (uint32_t)chain < depth ? &frames[(uint32_t)chain] : NULL;
	if (step.frame)
		return step;

	const int32_t top = tui_entry_top(profile, step.entry);
	step.at_cut = (int32_t)chain == top;
	step.at_thread = (int32_t)chain == top + 1 && !to_callers;
	return step;
}

static void take_chain(const struct tui_tree *tree, struct tui_node *node, uint64_t chain)
{
	const struct tui_tree_step step = step_at(tree, chain, node->to_callers);

	tacho_total_add(&node->total,
			(struct tacho_total){ step.entry->period, step.entry->count });
	node->goes_on |= step.frame || step.at_cut || step.at_thread;
	node->chain_count++;
}

uint32_t tui_tree_add_root(struct tui_tree *tree, uint64_t hash, bool to_callers)
{
	const struct tui_node root = { .hash = tacho_hash_mix(hash, to_callers),
				       .frame = TACHO_NO_ID,
				       .parent = TACHO_NO_ID,
				       .first_chain = (uint32_t)tree->chains.count,
				       .to_callers = to_callers };

	return tacho_vec_push(&tree->nodes, root) ? (uint32_t)tree->nodes.count - 1 : TACHO_NO_ID;
}

bool tui_tree_add_chain(struct tui_tree *tree, uint32_t entry, int32_t position)
{
	if (!tacho_vec_push(&tree->chains, (struct tacho_keyed){ 0, CHAIN(entry, position) }))
		return false;
	take_chain(tree, tacho_vec_last(&tree->nodes), CHAIN(entry, position));
	return true;
}

/* A child of `parent`, for the chains from `first` that are of one kind. They move on a step. */
static struct tui_node make_child(struct tui_tree *tree, uint32_t parent_id, uint32_t first)
{
	const struct tacho_profile *profile = tree->report->profile;
	const struct tui_node *parent = &tree->nodes.items[parent_id];
	struct tacho_keyed *chains = tree->chains.items;
	const struct tui_tree_step step = step_at(tree, chains[first].value, parent->to_callers);
	struct tui_node child = { .frame = step.frame ? *step.frame : TACHO_NO_ID,
				  .comm = step.at_thread ? step.entry->key.comm : TACHO_NO_ID,
				  .parent = parent_id,
				  .first_chain = first,
				  .to_callers = parent->to_callers };

	for (uint32_t i = first;
	     i < parent->first_chain + parent->chain_count && chains[i].key == chains[first].key;
	     i++) {
		chains[i].value = CHAIN(chains[i].value >> 32,
					(int32_t)chains[i].value + (child.to_callers ? 1 : -1));
		take_chain(tree, &child, chains[i].value);
	}
	tree->scratch.length = 0;
	tui_node_text(tree, &child, &tree->scratch);
	if (step.frame) {
		const struct tacho_function *function =
			tacho_profile_function(profile, child.frame);

		tacho_text_add(&tree->scratch, profile->modules.items[function->module].path);
		tacho_text_hex(&tree->scratch, function->name ? function->offset : 0, 0, '0');
	}
	child.hash =
		tacho_hash_mix(parent->hash, tacho_hash_bytes(tacho_text_string(&tree->scratch),
							      tree->scratch.length));
	return child;
}

static int by_falling_period(const void *left, const void *right)
{
	const struct tui_node *a = left, *b = right;
	const int order = TACHO_CMP(b->total.period, a->total.period);

	return order ? order : TACHO_CMP(a->hash, b->hash);
}

bool tui_tree_split(struct tui_tree *tree, uint32_t id)
{
	const struct tui_node node = tree->nodes.items[id];
	const uint32_t first_child = (uint32_t)tree->nodes.count;

	if (node.split || !node.goes_on)
		return true;

	struct tacho_keyed *chains = tree->chains.items + node.first_chain;
	bool alike = true;
	for (uint32_t i = 0; i < node.chain_count; i++) {
		const struct tui_tree_step step = step_at(tree, chains[i].value, node.to_callers);

		chains[i].key = step.frame	 ? kind_of(tree, *step.frame)
				: step.at_cut	 ? CUT_KIND
				: step.at_thread ? THREAD_KIND | step.entry->key.comm
						 : ENDED;
		alike &= chains[i].key == chains[0].key;
	}
	if (!alike && !tacho_radix_sort(chains, node.chain_count))
		return false;
	for (uint32_t i = 0; i < node.chain_count;) {
		if (chains[i].key == ENDED) {
			i++;
			continue;
		}

		const struct tui_node child = make_child(tree, id, node.first_chain + i);
		if (!tacho_vec_push(&tree->nodes, child))
			return false;
		i += child.chain_count;
	}

	struct tui_node *parent = &tree->nodes.items[id];
	parent->split = true;
	parent->first_child = first_child;
	parent->child_count = (uint32_t)tree->nodes.count - first_child;
	qsort(tree->nodes.items + first_child, parent->child_count, sizeof(node),
	      by_falling_period);
	return !tree->scratch.failed;
}
