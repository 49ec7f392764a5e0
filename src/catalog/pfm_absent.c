/* In a build without libpfm4. */
#include "base/dynlib.h"
#include "catalog/pfm.h"
#include "catalog/sources.h"

struct tacho_error *tacho_pfm_sets(struct tacho_catalog *catalog, const struct tacho_cpu *cpu,
				   struct tacho_event_sets *out)
{
	(void)catalog, (void)cpu, (void)out;
	return NULL;
}

struct tacho_error *tacho_pfm_open(struct tacho_catalog *catalog)
{
	(void)catalog;
	return tacho_dynlib_absent(TACHO_DYNLIB(PFM));
}

struct tacho_error *tacho_pfm_encode(struct tacho_catalog *catalog,
				     const struct tacho_event_set *set, const char *event,
				     struct perf_event_attr *out)
{
	(void)set, (void)event, (void)out;
	return tacho_pfm_open(catalog);
}
