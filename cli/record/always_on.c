#include "record/always_on.h"

#include <strings.h>

#include "base/clock.h"
#include "catalog/scan.h"
#include "format/labels.h"

#define OWN(member) offsetof(struct cli_always_on, member)
#define AT(member) OWN(record.recorder.member)

/* Neither rate is in step with a timer's. */
#define PUSH_FREQUENCY 49
#define FLIGHT_FREQUENCY 499
#define PUSH_INTERVAL_NS (10 * TACHO_NS_PER_S)
#define TRIGGER_INTERVAL_NS (60 * TACHO_NS_PER_S)
#define SHORTEST_INTERVAL_NS (100 * TACHO_NS_PER_MS)
#define PERF_RING_BYTES ((uint64_t)512 << 10)

void cli_always_on_fini(struct cli_always_on *settings)
{
	cli_record_settings_fini(&settings->record);
	tacho_text_fini(&settings->labels);
	tacho_arena_fini(&settings->arena);
}

static struct tacho_error *set_last(void *member, const char *text)
{
	struct tacho_flight_buffer_opts *last = member;
	const char *unit = text + strspn(text, "0123456789. ");

	return *unit && strchr("BKMGkg", *unit) ? cli_parse_bytes(&last->bytes, text)
						: cli_parse_duration(&last->ns, text);
}

static struct tacho_error *parse_interval(void *member, const char *text)
{
	TACHO_TRY(cli_parse_duration(member, text));
	return *(uint64_t *)member < SHORTEST_INTERVAL_NS
		       ? tacho_error_new(TACHO_ERR_INVALID, NULL, "%s is too short (minimum 100ms)",
					 text)
		       : NULL;
}

/* "150%", or "150%/5s". */
static struct tacho_error *parse_cpu_use(const char *text, struct tacho_trigger *out)
{
	char *end;

	*out = (struct tacho_trigger){ TACHO_TRIGGER_CPU, strtod(text, &end) / 100, TACHO_NS_PER_S,
				       NULL };
	end += strspn(end, " ");
	if (!(out->cpus > 0 && out->cpus < UINT16_MAX) || *end != '%' || (end[1] && end[1] != '/'))
		return tacho_error_new(TACHO_ERR_INVALID,
				       "write it like 'cpu>150%' or 'cpu>80%/5s'",
				       "'%s' is not a percentage of a CPU above 0", text);
	return end[1] ? parse_interval(&out->ns, end + 2) : NULL;
}

static struct tacho_error *add_trigger(void *member, const char *text)
{
	struct cli_always_on *settings = member;
	struct tacho_trigger_opts *triggers = &settings->record.recorder.triggers;
	char *name = tacho_arena_strdup(&settings->arena, text);
	char *limit = name ? strrchr(name, '>') : NULL;

	if (!name)
		return tacho_error_no_memory();
	if (!limit || limit == name)
		return tacho_error_new(
			TACHO_ERR_INVALID,
			"write 'cpu>150%', 'FUNCTION>200ms' or 'calls>200ms', in quotes for the shell",
			"'%s' is not a condition", text);
	if (triggers->count == TACHO_MAX_TRIGGERS)
		return tacho_error_new(TACHO_ERR_LIMIT, "use 'calls>TIME' for all of --calls",
				       "there are too many triggers (maximum %d)",
				       TACHO_MAX_TRIGGERS);
	*limit++ = '\0';
	name = tacho_scan_trim(name);
	limit = tacho_scan_trim(limit);

	struct tacho_trigger *trigger = &triggers->items[triggers->count++];
	if (strcasecmp(name, "cpu") == 0)
		return parse_cpu_use(limit, trigger);
	*trigger = (struct tacho_trigger){ .kind = TACHO_TRIGGER_CALL,
					   .function = strcasecmp(name, "calls") ? name : NULL };
	return cli_parse_duration(&trigger->ns, limit);
}

static struct tacho_error *add_label(void *member, const char *text)
{
	static const char *const taken[] = { "pid", "tid", "thread", "state", TACHO_LABEL_TITLE };
	struct tacho_text *labels = member;
	struct tacho_label label, earlier;

