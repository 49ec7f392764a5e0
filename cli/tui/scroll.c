/* A cursor in a list, and the window that follows it. */
#include "tui/screen.h"

#define SCROLL_MARGIN 3

bool tui_scroll_key(struct tui_scroll *scroll, int key, size_t count, int rows)
{
	const size_t step = key == TUI_UP || key == TUI_DOWN ? 1 : (size_t)TACHO_MAX(rows - 1, 1);

	if (key == TUI_UP || key == TUI_PAGE_UP)
		scroll->cursor -= TACHO_MIN(step, scroll->cursor);
	else if (key == TUI_DOWN || key == TUI_PAGE_DOWN || key == ' ')
		scroll->cursor += step;
	else if (key == TUI_HOME || key == TUI_END)
		scroll->cursor = key == TUI_HOME ? 0 : count;
	else
		return false;
	if (key == TUI_PAGE_UP)
		scroll->top -= TACHO_MIN(step, scroll->top);
	else if (step > 1)
		scroll->top += step;
	tui_scroll_settle(scroll, count, rows);
	return true;
}

void tui_scroll_settle(struct tui_scroll *scroll, size_t count, int rows)
{
	const size_t shown = (size_t)TACHO_MAX(rows, 1);
	const size_t margin = TACHO_MIN((shown - 1) / 2, SCROLL_MARGIN);

	scroll->cursor = TACHO_MIN(scroll->cursor, count ? count - 1 : 0);
	if (scroll->cursor + margin >= scroll->top + shown)
		scroll->top = scroll->cursor + margin + 1 - shown;
	scroll->top = TACHO_MIN(scroll->top, scroll->cursor - TACHO_MIN(margin, scroll->cursor));
	scroll->top = TACHO_MIN(scroll->top, count - TACHO_MIN(shown, count));
}
