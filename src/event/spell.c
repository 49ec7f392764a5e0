#include "event/spell.h"

#include <inttypes.h>
#include <linux/hw_breakpoint.h>

#include "event/generic.h"

#define PLAIN_NAME "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_."

static void separate(struct tacho_text *terms)
{
	if (terms->length)
		tacho_text_char(terms, ',');
}

static void add_number(struct tacho_text *terms, const char *name, uint64_t value)
{
	separate(terms);
	tacho_text_printf(terms, "%s=0x%" PRIx64, name, value);
}

static void add_text(struct tacho_text *terms, const char *name, const char *value)
{
	bool plain = (*value && !value[strspn(value, PLAIN_NAME)]) || strchr(value, '\'');

	separate(terms);
	tacho_text_printf(terms, plain ? "%s=%s" : "%s='%s'", name, value);
}

/* Such as ldlat and offcore_rsp: only the event tells which of them is meant. */
static bool overlaps_another(const struct tacho_pmu *pmu, const struct tacho_pmu_field *field)
{
	for (const struct tacho_pmu_field *other = pmu->fields;
	     other < pmu->fields + pmu->field_count; other++)
		if (other != field && other->word == field->word && other->bits & field->bits)
			return true;
	return false;
}

/* Move a field's bits out of the attr, into a term. */
static void take_field(const struct tacho_pmu_field *field, struct perf_event_attr *attr,
		       struct tacho_text *terms)
{
	__u64 *word = field ? tacho_attr_word(attr, field->word) : NULL;

	if (!word || !(*word & field->bits))
		return;
	add_number(terms, field->name, tacho_pmu_field_unpack(field, *word));
	*word &= ~field->bits;
}

void tacho_event_spell_fields(const struct tacho_pmu *pmu, struct perf_event_attr attr,
			      struct tacho_text *out)
{
	if (pmu) {
		take_field(tacho_pmu_field(pmu, "event"), &attr, out);
		take_field(tacho_pmu_field(pmu, "umask"), &attr, out);
		for (size_t i = 0; i < pmu->field_count; i++)
			if (!overlaps_another(pmu, &pmu->fields[i]))
				take_field(&pmu->fields[i], &attr, out);
	}
	for (unsigned word = 0; word < TACHO_CONFIG_WORDS; word++)
		if (*tacho_attr_word(&attr, word))
			add_number(out, tacho_config_word_name(word),
				   *tacho_attr_word(&attr, word));
}

static void spell_breakpoint(const struct perf_event_attr *attr, struct tacho_text *out)
{
	tacho_text_printf(out, "mem:0x%llx/%llu:%s%s%s", attr->bp_addr, attr->bp_len,
			  attr->bp_type & HW_BREAKPOINT_R ? "r" : "",
			  attr->bp_type & HW_BREAKPOINT_W ? "w" : "",
			  attr->bp_type & HW_BREAKPOINT_X ? "x" : "");
}

static void spell_probe(const struct tacho_event *event, struct tacho_text *out)
{
	tacho_text_printf(out, "%c%sprobe:", event->path ? 'u' : 'k',
			  event->flags & TACHO_EVENT_RETURN_PROBE ? "ret" : "");
	if (event->path)
		tacho_text_printf(out, "%s:", event->path);
	tacho_text_add(out, event->function);
}

static void spell_on_pmu(const struct tacho_pmu *pmu, struct perf_event_attr attr,
			 struct tacho_text *out, struct tacho_text *terms)
{
	struct tacho_generic generic;

	tacho_text_add(out, pmu->name);
	if (attr.type != pmu->type &&
	    tacho_generic_identify(TACHO_EVENT_COUNTER, attr.type, attr.config & PERF_HW_EVENT_MASK,
				   &generic)) {
		tacho_text_add(terms, generic.name);
		attr.config = 0;
	}
	tacho_event_spell_fields(pmu, attr, terms);
	if (!terms->length)
		add_number(terms, tacho_pmu_field(pmu, "event") ? "event" : "config", 0);
}

