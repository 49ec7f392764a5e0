/* The compiled format is that of term(5), and capabilities are numbered as in <term.h>. */
#include "tui/terminfo.h"

#define MAGIC 0432
#define ABSENT (-1)
#define COLOUR(basic, indexed) "\033[%?%p1%{8}%<%t" basic "%p1%d%e" indexed ";5;%p1%d%;m"

static const char *const strings[] = {
	[2] = "\r",		      /* cr */
	[5] = "\033[H\033[2J",	      /* clear */
	[6] = "\033[K",		      /* el */
	[7] = "\033[J",		      /* ed */
	[10] = "\033[%i%p1%d;%p2%dH", /* cup */
	[13] = "\033[?25l",	      /* civis */
	[16] = "\033[?25h",	      /* cnorm */
	[27] = "\033[1m",	      /* bold */
	[28] = "\033[?1049h",	      /* smcup */
	[34] = "\033[7m",	      /* rev */
	[36] = "\033[4m",	      /* smul */
	[39] = "\033[m",	      /* sgr0 */
	[40] = "\033[?1049l",	      /* rmcup */
	[61] = "\033OB",	      /* kcud1 */
	[66] = "\033OP",	      /* kf1 */
	[76] = "\033OH",	      /* khome */
	[79] = "\033OD",	      /* kcub1 */
	[81] = "\033[6~",	      /* knp */
	[82] = "\033[5~",	      /* kpp */
	[83] = "\033OC",	      /* kcuf1 */
	[87] = "\033OA",	      /* kcuu1 */
	[88] = "\033[?1l\033>",	      /* rmkx */
	[89] = "\033[?1h\033=",	      /* smkx */
	[148] = "\033[Z",	      /* kcbt */
	[164] = "\033OF",	      /* kend */
	[167] = "\033[1~",	      /* kfnd, which is Home in tmux */
	[193] = "\033[4~",	      /* kslt, which is End */
	[297] = "\033[39;49m",	      /* op */
	[359] = COLOUR("3", "38"),    /* setaf */
	[360] = COLOUR("4", "48"),    /* setab */
};

/* Automatic margins, which wrap only at the next character; moving keeps the attributes. */
static const unsigned char flags[16] = { [1] = 1, [4] = 1, [14] = 1 };

static void add_bytes(struct tacho_text *out, const void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		tacho_text_printf(out, "%02x", ((const unsigned char *)bytes)[i]);
}

static void add_short(struct tacho_text *out, int value)
{
	add_bytes(out, (unsigned char[]){ value & 0xff, value >> 8 & 0xff }, 2);
}

static int size_of(const char *string)
{
	return string ? (int)strlen(string) + 1 : 0;
}

void tui_terminfo_add(struct tacho_text *out, bool has_256_colours)
{
	static_assert(sizeof(TUI_TERMINFO_NAME) % 2 == 0, "numbers start at an even offset");
	/* Columns, lines, colours and pairs of colours. */
	const int numbers[] = { [0] = 80, [2] = 24, [13] = has_256_colours ? 256 : 8, [14] = 64 };
	int table_size = 0, offset = 0;

	for (size_t i = 0; i < TACHO_COUNT(strings); i++)
		table_size += size_of(strings[i]);

	const int header[] = { MAGIC,
			       sizeof(TUI_TERMINFO_NAME),
			       sizeof(flags),
			       TACHO_COUNT(numbers),
			       TACHO_COUNT(strings),
			       table_size };

	tacho_text_add(out, "hex:");
	for (size_t i = 0; i < TACHO_COUNT(header); i++)
		add_short(out, header[i]);
	add_bytes(out, TUI_TERMINFO_NAME, sizeof(TUI_TERMINFO_NAME));
	add_bytes(out, flags, sizeof(flags));
	for (size_t i = 0; i < TACHO_COUNT(numbers); i++)
		add_short(out, numbers[i] ? numbers[i] : ABSENT);
	for (size_t i = 0; i < TACHO_COUNT(strings); offset += size_of(strings[i++]))
		add_short(out, strings[i] ? offset : ABSENT);
	for (size_t i = 0; i < TACHO_COUNT(strings); i++)
		add_bytes(out, strings[i], (size_t)size_of(strings[i]));
}
