/* From a table's entry and the masks chosen for it to an attr on each PMU that takes it. */
#include "event/query.h"

#define OPROFILE_PRECISION 2 /* what operf asks for when a mask needs PEBS */

bool tacho_query_is_mask(const struct tacho_query *query, const struct tacho_catalog_event *entry,
			 const char *field)
{
	return query->only_masks || (entry && tacho_mask_find(entry->mask, field)) ||
	       !tacho_is_libpfm_modifier(field);
}

static struct tacho_error *choose_mask(struct tacho_parser *parser, const struct tacho_query *query,
				       const struct tacho_catalog_event *entry,
				       struct tacho_mask_value *out)
{
	const char *names[TACHO_MAX_FIELDS];
	struct tacho_mask_choice choice = { .names = names };

	TACHO_TRY(tacho_mask_choose(entry, &choice, out));
	/* One more at a time, to point at the first that is wrong. */
	for (size_t i = 0; i < query->field_count; i++) {
		const char *field = query->fields[i].text;
		uint64_t number;

		if (!tacho_query_is_mask(query, entry, field))
			continue;
		if (tacho_scan_number(field, &number)) {
			choice.number |= number;
			choice.by_number = true;
		} else {
			names[choice.count++] = field;
		}
		TACHO_TRY(tacho_parser_point(parser, query->fields[i],
					     tacho_mask_choose(entry, &choice, out)));
	}
	return NULL;
}

static const char *driver_shortage(const struct tacho_parsed *parsed)
{
	const struct tacho_escr *escr = &parsed->entry->escr;

	if (parsed->set->driver_shortage || !escr->name)
		return parsed->set->driver_shortage;
	if (escr->linux_index < 0)
		return "Linux's driver for this CPU lacks the event";
	return parsed->mask & ~escr->linux_mask
		       ? "Linux's driver for this CPU refuses the unit mask"
		       : NULL;
}

static struct tacho_error *set_code(struct tacho_parser *parser, const struct tacho_query *query,
				    const struct tacho_mask_value *mask,
				    struct tacho_parsed *parsed)
{
	const struct tacho_catalog_event *entry = parsed->entry;
	uint64_t code =
		entry->escr.name ? (uint64_t)TACHO_MAX(entry->escr.linux_index, 0) : entry->code;
	/* One of OProfile's Intel codes has the other bits of the register in it, too. */
	bool whole = parsed->set->source == TACHO_SOURCE_OPROFILE &&
		     parsed->set->layout == TACHO_LAYOUT_INTEL && code > UINT8_MAX &&
		     code <= UINT32_MAX;

	if (code && !whole && tacho_pmu_field(parsed->pmu, "event"))
		TACHO_TRY(tacho_set_field(parsed, "event", code, false));
	else
		parsed->attr.config = parsed->field_bits[0] = code;
	if (mask->value)
		TACHO_TRY(tacho_set_field(parsed, "umask", mask->value, false));
	return tacho_apply_table_terms(parser, query->spec, mask->terms, parsed);
}

static struct tacho_error *add_on(struct tacho_parser *parser, const struct tacho_query *query,
				  struct tacho_event_set *set,
				  const struct tacho_catalog_event *entry,
				  const struct tacho_pmu *pmu)
{
	struct tacho_mask_value mask;
	struct tacho_parsed *parsed;

	if (pmu->path && tacho_pmu_is_offline(pmu))
		return NULL;
	TACHO_TRY(choose_mask(parser, query, entry, &mask));
	TACHO_TRY(tacho_parser_add(parser, pmu->type, pmu, &parsed));
	parsed->set = set;
	parsed->entry = entry;
	parsed->mask = mask.value;
	parsed->driver_shortage = driver_shortage(parsed);
	TACHO_TRY(tacho_parser_point(parser, query->name, set_code(parser, query, &mask, parsed)));
	TACHO_TRY(tacho_apply_entry(parser, query->spec, entry, parsed));
	TACHO_TRY(tacho_apply_libpfm_modifiers(parser, query, false, parsed));
	if (mask.precise && !parsed->attr.precise_ip && !(parser->flags & TACHO_PARSE_COUNTING))
		parsed->attr.precise_ip = OPROFILE_PRECISION;
	return NULL;
}

struct tacho_error *tacho_add_entry(struct tacho_parser *parser, const struct tacho_query *query,
				    struct tacho_event_set *set,
				    const struct tacho_catalog_event *entry)
{
	struct tacho_catalog *catalog = parser->catalog;
	size_t first = parser->events.count;
	const struct tacho_pmus *pmus;
	struct tacho_pmu *pmu;

	if (query->pmu) {
		bool takes =
			entry->pmu ? tacho_pmu_matches(query->pmu, entry->pmu) : query->pmu->core;

		return takes ? add_on(parser, query, set, entry, query->pmu) : NULL;
	}
	TACHO_TRY(tacho_catalog_pmus(catalog, &pmus));
	tacho_vec_each(instance, pmus) {
		if (!entry->pmu || catalog->foreign || !tacho_pmu_matches(instance, entry->pmu))
			continue;
		TACHO_TRY(tacho_pmu_describe(&catalog->arena, instance));
		TACHO_TRY(add_on(parser, query, set, entry, instance));
	}
	if (parser->events.count > first)
		return NULL;
	TACHO_TRY(tacho_catalog_pmu_for(catalog, set->layout, entry->pmu, &pmu));
	return add_on(parser, query, set, entry, pmu);
}

/* What an entry's own terms set, with the unit mask's bits apart. */
static struct tacho_error *encode_terms(struct tacho_parser *parser,
					const struct tacho_query *query,
					const struct tacho_catalog_event *entry,
					struct tacho_parsed *out)
{
	const struct tacho_pmu_field *umask = tacho_pmu_field(out->pmu, "umask");

	TACHO_TRY(tacho_apply_table_terms(parser, query->spec, entry->terms, out));
	out->mask = umask ? out->attr.config & umask->bits : 0;
	out->attr.config &= ~out->mask;
	return NULL;
}

struct tacho_error *tacho_merge_entry(struct tacho_parser *parser, const struct tacho_query *query,
				      struct tacho_word field,
				      const struct tacho_catalog_event *sibling)
{
	tacho_parser_each(parsed, parser) {
		struct tacho_parsed own = { .pmu = parsed->pmu }, other = own;

		if (sibling->pmu && !tacho_pmu_matches(parsed->pmu, sibling->pmu))
			continue;
		TACHO_TRY(encode_terms(parser, query, parsed->entry, &own));
		TACHO_TRY(encode_terms(parser, query, sibling, &other));
		if (sibling->code != parsed->entry->code ||
		    memcmp(&own.attr, &other.attr, sizeof(own.attr)) != 0)
			return tacho_parser_refuse(
				parser, field, "count them as two events",
				"%s and %s differ in more than the unit mask, so they cannot be combined",
				parsed->entry->name, sibling->name);
		parsed->attr.config |= other.mask;
		parsed->field_bits[0] |= other.mask;
	}
	return NULL;
}
