/* In a build without Jansson. */
#include "base/dynlib.h"
#include "catalog/sources.h"

struct tacho_error *tacho_vendor_load(struct tacho_catalog *catalog, struct tacho_event_set *set,
				      const char *wanted)
{
	(void)catalog, (void)set, (void)wanted;
	return tacho_dynlib_absent(TACHO_DYNLIB(JANSSON));
}
