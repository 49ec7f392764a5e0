/* Flame graphs in SVG, plain and differential: one for each event, with the root at the top. */
#include <inttypes.h>
#include <math.h>

#include "export/export.h"
#include "export/sink.h"
#include "export/spelling.h"
#include "export/web.h"
#include "profile/clock_time.h"
#include "profile/wall_time.h"
#include "report/diff/noise.h"

/* In pixels. web/svg/flame.js has the same. */
#define WIDTH 1200
#define MARGIN 10
#define ROW 17
#define CHARACTER 6.7
#define PADDING 4

#define HEADER 44
#define CAPTION 30
#define NARROWEST 0.1
#define WORD "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

struct svg_box {
	uint32_t node;
	double x, width;
	uint64_t totals[2];
};

struct graph {
	const struct tacho_stack_table_event *event;
	size_t first, count; /* of the boxes */
	uint32_t rows;
	bool is_partial;		       /* some boxes are too narrow to draw */
	struct tacho_noise noise, total_noise; /* if it is differential */
};

struct svg_drawing {
	const struct tacho_profile *profile;
	const struct tacho_stack_table *stack_table;
	bool differential;
	TACHO_VEC(struct svg_box) boxes;
	TACHO_VEC(struct graph) graphs;
	struct tacho_text scratch, label;
};

static void svg_drawing_fini(struct svg_drawing *drawing)
{
	tacho_vec_fini(&drawing->boxes);
	tacho_vec_fini(&drawing->graphs);
	tacho_text_fini(&drawing->scratch);
	tacho_text_fini(&drawing->label);
}

/* Layout. */

static void add_up(const struct tacho_stack_table *stack_table, uint32_t event,
		   uint64_t (*totals)[2])
{
	tacho_vec_each(track, &stack_table->tracks)
		if (track->event == event)
			tacho_track_each(sample, stack_table, track)
				totals[sample->node][track->side] += sample->period;
	for (size_t node = stack_table->nodes.count - 1; node > 0; node--)
		for (size_t side = 0; side < 2; side++)
			totals[stack_table->nodes.items[node].parent][side] += totals[node][side];
}

/* A box is as wide as both sides together, so that code which has gone is still there to see. */
static struct tacho_error *lay_out(struct svg_drawing *drawing, uint32_t event)
{
	const struct tacho_stack_table *stack_table = drawing->stack_table;
	const struct tacho_stack_table_node *nodes = stack_table->nodes.items;
	TACHO_AUTOFREE uint64_t(*totals)[2] = calloc(stack_table->nodes.count, sizeof(*totals));
	TACHO_AUTOFREE double *next_x =
		calloc(stack_table->depth + 2, sizeof(*next_x)); /* by depth */
	struct graph graph = { &stack_table->events.items[event], drawing->boxes.count, .rows = 1 };

	if (!totals || !next_x)
		return tacho_error_no_memory();
	add_up(stack_table, event, totals);

	const double scale =
		(WIDTH - 2 * MARGIN) / fmax((double)totals[0][0] + (double)totals[0][1], 1);
	next_x[0] = MARGIN;
	for (uint32_t node = 0; node < stack_table->nodes.count;) {
		const uint32_t depth = nodes[node].depth;
		const struct svg_box box = { node,
					     next_x[depth],
					     ((double)totals[node][0] + (double)totals[node][1]) *
						     scale,
					     { totals[node][0], totals[node][1] } };

		next_x[depth] += box.width;
		next_x[depth + 1] = box.x;
		if (box.width < NARROWEST) {
			graph.is_partial |= box.width > 0;
			node = nodes[node].end;
			continue;
		}
		if (!tacho_vec_push(&drawing->boxes, box))
			return tacho_error_no_memory();
		graph.count++;
		graph.rows = TACHO_MAX(graph.rows, depth + 1);
		node++;
	}
	if (drawing->differential) {
		graph.noise = tacho_noise_of_parts(drawing->profile, event, 1, graph.count);
		graph.total_noise = tacho_noise_of_total(drawing->profile, event, 1);
	}
	return tacho_vec_push(&drawing->graphs, graph) ? NULL : tacho_error_no_memory();
}

/* Words and colours. Numbers avoid printf's %f, which follows the locale. */

static void add_real(struct tacho_text *out, double value, int source_paths)
{
	tacho_text_fixed(out, (uint64_t)fmin(round(value * exp10(source_paths)), 1e18),
			 source_paths);
}

