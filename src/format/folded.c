#include "format/folded.h"

#include <ctype.h>

#include "catalog/scan.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define EVENT_START "[event "
#define EVENT_IN_NS " (ns)]"
#define EVENT_COUNTED " (count)]"
#define MAX_EXPONENT 400
#define MAX_TYPE_BYTES 4096
#define DIGITS "0123456789"
#define REMEDY "give a perf.data file, or folded text with lines such as 'main;work;leaf 12'"

static bool is_escape(const char *at)
{
	return at[0] == '\\' && at[1] == 'x' && isxdigit((unsigned char)at[2]) &&
	       isxdigit((unsigned char)at[3]) && !tacho_starts_with(at + 2, "00");
}

void tacho_folded_add_name(struct tacho_text *out, const char *name)
{
	TACHO_LOCAL(tacho_text) piece = { 0 };

	for (const char *at = name;; at++) {
		const bool first = at == name;

		if (*at && *at != ';' && !is_escape(at) && !(*at == ' ' && (first || !at[1])) &&
		    !(first && (*at == '#' || tacho_starts_with(at, EVENT_START)))) {
			tacho_text_char(&piece, *at);
			continue;
		}
		tacho_text_name(out, tacho_text_string(&piece));
		piece.length = 0;
		if (!*at)
			break;
		tacho_text_add(out, "\\x");
		tacho_text_hex(out, (unsigned char)*at, 2, '0');
	}
	out->failed |= piece.failed;
}

void tacho_folded_add_event(struct tacho_text *out, const char *name, bool nanoseconds)
{
	tacho_text_add(out, EVENT_START);
	tacho_folded_add_name(out, name);
	tacho_text_add(out, nanoseconds ? EVENT_IN_NS ";" : EVENT_COUNTED ";");
}

static char *unescape(char *name)
{
	char *to = strchr(name, '\\');

	for (const char *from = to; from;) {
		if (is_escape(from)) {
			*to++ = (char)strtol((char[]){ from[2], from[3], 0 }, NULL, 16);
			from += strlen("\\xNN");
		} else if (!(*to++ = *from++)) {
			break;
		}
	}
	return name;
}

static struct tacho_error *bad_weight(const char *text)
{
	if (!strpbrk(text, DIGITS) || text[strspn(text, DIGITS ".,'_+-eE")])
		return tacho_error_new(TACHO_ERR_FORMAT, REMEDY,
				       "not a recording, and no weight ends the line");
	return tacho_error_new(TACHO_ERR_FORMAT,
			       "write it like 1250, 12.5 or 1.25e3, with no sign or separators",
			       "the weight '%.40s' is not a plain number", text);
}

/* By hand, as a double would round large integers and most decimal fractions. */
static struct tacho_error *parse_weight(const char *text, struct tacho_folded_line *out)
{
	const size_t whole = strspn(text, DIGITS);
	const char *fraction = text + whole + (text[whole] == '.');
	const size_t digits = whole + strspn(fraction, DIGITS);
	char *end = (char *)fraction + (digits - whole);
	long exponent = 0;

	if ((*end == 'e' || *end == 'E') && end[1])
		exponent = strtol(end + 1, &end, 10);
	if (!digits || *end)
		return bad_weight(text);

	const long point =
		(long)whole + TACHO_MAX(TACHO_MIN(exponent, MAX_EXPONENT), -MAX_EXPONENT);
	const long last = point + (point < (long)digits ? TACHO_FOLDED_DECIMALS : 0);
	out->weight = out->fraction = 0;
	for (long i = TACHO_MIN(point, 0); i < last; i++) {
		uint64_t *part = i < point ? &out->weight : &out->fraction;
		const unsigned digit = i < 0 || i >= (long)digits
					       ? 0
					       : (unsigned)text[i + (i >= (long)whole)] - '0';

		if (*part > ((uint64_t)INT64_MAX - digit) / 10)
			return tacho_error_new(TACHO_ERR_LIMIT, "use a larger unit",
					       "the weight '%.40s' is too large (maximum 2^63)",
					       text);
		*part = *part * 10 + digit;
	}
	return NULL;
}

