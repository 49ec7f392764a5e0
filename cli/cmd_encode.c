/* tacho encode */
#include <inttypes.h>

#include "base/json.h"
#include "commands.h"
#include "event/counters.h"
#include "event/list.h"
#include "event/registers.h"
#include "event/spell.h"
#include "event_options.h"

#define LABEL_WIDTH 16

struct encode_settings {
	struct cli_event_settings events;
	bool json, counting;
};

static const struct cli_option options[] = {
	{ 0, "json", CLI_FLAG, offsetof(struct encode_settings, json),
	  .help = "print one JSON object a line for each event" },
	{ 0, "counting", CLI_FLAG, offsetof(struct encode_settings, counting),
	  .help = "read OProfile strings as stat does, without a count" },
	{ 0 },
};

/* Labelled lines, or the members of a JSON object. */
struct encode_printer {
	struct tacho_text *out;
	struct tacho_json *json; /* NULL for text */
};

static void begin(const struct encode_printer *printer, const char *key)
{
	if (printer->json)
		tacho_json_value(printer->json, key);
	else
		tacho_text_printf(printer->out, "  %-*s", LABEL_WIDTH, key);
}

static void end(const struct encode_printer *printer)
{
	tacho_text_add(printer->out, printer->json ? "" : "\n");
}

static void put_text(const struct encode_printer *printer, const char *key, const char *value)
{
	if (!value)
		return;
	begin(printer, key);
	(printer->json ? tacho_text_json : tacho_text_name)(printer->out, value);
	end(printer);
}

enum style {
	HEX = 1 << 0,
	ALWAYS = 1 << 1, /* in text too, even if it is 0 */
};

static void put_number(const struct encode_printer *printer, const char *key, uint64_t value,
		       unsigned style)
{
	if (!value && !printer->json && !(style & ALWAYS))
		return;
	begin(printer, key);
	tacho_text_printf(printer->out, style & HEX && !printer->json ? "0x%" PRIx64 : "%" PRIu64,
			  value);
	end(printer);
}

static void put_type(const struct encode_printer *printer, uint32_t type)
{
	static const char *const names[] = { "hardware", "software", "tracepoint",
					     "cache",	 "raw",	     "breakpoint" };

	begin(printer, "type");
	if (type == TACHO_PMU_ABSENT)
		tacho_text_add(printer->out,
			       printer->json ? "null" : "unknown: this machine lacks the PMU");
	else if (!printer->json && type < TACHO_COUNT(names))
		tacho_text_printf(printer->out, "%u (%s)", type, names[type]);
	else
		tacho_text_printf(printer->out, "%u", type);
	end(printer);
}

static void put_attr(const struct encode_printer *printer, const struct perf_event_attr *attr)
{
#define PUT(member, style) put_number(printer, #member, attr->member, style)
	put_type(printer, attr->type);
	PUT(config, HEX | ALWAYS);
	if (printer->json || !attr->bp_type) {
		PUT(config1, HEX);
		PUT(config2, HEX);
	}
	if (attr->bp_type) {
		PUT(bp_type, 0);
		PUT(bp_addr, HEX | ALWAYS);
		PUT(bp_len, 0);
	}
	if (printer->json || !attr->freq)
		PUT(sample_period, 0);
	if (attr->freq)
		PUT(sample_freq, 0);
	PUT(freq, 0);
	PUT(sample_type, HEX);
	PUT(exclude_user, 0);
	PUT(exclude_kernel, 0);
	PUT(exclude_hv, 0);
	PUT(exclude_idle, 0);
	PUT(exclude_host, 0);
	PUT(exclude_guest, 0);
	PUT(precise_ip, 0);
	PUT(pinned, 0);
	PUT(exclusive, 0);
#undef PUT
}

static void put_spellings(const struct encode_printer *printer, const struct tacho_parsed *parsed)
{
	TACHO_LOCAL(tacho_text) text = { 0 };

	tacho_event_spell(&parsed->event, &text);
	put_text(printer, "perf", tacho_text_string(&text));
	text.length = 0;
	if (parsed->entry && parsed->pmu && !parsed->pmu->path)
		tacho_event_spell_fields(parsed->pmu, parsed->attr, &text);
	put_text(printer, "fields", text.length ? tacho_text_string(&text) : NULL);
	printer->out->failed |= text.failed;
}

