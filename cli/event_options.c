#include "event_options.h"

#include "terminal.h"

static struct tacho_error *add_dir(void *member, const char *value)
{
	const char **dirs = member;

	for (size_t i = 0; i < CLI_MAX_EVENT_DIRS; i++) {
		if (!dirs[i]) {
			dirs[i] = value;
			return NULL;
		}
	}
	return tacho_error_new(TACHO_ERR_LIMIT, "list the others in TACHO_EVENT_PATH",
			       "too many directories (maximum %d)", CLI_MAX_EVENT_DIRS);
}

#define EVENT_DIR_OPTION                                                                           \
	{                                                                                          \
		0, "event-dir", CLI_CALL, offsetof(struct cli_event_settings, dirs), "DIR",        \
			"also read the OProfile or vendor JSON event tables under DIR",            \
			.call = add_dir                                                            \
	}

const struct cli_option cli_event_options[] = { EVENT_DIR_OPTION, { 0 } };

const struct cli_option cli_event_set_options[] = {
	{ 0, "cpu", CLI_STRING, offsetof(struct cli_event_settings, cpu), "SET",
	  .help = "use this event set, such as p3, icx, i386/skylake or GenuineIntel-6-6A" },
	EVENT_DIR_OPTION,
	{ 0 },
};

void cli_event_warn(const struct tacho_event_list *events, bool json)
{
	struct tacho_diagnostics diagnostics = { 0 };
	const struct tacho_event *event;

	for (size_t i = 0; (event = tacho_event_list_at(events, i)); i++)
		if (event->warning)
			tacho_warn(&diagnostics, TACHO_WARN_EVENT_SYNTAX, NULL, NULL, "%s",
				   event->warning);
	cli_show_diagnostics_as(&diagnostics, json);
}

struct tacho_error *cli_event_catalog(const struct cli_event_settings *settings,
				      struct tacho_catalog **out)
{
	struct tacho_catalog_opts opts = { .size = sizeof(opts),
					   .cpu = settings->cpu,
					   .event_dirs = settings->dirs };

	return tacho_catalog_new(&opts, out);
}
