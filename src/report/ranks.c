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

	return with->order(with->cell, with->values[((const struct tacho_keyed *)a)->value],
			   with->values[((const struct tacho_keyed *)b)->value]);
}

/* Give `out` the indexes of the values in order, with their rough order as keys. */
static bool sort_values(struct ranks_comparison with, size_t count, struct tacho_keyed *out)
{
	const struct tacho_column *column = with.cell->field->column;
	const bool is_rough = column->rough_order && with.order == column->collapse;

	for (size_t i = 0; i < count; i++)
		out[i] = (struct tacho_keyed){
			is_rough ? column->rough_order(with.cell, with.values[i]) : 0, i
		};
	if (!tacho_radix_sort(out, count))
		return false;
	for (size_t start = 0, end = 0; start < count; start = end) {
		while (end < count && out[end].key == out[start].key)
			end++;
		if (end - start > 1)
			qsort_r(out + start, end - start, sizeof(*out), compare, &with);
	}
	return true;
}

/*
 * Put the ranks in a column's order; with `merge`, those that compare equal become one. `sorted`
 * has room for each subject.
 */
static bool reorder(const struct tacho_cell *cell, tacho_value_order *order, bool merge,
		    size_t subjects, struct tacho_keyed *sorted, struct tacho_ranking *ranking)
{
	const size_t count = ranking->values.count;

	if (!order || count < 2)
		return true;

	TACHO_AUTOFREE uint32_t *new_ranks = calloc(count, sizeof(*new_ranks));
	uint64_t *values = ranking->values.items, last_key = 0;
	size_t kept = 0;

	if (!new_ranks ||
	    !sort_values((struct ranks_comparison){ cell, order, values }, count, sorted))
		return false;
	for (size_t i = 0; i < count; i++) {
		const struct tacho_keyed item = sorted[i];
		const uint64_t value = values[item.value];

		if (kept && merge && item.key == last_key &&
		    order(cell, sorted[kept - 1].key, value) == 0)
			sorted[kept - 1].key = TACHO_MIN(sorted[kept - 1].key, value);
		else
			sorted[kept++].key = value;
		new_ranks[item.value] = (uint32_t)kept - 1;
		last_key = item.key;
	}
	for (ranking->values.count = 0; ranking->values.count < kept; ranking->values.count++)
		values[ranking->values.count] = sorted[ranking->values.count].key;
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
	return reorder(cell, column->cmp, true, count, items, out) &&
	       reorder(cell, column->collapse, true, count, items, out) &&
	       reorder(cell, column->sort, column->kind == TACHO_FIGURE, count, items, out);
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

struct keys_work {
	struct tacho_keys *keys;
	const struct tacho_layout *layout;
	const struct tacho_profile *profile;
};

static struct tacho_error *rank_one_kind(void *context, size_t job, unsigned worker)
{
	const struct keys_work *work = context;
	uint32_t **classes = job ? &work->keys->entry_classes : &work->keys->location_classes;

	(void)worker;
	*classes = rank_keys(work->keys, work->layout, work->profile,
			     job ? TACHO_KEY : TACHO_FRAME_KEY);
	return *classes ? NULL : tacho_error_no_memory();
}

struct tacho_error *tacho_keys_init(struct tacho_keys *keys, const struct tacho_layout *layout,
				    const struct tacho_profile *profile)
{
	keys->fields = calloc(layout->key_count + 1, sizeof(*keys->fields));
	if (!keys->fields || !list_locations(keys, profile))
		return tacho_error_no_memory();
	keys->count = layout->key_count;
	return tacho_pool_run(tacho_profile_pool(profile), 2, rank_one_kind,
			      &(struct keys_work){ keys, layout, profile });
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