static void add_weight(struct tacho_text *out, const struct graph *graph, uint64_t weight)
{
	if (!graph->event->of->nanoseconds) {
		tacho_text_decimal(out, weight, 0, 0);
		return;
	}
	add_real(out, (double)weight / (weight >= TACHO_NS_PER_S ? 1e9 : 1e6), 3);
	tacho_text_add(out, weight >= TACHO_NS_PER_S ? " s" : " ms");
}

static bool is_real(const struct tacho_noise *noise, const uint64_t totals[2])
{
	return tacho_change_is_real(tacho_noise_judge(noise, totals[0], totals[1]));
}

static void add_change(struct tacho_text *out, const struct graph *graph, const uint64_t totals[2],
		       bool real)
{
	add_weight(out, graph, totals[0]);
	tacho_text_add(out, " → ");
	add_weight(out, graph, totals[1]);
	if (totals[0]) {
		tacho_text_add(out, totals[1] < totals[0] ? ", -" : ", +");
		add_real(out, fabs((double)totals[1] / (double)totals[0] - 1) * 100, 1);
		tacho_text_char(out, '%');
	} else {
		tacho_text_add(out, ", new");
	}
	tacho_text_add(out, real ? "" : ", within noise");
}

/* Grey for noise; else from a tint to full red or blue at a factor of 3. */
static void add_change_colour(struct tacho_text *out, const uint64_t totals[2], bool real)
{
	const double before = (double)totals[0], after = (double)totals[1];
	const double strength = real ? fmin(2 * fabs(after - before) / (after + before), 1) : 0;

	tacho_text_printf(out, "hsl(%d,%d%%,%d%%)", real && after > before ? 6 : 212,
			  (int)(90 * sqrt(strength)), (int)(89 - 21 * strength));
}

static void add_site_colour(struct tacho_text *out, const struct tacho_stack_table_site *site)
{
	/* Hue, its range, and saturation. */
	static const unsigned shades[TACHO_SITE_KINDS][3] = {
		[TACHO_SITE_PROGRAM] = { 12, 24, 92 }, [TACHO_SITE_LIBRARY] = { 42, 14, 80 },
		[TACHO_SITE_JIT] = { 110, 40, 48 },    [TACHO_SITE_PYTHON] = { 96, 30, 56 },
		[TACHO_SITE_JAVA] = { 150, 24, 50 },   [TACHO_SITE_JAVASCRIPT] = { 268, 30, 62 },
		[TACHO_SITE_KERNEL] = { 196, 26, 70 }, [TACHO_SITE_UNKNOWN] = { 30, 1, 8 },
		[TACHO_SITE_MARK] = { 340, 1, 70 },    [TACHO_SITE_THREAD] = { 225, 1, 18 },
	};
	const unsigned *shade = shades[site ? site->kind : TACHO_SITE_THREAD];
	const uint32_t hash = site ? (uint32_t)tacho_hash_bytes(site->name, strlen(site->name)) : 0;

	tacho_text_printf(out, "hsl(%u,%u%%,%u%%)", shade[0] + hash % shade[1], shade[2],
			  70 + (hash >> 16) % 10);
}

static void add_label(struct svg_drawing *drawing, double width, struct tacho_text *out)
{
	struct tacho_text *label = &drawing->label;
	const double room = floor((width - 2 * PADDING) / CHARACTER);

	if (room < 3)
		return;

	/* A name's last part says more than its namespaces. */
	char *start = (char *)tacho_text_string(label);
	bool whole;
	while (!(whole = tacho_text_fit(start, strlen(start), (size_t)room) == strlen(start))) {
		char *end = start + strspn(start, WORD);

		if (end == start || !tacho_starts_with(end, "::") || !end[2])
			break;
		start = end + 2;
	}
	if (!whole)
		start[tacho_text_fit(start, strlen(start), (size_t)room - 1)] = '\0';
	tacho_text_xml(out, start);
	tacho_text_add(out, whole ? "" : "…");
}

