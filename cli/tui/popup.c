/* Boxes and prompts, which take the keys while they are open. The view goes on beneath them. */
#include "tui/state.h"
#include "units.h"

#define MAX_WIDTH 100
#define GAP 2
#define CLEAR_LINE ('U' - '@')

void tui_popup_fini(struct tui_popup *popup)
{
	tacho_vec_fini(&popup->items);
	tacho_arena_fini(&popup->arena);
	*popup = (struct tui_popup){ 0 };
}

void tui_popup_open(struct tui_browser *browser, const char *title, tui_choice *choose)
{
	tui_popup_fini(&browser->popup);
	browser->popup.title = title;
	browser->popup.choose = choose;
}

void tui_popup_add(struct tui_browser *browser, const char *label, const char *text, int64_t value)
{
	struct tui_popup *popup = &browser->popup;
	const struct tui_item item = { tacho_arena_strdup(&popup->arena, label),
				       tacho_arena_strdup(&popup->arena, text), value };

	popup->failed |= !item.label || !item.text || !tacho_vec_push(&popup->items, item);
}

struct tui_popup_box {
	int x, y, width, rows; /* inside the frame */
	int indent;	       /* of the items' text */
	size_t lines;
};

/* A menu has a line for each item; text takes as many as it needs. */
static size_t line_length(const struct tui_popup *popup, const struct tui_popup_box *box,
			  const char *text)
{
	return popup->choose ? strlen(text)
			     : cli_wrap(text, (size_t)TACHO_MAX(box->width - box->indent, 0));
}

static const char *next_line(const char *text, size_t length)
{
	return text + length + strspn(text + length, " ");
}

static struct tui_popup_box measure(const struct tui_browser *browser)
{
	const struct tui_popup *popup = &browser->popup;
	const struct tui_screen *screen = &browser->screen;
	struct tui_popup_box box = { 0 };

	tacho_vec_each(item, &popup->items) {
		box.indent = TACHO_MAX(box.indent, *item->label ? tui_width(item->label) + GAP : 0);
		box.width = TACHO_MAX(box.width, tui_width(item->text));
	}
	box.width = TACHO_MAX(box.width + box.indent, tui_width(popup->title) + GAP);
	box.width = TACHO_MAX(TACHO_MIN(box.width, TACHO_MIN(screen->width - 4, MAX_WIDTH)), 1);
	tacho_vec_each(item, &popup->items) {
		const char *text = item->text;

		do
			box.lines++;
		while (*(text = next_line(text, line_length(popup, &box, text))));
	}
	box.rows = (int)TACHO_MIN(box.lines, (size_t)TACHO_MAX(screen->height - 4, 1));
	box.x = (screen->width - box.width) / 2;
	box.y = TACHO_MAX((screen->height - box.rows) * 2 / 5, 2);
	return box;
}

static void draw_edge(struct tui_screen *screen, const struct tui_popup_box *box, bool top,
		      const char *words)
{
	const int end = box->x + box->width + 1;

	tui_move(screen, top ? box->y - 1 : box->y + box->rows, box->x - 2);
	tui_put(screen, TUI_DIM, tui_glyph(screen, top ? "┌─" : "└─", "+-"));
	if (*words) {
		tui_put(screen, TUI_PLAIN, " ");
		tui_put_until(screen, top ? TUI_BOLD : TUI_DIM, words, end - 1);
		tui_put(screen, TUI_PLAIN, " ");
	}
	tui_fill(screen, TUI_DIM, tui_glyph(screen, "─", "-"), end);
	tui_put(screen, TUI_DIM, tui_glyph(screen, top ? "┐" : "┘", "+"));
}

