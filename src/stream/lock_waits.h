/* Telling a wait to take a lock from the other uses of a futex, such as conditions and barriers. */
#ifndef TACHO_STREAM_LOCK_WAITS_H
#define TACHO_STREAM_LOCK_WAITS_H

#include "format/wait.h"
#include "stream/stream.h"

/** Whether a function of this name takes a lock that only its holder can release. */
bool tacho_function_takes_lock(const char *name);

/** By the innermost functions of its stack, so this loads their symbols. */
bool tacho_wait_takes_lock(const struct tacho_sample *sample, const struct tacho_machine *machine,
			   const struct tacho_wait *wait);

#endif
