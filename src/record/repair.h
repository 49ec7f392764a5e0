/* Making a whole perf.data file out of one that is unfinished, cut, or in another form. */
#ifndef TACHO_RECORD_REPAIR_H
#define TACHO_RECORD_REPAIR_H

#include "base/diagnostics.h"
#include "format/input_files.h"

struct tacho_repair_opts {
	const char *input;  /* "-" is standard input */
	const char *output; /* NULL: replace the input, which is kept as INPUT.unrepaired */
	bool force;	    /* trust an input that belongs to another user */
};

struct tacho_repair_result {
	bool untouched; /* it was whole, and was to be replaced */
	uint64_t samples, bytes;
};

/** Copy all whole records, uncompressed. A failure leaves every file as it was. */
TACHO_MUST_CHECK struct tacho_error *tacho_repair(const struct tacho_repair_opts *opts,
						  struct tacho_diagnostics *diagnostics,
						  struct tacho_repair_result *out);

#endif
