/* The event `offcpu-time` of `perf record --off-cpu`, whose periods are nanoseconds asleep. */
#ifndef TACHO_FORMAT_PERF_OFF_CPU_H
#define TACHO_FORMAT_PERF_OFF_CPU_H

#include "base/text.h"
#include "format/recording.h"

/** Samples that are totals for a stack have times from this on, which only put them last. */
#define TACHO_PERF_OFF_CPU_TOTALS_NS (UINT64_MAX << 32)

static inline bool tacho_event_is_perf_off_cpu(const struct tacho_recorded_event *event)
{
	return event->attr.type == PERF_TYPE_SOFTWARE &&
	       event->attr.config == PERF_COUNT_SW_BPF_OUTPUT &&
	       tacho_starts_with(event->name, "offcpu-time");
}

static inline bool tacho_recording_has_perf_off_cpu(const struct tacho_recording *recording)
{
	tacho_vec_each(event, &recording->events)
		if (tacho_event_is_perf_off_cpu(*event))
			return true;
	return false;
}

#endif
