/* The keys that labels give. */
#include "format/labels.h"
#include "report/layout.h"

static uint64_t labels(const struct tacho_cell *cell)
{
	return cell->entry->key.labels;
}

static const char *value_in(const struct tacho_cell *cell, uint64_t set, struct tacho_label *room)
{
	const char *name = cell->field->column->name, *colon = strchr(name, ':');

	return tacho_labels_find(tacho_strings_at(&cell->profile->strings, (uint32_t)set),
				 colon ? colon + 1 : name, room)
		       ? room->value
		       : "";
}

static int by_value(const struct tacho_cell *cell, uint64_t a, uint64_t b)
{
	struct tacho_label left, right;

	return strcmp(value_in(cell, a, &left), value_in(cell, b, &right));
}

static void value_entry(const struct tacho_cell *cell, uint64_t set, struct tacho_text *out)
{
	struct tacho_label label;
	const char *value = value_in(cell, set, &label);

	tacho_cell_name(cell, *value || cell->bare ? value : "[none]", out);
}

static void set_entry(const struct tacho_cell *cell, uint64_t set, struct tacho_text *out)
{
	const char *rest = tacho_strings_at(&cell->profile->strings, (uint32_t)set);
	TACHO_LOCAL(tacho_text) all = { 0 };
	struct tacho_label label;

	while (tacho_labels_next(&rest, &label))
		tacho_text_printf(&all, "%s%s=%s", all.length ? ", " : "", label.key, label.value);
	tacho_cell_name(cell, all.length || cell->bare ? tacho_text_string(&all) : "[none]", out);
	out->failed |= all.failed;
}

#define ONE_LABEL                                                                                  \
	.needs = TACHO_NEED_LABELS, .value = labels, .collapse = by_value, .entry = value_entry

const struct tacho_column tacho_label_columns[] = {
	{ TACHO_LABEL_CONTAINER, "Container", "id of the process's container", ONE_LABEL },
	{ TACHO_LABEL_UNIT, "Unit", "its systemd unit", ONE_LABEL },
	{ TACHO_LABEL_TITLE, "Title",
	  "the title that it gave itself, such as 'nginx: worker process'", ONE_LABEL },
	{ "labels", "Labels", "those, and all of 'record --label'; label:KEY is one of them",
	  .needs = TACHO_NEED_LABELS, .value = labels, .sort = tacho_order_by_string,
	  .entry = set_entry },
	{ 0 },
};

const struct tacho_column *tacho_label_column_new(const char *key, struct tacho_arena *arena)
{
	struct tacho_column *column = tacho_arena_new(arena, struct tacho_column);
	const char *copy = tacho_arena_printf(arena, TACHO_LABEL_COLUMN_PREFIX "%s", key);

	if (!column || !copy)
		return NULL;
	*column = (struct tacho_column){ copy, copy + strlen(TACHO_LABEL_COLUMN_PREFIX), NULL,
					 ONE_LABEL };
	return column;
}
