/* The names of system calls, by the numbers that a recording's architecture gives them. */
#ifndef TACHO_FORMAT_SYSCALLS_H
#define TACHO_FORMAT_SYSCALLS_H

#include "base/macros.h"

/** No named call has a number as high as this. */
#define TACHO_SYSCALL_LIMIT 512

struct tacho_syscalls;

/**
 * The calls of an architecture, named as by uname or perf: x86-64, AArch64 or 32-bit x86.
 *
 * NULL for any other, and for a NULL `arch`. The functions below take that for an empty table.
 */
const struct tacho_syscalls *tacho_syscalls_find(const char *arch);

/** The calls of 32-bit programs on the same kernel, or NULL if they are not known. */
const struct tacho_syscalls *tacho_syscalls_compat(const struct tacho_syscalls *syscalls);

/** As <asm/unistd.h> has it, without __NR_; NULL for an unknown number. */
const char *tacho_syscall_name(const struct tacho_syscalls *syscalls, int64_t number);

/** -1 for an unknown name. */
int tacho_syscall_number(const struct tacho_syscalls *syscalls, const char *name);

#endif
