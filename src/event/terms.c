/* The terms between an event's slashes: those of every PMU, and the fields of one. */
#include <inttypes.h>

#include "base/suggest.h"
#include "event/parser.h"

enum term_kind {
	WHOLE_WORD,
	NAME,
	PERIOD,
	FREQUENCY,
	CALLERS_NUMBER,
	CALLERS_TEXT
};

static const struct common_term {
	const char *name;
	enum term_kind kind;
} common_terms[] = {
	{ "config", WHOLE_WORD },
	{ "config1", WHOLE_WORD },
	{ "config2", WHOLE_WORD },
	{ "name", NAME },
	{ "period", PERIOD },
	{ "freq", FREQUENCY },
	{ "call-graph", CALLERS_TEXT },
	{ "branch_type", CALLERS_TEXT },
	{ "metric-id", CALLERS_TEXT },
	{ "stack-size", CALLERS_NUMBER },
	{ "max-stack", CALLERS_NUMBER },
	{ "nr", CALLERS_NUMBER },
	{ "time", CALLERS_NUMBER },
	{ "inherit", CALLERS_NUMBER },
	{ "no-inherit", CALLERS_NUMBER },
	{ "overwrite", CALLERS_NUMBER },
	{ "no-overwrite", CALLERS_NUMBER },
	{ "percore", CALLERS_NUMBER },
	{ "aux-output", CALLERS_NUMBER },
	{ "aux-sample-size", CALLERS_NUMBER },
};

static const struct common_term *find_common(const char *name)
{
	for (size_t i = 0; i < TACHO_COUNT(common_terms); i++)
		if (strcmp(common_terms[i].name, name) == 0)
			return &common_terms[i];
	return NULL;
}

bool tacho_is_common_term(const char *name)
{
	return find_common(name);
}

const char *tacho_event_term(const struct tacho_event *event, const char *name)
{
	for (size_t i = event->term_count; i > 0; i--)
		if (strcmp(event->terms[i - 1].name, name) == 0)
			return event->terms[i - 1].value;
	return NULL;
}

static struct tacho_error *unknown_term(const struct tacho_pmu *pmu, const char *name)
{
	struct tacho_suggest suggest = { .wanted = name };
	TACHO_LOCAL(tacho_text) valid = { 0 };

	if (pmu && !pmu->path)
		tacho_text_add(&valid,
			       "the PMU is not one of this machine, so its fields are assumed; ");
	tacho_text_add(&valid, "the terms are ");
	for (size_t i = 0; pmu && i < pmu->field_count; i++) {
		tacho_suggest_offer(&suggest, pmu->fields[i].name);
		tacho_text_printf(&valid, "%s, ", pmu->fields[i].name);
	}
	for (size_t i = 0; pmu && i < pmu->aliases.count; i++)
		tacho_suggest_offer(&suggest, pmu->aliases.items[i]);
	for (size_t i = 0; i < TACHO_COUNT(common_terms); i++) {
		tacho_suggest_offer(&suggest, common_terms[i].name);
		tacho_text_printf(&valid, "%s%s", i ? ", " : "", common_terms[i].name);
	}
	return tacho_suggest_advise(&suggest,
				    tacho_error_new(TACHO_ERR_NOT_FOUND, tacho_text_string(&valid),
						    "unknown term '%s'%s%s", name,
						    pmu ? " for PMU " : "", pmu ? pmu->name : ""));
}

struct tacho_error *tacho_set_field(struct tacho_parsed *parsed, const char *name, uint64_t value,
				    bool replace)
{
	const struct tacho_pmu_field *field =
		parsed->pmu ? tacho_pmu_field(parsed->pmu, name) : NULL;

	if (!field)
		return unknown_term(parsed->pmu, name);
	if (value > tacho_pmu_field_max(field))
		return tacho_error_advise(
			tacho_error_new(TACHO_ERR_INVALID, NULL,
					"%#" PRIx64 " is too wide for the field '%s'", value, name),
			"its maximum is %#" PRIx64 " (%" PRIu64 ")", tacho_pmu_field_max(field),
			tacho_pmu_field_max(field));

	__u64 *word = tacho_attr_word(&parsed->attr, field->word);
	if (replace)
		*word &= ~field->bits;
	*word |= tacho_pmu_field_pack(field, value);
	parsed->field_bits[field->word] |= tacho_pmu_field_pack(field, value);
	return NULL;
}

/* As in perf, a whole word replaces an earlier one, and fields add to it wherever they stand. */
static void set_word(struct tacho_parsed *parsed, unsigned index, uint64_t value)
{
	*tacho_attr_word(&parsed->attr, index) = parsed->field_bits[index] | value;
}

