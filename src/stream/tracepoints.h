/* What a tracepoint's samples say, by the formats in their recording. Any thread may ask. */
#ifndef TACHO_STREAM_TRACEPOINTS_H
#define TACHO_STREAM_TRACEPOINTS_H

#include "base/text.h"
#include "stream/stream.h"

struct tacho_tracepoints;

/** Loads libtraceevent. Fails if the recording has no formats; it must outlive the result. */
TACHO_MUST_CHECK struct tacho_error *tacho_tracepoints_new(const struct tacho_recording *recording,
							   struct tacho_tracepoints **out);
void tacho_tracepoints_free(struct tacho_tracepoints *points);
TACHO_DEFINE_SCOPED(tacho_tracepoints, tacho_tracepoints_free)

/** The stream's own, made on first use; NULL, with a warning, if that fails. */
struct tacho_tracepoints *tacho_stream_tracepoints(struct tacho_stream *stream);

/** Those of a sample's stream; NULL too if it is not of a tracepoint. */
struct tacho_tracepoints *tacho_sample_tracepoints(const struct tacho_sample *sample);

/** The name of one of the event's own fields; NULL past the last, or if it is no tracepoint. */
const char *tacho_tracepoints_field_name(struct tacho_tracepoints *points,
					 const struct tacho_recorded_event *event, size_t index);

/** How wide perf makes a field's column at the least; 0 if the event has no such field. */
unsigned tacho_tracepoints_field_width(struct tacho_tracepoints *points,
				       const struct tacho_recorded_event *event, const char *field);

/** Append the sample as its format prints it, unescaped. `view` names the kernel's addresses. */
void tacho_tracepoints_print(struct tacho_tracepoints *points, const struct tacho_sample *sample,
			     const struct tacho_view *view, struct tacho_text *out);

/** Append the word after FIELD= in that text; false if it has none. */
bool tacho_tracepoints_print_field(struct tacho_tracepoints *points,
				   const struct tacho_sample *sample, const struct tacho_view *view,
				   const char *field, struct tacho_text *out);

/** One field by name, the common ones included. */
struct tacho_trace_value tacho_tracepoints_value(struct tacho_tracepoints *points,
						 const struct tacho_sample *sample,
						 const char *field);

/** The event's tracepoint, without its system, such as "sched_switch"; NULL if it has no format. */
const char *tacho_tracepoints_name(const struct tacho_tracepoints *points,
				   const struct tacho_recorded_event *event);

struct tep_format_field;

/** To look a field up once for all of an event's samples; NULL if it has none of this name. */
const struct tep_format_field *tacho_tracepoints_field(const struct tacho_tracepoints *points,
						       const struct tacho_recorded_event *event,
						       const char *name);

/** `field` may be NULL. A string's `number` is its stored size, with any NUL. */
struct tacho_trace_value tacho_tracepoints_read(const struct tacho_tracepoints *points,
						const struct tacho_sample *sample,
						const struct tep_format_field *field);

#endif
