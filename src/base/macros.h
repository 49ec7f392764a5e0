/* Language helpers: counts, comparisons and scope cleanup. */
#ifndef TACHO_BASE_MACROS_H
#define TACHO_BASE_MACROS_H

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define TACHO_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define TACHO_MIN(a, b) ((a) < (b) ? (a) : (b))
#define TACHO_MAX(a, b) ((a) > (b) ? (a) : (b))
/** -1, 0 or 1, right over the whole range of any integer type. */
#define TACHO_CMP(a, b) (((a) > (b)) - ((a) < (b)))
/** Round up to a power of two. */
#define TACHO_ALIGN(n, to) (((n) + ((to)-1)) / (to) * (to))

#define TACHO_LIKELY(x) __builtin_expect(!!(x), 1)
#define TACHO_UNLIKELY(x) __builtin_expect(!!(x), 0)
#define TACHO_PRINTF(string, first) __attribute__((format(printf, string, first)))
#define TACHO_HOT_INLINE __attribute__((always_inline)) inline

/** A `struct type *` that is destroyed at the end of its scope. */
#define TACHO_SCOPED(type) __attribute__((cleanup(type##_drop), unused)) struct type *
/** Let TACHO_SCOPED(type) work, given a destructor that accepts NULL. */
#define TACHO_DEFINE_SCOPED(type, destroy)                                                         \
	static inline void type##_drop(struct type **scoped)                                       \
	{                                                                                          \
		destroy(*scoped);                                                                  \
	}
/** A struct held by value that gets `type_fini` at the end of its scope. */
#define TACHO_LOCAL(type) __attribute__((cleanup(type##_fini))) struct type
/** Take a pointer out of a scoped variable, leaving NULL. */
#define TACHO_STEAL(pointer)                                                                       \
	__extension__({                                                                            \
		__typeof__(pointer) stolen_ = (pointer);                                           \
		(pointer) = NULL;                                                                  \
		stolen_;                                                                           \
	})

static inline void tacho_autofree(void *pointer)
{
	free(*(void **)pointer);
}
#define TACHO_AUTOFREE __attribute__((cleanup(tacho_autofree)))

static inline void tacho_autoclose(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}
#define TACHO_AUTOCLOSE __attribute__((cleanup(tacho_autoclose)))

static inline bool tacho_starts_with(const char *string, const char *prefix)
{
	return strncmp(string, prefix, strlen(prefix)) == 0;
}

static inline bool tacho_ends_with(const char *string, const char *suffix)
{
	size_t length = strlen(string), tail = strlen(suffix);

	return length >= tail && memcmp(string + length - tail, suffix, tail) == 0;
}

static inline uint64_t tacho_common_divisor(uint64_t a, uint64_t b)
{
	return b ? tacho_common_divisor(b, a % b) : a;
}

#endif
