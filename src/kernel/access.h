/* What this machine lets this user measure, and for each obstacle, the cause and the remedy. */
#ifndef TACHO_KERNEL_ACCESS_H
#define TACHO_KERNEL_ACCESS_H

#include <sys/types.h>

#include "base/error.h"

/** The highest kernel.perf_event_paranoid at which any user may measure each thing. */
enum tacho_paranoia {
	TACHO_PARANOIA_RAW_TRACEPOINTS = -1,
	TACHO_PARANOIA_CPUS = 0,
	TACHO_PARANOIA_KERNEL = 1,
	TACHO_PARANOIA_OWN_PROGRAMS = 2,
};

/** Whether a capability (CAP_*) counts with the kernel: those of a user namespace do not. */
bool tacho_access_capable(int capability);

/** Whether CAP_PERFMON or CAP_SYS_ADMIN lifts the paranoid level. */
bool tacho_access_privileged(void);

/* Each of these gives the obstacle, or NULL if there is none. */

/** A kernel without perf events, or a seccomp filter that keeps the system call from it. */
TACHO_MUST_CHECK struct tacho_error *tacho_access_check_syscall(void);

TACHO_MUST_CHECK struct tacho_error *tacho_access_check_paranoia(enum tacho_paranoia needed);

/** Whether the CPU has hardware counters that the kernel drives. */
TACHO_MUST_CHECK struct tacho_error *tacho_access_check_pmu(void);

/** Whether /proc and /sys are there, as they may not be in a chroot. */
TACHO_MUST_CHECK struct tacho_error *tacho_access_check_mounts(void);

/** Whether /proc/kallsyms shows addresses. */
TACHO_MUST_CHECK struct tacho_error *tacho_access_check_kernel_symbols(void);

/** Whether rings of `bytes` in all fit the limits, supposing that this user has no others. */
TACHO_MUST_CHECK struct tacho_error *tacho_access_check_locked_memory(uint64_t bytes);

/** Why rings of `bytes` in all were refused with EPERM. */
TACHO_NEW_ERROR struct tacho_error *tacho_access_explain_locked_memory(uint64_t bytes);

/** Why reading another process's memory was refused with EPERM. */
TACHO_NEW_ERROR struct tacho_error *tacho_access_explain_memory_denial(void);

#endif
