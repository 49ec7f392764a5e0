/* A table as perf prints it. */
#include <inttypes.h>

#include "report/rows_text.h"

#define GAP "  "
#define INDENT 3
#define NARROWEST 12
#define STAGE ((size_t)4) /* rows */

/* A key's entry, made once for each rank. */
struct table_text_entry {
	uint32_t start; /* in the text; until it is made, a row that has it */
	uint32_t length, width;
	bool used;
	uint8_t colour;
};

struct shown {
	const struct tacho_field *field;
	struct table_text_entry *entries; /* of a key */
	unsigned width;			  /* of a figure: for each member */
	unsigned members;
	bool cut, has_text;
};

struct table_text_printer {
	const struct tacho_report *report;
	const struct tacho_report_table *table;
	const struct tacho_text_opts *opts;
	struct shown shown[TACHO_MAX_FIELDS];
	unsigned count;
	size_t row_count;
	struct tacho_text entries;
};

static void table_text_printer_fini(struct table_text_printer *printer)
{
	for (unsigned i = 0; i < printer->count; i++)
		free(printer->shown[i].entries);
	tacho_text_fini(&printer->entries);
}

static bool is_key(const struct shown *shown)
{
	return shown->field->column->kind != TACHO_FIGURE;
}

static struct table_text_entry *entry_of(const struct table_text_printer *printer,
					 const struct shown *shown, const struct tacho_row *row)
{
	return &shown->entries[tacho_row_rank(printer->report, row, shown->field)];
}

static enum tacho_colour colour_of(const struct table_text_printer *printer,
				   const struct tacho_cell *cell, uint64_t value)
{
	const struct tacho_column *column = cell->field->column;

	return printer->opts->colour && column->colour ? column->colour(cell, value) : TACHO_PLAIN;
}

/* As in perf, a name cannot hold the separator. */
static void replace_separator(const char *separator, struct tacho_text *text, size_t start)
{
	for (size_t i = start; separator && i < text->length; i++)
		if (text->bytes[i] == *separator)
			text->bytes[i] = '.';
}

static void make_entry(struct table_text_printer *printer, struct shown *shown,
		       struct table_text_entry *entry)
{
	const struct tacho_cell cell =
		tacho_report_cell(printer->report, printer->table,
				  &printer->table->rows.items[entry->start], shown->field);
	const uint64_t value = printer->report->keys.fields[shown->field->key]
				       .values.items[entry - shown->entries];
	struct tacho_text *text = &printer->entries;
	const size_t start = text->length;

	shown->field->column->entry(&cell, value, text);
	replace_separator(printer->opts->separator, text, start);
	entry->start = (uint32_t)start;
	entry->length = (uint32_t)(text->length - start);
	entry->width = (uint32_t)tacho_text_width(tacho_text_string(text) + start, entry->length);
	entry->colour = (uint8_t)colour_of(printer, &cell, value);
	shown->width = TACHO_MAX(shown->width, entry->width);
	shown->has_text |= entry->length != 0;
}

/* By rank, as that is much the order in which the profile holds what they show. */
static bool measure_key(struct table_text_printer *printer, struct shown *shown)
{
	const size_t ranks = printer->report->keys.fields[shown->field->key].values.count;

	shown->entries = calloc(ranks + 1, sizeof(*shown->entries));
	if (!shown->entries)
		return false;
	for (size_t i = printer->row_count; i--;)
		*entry_of(printer, shown, &printer->table->rows.items[i]) =
			(struct table_text_entry){ .start = (uint32_t)i, .used = true };
	for (size_t rank = 0; rank < ranks; rank++)
		if (shown->entries[rank].used)
			make_entry(printer, shown, &shown->entries[rank]);
	return !printer->entries.failed;
}

static unsigned whole_width(const struct shown *shown)
{
	return shown->width * shown->members;
}

