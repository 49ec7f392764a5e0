/* In a build without libtraceevent. As there are never any formats, only the first two are called.
 */
#include "base/dynlib.h"
#include "stream/tracepoints.h"

struct tacho_error *tacho_tracepoints_new(const struct tacho_recording *recording,
					  struct tacho_tracepoints **out)
{
	(void)recording, (void)out;
	return tacho_dynlib_absent(TACHO_DYNLIB(TRACEEVENT));
}

void tacho_tracepoints_free(struct tacho_tracepoints *points)
{
	(void)points;
}

const char *tacho_tracepoints_field_name(struct tacho_tracepoints *points,
					 const struct tacho_recorded_event *event, size_t index)
{
	(void)points, (void)event, (void)index;
	return NULL;
}

unsigned tacho_tracepoints_field_width(struct tacho_tracepoints *points,
				       const struct tacho_recorded_event *event, const char *field)
{
	(void)points, (void)event, (void)field;
	return 0;
}

void tacho_tracepoints_print(struct tacho_tracepoints *points, const struct tacho_sample *sample,
			     const struct tacho_view *view, struct tacho_text *out)
{
	(void)points, (void)sample, (void)view, (void)out;
}

bool tacho_tracepoints_print_field(struct tacho_tracepoints *points,
				   const struct tacho_sample *sample, const struct tacho_view *view,
				   const char *field, struct tacho_text *out)
{
	(void)points, (void)sample, (void)view, (void)field, (void)out;
	return false;
}

const char *tacho_tracepoints_name(const struct tacho_tracepoints *points,
				   const struct tacho_recorded_event *event)
{
	(void)points, (void)event;
	return NULL;
}

const struct tep_format_field *tacho_tracepoints_field(const struct tacho_tracepoints *points,
						       const struct tacho_recorded_event *event,
						       const char *name)
{
	(void)points, (void)event, (void)name;
	return NULL;
}

struct tacho_trace_value tacho_tracepoints_read(const struct tacho_tracepoints *points,
						const struct tacho_sample *sample,
						const struct tep_format_field *field)
{
	(void)points, (void)sample, (void)field;
	return (struct tacho_trace_value){ 0 };
}
