/* A row's call graph as perf prints it: as a tree, or as a list of complete chains. */
#include "report/report_text.h"

#define MARGIN "            "
#define BAR "|          "
#define BLANK "           "

struct graph_text_drawing {
	const struct tacho_report *report;
	const struct tacho_graph_opts *opts;
	const struct tacho_call_tree *tree;
	uint64_t whole;
	bool colour;
	struct tacho_text *out;
	struct tacho_text
		prefix; /* what starts each line: the margin, and a bar or blank a level */
};

static void graph_text_drawing_fini(struct graph_text_drawing *drawing)
{
	tacho_text_fini(&drawing->prefix);
}

static void add_value(const struct graph_text_drawing *drawing, struct tacho_total total,
		      uint64_t whole)
{
	const double percent = tacho_percent(total.period, whole);
	const enum tacho_colour colour =
		drawing->colour ? tacho_percent_colour(percent) : TACHO_PLAIN;

	if (drawing->opts->value != TACHO_AS_PERCENT) {
		tacho_text_decimal(drawing->out,
				   drawing->opts->value == TACHO_AS_COUNT ? total.count
									  : total.period,
				   0, ' ');
		return;
	}
	tacho_colour_on(colour, drawing->out);
	tacho_percent_text(percent, drawing->out);
	tacho_colour_off(colour, drawing->out);
}

static void start_line(const struct graph_text_drawing *drawing, const char *text)
{
	tacho_text_append(drawing->out, drawing->prefix.bytes, drawing->prefix.length);
	tacho_text_add(drawing->out, text);
}

/* The line for the first has been started. */
static void add_frames(const struct graph_text_drawing *drawing, const struct tacho_call_node *node,
		       uint32_t first)
{
	for (uint32_t i = first; i < node->frame_count; i++) {
		if (i > first)
			start_line(drawing, "");
		tacho_call_frame_text(drawing->report,
				      drawing->tree->frames.items[node->first_frame + i],
				      drawing->out);
		tacho_text_char(drawing->out, '\n');
	}
}

/* A node whose children are being drawn. */
struct level {
	const struct tacho_call_node *node;
	uint32_t drawn;
	uint64_t whole; /* what their shares are of */
	struct tacho_total rest;
};

static struct level level_of(const struct graph_text_drawing *drawing,
			     const struct tacho_call_node *node, uint64_t fractal_whole)
{
	if (drawing->opts->form != TACHO_FRACTAL)
		return (struct level){ node, 0, drawing->whole, { 0 } };
	return (struct level){
		node, 0, fractal_whole, { fractal_whole, node->total.count - node->own.count }
	};
}

static void add_branch(struct graph_text_drawing *drawing, struct tacho_total total, uint64_t whole,
		       bool last)
{
	start_line(drawing, last ? " --" : "|--");
	add_value(drawing, total, whole);
	tacho_text_add(drawing->out, "--");
}

static bool add_branches(struct graph_text_drawing *drawing, struct level first)
{
	TACHO_LOCAL_VEC(struct level) levels = { 0 };
	const unsigned limit = drawing->opts->print_limit;

	if (!tacho_vec_push(&levels, first))
		return false;
	while (levels.count) {
		struct level *level = tacho_vec_last(&levels);

		if (level->drawn == level->node->child_count || (limit && level->drawn == limit)) {
			if (level->drawn && level->rest.period) {
				add_branch(drawing, level->rest, level->whole, true);
				tacho_text_add(drawing->out, "[...]\n");
			}
			drawing->prefix.length -= --levels.count ? strlen(BAR) : 0;
			continue;
		}

		const struct tacho_call_node *node =
			&drawing->tree->nodes.items[level->node->first_child + level->drawn++];
		if (level->rest.period) {
			level->rest.period -= node->total.period;
			level->rest.count -= node->total.count;
		}

		const bool last = level->drawn == level->node->child_count && !level->rest.period;
		start_line(drawing, BAR "\n");
		add_branch(drawing, node->total, level->whole, last);
		tacho_text_add(&drawing->prefix, last ? BLANK : BAR);
		add_frames(drawing, node, 0);
		if (drawing->prefix.failed ||
		    !tacho_vec_push(&levels,
				    level_of(drawing, node, node->total.period - node->own.period)))
			return false;
	}
	return true;
}

