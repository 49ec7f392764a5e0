#include "annotate/listing.h"

#include <inttypes.h>

/* perf's thresholds, in percent. */
#define HOT 5.0
#define WARM 0.5

#define RAW_CODE_WIDTH 30
#define RED "\033[31m"
#define GREEN "\033[32m"
#define BLUE "\033[34m"
#define PLAIN "\033[m"

void cli_listing_fini(struct cli_listing *listing)
{
	tacho_vec_each(column, &listing->columns)
		tacho_annotation_fini(&column->annotation);
	tacho_vec_fini(&listing->columns);
}

static int value_width(const struct cli_listing_style *style)
{
	return style->periods ? 12 : 8;
}

static int margin_width(const struct cli_listing *listing)
{
	return value_width(listing->style) * (int)listing->columns.count;
}

static double percent_of(const struct cli_listing_style *style,
			 const struct cli_listing_column *column, struct tacho_total hits)
{
	struct tacho_total whole = style->global ? column->event->all : column->function.total;

	if (style->by_hits)
		return 100.0 * (double)hits.count / (double)TACHO_MAX(whole.count, 1);
	return 100.0 * (double)hits.period / (double)TACHO_MAX(whole.period, 1);
}

static void paint(const struct cli_listing *listing, const char *colour)
{
	if (listing->style->colour)
		tacho_text_add(listing->out, colour);
}

static void add_value(const struct cli_listing *listing, const struct cli_listing_column *column,
		      struct tacho_total hits)
{
	const struct cli_listing_style *style = listing->style;
	double percent = percent_of(style, column, hits);

	if (percent > WARM)
		paint(listing, percent >= HOT ? RED : GREEN);
	if (style->periods || style->samples)
		tacho_text_decimal(listing->out, style->periods ? hits.period : hits.count,
				   value_width(style), ' ');
	else if (!hits.count) /* most rows, for which printf is slow */
		tacho_text_add(listing->out, "    0.00");
	else
		tacho_text_printf(listing->out, "%*.2f", value_width(style), percent);
	if (percent > WARM)
		paint(listing, PLAIN);
}

/* The columns have the same rows, but for a last one of samples that have no line. */
static void add_values(const struct cli_listing *listing, size_t index, bool with_zeros)
{
	tacho_vec_each(column, &listing->columns) {
		struct tacho_total hits = { 0 };

		if (index < column->annotation.rows.count)
			hits = column->annotation.rows.items[index].hits;
		if (hits.count || with_zeros)
			add_value(listing, column, hits);
		else
			tacho_text_repeat(listing->out, ' ', value_width(listing->style));
	}
}

static void add_path(const struct cli_listing *listing, const char *path)
{
	const char *slash = listing->style->full_paths ? NULL : strrchr(path, '/');

	tacho_text_name(listing->out, slash ? slash + 1 : path);
}

static void add_place(const struct cli_listing *listing, const struct tacho_annotation_row *row)
{
	add_path(listing, row->file ? row->file : "??");
	tacho_text_char(listing->out, ':');
	tacho_text_decimal(listing->out, row->line, 0, ' ');
}

static void underline(struct tacho_text *out, size_t line_start)
{
	size_t width =
		tacho_text_width(tacho_text_string(out) + line_start, out->length - line_start);

	tacho_text_char(out, '\n');
	tacho_text_repeat(out, '-', (ptrdiff_t)width);
	tacho_text_char(out, '\n');
}

static void add_title(const struct cli_listing *listing)
{
	const struct cli_listing_style *style = listing->style;
	const struct tacho_hot_function *function = &listing->columns.items->function;
	struct tacho_text *out = listing->out;
	const size_t start = out->length;
	uint64_t samples = 0;

	tacho_text_printf(out, "%*s |      Source code%s of ", margin_width(listing),
			  style->periods   ? "Period"
			  : style->samples ? "Samples"
					   : "Percent",
			  function->image->spec.language ? "" : " & Disassembly");
	tacho_text_name(out,
			style->full_paths ? function->image->spec.path : function->image->name);
	tacho_vec_each(column, &listing->columns) {
		tacho_text_add(out, column == listing->columns.items ? " for " : ", ");
		tacho_text_name(out, column->event->name);
		samples += column->function.total.count;
	}
	tacho_text_printf(out, " (%" PRIu64 " samples, percent: %s %s)", samples,
			  style->global ? "global" : "local", style->by_hits ? "hits" : "period");
	underline(out, start);
	tacho_text_printf(out, "%*s : <", margin_width(listing), "");
	tacho_text_name(out, function->name);
	tacho_text_add(out, ">:\n");
}

