/* --fail-above and --markdown, and the gate's verdict. */
#ifndef TACHO_CLI_COMPARE_GATE_H
#define TACHO_CLI_COMPARE_GATE_H

#include "compare/changes.h"
#include "options.h"

#define CLI_EXIT_GATE_FAILED 3

/** All zeros is the default. */
struct cli_gate_settings {
	struct tacho_gate gate;
	bool markdown;
};

/** A group over a struct cli_gate_settings. */
extern const struct cli_option cli_gate_options[];

/** The worst of the gated totals; of equals, that which rose most. NULL if there is no gate. */
const struct cli_change *cli_gate_decisive(const struct cli_changes *changes);

/** "passed", "inconclusive" or "failed". */
const char *cli_gate_word(struct tacho_gate gate, struct tacho_change change);

/** Append what follows the decisive total's name in the verdict, as a sentence without its end. */
void cli_gate_reason(const struct cli_changes *changes, const char *plus_minus,
		     struct tacho_text *out);

/** Show any verdict on standard error, as a line of text or of JSON. */
void cli_gate_show(const struct cli_changes *changes, bool json);

/** CLI_EXIT_GATE_FAILED or 0. */
int cli_gate_status(const struct cli_changes *changes);

#endif
