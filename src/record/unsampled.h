/*
 * Leaving out the processes that come and go without a sample. At a low rate those are most of a
 * busy machine's records, and a reader that only makes profiles has no use for them.
 */
#ifndef TACHO_RECORD_UNSAMPLED_H
#define TACHO_RECORD_UNSAMPLED_H

#include "base/text.h"
#include "format/recording.h"

/**
 * Append the records, which are in time order, but for the forks, names, mappings and exits of such
 * processes. Without memory it appends them all.
 */
void tacho_copy_without_unsampled(const struct tacho_recording *recording,
				  const struct tacho_text *records, struct tacho_text *out);

#endif
