/* Which system calls to trace: a list of names and wildcards, or after "!", those to leave out. */
#ifndef TACHO_ANALYSIS_SPANS_CALL_SELECTION_H
#define TACHO_ANALYSIS_SPANS_CALL_SELECTION_H

#include "base/text.h"
#include "format/syscalls.h"

/** All zeros selects every call. */
struct tacho_call_selection {
	struct tacho_text patterns; /* a NUL after each */
	bool negated;
};

void tacho_call_selection_fini(struct tacho_call_selection *selection);

TACHO_MUST_CHECK struct tacho_error *tacho_call_selection_add(
	struct tacho_call_selection *selection, const char *list);

/** Fails if a pattern matches no call of this architecture, even of its 32-bit programs. */
TACHO_MUST_CHECK struct tacho_error *tacho_call_selection_check(
	const struct tacho_call_selection *selection, const struct tacho_syscalls *syscalls);

/** `name` is NULL for a call that has none. */
bool tacho_call_selection_has(const struct tacho_call_selection *selection,
			      const struct tacho_syscalls *syscalls, const char *name);

#endif
