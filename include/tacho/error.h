/* Errors. A function that can fail returns NULL, or an error that the caller frees. */
#ifndef TACHO_ERROR_H
#define TACHO_ERROR_H

#define TACHO_API __attribute__((visibility("default")))
#define TACHO_MUST_CHECK __attribute__((warn_unused_result))

#ifdef __cplusplus
extern "C" {
#endif

/** Later versions may add codes. */
enum tacho_error_code {
	TACHO_ERR_NO_MEMORY = 1,
	TACHO_ERR_OS,	       /* a system call failed in a way that no other code covers */
	TACHO_ERR_NOT_FOUND,   /* no such file, event, process or name */
	TACHO_ERR_DENIED,      /* not permitted */
	TACHO_ERR_INVALID,     /* a bad argument, string or option */
	TACHO_ERR_FORMAT,      /* a foreign or damaged file */
	TACHO_ERR_UNSUPPORTED, /* valid, but not on this machine or in this version */
	TACHO_ERR_LIMIT,       /* past a stated limit of size or nesting */
	TACHO_ERR_STOPPED,     /* for callbacks that want to stop early */
};

struct tacho_error;

/**
 * Make an error whose cause is formatted as by printf. The remedy may be NULL.
 *
 * Never returns NULL: without memory, the result is the out-of-memory error.
 */
TACHO_API TACHO_MUST_CHECK
	__attribute__((format(printf, 3, 4), returns_nonnull)) struct tacho_error *
	tacho_error_new(enum tacho_error_code code, const char *remedy, const char *cause, ...);

/** Accepts NULL. */
TACHO_API void tacho_error_free(struct tacho_error *err);

TACHO_API enum tacho_error_code tacho_error_code(const struct tacho_error *err);

/** What happened. It may quote names from a recording, so escape it for where it goes. */
TACHO_API const char *tacho_error_cause(const struct tacho_error *err);

/** What to do about it, or NULL. */
TACHO_API const char *tacho_error_remedy(const struct tacho_error *err);

#ifdef __cplusplus
}
#endif

#endif
