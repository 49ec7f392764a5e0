/* The options, and the reading, that the commands which build a profile share. */
#ifndef TACHO_CLI_PROFILE_OPTIONS_H
#define TACHO_CLI_PROFILE_OPTIONS_H

#include "input.h"
#include "profile/profile.h"

/** --max-stack, -U, --wall, --critical-path and the like, for a struct tacho_profile_opts. */
extern const struct cli_option cli_profile_options[];

TACHO_MUST_CHECK struct tacho_error *cli_set_own_code(void *member, const char *value);

#define CLI_IN_STACK_FILTER(at, member) ((at) + offsetof(struct tacho_stack_filter_spec, member))

/** An option's call, for a const char *. */
TACHO_MUST_CHECK struct tacho_error *cli_set_frame_pattern(void *member, const char *value);

/** --focus and --ignore, for a struct tacho_stack_filter_spec at this offset. */
#define CLI_FOCUS_OPTIONS(at)                                                                      \
	{ 0,                                                                                       \
	  "focus",                                                                                 \
	  CLI_CALL,                                                                                \
	  CLI_IN_STACK_FILTER(at, focus),                                                          \
	  "REGEX",                                                                                 \
	  .help = "only stacks with a frame whose function, source file or image matches",         \
	  .call = cli_set_frame_pattern },                                                         \
	{                                                                                          \
		0, "ignore", CLI_CALL, CLI_IN_STACK_FILTER(at, ignore), "REGEX",                   \
			.help = "leave out the stacks that have a frame that matches",             \
			.call = cli_set_frame_pattern                                              \
	}

/** Likewise those, --hide and --own-code. */
#define CLI_STACK_FILTER_OPTIONS(at)                                                                              \
	{ 0,                                                                                                      \
	  "own-code",                                                                                             \
	  CLI_CALL,                                                                                               \
	  (at),                                                                                                   \
	  "PATTERN",                                                                                              \
	  "charge libraries, runtimes and the kernel to your code that called them; PATTERN says which is yours", \
	  cli_set_own_code,                                                                                       \
	  CLI_VALUE_ATTACHED },                                                                                   \
		CLI_FOCUS_OPTIONS(at),                                                                            \
	{                                                                                                         \
		0, "hide", CLI_CALL, CLI_IN_STACK_FILTER(at, hide), "REGEX",                                      \
			.help = "take the frames that match out of stacks, and charge their callers",             \
			.call = cli_set_frame_pattern                                                             \
	}

/** The value of --source-dir, into a struct tacho_source_paths. */
TACHO_MUST_CHECK struct tacho_error *cli_add_source_directory(void *member, const char *value);

/** After the last input: add its diagnostics, to be shown later. Fails if it has no samples. */
TACHO_MUST_CHECK struct tacho_error *cli_profile_finish(struct tacho_profile *profile,
							struct cli_input *input);

/** A profile of all the inputs, finished. */
TACHO_MUST_CHECK struct tacho_error *cli_profile_read(struct cli_input *input,
						      const struct tacho_profile_opts *opts,
						      struct tacho_profile **out);

/** Makes a profile once its first input is open. `recording` is NULL for folded text. */
struct cli_profile_maker {
	struct tacho_error *(*make)(void *context, const struct tacho_recording *recording,
				    struct tacho_profile **out);
	void *context;
	bool reads_twice; /* so a pipe is first copied to a temporary file */
};

/** As cli_profile_read, for options that depend on the first input. */
TACHO_MUST_CHECK struct tacho_error *cli_profile_make(struct cli_input *input,
						      const struct cli_profile_maker *maker,
						      struct tacho_profile **out);

#endif
