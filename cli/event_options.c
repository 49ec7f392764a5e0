#include "event_options.h"

static struct tacho_error *add_dir(void *member, const char *value)
{
	const char **dirs = member;

	for (size_t i = 0; i < CLI_MAX_EVENT_DIRS; i++) {
		if (!dirs[i]) {
			dirs[i] = value;
			return NULL;
		}
	}
	return tacho_error_new(TACHO_ERR_LIMIT, "name the others in TACHO_EVENT_PATH",
			       "at most %d folders can be given", CLI_MAX_EVENT_DIRS);
}

const struct cli_option cli_event_options[] = {
	{ 0, "event-dir", CLI_CALL, offsetof(struct cli_event_settings, dirs), "DIR",
	  "also read the OProfile or vendor JSON event tables under DIR", .call = add_dir },
	{ 0 },
};

struct tacho_error *cli_event_catalog(const struct cli_event_settings *settings,
				      struct tacho_catalog **out)
{
	struct tacho_catalog_opts opts = { .size = sizeof(opts),
					   .cpu = settings->cpu,
					   .event_dirs = settings->dirs };

	return tacho_catalog_new(&opts, out);
}
