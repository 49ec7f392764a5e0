/* The insides of the browser, for the files that make it up. */
#ifndef TACHO_CLI_TUI_STATE_H
#define TACHO_CLI_TUI_STATE_H

#include "report/call_graph.h"
#include "report/zoom.h"
#include "tui/options.h"
#include "tui/screen.h"

/* The title is the first line and the status the last. Views start with a line of headings. */
#define TUI_HEADINGS_Y 1
#define TUI_BODY_Y 2

struct tui_browser;

struct tui_binding {
	const char *keys, *help;
	const char *hint; /* for the status line, as "KEY WORD"; NULL: none */
};

/** What is under the cursor. */
struct tui_subject {
	uint32_t frame;			 /* TACHO_NO_ID if no one image is */
	bool is_function;		 /* the frame stands for a function, not just its image */
	const struct tacho_entry *entry; /* one of the row's; may be NULL */
};

struct tui_view {
	const char *name;
	const struct tui_binding *bindings; /* ends with { 0 } */
	/** Make what it shows from the report; its memory of an earlier one is stale. */
	struct tacho_error *(*load)(struct tui_browser *browser);
	struct tacho_error *(*draw)(struct tui_browser *browser);
	/** Gets the keys that the browser has no use for. */
	struct tacho_error *(*key)(struct tui_browser *browser, int key);
	/** The search has changed. */
	struct tacho_error *(*search)(struct tui_browser *browser);
	/** NULL if the keys that zoom and sort do not work in it. */
	struct tui_subject (*subject)(const struct tui_browser *browser);
	void (*free)(struct tui_browser *browser);
};

extern const struct tui_view tui_table_view, tui_flame_view, tui_code_view;

struct tui_item {
	const char *label, *text;
	int64_t value;
};

typedef struct tacho_error *tui_choice(struct tui_browser *browser, const struct tui_item *item);

/** A box over the view: a menu, or text to read. All zeros is none. */
struct tui_popup {
	const char *title;
	TACHO_VEC(struct tui_item) items;
	tui_choice *choose; /* NULL for text */
	struct tui_scroll scroll;
	struct tacho_arena arena;
	bool failed;
};

/** A line being typed. */
struct tui_prompt {
	const char *label; /* NULL: none is */
	struct tacho_error *(*take)(struct tui_browser *browser, const char *text);
	bool as_typed; /* it is taken after each key, and emptied by Escape */
	struct tacho_text text;
};

struct tui_browser {
	struct tui_browser_opts opts;
	struct tui_screen screen;
	const struct tacho_profile *profile;
	struct tacho_layout_opts asked;
	struct tacho_text sort;
	struct tacho_layout *layout, *own_layout;
	struct tacho_report *report;
	const struct tacho_report_table *table; /* NULL if there are no samples */
	uint32_t event;
	struct tacho_zoom_state zoom;

	const struct tui_view *view;
	struct tui_table *rows;
	struct tui_flame *flame;
	struct tui_code *code;

	struct tui_popup popup;
	struct tui_prompt prompt;
	struct tacho_text search, message, scratch;
	struct tacho_diagnostics diagnostics; /* its own, beside the profile's */
	bool stale, ended;
};

/* browser.c */

TACHO_MUST_CHECK struct tacho_error *tui_show(struct tui_browser *browser,
					      const struct tui_view *view);

/** Handle a key, as if no popup or prompt were open. */
TACHO_MUST_CHECK struct tacho_error *tui_press(struct tui_browser *browser, int key);

/** Lay the report out anew. If that fails, all stays as it was. */
TACHO_MUST_CHECK struct tacho_error *tui_lay_out(struct tui_browser *browser,
						 const struct tacho_layout_opts *asked);

/** Take the template arguments out of a function's name, unless full names were asked for. */
void tui_shorten(const struct tui_browser *browser, struct tacho_text *text);

/** The keys that work in every view, or in those with a subject, or in a live one. */
extern const struct tui_binding tui_common_bindings[], tui_report_bindings[], tui_live_bindings[];

