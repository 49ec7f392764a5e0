#include "record/waits/notes.h"

void tacho_switch_notes_fini(struct tacho_switch_notes *notes)
{
	tacho_text_fini(&notes->queue);
}

void tacho_switch_notes_add(struct tacho_switch_notes *notes, const struct tacho_switch_note *note,
			    size_t size)
{
	struct tacho_text *queue = &notes->queue;

	if (notes->first > queue->length / 2) {
		queue->length -= notes->first;
		memmove(queue->bytes, queue->bytes + notes->first, queue->length);
		notes->first = 0;
	}

	tacho_text_append(queue, note, size);
}

const struct tacho_switch_note *tacho_switch_notes_peek(const struct tacho_switch_notes *notes)
{
	return notes->first < notes->queue.length
		       ? (const void *)(notes->queue.bytes + notes->first)
		       : NULL;
}

const struct tacho_switch_note *tacho_switch_notes_take(struct tacho_switch_notes *notes,
							uint64_t time_ns)
{
	const struct tacho_switch_note *last = NULL, *next;

	while ((next = tacho_switch_notes_peek(notes)) && next->time_ns <= time_ns) {
		last = next;
		notes->first +=
			tacho_switch_note_frames_at(next) + next->frame_count * sizeof(uint64_t);
	}
	return last;
}
