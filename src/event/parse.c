/* Lists and groups of events, and handing them to the factory. */
#include "event/parser.h"

static tacho_reading *const perf_readings[] = {
	tacho_read_breakpoint, tacho_read_probe,   tacho_read_pmu,
	tacho_read_name,       tacho_read_numbers, tacho_read_tracepoint,
};
static tacho_reading *const other_readings[] = { tacho_read_oprofile, tacho_read_libpfm,
						 tacho_explain_unknown };

/* What was written, but that each kind of hybrid core shows in its event's name. */
static const char *name_of(struct tacho_parser *parser, const struct tacho_spec *spec,
			   const struct tacho_pmu *pmu)
{
	const char *modifiers = spec->field_count == 2 ? spec->fields[1].text : "";

	if (!pmu || !pmu->hybrid || strcmp(spec->head.text, pmu->name) == 0)
		return spec->whole.text;
	if (spec->field_count <= 2 && !spec->modifiers.text && tacho_is_modifiers(modifiers))
		return tacho_arena_printf(&parser->arena, "%s/%s/%s", pmu->name,
					  spec->fields[0].text, modifiers);
	return tacho_arena_printf(&parser->arena, "%s/%s/", pmu->name, spec->whole.text);
}

/* The first reading that fits wins, so nothing that perf accepts can change its meaning. */
static struct tacho_error *read_spec(struct tacho_parser *parser, const struct tacho_spec *spec)
{
	for (size_t i = 0; i < TACHO_COUNT(perf_readings) && !tacho_parser_found(parser); i++)
		TACHO_TRY(perf_readings[i](parser, spec));
	if (tacho_parser_found(parser))
		return tacho_warn_of_other_reading(parser, spec);
	for (size_t i = 0; i < TACHO_COUNT(other_readings) && !tacho_parser_found(parser); i++)
		TACHO_TRY(other_readings[i](parser, spec));
	return NULL;
}

static bool ignores_levels(const struct tacho_parsed *parsed)
{
	return parsed->set && parsed->attr.exclude_user != parsed->attr.exclude_kernel &&
	       (parsed->set->layout == TACHO_LAYOUT_WINCHIP ||
		parsed->set->layout == TACHO_LAYOUT_C3);
}

static struct tacho_error *parse_event(struct tacho_parser *parser)
{
	struct tacho_spec spec;

	parser->first = parser->events.count;
	TACHO_TRY(tacho_lex_spec(parser, &spec));
	TACHO_TRY(read_spec(parser, &spec));

	size_t first_box = SIZE_MAX;
	tacho_parser_each(parsed, parser) {
		struct tacho_event *event = &parsed->event;

		if (parsed->driver_shortage && !(parser->flags & TACHO_PARSE_DRIVERLESS))
			return tacho_parser_point(
				parser, spec.head,
				tacho_error_new(TACHO_ERR_UNSUPPORTED,
						"'tacho encode' shows its control registers", "%s",
						parsed->driver_shortage));
		if (ignores_levels(parsed))
			event->warning =
				"this CPU cannot tell user space from the kernel, so it counts both";
		event->index = event->leader = event->first_instance =
			parsed - parser->events.items;
		event->group_size = 1;
		if (event->flags & TACHO_EVENT_UNCORE)
			event->first_instance = first_box = TACHO_MIN(first_box, event->index);
		if (!event->name)
			event->name = name_of(parser, &spec, parsed->pmu);
		if (!event->name)
			return tacho_error_no_memory();
	}
	return NULL;
}

static struct tacho_error *parse_group(struct tacho_parser *parser)
{
	size_t start = parser->events.count;
	struct tacho_word name, modifiers = { "", 0 };

	TACHO_TRY(tacho_lex_word(parser, "{", &name));
	tacho_lex_take(parser, '{');
	do {
		if (tacho_lex_take(parser, '{'))
			return tacho_parser_refuse(parser,
						   ((struct tacho_word){ "{", parser->at - 1 }),
						   NULL, "a group cannot contain another");
		TACHO_TRY(parse_event(parser));
	} while (tacho_lex_take(parser, ','));
	if (!tacho_lex_take(parser, '}'))
		return tacho_parser_refuse(parser, tacho_lex_here(parser),
					   "write '{a,b}' in quotes, to keep it from the shell",
					   "the group's closing '}' is missing");
	if (tacho_lex_take(parser, ':'))
		TACHO_TRY(tacho_lex_word(parser, ",", &modifiers));
	return tacho_form_groups(parser, start, name.text, modifiers);
}

static struct tacho_error *parse_list(struct tacho_parser *parser)
{
	do {
		const char *rest = parser->text + parser->at;

		TACHO_TRY(rest[strcspn(rest, "{,:/")] == '{' ? parse_group(parser)
							     : parse_event(parser));
	} while (tacho_lex_take(parser, ','));
	if (!tacho_lex_take(parser, '\0'))
		return tacho_parser_refuse(
			parser, tacho_lex_here(parser),
			"commas separate events, and a group's modifiers follow a colon",
			"unexpected '%c'", parser->text[parser->at]);
	return NULL;
}

static struct tacho_error *deliver(struct tacho_parser *parser,
				   const struct tacho_event_factory *factory, void *state)
{
	tacho_vec_each(parsed, &parser->events) {
		parsed->event.attr = &parsed->attr;

		struct tacho_error *err = factory->create(state, &parsed->event);
		if (err && factory->discard)
			factory->discard(state, parsed->event.index);
		TACHO_TRY(err);
	}
	return NULL;
}

struct tacho_error *tacho_event_parse(struct tacho_catalog *catalog, const char *text,
				      unsigned flags, const struct tacho_event_factory *factory,
				      void *state)
{
	TACHO_SCOPED(tacho_catalog) own = NULL;
	struct tacho_event_factory ops;

	TACHO_TRY(tacho_import_struct(factory, "tacho_event_factory", &ops, sizeof(ops)));
	if (!ops.create)
		return tacho_error_new(TACHO_ERR_INVALID, NULL,
				       "the event factory has no 'create'");
	if (!catalog)
		TACHO_TRY(tacho_catalog_new(NULL, &own));

	TACHO_LOCAL(tacho_parser)
	parser = { .catalog = own ? own : catalog, .text = text, .flags = flags };
	TACHO_TRY(parse_list(&parser));
	if (flags & TACHO_PARSE_SLOTS)
		TACHO_TRY(tacho_group_shares(&parser));
	return deliver(&parser, &ops, state);
}
