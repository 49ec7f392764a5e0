#include "report/call_tree.h"

/* What is left of one entry's stack. */
struct chain {
	const uint32_t *next;
	uint32_t left;
	uint32_t branch; /* while its node is being split */
	struct tacho_total total;
};

/* The chains that go on with one kind of frame. */
struct branch {
	struct tacho_total total;
	uint32_t kind, frame;
	uint32_t count, next;
};

struct span {
	uint32_t first, count;
};

struct tacho_call_trees {
	const struct tacho_report *report;
	ptrdiff_t step;
	uint32_t *kinds;     /* by frame: equal for frames that merge */
	uint32_t *branch_of; /* by kind, plus 1, while a node is being split */
	TACHO_VEC(struct chain) chains, spare;
	TACHO_VEC(struct branch) branches;
	TACHO_VEC(struct span) spans; /* by node: its chains */
};

void tacho_call_tree_fini(struct tacho_call_tree *tree)
{
	tacho_vec_fini(&tree->nodes);
	tacho_vec_fini(&tree->frames);
}

struct kind_key {
	uint64_t where;
	uint32_t function, line;
};

static bool find_kinds(struct tacho_call_trees *trees)
{
	const struct tacho_profile *profile = trees->report->profile;
	const struct tacho_graph_opts *opts = &trees->report->layout->opts.graph;
	TACHO_LOCAL(tacho_table) keys = TACHO_TABLE(struct kind_key, struct kind_key);

	for (size_t i = 0; i < profile->frames.count; i++) {
		const struct tacho_profile_frame *frame = &profile->frames.items[i];
		const bool by_line = opts->key == TACHO_BY_LINE && frame->file;

		trees->kinds[i] = frame->function;
		if (opts->key == TACHO_BY_FUNCTION)
			continue;

		const void *entry = tacho_table_get(
			&keys, &(struct kind_key){ by_line ? (uintptr_t)frame->file
						   : opts->key == TACHO_BY_LINE ? 0
										: frame->offset,
						   frame->function, by_line ? frame->line : 0 });
		if (!entry)
			return false;
		trees->kinds[i] = tacho_table_id(&keys, entry);
	}
	return true;
}

struct tacho_call_trees *tacho_call_trees_new(const struct tacho_report *report)
{
	const struct tacho_profile *profile = report->profile;
	TACHO_SCOPED(tacho_call_trees) trees = calloc(1, sizeof(*trees));

	if (!trees)
		return NULL;
	trees->report = report;
	trees->step = report->layout->opts.graph.order == TACHO_CALLER_FIRST ? -1 : 1;
	trees->kinds = calloc(profile->frames.count, sizeof(*trees->kinds));
	trees->branch_of = calloc(TACHO_MAX(profile->frames.count, profile->functions.count),
				  sizeof(*trees->branch_of));
	return trees->kinds && trees->branch_of && find_kinds(trees) ? TACHO_STEAL(trees) : NULL;
}

void tacho_call_trees_free(struct tacho_call_trees *trees)
{
	if (!trees)
		return;
	free(trees->kinds);
	free(trees->branch_of);
	tacho_vec_fini(&trees->chains);
	tacho_vec_fini(&trees->spare);
	tacho_vec_fini(&trees->branches);
	tacho_vec_fini(&trees->spans);
	free(trees);
}

static void advance(struct chain *chain, ptrdiff_t step)
{
	if (--chain->left)
		chain->next += step;
}

static bool take_chains(struct tacho_call_trees *trees, const struct tacho_part *parts,
			size_t count)
{
	const struct tacho_profile *profile = trees->report->profile;

	trees->chains.count = 0;
	if (!tacho_vec_reserve(&trees->chains, count) || !tacho_vec_reserve(&trees->spare, count))
		return false;
	for (size_t i = 0; i < count; i++) {
		const struct tacho_entry *entry = tacho_profile_entry(profile, parts[i].entry);
		size_t depth;
		const uint32_t *frames = tacho_profile_stack(profile, entry->key.stack, &depth);
		size_t start = parts[i].position;

		if (!depth)
			continue;
		if (start == TACHO_WHOLE_ENTRY)
			start = trees->step < 0 ? depth - 1 : 0;
		trees->chains.items[trees->chains.count++] =
			(struct chain){ frames + start,
					(uint32_t)(trees->step < 0 ? start + 1 : depth - start),
					0,
					{ entry->period, entry->count } };
	}
	return true;
}

/* Sum the chains into branches, or into the node's own; false without memory. */
static bool find_branches(struct tacho_call_trees *trees, struct span span,
			  struct tacho_total *out_own)
{
	trees->branches.count = 0;
	if (!tacho_vec_reserve(&trees->branches, span.count))
		return false;
	for (uint32_t i = 0; i < span.count; i++) {
		struct chain *chain = &trees->chains.items[span.first + i];

		if (!chain->left) {
			tacho_total_add(out_own, chain->total);
			continue;
		}

		const uint32_t frame = *chain->next, kind = trees->kinds[frame];
		if (!trees->branch_of[kind]) {
			trees->branches.items[trees->branches.count++] =
				(struct branch){ .kind = kind, .frame = frame };
			trees->branch_of[kind] = (uint32_t)trees->branches.count;
		}

		struct branch *branch = &trees->branches.items[trees->branch_of[kind] - 1];
		chain->branch = kind;
		tacho_total_add(&branch->total, chain->total);
		branch->frame = TACHO_MIN(branch->frame, frame);
		branch->count++;
	}
	return true;
}

static int by_falling_period(const void *left, const void *right)
{
	const struct branch *a = left, *b = right;
	const int order = TACHO_CMP(b->total.period, a->total.period);

	return order ? order : TACHO_CMP(a->frame, b->frame);
}

