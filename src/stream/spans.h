/*
 * Spans: samples that stand for an interval of time, such as a wait. A span's sample is stamped
 * with its end, and its period is its length in nanoseconds.
 */
#ifndef TACHO_STREAM_SPANS_H
#define TACHO_STREAM_SPANS_H

#include <tacho/stream.h>

#include "base/span.h"
#include "format/recording.h"

bool tacho_event_has_spans(const struct tacho_recorded_event *event);
bool tacho_recording_has_spans(const struct tacho_recording *recording);

/** Whether it has waits that say what they were for: see format/wait.h. */
bool tacho_recording_has_causes(const struct tacho_recording *recording);

/** False if the sample is an instant, or has no usable time or length. */
bool tacho_sample_span(const struct tacho_sample *sample, struct tacho_span *out);

/**
 * From the start of the first sample to the last, or all zeros if that is unknown, as in a pipe.
 * The header has only the ends of spans, so a recording with spans is scanned for this.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_stream_extent(const struct tacho_stream *stream,
							 struct tacho_span *out);

#endif
