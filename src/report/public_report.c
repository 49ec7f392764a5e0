/* The public report: a caller's columns in the engine's form, and its rows as text. */
#include <math.h>

#include "base/clock.h"
#include "report/report_text.h"

#define ENTRY_BYTES 1024
#define SUM_WIDTH 12
#define KNOWN_FLAGS (TACHO_REPORT_CHILDREN | TACHO_REPORT_COLOUR | TACHO_REPORT_EXPORTABLE)
#define EXPORT_TIME_STEPS 100

struct tacho_report_holdings {
	struct tacho_layout *layout;
	struct tacho_profile *profile;
	struct tacho_column_spec *specs;
	struct tacho_column *columns;
	struct tacho_text text;
	bool colour;
};

static void holdings_free(struct tacho_report_holdings *holdings)
{
	if (!holdings)
		return;
	tacho_profile_free(holdings->profile);
	tacho_layout_free(holdings->layout);
	free(holdings->specs);
	free(holdings->columns);
	tacho_text_fini(&holdings->text);
	free(holdings);
}
TACHO_DEFINE_SCOPED(tacho_report_holdings, holdings_free)

static const struct tacho_column_spec *spec_of(const struct tacho_cell *cell)
{
	return cell->field->column->slot.data;
}

static uint64_t take_value(const struct tacho_slot *slot,
			   const struct tacho_sample_context *sample_ctx)
{
	const struct tacho_column_spec *spec = slot->data;

	return spec->value(spec->state, sample_ctx->sample);
}

static int call_cmp(const struct tacho_cell *cell, uint64_t a, uint64_t b)
{
	return spec_of(cell)->cmp(spec_of(cell)->state, a, b);
}

static int call_collapse(const struct tacho_cell *cell, uint64_t a, uint64_t b)
{
	return spec_of(cell)->collapse(spec_of(cell)->state, a, b);
}

static int call_sort(const struct tacho_cell *cell, uint64_t a, uint64_t b)
{
	return spec_of(cell)->sort(spec_of(cell)->state, a, b);
}

static void call_entry(const struct tacho_cell *cell, uint64_t value, struct tacho_text *out)
{
	char text[ENTRY_BYTES + 1] = "";

	spec_of(cell)->entry(spec_of(cell)->state, value, text, ENTRY_BYTES);
	tacho_cell_name(cell, text, out);
}

static enum tacho_colour call_colour(const struct tacho_cell *cell, uint64_t value)
{
	const uint32_t colour = spec_of(cell)->colour(spec_of(cell)->state, value);

	return colour == TACHO_COLOUR_RED     ? TACHO_RED
	       : colour == TACHO_COLOUR_GREEN ? TACHO_GREEN
					      : TACHO_PLAIN;
}

static struct tacho_error *import_column(const struct tacho_column_spec *given,
					 struct tacho_column_spec *spec, struct tacho_column *out)
{
	TACHO_TRY(tacho_import_struct(given, "tacho_column_spec", spec, sizeof(*spec)));
	if (spec->flags & ~(uint32_t)TACHO_COLUMN_SUM)
		return tacho_error_new(TACHO_ERR_UNSUPPORTED, "use a newer libtacho",
				       "unknown column flags 0x%x", spec->flags);
	if (!spec->name || !spec->value)
		return tacho_error_new(TACHO_ERR_INVALID, "set both",
				       "a column lacks its name or its value function");

	const bool sum = spec->flags & TACHO_COLUMN_SUM;
	if (sum && (spec->cmp || spec->collapse))
		return tacho_error_new(TACHO_ERR_INVALID, "set only its sort",
				       "column '%s' is a sum, so it cannot tell rows apart",
				       spec->name);
	*out = (struct tacho_column){
		.name = spec->name,
		.header = spec->header ? spec->header : spec->name,
		.width = spec->width || !sum ? spec->width : SUM_WIDTH,
		.kind = sum ? TACHO_FIGURE : TACHO_KEY,
		.right = sum || !spec->entry,
		.slot = { .number = take_value, .summed = sum, .data = spec },
		.cmp = spec->cmp ? call_cmp : NULL,
		.collapse = spec->collapse ? call_collapse : NULL,
		.sort = spec->sort ? call_sort : NULL,
		.entry = spec->entry ? call_entry : tacho_number_entry,
		.colour = spec->colour ? call_colour : NULL,
	};
	return NULL;
}

static void keep_for_exports(struct tacho_profile_opts *opts)
{
	/* A column of times has steps of its own. */
	if (!(opts->needs & TACHO_NEED_TIME)) {
		opts->time_quantum_ns = TACHO_NS_PER_MS;
		opts->time_steps = EXPORT_TIME_STEPS;
	}
	opts->needs |= TACHO_NEED_COMM | TACHO_NEED_THREAD | TACHO_NEED_TIME | TACHO_NEED_SYMBOL |
		       TACHO_NEED_STACK | TACHO_NEED_INLINE | TACHO_NEED_LINES | TACHO_NEED_BOUNDS |
		       TACHO_NEED_LONGEST_SPANS | TACHO_NEED_LABELS;
}

static struct tacho_error *lay_out(const struct tacho_report_opts *given,
				   const struct tacho_recording *recording,
				   struct tacho_report_holdings *holdings)
{
	struct tacho_report_opts opts;

