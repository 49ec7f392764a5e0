/* perf's modifier letters. */
#include "event/parser.h"

#define LETTERS "ukhpPGHSDIWeb"
#define MAX_PRECISION 3
#define LETTERS_HELP                                                                               \
	"modifiers are u (user), k (kernel), h (hypervisor), G (guest), H (host), I (not idle),\n" \
	"p to ppp and P (precise), S (read the group), D (pinned), W (weak group), e (exclusive)"

bool tacho_is_modifiers(const char *text)
{
	return !text[strspn(text, LETTERS)];
}

static void count_level(struct tacho_parsed *parsed, char letter)
{
	struct perf_event_attr *attr = &parsed->attr;

	if (!(parsed->event.flags & TACHO_EVENT_LEVELS_GIVEN))
		attr->exclude_user = attr->exclude_kernel = attr->exclude_hv = 1;
	parsed->event.flags |= TACHO_EVENT_LEVELS_GIVEN;
	attr->exclude_user &= letter != 'u';
	attr->exclude_kernel &= letter != 'k';
	attr->exclude_hv &= letter != 'h';
}

static void count_side(struct tacho_parsed *parsed, char letter)
{
	struct perf_event_attr *attr = &parsed->attr;

	if (!(parsed->event.flags & TACHO_EVENT_GUEST_GIVEN))
		attr->exclude_guest = attr->exclude_host = 1;
	parsed->event.flags |= TACHO_EVENT_GUEST_GIVEN;
	attr->exclude_guest &= letter != 'G';
	attr->exclude_host &= letter != 'H';
}

static void apply_letter(struct tacho_parsed *parsed, char letter, bool leader)
{
	struct perf_event_attr *attr = &parsed->attr;
	uint32_t *flags = &parsed->event.flags;

	if (strchr("ukh", letter))
		count_level(parsed, letter);
	if (strchr("GH", letter))
		count_side(parsed, letter);
	if (strchr("up", letter) && !(*flags & TACHO_EVENT_GUEST_GIVEN))
		attr->exclude_guest = 1;
	attr->precise_ip += letter == 'p';
	attr->exclude_idle |= letter == 'I';
	attr->pinned |= letter == 'D' && leader;
	attr->exclusive |= letter == 'e' && leader;
	*flags |= letter == 'P' ? TACHO_EVENT_MOST_PRECISE : 0;
	*flags |= letter == 'S' ? TACHO_EVENT_SAMPLE_READ : 0;
	*flags |= letter == 'W' ? TACHO_EVENT_WEAK : 0;
	/* 'b' only asks perf to gather the same count through BPF. */
}

struct tacho_error *tacho_add_modifiers(const struct tacho_parser *parser,
					struct tacho_word modifiers, bool leader,
					struct tacho_parsed *parsed)
{
	for (const char *letter = modifiers.text; *letter; letter++) {
		size_t index = letter - modifiers.text;
		struct tacho_word place = { " ", modifiers.at + index };

		if (!strchr(LETTERS, *letter))
			return tacho_parser_refuse(parser, place, LETTERS_HELP,
						   "unknown modifier '%c'", *letter);
		if (*letter == 'p' && parsed->attr.precise_ip == MAX_PRECISION)
			return tacho_parser_refuse(parser, place, NULL,
						   "the highest precision is 'ppp'");
		if (*letter != 'p' && memchr(modifiers.text, *letter, index))
			return tacho_parser_refuse(parser, place, NULL,
						   "modifier '%c' is given twice", *letter);
		apply_letter(parsed, *letter, leader);
	}
	return NULL;
}

struct tacho_error *tacho_set_modifiers(const struct tacho_parser *parser,
					struct tacho_word modifiers, struct tacho_parsed *parsed)
{
	if (!modifiers.text || !*modifiers.text)
		return NULL;
	/* As in perf, guests are left out by default only until there is a modifier. */
	if (!(parsed->event.flags & (TACHO_EVENT_LEVELS_GIVEN | TACHO_EVENT_GUEST_GIVEN)))
		parsed->attr.exclude_guest = parsed->attr.precise_ip > 0;
	return tacho_add_modifiers(parser, modifiers, true, parsed);
}

struct tacho_error *tacho_apply_modifiers(struct tacho_parser *parser, struct tacho_word modifiers)
{
	tacho_parser_each(parsed, parser)
		TACHO_TRY(tacho_set_modifiers(parser, modifiers, parsed));
	return NULL;
}
