#include "report/rows_text.h"

#define WORK_PER_RUN 1024 /* rows, and the stacks under them */
#define RUNS_AT_ONCE 16

struct rows_text_run {
	size_t first, end;
	struct tacho_text text;
};

struct sharing {
	const struct tacho_rows_text *rows;
	struct rows_text_run runs[RUNS_AT_ONCE];
	struct tacho_call_tree trees[TACHO_MAX_WORKERS];
};

static void sharing_fini(struct sharing *sharing)
{
	for (size_t i = 0; i < RUNS_AT_ONCE; i++)
		tacho_text_fini(&sharing->runs[i].text);
	for (size_t i = 0; i < TACHO_MAX_WORKERS; i++)
		tacho_call_tree_fini(&sharing->trees[i]);
}

static struct tacho_error *make_run(void *context, size_t job, unsigned worker)
{
	struct sharing *sharing = context;
	const struct tacho_rows_text *rows = sharing->rows;
	struct rows_text_run *run = &sharing->runs[job];
	const bool graphs = rows->report->layout->opts.graph.form != TACHO_NO_GRAPH;
	TACHO_LOCAL(tacho_text) scratch = { 0 };
	/* Where these two are kept, they share cache lines with those of other workers. */
	TACHO_LOCAL(tacho_call_tree) tree = sharing->trees[worker];
	TACHO_LOCAL(tacho_text) text = run->text;

	sharing->trees[worker] = (struct tacho_call_tree){ 0 };
	run->text = (struct tacho_text){ 0 };
	for (size_t i = run->first, end = run->end; i < end; i++) {
		const struct tacho_row *row = &rows->table->rows.items[i];

		rows->add_line(rows->context, i, &scratch, &text);
		if (graphs && row->part_count) {
			TACHO_TRY(tacho_call_graph_build(rows->report, rows->table, row, &tree));
			TACHO_TRY(tacho_graph_text(rows->report, rows->table, &tree, rows->opts,
						   &text));
		}
	}
	sharing->trees[worker] = tree;
	tree = (struct tacho_call_tree){ 0 };
	run->text = text;
	text = (struct tacho_text){ 0 };
	return tacho_text_check(scratch.failed ? &scratch : &run->text);
}

static size_t end_of_run(const struct tacho_rows_text *rows, size_t row)
{
	for (size_t work = 0; row < rows->count && work < WORK_PER_RUN; row++)
		work += 1 + (size_t)rows->table->rows.items[row].part_count;
	return row;
}

static struct tacho_error *pass_on(const struct tacho_text_opts *opts, struct tacho_text *text,
				   struct tacho_text *out)
{
	if (opts->flush)
		return opts->flush(text);
	tacho_text_append(out, text->bytes, text->length);
	text->length = 0;
	return NULL;
}

struct tacho_error *tacho_rows_text(const struct tacho_rows_text *rows, struct tacho_text *out)
{
	const struct tacho_text_opts *opts = rows->opts;
	TACHO_LOCAL(sharing) sharing = { .rows = rows };

	if (opts->flush)
		TACHO_TRY(opts->flush(out));
	for (size_t row = 0; row < rows->count;) {
		size_t count = 0;

		while (row < rows->count && count < (opts->pool ? RUNS_AT_ONCE : 1)) {
			sharing.runs[count].first = row;
			row = sharing.runs[count++].end = end_of_run(rows, row);
		}
		TACHO_TRY(opts->pool ? tacho_pool_run(opts->pool, count, make_run, &sharing)
				     : make_run(&sharing, 0, 0));
		for (size_t i = 0; i < count; i++)
			TACHO_TRY(pass_on(opts, &sharing.runs[i].text, out));
	}
	return tacho_text_check(out);
}
