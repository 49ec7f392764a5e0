#include "catalog/model.h"

#include <inttypes.h>

#include "base/suggest.h"

#define MAX_EXCERPTS 32

const char *tacho_source_name(enum tacho_source_kind source)
{
	static const char *const names[] = { [TACHO_SOURCE_BUILT_IN] = "built-in",
					     [TACHO_SOURCE_VENDOR] = "vendor",
					     [TACHO_SOURCE_OPROFILE] = "oprofile",
					     [TACHO_SOURCE_PFM] = "libpfm4" };

	return names[source];
}

void tacho_event_sets_fini(struct tacho_event_sets *sets)
{
	tacho_vec_fini(sets);
}

void tacho_set_contents_fini(struct tacho_set_contents *contents)
{
	tacho_vec_fini(&contents->events);
	tacho_vec_fini(&contents->metrics);
}

/* A loader that fails leaves the set empty, and fails again when it is next asked. */
static struct tacho_error *load(struct tacho_catalog *catalog, struct tacho_event_set *set,
				const char *wanted)
{
	if (!set->load)
		return NULL;
	tacho_vec_each(excerpt, &set->includes)
		if (wanted && strcasecmp((*excerpt)->name, wanted) == 0)
			return NULL;
	/* Someone who has asked for this many names will ask for more. */
	if (set->includes.count == MAX_EXCERPTS)
		wanted = NULL;
	if (!wanted)
		set->includes.count = 0;

	struct tacho_error *err = set->load(catalog, set, wanted);
	if (err)
		set->events.count = set->metrics.count = set->includes.count = 0;
	return err;
}

static bool is_wanted(const char *name, const char *wanted, bool same_case)
{
	return !wanted ||
	       (strcasecmp(name, wanted) == 0 && (strcmp(name, wanted) == 0) == same_case);
}

static struct tacho_error *gather(struct tacho_catalog *catalog, struct tacho_event_set *set,
				  const char *name, bool same_case, struct tacho_set_contents *out)
{
	if (same_case)
		TACHO_TRY(load(catalog, set, name));
	tacho_vec_each(included, &set->includes)
		TACHO_TRY(gather(catalog, *included, name, same_case, out));
	tacho_vec_each(event, &set->events)
		if (is_wanted(event->name, name, same_case) && !tacho_vec_push(&out->events, event))
			return tacho_error_no_memory();
	tacho_vec_each(metric, &set->metrics)
		if (!name && !tacho_vec_push(&out->metrics, metric))
			return tacho_error_no_memory();
	return NULL;
}

struct tacho_error *tacho_set_gather(struct tacho_catalog *catalog, struct tacho_event_set *set,
				     const char *name, struct tacho_set_contents *out)
{
	TACHO_TRY(gather(catalog, set, name, true, out));
	return name ? gather(catalog, set, name, false, out) : NULL;
}

const char *tacho_mask_kind_name(enum tacho_mask_kind kind)
{
	static const char *const names[] = { [TACHO_MASK_FIXED] = "fixed",
					     [TACHO_MASK_EXCLUSIVE] = "exclusive",
					     [TACHO_MASK_BITMASK] = "bitmask" };

	return names[kind];
}

const struct tacho_mask_value *tacho_mask_find(const struct tacho_unit_mask *mask, const char *name)
{
	for (size_t i = 0; mask && i < mask->count; i++)
		if (mask->values[i].name && strcasecmp(mask->values[i].name, name) == 0)
			return &mask->values[i];
	return NULL;
}

struct tacho_error *tacho_mask_advise(const struct tacho_unit_mask *mask, const char *wanted,
				      struct tacho_error *err)
{
	static const char *const rules[] = { [TACHO_MASK_FIXED] = "its only mask is",
					     [TACHO_MASK_EXCLUSIVE] = "choose one of",
					     [TACHO_MASK_BITMASK] = "combine any of" };
	struct tacho_suggest suggest = { .wanted = wanted };
	TACHO_LOCAL(tacho_text) valid = { 0 };

	for (size_t i = 0; i < mask->count; i++) {
		const struct tacho_mask_value *value = &mask->values[i];
		const char *label = value->name ? value->name : value->description;

		tacho_text_printf(&valid, "\n  0x%02" PRIx64 " %s", value->value,
				  label ? label : "");
		if (wanted && value->name)
			tacho_suggest_offer(&suggest, value->name);
	}
	return tacho_suggest_advise(&suggest, tacho_error_advise(err, "%s:%s", rules[mask->kind],
								 tacho_text_string(&valid)));
}