static void put_origin(const struct encode_printer *printer, const struct tacho_parsed *parsed)
{
	const struct tacho_event *event = &parsed->event;

	put_text(printer, "set", parsed->set ? parsed->set->name : NULL);
	put_text(printer, "source", parsed->set ? tacho_source_name(parsed->set->source) : NULL);
	put_text(printer, "pmu", parsed->driver_shortage ? NULL : event->pmu);
	put_text(printer, "cpus", event->cpus);
	put_text(printer, "unit", event->unit);
	if (event->scale != 1) {
		begin(printer, "scale");
		tacho_text_printf(printer->out, "%.15g", event->scale);
		end(printer);
	}
	if (event->minimum_period)
		put_number(printer, "minimum_period", event->minimum_period, 0);
	if (event->default_period)
		put_number(printer, "default_period", event->default_period, 0);
}

static void put_register(const struct encode_printer *printer, const struct tacho_register *reg,
			 int counter, bool first)
{
	if (!printer->json) {
		tacho_text_printf(printer->out, "  %-*s0x%" PRIx64 " (", LABEL_WIDTH, reg->name,
				  reg->value);
		if (reg->msr)
			tacho_text_printf(printer->out, "MSR %#x, ", reg->msr);
		tacho_text_printf(printer->out, "for counter %d)\n", counter);
		return;
	}
	if (first)
		tacho_json_open(printer->json, "registers", '[');
	tacho_json_open(printer->json, NULL, '{');
	put_text(printer, "name", reg->name);
	if (reg->msr)
		put_number(printer, "msr", reg->msr, 0);
	put_number(printer, "counter", (uint64_t)counter, 0);
	put_number(printer, "value", reg->value, 0);
	tacho_json_close(printer->json, "}");
}

/* Without a counter of its own: the first that can count it, or both where the value differs. */
static void put_registers(const struct encode_printer *printer, const struct tacho_parsed *parsed,
			  int assigned)
{
	struct tacho_register registers[TACHO_MAX_REGISTERS];
	size_t shown = 0;

	if (!parsed->set)
		return;

	bool halves = parsed->set->layout == TACHO_LAYOUT_CESR ||
		      parsed->set->layout == TACHO_LAYOUT_WINCHIP;
	uint64_t counters = assigned >= 0 ? UINT64_C(1) << assigned : parsed->entry->counters;
	for (; counters; counters = halves ? counters & (counters - 1) : 0) {
		int counter = __builtin_ctzll(counters);
		size_t count = tacho_event_registers(parsed, counter, registers);

		for (size_t i = 0; i < count; i++)
			put_register(printer, &registers[i], counter, shown++ == 0);
	}
	if (shown && printer->json)
		tacho_json_close(printer->json, "]");
}

static void put_place(const struct encode_printer *printer, int counter,
		      const struct tacho_error *obstacle)
{
	bool fixed = counter >= TACHO_FIRST_FIXED_COUNTER;

	if (obstacle)
		put_text(printer,
			 tacho_error_code(obstacle) == TACHO_ERR_LIMIT ? "no_assignment"
								       : "not_assigned",
			 tacho_error_cause(obstacle));
	else if (counter != TACHO_NO_COUNTER)
		put_number(printer, fixed ? "fixed_counter" : "counter",
			   (uint64_t)counter % TACHO_FIRST_FIXED_COUNTER, ALWAYS);
}

static void put_event(const struct encode_printer *printer, const struct tacho_event *event,
		      int counter, const struct tacho_error *obstacle)
{
	const struct tacho_parsed *parsed = tacho_event_parsed(event);

	if (printer->json) {
		tacho_json_open(printer->json, NULL, '{');
		put_text(printer, "name", event->name);
	} else {
		tacho_text_add(printer->out, event->index ? "\n" : "");
		tacho_text_name(printer->out, event->name);
		end(printer);
	}
	if (parsed->driver_shortage) {
		put_text(printer, "no_driver", parsed->driver_shortage);
	} else {
		put_spellings(printer, parsed);
		put_attr(printer, event->attr);
	}
	put_origin(printer, parsed);
	if (printer->json || event->flags & TACHO_EVENT_GROUPED) {
		put_number(printer, "index", event->index, ALWAYS);
		put_number(printer, "leader", event->leader, ALWAYS);
	}
	put_place(printer, counter, obstacle);
	put_registers(printer, parsed, obstacle ? TACHO_NO_COUNTER : counter);
	if (printer->json) {
		put_text(printer, "warning", event->warning);
		tacho_json_end_line(printer->json);
	}
}

