#include "format/call.h"

bool tacho_recording_has_calls(const struct tacho_recording *recording)
{
	tacho_vec_each(event, &recording->events)
		if (tacho_event_has_calls(*event))
			return true;
	return false;
}

const char *tacho_call_function(const struct tacho_recorded_event *event)
{
	return tacho_starts_with(event->name, TACHO_CALL_EVENT_PREFIX)
		       ? event->name + strlen(TACHO_CALL_EVENT_PREFIX)
		       : event->name;
}

bool tacho_call_of(const struct tacho_sample *sample, struct tacho_call *out)
{
	const struct tacho_record *record = sample->record;
	struct tacho_cursor cur = { sample->raw.data, sample->raw.size, record->swapped, false };

	if (!tacho_event_has_calls(record->event))
		return false;
	out->outcome = tacho_cursor_u32(&cur);
	out->first_tid = (int32_t)tacho_cursor_u32(&cur);
	out->on_goroutine = tacho_cursor_u32(&cur);
	return !cur.overrun && out->outcome < TACHO_CALL_OUTCOMES &&
	       sample->period <= record->time_ns;
}
