/* The readings of an event that perf has, and probes. */
#include <linux/hw_breakpoint.h>

#include "catalog/sets.h"
#include "event/query.h"

#define BREAKPOINT_FORM "write mem:ADDRESS[/LENGTH][:rwx][:MODIFIERS]"

/* Whether the fields from `index` on are at most one, of modifiers. */
static bool ends_at(const struct tacho_spec *spec, size_t index)
{
	return spec->field_count == index ||
	       (spec->field_count == index + 1 && tacho_is_modifiers(spec->fields[index].text));
}

/* Apply the modifiers in field `index`, if there is one, and what stands between slashes. */
static struct tacho_error *finish(struct tacho_parser *parser, const struct tacho_spec *spec,
				  size_t index)
{
	if (spec->field_count > index + 1)
		return tacho_parser_refuse(parser, spec->fields[index + 1],
					   "write the modifiers together, as in ':uk'",
					   "nothing can follow the modifiers");
	TACHO_TRY(tacho_apply_modifiers(parser, spec->fields[index]));
	return tacho_apply_tail(parser, spec);
}

/* The bits for letters of "rwx"; 0 if there is another letter, or one comes twice. */
static unsigned parse_access(const char *letters)
{
	static const char order[] = "rwx"; /* that of HW_BREAKPOINT_R, _W and _X */
	unsigned access = 0;

	for (; letters && *letters; letters++) {
		const char *place = strchr(order, *letters);

		if (!place || access & 1U << (place - order))
			return 0;
		access |= 1U << (place - order);
	}
	return access;
}

static uint64_t default_length(unsigned access)
{
#ifdef __aarch64__
	(void)access;
	return HW_BREAKPOINT_LEN_4;
#else
	return access == HW_BREAKPOINT_X ? sizeof(long) : HW_BREAKPOINT_LEN_4;
#endif
}

struct tacho_error *tacho_read_breakpoint(struct tacho_parser *parser,
					  const struct tacho_spec *spec)
{
	if (strcmp(spec->fields[0].text, "mem") != 0 || spec->field_count < 2)
		return NULL;

	char *length_text = tacho_arena_strdup(&parser->arena, spec->fields[1].text);
	unsigned access = parse_access(spec->fields[2].text);
	uint64_t address, length = 0;
	struct tacho_parsed *parsed;

	if (!length_text)
		return tacho_error_no_memory();
	if (!tacho_scan_number(strsep(&length_text, "/"), &address) ||
	    (length_text && !tacho_scan_number(length_text, &length)))
		return tacho_parser_refuse(parser, spec->fields[1], BREAKPOINT_FORM,
					   "a breakpoint's address and length are numbers");
	if (!access && spec->field_count > 2 && !tacho_is_modifiers(spec->fields[2].text))
		return tacho_parser_refuse(parser, spec->fields[2], BREAKPOINT_FORM,
					   "a breakpoint's access is made of r, w and x");

	TACHO_TRY(tacho_parser_add(parser, PERF_TYPE_BREAKPOINT, NULL, &parsed));
	parsed->attr.bp_type = access ? access : HW_BREAKPOINT_RW;
	parsed->attr.bp_addr = address;
	parsed->attr.bp_len = length ? length : default_length(access);
	parsed->attr.sample_period = 1;
	return finish(parser, spec, access ? 3 : 2);
}

static const struct probe_form {
	const char *prefix, *pmu, *form;
	enum tacho_event_kind kind;
	bool on_return;
} probe_forms[] = {
	{ "uprobe", "uprobe", "PATH:FUNCTION", TACHO_EVENT_UPROBE, false },
	{ "uretprobe", "uprobe", "PATH:FUNCTION", TACHO_EVENT_UPROBE, true },
	{ "kprobe", "kprobe", "FUNCTION", TACHO_EVENT_KPROBE, false },
	{ "kretprobe", "kprobe", "FUNCTION", TACHO_EVENT_KPROBE, true },
};