	TACHO_TRY(tacho_label_parse(text, &label));
	for (size_t i = 0; i < TACHO_COUNT(taken); i++)
		if (strcmp(label.key, taken[i]) == 0)
			return tacho_error_new(TACHO_ERR_INVALID, "choose another key",
					       "each sample has a '%s' of its own", label.key);
	if (!*label.value || tacho_labels_find(tacho_text_string(labels), label.key, &earlier))
		return tacho_error_new(TACHO_ERR_INVALID, "give each key one value",
				       "the label %s has %s", label.key,
				       *label.value ? "two values" : "no value");
	tacho_labels_add(labels, label.key, label.value);
	return labels->length > TACHO_MAX_LABELS_BYTES
		       ? tacho_error_new(TACHO_ERR_LIMIT, "give fewer",
					 "the labels are too long (maximum %d bytes in all)",
					 TACHO_MAX_LABELS_BYTES)
		       : tacho_text_check(labels);
}

static struct tacho_error *set_once(void *member, const char *text)
{
	const char **setting = member;

	if (*setting)
		return tacho_error_new(TACHO_ERR_INVALID, "give only one", "it is given twice");
	*setting = text;
	return NULL;
}

const struct cli_option cli_always_on_options[] = {
	{ 0, "last", CLI_CALL, AT(output.last), "TIME|SIZE",
	  "keep only the latest 30s or 100M in memory; write it at the end, and on SIGUSR2",
	  .call = set_last },
	{ 0, "overwrite", CLI_FLAG, OWN(overwrite),
	  .help = "the same, with as much as perf's buffers would hold" },
	{ 0, "trigger", CLI_CALL, 0, "CONDITION",
	  "also write it when 'cpu>150%', 'FUNCTION>200ms', or for any of --calls, 'calls>1s'",
	  .call = add_trigger },
	{ 0, "trigger-interval", CLI_CALL, AT(triggers.interval_ns), "TIME",
	  "but no sooner than this after the last time (default: 1m)", .call = parse_interval },
	{ 0, "on-file", CLI_CALL, OWN(on_file), "COMMAND",
	  "run this for each finished file, which it gets as its last argument", .call = set_once },
	{ 0, "label", CLI_CALL, OWN(labels), "KEY=VALUE",
	  "store a label, for reports, exports and --push", .call = add_label },
	{ 0, "push", CLI_CALL, OWN(push_url), "URL",
	  "send profiles there by OTLP/HTTP; no file is written unless one is asked for",
	  .call = set_once },
	{ 0, "push-interval", CLI_CALL, OWN(push_interval_ns), "TIME",
	  "send one this often (default: 10s)", .call = parse_interval },
	{ 0 },
};

static struct tacho_error *check(const struct cli_always_on *settings)
{
	const struct tacho_recorder_opts *recorder = &settings->record.recorder;
	const struct tacho_output_opts *output = &recorder->output;
	const bool has_window = tacho_output_has_window(output);
	const bool to_stdout = output->writer.path && strcmp(output->writer.path, "-") == 0;
	bool needs_calls = false;

	for (size_t i = 0; i < recorder->triggers.count; i++)
		needs_calls |= recorder->triggers.items[i].kind == TACHO_TRIGGER_CALL;

	const struct {
		bool applies;
		const char *cause, *remedy;
	} conflicts[] = {
		{ recorder->triggers.count && !has_window, "--trigger needs a flight recorder",
		  "add --last 30s" },
		{ recorder->triggers.interval_ns && !recorder->triggers.count,
		  "--trigger-interval needs a trigger", "add --trigger" },
		{ needs_calls && !recorder->sampling.calls.count, "no function's calls are timed",
		  "add --calls FUNCTION, or write --trigger 'FUNCTION>200ms'" },
		{ settings->push_interval_ns && !settings->push_url,
		  "--push-interval needs somewhere to push", "add --push URL" },
		{ has_window && recorder->switch_bytes,
		  "a flight recorder's file does not grow, so --switch-output cannot go by size",
		  "give it a time, or none" },
		{ has_window && recorder->max_bytes, "--max-size cannot limit a flight recorder",
		  "use --last SIZE and --switch-max-files" },
		{ (has_window || settings->on_file) && to_stdout,
		  "--last and --on-file need files, not a pipe", "name one with -o" },
		{ output->no_file &&
			  (settings->on_file || output->writer.compression || recorder->max_bytes),
		  "--push alone writes no file for --on-file, -z or --max-size", "add -o FILE" },
	};
	for (size_t i = 0; i < TACHO_COUNT(conflicts); i++)
		if (conflicts[i].applies)
			return tacho_error_new(TACHO_ERR_INVALID, conflicts[i].remedy, "%s",
					       conflicts[i].cause);
	return NULL;
}

