#include "stat/rows.h"

#include <inttypes.h>
#include <math.h>

/* The cells of perf's table. */
#define COUNT_WIDTH 18
#define NAME_WIDTH 32
#define UNCOUNTED_NAME_WIDTH 25
#define FIGURE_WIDTH 8
#define FIGURE_UNIT_WIDTH 23
#define NO_FIGURE_WIDTH 35
#define ROWS_UNDER_A_HEADING 25

struct row {
	const struct stat_view *view;
	size_t slot, index;
	const struct tacho_counter *counter;
	const struct tacho_aggregate_value *figure;
	const char *name;
	int unit_width;
};

bool stat_next_figure(const struct stat_view *view, size_t slot, size_t counter, size_t *cursor,
		      struct tacho_derived *out)
{
	const struct tacho_metrics *metrics = view->metrics;

	if (*cursor == 0) {
		const struct tacho_counter *own = &view->aggregate->counts->counters.items[counter];

		++*cursor;
		if (!own->for_metric &&
		    tacho_aggregate_derive(view->aggregate, slot, counter, out)) {
			/* Programs that read the fields know the units of older perfs. */
			if (own->by_default && stat_output_is_table(view->output))
				tacho_derived_name(own, out);
			return true;
		}
	}
	while (*cursor <= metrics->shown.count) {
		const struct tacho_metric *metric = &metrics->shown.items[(*cursor)++ - 1];

		if (metric->host == counter) {
			double value = tacho_metric_value(metrics, metric, view->aggregate, slot);

			*out = (struct tacho_derived){ value, metric->label, stat_decimals(value),
						       "" };
			return true;
		}
	}
	return false;
}

void stat_print_figure_field(struct stat_output *output, const struct tacho_derived *figure)
{
	if (isnan(figure->value))
		tacho_text_add(&output->text, output->json ? "null" : "");
	else
		tacho_text_printf(&output->text, "%.*f",
				  output->json ? TACHO_MAX(figure->decimals + 3, 6)
					       : figure->decimals,
				  figure->value);
}

static void print_count(const struct row *row, int width)
{
	struct stat_output *output = row->view->output;
	const double scale = row->counter->scale;
	const int decimals = floor(scale) == scale ? 0 : 2;

	if (!row->figure->count.count)
		tacho_text_printf(&output->text, "%*s", width,
				  row->counter->unsupported ? "<not supported>" : "<not counted>");
	else
		stat_output_number(output, row->figure->count.mean * scale, width,
				   output->json ? 6 : decimals);
}

static double percent_running(const struct tacho_aggregate_value *figure)
{
	return figure->running_ns < figure->enabled_ns
		       ? 100 * (double)figure->running_ns / (double)figure->enabled_ns
		       : 100;
}

static void print_figure(struct stat_output *output, const struct tacho_derived *figure)
{
	const int width = FIGURE_WIDTH - (int)strlen(figure->suffix);

	tacho_text_add(&output->text, " # ");
	if (isnan(figure->value))
		tacho_text_printf(&output->text, "%*s", width, "n/a");
	else
		stat_output_number(output, figure->value, width, figure->decimals);
	tacho_text_printf(&output->text, "%s ", figure->suffix);
	stat_output_padded(output, figure->unit, FIGURE_UNIT_WIDTH);
}

