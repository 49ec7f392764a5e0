/* A user's regular expression: POSIX's extended syntax, and the usual additions of Perl and RE2. */
#ifndef TACHO_BASE_REGEX_H
#define TACHO_BASE_REGEX_H

#include "base/error.h"

struct tacho_regex;

/** *out is NULL for a pattern that is NULL or empty. An error starts with `option`. */
TACHO_MUST_CHECK struct tacho_error *tacho_regex_new(const char *option, const char *pattern,
						     struct tacho_regex **out);
void tacho_regex_free(struct tacho_regex *regex);
TACHO_DEFINE_SCOPED(tacho_regex, tacho_regex_free)

/** Whether it matches anywhere in the text. False if either is NULL. */
bool tacho_regex_matches(const struct tacho_regex *regex, const char *text);

#endif
