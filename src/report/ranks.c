#include "report/ranks.h"

#include "base/pairs.h"
#include "report/layout.h"

void tacho_ranking_fini(struct tacho_ranking *ranking)
{
	free(ranking->ranks);
	tacho_vec_fini(&ranking->values);
}

struct ranks_comparison {
	const struct tacho_cell *cell;
	tacho_value_order *order;
	const uint64_t *values;
};

static int compare(const void *a, const void *b, void *context)
{
	const struct ranks_comparison *with = context;

	return with->order(with->cell, with->values[*(const uint32_t *)a],
			   with->values[*(const uint32_t *)b]);
}

/* Put the ranks in a column's order; with `merge`, those that compare equal become one. */
static bool reorder(const struct tacho_cell *cell, tacho_value_order *order, bool merge,
		    size_t subjects, struct tacho_ranking *ranking)
{
	const size_t count = ranking->values.count;

	if (!order || count < 2)
		return true;

	TACHO_AUTOFREE uint32_t *sorted = calloc(count, sizeof(*sorted));
	TACHO_AUTOFREE uint32_t *new_ranks = calloc(count, sizeof(*new_ranks));
	TACHO_AUTOFREE uint64_t *old = calloc(count, sizeof(*old));
	if (!sorted || !new_ranks || !old)
		return false;
	memcpy(old, ranking->values.items, count * sizeof(*old));
	for (uint32_t i = 0; i < count; i++)
		sorted[i] = i;
	qsort_r(sorted, count, sizeof(*sorted), compare,
		&(struct ranks_comparison){ cell, order, old });

	uint64_t *values = ranking->values.items;
	size_t kept = 0;
	for (size_t i = 0; i < count; i++) {
		const uint64_t value = old[sorted[i]];

		if (kept && merge && order(cell, values[kept - 1], value) == 0)
			values[kept - 1] = TACHO_MIN(values[kept - 1], value);
		else
			values[kept++] = value;
		new_ranks[sorted[i]] = (uint32_t)kept - 1;
	}
	ranking->values.count = kept;
	for (size_t i = 0; i < subjects; i++)
		ranking->ranks[i] = new_ranks[ranking->ranks[i]];
	return true;
}

bool tacho_rank(const struct tacho_cell *cell, struct tacho_keyed *items, size_t count,
		struct tacho_ranking *out)
{
	const struct tacho_column *column = cell->field->column;

	out->ranks = calloc(count + 1, sizeof(*out->ranks));
	if (!out->ranks || !tacho_vec_reserve(&out->values, count) ||
	    !tacho_radix_sort(items, count))
		return false;
	for (size_t i = 0; i < count; i++) {
		if (!i || items[i].key != items[i - 1].key)
			out->values.items[out->values.count++] = items[i].key;
		out->ranks[items[i].value] = (uint32_t)out->values.count - 1;
	}
	return reorder(cell, column->cmp, true, count, out) &&
	       reorder(cell, column->collapse, true, count, out) &&
	       reorder(cell, column->sort, column->kind == TACHO_FIGURE, count, out);
}

static bool list_locations(struct tacho_keys *keys, const struct tacho_profile *profile)
{
	const uint32_t frames = (uint32_t)profile->frames.count;

	keys->own_locations = calloc(frames, sizeof(*keys->own_locations));
	if (!keys->own_locations || !tacho_vec_reserve(&keys->locations, frames))
		return false;
	for (uint32_t i = 0; i < frames; i++)
		keys->locations.items[keys->locations.count++] = keys->own_locations[i] = i;
	for (uint32_t i = 0; profile->opts.needs & TACHO_NEED_LINES && i < frames; i++) {
		if (profile->frames.items[i].innermost == i ||
		    tacho_profile_function(profile, i)->inlined)
			continue;
		keys->own_locations[i] = (uint32_t)keys->locations.count;
		if (!tacho_vec_push(&keys->locations, i | TACHO_OWN_LOCATION))
			return false;
	}
	return true;
}

/* Split the classes by one more key. */
static bool refine(uint32_t *classes, const struct tacho_ranking *by, size_t count)
{
	TACHO_LOCAL(tacho_pairs) pairs = { 0 };

	if (!tacho_pairs_init(&pairs, by->values.count))
		return false;
	for (size_t i = 0; i < count; i++) {
		classes[i] = tacho_pairs_number(&pairs, classes[i], by->ranks[i]);
		if (classes[i] == TACHO_NO_ID)
			return false;
	}
	return true;
}

static uint64_t entry_value(struct tacho_cell *cell, uint32_t entry)
{
	const struct tacho_column *column = cell->field->column;

	cell->entry = tacho_profile_entry(cell->profile, entry);
	return column->value ? column->value(cell)
			     : tacho_profile_values(cell->profile, cell->entry)[cell->field->slot];
}

static uint32_t *rank_keys(struct tacho_keys *keys, const struct tacho_layout *layout,
			   const struct tacho_profile *profile, enum tacho_column_kind kind)
{
	const size_t count = kind == TACHO_KEY ? profile->entries.count : keys->locations.count;
	TACHO_AUTOFREE struct tacho_keyed *items = calloc(count + 1, sizeof(*items));
	TACHO_AUTOFREE uint32_t *classes = tacho_zeros(count, sizeof(*classes));

	for (unsigned k = 0; items && classes && k < layout->field_count; k++) {
		const struct tacho_field *field = &layout->fields[k];
		struct tacho_cell cell = { .field = field, .profile = profile };

		if (field->column->kind != kind)
			continue;
		for (uint32_t i = 0; i < count; i++) {
			uint64_t value = kind == TACHO_KEY ? entry_value(&cell, i)
							   : keys->locations.items[i];

			if (kind == TACHO_FRAME_KEY && field->column->like)
				value = field->column->like(&cell, value);
			items[i] = (struct tacho_keyed){ value, i };
		}
		if (!tacho_rank(&cell, items, count, &keys->fields[field->key]) ||
		    !refine(classes, &keys->fields[field->key], count))
			return NULL;
	}
	return items ? TACHO_STEAL(classes) : NULL;
}

struct tacho_error *tacho_keys_init(struct tacho_keys *keys, const struct tacho_layout *layout,
				    const struct tacho_profile *profile)
{
	keys->fields = calloc(layout->key_count + 1, sizeof(*keys->fields));
	if (!keys->fields || !list_locations(keys, profile))
		return tacho_error_no_memory();
	keys->count = layout->key_count;
	keys->entry_classes = rank_keys(keys, layout, profile, TACHO_KEY);
	keys->location_classes = rank_keys(keys, layout, profile, TACHO_FRAME_KEY);
	return keys->entry_classes && keys->location_classes ? NULL : tacho_error_no_memory();
}

void tacho_keys_fini(struct tacho_keys *keys)
{
	for (unsigned i = 0; i < keys->count; i++)
		tacho_ranking_fini(&keys->fields[i]);
	free(keys->fields);
	tacho_vec_fini(&keys->locations);
	free(keys->own_locations);
	free(keys->entry_classes);
	free(keys->location_classes);
}
