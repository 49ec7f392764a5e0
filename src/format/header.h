/* Reading the header of perf.data. */
#ifndef TACHO_FORMAT_HEADER_H
#define TACHO_FORMAT_HEADER_H

#include "format/input.h"
#include "format/recording.h"

/** From the first 16 bytes: whether it is perf.data, in which byte order, and in which form. */
TACHO_MUST_CHECK struct tacho_error *tacho_header_identify(struct tacho_recording *recording,
							   struct tacho_bytes start,
							   const char *name);

/**
 * Read the file form's events and features, and set `recording->data` to the records that are
 * there.
 *
 * A file that is cut or unfinished leaves a warning.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_header_read(struct tacho_recording *recording,
						       const struct tacho_input *file,
						       struct tacho_diagnostics *diagnostics);

#endif