	TACHO_TRY(tacho_import_struct(given, "tacho_report_opts", &opts, sizeof(opts)));
	if (opts.flags & ~(uint32_t)KNOWN_FLAGS)
		return tacho_error_new(TACHO_ERR_UNSUPPORTED, "use a newer libtacho",
				       "unknown report flags 0x%x", opts.flags);
	holdings->colour = opts.flags & TACHO_REPORT_COLOUR;
	holdings->specs = calloc((size_t)opts.column_count + 1, sizeof(*holdings->specs));
	holdings->columns = calloc((size_t)opts.column_count + 1, sizeof(*holdings->columns));
	if (!holdings->specs || !holdings->columns)
		return tacho_error_no_memory();
	for (uint32_t i = 0; i < opts.column_count; i++)
		TACHO_TRY(
			import_column(opts.columns[i], &holdings->specs[i], &holdings->columns[i]));
	TACHO_TRY(tacho_layout_new(
		&(struct tacho_layout_opts){
			.profile.filter = { .comms = opts.comms,
					    .dsos = opts.dsos,
					    .symbols = opts.symbols,
					    .pids = opts.pids,
					    .tids = opts.tids,
					    .cpus = opts.cpus,
					    .time = opts.time },
			.sort = opts.sort,
			.fields = opts.fields,
			.more_columns = holdings->columns,
			.graph.form = TACHO_NO_GRAPH,
			.children = opts.flags & TACHO_REPORT_CHILDREN ? TACHO_YES : TACHO_NO,
			.group = TACHO_NO,
			.branches = TACHO_NO,
		},
		recording, &holdings->layout));
	if (opts.flags & TACHO_REPORT_EXPORTABLE)
		keep_for_exports(&holdings->layout->opts.profile);
	return NULL;
}

struct tacho_error *tacho_report_build(struct tacho_stream *given,
				       const struct tacho_report_opts *opts,
				       struct tacho_report **out)
{
	TACHO_SCOPED(tacho_stream) stream = given;
	TACHO_SCOPED(tacho_report_holdings) holdings = calloc(1, sizeof(*holdings));

	if (!holdings)
		return tacho_error_no_memory();
	TACHO_TRY(lay_out(opts, &stream->recording, holdings));
	TACHO_TRY(tacho_profile_new(&holdings->layout->opts.profile, &holdings->profile));
	TACHO_TRY(tacho_profile_read(holdings->profile, TACHO_STEAL(stream)));
	tacho_profile_diagnose(holdings->profile);
	TACHO_TRY(tacho_report_new(holdings->layout, holdings->profile, NULL, out));
	(*out)->holdings = TACHO_STEAL(holdings);
	return NULL;
}

void tacho_report_free(struct tacho_report *report)
{
	if (!report)
		return;
	tacho_report_fini(report);
	holdings_free(report->holdings);
	free(report);
}

const char *tacho_report_event(const struct tacho_report *report, size_t table)
{
	if (table >= report->tables.count)
		return NULL;
	return report->profile->events.items[report->tables.items[table].members.items[0].event]
		.name;
}

size_t tacho_report_row_count(const struct tacho_report *report, size_t table)
{
	return table < report->tables.count ? report->tables.items[table].rows.count : 0;
}

const char *tacho_report_column(const struct tacho_report *report, size_t column)
{
	return column < report->layout->field_count ? report->layout->fields[column].column->name
						    : NULL;
}

static struct tacho_text *fresh_text(struct tacho_report *report)
{
	struct tacho_text *text = &report->holdings->text;

	text->length = 0;
	text->failed = false;
	return text;
}

static struct tacho_cell cell_at(const struct tacho_report *report, size_t table, size_t row,
				 size_t column)
{
	const struct tacho_report_table *of = &report->tables.items[table];

	return tacho_report_cell(report, of, &of->rows.items[row], &report->layout->fields[column]);
}

struct tacho_error *tacho_report_entry(struct tacho_report *report, size_t table, size_t row,
				       size_t column, const char **out)
{
	if (row >= tacho_report_row_count(report, table) || !tacho_report_column(report, column))
		return tacho_error_new(TACHO_ERR_NOT_FOUND, NULL,
				       "the report has no table %zu, row %zu, column %zu", table,
				       row, column);

	struct tacho_cell cell = cell_at(report, table, row, column);
	struct tacho_text *text = fresh_text(report);
	cell.bare = true;
	cell.field->column->entry(&cell, tacho_cell_value(report, &cell), text);
	*out = tacho_text_string(text);
	return tacho_text_check(text);
}

struct tacho_error *tacho_report_number(struct tacho_report *report, size_t table, size_t row,
					size_t column, double *out)
{
	const char *entry = "";

	TACHO_TRY(tacho_report_entry(report, table, row, column, &entry));

	const struct tacho_cell cell = cell_at(report, table, row, column);
	if (cell.field->column->slot.number == take_value)
		*out = (double)tacho_cell_value(report, &cell);
	else if (cell.field->column->number)
		*out = *entry ? strtod(entry, NULL) : NAN;
	else
		return tacho_error_new(TACHO_ERR_INVALID, "use tacho_report_entry",
				       "column '%s' is text", cell.field->column->name);
	return NULL;
}

struct tacho_error *tacho_report_text(struct tacho_report *report, size_t table, const char **out)
{
	const struct tacho_text_opts opts = { .colour = report->holdings->colour };
	struct tacho_text *text = fresh_text(report);

	if (table >= report->tables.count)
		return tacho_error_new(TACHO_ERR_NOT_FOUND, NULL, "the report has no table %zu",
				       table);
	tacho_table_summary(report, &report->tables.items[table], text);
	tacho_text_add(text, "#\n");
	TACHO_TRY(tacho_table_text(report, &report->tables.items[table], &opts, text));
	*out = tacho_text_string(text);
	return NULL;
}

const struct tacho_error *tacho_report_warning(const struct tacho_report *report, size_t index)
{
	const struct tacho_diagnostics *diagnostics = &report->profile->diagnostics;

	return index < diagnostics->list.count ? diagnostics->list.items[index] : NULL;
}
