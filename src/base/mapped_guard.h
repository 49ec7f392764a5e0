/*
 * Surviving a file that is truncated or overwritten while it is mapped.
 *
 * Touching the lost part of a mapped file raises SIGBUS, and signals belong to the program, not to
 * a library. So the library copies what it reads, and maps files only in a program that has
 * installed this guard, as the tacho command does. Like a signal handler, it is process-wide.
 */
#ifndef TACHO_BASE_MAPPED_GUARD_H
#define TACHO_BASE_MAPPED_GUARD_H

#include "base/error.h"

/** For good, handle SIGBUS: the lost part of a mapped file reads as zeros. */
void tacho_mapped_guard_install(void);
bool tacho_mapped_guard_is_installed(void);

/** Whether to map a file of this size. A small one is copied, so that no change can affect it. */
bool tacho_mapped_guard_should_map(size_t size);

/** Watch a file for as long as it is mapped. NULL, which is harmless, if it cannot be watched. */
struct tacho_mapped_watch *tacho_mapped_watch_new(int fd);
void tacho_mapped_watch_free(struct tacho_mapped_watch *watch);

/** Fails if a watched file changed while it was mapped, so that what was read may be wrong. */
TACHO_MUST_CHECK struct tacho_error *tacho_mapped_guard_check(void);

#endif
