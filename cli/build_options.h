/* What is built in, under the names that perf gives its own features. */
#ifndef TACHO_CLI_BUILD_OPTIONS_H
#define TACHO_CLI_BUILD_OPTIONS_H

#include "base/error.h"
#include "base/text.h"

struct cli_build_option {
	const char *name, *macro;
	bool on;
};

/** NULL past the last. */
const struct cli_build_option *cli_build_option_at(size_t index);

/** By its name or its macro, in any case. */
TACHO_MUST_CHECK struct tacho_error *cli_build_option_find(const char *name,
							   const struct cli_build_option **out);

/** Append its line, which other tools parse. */
void cli_build_option_print(const struct cli_build_option *option, struct tacho_text *out);

#endif
