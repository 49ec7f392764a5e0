/* Why images have no symbols. Those with the same failure share one warning, which lists a few. */
#ifndef TACHO_BINARY_SYMBOL_FAILURES_H
#define TACHO_BINARY_SYMBOL_FAILURES_H

#include "base/intern.h"
#include "binary/image.h"

enum tacho_symbol_failure {
	TACHO_FAILURE_NONE,
	TACHO_FAILURE_MISSING,
	TACHO_FAILURE_DENIED,
	TACHO_FAILURE_CHANGED,
	TACHO_FAILURE_TOUCHED,
	TACHO_FAILURE_UNPROVEN,
	TACHO_FAILURE_DAMAGED,
	TACHO_FAILURE_OVERWRITTEN,
	TACHO_FAILURE_NO_JIT_SYMBOLS,
	TACHO_FAILURE_STALE_JIT_FILE,
	TACHO_FAILURE_UNSAFE_JIT_FILE,
	TACHO_FAILURE_OTHER_OWNER,
	TACHO_FAILURE_OTHER_KERNEL,
	TACHO_FAILURE_HIDDEN_KERNEL,
	TACHO_FAILURE_COUNT
};

#define TACHO_FAILURES_NAMED 3

/** All zeros is none. */
struct tacho_symbol_failures {
	pthread_mutex_t lock;
	struct tacho_failed_paths {
		struct tacho_strings paths;
		const char *first[TACHO_FAILURES_NAMED]; /* in sorted order */
	} kinds[TACHO_FAILURE_COUNT];
};

void tacho_symbol_failures_fini(struct tacho_symbol_failures *failures);

/** The failure behind a failure to open a file. Takes err. */
enum tacho_symbol_failure tacho_symbol_failure_of(struct tacho_error *err);

/** Say that a file of an image has this failure. */
void tacho_image_report_failure(const struct tacho_image *image, enum tacho_symbol_failure failure,
				const char *path);

/** Whether to trust a file of this owner. If not, it warns about `path`. */
bool tacho_image_trusts(const struct tacho_image *image, uid_t owner, const char *path);

/** Leave a warning of its own. Takes err, which may be NULL. */
void tacho_image_warn(const struct tacho_image *image, enum tacho_warning_kind kind,
		      struct tacho_error *err);

#endif
