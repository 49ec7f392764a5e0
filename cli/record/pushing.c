#include "record/pushing.h"

#include <inttypes.h>
#include <stdio.h>

#include "terminal.h"

/* The one for profiles goes before the one for all signals. An empty one counts as unset. */
static const char *setting(const char *name)
{
	static const char *const prefixes[] = { "PROFILES_", "" };

	for (size_t i = 0; i < TACHO_COUNT(prefixes); i++) {
		char variable[64];

		snprintf(variable, sizeof(variable), "OTEL_EXPORTER_OTLP_%s%s", prefixes[i], name);

		const char *value = getenv(variable);
		if (value && *value)
			return value;
	}
	return NULL;
}

static void sum_up(const struct tacho_sender *sender, struct tacho_sender_totals totals)
{
	TACHO_LOCAL(tacho_text) line = { 0 };

	tacho_text_printf(&line, "tacho: pushed %" PRIu64 " profile%s to ", totals.sent,
			  totals.sent == 1 ? "" : "s");
	tacho_text_name(&line, tacho_sender_origin(sender));
	if (totals.partial)
		tacho_text_printf(&line, ", %" PRIu64 " partly rejected", totals.partial);
	tacho_text_printf(&line, ", %" PRIu64 " dropped\n", totals.dropped);
	fputs(tacho_text_string(&line), stderr);
}

struct tacho_error *cli_push(const char *url, bool quiet, struct tacho_push_opts opts,
			     struct tacho_recorder_outcome *out)
{
	TACHO_SCOPED(tacho_sender) sender = NULL;
	TACHO_LOCAL(tacho_diagnostics) warnings = { 0 };

	TACHO_TRY(tacho_sender_open(
		&(struct tacho_sender_opts){ url, setting("HEADERS"), setting("CERTIFICATE") },
		&sender));
	opts.sender = sender;
	TACHO_TRY(tacho_push_run(&opts, out));

	const struct tacho_sender_totals totals = tacho_sender_finish(sender);
	tacho_sender_take_warnings(sender, &warnings);
	if (!quiet) {
		cli_show_diagnostics(&warnings);
		sum_up(sender, totals);
	}
	return totals.dropped && !totals.sent
		       ? tacho_error_new(TACHO_ERR_OS,
					 quiet ? "run it without -q to see why"
					       : "see the warning above",
					 "no profile reached %s", tacho_sender_origin(sender))
		       : NULL;
}