/* Which event it is: the part before the slashes, and the terms that this needs. */
static void spell_identity(const struct tacho_parsed *parsed, struct tacho_text *out,
			   struct tacho_text *terms)
{
	const struct tacho_event *event = &parsed->event;
	const struct tacho_pmu *pmu = parsed->pmu;
	struct perf_event_attr attr = parsed->attr;
	struct tacho_generic generic;

	if (attr.bp_type) {
		spell_breakpoint(&attr, out);
		return;
	}
	/* A raw code, unlike "cpu/.../", is also taken on a machine that has no counters. */
	if (pmu && !event->function &&
	    (pmu->hybrid || (attr.type == pmu->type && (pmu->path || pmu->uncore)))) {
		spell_on_pmu(pmu, attr, out, terms);
		return;
	}
	if (event->function)
		spell_probe(event, out);
	else if (event->tracepoint)
		tacho_text_printf(out, "%s:%s", event->system, event->tracepoint);
	else if (tacho_generic_identify(event->kind, attr.type, attr.config, &generic))
		tacho_text_add(out, generic.name);
	else if (attr.type == PERF_TYPE_RAW)
		tacho_text_printf(out, "r%llx", attr.config);
	else
		tacho_text_printf(out, "%u:0x%llx", attr.type, attr.config);
	attr.config = 0;
	tacho_event_spell_fields(NULL, attr, terms);
}

static void spell_settings(const struct tacho_event *event, struct tacho_text *terms)
{
	if (event->flags & TACHO_EVENT_RATE_GIVEN) {
		separate(terms);
		tacho_text_printf(terms, "%s=%llu", event->attr->freq ? "freq" : "period",
				  event->attr->sample_period);
	}
	if (event->flags & TACHO_EVENT_NAME_GIVEN)
		add_text(terms, "name", event->name);
	for (size_t i = 0; i < event->term_count; i++)
		add_text(terms, event->terms[i].name, event->terms[i].value);
}

static void add_if(struct tacho_text *out, bool wanted, char letter)
{
	tacho_text_repeat(out, letter, wanted);
}

static void spell_modifiers(const struct tacho_event *event, struct tacho_text *out)
{
	const struct perf_event_attr *attr = event->attr;
	bool levels = attr->exclude_user || attr->exclude_kernel || attr->exclude_hv;

	add_if(out, levels && !attr->exclude_user, 'u');
	add_if(out, levels && !attr->exclude_kernel, 'k');
	add_if(out, levels && !attr->exclude_hv, 'h');
	tacho_text_repeat(out, 'p', attr->precise_ip);
	add_if(out, event->flags & TACHO_EVENT_MOST_PRECISE, 'P');
	add_if(out, attr->exclude_idle, 'I');
	add_if(out, event->flags & TACHO_EVENT_SAMPLE_READ, 'S');
	add_if(out, attr->pinned, 'D');
	add_if(out, event->flags & TACHO_EVENT_WEAK, 'W');
	add_if(out, attr->exclusive, 'e');

	bool leaves_guests_out =
		!out->length || (levels && !attr->exclude_user) || attr->precise_ip;
	if (attr->exclude_host || attr->exclude_guest != leaves_guests_out) {
		add_if(out, !attr->exclude_guest, 'G');
		add_if(out, !attr->exclude_host, 'H');
	}
}

void tacho_event_spell(const struct tacho_event *event, struct tacho_text *out)
{
	TACHO_LOCAL(tacho_text) terms = { 0 };
	TACHO_LOCAL(tacho_text) letters = { 0 };

	spell_identity(tacho_event_parsed(event), out, &terms);
	spell_settings(event, &terms);
	spell_modifiers(event, &letters);
	if (terms.length)
		tacho_text_printf(out, "/%s/", tacho_text_string(&terms));
	else if (letters.length)
		tacho_text_char(out, ':');
	tacho_text_add(out, tacho_text_string(&letters));
	out->failed |= terms.failed || letters.failed;
}
