#include "report/diff/diff.h"

#include <inttypes.h>
#include <math.h>

#include "base/clock.h"

#define MAX_COLUMNS_PER_INPUT 5

/* What a column's `data` points to. */
struct subject {
	const struct tacho_difference *difference;
	unsigned input;
};

/* A row in the baseline and in another input. */
struct diff_pair {
	struct tacho_total before, after;
	uint64_t whole_before, whole_after;
	bool has_event; /* the other input has samples of it, whatever the filters keep */
};

static const struct subject *subject_of(const struct tacho_cell *cell)
{
	return (const void *)cell->field->column->data;
}

static const struct tacho_difference_opts *opts_of(const struct tacho_cell *cell)
{
	return &subject_of(cell)->difference->opts;
}

/* Without --children, a row's children are only its own samples. */
static struct tacho_total amount_in(const struct tacho_report_table *table,
				    const struct tacho_row *row, size_t input)
{
	const uint64_t *figures = tacho_row_figures(table, row, input);

	return (struct tacho_total){ figures[TACHO_FIGURE_CHILDREN],
				     figures[TACHO_FIGURE_CHILDREN_COUNT] };
}

struct tacho_change tacho_difference_of_row(const struct tacho_difference *difference,
					    const struct tacho_report_table *table,
					    const struct tacho_row *row, unsigned input)
{
	return tacho_noise_judge(&difference->row_noise[table->members.items->event][input],
				 amount_in(table, row, 0).period,
				 amount_in(table, row, input).period);
}

static struct diff_pair pair_of(const struct tacho_cell *cell)
{
	const struct tacho_report_table *table = cell->table;
	const unsigned input = subject_of(cell)->input;
	const struct tacho_member *members = table->members.items;

	return (struct diff_pair){
		.before = amount_in(table, cell->row, 0),
		.after = amount_in(table, cell->row, input),
		.whole_before = members[0].total.period,
		.whole_after = members[input].total.period,
		.has_event = tacho_profile_total(cell->profile, members->event, input).count,
	};
}

/* NAN if there is nothing to compare. */
static double change_of(struct diff_pair pair)
{
	if (!pair.has_event || (!pair.before.count && !pair.after.count))
		return NAN;
	return (double)pair.after.period - (double)pair.before.period;
}

static bool is_noise(const struct tacho_cell *cell)
{
	const struct subject *subject = subject_of(cell);

	return !tacho_change_is_real(tacho_difference_of_row(subject->difference, cell->table,
							     cell->row, subject->input));
}

static double computed(const struct tacho_cell *cell)
{
	const struct tacho_difference_opts *opts = opts_of(cell);
	const struct diff_pair pair = pair_of(cell);
	const double before = (double)pair.before.period, after = (double)pair.after.period;

	if (isnan(change_of(pair)))
		return NAN;
	switch (opts->comparison) {
	case TACHO_RATIO:
		return pair.before.period ? after / before : NAN;
	case TACHO_WDIFF:
		return after * (double)opts->weights[1] - before * (double)opts->weights[0];
	default:
		return tacho_percent(pair.after.period, pair.whole_after) -
		       tacho_percent(pair.before.period, pair.whole_before);
	}
}

/* Time has one unit for a whole table, so that its rows compare at a glance. */
static void add_amount(const struct tacho_profile *profile, const struct tacho_report_table *table,
		       double amount, struct tacho_text *out)
{
	const struct tacho_member *baseline = table->members.items;

	if (!profile->events.items[baseline->event].nanoseconds)
		tacho_text_printf(out, "%.0f", amount);
	else if (baseline->total.period < 10 * TACHO_NS_PER_S)
		tacho_text_printf(out, "%.2f ms", amount / TACHO_NS_PER_MS);
	else
		tacho_text_printf(out, "%.3f s", amount / TACHO_NS_PER_S);
}

/* The values only sort the rows, the largest first; entries start again from the row. */

static uint64_t period_value(const struct tacho_cell *cell)
{
	return pair_of(cell).after.period;
}

static uint64_t in_order(double number)
{
	const uint64_t sign = UINT64_C(1) << 63;
	uint64_t bits;

	memcpy(&bits, &number, sizeof(bits));
	if (isnan(number))
		return 0;
	return bits & sign ? ~bits : bits | sign;
}

