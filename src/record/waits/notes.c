#include "record/waits/notes.h"

#define WORD sizeof(uint64_t)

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

	void *room = tacho_text_extend(queue, TACHO_ALIGN(size, WORD));
	if (room)
		memcpy(room, note, size);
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
		notes->first += TACHO_ALIGN(
			offsetof(struct tacho_switch_note, file.text) + next->file.length, WORD);
	}
	return last;
}