static void fit_width(struct table_text_printer *printer)
{
	unsigned total = 0;

	for (unsigned i = 0; i < printer->count; i++)
		total += whole_width(&printer->shown[i]) + (unsigned)strlen(GAP);
	for (; total > printer->opts->width; total--) {
		struct shown *widest = NULL;

		for (struct shown *shown = printer->shown; shown < printer->shown + printer->count;
		     shown++)
			if (is_key(shown) && !shown->field->width && shown->width > NARROWEST &&
			    (!widest || shown->width > widest->width))
				widest = shown;
		if (!widest)
			return;
		widest->width--;
		widest->cut = true;
	}
}

static bool measure(struct table_text_printer *printer)
{
	const struct tacho_layout *layout = printer->report->layout;

	for (const struct tacho_field *field = layout->fields;
	     field < layout->fields + layout->field_count; field++) {
		const char *header = tacho_field_header(field);
		struct shown *shown = &printer->shown[printer->count];

		if (field->hidden && !layout->opts.hierarchy)
			continue;
		printer->count++;
		*shown = (struct shown){ .field = field,
					 .width = field->column->width,
					 .members = 1 };
		if (is_key(shown) && !measure_key(printer, shown))
			return false;
		if (field->column->sparse && !shown->has_text && !layout->opts.hierarchy) {
			free(printer->shown[--printer->count].entries);
			continue;
		}
		if (!is_key(shown) && !field->column->whole_row)
			shown->members = (unsigned)printer->table->members.count;
		shown->width =
			TACHO_MAX(shown->width, (unsigned)tacho_text_width(header, strlen(header)));
		shown->width = field->width ? field->width : shown->width;
		shown->cut = field->width != 0;
	}
	if (printer->opts->width && !printer->opts->separator && !layout->opts.hierarchy)
		fit_width(printer);
	return true;
}

static void add_padded(const char *text, size_t length, size_t width, const struct shown *shown,
		       bool pad_end, struct tacho_text *out)
{
	const size_t room = is_key(shown) ? shown->width : whole_width(shown);
	/* In a hierarchy, the indent shows a key's level. */
	const bool right = shown->field->column->right &&
			   !(is_key(shown) && shown->field->layout->opts.hierarchy);

	if (width > room && shown->cut) {
		length = tacho_text_fit(text, length, room);
		width = tacho_text_width(text, length);
	}
	if (right)
		tacho_text_repeat(out, ' ', (ptrdiff_t)room - (ptrdiff_t)width);
	tacho_text_append(out, text, length);
	if (!right && pad_end)
		tacho_text_repeat(out, ' ', (ptrdiff_t)room - (ptrdiff_t)width);
}

static void add_header(const struct shown *shown, struct tacho_text *out)
{
	const char *header = tacho_field_header(shown->field);
	struct shown as_header = *shown;

	as_header.cut = true;
	add_padded(header, strlen(header), tacho_text_width(header, strlen(header)), &as_header,
		   true, out);
}

static void add_headers(const struct table_text_printer *printer, struct tacho_text *out)
{
	const char *separator = printer->opts->separator;

	for (unsigned i = 0; i < printer->count; i++) {
		tacho_text_add(out, !i ? "# " : separator ? separator : GAP);
		add_header(&printer->shown[i], out);
	}
	tacho_text_char(out, '\n');
	if (separator)
		return;
	for (unsigned i = 0; i < printer->count; i++) {
		tacho_text_add(out, i ? GAP : "# ");
		tacho_text_repeat(out, '.', whole_width(&printer->shown[i]));
	}
	tacho_text_add(out, "\n#\n");
}