static void add_instruction(const struct cli_listing *listing,
			    const struct tacho_annotation_row *row)
{
	struct tacho_text *out = listing->out;

	tacho_text_add(out, " :   ");
	tacho_text_hex(out, row->address, 6, ' ');
	tacho_text_add(out, ":   ");
	if (listing->style->raw_code) {
		for (size_t i = 0; i < row->code.size; i++) {
			tacho_text_hex(out, ((const uint8_t *)row->code.data)[i], 2, '0');
			tacho_text_char(out, ' ');
		}
		tacho_text_repeat(out, ' ', RAW_CODE_WIDTH - 3 * (ptrdiff_t)row->code.size);
	}
	tacho_text_add(out, row->text);
	if (listing->style->line_numbers && row->file && row->hits.count) {
		tacho_text_add(out, " // ");
		add_place(listing, row);
	}
}

/* Among instructions, lines come in any order and from any file. */
static void add_located_source(const struct cli_listing *listing,
			       const struct tacho_annotation_row *row)
{
	const char *text = row->text + strspn(row->text, " ");

	paint(listing, BLUE);
	add_place(listing, row);
	if (row->inlined)
		tacho_text_add(listing->out, " (inlined)");
	if (*text)
		tacho_text_printf(listing->out, "  %s", text);
	paint(listing, PLAIN);
}

static void add_margin(const struct cli_listing *listing)
{
	tacho_text_repeat(listing->out, ' ', margin_width(listing));
	tacho_text_add(listing->out, " : ");
}

static void add_numbered_source(const struct cli_listing *listing,
				const struct tacho_annotation_row *rows, size_t index)
{
	const struct tacho_annotation_row *row = &rows[index];

	if (row->file && (!index || row[-1].kind == TACHO_ROW_GAP)) {
		add_margin(listing);
		add_path(listing, row->file);
		tacho_text_char(listing->out, '\n');
	}
	add_values(listing, index, false);
	if (row->file)
		tacho_text_printf(listing->out, " : %5" PRIu32 "%s%s", row->line,
				  *row->text ? "  " : "", row->text);
	else
		tacho_text_add(listing->out, " : (code without a line)");
}

void cli_listing_print(const struct cli_listing *listing)
{
	const struct tacho_annotation *longest = &listing->columns.items->annotation;

	tacho_vec_each(column, &listing->columns)
		if (column->annotation.rows.count > longest->rows.count)
			longest = &column->annotation;
	add_title(listing);
	for (size_t i = 0; i < longest->rows.count; i++) {
		const struct tacho_annotation_row *row = &longest->rows.items[i];

		if (row->kind == TACHO_ROW_INSTRUCTION) {
			add_values(listing, i, true);
			add_instruction(listing, row);
		} else if (row->kind == TACHO_ROW_GAP) {
			add_margin(listing);
			tacho_text_add(listing->out, "  ...");
		} else if (longest->view == TACHO_VIEW_SOURCE) {
			add_numbered_source(listing, longest->rows.items, i);
		} else {
			add_margin(listing);
			add_located_source(listing, row);
		}
		tacho_text_char(listing->out, '\n');
	}
	tacho_text_char(listing->out, '\n');
}

void cli_listing_summary(const struct cli_listing *listing, const struct tacho_annotation *lines)
{
	const struct cli_listing_column *column = listing->columns.items;
	size_t start = listing->out->length;

	tacho_text_add(listing->out, "Sorted summary for file ");
	tacho_text_name(listing->out, column->function.image->spec.path);
	underline(listing->out, start);
	tacho_vec_each(row, &lines->rows) {
		if (percent_of(listing->style, column, row->hits) <= WARM)
			continue;
		add_value(listing, column, row->hits);
		tacho_text_char(listing->out, ' ');
		add_located_source(listing, row);
		tacho_text_char(listing->out, '\n');
	}
	tacho_text_char(listing->out, '\n');
}