struct tacho_error *tacho_set_rate(struct tacho_parsed *parsed, uint64_t rate, bool frequency)
{
	if (!frequency && rate < parsed->event.minimum_period)
		return tacho_error_advise(tacho_error_new(TACHO_ERR_INVALID, NULL,
							  "a count of %" PRIu64
							  " is below the event's minimum",
							  rate),
					  "use %" PRIu64 " or more", parsed->event.minimum_period);
	if (rate > INT64_MAX)
		return tacho_error_new(TACHO_ERR_INVALID, "the kernel takes 63 bits",
				       "%" PRIu64 " is too wide for a period", rate);
	parsed->attr.sample_period = rate;
	parsed->attr.freq = frequency;
	parsed->event.flags |= TACHO_EVENT_RATE_GIVEN;
	return NULL;
}

static struct tacho_error *keep_for_caller(struct tacho_parser *parser, struct tacho_event *event,
					   struct tacho_event_term term)
{
	struct tacho_event_term *terms =
		tacho_arena_alloc(&parser->arena, event->term_count + 1, sizeof(*terms));

	if (!terms)
		return tacho_error_no_memory();
	for (size_t i = 0; i < event->term_count; i++)
		terms[i] = event->terms[i];
	terms[event->term_count++] = term;
	event->terms = terms;
	return NULL;
}

struct tacho_error *tacho_apply_term(struct tacho_parser *parser, struct tacho_parsed *parsed,
				     const char *name, const char *value)
{
	const struct common_term *common = find_common(name);
	bool is_field = parsed->pmu && tacho_pmu_field(parsed->pmu, name);
	bool is_text = common && (common->kind == NAME || common->kind == CALLERS_TEXT);
	uint64_t number = 1;

	if (!common && !is_field)
		return unknown_term(parsed->pmu, name);
	if (is_text && !value)
		return tacho_error_new(TACHO_ERR_INVALID, NULL, "'%s' needs a value", name);
	if (!is_text && value && !tacho_scan_number(value, &number))
		return tacho_error_new(TACHO_ERR_INVALID, "write it in decimal, or with 0x",
				       "'%s' takes a number of at most 64 bits, not '%s'", name,
				       value);
	/* The latency that mem-loads comes with is a threshold to replace, not bits to add to. */
	if (!common)
		return tacho_set_field(parsed, name, number, strcmp(name, "ldlat") == 0);

	switch (common->kind) {
	case WHOLE_WORD:
		set_word(parsed, tacho_config_word(name), number);
		return NULL;
	case NAME:
		parsed->event.name = value;
		parsed->event.flags |= TACHO_EVENT_NAME_GIVEN;
		return NULL;
	case PERIOD:
	case FREQUENCY:
		return tacho_set_rate(parsed, number, common->kind == FREQUENCY);
	default:
		return keep_for_caller(parser, &parsed->event,
				       (struct tacho_event_term){ name, value ? value : "1" });
	}
}

struct tacho_error *tacho_apply_terms(struct tacho_parser *parser, const struct tacho_spec *spec,
				      const struct tacho_term *skip, struct tacho_parsed *parsed)
{
	for (const struct tacho_term *term = spec->terms; term < spec->terms + spec->term_count;
	     term++) {
		struct tacho_error *err =
			term == skip ? NULL
				     : tacho_apply_term(parser, parsed, term->name.text,
							term->value.text);

		if (err) {
			bool in_value =
				term->value.text && tacho_error_code(err) == TACHO_ERR_INVALID;

			return tacho_parser_point(parser, in_value ? term->value : term->name, err);
		}
	}
	return NULL;
}

static struct tacho_error *require_term(const struct tacho_spec *spec, const char *name)
{
	for (size_t i = 0; i < spec->term_count; i++)
		if (strcmp(spec->terms[i].name.text, name) == 0)
			return NULL;
	return tacho_error_advise(
		tacho_error_new(TACHO_ERR_INVALID, NULL, "the event needs a value for '%s'", name),
		"add %s=VALUE between its slashes", name);
}

struct tacho_error *tacho_apply_table_terms(struct tacho_parser *parser,
					    const struct tacho_spec *spec, const char *terms,
					    struct tacho_parsed *parsed)
{
	char *rest = tacho_arena_strdup(&parser->arena, terms ? terms : "");

	if (!rest)
		return tacho_error_no_memory();
	for (char *value; (value = strsep(&rest, ","));) {
		const char *name = tacho_scan_trim(strsep(&value, "="));

		value = value ? tacho_scan_trim(value) : NULL;
		if (value && strcmp(value, "?") == 0)
			TACHO_TRY(require_term(spec, name));
		else if (value && strcmp(name, "period") == 0)
			tacho_scan_number(value, &parsed->event.default_period);
		else if (*name)
			TACHO_TRY(tacho_apply_term(parser, parsed, name, value));
	}
	return NULL;
}

struct tacho_error *tacho_apply_tail(struct tacho_parser *parser, const struct tacho_spec *spec)
{
	tacho_parser_each(parsed, parser)
		TACHO_TRY(tacho_apply_terms(parser, spec, NULL, parsed));
	return tacho_apply_modifiers(parser, spec->modifiers);
}
