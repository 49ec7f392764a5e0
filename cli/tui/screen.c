#include "tui/screen.h"

#define NCURSES_NOMACROS
#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <termios.h>

#include "base/dynlib.h"
#include "terminal.h"
#include "tui/terminfo.h"
#include "units.h"

#define ESCAPE 27
#define ESCAPE_WAIT_MS 50
#define REDRAW ('L' - '@')
#define USE_STDIO "use --stdio"

// clang-format off
#define FUNCTIONS(X) \
	X(newterm) X(endwin) X(delscreen) X(stdscr) X(cbreak) X(noecho) X(nonl) X(keypad) X(nodelay) \
	X(set_escdelay) X(typeahead) X(curs_set) X(tigetnum) X(start_color) X(use_default_colors) \
	X(init_pair) X(wattr_set) X(wmove) X(waddnstr) X(werase) X(clearok) X(wrefresh) X(wgetch) \
	X(resize_term) X(getmaxx) X(getmaxy)
// clang-format on

struct tui_terminal {
	struct {
		FUNCTIONS(TACHO_DYNLIB_MEMBER)
	} curses;
	SCREEN *screen;
	WINDOW *window;
	FILE *keyboard;
	int signal_fd;
	sigset_t old_mask;
	struct {
		attr_t attributes;
		short pair;
	} styles[TUI_STYLES];
	struct tacho_text scratch;
};

/* Colours by the terminal's number for them; -1 is its own. */
static const struct look {
	short text_256, back_256, text_8, back_8;
	attr_t with_colour, without_colour;
} looks[TUI_STYLES] = {
#define SHADES(first, a, b, c, d, basic)                                                           \
	[first] = { 16, a, COLOR_BLACK, basic, 0, A_REVERSE },                                     \
	[(first) + 1] = { 16, b, COLOR_BLACK, basic, 0, A_REVERSE },                               \
	[(first) + 2] = { 16, c, COLOR_BLACK, basic, 0, A_REVERSE },                               \
	[(first) + 3] = { 16, d, COLOR_BLACK, basic, 0, A_REVERSE }
	[TUI_PLAIN] = { -1, -1, -1, -1, 0, 0 },
	[TUI_DIM] = { 244, -1, -1, -1, 0, 0 },
	[TUI_BOLD] = { -1, -1, -1, -1, A_BOLD, A_BOLD },
	[TUI_HOT] = { COLOR_RED, -1, COLOR_RED, -1, 0, A_BOLD },
	[TUI_WARM] = { COLOR_GREEN, -1, COLOR_GREEN, -1, 0, 0 },
	[TUI_ACCENT] = { COLOR_CYAN, -1, COLOR_CYAN, -1, 0, A_BOLD },
	[TUI_WARNING] = { COLOR_YELLOW, -1, COLOR_YELLOW, -1, A_BOLD, A_BOLD },
	[TUI_BAR] = { 231, 24, COLOR_WHITE, COLOR_BLUE, 0, A_REVERSE },
	[TUI_CHOSEN] = { -1, -1, -1, -1, A_REVERSE, A_REVERSE },
	[TUI_BOX_CHOSEN] = { 231, 19, COLOR_WHITE, COLOR_BLUE, A_BOLD, A_BOLD | A_UNDERLINE },
	[TUI_BOX_FOUND] = { 16, 213, COLOR_BLACK, COLOR_MAGENTA, 0, A_BOLD },
	[TUI_BOX_OTHER] = { 16, 250, COLOR_BLACK, COLOR_WHITE, 0, A_REVERSE },
	SHADES(TUI_BOX_PROGRAM, 209, 215, 216, 173, COLOR_RED),
	SHADES(TUI_BOX_LIBRARY, 221, 222, 179, 186, COLOR_YELLOW),
	SHADES(TUI_BOX_JIT, 114, 150, 108, 151, COLOR_GREEN),
	SHADES(TUI_BOX_KERNEL, 110, 117, 153, 111, COLOR_CYAN),
};

static const int faults[] = { SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL };

/*
 * ncurses cannot be called from a signal handler, so this undoes what it did: colours, hidden
 * cursor, keypad mode, alternate screen, and the terminal's input and output modes.
 */
