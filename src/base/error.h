/* Making errors inside the library. */
#ifndef TACHO_BASE_ERROR_H
#define TACHO_BASE_ERROR_H

#include <tacho/warning.h>

#include "base/macros.h"

#define TACHO_NEW_ERROR TACHO_MUST_CHECK __attribute__((returns_nonnull))

TACHO_DEFINE_SCOPED(tacho_error, tacho_error_free)

/** Return from the calling function with the error, if the call gives one. */
#define TACHO_TRY(call)                                                                            \
	do {                                                                                       \
		struct tacho_error *failure_ = (call);                                             \
		if (TACHO_UNLIKELY(failure_))                                                      \
			return failure_;                                                           \
	} while (0)

/* Preallocated. It is named here so that the static analyser knows that it is not NULL. */
extern const struct tacho_error tacho_the_lack_of_memory;

TACHO_NEW_ERROR static inline struct tacho_error *tacho_error_no_memory(void)
{
	return (struct tacho_error *)&tacho_the_lack_of_memory;
}

/** The cause reads "WHAT: strerror(errnum)"; the code follows errnum. */
TACHO_NEW_ERROR TACHO_PRINTF(2, 3) struct tacho_error *tacho_error_os(int errnum, const char *what,
								      ...);

/** Replace the remedy with a formatted one. Takes err and returns it. */
TACHO_NEW_ERROR TACHO_PRINTF(2, 3) struct tacho_error *tacho_error_advise(struct tacho_error *err,
									  const char *remedy, ...);

/** Put "PLACE: " before the cause. Takes err and returns it. */
TACHO_NEW_ERROR TACHO_PRINTF(2, 3) struct tacho_error *tacho_error_within(struct tacho_error *err,
									  const char *place, ...);

/** The first of two errors that is not NULL. Takes both. */
TACHO_MUST_CHECK static inline struct tacho_error *tacho_error_prefer(struct tacho_error *first,
								      struct tacho_error *second)
{
	if (first)
		tacho_error_free(second);
	return first ? first : second;
}

/** Make a warning of err, which may be NULL. Takes err and returns it. */
TACHO_MUST_CHECK struct tacho_error *tacho_warning_of(struct tacho_error *err,
						      enum tacho_warning_kind kind,
						      const char *subject, double share);

/** The error code that goes with a kind of warning. */
enum tacho_error_code tacho_warning_code(enum tacho_warning_kind kind);

/** The errno behind an error from tacho_error_os, else 0. */
int tacho_error_errno(const struct tacho_error *err);

/**
 * Copy a caller's size-versioned struct, whose first member is its size_t size, into ours.
 *
 * NULL gives all zeros. Fails if a newer caller set something that this version lacks.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_import_struct(const void *given, const char *name,
							 void *out, size_t out_size);

#endif
