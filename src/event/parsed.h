/* An event as the parser holds it: what a factory sees, and where that came from. */
#ifndef TACHO_EVENT_PARSED_H
#define TACHO_EVENT_PARSED_H

#include "catalog/catalog.h"

/** A flag for the parser: also give the events that have a `driver_shortage`. */
#define TACHO_PARSE_DRIVERLESS (1U << 31)

struct tacho_parsed {
	struct tacho_event event;
	struct perf_event_attr attr;
	/* These are the catalog's, and may be NULL. */
	const struct tacho_pmu *pmu;
	struct tacho_event_set *set;
	const struct tacho_catalog_event *entry;
	const char *driver_shortage;		 /* why Linux cannot count it */
	uint64_t mask;				 /* the unit mask that was chosen for `entry` */
	uint64_t field_bits[TACHO_CONFIG_WORDS]; /* what named fields have set */
};

/** What lies behind an event from the parser or from a list. */
static inline const struct tacho_parsed *tacho_event_parsed(const struct tacho_event *event)
{
	return (const struct tacho_parsed *)event;
}

/** config, config1 or config2. */
static inline __u64 *tacho_attr_word(struct perf_event_attr *attr, unsigned word)
{
	return word == 0 ? &attr->config : word == 1 ? &attr->config1 : &attr->config2;
}

#endif
