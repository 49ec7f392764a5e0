#include "format/wait.h"

#include "format/encode.h"

#define WORD sizeof(uint64_t)
#define FIXED_BYTES 52
#define FLAG_CONTINUES 1

/* A value from a later version is as good as unknown. */
static unsigned take_choice(struct tacho_cursor *cur, unsigned last)
{
	const unsigned value = tacho_cursor_u8(cur);

	return value <= last ? value : 0;
}

static bool parse(struct tacho_cursor raw, struct tacho_wait *out)
{
	const uint32_t size = tacho_cursor_u32(&raw);
	struct tacho_cursor fixed = tacho_cursor_slice(&raw, size);
	struct tacho_waker *waker = &out->waker;

	out->start_ns = tacho_cursor_u64(&fixed);
	waker->time_ns = tacho_cursor_u64(&fixed);
	out->resource.number = tacho_cursor_u64(&fixed);
	out->syscall = tacho_cursor_u32(&fixed);
	waker->pid = (int32_t)tacho_cursor_u32(&fixed);
	waker->tid = (int32_t)tacho_cursor_u32(&fixed);
	waker->callchain = tacho_cursor_slice(&raw, tacho_cursor_u32(&fixed) * WORD);
	waker->overlay.words = tacho_cursor_slice(&raw, tacho_cursor_u32(&fixed) * WORD);
	out->continues = tacho_cursor_u32(&fixed) & FLAG_CONTINUES;
	out->cause = take_choice(&fixed, TACHO_WAIT_PAGE_FAULT);
	out->resource.kind = take_choice(&fixed, TACHO_RESOURCE_LOCK);
	waker->kind = take_choice(&fixed, TACHO_WAKER_INTERRUPT);
	waker->overlay.end = take_choice(&fixed, TACHO_STACK_TOO_DEEP);
	out->resource.name = tacho_cursor_string(&raw);
	return !fixed.overrun && !raw.overrun;
}

bool tacho_wait_of(const struct tacho_sample *sample, struct tacho_wait *out)
{
	const struct tacho_recorded_event *event = sample->record->event;
	const struct tacho_cursor raw = { sample->raw.data, sample->raw.size,
					  sample->record->swapped, false };

	if (raw.left && tacho_recorded_event_is_ours(event) &&
	    tacho_starts_with(event->name, TACHO_EVENT_OFF_CPU_PREFIX) && parse(raw, out))
		return true;
	*out = (struct tacho_wait){ .resource.name = "" };
	return false;
}

void tacho_encode_wait(struct tacho_text *out, const struct tacho_wait *wait)
{
	const struct tacho_waker *waker = &wait->waker;
	const char *name = wait->resource.name ? wait->resource.name : "";
	const uint64_t wide[] = { wait->start_ns, waker->time_ns, wait->resource.number };
	const uint32_t narrow[] = { wait->syscall,
				    (uint32_t)waker->pid,
				    (uint32_t)waker->tid,
				    (uint32_t)(waker->callchain.left / WORD),
				    (uint32_t)(waker->overlay.words.left / WORD),
				    wait->continues ? FLAG_CONTINUES : 0 };
	const uint8_t choices[] = { wait->cause, wait->resource.kind, waker->kind,
				    waker->overlay.end };

	_Static_assert(sizeof(wide) + sizeof(narrow) + sizeof(choices) == FIXED_BYTES,
		       "the stored layout");
	tacho_encode_u32(out, FIXED_BYTES);
	tacho_text_append(out, wide, sizeof(wide));
	tacho_text_append(out, narrow, sizeof(narrow));
	tacho_text_append(out, choices, sizeof(choices));
	tacho_text_append(out, waker->callchain.pos, waker->callchain.left);
	tacho_text_append(out, waker->overlay.words.pos, waker->overlay.words.left);
	tacho_text_append(out, name, strlen(name) + 1);
}
