/* A description of what all terminals of xterm's family can do, for systems that have none. */
#ifndef TACHO_CLI_TUI_TERMINFO_H
#define TACHO_CLI_TUI_TERMINFO_H

#include "base/text.h"

#define TUI_TERMINFO_NAME "tacho-xterm"

/** Append it as ncurses takes it in the variable TERMINFO, with 256 colours or with 8. */
void tui_terminfo_add(struct tacho_text *out, bool has_256_colours);

#endif