static uint64_t computed_value(const struct tacho_cell *cell)
{
	const bool by_size = opts_of(cell)->comparison == TACHO_DELTA_ABS;

	return in_order(by_size ? fabs(computed(cell)) : computed(cell));
}

static uint64_t change_value(const struct tacho_cell *cell)
{
	return in_order(fabs(change_of(pair_of(cell))));
}

static uint64_t no_value(const struct tacho_cell *cell)
{
	(void)cell;
	return 0;
}

static double baseline_share(const struct tacho_cell *cell, uint64_t period)
{
	return tacho_percent(period, cell->table->members.items[0].total.period);
}

static void baseline_entry(const struct tacho_cell *cell, uint64_t period, struct tacho_text *out)
{
	if (cell->bare)
		tacho_text_printf(out, "%.6f", baseline_share(cell, period));
	else if (pair_of(cell).before.count)
		tacho_text_printf(out, opts_of(cell)->separated ? "%.2f" : "%.2f%%",
				  baseline_share(cell, period));
}

static enum tacho_colour baseline_colour(const struct tacho_cell *cell, uint64_t period)
{
	return tacho_percent_colour(baseline_share(cell, period));
}

static void delta_entry(const struct tacho_cell *cell, uint64_t value, struct tacho_text *out)
{
	(void)value;
	if (!isnan(computed(cell)))
		tacho_text_printf(out, cell->bare ? "%.6f" : "%+.2f%%", computed(cell));
}

static void ratio_entry(const struct tacho_cell *cell, uint64_t value, struct tacho_text *out)
{
	(void)value;
	if (!isnan(computed(cell)))
		tacho_text_printf(out, "%.6f", computed(cell));
	else if (!cell->bare && pair_of(cell).after.count)
		tacho_text_add(out, "N/A");
}

static void wdiff_entry(const struct tacho_cell *cell, uint64_t value, struct tacho_text *out)
{
	(void)value;
	if (!isnan(computed(cell)))
		tacho_text_printf(out, "%.0f", computed(cell));
}

static void change_entry(const struct tacho_cell *cell, uint64_t value, struct tacho_text *out)
{
	const double change = change_of(pair_of(cell));

	(void)value;
	if (isnan(change))
		return;
	if (cell->bare || opts_of(cell)->separated) {
		tacho_text_printf(out, "%.0f", change);
		return;
	}
	tacho_text_add(out, change > 0 ? "+" : "");
	add_amount(cell->profile, cell->table, change, out);
}

static void noise_entry(const struct tacho_cell *cell, uint64_t value, struct tacho_text *out)
{
	const struct diff_pair pair = pair_of(cell);

	(void)value;
	if (isnan(change_of(pair)))
		return;
	if (cell->bare)
		tacho_text_char(out, is_noise(cell) ? '1' : '0');
	else if (is_noise(cell))
		tacho_text_char(out, '~');
}

static enum tacho_colour change_colour(const struct tacho_cell *cell, uint64_t value)
{
	const struct diff_pair pair = pair_of(cell);

	(void)value;
	if (isnan(change_of(pair)) || is_noise(cell))
		return TACHO_PLAIN;
	return change_of(pair) > 0 ? TACHO_RED : TACHO_GREEN;
}

static void formula_entry(const struct tacho_cell *cell, uint64_t value, struct tacho_text *out)
{
	const struct tacho_difference_opts *opts = opts_of(cell);
	const struct diff_pair pair = pair_of(cell);
	const uint64_t before = pair.before.period, after = pair.after.period;

	(void)value;
	if (isnan(change_of(pair)))
		return;
	if (opts->comparison == TACHO_RATIO || opts->comparison == TACHO_CHANGE)
		tacho_text_printf(out, "%" PRIu64 " %c %" PRIu64, after,
				  opts->comparison == TACHO_RATIO ? '/' : '-', before);
	else if (opts->comparison == TACHO_WDIFF)
		tacho_text_printf(out, "(%" PRIu64 " * %" PRIu64 ") - (%" PRIu64 " * %" PRIu64 ")",
				  after, opts->weights[1], before, opts->weights[0]);
	else
		tacho_text_printf(out,
				  "(%" PRIu64 " * 100 / %" PRIu64 ") - (%" PRIu64
				  " * 100 / %" PRIu64 ")",
				  after, pair.whole_after, before, pair.whole_before);
}