static struct tacho_error *choose_names(const struct tacho_catalog_event *event,
					const struct tacho_mask_choice *choice,
					struct tacho_mask_value *out)
{
	const struct tacho_unit_mask *mask = event->mask;

	for (size_t i = 0; i < choice->count; i++) {
		const struct tacho_mask_value *value = tacho_mask_find(mask, choice->names[i]);

		if (!value)
			return tacho_mask_advise(mask, choice->names[i],
						 tacho_error_new(TACHO_ERR_NOT_FOUND, NULL,
								 "%s has no unit mask '%s'",
								 event->name, choice->names[i]));
		out->value |= value->value;
		out->terms = value->terms ? value->terms : out->terms;
		out->precise |= value->precise;
	}
	if (choice->count + choice->by_number > 1 && mask->kind != TACHO_MASK_BITMASK)
		return tacho_mask_advise(mask, NULL,
					 tacho_error_new(TACHO_ERR_INVALID, NULL,
							 "the unit masks of %s cannot be combined",
							 event->name));
	return NULL;
}

/* How many entries have this number. *out becomes the first, or else the bare number. */
static size_t find_number(const struct tacho_unit_mask *mask, uint64_t number,
			  struct tacho_mask_value *out)
{
	size_t found = 0;

	*out = (struct tacho_mask_value){ .value = number };
	for (size_t i = 0; i < mask->count; i++)
		if (mask->values[i].value == number && found++ == 0)
			*out = mask->values[i];
	return found;
}

static void choose_default(const struct tacho_unit_mask *mask, struct tacho_mask_value *out)
{
	if (mask->default_name)
		*out = *tacho_mask_find(mask, mask->default_name);
	else
		find_number(mask, mask->default_value, out);
}

static bool is_combination(const struct tacho_unit_mask *mask, uint64_t number)
{
	for (size_t i = 0; i < mask->count; i++)
		number &= ~mask->values[i].value;
	return mask->kind == TACHO_MASK_BITMASK && !number;
}

static struct tacho_error *choose_number(const struct tacho_catalog_event *event, uint64_t number,
					 struct tacho_mask_value *out)
{
	const struct tacho_unit_mask *mask = event->mask;
	size_t found = find_number(mask, number, out);

	if (!number && found != 1)
		choose_default(mask, out);
	else if (found > 1)
		return tacho_mask_advise(
			mask, NULL,
			tacho_error_new(TACHO_ERR_INVALID, NULL,
					"several unit masks of %s have the value %#" PRIx64
					", so give a name",
					event->name, number));
	else if (!found && number != mask->default_value && !is_combination(mask, number))
		return tacho_mask_advise(mask, NULL,
					 tacho_error_new(TACHO_ERR_INVALID, NULL,
							 "%#" PRIx64
							 " is not a valid unit mask for %s",
							 number, event->name));
	return NULL;
}

struct tacho_error *tacho_mask_choose(const struct tacho_catalog_event *event,
				      const struct tacho_mask_choice *choice,
				      struct tacho_mask_value *out)
{
	*out = (struct tacho_mask_value){ 0 };
	if (!event->mask && (choice->count || choice->number))
		return tacho_error_new(TACHO_ERR_INVALID, "leave the mask out, or write 0",
				       "%s has no unit masks", event->name);
	if (!event->mask)
		return NULL;
	if (choice->by_number)
		TACHO_TRY(choose_number(event, choice->number, out));
	else if (!choice->count)
		choose_default(event->mask, out);
	return choose_names(event, choice, out);
}

void tacho_counters_format(struct tacho_text *out, uint64_t counters)
{
	const char *comma = "";

	for (unsigned first = 0, last; first < 64; first = last + 1) {
		last = first;
		if (!(counters >> first & 1))
			continue;
		while (last + 1 < TACHO_FIRST_FIXED_COUNTER && counters >> (last + 1) & 1)
			last++;
		tacho_text_printf(out, "%s%s%u", comma,
				  first < TACHO_FIRST_FIXED_COUNTER ? "" : "fixed",
				  first % TACHO_FIRST_FIXED_COUNTER);
		if (last > first)
			tacho_text_printf(out, "%c%u", last == first + 1 ? ',' : '-', last);
		comma = ",";
	}
}