/* That a group cannot be counted is an answer, not a failure. */
static struct tacho_error *put_group(const struct encode_printer *printer,
				     struct tacho_catalog *catalog,
				     const struct tacho_event_list *list,
				     const struct tacho_event *leader)
{
	TACHO_AUTOFREE const struct tacho_event **members =
		calloc(leader->group_size, sizeof(*members));
	TACHO_AUTOFREE int *counters = calloc(leader->group_size, sizeof(*counters));

	if (!members || !counters)
		return tacho_error_no_memory();
	for (size_t i = 0; i < leader->group_size; i++)
		members[i] = tacho_event_list_at(list, leader->index + i);

	TACHO_SCOPED(tacho_error) obstacle =
		tacho_counters_assign(catalog, members, leader->group_size, counters);
	if (obstacle && tacho_error_code(obstacle) != TACHO_ERR_LIMIT &&
	    tacho_error_code(obstacle) != TACHO_ERR_UNSUPPORTED)
		return TACHO_STEAL(obstacle);
	for (size_t i = 0; i < leader->group_size; i++)
		put_event(printer, members[i], counters[i], obstacle);
	return NULL;
}

static struct tacho_error *encode(const struct encode_settings *settings, char **texts,
				  struct tacho_text *out)
{
	unsigned flags = TACHO_PARSE_DRIVERLESS | (settings->counting ? TACHO_PARSE_COUNTING : 0);
	TACHO_SCOPED(tacho_event_list) list = tacho_event_list_new();
	TACHO_SCOPED(tacho_catalog) catalog = NULL;
	struct tacho_json json = { .text = out };
	const struct encode_printer printer = { out, settings->json ? &json : NULL };
	const struct tacho_event *event;

	if (!list)
		return tacho_error_no_memory();
	TACHO_TRY(cli_event_catalog(&settings->events, &catalog));
	for (; *texts; texts++)
		TACHO_TRY(tacho_event_list_parse(list, catalog, *texts, flags));
	cli_event_warn(list, settings->json);
	for (size_t i = 0; (event = tacho_event_list_at(list, i)); i += event->group_size) {
		if (event->flags & TACHO_EVENT_GROUPED)
			TACHO_TRY(put_group(&printer, catalog, list, event));
		else
			put_event(&printer, event, TACHO_NO_COUNTER, NULL);
	}
	return NULL;
}

static int run(int argc, char **argv)
{
	struct encode_settings settings = { 0 };
	struct cli_operands operands;
	struct tacho_text out = { 0 };

	cli_parse(&cli_command_encode, argc, argv, &settings, &operands);
	if (!operands.count)
		return cli_misuse("encode",
				  tacho_error_new(TACHO_ERR_INVALID, NULL, "no event was given"));
	return cli_finish(&out, encode(&settings, operands.words, &out));
}

const struct cli_command cli_command_encode = {
	.name = "encode",
	.summary = "show what an event would program, without opening it",
	.usage = "[--cpu SET] [--json] EVENT...",
	.details =
		"An EVENT is what -e takes, in the syntax of perf, OProfile or libpfm4. For each, this\n"
		"shows the perf_event_attr, perf's spelling of it, and the control registers if its set\n"
		"is built in. The members of a {group} get counters, or the reason why they cannot.\n",
	.examples = "  tacho encode cycles:u cpu-clock:100000:0:0:1\n"
		    "  tacho encode --json skl::UOPS_ISSUED:ANY:c=1:i\n"
		    "  tacho encode --cpu p3 '{L2_LD:u,FLOPS}'\n",
	.groups = (const struct cli_group[]){ { "Options", options, 0 },
					      { "Event tables", cli_event_set_options,
						offsetof(struct encode_settings, events) },
					      { 0 } },
	.run = run,
};
