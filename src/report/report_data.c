/* A report for programs: a line of JSON or CSV for each row and event. */
#include "base/json.h"
#include "report/report_text.h"

struct report_data_writer {
	const struct tacho_report *report;
	const struct tacho_report_table *table;
	struct tacho_text *out;
	struct tacho_text scratch;
	struct tacho_call_tree tree;
};

static void report_data_writer_fini(struct report_data_writer *writer)
{
	tacho_text_fini(&writer->scratch);
	tacho_call_tree_fini(&writer->tree);
}

typedef struct tacho_error *line_writer(struct report_data_writer *writer, struct tacho_cell *cell);

static const char *bare_entry(struct report_data_writer *writer, const struct tacho_cell *cell)
{
	writer->scratch.length = 0;
	cell->field->column->entry(cell, tacho_cell_value(writer->report, cell), &writer->scratch);
	return tacho_text_string(&writer->scratch);
}

static const char *event_name(const struct tacho_cell *cell)
{
	return cell->profile->events.items[cell->table->members.items[cell->member].event].name;
}

static struct tacho_error *write_lines(struct report_data_writer *writer,
				       const struct tacho_text_opts *opts, line_writer *write)
{
	const struct tacho_layout *layout = writer->report->layout;

	tacho_vec_each(table, &writer->report->tables) {
		const size_t members = layout->opts.by_input ? 1 : table->members.count;

		writer->table = table;
		tacho_vec_each(row, &table->rows) {
			struct tacho_cell cell =
				tacho_report_cell(writer->report, table, row, NULL);

			if (layout->opts.hierarchy && row->level + 1 < layout->key_count)
				continue;
			for (cell.bare = true; cell.member < members; cell.member++)
				TACHO_TRY(write(writer, &cell));
			TACHO_TRY(tacho_text_spill(opts, writer->out));
		}
	}
	TACHO_TRY(tacho_text_check(&writer->scratch));
	return tacho_text_check(writer->out);
}

static void add_json_node(struct report_data_writer *writer, const struct tacho_call_node *node,
			  struct tacho_json *json)
{
	tacho_json_open(json, NULL, '{');
	if (node->parent)
		tacho_json_unsigned(json, "parent", node->parent - 1);
	else
		tacho_json_raw(json, "parent", "null");
	tacho_json_unsigned(json, "period", node->total.period);
	tacho_json_unsigned(json, "sample", node->total.count);
	tacho_json_open(json, "frames", '[');
	for (uint32_t i = 0; i < node->frame_count; i++) {
		writer->scratch.length = 0;
		tacho_call_frame_text(writer->report,
				      writer->tree.frames.items[node->first_frame + i],
				      &writer->scratch);
		tacho_json_string(json, NULL, tacho_text_string(&writer->scratch));
	}
	tacho_json_close(json, "]}");
}

static struct tacho_error *write_json(struct report_data_writer *writer, struct tacho_cell *cell)
{
	const struct tacho_layout *layout = writer->report->layout;
	struct tacho_json json = { .text = writer->out };

	tacho_json_open(&json, NULL, '{');
	tacho_json_string(&json, "event", event_name(cell));
	for (cell->field = layout->fields; cell->field < layout->fields + layout->field_count;
	     cell->field++) {
		const char *entry = bare_entry(writer, cell);

		tacho_json_key(&json, cell->field->column->name);
		if (cell->field->column->number)
			tacho_json_raw(&json, NULL, *entry ? entry : "null");
		else
			tacho_json_string(&json, NULL, entry);
	}
	if (layout->opts.graph.form != TACHO_NO_GRAPH && !cell->member) {
		TACHO_TRY(tacho_call_graph_build(writer->report, writer->table, cell->row,
						 &writer->tree));
		tacho_json_open(&json, "calls", '[');
		for (size_t i = 1; i < writer->tree.nodes.count; i++)
			add_json_node(writer, &writer->tree.nodes.items[i], &json);
		tacho_json_close(&json, "]");
	}
	tacho_json_end_line(&json);
	return NULL;
}

struct tacho_error *tacho_report_json(const struct tacho_report *report,
				      const struct tacho_text_opts *opts, struct tacho_text *out)
{
	TACHO_LOCAL(report_data_writer) writer = { .report = report, .out = out };

	return write_lines(&writer, opts, write_json);
}

/* A spreadsheet runs a cell that starts like a formula; an apostrophe keeps it text. */
static void add_csv_text(const char *name, struct tacho_text *out)
{
	TACHO_LOCAL(tacho_text) safe = { 0 };
	const char first = name[strspn(name, " ")];

	tacho_text_add(&safe, first && strchr("=+-@", first) ? "'" : "");
	tacho_text_name(&safe, name);
	out->failed |= safe.failed;

	const char *text = tacho_text_string(&safe);
	if (!strpbrk(text, "\",;")) {
		tacho_text_add(out, text);
		return;
	}
	tacho_text_char(out, '"');
	for (; *text; text++)
		tacho_text_repeat(out, *text, *text == '"' ? 2 : 1);
	tacho_text_char(out, '"');
}

static struct tacho_error *write_csv(struct report_data_writer *writer, struct tacho_cell *cell)
{
	const struct tacho_layout *layout = writer->report->layout;

	add_csv_text(event_name(cell), writer->out);
	for (cell->field = layout->fields; cell->field < layout->fields + layout->field_count;
	     cell->field++) {
		tacho_text_char(writer->out, ',');
		if (cell->field->column->number)
			tacho_text_add(writer->out, bare_entry(writer, cell));
		else
			add_csv_text(bare_entry(writer, cell), writer->out);
	}
	tacho_text_char(writer->out, '\n');
	return NULL;
}

struct tacho_error *tacho_report_csv(const struct tacho_report *report,
				     const struct tacho_text_opts *opts, struct tacho_text *out)
{
	TACHO_LOCAL(report_data_writer) writer = { .report = report, .out = out };

	tacho_text_add(out, "event");
	for (unsigned i = 0; i < report->layout->field_count; i++) {
		tacho_text_char(out, ',');
		add_csv_text(report->layout->fields[i].column->name, out);
	}
	tacho_text_char(out, '\n');
	return write_lines(&writer, opts, write_csv);
}
