#include "compare/recordings.h"

/* The row's symbol, with its other keys as the place; without a symbol, they are the name. */
static bool name_row(const struct tacho_report *report, const struct tacho_report_table *table,
		     const struct tacho_row *row, struct tacho_arena *arena, struct cli_change *out)
{
	const struct tacho_layout *layout = report->layout;
	TACHO_LOCAL(tacho_text) symbol = { 0 };
	TACHO_LOCAL(tacho_text) others = { 0 };

	for (unsigned i = 0; i < layout->field_count; i++) {
		const struct tacho_column *column = layout->fields[i].column;
		struct tacho_cell cell = tacho_report_cell(report, table, row, &layout->fields[i]);
		struct tacho_text *text = column->entry == tacho_symbol_entry ? &symbol : &others;

		if (column->kind == TACHO_FIGURE)
			continue;
		cell.bare = true;
		tacho_text_add(text, text->length ? ", " : "");
		column->entry(&cell, tacho_cell_value(report, &cell), text);
	}
	if (report->tables.count > 1) {
		tacho_text_add(&others, others.length ? ", " : "");
		tacho_table_title(report, table, &others);
	}

	const char *place = tacho_arena_strdup(arena, tacho_text_string(&others));
	out->name = symbol.length ? tacho_arena_strdup(arena, tacho_text_string(&symbol)) : place;
	out->place = symbol.length && others.length ? place : NULL;
	return place && out->name && !symbol.failed && !others.failed;
}

struct tacho_error *cli_changes_take_difference(struct cli_changes *changes,
						const struct tacho_difference *difference)
{
	const struct tacho_report *report = difference->report;
	const struct tacho_profile *profile = difference->profile;

	assert(difference->opts.inputs == 2);
	changes->sides[0] = profile->inputs.items[0].name;
	changes->sides[1] = profile->inputs.items[1].name;
	changes->part_title = report->layout->key_count ? "row" : NULL;
	tacho_vec_each(table, &report->tables) {
		const struct tacho_profile_event *event =
			&profile->events.items[table->members.items->event];
		const char *unit = event->nanoseconds ? "ns" : "";
		const struct cli_change total = { event->name, NULL, unit,
						  tacho_difference_of_total(difference, table, 1),
						  true };

		if (!tacho_vec_push(&changes->totals, total))
			return tacho_error_no_memory();
		tacho_vec_each(row, &table->rows) {
			struct cli_change part = { .unit = unit,
						   .change = tacho_difference_of_row(
							   difference, table, row, 1) };

			if (tacho_change_is_real(part.change) &&
			    (!name_row(report, table, row, &changes->arena, &part) ||
			     !tacho_vec_push(&changes->parts, part)))
				return tacho_error_no_memory();
		}
	}
	return NULL;
}
