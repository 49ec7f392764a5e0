/* record --push. */
#ifndef TACHO_CLI_RECORD_PUSHING_H
#define TACHO_CLI_RECORD_PUSHING_H

#include "session/push/push.h"

/** Record and push, with OpenTelemetry's variables, and sum it up. `opts` needs no sender. */
TACHO_MUST_CHECK struct tacho_error *cli_push(const char *url, bool quiet,
					      struct tacho_push_opts opts,
					      struct tacho_recorder_outcome *out);

#endif