static struct tacho_error *add_probe(struct tacho_parser *parser, const struct tacho_spec *spec,
				     const struct probe_form *form)
{
	size_t last = form->kind == TACHO_EVENT_UPROBE ? 2 : 1;
	struct tacho_parsed *parsed;
	struct tacho_pmu *pmu;

	if (spec->field_count <= last || !*spec->fields[1].text || !*spec->fields[last].text)
		return tacho_error_advise(
			tacho_parser_refuse(parser, spec->head, NULL,
					    "the probe has no function or address"),
			"write %s:%s", form->prefix, form->form);
	TACHO_TRY(tacho_catalog_pmu(parser->catalog, form->pmu, &pmu));
	if (!pmu)
		return tacho_parser_point(
			parser, spec->fields[0],
			tacho_error_new(
				TACHO_ERR_UNSUPPORTED,
				"it needs CONFIG_KPROBE_EVENTS for kprobes, and CONFIG_UPROBE_EVENTS for uprobes",
				"this kernel has no %s events", form->pmu));

	TACHO_TRY(tacho_parser_add(parser, pmu->type, pmu, &parsed));
	parsed->attr.sample_period = 1;
	parsed->event.kind = form->kind;
	parsed->event.path = last == 2 ? spec->fields[1].text : NULL;
	parsed->event.function = spec->fields[last].text;
	if (form->on_return) {
		parsed->event.flags |= TACHO_EVENT_RETURN_PROBE;
		TACHO_TRY(tacho_set_field(parsed, "retprobe", 1, false));
	}
	return finish(parser, spec, last + 1);
}

struct tacho_error *tacho_read_probe(struct tacho_parser *parser, const struct tacho_spec *spec)
{
	for (size_t i = 0; spec->field_count > 1 && i < TACHO_COUNT(probe_forms); i++)
		if (strcmp(spec->fields[0].text, probe_forms[i].prefix) == 0)
			return add_probe(parser, spec, &probe_forms[i]);
	return NULL;
}

struct tacho_error *tacho_read_name(struct tacho_parser *parser, const struct tacho_spec *spec)
{
	if (!ends_at(spec, 1) || tacho_generic_is_recased(spec->fields[0].text))
		return NULL;
	TACHO_TRY(tacho_add_kernel_event(parser, spec, spec->fields[0].text, NULL));
	if (!tacho_parser_found(parser) && !strstr(spec->head.text, "::"))
		TACHO_TRY(tacho_query_tables(parser, &(struct tacho_query){ .spec = spec,
									    .name = spec->fields[0],
									    .as_perf = true }));
	return finish(parser, spec, 1);
}

/* The first bare term that is no field may name an event; the others then add to that. */
static struct tacho_error *add_on_pmu(struct tacho_parser *parser, const struct tacho_spec *spec,
				      struct tacho_pmu *pmu)
{
	const struct tacho_term *naming = NULL;
	size_t before = parser->events.count;
	struct tacho_parsed *parsed;
	uint64_t number;

	TACHO_TRY(tacho_pmu_describe(&parser->catalog->arena, pmu));
	for (size_t i = 0; !naming && i < spec->term_count; i++) {
		const struct tacho_term *term = &spec->terms[i];
		const char *name = term->value.text ? term->value.text : term->name.text;

		if (term->value.text ? strcmp(term->name.text, "event") != 0
				     : tacho_is_common_term(name) || tacho_pmu_field(pmu, name))
			continue;
		TACHO_TRY(tacho_add_kernel_event(parser, spec, name, pmu));
		if (parser->events.count == before && !tacho_scan_number(name, &number))
			TACHO_TRY(tacho_query_tables(
				parser, &(struct tacho_query){ .spec = spec,
							       .name = { name, term->name.at },
							       .pmu = pmu }));
		if (parser->events.count > before)
			naming = term;
	}
	if (!naming)
		TACHO_TRY(tacho_parser_add(parser, pmu->type, pmu, &parsed));
	return tacho_apply_terms(parser, spec, naming, tacho_vec_last(&parser->events));
}

/* For a CPU that was named, its PMUs need not be in sysfs. */
static struct tacho_error *add_on_assumed_pmu(struct tacho_parser *parser,
					      const struct tacho_spec *spec)
{
	TACHO_LOCAL(tacho_event_sets) sets = { 0 };
	const char *name = spec->head.text;
	struct tacho_pmu *pmu;

	if (!parser->catalog->named || !tacho_pmu_can_be_assumed(name))
		return NULL;
	TACHO_TRY(tacho_catalog_cpu_sets(parser->catalog, &sets));
	if (!sets.count || sets.items[0]->driver_shortage)
		return NULL;
	TACHO_TRY(tacho_catalog_pmu_for(parser->catalog, sets.items[0]->layout,
					strcmp(name, "cpu") == 0 ? NULL : name, &pmu));
	return add_on_pmu(parser, spec, pmu);
}

