#include "report/rows_text.h"

#include "base/ordered_text.h"

#define WORK_PER_RUN 1024 /* rows, and the stacks under them */

struct sharing {
	const struct tacho_rows_text *rows;
	struct tacho_text *out;
	TACHO_VEC(size_t) ends; /* of the runs of rows */
	struct tacho_call_tree trees[TACHO_MAX_WORKERS];
};

static void sharing_fini(struct sharing *sharing)
{
	tacho_vec_fini(&sharing->ends);
	for (size_t i = 0; i < TACHO_MAX_WORKERS; i++)
		tacho_call_tree_fini(&sharing->trees[i]);
}

static struct tacho_error *make_run(void *context, size_t run, unsigned worker,
				    struct tacho_text *out)
{
	struct sharing *sharing = context;
	const struct tacho_rows_text *rows = sharing->rows;
	const bool graphs = rows->report->layout->opts.graph.form != TACHO_NO_GRAPH;
	TACHO_LOCAL(tacho_text) scratch = { 0 };
	/* Where it is kept, it shares cache lines with those of other workers. */
	TACHO_LOCAL(tacho_call_tree) tree = sharing->trees[worker];

	sharing->trees[worker] = (struct tacho_call_tree){ 0 };
	for (size_t i = run ? sharing->ends.items[run - 1] : 0; i < sharing->ends.items[run]; i++) {
		const struct tacho_row *row = &rows->table->rows.items[i];

		rows->add_line(rows->context, i, &scratch, out);
		if (graphs && row->part_count) {
			TACHO_TRY(tacho_call_graph_build(rows->report, rows->table, row, &tree));
			TACHO_TRY(tacho_graph_text(rows->report, rows->table, &tree, rows->opts,
						   out));
		}
	}
	sharing->trees[worker] = tree;
	tree = (struct tacho_call_tree){ 0 };
	return tacho_text_check(&scratch);
}

static size_t end_of_run(const struct tacho_rows_text *rows, size_t row)
{
	for (size_t work = 0; row < rows->count && work < WORK_PER_RUN; row++)
		work += 1 + (size_t)rows->table->rows.items[row].part_count;
	return row;
}

static struct tacho_error *pass_on(void *context, struct tacho_text *text)
{
	const struct sharing *sharing = context;

	if (sharing->rows->opts->flush)
		return sharing->rows->opts->flush(text);
	tacho_text_append(sharing->out, text->bytes, text->length);
	return NULL;
}

struct tacho_error *tacho_rows_text(const struct tacho_rows_text *rows, struct tacho_text *out)
{
	const struct tacho_text_opts *opts = rows->opts;
	TACHO_LOCAL(sharing) sharing = { .rows = rows, .out = out };
	TACHO_LOCAL(tacho_ordered_text)
	text = { .pool = opts->pool, .make = make_run, .pass_on = pass_on, .context = &sharing };

	if (opts->flush)
		TACHO_TRY(opts->flush(out));
	for (size_t row = 0; row < rows->count;)
		if (!tacho_vec_push(&sharing.ends, row = end_of_run(rows, row)))
			return tacho_error_no_memory();
	TACHO_TRY(tacho_ordered_text_run(&text, sharing.ends.count));
	return tacho_text_check(out);
}
