/* The warnings that the library collects for its caller to show. */
#ifndef TACHO_BASE_DIAGNOSTICS_H
#define TACHO_BASE_DIAGNOSTICS_H

#include <pthread.h>

#include "base/error.h"
#include "base/vec.h"

/**
 * All zeros is empty. Any thread may call the functions; read `list` only while none adds.
 *
 * A warning replaces an earlier one of its kind and subject, so figures can be brought up to date.
 * Warnings without a subject are told apart by their causes.
 */
struct tacho_diagnostics {
	pthread_mutex_t lock;
	TACHO_VEC(struct tacho_error *) list;
	bool lent;				  /* tacho_diagnostics_at has handed one out */
	TACHO_VEC(struct tacho_error *) replaced; /* kept from then on */
};

/** Leaves it empty, and ready for use. */
void tacho_diagnostics_fini(struct tacho_diagnostics *diagnostics);

/** Take a warning from tacho_warning_of. Either argument may be NULL. */
void tacho_diagnostics_add(struct tacho_diagnostics *diagnostics, struct tacho_error *warning);

/** Add a warning with a formatted cause. The subject and the remedy may be NULL. */
#define tacho_warn(diagnostics, kind, subject, remedy, ...)                                        \
	tacho_warn_share(diagnostics, kind, subject, 0, remedy, __VA_ARGS__)

/** The same, for one that affects a known share of an event's weight, up to 1. */
#define tacho_warn_share(diagnostics, kind, subject, share, remedy, ...)                           \
	tacho_diagnostics_add(                                                                     \
		diagnostics,                                                                       \
		tacho_warning_of(tacho_error_new(tacho_warning_code(kind), remedy, __VA_ARGS__),   \
				 kind, subject, share))

/** Take an error, which may be NULL, as a warning. */
#define tacho_warn_error(diagnostics, kind, subject, err)                                          \
	tacho_diagnostics_add(diagnostics, tacho_warning_of(err, kind, subject, 0))

/** Add copies of the warnings in `from`. With `within`, each is about that input, and says so. */
void tacho_diagnostics_copy(struct tacho_diagnostics *diagnostics, struct tacho_diagnostics *from,
			    const char *within);

/** Leave `from` empty, even while threads add to it. */
void tacho_diagnostics_move(struct tacho_diagnostics *diagnostics, struct tacho_diagnostics *from);

/** Add a copy of one warning, as tacho_diagnostics_copy does. */
void tacho_diagnostics_add_copy(struct tacho_diagnostics *diagnostics,
				const struct tacho_error *warning, const char *within);

/** NULL past the last. It lasts until tacho_diagnostics_fini, whatever is added meanwhile. */
const struct tacho_error *tacho_diagnostics_at(struct tacho_diagnostics *diagnostics, size_t index);

bool tacho_diagnostics_has(struct tacho_diagnostics *diagnostics, enum tacho_warning_kind kind);

/** Remove the warnings of one kind. */
void tacho_diagnostics_drop(struct tacho_diagnostics *diagnostics, enum tacho_warning_kind kind);

/** Order by cause, so that the list does not depend on which thread came first. */
void tacho_diagnostics_sort(struct tacho_diagnostics *diagnostics);

#endif
