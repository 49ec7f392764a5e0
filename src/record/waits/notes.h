/* One thread's notes from the BPF program, which arrive ahead of their context switches. */
#ifndef TACHO_RECORD_WAITS_NOTES_H
#define TACHO_RECORD_WAITS_NOTES_H

#include "base/text.h"
#include "capture/bpf/waits_maps.h"

/** All zeros is empty. A note that it gives lasts until the next is added. */
struct tacho_switch_notes {
	struct tacho_text queue;
	size_t first;
};

void tacho_switch_notes_fini(struct tacho_switch_notes *notes);
void tacho_switch_notes_add(struct tacho_switch_notes *notes, const struct tacho_switch_note *note,
			    size_t size);

/** Remove the notes up to this time, and give the last of them, or NULL. */
const struct tacho_switch_note *tacho_switch_notes_take(struct tacho_switch_notes *notes,
							uint64_t time_ns);

/** The first that remains, or NULL. */
const struct tacho_switch_note *tacho_switch_notes_peek(const struct tacho_switch_notes *notes);

#endif
