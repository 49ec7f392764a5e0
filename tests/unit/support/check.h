/* cmocka, and assertions about tacho's errors. */
#ifndef TACHO_TESTS_CHECK_H
#define TACHO_TESTS_CHECK_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/error.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

/** As assert_true, but the analyser knows that the test ends here. */
#define require(condition)                                                                         \
	do {                                                                                       \
		if (!(condition)) {                                                                \
			fail_msg("not true: %s", #condition);                                      \
			abort();                                                                   \
		}                                                                                  \
	} while (0)

/** The call gives no error. */
#define assert_ok(call)                                                                            \
	do {                                                                                       \
		struct tacho_error *unexpected_ = (call);                                          \
		if (unexpected_) {                                                                 \
			fail_msg("%s", tacho_error_cause(unexpected_));                            \
			abort();                                                                   \
		}                                                                                  \
	} while (0)

/** The call gives an error with this code, whose cause or remedy contains `words`. */
#define assert_fails(call, code, words) check_failure(call, code, words, __FILE__, __LINE__)

void check_failure(struct tacho_error *err, enum tacho_error_code code, const char *words,
		   const char *file, int line);

/** The next number of a repeatable sequence; *seed is its state. */
uint64_t next_random(uint64_t *seed);

#endif
