/* Turning a stream's records into lines. */
#ifndef TACHO_CLI_SCRIPT_RUN_H
#define TACHO_CLI_SCRIPT_RUN_H

#include "script/script.h"

/** Print a whole stream to standard output. */
TACHO_MUST_CHECK struct tacho_error *script_run(const struct script_options *options,
						struct tacho_stream *stream);

#endif
