/* The options that say where event tables are, for every command that takes events. */
#ifndef TACHO_CLI_EVENT_OPTIONS_H
#define TACHO_CLI_EVENT_OPTIONS_H

#include "catalog/catalog.h"
#include "options.h"

#define CLI_MAX_EVENT_DIRS 32

/** All zeros is the default. */
struct cli_event_settings {
	const char *dirs[CLI_MAX_EVENT_DIRS + 1];
	const char *cpu; /* for the commands that have --cpu SET */
};

/** A group for a struct cli_event_settings. */
extern const struct cli_option cli_event_options[];

/** As that, with --cpu SET too, for the commands that open no event. */
extern const struct cli_option cli_event_set_options[];

/** Show the warnings that the parser has left on the events. */
void cli_event_warn(const struct tacho_event_list *events, bool json);

TACHO_MUST_CHECK struct tacho_error *cli_event_catalog(const struct cli_event_settings *settings,
						       struct tacho_catalog **out);

#endif
