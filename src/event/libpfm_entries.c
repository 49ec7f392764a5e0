/* Events of libpfm4's sets, which the library encodes itself. */
#include "catalog/pfm.h"
#include "event/query.h"

/* Encode the event with all of the query's fields but `skip`. */
static struct tacho_error *encode(struct tacho_parser *parser, const struct tacho_query *query,
				  struct tacho_event_set *set,
				  const struct tacho_catalog_event *entry, size_t skip,
				  struct perf_event_attr *out)
{
	TACHO_LOCAL(tacho_text) text = { 0 };
	uint64_t number;

	tacho_text_add(&text, entry->name);
	for (size_t i = 0; i < query->field_count; i++) {
		const char *field = query->fields[i].text;

		if (i == skip)
			continue;
		if (tacho_scan_number(field, &number) && !tacho_mask_find(entry->mask, field)) {
			/* As in OProfile, 0 asks for the default. */
			if (number)
				tacho_text_printf(&text, ":%#llx", (unsigned long long)number);
		} else if (tacho_query_is_mask(query, entry, field) ||
			   tacho_libpfm_encodes(field)) {
			tacho_text_printf(&text, ":%s", field);
		}
	}
	TACHO_TRY(tacho_text_check(&text));
	return tacho_pfm_encode(parser->catalog, set, tacho_text_string(&text), out);
}

/* Our own verdict on one mask. libpfm4 does not check numbers, nor say which name it lacks. */
static struct tacho_error *check_mask(const struct tacho_catalog_event *entry, const char *field)
{
	struct tacho_mask_choice choice = { .names = &field };
	struct tacho_mask_value unused;

	choice.by_number = tacho_scan_number(field, &choice.number);
	choice.count = !choice.by_number;

	uint64_t stray = choice.number;
	for (size_t i = 0; entry->mask && i < entry->mask->count; i++)
		stray &= ~entry->mask->values[i].value;
	return choice.by_number && !stray ? NULL : tacho_mask_choose(entry, &choice, &unused);
}

static struct tacho_error *check_masks(struct tacho_parser *parser, const struct tacho_query *query,
				       const struct tacho_catalog_event *entry, bool names_too)
{
	for (size_t i = 0; i < query->field_count; i++) {
		struct tacho_word field = query->fields[i];
		uint64_t number;

		if (tacho_query_is_mask(query, entry, field.text) &&
		    (names_too || tacho_scan_number(field.text, &number)))
			TACHO_TRY(tacho_parser_point(parser, field, check_mask(entry, field.text)));
	}
	return NULL;
}

/* libpfm4 does not say how wide a field is; this does, if that is what is wrong. */
static struct tacho_error *check_width(struct tacho_parser *parser, struct tacho_query query,
				       const struct tacho_event_set *set, size_t index)
{
	struct tacho_pmu *pmu;

	TACHO_TRY(tacho_catalog_pmu_for(parser->catalog, set->layout, NULL, &pmu));
	query.fields[0] = query.fields[index];
	query.field_count = 1;

	TACHO_SCOPED(tacho_error) err = tacho_apply_libpfm_modifiers(
		parser, &query, false, &(struct tacho_parsed){ .pmu = pmu });
	return err && tacho_error_code(err) == TACHO_ERR_INVALID ? TACHO_STEAL(err) : NULL;
}

/* Takes err. The field to blame is the last without which libpfm4 is content. */
static struct tacho_error *explain(struct tacho_parser *parser, const struct tacho_query *query,
				   struct tacho_event_set *set,
				   const struct tacho_catalog_event *entry, struct tacho_error *err)
{
	TACHO_SCOPED(tacho_error) refusal = err;
	struct perf_event_attr unused;

	if (tacho_error_code(err) != TACHO_ERR_INVALID)
		return tacho_parser_point(parser, query->name, TACHO_STEAL(refusal));
	TACHO_TRY(check_masks(parser, query, entry, true));
	if (entry->mask)
		refusal = tacho_mask_advise(entry->mask, NULL, refusal);
	for (size_t i = query->field_count; i-- > 0;) {
		TACHO_SCOPED(tacho_error) still = encode(parser, query, set, entry, i, &unused);

		if (still)
			continue;
		if (!tacho_query_is_mask(query, entry, query->fields[i].text)) {
			TACHO_TRY(check_width(parser, *query, set, i));
			refusal = tacho_error_advise(
				refusal,
				"the event lacks this modifier, the value is out of its range, or a mask has set it already");
		}
		return tacho_parser_point(parser, query->fields[i], TACHO_STEAL(refusal));
	}
	return tacho_parser_point(parser, query->name, TACHO_STEAL(refusal));
}

static struct tacho_error *find_pmu(struct tacho_catalog *catalog, struct tacho_event_set *set,
				    uint32_t type, struct tacho_pmu **out)
{
	const struct tacho_pmus *pmus;

	*out = NULL;
	if (type == PERF_TYPE_RAW)
		return tacho_catalog_pmu_for(catalog, set->layout, NULL, out);
	TACHO_TRY(tacho_catalog_pmus(catalog, &pmus));
	tacho_vec_each(pmu, pmus) {
		TACHO_TRY(tacho_pmu_describe(&catalog->arena, pmu));
		*out = pmu->type == type ? pmu : *out;
	}
	return NULL;
}

struct tacho_error *tacho_add_libpfm_entry(struct tacho_parser *parser,
					   const struct tacho_query *query,
					   struct tacho_event_set *set,
					   const struct tacho_catalog_event *entry)
{
	struct tacho_generic generic;
	struct perf_event_attr attr;
	struct tacho_parsed *parsed;
	struct tacho_pmu *pmu;

	TACHO_TRY(check_masks(parser, query, entry, query->only_masks));

	struct tacho_error *err = encode(parser, query, set, entry, SIZE_MAX, &attr);
	if (err)
		return explain(parser, query, set, entry, err);
	if (tacho_generic_identify(TACHO_EVENT_COUNTER, attr.type, attr.config, &generic)) {
		TACHO_TRY(tacho_add_kernel_event(parser, query->spec, generic.name, NULL));
	} else {
		TACHO_TRY(find_pmu(parser->catalog, set, attr.type, &pmu));
		TACHO_TRY(tacho_parser_add(parser, attr.type, pmu, &parsed));
		parsed->set = set;
		for (unsigned word = 0; word < TACHO_CONFIG_WORDS; word++)
			parsed->field_bits[word] = *tacho_attr_word(&parsed->attr, word) =
				*tacho_attr_word(&attr, word);
	}
	tacho_parser_each(each, parser) {
		each->entry = entry;
		TACHO_TRY(tacho_apply_libpfm_modifiers(parser, query, true, each));
	}
	return NULL;
}
