#include "report/call_graph.h"

static bool add_row_chains(const struct tacho_profile *profile, const struct tacho_part *parts,
			   size_t count, bool to_callers, struct tacho_call_tree *tree)
{
	for (const struct tacho_part *part = parts; part < parts + count; part++) {
		const struct tacho_entry *entry = tacho_profile_entry(profile, part->entry);
		struct tacho_call_chain chain = tacho_call_chain_of(profile, entry);

		chain.truncated = false;
		if (part->position != TACHO_WHOLE_ENTRY)
			chain.position = (int32_t)part->position;
		else if (!to_callers)
			chain.position = tacho_call_chain_top(&chain);
		if (entry->key.stack && !tacho_call_tree_add_chain(tree, chain))
			return false;
	}
	return true;
}

/* The period of the chains that go on beyond a node that has yet to be split. */
static uint64_t continuing_period(const struct tacho_call_tree *tree, uint32_t id)
{
	const struct tacho_call_node *node = &tree->nodes.items[id];
	uint64_t period = 0;

	for (uint32_t i = node->first_chain; i < node->first_chain + node->chain_count; i++)
		if (tacho_call_chain_next(tree->profile, &tree->chains.items[i]) != TACHO_NO_ID)
			period += tree->chains.items[i].total.period;
	return period;
}

struct tacho_error *tacho_call_graph_build(const struct tacho_report *report,
					   const struct tacho_report_table *table,
					   const struct tacho_row *row,
					   struct tacho_call_tree *tree)
{
	const struct tacho_graph_opts *opts = &report->layout->opts.graph;
	const double share = opts->threshold / 100;
	const double minimum = (double)table->members.items[0].total.period * share;
	const bool fractal = opts->form == TACHO_FRACTAL;
	const bool to_callers = opts->order != TACHO_CALLER_FIRST;

	tacho_call_tree_clear(tree);
	if ((!tree->profile && !tacho_call_tree_init(tree, report->profile, opts->key, false)) ||
	    !tacho_call_tree_add_root(tree, to_callers))
		return tacho_error_no_memory();
	if (!fractal && (double)tacho_row_figures(table, row, 0)[TACHO_FIGURE_CHILDREN] < minimum)
		return NULL;
	if (!add_row_chains(report->profile, table->parts + row->first_part, row->part_count,
			    to_callers, tree))
		return tacho_error_no_memory();
	for (uint32_t id = 0; id < tree->nodes.count; id++)
		if ((id && !tacho_call_tree_extend(tree, id)) ||
		    !tacho_call_tree_split(tree, id,
					   fractal ? (double)continuing_period(tree, id) * share
						   : minimum))
			return tacho_error_no_memory();
	return NULL;
}

bool tacho_row_has_frame(const struct tacho_layout *layout, const struct tacho_row *row,
			 bool of_function)
{
	for (const struct tacho_field *field = layout->fields;
	     field < layout->fields + layout->field_count; field++) {
		const struct tacho_column *column = field->column;
		const bool is_function = strcmp(column->name, "symbol") == 0 ||
					 strcmp(column->name, "function") == 0 ||
					 strcmp(column->name, "srcline") == 0;

		if (column->kind == TACHO_FRAME_KEY &&
		    (!layout->opts.hierarchy || field->key <= row->level) &&
		    (is_function || (!of_function && strcmp(column->name, "dso") == 0)))
			return true;
	}
	return false;
}

static bool is_same_function(const struct tacho_profile *profile, uint32_t a, uint32_t b)
{
	const struct tacho_function *left = tacho_profile_function(profile, a),
				    *right = tacho_profile_function(profile, b);

	if (left->name || right->name)
		return left == right;
	return left->module == right->module &&
	       (!left->module ||
		profile->frames.items[a].extent == profile->frames.items[b].extent);
}

/* Where a frame's function is in a chain: its innermost or outermost call. -1 if it is not. */
static int32_t position_of(const struct tacho_profile *profile,
			   const struct tacho_call_chain *chain, uint32_t frame, bool innermost)
{
	int32_t found = -1;

	for (uint32_t i = 0; i < chain->depth && !(innermost && found >= 0); i++)
		if (is_same_function(profile, chain->frames[i], frame))
			found = (int32_t)i;
	return found;
}

bool tacho_call_graph_add_root(const struct tacho_report *report,
			       const struct tacho_report_table *table, const struct tacho_row *row,
			       bool to_callers, struct tacho_call_tree *tree)
{
	const struct tacho_profile *profile = report->profile;
	const struct tacho_layout *layout = report->layout;
	const bool is_function = tacho_row_has_frame(layout, row, true);

	if ((!tree->profile &&
	     !tacho_call_tree_init(tree, profile, layout->opts.graph.key, true)) ||
	    !tacho_call_tree_add_root(tree, to_callers))
		return false;
	for (uint32_t i = 0; i < row->part_count; i++) {
		const struct tacho_part part = table->parts[row->first_part + i];
		const struct tacho_entry *entry = tacho_profile_entry(profile, part.entry);
		struct tacho_call_chain chain = tacho_call_chain_of(profile, entry);
		const uint32_t frame = part.position == TACHO_WHOLE_ENTRY
					       ? entry->key.frame
					       : chain.frames[part.position];

		if (is_function)
			chain.position = position_of(profile, &chain, frame,
						     layout->opts.children != TACHO_YES) +
					 (to_callers ? 1 : -1);
		else if (!to_callers)
			chain.position = tacho_call_chain_top(&chain);
		if (chain.position >= 0 && !tacho_call_tree_add_chain(tree, chain))
			return false;
	}
	return true;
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

void tacho_call_frame_label(const struct tacho_report *report, uint32_t id, struct tacho_text *out)
{
	const struct tacho_profile *profile = report->profile;
	TACHO_LOCAL(tacho_text) scratch = { 0 };

	if (id < profile->frames.count && tacho_profile_function(profile, id)->name)
		tacho_call_frame_text(report, id, out);
	else
		tacho_text_name(out, id == TACHO_NO_ID ? "all"
						       : tacho_frame_label(profile, id, &scratch));
	out->failed |= scratch.failed;
}
