/* libpfm4's [SET::]EVENT[:MASK]...[:MODIFIER[=VALUE]]..., for the events of every source. */
#include "event/query.h"

enum effect {
	FIELD,	   /* sets one of the PMU's */
	LEVEL,	   /* as LETTER, and libpfm4 also wants to know */
	LETTER,	   /* is one of perf's */
	PRECISION, /* so many of perf's p */
	TERM,	   /* is one of perf's */
};

static const struct modifier {
	const char *name;
	enum effect effect;
	const char *target;
} modifiers[] = {
	{ "u", LEVEL, "u" },
	{ "k", LEVEL, "k" },
	{ "h", LETTER, "h" },
	{ "mg", LETTER, "G" },
	{ "mh", LETTER, "H" },
	{ "excl", LETTER, "e" },
	{ "pinned", LETTER, "D" },
	{ "precise", PRECISION, "ppp" },
	{ "period", TERM, "period" },
	{ "freq", TERM, "freq" },
	{ "e", FIELD, "edge" },
	{ "i", FIELD, "inv" },
	{ "c", FIELD, "cmask" },
	{ "t", FIELD, "any" },
	{ "intx", FIELD, "in_tx" },
	{ "intxcp", FIELD, "in_tx_cp" },
	{ "ldlat", FIELD, "ldlat" },
	{ "thr", FIELD, "threshold" },
	{ "cmpl", FIELD, "complement" },
};

static const struct modifier *find_modifier(const char *field)
{
	size_t length = strcspn(field, "= \t");

	for (size_t i = 0; i < TACHO_COUNT(modifiers); i++)
		if (strncasecmp(field, modifiers[i].name, length) == 0 &&
		    !modifiers[i].name[length])
			return &modifiers[i];
	return NULL;
}

bool tacho_is_libpfm_modifier(const char *field)
{
	return strchr(field, '=') || find_modifier(field) || tacho_is_modifiers(field);
}

bool tacho_libpfm_encodes(const char *field)
{
	const struct modifier *modifier = find_modifier(field);

	return modifier ? modifier->effect <= LEVEL : strchr(field, '=') != NULL;
}

static struct tacho_error *read_value(struct tacho_parser *parser, const char *field, uint64_t *out)
{
	const char *equals = strchr(field, '=');
	char *copy = tacho_arena_strdup(&parser->arena, equals ? equals + 1 : "1");
	const char *value = copy ? tacho_scan_trim(copy) : NULL;

	*out = 0;
	if (!value)
		return tacho_error_no_memory();
	if (tacho_scan_number(value, out))
		return NULL;
	if (strlen(value) != 1 || !strchr("yYtTnNfF", *value))
		return tacho_error_new(TACHO_ERR_INVALID, "write it in decimal, or with 0x",
				       "'%s' is not a number of at most 64 bits", value);
	*out = strchr("yYtT", *value) != NULL;
	return NULL;
}

/* Beside libpfm4's own names, those of the PMU's fields serve. */
static struct tacho_error *set_field(struct tacho_parser *parser, const char *field, uint64_t value,
				     struct tacho_parsed *parsed)
{
	const struct modifier *modifier = find_modifier(field);
	const char *name =
		modifier ? modifier->target
			 : tacho_arena_strndup(&parser->arena, field, strcspn(field, "= \t"));
	TACHO_LOCAL(tacho_text) valid = { 0 };

	if (!name)
		return tacho_error_no_memory();
	if (parsed->pmu && tacho_pmu_field(parsed->pmu, name))
		return tacho_set_field(parsed, name, value, true);
	for (const struct modifier *each = modifiers; each < modifiers + TACHO_COUNT(modifiers);
	     each++)
		if (each->effect != FIELD ||
		    (parsed->pmu && tacho_pmu_field(parsed->pmu, each->target)))
			tacho_text_printf(&valid, "%s%s",
					  valid.length ? ", " : "its modifiers are ", each->name);
	return tacho_error_new(TACHO_ERR_NOT_FOUND, tacho_text_string(&valid),
			       "the event has no modifier '%s'", modifier ? modifier->name : name);
}

static struct tacho_error *apply_valued(struct tacho_parser *parser, const char *field,
					uint64_t value, struct tacho_parsed *parsed)
{
	const struct modifier *modifier = find_modifier(field);

	if (!modifier || modifier->effect == FIELD)
		return set_field(parser, field, value, parsed);
	if (modifier->effect == TERM) {
		if (!strchr(field, '='))
			return tacho_error_new(TACHO_ERR_INVALID, NULL, "'%s' needs a value",
					       field);
		return tacho_set_rate(parsed, value, strcmp(modifier->target, "freq") == 0);
	}

	size_t most = strlen(modifier->target);
	if (value > most)
		return tacho_error_new(TACHO_ERR_INVALID, NULL, "the value of '%s' is at most %zu",
				       modifier->name, most);
	if (modifier->effect == PRECISION)
		parsed->attr.precise_ip = 0;
	return tacho_set_modifiers(
		parser, (struct tacho_word){ modifier->target + most - value, 0 }, parsed);
}