static void add_box(struct svg_drawing *drawing, const struct graph *graph,
		    const struct svg_box *box, struct tacho_text *out)
{
	const struct tacho_stack_table_node *node = &drawing->stack_table->nodes.items[box->node];
	const struct tacho_stack_table_site *site =
		box->node ? &drawing->stack_table->sites.items[node->site] : NULL;
	const char *name = site ? site->name : "all";
	const bool real = drawing->differential &&
			  is_real(site ? &graph->noise : &graph->total_noise, box->totals);

	drawing->scratch.length = drawing->label.length = 0;
	if (site && site->kind < TACHO_SITE_MARK)
		tacho_text_short_name(&drawing->scratch, name);
	else
		tacho_text_add(&drawing->scratch, name);
	tacho_text_name(&drawing->label, tacho_text_string(&drawing->scratch));
	out->failed |= drawing->scratch.failed || drawing->label.failed;

	tacho_text_add(out, "<g data-label=\"");
	tacho_text_xml(out, tacho_text_string(&drawing->label));
	tacho_text_add(out, "\"><title>");
	tacho_text_xml(out, name);
	tacho_text_add(out, " (");
	if (drawing->differential) {
		add_change(out, graph, box->totals, real);
	} else {
		add_weight(out, graph, box->totals[0]);
		tacho_text_add(out, ", ");
		add_real(out, box->width * 100 / (WIDTH - 2 * MARGIN), 2);
		tacho_text_char(out, '%');
	}
	tacho_text_add(out, ")</title><rect x=\"");
	add_real(out, box->x, 3);
	tacho_text_add(out, "\" width=\"");
	add_real(out, box->width, 3);
	tacho_text_printf(out, "\" y=\"%u\" height=\"%d\" fill=\"", node->depth * ROW, ROW - 1);
	if (drawing->differential)
		add_change_colour(out, box->totals, real);
	else
		add_site_colour(out, site);
	tacho_text_add(out, "\"/><text x=\"");
	add_real(out, box->x + PADDING, 1);
	tacho_text_printf(out, "\" y=\"%u\">", node->depth * ROW + 12);
	add_label(drawing, box->width, out);
	tacho_text_add(out, "</text></g>\n");
}

static void add_caption(const struct svg_drawing *drawing, const struct graph *graph,
			struct tacho_text *out)
{
	const struct tacho_stack_table_event *event = graph->event;

	tacho_text_printf(out, "<text class=\"caption\" x=\"%d\" y=\"-8\">", MARGIN);
	tacho_text_xml(out, event->of->name);
	tacho_text_add(out, ": ");
	if (drawing->differential) {
		const uint64_t totals[] = { event->totals[0].period, event->totals[1].period };

		add_change(out, graph, totals, is_real(&graph->total_noise, totals));
		tacho_text_add(out,
			       ". Red grew, blue shrank, grey is noise; width is both together.");
	} else {
		add_weight(out, graph, event->totals[0].period);
		if (event->of->recorded)
			tacho_text_printf(out, "%s in %" PRIu64 " samples",
					  event->of->nanoseconds ? "" : " events",
					  event->totals[0].count);
	}
	tacho_text_add(out, "</text>\n");
}

static struct tacho_error *write_graphs(struct svg_drawing *drawing, size_t top,
					struct tacho_sink *sink)
{
	struct tacho_text *out = &sink->text;

	tacho_vec_each(graph, &drawing->graphs) {
		const struct tacho_stack_table_event *event = graph->event;

		top += CAPTION;
		tacho_text_printf(out,
				  "<g class=\"graph\" transform=\"translate(0 %zu)\" data-event=\"",
				  top);
		tacho_text_xml(out, event->of->name);
		tacho_text_add(out, graph->is_partial ? "\" data-partial=\"" : "");
		if (drawing->differential)
			tacho_text_printf(out, "\" data-before=\"%" PRIu64,
					  event->totals[0].period);
		tacho_text_printf(out, "\" data-weight=\"%" PRIu64 "\">\n",
				  event->totals[drawing->differential].period);
		add_caption(drawing, graph, out);
		for (size_t i = 0; i < graph->count; i++) {
			add_box(drawing, graph, &drawing->boxes.items[graph->first + i], out);
			TACHO_TRY(tacho_sink_drain(sink));
		}
		tacho_text_add(out, "</g>\n");
		top += (size_t)graph->rows * ROW;
	}
	return NULL;
}