/* Make a child of each branch that is large enough, with its chains side by side. */
static bool split(struct tacho_call_trees *trees, struct tacho_call_tree *tree, uint32_t node,
		  double least)
{
	const struct span span = trees->spans.items[node];
	const size_t found = trees->branches.count;
	uint32_t placed = 0;

	trees->branches.count = 0;
	for (size_t i = 0; i < found; i++) {
		trees->branch_of[trees->branches.items[i].kind] = 0;
		if ((double)trees->branches.items[i].total.period >= least)
			trees->branches.items[trees->branches.count++] = trees->branches.items[i];
	}
	tacho_vec_sort(&trees->branches, by_falling_period);
	if (!tacho_vec_reserve(&tree->nodes, trees->branches.count) ||
	    !tacho_vec_reserve(&trees->spans, trees->branches.count))
		return false;
	tree->nodes.items[node].first_child = (uint32_t)tree->nodes.count;
	tree->nodes.items[node].child_count = (uint32_t)trees->branches.count;
	tree->nodes.items[node].pruned = trees->branches.count < found;
	tacho_vec_each(branch, &trees->branches) {
		trees->branch_of[branch->kind] = (uint32_t)(branch - trees->branches.items) + 1;
		branch->next = placed;
		tree->nodes.items[tree->nodes.count++] =
			(struct tacho_call_node){ .total = branch->total, .parent = node };
		trees->spans.items[trees->spans.count++] =
			(struct span){ span.first + placed, branch->count };
		placed += branch->count;
	}
	for (uint32_t i = 0; i < span.count; i++) {
		const struct chain *chain = &trees->chains.items[span.first + i];
		const uint32_t branch = chain->left ? trees->branch_of[chain->branch] : 0;

		if (branch)
			trees->spare.items[trees->branches.items[branch - 1].next++] = *chain;
	}
	if (placed)
		memcpy(trees->chains.items + span.first, trees->spare.items,
		       placed * sizeof(struct chain));
	tacho_vec_each(branch, &trees->branches)
		trees->branch_of[branch->kind] = 0;
	return true;
}

/* Give a node the frames on which all its chains agree. */
static bool take_frames(struct tacho_call_trees *trees, struct tacho_call_tree *tree, uint32_t node)
{
	const struct span span = trees->spans.items[node];
	struct chain *chains = trees->chains.items + span.first;

	tree->nodes.items[node].first_frame = (uint32_t)tree->frames.count;
	while (chains[0].left) {
		uint32_t frame = *chains[0].next;

		for (uint32_t i = 1; i < span.count; i++) {
			if (!chains[i].left || trees->kinds[*chains[i].next] != trees->kinds[frame])
				return true;
			frame = TACHO_MIN(frame, *chains[i].next);
		}
		if (!tacho_vec_push(&tree->frames, frame))
			return false;
		tree->nodes.items[node].frame_count++;
		for (uint32_t i = 0; i < span.count; i++)
			advance(&chains[i], trees->step);
	}
	return true;
}

struct tacho_error *tacho_call_tree_build(struct tacho_call_trees *trees,
					  const struct tacho_report_table *table,
					  const struct tacho_row *row, struct tacho_call_tree *out)
{
	const struct tacho_graph_opts *opts = &trees->report->layout->opts.graph;
	const double share = opts->threshold / 100;
	const double least = (double)table->members.items[0].total.period * share;
	const bool fractal = opts->form == TACHO_FRACTAL;
	const uint64_t period = tacho_row_figures(table, row, 0)[TACHO_FIGURE_CHILDREN];

	out->nodes.count = out->frames.count = trees->spans.count = 0;
	if (!tacho_vec_push(&out->nodes, (struct tacho_call_node){ .total.period = period }))
		return tacho_error_no_memory();
	if (!fractal && (double)period < least)
		return NULL;
	if (!take_chains(trees, table->parts + row->first_part, row->part_count) ||
	    !tacho_vec_push(&trees->spans, (struct span){ 0, (uint32_t)trees->chains.count }))
		return tacho_error_no_memory();
	out->nodes.items[0].total = (struct tacho_total){ 0 };
	tacho_vec_each(chain, &trees->chains)
		tacho_total_add(&out->nodes.items[0].total, chain->total);

	for (uint32_t id = 0; id < out->nodes.count; id++) {
		if (id && !take_frames(trees, out, id))
			return tacho_error_no_memory();

		struct tacho_call_node *node = &out->nodes.items[id];
		if (!find_branches(trees, trees->spans.items[id], &node->own) ||
		    !split(trees, out, id,
			   fractal ? (double)(node->total.period - node->own.period) * share
				   : least))
			return tacho_error_no_memory();
	}
	return NULL;
}

void tacho_call_frame_text(const struct tacho_report *report, uint32_t id, struct tacho_text *out)
{
	const struct tacho_layout_opts *opts = &report->layout->opts;
	const struct tacho_profile_frame *frame = &report->profile->frames.items[id];
	const struct tacho_function *function = tacho_profile_function(report->profile, id);

	if (!function->name || opts->graph.key == TACHO_BY_FUNCTION ||
	    (opts->graph.key == TACHO_BY_LINE && !frame->file)) {
		tacho_function_text(function, out);
		return;
	}
	tacho_text_name(out, function->name);
	tacho_text_char(out, ' ');
	if (frame->file) {
		tacho_line_text(report->profile, id, opts->full_paths, out);
	} else {
		tacho_text_char(out, '+');
		tacho_text_decimal(out, function->symbol ? frame->offset - function->offset : 0, 0,
				   ' ');
	}
	tacho_text_add(out, function->inlined ? " (inlined)" : "");
}
