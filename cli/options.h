/* Subcommands and their options, as tables that feed both parsing and help. */
#ifndef TACHO_CLI_OPTIONS_H
#define TACHO_CLI_OPTIONS_H

#include "base/error.h"
#include "base/text.h"

enum cli_kind {
	CLI_FLAG,     /* bool; --no-NAME clears it, and --NAME clears one that is called no-NAME */
	CLI_COUNTER,  /* unsigned, one more each time */
	CLI_STRING,   /* const char * */
	CLI_UNSIGNED, /* unsigned */
	CLI_U64,      /* uint64_t */
	CLI_DOUBLE,   /* double */
	CLI_CALL,     /* goes to `call` */
	CLI_ABSENT,   /* from perf_only.c: refused by name, with `help` as the remedy */
	CLI_INTERNAL, /* only tunes how perf works inside, so it has nothing to do here */
};

enum cli_value {
	CLI_VALUE_REQUIRED,
	CLI_VALUE_ATTACHED, /* optional: -z, -z3, -z=3, --name or --name=3 */
	CLI_VALUE_NEXT,	    /* as ATTACHED, or the next word unless that starts with a dash */
	CLI_VALUE_INPUTS, /* required; input files after it are more values, as from a shell pattern
			   */
};

struct cli_option {
	char letter;	  /* 0: none */
	const char *name; /* NULL: none */
	enum cli_kind kind;
	size_t offset;	   /* of the member that it sets, in its group's settings */
	const char *value; /* what help calls its value; NULL: it takes none */
	const char *help;
	/** Gets the member at `offset`, and the value or NULL. */
	struct tacho_error *(*call)(void *member, const char *value);
	enum cli_value takes;
};

/** Options that share a struct of settings, so that several commands can use them. */
struct cli_group {
	const char *title;
	const struct cli_option *options; /* ends with { 0 } */
	size_t offset;			  /* of the group's settings, in the command's */
};

struct cli_command {
	const char *name, *summary;
	const char *usage;		/* what follows "tacho NAME" */
	const char *details;		/* paragraphs for --help, or NULL */
	const char *examples;		/* lines for --help */
	const struct cli_group *groups; /* ends with { 0 } */
	bool runs_command;		/* the first operand ends the options */
	/** Add to --help what is not fixed text, such as a list of columns. May be NULL. */
	void (*more_help)(struct tacho_text *out);
	/** argv[0] is the subcommand. Returns the exit status. */
	int (*run)(int argc, char **argv);
	/** Ends with NULL; may be NULL. Their names have two words, such as "sched latency". */
	const struct cli_command *const *subcommands;
};

/** The subcommand whose second word this is, or NULL. */
const struct cli_command *cli_subcommand(const struct cli_command *command, const char *word);

/** The loop's variable is a pointer to each subcommand's pointer. */
#define cli_each_subcommand(each, command)                                                         \
	for (const struct cli_command *const *(each) = (command)->subcommands; (each) && *(each);  \
	     (each)++)

/** The words that are not options; `words` ends with NULL. */
struct cli_operands {
	int count;
	char **words;
};

/**
 * Parse into `settings`, which holds the defaults. A NULL `out` refuses operands.
 *
 * Exits: with 0 after --help, and with CLI_EXIT_USAGE after a mistake.
 */
void cli_parse(const struct cli_command *command, int argc, char **argv, void *settings,
	       struct cli_operands *out);

/** A whole decimal or 0x number, no larger than `most`. */
TACHO_MUST_CHECK struct tacho_error *cli_parse_u64(const char *text, uint64_t most, uint64_t *out);

/** Whether help, manual pages and completion offer it. */
static inline bool cli_option_is_listed(const struct cli_option *option)
{
	return option->kind != CLI_ABSENT && option->kind != CLI_INTERNAL;
}

static inline bool cli_option_needs_value(const struct cli_option *option)
{
	return option->takes == CLI_VALUE_REQUIRED || option->takes == CLI_VALUE_INPUTS;
}

/** Append an option as it is typed, such as "-i, --input FILE". */
void cli_option_form(const struct cli_option *option, struct tacho_text *out);

void cli_help(const struct cli_command *command, struct tacho_text *out);

/** Append a manual page in roff; NULL gives that of tacho itself. */
void cli_manual(const struct cli_command *command, struct tacho_text *out);

#endif