static struct tacho_error *add_on_real_pmus(struct tacho_parser *parser,
					    const struct tacho_spec *spec)
{
	const struct tacho_pmus *pmus;
	struct tacho_pmu *exact;

	if (parser->catalog->foreign && tacho_pmu_can_be_assumed(spec->head.text))
		return NULL;
	TACHO_TRY(tacho_catalog_pmu(parser->catalog, spec->head.text, &exact));
	if (exact)
		return add_on_pmu(parser, spec, exact);
	TACHO_TRY(tacho_catalog_pmus(parser->catalog, &pmus));
	tacho_vec_each(pmu, pmus)
		if (tacho_pmu_matches(pmu, spec->head.text))
			TACHO_TRY(add_on_pmu(parser, spec, pmu));
	return NULL;
}

struct tacho_error *tacho_read_pmu(struct tacho_parser *parser, const struct tacho_spec *spec)
{
	if (!spec->modifiers.text || spec->field_count > 1)
		return NULL;
	TACHO_TRY(add_on_real_pmus(parser, spec));
	if (!tacho_parser_found(parser))
		TACHO_TRY(add_on_assumed_pmu(parser, spec));
	return tacho_apply_modifiers(parser, spec->modifiers);
}

struct tacho_error *tacho_read_numbers(struct tacho_parser *parser, const struct tacho_spec *spec)
{
	struct tacho_parsed *parsed;
	uint64_t type, config;

	if (spec->field_count < 2 || !tacho_scan_number(spec->fields[0].text, &type) ||
	    !tacho_scan_number(spec->fields[1].text, &config))
		return NULL;
	if (type > UINT32_MAX)
		return tacho_parser_refuse(parser, spec->fields[0], "a type has 32 bits",
					   "%s is too wide for an event's type",
					   spec->fields[0].text);
	TACHO_TRY(tacho_parser_add(parser, (uint32_t)type, NULL, &parsed));
	parsed->attr.config = config;
	return finish(parser, spec, 2);
}

static struct tacho_error *add_tracepoint(void *state, const char *system, const char *name,
					  uint64_t id)
{
	struct tacho_parser *parser = state;
	struct tacho_parsed *parsed;

	TACHO_TRY(tacho_parser_add(parser, PERF_TYPE_TRACEPOINT, NULL, &parsed));
	parsed->attr.config = id;
	parsed->attr.sample_period = 1;
	parsed->attr.sample_type =
		PERF_SAMPLE_RAW | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD;
	parsed->event.kind = TACHO_EVENT_TRACEPOINT;
	parsed->event.system = system;
	parsed->event.tracepoint = name;
	parsed->event.name = tacho_arena_printf(&parser->arena, "%s:%s", system, name);
	return parsed->event.name ? NULL : tacho_error_no_memory();
}

bool tacho_may_be_tracepoint(const struct tacho_spec *spec)
{
	uint64_t count;

	return spec->field_count > 1 && !strstr(spec->head.text, "::") &&
	       !tacho_is_modifiers(spec->fields[1].text) &&
	       !tacho_scan_number(spec->fields[1].text, &count);
}

struct tacho_error *tacho_read_tracepoint(struct tacho_parser *parser,
					  const struct tacho_spec *spec)
{
	const char *tracefs;

	if (!tacho_may_be_tracepoint(spec))
		return NULL;
	/* Another reading may fit; if none does, the explanation comes back to this failure. */
	TACHO_SCOPED(tacho_error) unreadable = tacho_catalog_tracefs(parser->catalog, &tracefs);
	if (unreadable)
		return NULL;
	TACHO_TRY(tacho_catalog_tracepoints(parser->catalog, spec->fields[0].text,
					    spec->fields[1].text, add_tracepoint, parser));
	return tacho_parser_found(parser) ? finish(parser, spec, 2) : NULL;
}