static void print_table_row(const struct row *row)
{
	const struct stat_view *view = row->view;
	const double variance = view->repeated ? tacho_spread_percent(&row->figure->count) : 0;
	const char *cgroup = row->counter->cgroup;
	struct stat_output *output = view->output;
	struct tacho_text *text = &output->text;
	struct tacho_derived figure;
	size_t cursor = 0;

	stat_print_line_prefix(view, row->slot, row->index);

	const size_t start = text->length;
	print_count(row, COUNT_WIDTH);
	tacho_text_char(text, ' ');
	stat_output_padded(output, row->counter->unit, row->unit_width + 1);

	const bool has_figure = stat_next_figure(view, row->slot, row->index, &cursor, &figure);
	stat_output_padded(output, row->name,
			   row->figure->count.count || has_figure ? NAME_WIDTH
								  : UNCOUNTED_NAME_WIDTH);
	tacho_text_add(text, cgroup ? " " : "");
	tacho_text_name(text, cgroup ? cgroup : "");

	const size_t width =
		tacho_text_width(tacho_text_string(text) + start, text->length - start);
	if (has_figure)
		print_figure(output, &figure);
	else
		tacho_text_repeat(text, ' ', NO_FIGURE_WIDTH);
	if (variance > 0) {
		tacho_text_add(text, "  ( +-");
		stat_output_number(output, variance, 6, 2);
		tacho_text_add(text, "% )");
	}
	if (row->figure->running_ns < row->figure->enabled_ns) {
		tacho_text_add(text, "  (");
		stat_output_number(output, percent_running(row->figure), 0, 2);
		tacho_text_add(text, "%)");
	}
	while (stat_next_figure(view, row->slot, row->index, &cursor, &figure)) {
		stat_output_end_line(output);
		stat_print_line_prefix(view, row->slot, row->index);
		tacho_text_repeat(text, ' ', (ptrdiff_t)width);
		print_figure(output, &figure);
	}
	stat_output_end_line(output);
}

/* Programs look for the names that they gave, separators and all. */
static void print_as_given(struct stat_output *output, const char *name)
{
	(output->json ? tacho_text_json : tacho_text_name)(&output->text, name);
}

static void print_count_fields(const struct row *row)
{
	struct stat_output *output = row->view->output;
	const char *quote = output->json ? "\"" : "";
	struct tacho_text *text = &output->text;

	stat_output_field(output, "counter-value");
	tacho_text_add(text, quote);
	print_count(row, 0);
	tacho_text_add(text, quote);
	stat_output_field(output, "unit");
	stat_output_name(output, row->counter->unit);
	stat_output_field(output, "event");
	if (row->counter->event)
		print_as_given(output, row->name);
	else
		stat_output_name(output, row->name);
	if (row->counter->cgroup) {
		stat_output_field(output, "cgroup");
		stat_output_name(output, row->counter->cgroup);
	}
	if (row->view->repeated) {
		stat_output_field(output, "variance");
		tacho_text_printf(text, "%.2f%s", tacho_spread_percent(&row->figure->count),
				  output->json ? "" : "%");
	}
	stat_output_field(output, "event-runtime");
	tacho_text_printf(text, "%" PRIu64,
			  row->figure->running_ns / row->view->aggregate->elapsed_ns.count);
	stat_output_field(output, "pcnt-running");
	tacho_text_printf(text, "%.2f", percent_running(row->figure));
}

/* A counter's further metrics get lines of their own, on which the count's fields are empty. */
static void print_field_row(const struct row *row)
{
	const int count_fields = 5 + (row->counter->cgroup != NULL) + row->view->repeated;
	struct stat_output *output = row->view->output;
	struct tacho_derived figure;
	size_t cursor = 0;

	if (!stat_next_figure(row->view, row->slot, row->index, &cursor, &figure))
		figure = (struct tacho_derived){ output->json ? 0 : NAN, .unit = "" };
	for (bool first = true;
	     first || stat_next_figure(row->view, row->slot, row->index, &cursor, &figure);
	     first = false) {
		stat_print_line_prefix(row->view, row->slot, row->index);
		if (first)
			print_count_fields(row);
		for (int i = 0; !first && output->separator && i < count_fields; i++)
			stat_output_field(output, NULL);
		stat_output_field(output, "metric-value");
		stat_print_figure_field(output, &figure);
		stat_output_field(output, "metric-unit");
		print_as_given(output, figure.unit);
		stat_output_end_line(output);
	}
}