static char *last_word(char *text)
{
	char *word = text + strlen(text);

	while (word > text && !isspace((unsigned char)word[-1]))
		word--;
	return word;
}

/* A frame may start with '#' too: "#<Class:Foo>" in Ruby, and "#method" in JavaScript. */
static bool is_comment(char *text, struct tacho_folded_line *out)
{
	if (*text != '#')
		return false;
	if (!text[1] || isspace((unsigned char)text[1]) || text[1] == '#')
		return true;

	TACHO_SCOPED(tacho_error) no_weight = parse_weight(last_word(text), out);
	out->may_be_comment = !strchr("<{[(", text[1]);
	return no_weight || (out->may_be_comment && !strchr(text, ';'));
}

/* Whether this semicolon, in a frame that starts at `frame`, is that of a Rust type "[T; N]". */
static bool is_in_array_type(const char *frame, const char *semicolon)
{
	ptrdiff_t open = 0;

	if (semicolon[1] != ' ' || semicolon[2 + strcspn(semicolon + 2, "[];")] != ']')
		return false;
	/* The bound keeps a hostile line from taking quadratic time. */
	for (const char *at = semicolon; at > frame && semicolon - at < MAX_TYPE_BYTES && open <= 0;
	     at--)
		open += (at[-1] == '[') - (at[-1] == ']');
	return open > 0;
}

/* As strsep. */
static char *next_frame(char **text)
{
	char *frame = *text, *end = frame ? strchr(frame, ';') : NULL;

	while (end && is_in_array_type(frame, end))
		end = strchr(end + 1, ';');
	if (end)
		*end++ = '\0';
	*text = end;
	return frame;
}

static bool take_event(char *frame, struct tacho_folded_line *out)
{
	out->nanoseconds = tacho_ends_with(frame, EVENT_IN_NS);

	const char *end = out->nanoseconds ? EVENT_IN_NS : EVENT_COUNTED;
	if (!tacho_starts_with(frame, EVENT_START) ||
	    !tacho_ends_with(frame + strlen(EVENT_START), end))
		return out->nanoseconds = false;
	frame[strlen(frame) - strlen(end)] = '\0';
	out->event = unescape(frame + strlen(EVENT_START));
	return true;
}

struct tacho_error *tacho_folded_parse(char *text, struct tacho_folded_line *out)
{
	out->frames.count = 0;
	out->event = NULL;
	out->nanoseconds = false;
	out->may_be_comment = false;
	if (tacho_starts_with(text, BYTE_ORDER_MARK))
		text += strlen(BYTE_ORDER_MARK);
	text = tacho_scan_trim(text);
	if (!*text || is_comment(text, out))
		return NULL;

	char *weight = last_word(text);
	TACHO_TRY(parse_weight(weight, out));
	*weight = '\0';
	for (char *frame; (frame = next_frame(&text));) {
		frame = tacho_scan_trim(frame);
		if (!*frame || (!out->frames.count && !out->event && take_event(frame, out)))
			continue;
		if (!tacho_vec_push(&out->frames, unescape(frame)))
			return tacho_error_no_memory();
	}
	/* Some tools write samples without a stack as a weight alone. */
	if (!out->frames.count && !tacho_vec_push(&out->frames, "[unknown]"))
		return tacho_error_no_memory();
	return NULL;
}

bool tacho_folded_is_likely(const char *start, size_t size, bool all)
{
	TACHO_AUTOFREE char *copy = strndup(start, size);
	struct tacho_folded_line line = { 0 };
	bool likely = false;

	for (char *rest = copy, *text; !likely && (text = strsep(&rest, "\r\n"));) {
		if (!rest && !all) {
			likely = strchr(text, ';'); /* a deep stack, whose weight is out of sight */
			break;
		}

		TACHO_SCOPED(tacho_error) err = tacho_folded_parse(text, &line);
		if (err)
			break;
		likely = line.frames.count;
	}
	tacho_vec_fini(&line.frames);
	return likely && !memchr(start, 0, size);
}