static void leave_and_die(int number)
{
	static const char reset[] = "\033[m\033[?25h\033[?1l\033>\033[?1049l";
	struct termios modes;

	if (write(STDOUT_FILENO, reset, sizeof(reset) - 1) > 0 &&
	    tcgetattr(STDOUT_FILENO, &modes) == 0) {
		modes.c_iflag |= ICRNL;
		modes.c_oflag |= ONLCR;
		modes.c_lflag |= ICANON | ECHO;
		tcsetattr(STDOUT_FILENO, TCSANOW, &modes);
	}
	raise(number);
}

/* Those that a sanitizer handles are left to it. */
static void guard_against_faults(bool on)
{
	const struct sigaction guard = { .sa_handler = leave_and_die, .sa_flags = SA_RESETHAND };
	struct sigaction old;

	for (size_t i = 0; i < TACHO_COUNT(faults); i++)
		if (sigaction(faults[i], NULL, &old) == 0 &&
		    old.sa_handler == (on ? SIG_DFL : leave_and_die))
			sigaction(faults[i], on ? &guard : &(struct sigaction){ 0 }, NULL);
}

/* The recording may be on standard input. */
static int open_keyboard(void)
{
	return isatty(STDIN_FILENO) ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
				    : open("/dev/tty", O_RDONLY | O_CLOEXEC);
}

bool tui_screen_is_there(void)
{
	const char *term = getenv("TERM");

	if (!term || !*term || strcmp(term, "dumb") == 0 || !isatty(STDOUT_FILENO))
		return false;

	TACHO_AUTOCLOSE int keyboard = open_keyboard();
	return keyboard >= 0;
}

static void choose_styles(struct tui_terminal *terminal)
{
	const int colours = cli_has_colour(STDOUT_FILENO) ? terminal->curses.tigetnum("colors") : 0;
	const bool colour = colours >= 8 && terminal->curses.start_color() == OK &&
			    terminal->curses.use_default_colors() == OK;
	const bool rich = colours == 256;

	for (int i = 1; i < TUI_STYLES; i++) {
		const struct look *look = &looks[i];

		terminal->styles[i].attributes = colour ? look->with_colour : look->without_colour;
		if (colour &&
		    terminal->curses.init_pair(i, rich ? look->text_256 : look->text_8,
					       rich ? look->back_256 : look->back_8) == OK)
			terminal->styles[i].pair = i;
	}
}

static void measure(struct tui_screen *screen)
{
	struct tui_terminal *terminal = screen->terminal;
	const unsigned width = cli_terminal_width(STDOUT_FILENO);
	const unsigned height = cli_terminal_height(STDOUT_FILENO);

	if (width && height)
		terminal->curses.resize_term((int)height, (int)width);
	terminal->curses.clearok(terminal->window, true);
	screen->width = terminal->curses.getmaxx(terminal->window);
	screen->height = terminal->curses.getmaxy(terminal->window);
}

/* SIGTSTP is left to ncurses, which gives the terminal back before it stops. */
static struct tacho_error *take_signals(struct tui_terminal *terminal)
{
	static const int numbers[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGWINCH, SIGCONT };
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < TACHO_COUNT(numbers); i++)
		sigaddset(&set, numbers[i]);
	pthread_sigmask(SIG_BLOCK, &set, &terminal->old_mask);
	terminal->signal_fd = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
	return terminal->signal_fd < 0 ? tacho_error_os(errno, "cannot wait for signals") : NULL;
}

/* For a terminal that this system has no description of. ncurses takes one from the environment. */
static struct tacho_error *start_as_xterm(struct tui_terminal *terminal)
{
	const char *given = getenv("TERMINFO"), *term = getenv("TERM");
	const char *colour = getenv("COLORTERM");
	TACHO_AUTOFREE char *saved = given ? strdup(given) : NULL;
	TACHO_LOCAL(tacho_text) entry = { 0 };

