/*
 * The one spelling of a wait's call, resource and waker. Each function appends unescaped text, and
 * nothing for what is unknown. Call them while the sample is being delivered.
 */
#ifndef TACHO_STREAM_WAIT_NAMES_H
#define TACHO_STREAM_WAIT_NAMES_H

#include "format/wait.h"
#include "machine/view.h"

typedef void tacho_wait_name(const struct tacho_sample *sample, const struct tacho_view *view,
			     const struct tacho_wait *wait, struct tacho_text *out);

/** "fdatasync", or "[page fault]". */
tacho_wait_name tacho_wait_call_name;

/** A path, "pipe:[123]", "child 4242", or for a lock "table_lock", "pool+0x28" or its address. */
tacho_wait_name tacho_wait_resource_name;

/** "4243:writer", "[timer]" or "[interrupt]". */
tacho_wait_name tacho_wait_waker_name;

/** The waker's thread, as it was at the time of the sample. */
void tacho_waker_view(const struct tacho_sample *sample, const struct tacho_view *view,
		      const struct tacho_waker *waker, struct tacho_view *out);

#endif
