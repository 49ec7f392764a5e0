/* Writing a parsed event in perf's syntax. */
#ifndef TACHO_EVENT_SPELL_H
#define TACHO_EVENT_SPELL_H

#include "event/parsed.h"

/** Append a string that parses to the same attr. The event's catalog must still exist. */
void tacho_event_spell(const struct tacho_event *event, struct tacho_text *out);

/** Append the config words as terms, such as "event=0x29,umask=0xf". `pmu` may be NULL. */
void tacho_event_spell_fields(const struct tacho_pmu *pmu, struct perf_event_attr attr,
			      struct tacho_text *out);

#endif