	tui_terminfo_add(&entry, (term && strstr(term, "256color")) || (colour && *colour));
	TACHO_TRY(tacho_text_check(&entry));
	if ((given && !saved) || setenv("TERMINFO", tacho_text_string(&entry), 1) != 0)
		return tacho_error_no_memory();
	terminal->screen = terminal->curses.newterm(TUI_TERMINFO_NAME, stdout, terminal->keyboard);
	if (saved)
		setenv("TERMINFO", saved, 1);
	else
		unsetenv("TERMINFO");
	return NULL;
}

static struct tacho_error *start_curses(struct tui_terminal *terminal)
{
	struct tacho_error *err = TACHO_DYNLIB_LOAD(NCURSES, FUNCTIONS, &terminal->curses);

	if (err)
		return tacho_error_advise(err, "%s, or " USE_STDIO, tacho_error_remedy(err));
	terminal->keyboard = fdopen(open_keyboard(), "r");
	if (!terminal->keyboard)
		return tacho_error_advise(tacho_error_os(errno, "cannot read the keyboard"),
					  USE_STDIO);
	terminal->screen = terminal->curses.newterm(NULL, stdout, terminal->keyboard);
	if (!terminal->screen)
		TACHO_TRY(start_as_xterm(terminal));
	if (!terminal->screen)
		return tacho_error_new(TACHO_ERR_UNSUPPORTED,
				       "set TERM=xterm-256color, or " USE_STDIO,
				       "unknown terminal type '%s'", getenv("TERM"));
	terminal->window = *terminal->curses.stdscr;
	guard_against_faults(true);
	terminal->curses.cbreak();
	terminal->curses.noecho();
	terminal->curses.nonl();
	terminal->curses.keypad(terminal->window, true);
	terminal->curses.nodelay(terminal->window, true);
	terminal->curses.set_escdelay(ESCAPE_WAIT_MS);
	terminal->curses.typeahead(-1);
	return NULL;
}

struct tacho_error *tui_screen_init(struct tui_screen *screen)
{
	if (!tui_screen_is_there())
		return tacho_error_new(TACHO_ERR_UNSUPPORTED, USE_STDIO,
				       "the browser needs a terminal with cursor addressing");
	screen->unicode = cli_has_unicode();
	screen->terminal = calloc(1, sizeof(*screen->terminal));
	if (!screen->terminal)
		return tacho_error_no_memory();
	TACHO_TRY(take_signals(screen->terminal));
	TACHO_TRY(start_curses(screen->terminal));
	choose_styles(screen->terminal);
	measure(screen);
	return NULL;
}

void tui_screen_fini(struct tui_screen *screen)
{
	struct tui_terminal *terminal = TACHO_STEAL(screen->terminal);

	if (!terminal)
		return;
	if (terminal->screen) {
		terminal->curses.endwin();
		guard_against_faults(false);
		/* ncurses leaves its handler, which would use the freed screen. */
		signal(SIGTSTP, SIG_DFL);
		terminal->curses.delscreen(terminal->screen);
	}
	if (terminal->keyboard)
		fclose(terminal->keyboard);
	tacho_autoclose(&terminal->signal_fd);
	signal(SIGINT, SIG_DFL);
	signal(SIGTERM, SIG_DFL);
	pthread_sigmask(SIG_SETMASK, &terminal->old_mask, NULL);
	tacho_text_fini(&terminal->scratch);
	free(terminal);
}

static int translate(int code)
{
	static const int keys[][2] = {
		{ KEY_UP, TUI_UP },
		{ KEY_DOWN, TUI_DOWN },
		{ KEY_LEFT, TUI_LEFT },
		{ KEY_RIGHT, TUI_RIGHT },
		{ KEY_PPAGE, TUI_PAGE_UP },
		{ KEY_NPAGE, TUI_PAGE_DOWN },
		{ KEY_HOME, TUI_HOME },
		{ KEY_END, TUI_END },
		{ KEY_FIND, TUI_HOME },
		{ KEY_SELECT, TUI_END },
		{ KEY_ENTER, TUI_ENTER },
		{ '\r', TUI_ENTER },
		{ '\n', TUI_ENTER },
		{ ESCAPE, TUI_ESCAPE },
		{ KEY_BACKSPACE, TUI_BACKSPACE },
		{ '\b', TUI_BACKSPACE },
		{ '\177', TUI_BACKSPACE },
		{ KEY_BTAB, TUI_BACK_TAB },
		{ KEY_F(1), TUI_F1 },
		{ REDRAW, TUI_RESIZED },
	};

	for (size_t i = 0; i < TACHO_COUNT(keys); i++)
		if (keys[i][0] == code)
			return keys[i][1];
	return code < TUI_NO_KEY ? code : TUI_RESIZED;
}

