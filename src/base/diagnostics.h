/* Warnings that the library collects for its caller to show: each a cause and a remedy. */
#ifndef TACHO_BASE_DIAGNOSTICS_H
#define TACHO_BASE_DIAGNOSTICS_H

#include <pthread.h>

#include "base/error.h"
#include "base/vec.h"

/** All zeros is an empty list. Any thread may add; read `list` when none does. */
struct tacho_diagnostics {
	pthread_mutex_t lock;
	TACHO_VEC(struct tacho_error *) list;
};

void tacho_diagnostics_fini(struct tacho_diagnostics *diagnostics);

/** Take err as a warning, unless one has the same cause. Either argument may be NULL. */
void tacho_diagnostics_take(struct tacho_diagnostics *diagnostics, struct tacho_error *err);

/** Add a warning from a remedy, which may be NULL, and a formatted cause. */
#define tacho_warn(diagnostics, remedy, ...)                                                       \
	tacho_diagnostics_take(diagnostics,                                                        \
			       tacho_error_new(TACHO_ERR_UNSUPPORTED, remedy, __VA_ARGS__))

/** Order by cause, so that the list does not depend on which thread came first. */
void tacho_diagnostics_sort(struct tacho_diagnostics *diagnostics);

#endif
