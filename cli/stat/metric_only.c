/* --metric-only: a column for each metric or derived figure, and a line for each slot. */
#include <math.h>

#include "stat/rows.h"

#define LEAST_WIDTH 20

/* Which figure of which counter. The columns are the same in every slot and interval. */
struct metric_only_column {
	size_t counter;
	const struct tacho_metric *metric; /* NULL: the derived figure */
	const char *name;
};

typedef TACHO_VEC(struct metric_only_column) columns;

static struct tacho_error *find_columns(const struct stat_view *view, columns *out)
{
	const struct tacho_counts *counts = view->aggregate->counts;

	tacho_vec_each(metric, &view->metrics->shown)
		if (!tacho_vec_push(out, (struct metric_only_column){ metric->host, metric,
								      metric->label }))
			return tacho_error_no_memory();
	for (size_t i = 0; !view->metrics->shown.count && i < counts->counters.count; i++) {
		const char *unit = tacho_counter_ratio_unit(counts, i);

		if (unit && !tacho_vec_push(out, (struct metric_only_column){ i, NULL, unit }))
			return tacho_error_no_memory();
	}
	if (!out->count)
		return tacho_error_new(TACHO_ERR_INVALID,
				       "name some with -M or --metric, or leave out --metric-only",
				       "these events give no metrics");
	return NULL;
}

static int width_of(const struct metric_only_column *column)
{
	return TACHO_MAX(LEAST_WIDTH, (int)strlen(column->name) + 2);
}

/* In this form alone, perf puts the separator after the last field too. */
static void end_line(struct stat_output *output)
{
	if (output->separator)
		stat_output_field(output, NULL);
	stat_output_end_line(output);
}

static void print_heading(const struct stat_view *view, const columns *all)
{
	struct stat_output *output = view->output;

	stat_print_prefix_heading(view);
	tacho_vec_each(column, all) {
		if (output->separator)
			stat_output_field(output, NULL);
		else
			tacho_text_repeat(&output->text, ' ',
					  width_of(column) - (int)strlen(column->name));
		stat_output_name(output, column->name);
	}
	end_line(output);
}

static void print_cell(const struct stat_view *view, size_t slot,
		       const struct metric_only_column *column)
{
	struct stat_output *output = view->output;
	struct tacho_derived figure = { 0 };

	if (column->metric) {
		figure.value =
			tacho_metric_value(view->metrics, column->metric, view->aggregate, slot);
		figure.decimals = stat_decimals(figure.value);
	} else if (!tacho_aggregate_derive(view->aggregate, slot, column->counter, &figure)) {
		figure.value = NAN;
	}
	if (!stat_output_is_table(output)) {
		stat_output_field(output, column->name);
		stat_print_figure_field(output, &figure);
	} else if (isnan(figure.value)) {
		tacho_text_printf(&output->text, "%*s", width_of(column), "n/a");
	} else {
		tacho_text_char(&output->text, ' ');
		stat_output_number(output, figure.value, width_of(column) - 1, figure.decimals);
	}
}

struct tacho_error *stat_print_figures_only(const struct stat_view *view)
{
	struct stat_output *output = view->output;
	const bool first = output->intervals++ == 0;
	TACHO_AUTOFREE columns all = { 0 };

	TACHO_TRY(find_columns(view, &all));
	if (output->separator
		    ? first
		    : !output->json && (first || output->clear || view->span != STAT_INTERVAL))
		print_heading(view, &all);
	for (size_t slot = 0; all.count && slot < view->aggregate->slots.count; slot++) {
		stat_print_line_prefix(view, slot, all.items[0].counter);
		tacho_vec_each(column, &all)
			print_cell(view, slot, column);
		end_line(output);
	}
	return NULL;
}