static int next_key(struct tui_screen *screen, int fd, int timeout_ms)
{
	struct tui_terminal *terminal = screen->terminal;
	struct pollfd fds[] = { { fileno(terminal->keyboard), POLLIN, 0 },
				{ terminal->signal_fd, POLLIN, 0 },
				{ fd, POLLIN, 0 } };
	struct signalfd_siginfo info;
	int code = terminal->curses.wgetch(terminal->window);

	if (code != ERR)
		return translate(code);
	poll(fds, TACHO_COUNT(fds), timeout_ms);
	if (fds[1].revents && read(terminal->signal_fd, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo == SIGWINCH || info.ssi_signo == SIGCONT)
			return TUI_RESIZED;
		screen->signal = (int)info.ssi_signo;
		return TUI_ENDED;
	}
	if (fds[0].revents & (POLLHUP | POLLERR | POLLNVAL))
		return TUI_ENDED;
	code = fds[0].revents ? terminal->curses.wgetch(terminal->window) : ERR;
	return code == ERR ? TUI_NO_KEY : translate(code);
}

int tui_screen_key(struct tui_screen *screen, int fd, int timeout_ms)
{
	const int key = next_key(screen, fd, timeout_ms);

	if (key == TUI_RESIZED)
		measure(screen);
	return key;
}

void tui_screen_clear(struct tui_screen *screen)
{
	screen->terminal->curses.werase(screen->terminal->window);
}

void tui_screen_show(struct tui_screen *screen, bool cursor)
{
	struct tui_terminal *terminal = screen->terminal;

	terminal->curses.curs_set(cursor);
	terminal->curses.wmove(terminal->window, cursor ? screen->y : 0,
			       cursor ? TACHO_MIN(screen->x, screen->width - 1) : 0);
	terminal->curses.wrefresh(terminal->window);
}

/* In a locale without Unicode, each other character becomes a question mark. */
static void add_for_locale(const struct tui_screen *screen, const char *text,
			   struct tacho_text *out)
{
	if (screen->unicode) {
		tacho_text_add(out, text);
		return;
	}
	for (; *text; text++)
		if ((*text & 0xc0) != 0x80)
			tacho_text_char(out, *text & 0x80 ? '?' : *text);
}

void tui_put_until(struct tui_screen *screen, enum tui_style style, const char *text, int end)
{
	struct tui_terminal *terminal = screen->terminal;
	struct tacho_text *shown = &terminal->scratch;
	int x = screen->x;

	end = TACHO_MIN(end, screen->width);
	if (x >= end || screen->y < 0 || screen->y >= screen->height)
		return;
	shown->length = 0;
	add_for_locale(screen, text, shown);
	cli_clip(shown, 0, (size_t)(end - x));
	text = tacho_text_string(shown);
	screen->x += tui_width(text);
	for (int more = 0; x < 0 && *text; more++) {
		const size_t hidden = tacho_text_fit(text, strlen(text), (size_t)(more - x));

		x += (int)tacho_text_width(text, hidden);
		text += hidden;
	}
	if (!*text || terminal->curses.wmove(terminal->window, screen->y, x) != OK)
		return;
	terminal->curses.wattr_set(terminal->window, terminal->styles[style].attributes,
				   terminal->styles[style].pair, NULL);
	terminal->curses.waddnstr(terminal->window, text, -1);
}

void tui_fill(struct tui_screen *screen, enum tui_style style, const char *character, int end)
{
	for (int left = TACHO_MIN(end, screen->width) - screen->x; left > 0; left--)
		tui_put(screen, style, character);
}
