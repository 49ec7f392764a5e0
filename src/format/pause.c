#include "format/pause.h"

#include "base/cursor.h"
#include "format/encode.h"
#include "format/layout.h"

void tacho_encode_pause_change(struct tacho_text *out, uint64_t event_id,
			       struct tacho_pause_change change)
{
	const size_t start = tacho_encode_begin(out, TACHO_RECORD_EVENT_UPDATE, 0);

	tacho_encode_u64(out, TACHO_UPDATE_PAUSE);
	tacho_encode_u64(out, event_id);
	tacho_encode_u64(out, change.time_ns);
	tacho_encode_u64(out, change.resumes);
	tacho_encode_end(out, start);
}

bool tacho_pause_change_of(const struct tacho_event_update *update, struct tacho_pause_change *out)
{
	const struct tacho_record *record = update->record;
	struct tacho_cursor cur = { record->bytes, record->size, record->swapped, false };

	tacho_cursor_take(&cur, 3, sizeof(uint64_t)); /* the header, the kind and the id */
	out->time_ns = tacho_cursor_u64(&cur);
	out->resumes = tacho_cursor_u64(&cur);
	return update->kind == TACHO_UPDATE_PAUSE && !cur.overrun;
}
