/* Putting a table's rows in order: stable passes, from the least important column. */
#include "report/report.h"

struct sorting {
	const struct tacho_report *report;
	const struct tacho_report_table *table;
	const struct tacho_row *rows;
	struct tacho_keyed *order; /* the values are indexes of rows */
	size_t count;
	uint64_t *keys; /* of one column, by row */
	unsigned bits;	/* that the keys of `order` have, of columns that it is not yet sorted by */
};

static bool settle(struct sorting *sorting)
{
	if (!tacho_radix_sort(sorting->order, sorting->count))
		return false;
	for (size_t i = 0; i < sorting->count; i++)
		sorting->order[i].key = 0;
	sorting->bits = 0;
	return true;
}

/* Make `keys` more important than all before. One pass serves as many columns as fit in a word. */
static bool add_keys(struct sorting *sorting)
{
	const uint64_t *keys = sorting->keys;
	uint64_t lowest = UINT64_MAX, highest = 0;

	for (size_t i = 0; i < sorting->count; i++) {
		lowest = TACHO_MIN(lowest, keys[i]);
		highest = TACHO_MAX(highest, keys[i]);
	}
	if (lowest == highest)
		return true;

	const unsigned bits = 64 - (unsigned)__builtin_clzll(highest - lowest);
	if (sorting->bits + bits > 64 && !settle(sorting))
		return false;
	for (size_t i = 0; i < sorting->count; i++)
		sorting->order[i].key |= (keys[sorting->order[i].value] - lowest) << sorting->bits;
	sorting->bits += bits;
	return true;
}

/* A clock's periods are all multiples of one, and need fewer bits as such. */
static void shrink_keys(const struct sorting *sorting)
{
	uint64_t unit = 0;

	for (size_t i = 0; i < sorting->count && unit != 1; i++)
		if (sorting->keys[i] != unit)
			unit = tacho_common_divisor(sorting->keys[i], unit);
	for (size_t i = 0; i < sorting->count; i++)
		sorting->keys[i] = ~(unit > 1 ? sorting->keys[i] / unit : sorting->keys[i]);
}

static bool by_figure(struct sorting *sorting, const struct tacho_field *field, unsigned member)
{
	struct tacho_cell cell = tacho_report_cell(sorting->report, sorting->table, NULL, field);
	TACHO_LOCAL(tacho_ranking) ranking = { 0 };

	cell.member = member;
	for (size_t i = 0; i < sorting->count; i++) {
		cell.row = &sorting->rows[i];
		sorting->keys[i] = tacho_cell_value(sorting->report, &cell);
	}
	if (!field->column->sort) {
		shrink_keys(sorting);
		return add_keys(sorting);
	}

	TACHO_AUTOFREE struct tacho_keyed *items = calloc(sorting->count + 1, sizeof(*items));
	for (size_t i = 0; items && i < sorting->count; i++)
		items[i] = (struct tacho_keyed){ sorting->keys[i], i };
	if (!items || !tacho_rank(&cell, items, sorting->count, &ranking))
		return false;
	for (size_t i = 0; i < sorting->count; i++)
		sorting->keys[i] = ranking.ranks[i];
	return add_keys(sorting);
}

/* Among rows with equal children, a caller goes before what it calls. */
static bool by_depth(struct sorting *sorting)
{
	const bool caller_first = sorting->report->layout->opts.graph.order == TACHO_CALLER_FIRST;

	for (size_t i = 0; i < sorting->count; i++) {
		const uint32_t depth = sorting->rows[i].depth;

		sorting->keys[i] = caller_first ? UINT32_MAX - depth : depth;
	}
	return add_keys(sorting);
}

static bool by_field(struct sorting *sorting, const struct tacho_field *field)
{
	const struct tacho_layout_opts *opts = &sorting->report->layout->opts;
	const unsigned members =
		field->column->whole_row ? 1 : (unsigned)sorting->table->members.count;

	if (field->column->kind != TACHO_FIGURE) {
		for (size_t i = 0; i < sorting->count; i++)
			sorting->keys[i] =
				tacho_row_rank(sorting->report, &sorting->rows[i], field);
		return add_keys(sorting);
	}
	if (field->column->cumulative && opts->graph.form != TACHO_NO_GRAPH && !by_depth(sorting))
		return false;
	for (unsigned member = members; member--;)
		if (!by_figure(sorting, field, member))
			return false;
	return !opts->group_sort_index || opts->group_sort_index >= members ||
	       by_figure(sorting, field, opts->group_sort_index);
}

/* By the figures, and by the keys up to `last_key`. */
static bool sort_rows(const struct tacho_report *report, const struct tacho_report_table *table,
		      struct tacho_row *rows, size_t count, unsigned last_key)
{
	const struct tacho_layout *layout = report->layout;

	if (count < 2)
		return true;

	TACHO_AUTOFREE struct tacho_keyed *order = calloc(count, sizeof(*order));
	TACHO_AUTOFREE uint64_t *keys = calloc(count, sizeof(*keys));
	struct sorting sorting = { report, table, rows, order, count, keys, 0 };
	if (!order || !keys)
		return false;
	for (size_t i = 0; i < count; i++)
		order[i].value = i;
	for (unsigned i = layout->field_count; i--;) {
		const struct tacho_field *field = &layout->fields[layout->order[i]];

		if (field->key <= last_key && !by_field(&sorting, field))
			return false;
	}
	free(TACHO_STEAL(keys));
	if (!tacho_radix_sort(order, count))
		return false;

