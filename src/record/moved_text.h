/*
 * Code that a program has copied into anonymous memory at the same address, to get huge pages.
 *
 * No record says that a library was unloaded, so such memory may as well be a JIT compiler's. It is
 * the file's code only if it is seen to hold the file's bytes.
 */
#ifndef TACHO_RECORD_MOVED_TEXT_H
#define TACHO_RECORD_MOVED_TEXT_H

#include "base/text.h"
#include "base/vec.h"
#include "machine/view.h"

/** All zeros is empty. Times are the recording's. */
struct tacho_moved_text {
	TACHO_VEC(struct tacho_text_suspect) suspects;
	uint64_t due_ns; /* of the first of them */
	char *found_path;
	/* Of the last process that was there before the recording. */
	struct tacho_text maps;
	int32_t maps_pid;
};

void tacho_moved_text_fini(struct tacho_moved_text *moved);

/** Before a mapping of code with no file of its own is applied to `view`. False without memory. */
bool tacho_moved_text_suspect(struct tacho_moved_text *moved, const struct tacho_mmap *mmap,
			      const struct tacho_view *view);

static inline bool tacho_moved_text_is_due(const struct tacho_moved_text *moved, uint64_t now_ns)
{
	return moved->suspects.count && now_ns >= moved->due_ns;
}

/**
 * The next mapping of a file that anonymous memory has proved to be a copy of; false if there is
 * none for now. It has no `record`, and its path lasts until the next call.
 */
bool tacho_moved_text_next(struct tacho_moved_text *moved, uint64_t now_ns, struct tacho_mmap *out);

#endif
