/* The signals that end a measurement, as a descriptor to poll. */
#ifndef TACHO_KERNEL_SIGNALS_H
#define TACHO_KERNEL_SIGNALS_H

#include "kernel/child.h"

/**
 * Block SIGINT, SIGTERM, SIGCHLD and, unless it is ignored, SIGHUP, for good.
 *
 * The descriptor, which the caller closes, is readable while one is pending. Call this before
 * starting any thread or child.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_signals_open(int *out_fd);

/** Take the pending signals. Returns one that asks us to stop, or 0 if there was only SIGCHLD. */
int tacho_signals_take(int fd);

/** As tacho_signals_take, and send each to the child, unless the terminal has done so already. */
int tacho_signals_pass_on(int fd, const struct tacho_child *child);

#endif
