/* This machine's system calls that can wait, and reading the one in which a thread is blocked. */
#ifndef TACHO_CAPTURE_SIGNATURES_H
#define TACHO_CAPTURE_SIGNATURES_H

#include "capture/wait_call.h"
#include "kernel/proc.h"

/** `out` has TACHO_CALL_NUMBERS, by number. */
void tacho_call_signatures(struct tacho_call_signature *out);

/** The thread must still be blocked afterwards, or the result may be of another call. */
void tacho_wait_call_read(const struct tacho_call_signature *signatures, pid_t pid, pid_t tid,
			  const struct tacho_blocked_call *blocked, struct tacho_wait_call *out,
			  struct tacho_open_file *out_file, struct tacho_open_file *out_second);

#endif