static void add_hierarchy_headers(const struct table_text_printer *printer, struct tacho_text *out)
{
	const unsigned indent = INDENT * (printer->report->layout->key_count - 1);
	const char *gap = printer->opts->separator ? printer->opts->separator : GAP;
	size_t figures = indent, keys = 0;

	tacho_text_add(out, "# ");
	tacho_text_repeat(out, ' ', indent);
	for (unsigned i = 0; i < printer->count; i++) {
		if (is_key(&printer->shown[i]))
			continue;
		add_header(&printer->shown[i], out);
		tacho_text_add(out, gap);
		figures += whole_width(&printer->shown[i]) + strlen(GAP);
	}

	const size_t keys_start = out->length;
	for (unsigned i = 0; i < printer->count; i++) {
		const struct shown *shown = &printer->shown[i];
		const char *header = tacho_field_header(shown->field);

		if (!is_key(shown))
			continue;
		tacho_text_printf(out, "%s%s", shown->field->key ? " / " : "",
				  header + strspn(header, " "));
		keys = TACHO_MAX(keys, shown->width + INDENT * shown->field->key);
	}
	keys = TACHO_MAX(keys, out->length - keys_start);
	tacho_text_add(out, "\n# ");
	tacho_text_repeat(out, '.', (ptrdiff_t)figures - (ptrdiff_t)strlen(GAP));
	tacho_text_add(out, gap);
	tacho_text_repeat(out, '.', (ptrdiff_t)keys);
	tacho_text_add(out, "\n#\n");
}

/* With a separator, perf puts one space before a figure, and the padding after it. */
static void add_figure(const struct table_text_printer *printer, const struct shown *shown,
		       const struct tacho_row *row, struct tacho_text *scratch,
		       struct tacho_text *out)
{
	const struct tacho_column *column = shown->field->column;
	struct tacho_cell cell =
		tacho_report_cell(printer->report, printer->table, row, shown->field);
	ptrdiff_t owed = 0;

	for (; cell.member < shown->members; cell.member++) {
		const uint64_t value = tacho_cell_value(printer->report, &cell);
		const enum tacho_colour colour = colour_of(printer, &cell, value);

		scratch->length = 0;
		column->entry(&cell, value, scratch);

		const ptrdiff_t spare = (ptrdiff_t)shown->width - (ptrdiff_t)scratch->length;
		const ptrdiff_t before = printer->opts->separator || !column->right
						 ? column->right
						 : TACHO_MAX(spare, cell.member != 0);
		tacho_text_repeat(out, ' ', before);
		tacho_colour_on(colour, out);
		tacho_text_append(out, scratch->bytes, scratch->length);
		tacho_colour_off(colour, out);
		owed += spare - before;
	}
	tacho_text_repeat(out, ' ', owed);
}

static void add_key(const struct table_text_printer *printer, const struct shown *shown,
		    const struct tacho_row *row, bool last, struct tacho_text *out)
{
	const struct tacho_column *column = shown->field->column;
	const struct table_text_entry *entry = entry_of(printer, shown, row);

	tacho_colour_on(entry->colour, out);
	add_padded(printer->entries.bytes + entry->start, entry->length, entry->width, shown,
		   !last || (column->kind == TACHO_KEY ? !column->ragged
						       : !(column->needs & TACHO_NEED_SYMBOL)),
		   out);
	tacho_colour_off(entry->colour, out);
}

static void add_row(const struct table_text_printer *printer, const struct tacho_row *row,
		    struct tacho_text *scratch, struct tacho_text *out)
{
	const char *gap = printer->opts->separator ? printer->opts->separator : GAP;

	for (unsigned i = 0; i < printer->count; i++) {
		if (i || !printer->opts->separator)
			tacho_text_add(out, gap);
		if (is_key(&printer->shown[i]))
			add_key(printer, &printer->shown[i], row, i + 1 == printer->count, out);
		else
			add_figure(printer, &printer->shown[i], row, scratch, out);
	}
	tacho_text_char(out, '\n');
}

static void add_nested_row(const struct table_text_printer *printer, const struct tacho_row *row,
			   struct tacho_text *scratch, struct tacho_text *out)
{
	const char *separator = printer->opts->separator;
	const struct shown *key = NULL;
	bool first = true;

