#include "event_listing.h"

#include <inttypes.h>

#include "base/json.h"

#define NAME_WIDTH 36
#define INDENT 6

/* The key for JSON, and the label that perf has. */
static const char *const kinds[][2] = {
	[TACHO_ITEM_HARDWARE] = { "hardware", "Hardware event" },
	[TACHO_ITEM_SOFTWARE] = { "software", "Software event" },
	[TACHO_ITEM_TOOL] = { "tool", "Tool event" },
	[TACHO_ITEM_CACHE] = { "cache", "Hardware cache event" },
	[TACHO_ITEM_PMU] = { "pmu", "Kernel PMU event" },
	[TACHO_ITEM_TRACEPOINT] = { "tracepoint", "Tracepoint event" },
	[TACHO_ITEM_TABLE] = { "table", NULL },
};

static void member(struct tacho_json *json, const char *key, const char *value)
{
	if (value && *value)
		tacho_json_string(json, key, value);
}

static void open_object(struct tacho_json *json, const char *name, const char *kind)
{
	tacho_json_open(json, NULL, '{');
	tacho_json_string(json, "name", name);
	member(json, "kind", kind);
}

static void json_counters(struct tacho_json *json, const char *key, uint32_t counters)
{
	if (!counters)
		return;
	tacho_json_open(json, key, '[');
	for (; counters; counters &= counters - 1)
		tacho_json_signed(json, NULL, __builtin_ctz(counters));
	tacho_json_close(json, "]");
}

static void json_mask(struct tacho_json *json, const struct tacho_unit_mask *mask)
{
	tacho_json_open(json, "mask", '{');
	member(json, "kind", tacho_mask_kind_name(mask->kind));
	tacho_json_unsigned(json, "default", mask->default_value);
	member(json, "default_name", mask->default_name);
	tacho_json_open(json, "values", '[');
	for (size_t i = 0; i < mask->count; i++) {
		tacho_json_open(json, NULL, '{');
		tacho_json_unsigned(json, "value", mask->values[i].value);
		member(json, "name", mask->values[i].name);
		member(json, "terms", mask->values[i].terms);
		member(json, "description", mask->values[i].description);
		tacho_json_close(json, "}");
	}
	tacho_json_close(json, "]}");
}

static void json_event(struct tacho_json *json, const struct tacho_item *item, const char *obstacle)
{
	const struct tacho_catalog_event *event = item->event;

	open_object(json, event->name, kinds[item->kind][0]);
	member(json, "alias", item->other_name);
	member(json, "description", event->description);
	member(json, "set", item->set ? item->set->name : NULL);
	member(json, "source", item->set ? tacho_source_name(item->set->source) : NULL);
	member(json, "pmu", event->pmu);
	if (item->kind != TACHO_ITEM_PMU && item->kind != TACHO_ITEM_TOOL)
		tacho_json_unsigned(json, "code", event->code);
	member(json, "terms", event->terms);
	member(json, "unit", event->unit);
	json_counters(json, "counters", (uint32_t)event->counters);
	json_counters(json, "fixed_counters",
		      (uint32_t)(event->counters >> TACHO_FIRST_FIXED_COUNTER));
	if (event->minimum_period)
		tacho_json_unsigned(json, "minimum_period", event->minimum_period);
	if (event->mask)
		json_mask(json, event->mask);
	if (event->deprecated)
		tacho_json_bool(json, "deprecated", true);
	tacho_json_bool(json, "available", !obstacle);
	member(json, "reason", obstacle);
	tacho_json_end_line(json);
}

/* Append an indented paragraph, and empty it. Its later lines hang by `hang` more. */
static void paragraph(struct cli_event_listing *listing, struct tacho_text *text, int indent,
		      int hang)
{
	const char *rest = tacho_text_string(text);

	for (int margin = indent; *rest; margin = indent + hang) {
		size_t length = strlen(rest);
		size_t room = listing->width > (unsigned)margin
				      ? tacho_text_fit(rest, length, listing->width - margin)
				      : length;
		const char *space = room < length ? memrchr(rest, ' ', room + 1) : NULL;

		if (room < length)
			length = space ? (size_t)(space - rest) : strcspn(rest, " ");
		tacho_text_repeat(&listing->out, ' ', margin);
		tacho_text_append(&listing->out, rest, length);
		tacho_text_char(&listing->out, '\n');
		rest += length + strspn(rest + length, " ");
	}
	listing->out.failed |= text->failed;
	text->length = 0;
}

static void describe(struct cli_event_listing *listing, const char *description)
{
	TACHO_LOCAL(tacho_text) text = { 0 };

	if (description && !listing->no_descriptions)
		tacho_text_name(&text, description);
	paragraph(listing, &text, INDENT, 0);
}

static void text_mask(struct cli_event_listing *listing, const struct tacho_unit_mask *mask)
{
	TACHO_LOCAL(tacho_text) line = { 0 };

	for (const struct tacho_mask_value *value = mask->values;
	     value < mask->values + mask->count; value++) {
		bool described = value->description && !(listing->no_descriptions && value->name);

		tacho_text_printf(&line, "0x%02" PRIx64 "%s", value->value,
				  value->name || described ? " " : "");
		tacho_text_name(&line, value->name ? value->name : "");
		if (value->terms)
			tacho_text_printf(&line, " (%s)", value->terms);
		tacho_text_add(&line, value->name && described ? ": " : "");
		tacho_text_name(&line, described ? value->description : "");
		paragraph(listing, &line, INDENT + 2, 5);
	}
}

