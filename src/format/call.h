/* A timed call of a function, as a sample. docs/formats.md gives the layout. */
#ifndef TACHO_FORMAT_CALL_H
#define TACHO_FORMAT_CALL_H

#include "format/recording.h"

#define TACHO_CALL_EVENT_PREFIX "calls:"
#define TACHO_CALL_EVENT_MARK UINT64_C(0x736c6c6163) /* "calls", as config1 */

/** Recordings store these values. */
enum tacho_call_outcome {
	TACHO_CALL_RETURNED,
	TACHO_CALL_TAIL_CALL, /* timed until it jumped to code that was not probed */
	TACHO_CALL_NO_RETURN, /* an exception, longjmp or exit */
	TACHO_CALL_LOST,      /* records were lost while it ran */
	TACHO_CALL_RUNNING,   /* timed until the recording ended */
	TACHO_CALL_OUTCOMES
};

/** The sample's raw data. Its time and thread are those of the call's end. */
struct tacho_call {
	uint32_t outcome;
	int32_t first_tid;     /* on which it began */
	uint32_t on_goroutine; /* 1: its threads may have run other goroutines meanwhile */
};

static inline bool tacho_event_has_calls(const struct tacho_recorded_event *event)
{
	return event->attr.config1 == TACHO_CALL_EVENT_MARK &&
	       event->attr.type == PERF_TYPE_SOFTWARE && tacho_recorded_event_is_ours(event);
}

bool tacho_recording_has_calls(const struct tacho_recording *recording);

/** The function whose calls an event has, as the user named it. Not escaped. */
const char *tacho_call_function(const struct tacho_recorded_event *event);

/** False if the sample is no call, or is damaged. Otherwise its period is at most its time. */
bool tacho_call_of(const struct tacho_sample *sample, struct tacho_call *out);

static inline bool tacho_call_is_timed(const struct tacho_call *call)
{
	return call->outcome <= TACHO_CALL_TAIL_CALL || call->outcome == TACHO_CALL_RUNNING;
}

#endif
