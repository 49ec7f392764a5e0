/* Warnings that the library collects for its caller to show: each a cause and a remedy. */
#ifndef TACHO_BASE_NOTES_H
#define TACHO_BASE_NOTES_H

#include <pthread.h>

#include "base/error.h"
#include "base/vec.h"

/** All zeros is an empty list. Any thread may add; read `list` when none does. */
struct tacho_notes {
	pthread_mutex_t lock;
	TACHO_VEC(struct tacho_error *) list;
};

void tacho_notes_fini(struct tacho_notes *notes);

/** Take err as a note, unless one has the same cause. Either argument may be NULL. */
void tacho_notes_take(struct tacho_notes *notes, struct tacho_error *err);

/** Add a note from a remedy, which may be NULL, and a formatted cause. */
#define tacho_notes_add(notes, remedy, ...)                                                        \
	tacho_notes_take(notes, tacho_error_new(TACHO_ERR_UNSUPPORTED, remedy, __VA_ARGS__))

/** Order by cause, so that the list does not depend on which thread came first. */
void tacho_notes_sort(struct tacho_notes *notes);

#endif
