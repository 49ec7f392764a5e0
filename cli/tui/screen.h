/* The terminal, through ncursesw: text at a position, keys, and giving it back as it was. */
#ifndef TACHO_CLI_TUI_SCREEN_H
#define TACHO_CLI_TUI_SCREEN_H

#include "base/text.h"

#define TUI_SHADES 4

enum tui_style {
	TUI_PLAIN,
	TUI_DIM,
	TUI_BOLD,
	TUI_HOT,
	TUI_WARM,
	TUI_ACCENT,
	TUI_WARNING,
	TUI_BAR,
	TUI_CHOSEN,
	/* Boxes of a flame graph. Each of the last four kinds has TUI_SHADES styles. */
	TUI_BOX_CHOSEN,
	TUI_BOX_FOUND,
	TUI_BOX_OTHER,
	TUI_BOX_PROGRAM,
	TUI_BOX_LIBRARY = TUI_BOX_PROGRAM + TUI_SHADES,
	TUI_BOX_JIT = TUI_BOX_LIBRARY + TUI_SHADES,
	TUI_BOX_KERNEL = TUI_BOX_JIT + TUI_SHADES,
	TUI_STYLES = TUI_BOX_KERNEL + TUI_SHADES
};

/** Other keys are the bytes that they send. */
enum tui_key {
	TUI_NO_KEY = 256,
	TUI_RESIZED,
	TUI_ENDED, /* by a signal, or the terminal has gone */
	TUI_UP,
	TUI_DOWN,
	TUI_LEFT,
	TUI_RIGHT,
	TUI_PAGE_UP,
	TUI_PAGE_DOWN,
	TUI_HOME,
	TUI_END,
	TUI_ENTER,
	TUI_ESCAPE,
	TUI_BACKSPACE,
	TUI_BACK_TAB,
	TUI_F1,
};

/** All zeros is closed. */
struct tui_screen {
	int width, height;
	int x, y; /* where text goes next; x may be left of the edge */
	bool unicode;
	int signal; /* that ended it, or 0 */
	struct tui_terminal *terminal;
};

/** Whether standard output is a terminal that can be drawn on, with a keyboard to read. */
bool tui_screen_is_there(void);

/** Takes over the signals that end a program: every other thread must have them blocked. */
TACHO_MUST_CHECK struct tacho_error *tui_screen_init(struct tui_screen *screen);
void tui_screen_fini(struct tui_screen *screen);

/** The next key. Gives TUI_NO_KEY once `fd` is readable, or after the time; -1 is none for each. */
int tui_screen_key(struct tui_screen *screen, int fd, int timeout_ms);

void tui_screen_clear(struct tui_screen *screen);

/** Show what was drawn, with or without a cursor where text would go next. */
void tui_screen_show(struct tui_screen *screen, bool cursor);

static inline void tui_move(struct tui_screen *screen, int y, int x)
{
	screen->y = y;
	screen->x = x;
}

/** Text that is fit for a terminal. If it would reach column `end`, it is truncated with a mark. */
void tui_put_until(struct tui_screen *screen, enum tui_style style, const char *text, int end);

static inline void tui_put(struct tui_screen *screen, enum tui_style style, const char *text)
{
	tui_put_until(screen, style, text, screen->width);
}

/** Repeat a character that is one cell wide, up to column `end`. */
void tui_fill(struct tui_screen *screen, enum tui_style style, const char *character, int end);

static inline const char *tui_glyph(const struct tui_screen *screen, const char *unicode,
				    const char *ascii)
{
	return screen->unicode ? unicode : ascii;
}

static inline int tui_width(const char *text)
{
	return (int)tacho_text_width(text, strlen(text));
}

/** A cursor in a list, of which a window shows a part. */
struct tui_scroll {
	size_t cursor, top;
};

/** Handle a key that moves the cursor; false if it is not one. */
bool tui_scroll_key(struct tui_scroll *scroll, int key, size_t count, int rows);

/** Bring the cursor into the list, and the window to the cursor. */
void tui_scroll_settle(struct tui_scroll *scroll, size_t count, int rows);

#endif
