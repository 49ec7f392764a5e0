/* The terminal browser: a profile as a table with callers and callees, a flame graph, and code. */
#ifndef TACHO_CLI_TUI_BROWSER_H
#define TACHO_CLI_TUI_BROWSER_H

#include "tui/options.h"

/** Whether it can be opened here. */
bool tui_is_possible(void);

/** Have the profile keep what the browser needs to zoom and to annotate. */
void tui_add_needs(struct tacho_layout_opts *opts);

struct tui_browser;

/** All that the options point to must outlive it. Other threads must have signals blocked. */
TACHO_MUST_CHECK struct tacho_error *tui_browser_open(const struct tui_browser_opts *opts,
						      struct tui_browser **out);
/** Gives the terminal back. */
void tui_browser_close(struct tui_browser *browser);
TACHO_DEFINE_SCOPED(tui_browser, tui_browser_close)

/** Draw, and handle the keys that come before `fd` is readable or the time is up; -1 is none. */
TACHO_MUST_CHECK struct tacho_error *tui_browser_serve(struct tui_browser *browser, int fd,
						       int timeout_ms);

/** Whether the user, or else `*out_signal`, has ended it. */
bool tui_browser_has_ended(const struct tui_browser *browser, int *out_signal);

/** Call after the profile has changed, before any other function. */
TACHO_MUST_CHECK struct tacho_error *tui_browser_reload(struct tui_browser *browser);

/** Open it, serve until it ends, and close it. A signal that ends it ends the process. */
TACHO_MUST_CHECK struct tacho_error *tui_browse(const struct tui_browser_opts *opts);

#endif