static void draw_line(struct tui_browser *browser, const struct tui_popup_box *box, size_t line,
		      const char *label, const char *text)
{
	struct tui_screen *screen = &browser->screen;
	const struct tui_popup *popup = &browser->popup;
	const bool chosen = popup->choose && line == popup->scroll.cursor;
	const enum tui_style style = chosen ? TUI_CHOSEN : TUI_PLAIN;
	const int end = box->x + box->width;

	tui_move(screen, box->y + (int)(line - popup->scroll.top), box->x - 2);
	tui_put(screen, TUI_DIM, tui_glyph(screen, "│", "|"));
	tui_put(screen, style, " ");
	tui_put_until(screen, chosen ? style : TUI_ACCENT, label, end);
	tui_fill(screen, style, " ", TACHO_MIN(box->x + box->indent, end));
	tui_put_until(screen, style, text, end);
	tui_fill(screen, style, " ", end + 1);
	tui_put(screen, TUI_DIM, tui_glyph(screen, "│", "|"));
}

/* Text has no cursor of its own: the window itself moves. */
static void scroll_by(struct tui_popup *popup, const struct tui_popup_box *box, int key)
{
	const size_t count = popup->choose ? box->lines : box->lines - (size_t)box->rows + 1;

	tui_scroll_key(&popup->scroll, key, count, box->rows);
	tui_scroll_settle(&popup->scroll, count, box->rows);
	if (!popup->choose)
		popup->scroll.top = popup->scroll.cursor;
}

struct tacho_error *tui_popup_draw(struct tui_browser *browser)
{
	struct tui_popup *popup = &browser->popup;
	const struct tui_popup_box box = measure(browser);
	size_t line = 0;

	if (popup->failed)
		return tacho_error_no_memory();
	scroll_by(popup, &box, TUI_NO_KEY);

	const size_t end = popup->scroll.top + (size_t)box.rows;
	tacho_vec_each(item, &popup->items) {
		const char *text = item->text;

		do {
			const size_t length = line_length(popup, &box, text);
			struct tacho_text *shown = tui_scratch(browser);

			tacho_text_append(shown, text, length);
			if (line >= popup->scroll.top && line < end)
				draw_line(browser, &box, line,
					  text == item->text ? item->label : "",
					  tacho_text_string(shown));
			text = next_line(text, length);
			line++;
		} while (*text);
	}
	draw_edge(&browser->screen, &box, true, popup->title);
	draw_edge(&browser->screen, &box, false, end < box.lines ? "more below" : "");
	return NULL;
}

struct tacho_error *tui_popup_key(struct tui_browser *browser, int key)
{
	const struct tui_popup_box box = measure(browser);
	const struct tui_item *chosen = NULL;

	if (browser->popup.choose && (key == TUI_ENTER || key == TUI_RIGHT) && box.lines)
		chosen = &browser->popup.items.items[browser->popup.scroll.cursor];
	tacho_vec_each(item, &browser->popup.items)
		if (browser->popup.choose && item->label[0] == key && !item->label[1] && key)
			chosen = item;
	if (!chosen && (key >= TUI_NO_KEY ? key != TUI_ENTER && key != TUI_ESCAPE && key != TUI_LEFT
					  : !strchr("qQ?hwi", key))) {
		scroll_by(&browser->popup, &box, key);
		return NULL;
	}

	/* The choice may open another. */
	TACHO_LOCAL(tui_popup) closed = browser->popup;
	browser->popup = (struct tui_popup){ 0 };
	browser->ended |= key == 'Q';
	return chosen ? closed.choose(browser, chosen) : NULL;
}

void tui_prompt_open(struct tui_browser *browser, struct tui_prompt prompt)
{
	prompt.text = browser->prompt.text;
	prompt.text.length = 0;
	browser->prompt = prompt;
}

struct tacho_error *tui_prompt_key(struct tui_browser *browser, int key)
{
	struct tui_prompt *prompt = &browser->prompt;
	struct tacho_text *text = &prompt->text;

	if (key == TUI_ENTER || key == TUI_ESCAPE)
		prompt->label = NULL;
	if (key == TUI_ESCAPE || key == CLEAR_LINE)
		text->length = 0;
	else if (key == TUI_BACKSPACE)
		while (text->length && (text->bytes[--text->length] & 0xc0) == 0x80)
			;
	else if (key >= ' ' && key < TUI_NO_KEY)
		tacho_text_char(text, (char)key);
	TACHO_TRY(tacho_text_check(text));
	return prompt->as_typed || (key == TUI_ENTER && text->length)
		       ? prompt->take(browser, tacho_text_string(text))
		       : NULL;
}