	TACHO_AUTOFREE struct tacho_row *old = reallocarray(NULL, count, sizeof(*old));
	if (!old)
		return false;
	memcpy(old, rows, count * sizeof(*rows));
	for (size_t i = 0; i < count; i++)
		rows[i] = old[order[i].value];
	return true;
}

static bool is_shown(const struct tacho_report *report, const struct tacho_report_table *table,
		     const struct tacho_row *row)
{
	const struct tacho_layout_opts *opts = &report->layout->opts;
	const size_t member =
		opts->group_sort_index < table->members.count ? opts->group_sort_index : 0;
	bool enough = opts->percent_limit <= 0;

	if (!enough && opts->latency)
		return tacho_percent(
			       tacho_row_figures(table, row, member)[TACHO_FIGURE_LATENCY_CHILDREN],
			       table->members.items[member].total_latency) >= opts->percent_limit;
	/* Inputs have no leader: a row counts if it matters in any of them. */
	for (size_t i = member; !enough && i < (opts->by_input ? table->members.count : member + 1);
	     i++)
		enough = tacho_percent(tacho_row_figures(table, row, i)[TACHO_FIGURE_CHILDREN],
				       table->members.items[i].total.period) >= opts->percent_limit;
	return enough;
}

static bool has_symbol_part(const struct tacho_report *report, const struct tacho_row *row)
{
	const char *name =
		tacho_profile_function(report->profile, tacho_row_frame(report, row))->name;

	return name && strstr(name, report->layout->opts.symbol_part);
}

static const struct tacho_field *key_field(const struct tacho_layout *layout, unsigned key)
{
	const struct tacho_field *field = layout->fields;

	while (field->column->kind == TACHO_FIGURE || field->key != key)
		field++;
	return field;
}

/* A row that sums `count` others; until it is placed, its parts say which those are. */
static bool add_sum(struct tacho_report_table *table, const struct tacho_row *rows, size_t count,
		    struct tacho_row *out)
{
	const size_t words = table->members.count * table->figure_words;

	if (!tacho_vec_reserve(&table->figures, words))
		return false;
	*out = rows[0];
	out->figures = (uint32_t)(table->figures.count / TACHO_MAX(words, 1));
	table->figures.count += words;

	uint64_t *sums = memset(tacho_row_figures(table, out, 0), 0, words * sizeof(*sums));
	for (size_t i = 0; i < count; i++)
		for (size_t k = 0; k < words; k++)
			sums[k] += tacho_row_figures(table, &rows[i], 0)[k];
	return true;
}

struct ranked_by {
	const struct tacho_report *report;
	const struct tacho_field *field;
};

static int by_rank(const void *a, const void *b, void *context)
{
	const struct ranked_by *by = context;

	return TACHO_CMP(tacho_row_rank(by->report, a, by->field),
			 tacho_row_rank(by->report, b, by->field));
}

/* Append `leaves`, which agree in the keys before `level`, each under the sums of its keys. */
static bool nest(const struct tacho_report *report, struct tacho_report_table *table,
		 struct tacho_row *leaves, size_t count, unsigned level)
{
	const bool last = level + 1 == report->layout->key_count;
	struct ranked_by by = { report, key_field(report->layout, level) };
	TACHO_LOCAL_VEC(struct tacho_row) rows = { 0 };

	qsort_r(leaves, count, sizeof(*leaves), by_rank, &by);
	for (size_t start = 0, end = 0; start < count; start = end) {
		struct tacho_row row = leaves[start];

		while (end < count && by_rank(&leaves[start], &leaves[end], &by) == 0)
			end++;
		if (!last) {
			if (!add_sum(table, leaves + start, end - start, &row))
				return false;
			row.first_part = (uint32_t)start;
			row.part_count = (uint32_t)(end - start);
		}
		row.level = level;
		if (is_shown(report, table, &row) && !tacho_vec_push(&rows, row))
			return false;
	}
	if (!sort_rows(report, table, rows.items, rows.count, level))
		return false;
	tacho_vec_each(row, &rows) {
		if (!tacho_vec_push(&table->rows, *row))
			return false;
		if (last)
			continue;
		tacho_vec_last(&table->rows)->part_count = 0;
		if (!nest(report, table, leaves + row->first_part, row->part_count, level + 1))
			return false;
	}
	return true;
}

struct tacho_error *tacho_table_arrange(const struct tacho_report *report,
					struct tacho_report_table *table)
{
	const struct tacho_layout_opts *opts = &report->layout->opts;
	size_t count = 0;

	table->all_rows = table->rows.count;
	tacho_vec_each(row, &table->rows)
		if ((!opts->symbol_part || has_symbol_part(report, row)) &&
		    (opts->hierarchy || is_shown(report, table, row)))
			table->rows.items[count++] = *row;
	table->rows.count = count;
	if (!opts->hierarchy || !count)
		return sort_rows(report, table, table->rows.items, count, TACHO_MAX_FIELDS)
			       ? NULL
			       : tacho_error_no_memory();

	TACHO_AUTOFREE struct tacho_row *leaves = TACHO_STEAL(table->rows.items);
	tacho_vec_fini(&table->rows);
	return nest(report, table, leaves, count, 0) ? NULL : tacho_error_no_memory();
}
