/* Why images have no names. Those with the same failure share one warning, which names a few. */
#ifndef TACHO_BINARY_SYMBOL_FAILURES_H
#define TACHO_BINARY_SYMBOL_FAILURES_H

#include "binary/image.h"

enum tacho_symbol_failure {
	TACHO_FAILURE_NONE,
	TACHO_FAILURE_MISSING,
	TACHO_FAILURE_DENIED,
	TACHO_FAILURE_CHANGED,
	TACHO_FAILURE_UNPROVEN,
	TACHO_FAILURE_DAMAGED,
	TACHO_FAILURE_NO_JIT_NAMES,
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
		TACHO_VEC(const char *) paths; /* sorted */
	} kinds[TACHO_FAILURE_COUNT];
};

void tacho_symbol_failures_fini(struct tacho_symbol_failures *failures);

/** The failure behind a failure to open a file. Takes err. */
enum tacho_symbol_failure tacho_symbol_failure_of(struct tacho_error *err);

/** Say that a file of an image has this failure. `path` must last as long as the image. */
void tacho_image_report_failure(const struct tacho_image *image, enum tacho_symbol_failure failure,
				const char *path);

/** Whether to believe a file of this owner. If not, it complains of `path`. */
bool tacho_image_trusts(const struct tacho_image *image, uid_t owner, const char *path);

/** Leave a warning of its own. Takes err, which may be NULL. */
void tacho_image_warn(const struct tacho_image *image, enum tacho_warning_kind kind,
		      struct tacho_error *err);

#endif
