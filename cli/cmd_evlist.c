/* tacho evlist */
#include "commands.h"
#include "input.h"
#include "inspect/inspect.h"
#include "stream/tracepoints.h"

struct evlist_settings {
	struct cli_input input;
	bool verbose, frequency, groups, trace_fields;
};

#define AT(member) offsetof(struct evlist_settings, member)

static const struct cli_option options[] = {
	{ 'v', "verbose", CLI_FLAG, AT(verbose),
	  .help = "show all that each event was opened with" },
	{ 'F', "freq", CLI_FLAG, AT(frequency), .help = "show each event's frequency or period" },
	{ 'g', "group", CLI_FLAG, AT(groups), .help = "show each group on one line" },
	{ 0, "trace-fields", CLI_FLAG, AT(trace_fields), .help = "show the fields of tracepoints" },
	{ 0 },
};

static void add_trace_fields(struct tacho_tracepoints *points,
			     const struct tacho_recorded_event *event, struct tacho_text *out)
{
	const char *name;

	if (event->attr.type != PERF_TYPE_TRACEPOINT) {
		tacho_text_add(out, ", (not a tracepoint)");
		return;
	}
	if (!tacho_tracepoints_field_name(points, event, 0))
		tacho_text_add(out, ", (no trace field)");
	for (size_t i = 0; (name = tacho_tracepoints_field_name(points, event, i)); i++) {
		tacho_text_add(out, i ? "," : ", trace_fields: ");
		tacho_text_name(out, name);
	}
}

static void add_event(const struct evlist_settings *settings, struct tacho_tracepoints *points,
		      const struct tacho_recorded_event *event, struct tacho_text *out)
{
	tacho_text_name(out, event->name);

	const size_t details = out->length;
	if (settings->verbose)
		cli_print_attr(event, ": ", out);
	else if (settings->frequency)
		tacho_text_printf(out, ", sample_%s=%llu", event->attr.freq ? "freq" : "period",
				  event->attr.sample_period);
	if (settings->trace_fields)
		add_trace_fields(points, event, out);
	if (out->length > details)
		out->bytes[details] = ':';
	tacho_text_char(out, '\n');
}

static struct tacho_error *list(struct evlist_settings *settings, struct tacho_text *out)
{
	TACHO_SCOPED(tacho_stream) stream = NULL;
	TACHO_SCOPED(tacho_tracepoints) points = NULL;
	bool has_tracepoints = false;

	TACHO_TRY(cli_input_open_one(&settings->input, &stream));
	tacho_vec_each(event, &stream->recording.events)
		has_tracepoints |= (*event)->attr.type == PERF_TYPE_TRACEPOINT;
	if (has_tracepoints && settings->trace_fields)
		TACHO_TRY(tacho_tracepoints_new(&stream->recording, &points));
	tacho_vec_each(event, &stream->recording.events) {
		if (!settings->groups) {
			add_event(settings, points, *event, out);
		} else if ((*event)->members) {
			cli_print_group(&stream->recording, *event, out);
			tacho_text_char(out, '\n');
		}
	}
	cli_warn_stream(stream);
	return NULL;
}

static int run(int argc, char **argv)
{
	struct evlist_settings settings = { 0 };
	struct tacho_text out = { 0 };

	cli_parse(&cli_command_evlist, argc, argv, &settings, NULL);

	struct tacho_error *err =
		settings.groups && (settings.verbose || settings.frequency || settings.trace_fields)
			? tacho_error_new(TACHO_ERR_INVALID, "give --group alone",
					  "--group shows only names")
			: list(&settings, &out);
	cli_input_fini(&settings.input);
	return cli_finish(&out, err);
}

const struct cli_command cli_command_evlist = {
	.name = "evlist",
	.summary = "list the events of a recording",
	.usage = "[OPTIONS]",
	.examples = "  tacho evlist\n"
		    "  tacho evlist -v -i old.data\n",
	.groups = (const struct cli_group[]){ { "Input", cli_input_options, AT(input) },
					      { "Output", options, 0 },
					      { 0 } },
	.run = run,
};
