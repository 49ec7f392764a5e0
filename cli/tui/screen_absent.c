/* In a build without ncursesw. Commands print text, unless they are told to browse. */
#include "base/dynlib.h"
#include "tui/screen.h"

bool tui_screen_is_there(void)
{
	return false;
}

struct tacho_error *tui_screen_init(struct tui_screen *screen)
{
	(void)screen;
	return tacho_dynlib_absent(TACHO_DYNLIB(NCURSES));
}

void tui_screen_fini(struct tui_screen *screen)
{
	(void)screen;
}

int tui_screen_key(struct tui_screen *screen, int fd, int timeout_ms)
{
	(void)screen, (void)fd, (void)timeout_ms;
	return TUI_ENDED;
}

void tui_screen_clear(struct tui_screen *screen)
{
	(void)screen;
}

void tui_screen_show(struct tui_screen *screen, bool cursor)
{
	(void)screen, (void)cursor;
}

void tui_put_until(struct tui_screen *screen, enum tui_style style, const char *text, int end)
{
	(void)screen, (void)style, (void)text, (void)end;
}

void tui_fill(struct tui_screen *screen, enum tui_style style, const char *character, int end)
{
	(void)screen, (void)style, (void)character, (void)end;
}