#define FIGURE .kind = TACHO_FIGURE, .whole_row = true, .detailed = true
#define NUMBER FIGURE, .number = true
#define COMPUTED NUMBER, .value = computed_value

static const struct tacho_column comparisons[] = {
	[TACHO_DELTA_ABS] = { "delta", "Delta Abs", .width = 7, COMPUTED, .entry = delta_entry },
	[TACHO_DELTA] = { "delta", "Delta", .width = 7, COMPUTED, .entry = delta_entry },
	[TACHO_RATIO] = { "ratio", "Ratio", .width = 14, COMPUTED, .entry = ratio_entry },
	[TACHO_WDIFF] = { "wdiff", "Weighted diff", .width = 14, COMPUTED, .entry = wdiff_entry },
	[TACHO_CHANGE] = { "change", "Change", .width = 12, NUMBER, .value = change_value,
			   .entry = change_entry, .colour = change_colour },
};

static const struct tacho_column baseline_column = {
	"baseline",
	"Baseline",
	NUMBER,
	.value = period_value,
	.entry = baseline_entry,
	.colour = baseline_colour,
};
static const struct tacho_column base_period_column = {
	"base_period", "Base period",	      .width = 14,
	NUMBER,	       .value = period_value, .entry = tacho_number_entry,
};
static const struct tacho_column period_column = {
	"new_period",	       "Period",
	.width = 14,	       NUMBER,
	.value = period_value, .entry = tacho_number_entry,
};
static const struct tacho_column formula_column = {
	"formula", "Formula", .width = 70, FIGURE, .value = no_value, .entry = formula_entry,
};
static const struct tacho_column noise_column = {
	"noise", "Noise", NUMBER, .value = no_value, .entry = noise_entry,
};

/* The columns of all the inputs, as they are made. */
struct choice {
	struct tacho_difference *difference;
	struct tacho_column *columns;
	unsigned count, first_to_sort;
	struct tacho_text names;
};

static void choice_fini(struct choice *choice)
{
	tacho_text_fini(&choice->names);
}

static void add_column(struct choice *choice, const struct tacho_column *model, unsigned input)
{
	struct tacho_arena *arena = &choice->difference->arena;
	const struct subject subject = { choice->difference, input };
	struct tacho_column column = *model;

	if (subject.difference->opts.inputs > 2) {
		column.name = tacho_arena_printf(arena, "%s_%u", model->name, input);
		column.header = tacho_arena_printf(arena, "%s/%u", model->header, input);
	}
	column.right = !subject.difference->opts.separated;
	column.data = (uintptr_t)tacho_arena_copy(arena, &subject, sizeof(subject));
	choice->names.failed |= !column.name || !column.header || !column.data;
	if (choice->names.failed)
		return;
	choice->columns[choice->count++] = column;
	tacho_text_printf(&choice->names, "%s,", column.name);
}

static void add_columns(struct choice *choice)
{
	const struct tacho_difference_opts *opts = &choice->difference->opts;

	add_column(choice, &baseline_column, 0);
	if (opts->show_periods)
		add_column(choice, &base_period_column, 0);
	for (unsigned input = 1; input < opts->inputs; input++) {
		if (input == opts->order)
			choice->first_to_sort = choice->count;
		add_column(choice, &comparisons[opts->comparison], input);
		if (opts->show_formula)
			add_column(choice, &formula_column, input);
		if (opts->show_periods)
			add_column(choice, &period_column, input);
		if (opts->show_change && opts->comparison != TACHO_CHANGE) {
			if (input == opts->order && opts->by_change)
				choice->first_to_sort = choice->count;
			add_column(choice, &comparisons[TACHO_CHANGE], input);
		}
		if (opts->show_change)
			add_column(choice, &noise_column, input);
	}
}

/* A layout sorts by its fields from the left; move one to the front. */
static void sort_first_by(struct tacho_layout *layout, unsigned field)
{
	memmove(layout->order + 1, layout->order, field * sizeof(*layout->order));
	layout->order[0] = (uint8_t)field;
}

