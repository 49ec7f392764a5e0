/* An event as the parser holds it: what a factory sees, and where that came from. */
#ifndef TACHO_EVENT_PARSED_H
#define TACHO_EVENT_PARSED_H

#include "catalog/catalog.h"

/** A flag for the parser: also give the events that have a `driver_shortage`. */
#define TACHO_PARSE_DRIVERLESS (1U << 31)
/** Another: put Intel's top-down shares in groups that `slots` leads, adding it if need be. */
#define TACHO_PARSE_SLOTS (1U << 30)

#define TACHO_INTEL_SLOTS 0x400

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
	/** The PMU's own code for a generic event, for kernels that cannot be told its PMU; or 0.
	 */
	uint64_t native_config;
};

static inline bool tacho_parsed_is_on_big_x86(const struct tacho_parsed *parsed)
{
	return parsed->pmu && tacho_starts_with(parsed->pmu->name, "cpu") &&
	       parsed->attr.type == PERF_TYPE_RAW;
}

/** From Ice Lake on, Intel's `slots` and its top-down shares are masks of event 0. */
static inline bool tacho_parsed_is_slots(const struct tacho_parsed *parsed)
{
	return tacho_parsed_is_on_big_x86(parsed) && parsed->attr.config == TACHO_INTEL_SLOTS;
}

static inline bool tacho_parsed_is_share(const struct tacho_parsed *parsed)
{
	return tacho_parsed_is_on_big_x86(parsed) &&
	       (parsed->attr.config & ~UINT64_C(0x700)) == 0x8000;
}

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