/** An error from a key is only shown, on the status line. */
#define tui_refuse(...) tacho_error_new(TACHO_ERR_INVALID, NULL, __VA_ARGS__)

static inline int tui_body_rows(const struct tui_browser *browser)
{
	return browser->screen.height - TUI_BODY_Y - 1;
}

/** The browser's scratch text, emptied. */
static inline struct tacho_text *tui_scratch(struct tui_browser *browser)
{
	browser->scratch.length = 0;
	return &browser->scratch;
}

static inline bool tui_is_found(const struct tui_browser *browser, const char *text)
{
	return browser->search.length && strcasestr(text, browser->search.bytes);
}

static inline enum tui_style tui_style_of(enum tacho_colour colour)
{
	return colour == TACHO_RED ? TUI_HOT : colour == TACHO_GREEN ? TUI_WARM : TUI_PLAIN;
}

/** The frame that a node stands for; TACHO_NO_ID for a root or a mark. */
static inline uint32_t tui_node_frame(const struct tui_browser *browser,
				      const struct tacho_call_node *node)
{
	return node->frame < browser->profile->frames.count ? node->frame : TACHO_NO_ID;
}

/* lines.c */

/** A hash of a node's label and function, by which to find it among its siblings in a later
 * profile. */
uint64_t tui_node_hash(struct tui_browser *browser, const struct tacho_call_node *node);

/* bars.c */

void tui_draw_title(struct tui_browser *browser);
void tui_draw_status(struct tui_browser *browser);

/** Append an amount of the event that is shown: a time, or a count. */
void tui_add_amount(const struct tui_browser *browser, uint64_t period, struct tacho_text *out);

/* zoom.c */

/** Whether an entry is of the event that is shown, and passes the zoom and the report's filters. */
bool tui_is_shown(const struct tui_browser *browser, const struct tacho_entry *entry);

/* Each undoes its own zoom, if there is one. */
TACHO_MUST_CHECK struct tacho_error *tui_zoom_task(struct tui_browser *browser);
TACHO_MUST_CHECK struct tacho_error *tui_zoom_image(struct tui_browser *browser, bool kernel);

TACHO_MUST_CHECK struct tacho_error *tui_choose_thread(struct tui_browser *browser);

/** Undo the search, or else the last zoom. */
TACHO_MUST_CHECK struct tacho_error *tui_zoom_out(struct tui_browser *browser);

/* popup.c */

void tui_popup_fini(struct tui_popup *popup);

/** Start an empty one; `title` must last. */
void tui_popup_open(struct tui_browser *browser, const char *title, tui_choice *choose);

/** Both strings are copied, and must be fit for a terminal. */
void tui_popup_add(struct tui_browser *browser, const char *label, const char *text, int64_t value);
TACHO_MUST_CHECK struct tacho_error *tui_popup_key(struct tui_browser *browser, int key);
TACHO_MUST_CHECK struct tacho_error *tui_popup_draw(struct tui_browser *browser);

void tui_prompt_open(struct tui_browser *browser, struct tui_prompt prompt);
TACHO_MUST_CHECK struct tacho_error *tui_prompt_key(struct tui_browser *browser, int key);

/* menus.c */

void tui_open_help(struct tui_browser *browser);
void tui_open_warnings(struct tui_browser *browser);
void tui_refresh_warnings(struct tui_browser *browser); /* if they are open */
void tui_open_header(struct tui_browser *browser);
void tui_open_sort(struct tui_browser *browser);
void tui_open_actions(struct tui_browser *browser);
void tui_ask_limit(struct tui_browser *browser);

/* code.c */

/** Show the function that a frame is in; from there, going back leads to the present view. */
TACHO_MUST_CHECK struct tacho_error *tui_annotate(struct tui_browser *browser, uint32_t frame);

/** The same for the function that the options start at. There q quits. */
TACHO_MUST_CHECK struct tacho_error *tui_annotate_start(struct tui_browser *browser);
bool tui_is_at_start(const struct tui_browser *browser);

#endif