static struct tacho_error *lay_out(const struct tacho_difference *difference,
				   const struct tacho_recording *recording,
				   struct tacho_layout **out)
{
	TACHO_TRY(tacho_layout_new(&difference->opts.layout, recording, out));
	if ((*out)->opts.children == difference->opts.layout.children)
		return NULL;
	return tacho_error_new(TACHO_ERR_INVALID, "record with -g or --call-graph dwarf",
			       "--children needs stacks, which were not recorded");
}

static struct tacho_error *make_layout(struct tacho_difference *difference,
				       const struct tacho_recording *recording)
{
	struct tacho_layout_opts opts = difference->opts.layout;
	TACHO_LOCAL(choice) choice = { .difference = difference };

	choice.columns = tacho_arena_alloc(&difference->arena,
					   difference->opts.inputs * MAX_COLUMNS_PER_INPUT,
					   sizeof(*choice.columns));
	if (!choice.columns)
		return tacho_error_no_memory();
	add_columns(&choice);
	TACHO_TRY(tacho_text_check(&choice.names));
	opts.fields = tacho_arena_strdup(&difference->arena, tacho_text_string(&choice.names));
	if (!opts.fields)
		return tacho_error_no_memory();
	opts.more_columns = choice.columns;
	opts.default_sort = recording ? "dso,symbol" : "symbol";
	opts.sort = opts.sort ? opts.sort : opts.default_sort;
	opts.by_input = true;
	opts.branches = TACHO_NO;
	opts.graph.form = TACHO_NO_GRAPH;
	opts.children = opts.children == TACHO_YES ? TACHO_YES : TACHO_NO;
	opts.profile.needs |= TACHO_NEED_IMAGE;
	opts.profile.match_by_attr = true;
	difference->opts.layout = opts;
	TACHO_TRY(lay_out(difference, recording, &difference->layout));
	sort_first_by(difference->layout, choice.first_to_sort);
	return NULL;
}

struct tacho_error *tacho_difference_new(const struct tacho_difference_opts *opts,
					 const struct tacho_recording *recording,
					 struct tacho_difference **out)
{
	TACHO_SCOPED(tacho_difference) difference = calloc(1, sizeof(*difference));

	assert(opts->inputs >= 2 && opts->inputs <= TACHO_MAX_COMPARED &&
	       opts->order < opts->inputs);
	if (!difference)
		return tacho_error_no_memory();
	difference->opts = *opts;
	TACHO_TRY(make_layout(difference, recording));
	*out = TACHO_STEAL(difference);
	return NULL;
}

void tacho_difference_free(struct tacho_difference *difference)
{
	if (!difference)
		return;
	tacho_report_free(difference->report);
	tacho_layout_free(difference->layout);
	tacho_arena_fini(&difference->arena);
	free(difference);
}

static bool is_paired(const struct tacho_report_table *table, const struct tacho_row *row)
{
	for (size_t input = 1; input < table->members.count; input++)
		if (amount_in(table, row, input).count)
			return amount_in(table, row, 0).count;
	return false;
}

static void keep_paired_rows(struct tacho_report_table *table)
{
	size_t kept = 0;

	tacho_vec_each(row, &table->rows)
		if (is_paired(table, row))
			table->rows.items[kept++] = *row;
	table->rows.count = kept;
}

static bool is_comparable(const struct tacho_profile *profile, uint32_t event)
{
	for (uint32_t input = 1; input < profile->inputs.count; input++)
		if (tacho_profile_total(profile, event, input).count)
			return tacho_profile_total(profile, event, 0).count;
	return false;
}

static bool is_of_comparable_event(const struct tacho_report *report,
				   const struct tacho_report_table *table)
{
	return is_comparable(report->profile, table->members.items[0].event);
}

/* Such as "a.data has cycles, faults; b.data has no samples". */
static void list_events(const struct tacho_profile *profile, struct tacho_text *out)
{
	for (uint32_t input = 0; input < profile->inputs.count; input++) {
		const char *separator = " has ";

		tacho_text_printf(out, "%s%s", input ? "; " : "",
				  profile->inputs.items[input].name);
		for (uint32_t event = 0; event < profile->events.count; event++) {
			if (tacho_profile_total(profile, event, input).count) {
				tacho_text_printf(out, "%s%s", separator,
						  profile->events.items[event].name);
				separator = ", ";
			}
		}
		tacho_text_add(out, *separator == ',' ? "" : " has no samples");
	}
}

