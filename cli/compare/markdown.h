/* A comparison as GitHub's and GitLab's Markdown. */
#ifndef TACHO_CLI_COMPARE_MARKDOWN_H
#define TACHO_CLI_COMPARE_MARKDOWN_H

#include "compare/changes.h"

/** Append any verdict, a table of the totals, and one of the parts that changed most. */
void cli_changes_markdown(const struct cli_changes *changes, struct tacho_text *out);

#endif