static void text_facts(struct cli_event_listing *listing, const struct tacho_catalog_event *event)
{
	const struct tacho_unit_mask *mask = event->mask;
	TACHO_LOCAL(tacho_text) line = { 0 };

	tacho_text_printf(&line, "code 0x%02" PRIx64, event->code);
	tacho_text_add(&line, event->terms && *event->terms ? "; " : "");
	tacho_text_name(&line, event->terms ? event->terms : "");
	tacho_text_add(&line, event->pmu ? "; on " : "");
	tacho_text_name(&line, event->pmu ? event->pmu : "");
	tacho_text_add(&line, event->counters ? "; counters " : "");
	tacho_counters_format(&line, event->counters);
	if (event->minimum_period)
		tacho_text_printf(&line, "; minimum count %" PRIu64, event->minimum_period);
	tacho_text_add(&line, event->deprecated ? "; deprecated" : "");
	if (mask) {
		tacho_text_printf(&line, "; unit mask: %s, default ",
				  tacho_mask_kind_name(mask->kind));
		if (mask->default_name)
			tacho_text_name(&line, mask->default_name);
		else
			tacho_text_printf(&line, "0x%02" PRIx64, mask->default_value);
	}
	paragraph(listing, &line, INDENT, 0);
	/* OProfile's tables give an event that has no mask a fixed one. */
	if (mask && (mask->kind != TACHO_MASK_FIXED || mask->values->name))
		text_mask(listing, mask);
}

static void add_obstacle(struct cli_event_listing *listing, const char *obstacle, size_t column)
{
	bool fits = !listing->width ||
		    column + strlen("; unavailable: ]") + strlen(obstacle) <= listing->width;

	tacho_text_add(&listing->out, fits ? "; " : ";\n");
	tacho_text_repeat(&listing->out, ' ', fits ? 0 : NAME_WIDTH + 4);
	tacho_text_printf(&listing->out, "unavailable: %s", obstacle);
}

/* Returns whether more is wanted than the name. */
static bool heading(struct cli_event_listing *listing, const char *name, const char *other_name,
		    const char *label, const char *obstacle)
{
	struct tacho_text *out = &listing->out;
	size_t start = out->length;

	tacho_text_add(out, listing->names_only ? "" : "  ");
	tacho_text_name(out, name);
	if (!listing->names_only) {
		tacho_text_add(out, other_name ? " OR " : "");
		tacho_text_name(out, other_name ? other_name : "");
		tacho_text_repeat(out, ' ', NAME_WIDTH + 2 - (ptrdiff_t)(out->length - start));
		tacho_text_add(out, " [");
		tacho_text_name(out, label);
		if (obstacle)
			add_obstacle(listing, obstacle, out->length - start);
		tacho_text_char(out, ']');
	}
	tacho_text_char(out, '\n');
	return !listing->names_only;
}

void cli_list_event(struct cli_event_listing *listing, const struct tacho_item *item,
		    const char *obstacle)
{
	if (listing->json) {
		json_event(&(struct tacho_json){ .text = &listing->out }, item, obstacle);
	} else if (heading(listing, item->event->name, item->other_name,
			   item->set ? item->set->name : kinds[item->kind][1], obstacle)) {
		describe(listing, item->kind == TACHO_ITEM_PMU ? item->event->terms
							       : item->event->description);
		if (item->set)
			text_facts(listing, item->event);
	}
}

void cli_list_metric(struct cli_event_listing *listing, const struct tacho_catalog_metric *metric,
		     bool built_in)
{
	TACHO_LOCAL(tacho_text) line = { 0 };
	struct tacho_json json = { .text = &listing->out };

	if (listing->json) {
		open_object(&json, metric->name, "metric");
		member(&json, "description", metric->description);
		member(&json, "source", built_in ? "built-in" : "vendor");
		member(&json, "pmu", metric->pmu);
		member(&json, "groups", metric->groups);
		member(&json, "formula", metric->formula);
		member(&json, "unit", metric->scale_unit);
		tacho_json_end_line(&json);
	} else if (heading(listing, metric->name, NULL,
			   built_in ? "Built-in metric" : "Vendor metric", NULL)) {
		describe(listing, metric->description);
		tacho_text_add(&line, *metric->groups ? "groups: " : "");
		tacho_text_name(&line, metric->groups);
		paragraph(listing, &line, INDENT, 2);
		tacho_text_add(&line, listing->no_descriptions ? "" : "= ");
		tacho_text_name(&line, listing->no_descriptions ? "" : metric->formula);
		paragraph(listing, &line, INDENT, 2);
	}
}

void cli_list_set(struct cli_event_listing *listing, const struct tacho_event_set *set, bool own)
{
	struct tacho_text *out = &listing->out;
	size_t start = out->length;
	struct tacho_json json = { .text = out };

	if (listing->json) {
		open_object(&json, set->name, "set");
		member(&json, "source", tacho_source_name(set->source));
		member(&json, "cpu", set->cpu);
		member(&json, "no_driver", set->driver_shortage);
		tacho_json_bool(&json, "this_machine", own);
		tacho_json_end_line(&json);
		return;
	}
	tacho_text_name(out, set->name);
	if (!listing->names_only) {
		tacho_text_repeat(out, ' ', 28 - (ptrdiff_t)(out->length - start));
		tacho_text_printf(out, " %-*s", set->cpu ? 10 : 0, tacho_source_name(set->source));
		tacho_text_name(out, set->cpu ? set->cpu : "");
		tacho_text_add(out, own			   ? " (this machine)"
				    : set->driver_shortage ? " (no driver in Linux)"
							   : "");
	}
	tacho_text_char(out, '\n');
}