/* perf leaves out a chain's first frame when the row above has just said it. */
static bool starts_with_symbol(const struct tacho_layout_opts *opts)
{
	return !opts->fields && opts->sort && tacho_starts_with(opts->sort, "sym");
}

static bool add_tree(struct graph_text_drawing *drawing)
{
	const struct tacho_call_node *node = drawing->tree->nodes.items;
	uint64_t whole = node->total.period;

	tacho_text_add(&drawing->prefix, MARGIN);
	if (node->child_count == 1 && node[1].total.period == node->total.period) {
		const struct tacho_layout_opts *opts = &drawing->report->layout->opts;
		const uint32_t first = starts_with_symbol(opts);

		node++;
		if (first < node->frame_count) {
			start_line(drawing, "|\n");
			start_line(drawing, "---");
			tacho_text_add(&drawing->prefix, "   ");
			add_frames(drawing, node, first);
		}
	}
	if (!add_branches(drawing, level_of(drawing, node, whole)))
		return false;
	if (node->child_count || node != drawing->tree->nodes.items)
		tacho_text_char(drawing->out, '\n');
	return true;
}

static bool add_chain(struct graph_text_drawing *drawing, uint32_t last)
{
	const struct tacho_call_node *nodes = drawing->tree->nodes.items;
	const bool folded = drawing->opts->form == TACHO_FOLDED;
	TACHO_LOCAL_VEC(uint32_t) path = { 0 };
	const char *before = folded ? " " : "\n                ";

	for (uint32_t id = last; id; id = nodes[id].parent)
		if (!tacho_vec_push(&path, id))
			return false;
	tacho_text_add(drawing->out, folded ? "" : BLANK);
	add_value(drawing, nodes[last].own, drawing->whole);
	while (path.count) {
		const struct tacho_call_node *node = &nodes[path.items[--path.count]];

		for (uint32_t i = 0; i < node->frame_count; i++) {
			tacho_text_add(drawing->out, before);
			tacho_call_frame_text(drawing->report,
					      drawing->tree->frames.items[node->first_frame + i],
					      drawing->out);
			before = folded ? ";" : before;
		}
	}
	tacho_text_add(drawing->out, folded ? "\n" : "\n\n");
	return true;
}

static bool add_chains(struct graph_text_drawing *drawing)
{
	const double minimum = (double)drawing->whole * (drawing->opts->threshold / 100);
	const unsigned limit = drawing->opts->print_limit;
	TACHO_LOCAL_VEC(struct tacho_keyed) ends = { 0 };

	for (uint32_t id = 1; id < drawing->tree->nodes.count; id++) {
		const struct tacho_total own = drawing->tree->nodes.items[id].own;

		if (own.count && (double)own.period >= minimum &&
		    !tacho_vec_push(&ends, (struct tacho_keyed){ ~own.period, id }))
			return false;
	}
	if (!tacho_radix_sort(ends.items, ends.count))
		return false;
	for (size_t i = 0; i < ends.count && (!limit || i < limit); i++)
		if (!add_chain(drawing, (uint32_t)ends.items[i].value))
			return false;
	return true;
}

struct tacho_error *tacho_graph_text(const struct tacho_report *report,
				     const struct tacho_report_table *table,
				     const struct tacho_call_tree *tree,
				     const struct tacho_text_opts *opts, struct tacho_text *out)
{
	const struct tacho_graph_opts *graph = &report->layout->opts.graph;
	TACHO_LOCAL(graph_text_drawing)
	drawing = { report,	  graph, tree,		 table->members.items[0].total.period,
		    opts->colour, out,	 .prefix = { 0 } };

	if (!tree->nodes.items[0].child_count)
		return NULL;
	return (graph->form == TACHO_FLAT || graph->form == TACHO_FOLDED ? add_chains(&drawing)
									 : add_tree(&drawing))
		       ? NULL
		       : tacho_error_no_memory();
}
