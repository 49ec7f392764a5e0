/* run --compare: two commands, recorded in turns. */
#ifndef TACHO_CLI_RUN_COMPARE_H
#define TACHO_CLI_RUN_COMPARE_H

#include "compare/gate.h"
#include "profile/profile.h"
#include "record_options.h"

/** All zeros is the default. */
struct run_compare_settings {
	bool wanted;
	unsigned runs; /* of each command; 0: to suit the noise */
	struct cli_gate_settings gate;

	/* From run's own options. */
	struct tacho_stack_filter_spec stack_filter;
	bool native, quiet, json;
	bool wants_page; /* --html or --source-dir */
};

/** A group over a struct run_compare_settings; `gate` has one of its own. */
extern const struct cli_option run_compare_options[];

/** Whether any of those options was given. */
static inline bool run_compare_is_meant(const struct run_compare_settings *settings)
{
	return settings->wanted || settings->runs || settings->gate.gate.is_set ||
	       settings->gate.markdown;
}

/** `argv` is the subcommand's. Returns the exit status. */
int run_compare(const struct run_compare_settings *settings, struct cli_record_settings *record,
		struct cli_operands operands, char **argv);

#endif
