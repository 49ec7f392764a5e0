/*
 * Times one event string from nothing: a new process, a new catalog, one parse.
 * Usage: resolve_event EVENT [CPU [EVENT_DIR]]      prints milliseconds, then the config
 */
#include <stdio.h>

#include "base/clock.h"
#include "catalog/catalog.h"
#include "event/list.h"

static struct tacho_error *resolve(const char *text, const struct tacho_catalog_opts *opts)
{
	uint64_t start_ns = tacho_clock_ns();
	TACHO_SCOPED(tacho_event_list) list = tacho_event_list_new();
	TACHO_SCOPED(tacho_catalog) catalog = NULL;

	TACHO_TRY(list ? tacho_catalog_new(opts, &catalog) : tacho_error_no_memory());
	TACHO_TRY(tacho_event_list_parse(list, catalog, text, 0));
	printf("%.4f 0x%llx\n", (double)(tacho_clock_ns() - start_ns) / 1e6,
	       tacho_event_list_at(list, 0)->attr->config);
	return NULL;
}

int main(int argc, char **argv)
{
	if (argc < 2) {
		fputs("usage: resolve_event EVENT [CPU [EVENT_DIR]]\n", stderr);
		return 2;
	}

	const char *dirs[] = { argc > 3 ? argv[3] : NULL, NULL };
	struct tacho_catalog_opts opts = { .size = sizeof(opts),
					   .cpu = argc > 2 ? argv[2] : NULL,
					   .event_dirs = dirs };
	TACHO_SCOPED(tacho_error) err = resolve(argv[1], &opts);
	if (err)
		fprintf(stderr, "%s\n", tacho_error_cause(err));
	return err != NULL;
}