static bool time_function(struct tacho_sampling *sampling, const char *function)
{
	tacho_vec_each(timed, &sampling->calls)
		if (strcmp(*timed, function) == 0 ||
		    (strchr(*timed, ':') && strcmp(strchr(*timed, ':') + 1, function) == 0))
			return true;
	return tacho_vec_push(&sampling->calls, function);
}

static bool has_service(const char *labels)
{
	struct tacho_label label;

	return tacho_labels_find(labels, "service", &label) ||
	       tacho_labels_find(labels, "service.name", &label) ||
	       tacho_labels_find(labels, "service_name", &label);
}

struct tacho_error *cli_always_on_settle(struct cli_always_on *settings)
{
	struct tacho_recorder_opts *recorder = &settings->record.recorder;
	struct tacho_output_opts *output = &recorder->output;
	struct tacho_sampling *sampling = &recorder->sampling;
	const char *service = settings->push_url ? getenv("OTEL_SERVICE_NAME") : NULL;

	if (settings->push_url || tacho_output_has_window(output)) {
		sampling->default_frequency =
			settings->push_url ? PUSH_FREQUENCY : FLIGHT_FREQUENCY;
		if (!sampling->stacks.method && !sampling->stacks.is_chosen)
			sampling->stacks.method = TACHO_STACKS_DWARF;
	}
	if (settings->overwrite && !tacho_output_has_window(output))
		output->last.bytes = (recorder->ring_size ? recorder->ring_size : PERF_RING_BYTES) *
				     (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);
	output->no_file = settings->push_url && !output->writer.path && !output->timestamped &&
			  !tacho_output_has_window(output);
	sampling->clock_by_default = settings->push_url;
	for (size_t i = 0; i < recorder->triggers.count; i++) {
		const struct tacho_trigger *trigger = &recorder->triggers.items[i];

		settings->record.needs_clock |= trigger->kind == TACHO_TRIGGER_CPU;
		sampling->clock_by_default |= settings->record.needs_clock;
		if (trigger->function && !time_function(sampling, trigger->function))
			return tacho_error_no_memory();
	}
	TACHO_TRY(check(settings));
	if (!recorder->triggers.interval_ns)
		recorder->triggers.interval_ns = TRIGGER_INTERVAL_NS;
	if (!settings->push_interval_ns)
		settings->push_interval_ns = PUSH_INTERVAL_NS;
	if (service && !has_service(tacho_text_string(&settings->labels)))
		tacho_labels_add(&settings->labels, "service", service);
	recorder->labels = tacho_text_string(&settings->labels);
	return tacho_text_check(&settings->labels);
}

void cli_always_on_redact(struct cli_always_on *settings)
{
	bool is_secret = false;

	for (char **word = settings->record.command_line.items; *word; word++) {
		const bool follows = is_secret;
		const size_t length = strcspn(*word, "=");

		is_secret = length > strlen("--o") && (strncmp(*word, "--push", length) == 0 ||
						       strncmp(*word, "--on-file", length) == 0);
		if (follows || (is_secret && (*word)[length]))
			*word = follows		    ? "..."
				: (*word)[2] == 'p' ? "--push=..."
						    : "--on-file=...";
		is_secret = is_secret && !strchr(*word, '=');
		if (settings->record.recorder.command &&
		    *word == *settings->record.recorder.command)
			break;
	}
}