/* u=0 or k=0 alone leaves the other level. */
static struct tacho_error *settle_levels(struct tacho_parser *parser,
					 const struct tacho_query *query, bool no_user,
					 bool no_kernel, struct tacho_parsed *parsed)
{
	if (parsed->event.flags & TACHO_EVENT_LEVELS_GIVEN || (!no_user && !no_kernel))
		return NULL;
	if (no_user && no_kernel)
		return tacho_parser_refuse(
			parser, query->spec->head, "set u or k to 1",
			"the event would count neither user space nor the kernel");
	return tacho_set_modifiers(parser, (struct tacho_word){ no_user ? "k" : "u", 0 }, parsed);
}

struct tacho_error *tacho_apply_libpfm_modifiers(struct tacho_parser *parser,
						 const struct tacho_query *query, bool encoded,
						 struct tacho_parsed *parsed)
{
	bool no_user = false, no_kernel = false;

	for (size_t i = 0; i < query->field_count; i++) {
		struct tacho_word field = query->fields[i];
		const struct modifier *modifier = find_modifier(field.text);
		bool level = modifier && modifier->effect == LEVEL;
		uint64_t value;

		if (tacho_query_is_mask(query, parsed->entry, field.text) ||
		    (encoded && !level && tacho_libpfm_encodes(field.text)))
			continue;
		if (!modifier && tacho_is_modifiers(field.text)) {
			TACHO_TRY(tacho_set_modifiers(parser, field, parsed));
			continue;
		}
		TACHO_TRY(
			tacho_parser_point(parser, field, read_value(parser, field.text, &value)));
		TACHO_TRY(tacho_parser_point(parser, field,
					     apply_valued(parser, field.text, value, parsed)));
		no_user |= level && !value && *modifier->name == 'u';
		no_kernel |= level && !value && *modifier->name == 'k';
	}
	return settle_levels(parser, query, no_user, no_kernel, parsed);
}

/* NAME:LETTERS is perf's form too, where some letters mean other things. */
static struct tacho_error *warn_of_letters(struct tacho_parser *parser,
					   const struct tacho_query *query)
{
	const struct tacho_catalog_event *entry = parser->events.items[parser->first].entry;
	const char *letters = query->fields[0].text, *name = query->name.text;

	if (query->set.text || query->field_count != 1 || !*letters ||
	    !tacho_is_modifiers(letters) || !entry)
		return NULL;

	const char *as_perf = tacho_arena_printf(&parser->arena, "%s//%s", name, letters);
	if (tacho_mask_find(entry->mask, letters))
		return tacho_warn_ambiguous(
			parser, query->spec, "a unit mask",
			tacho_arena_printf(&parser->arena, "%s.%s", name, letters),
			"perf's modifiers", as_perf);
	if (letters[1] || !strchr("eIH", *letters))
		return NULL;
	return tacho_warn_ambiguous(parser, query->spec, "libpfm4's modifier",
				    tacho_arena_printf(&parser->arena, "%s:%s=1", name, letters),
				    "perf's", as_perf);
}

static struct tacho_error *add_from_kernel(struct tacho_parser *parser,
					   const struct tacho_query *query)
{
	TACHO_TRY(tacho_add_kernel_event(parser, query->spec, query->name.text, NULL));
	tacho_parser_each(parsed, parser)
		TACHO_TRY(tacho_apply_libpfm_modifiers(parser, query, false, parsed));
	return NULL;
}

struct tacho_error *tacho_read_libpfm(struct tacho_parser *parser, const struct tacho_spec *spec)
{
	struct tacho_query query;
	bool has_masks = false;

	TACHO_TRY(tacho_query_init(parser, spec, &query));
	for (size_t i = 1; i < spec->field_count; i++) {
		query.fields[query.field_count++] = spec->fields[i];
		has_masks |= !tacho_is_libpfm_modifier(spec->fields[i].text);
	}

	bool recased = tacho_generic_is_recased(query.name.text);
	if (recased)
		TACHO_TRY(tacho_query_run(parser, &query));
	if (!tacho_parser_found(parser) && !has_masks && !query.set.text)
		TACHO_TRY(add_from_kernel(parser, &query));
	if (!tacho_parser_found(parser) && !recased)
		TACHO_TRY(tacho_query_run(parser, &query));
	if (!tacho_parser_found(parser))
		return NULL;
	TACHO_TRY(warn_of_letters(parser, &query));
	return tacho_apply_tail(parser, spec);
}
