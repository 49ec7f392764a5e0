#include "capture/wakeups.h"

#include <limits.h>
#include <stdio.h>

#include "base/cursor.h"
#include "base/file.h"
#include "catalog/catalog.h"
#include "kernel/access.h"

#define FLAG_HARD_INTERRUPT (0x08 | 0x40)
#define FLAG_SOFT_INTERRUPT 0x10

/* 0 if the label is absent. */
static uint64_t number_after(const char *text, const char *label)
{
	const char *found = strstr(text, label);

	return found ? strtoull(found + strlen(label), NULL, 10) : 0;
}

struct tacho_error *tacho_wakeup_format_find(struct tacho_catalog *catalog,
					     struct tacho_wakeup_format *out)
{
	TACHO_LOCAL(tacho_text) text = { 0 };
	char path[PATH_MAX];
	const char *root;

	TACHO_TRY(tacho_access_check_paranoia(TACHO_PARANOIA_RAW_TRACEPOINTS));
	TACHO_TRY(tacho_catalog_tracefs(catalog, &root));
	snprintf(path, sizeof(path), "%s/events/sched/sched_waking/format", root);
	TACHO_TRY(tacho_file_read(path, &text));
	out->woken_offset = (uint32_t)number_after(tacho_text_string(&text), " pid;\toffset:");
	if (!out->woken_offset)
		return tacho_error_new(TACHO_ERR_UNSUPPORTED, "try a newer tacho",
				       "sched:sched_waking has no field 'pid' in this kernel");
	out->id = number_after(tacho_text_string(&text), "\nID: ");
	return NULL;
}

bool tacho_wakeup_of(const struct tacho_wakeup_format *format, const struct tacho_sample *sample,
		     struct tacho_wakeup *out)
{
	struct tacho_cursor common = { sample->raw.data, sample->raw.size, false, false };
	struct tacho_cursor own = common;

	tacho_cursor_u16(&common);

	const uint8_t flags = tacho_cursor_u8(&common);
	tacho_cursor_u8(&common);
	out->running_tid = (int32_t)tacho_cursor_u32(&common);
	out->in_hard_interrupt = flags & FLAG_HARD_INTERRUPT;
	out->in_soft_interrupt = flags & FLAG_SOFT_INTERRUPT;
	tacho_cursor_take(&own, format->woken_offset, 1);
	out->woken_tid = (int32_t)tacho_cursor_u32(&own);
	return !common.overrun && !own.overrun;
}
