/* Spelling a system call's arguments and result, as perf trace does. */
#ifndef TACHO_FORMAT_SYSCALL_TEXT_H
#define TACHO_FORMAT_SYSCALL_TEXT_H

#include "base/text.h"
#include "format/syscall_arguments.h"

#define TACHO_MAX_ERRNO 4095

/**
 * Append such as `dfd: CWD, filename: "x"`, escaped. Most arguments are left out if they are 0.
 *
 * `paths` has the path of each argument that is one, or is a descriptor; NULL where it is unknown.
 */
void tacho_syscall_add_arguments(struct tacho_text *out,
				 const struct tacho_syscall_arguments *arguments,
				 const uint64_t *values, const char *const *paths);

/** The errno that a result stands for, or 0. */
static inline int tacho_syscall_errno(int64_t result)
{
	return result < 0 && result >= -TACHO_MAX_ERRNO ? (int)-result : 0;
}

/** Whether it says that a signal came first. */
bool tacho_syscall_was_interrupted(int64_t result);

/** Append such as "ENOENT", or else the number. */
void tacho_syscall_add_errno(struct tacho_text *out, int errnum);

/** Append such as "3" or "-1 ENOENT (No such file or directory)". */
void tacho_syscall_add_result(struct tacho_text *out,
			      const struct tacho_syscall_arguments *arguments, int64_t result);

#endif