static struct tacho_error *write_drawing(const struct tacho_profile *profile,
					 const struct tacho_stack_table_opts *wanted,
					 const char *title, struct tacho_sink *sink)
{
	TACHO_LOCAL(tacho_stack_table) stack_table = { 0 };
	TACHO_LOCAL(svg_drawing)
	drawing = { .profile = profile,
		    .stack_table = &stack_table,
		    .differential = wanted->by_side };
	const struct tacho_diagnostics *diagnostics = &profile->diagnostics;
	TACHO_LOCAL(tacho_text) filters = { 0 };
	struct tacho_span wall;

	tacho_stack_filter_describe(&profile->opts.stack_filter, &filters);
	TACHO_TRY(tacho_text_check(&filters));
	TACHO_TRY(tacho_profile_wall_span(profile, &wall));

	const size_t notes = HEADER + (wall.start_ns ? ROW : 0);
	const size_t top = notes + diagnostics->list.count * ROW;
	struct tacho_text *out = &sink->text;
	size_t height = top + MARGIN;

	TACHO_TRY(tacho_stack_table_init(&stack_table, profile, wanted));
	for (uint32_t event = 0; event < stack_table.events.count; event++) {
		const struct tacho_total *totals = stack_table.events.items[event].totals;

		if (!totals[0].count || (drawing.differential && !totals[1].count))
			continue;
		TACHO_TRY(lay_out(&drawing, event));
	}
	tacho_vec_each(graph, &drawing.graphs)
		height += CAPTION + (size_t)graph->rows * ROW;
	if (drawing.differential && !drawing.graphs.count)
		return tacho_error_new(TACHO_ERR_INVALID, "record both with the same -e",
				       "no event has samples in both profiles");

	tacho_text_printf(out,
			  "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
			  "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%zu\" "
			  "viewBox=\"0 0 %d %zu\">\n<style>%s</style>\n"
			  "<rect class=\"paper\" width=\"100%%\" height=\"100%%\"/>\n"
			  "<text class=\"title\" x=\"%d\" y=\"28\">",
			  WIDTH, height, WIDTH, height, tacho_web_svg_style, MARGIN);
	tacho_text_xml(out, title);
	tacho_text_xml(out, tacho_text_string(&filters));
	tacho_text_add(out, "</text>\n");
	if (wall.start_ns) {
		tacho_text_printf(out, "<text class=\"subtitle\" x=\"%d\" y=\"%d\">Recorded from ",
				  MARGIN, HEADER + 4);
		tacho_text_clock_time(out, wall.start_ns);
		tacho_text_add(out, "</text>\n");
	}
	for (size_t i = 0; i < diagnostics->list.count; i++) {
		tacho_text_printf(out, "<text class=\"note\" x=\"%d\" y=\"%zu\">Warning: ", MARGIN,
				  notes + i * ROW + 8);
		tacho_text_xml(out, tacho_error_cause(diagnostics->list.items[i]));
		tacho_text_add(out, "</text>\n");
	}
	TACHO_TRY(write_graphs(&drawing, top, sink));
	tacho_text_printf(out, "<script><![CDATA[\n%s]]></script>\n</svg>\n", tacho_web_svg_script);
	return NULL;
}

static struct tacho_error *write_svg(const struct tacho_profile *profile,
				     const struct tacho_export_opts *opts, struct tacho_sink *sink)
{
	return write_drawing(
		profile,
		&(struct tacho_stack_table_opts){ .event = opts->event, .comm_roots = true },
		opts->title, sink);
}

const struct tacho_export_format tacho_export_svg = {
	.name = "svg",
	.summary = "a flame graph",
	.extensions = { ".svg" },
	.needs = TACHO_FLAME_NEEDS | TACHO_NEED_COMM,
	.takes = TACHO_TAKES_TITLE,
	.write = write_svg,
};

struct tacho_error *tacho_export_diff(const struct tacho_profile *profile, const char *path)
{
	TACHO_LOCAL(tacho_sink) sink = { 0 };
	TACHO_LOCAL(tacho_text) title = { 0 };

	assert(profile->inputs.count == 2);
	tacho_text_printf(&title, "%s → %s", profile->inputs.items[0].name,
			  profile->inputs.items[1].name);
	TACHO_TRY(tacho_text_check(&title));
	TACHO_TRY(tacho_sink_init(&sink, profile, path, tacho_export_path_is_gzip(path)));
	/* Threads' names are left out: a program's next build often has another. */
	TACHO_TRY(write_drawing(profile, &(struct tacho_stack_table_opts){ .by_side = true },
				tacho_text_string(&title), &sink));
	return tacho_sink_commit(&sink);
}