static struct tacho_error *print_row(const struct stat_view *view, size_t slot, size_t index,
				     int unit_width)
{
	const struct tacho_aggregate *aggregate = view->aggregate;
	const struct tacho_counter *counter = &aggregate->counts->counters.items[index];
	const size_t source = view->output->show_threads
				      ? tacho_aggregate_slot_for(aggregate, slot, index)
				      : slot;
	struct row row = { view,
			   slot,
			   index,
			   counter,
			   tacho_aggregate_figure(aggregate, source, index),
			   counter->live.name,
			   unit_width };
	const bool per_place = aggregate->by == TACHO_BY_CPU || aggregate->by == TACHO_BY_THREAD;
	TACHO_LOCAL(tacho_text) name = { 0 };

	if (!tacho_aggregate_shows(aggregate, index) ||
	    (per_place && !row.figure->instances && counter->instances.count) ||
	    (view->busy_only && !row.figure->count.mean))
		return NULL;
	if (aggregate->unmerged && counter->flags & TACHO_EVENT_UNCORE &&
	    !tacho_starts_with(row.name, counter->event->pmu)) {
		tacho_text_printf(&name, "%s [%s]", row.name, counter->event->pmu);
		row.name = tacho_text_string(&name);
	}
	if (stat_output_is_table(view->output))
		print_table_row(&row);
	else
		print_field_row(&row);
	return tacho_text_check(&name);
}

struct ranking {
	const struct tacho_aggregate *aggregate;
	size_t counter;
};

static int by_falling_count(const void *a, const void *b, void *context)
{
	const struct ranking *ranking = context;
	const size_t x = *(const size_t *)a, y = *(const size_t *)b;
	const int order = TACHO_CMP(
		tacho_aggregate_figure(ranking->aggregate, y, ranking->counter)->count.mean,
		tacho_aggregate_figure(ranking->aggregate, x, ranking->counter)->count.mean);

	return order ? order : TACHO_CMP(x, y);
}

static struct tacho_error *print_by_counter(const struct stat_view *view, int unit_width)
{
	const struct tacho_aggregate *aggregate = view->aggregate;
	TACHO_LOCAL_VEC(size_t) order = { 0 };

	for (size_t slot = 0; slot < aggregate->slots.count; slot++)
		if (!tacho_vec_push(&order, slot))
			return tacho_error_no_memory();
	for (size_t counter = 0; counter < aggregate->counts->counters.count; counter++) {
		if (aggregate->by == TACHO_BY_THREAD)
			tacho_vec_sort_with(&order, by_falling_count,
					    &((struct ranking){ aggregate, counter }));
		tacho_vec_each(slot, &order)
			TACHO_TRY(print_row(view, *slot, counter, unit_width));
	}
	return NULL;
}

struct tacho_error *stat_print_rows(const struct stat_view *view)
{
	const struct tacho_aggregate *aggregate = view->aggregate;
	struct stat_output *output = view->output;
	const bool in_table = view->span == STAT_INTERVAL && stat_output_is_table(output);
	int unit_width = (int)strlen("unit");

	if (in_table && output->clear && isatty((int)output->fd))
		tacho_text_add(&output->text, "\033[H\033[2J");
	if (output->metrics_only)
		return stat_print_figures_only(view);
	tacho_vec_each(counter, &aggregate->counts->counters)
		unit_width = TACHO_MAX(unit_width, (int)strlen(counter->unit));
	if (in_table && (output->intervals++ % ROWS_UNDER_A_HEADING == 0 || output->clear)) {
		stat_print_prefix_heading(view);
		tacho_text_printf(&output->text, "%*s %*s events\n", COUNT_WIDTH, "counts",
				  unit_width, "unit");
	}
	if (aggregate->by == TACHO_BY_CPU || aggregate->by == TACHO_BY_THREAD)
		return print_by_counter(view, unit_width);
	for (size_t slot = 0; slot < aggregate->slots.count; slot++)
		for (size_t counter = 0; counter < aggregate->counts->counters.count; counter++)
			TACHO_TRY(print_row(view, slot, counter, unit_width));
	return NULL;
}