static struct tacho_error *check_events(struct tacho_profile *profile)
{
	static const char remedy[] = "record each with the same -e, and for long enough";
	TACHO_LOCAL(tacho_text) events = { 0 };
	size_t comparable = 0, sampled = 0;

	for (uint32_t event = 0; event < profile->events.count; event++) {
		comparable += is_comparable(profile, event);
		sampled += profile->events.items[event].all.count > 0;
	}
	list_events(profile, &events);
	if (!comparable)
		return tacho_error_new(TACHO_ERR_NOT_FOUND, remedy, "no event to compare: %s",
				       tacho_text_string(&events));
	if (comparable < sampled)
		tacho_warn(&profile->diagnostics, TACHO_WARN_EVENTS_DIFFER, NULL, remedy,
			   "some events are not compared: %s", tacho_text_string(&events));
	return NULL;
}

/* The layout is for the baseline; the others must have what it shows, too. */
static struct tacho_error *check_fields(const struct tacho_difference *difference,
					const struct tacho_profile *profile)
{
	tacho_vec_each(input, &profile->inputs) {
		TACHO_SCOPED(tacho_layout) layout = NULL;
		struct tacho_error *err = lay_out(
			difference, input->stream ? &input->stream->recording : NULL, &layout);

		if (err)
			return tacho_error_within(err, "%s", input->name);
	}
	return NULL;
}

static struct tacho_error *measure_noise(struct tacho_difference *difference)
{
	const struct tacho_profile *profile = difference->profile;
	const unsigned inputs = difference->opts.inputs;

	difference->row_noise = tacho_arena_alloc(&difference->arena, profile->events.count,
						  sizeof(*difference->row_noise));
	if (!difference->row_noise)
		return tacho_error_no_memory();
	tacho_vec_each(table, &difference->report->tables) {
		const uint32_t event = table->members.items->event;

		for (unsigned input = 1; input < inputs; input++)
			difference->row_noise[event][input] =
				tacho_noise_of_parts(profile, event, input, table->all_rows);
	}
	return NULL;
}

struct tacho_error *tacho_difference_compute(struct tacho_difference *difference,
					     struct tacho_profile *profile)
{
	assert(profile->inputs.count == difference->opts.inputs);
	TACHO_TRY(check_events(profile));
	TACHO_TRY(check_fields(difference, profile));
	difference->profile = profile;
	TACHO_TRY(tacho_report_new(difference->layout, profile, NULL, &difference->report));
	tacho_report_keep_tables(difference->report, is_of_comparable_event);
	TACHO_TRY(measure_noise(difference));
	tacho_vec_each(table, &difference->report->tables)
		if (difference->opts.baseline_only)
			keep_paired_rows(table);
	return tacho_report_check_filters(difference->report);
}

struct tacho_change tacho_difference_of_total(const struct tacho_difference *difference,
					      const struct tacho_report_table *table,
					      unsigned input)
{
	const struct tacho_member *members = table->members.items;
	const struct tacho_noise noise =
		tacho_noise_of_total(difference->profile, members->event, input);

	return tacho_noise_judge(&noise, members[0].kept.period, members[input].kept.period);
}

void tacho_difference_total(const struct tacho_difference *difference,
			    const struct tacho_report_table *table, unsigned input,
			    struct tacho_text *out)
{
	const struct tacho_profile *profile = difference->profile;
	const struct tacho_member *before = table->members.items, *after = before + input;
	const struct tacho_change change = tacho_difference_of_total(difference, table, input);

	if (!tacho_profile_total(profile, after->event, input).count) {
		tacho_text_add(out, "no samples");
		return;
	}
	if (before->kept.period)
		tacho_text_printf(out, "%+.1f%%, ", 100 * change.difference / change.before);
	tacho_text_add(out, "from ");
	add_amount(profile, table, (double)before->kept.period, out);
	tacho_text_add(out, " to ");
	add_amount(profile, table, (double)after->kept.period, out);
	tacho_text_printf(out, " (%" PRIu64 " and %" PRIu64 " samples)%s", before->kept.count,
			  after->kept.count, tacho_change_is_real(change) ? "" : ", within noise");
}