	tacho_text_repeat(out, ' ', (ptrdiff_t)INDENT * row->level);
	for (const struct shown *shown = printer->shown; shown < printer->shown + printer->count;
	     shown++) {
		if (is_key(shown)) {
			key = shown->field->key == row->level ? shown : key;
			continue;
		}
		tacho_text_add(out, !separator ? GAP : first ? "" : separator);
		add_figure(printer, shown, row, scratch, out);
		first = false;
	}
	if (!separator)
		tacho_text_repeat(out, ' ',
				  (ptrdiff_t)INDENT * (printer->report->layout->key_count - 1));
	tacho_text_add(out, separator ? separator : GAP);
	if (key)
		add_key(printer, key, row, true, out);
	tacho_text_char(out, '\n');
}

/* Sorted rows leap about in memory. Each stage fetches what the next will need to find its own. */
static void fetch_ahead(const struct table_text_printer *printer, size_t row)
{
	const struct tacho_row *rows = printer->table->rows.items + row;

	if (printer->row_count - row <= 3 * STAGE)
		return;
	__builtin_prefetch(tacho_row_figures(printer->table, rows + STAGE, 0));
	for (const struct shown *shown = printer->shown; shown < printer->shown + printer->count;
	     shown++) {
		if (!is_key(shown))
			continue;
		__builtin_prefetch(
			tacho_row_rank_at(printer->report, rows + 3 * STAGE, shown->field));
		__builtin_prefetch(entry_of(printer, shown, rows + 2 * STAGE));
		__builtin_prefetch(printer->entries.bytes +
				   entry_of(printer, shown, rows + STAGE)->start);
	}
}

static void add_line(const void *context, size_t row, struct tacho_text *scratch,
		     struct tacho_text *out)
{
	const struct table_text_printer *printer = context;

	fetch_ahead(printer, row);
	(printer->report->layout->opts.hierarchy ? add_nested_row : add_row)(
		printer, &printer->table->rows.items[row], scratch, out);
}

struct tacho_error *tacho_table_text(const struct tacho_report *report,
				     const struct tacho_report_table *table,
				     const struct tacho_text_opts *opts, struct tacho_text *out)
{
	TACHO_LOCAL(table_text_printer)
	printer = { report, table, opts,
		    .row_count = opts->max_rows ? TACHO_MIN(opts->max_rows, table->rows.count)
						: table->rows.count };

	if (!measure(&printer))
		return tacho_error_no_memory();
	if (!opts->no_header)
		(report->layout->opts.hierarchy ? add_hierarchy_headers : add_headers)(&printer,
										       out);
	return tacho_rows_text(&(struct tacho_rows_text){ report, table, opts, printer.row_count,
							  add_line, &printer },
			       out);
}

void tacho_table_summary(const struct tacho_report *report, const struct tacho_report_table *table,
			 struct tacho_text *out)
{
	const struct tacho_layout_opts *opts = &report->layout->opts;
	const char *unit = " KMG";
	struct tacho_total total = { 0 };

	tacho_vec_each(member, &table->members)
		tacho_total_add(&total, member->total);
	for (; total.count > 1000 && unit[1]; unit++)
		total.count /= 1000;
	tacho_text_printf(out, "# Samples: %" PRIu64 "%c of event%s '", total.count, *unit,
			  table->members.count > 1 && !opts->by_input ? "s" : "");
	tacho_table_title(report, table, out);
	tacho_text_printf(out, "'\n# %s: %" PRIu64 "\n",
			  opts->memory ? "Total weight " : "Event count (approx.)", total.period);
	if (opts->memory) {
		tacho_text_add(out, "# Sort order   : ");
		tacho_text_name(out, opts->sort ? opts->sort : TACHO_MEMORY_SORT);
		tacho_text_char(out, '\n');
	}
	if (report->profile->events.items[table->members.items[0].event].wall)
		tacho_text_add(out, "# Unit: nanoseconds, summed over the threads\n");
}
