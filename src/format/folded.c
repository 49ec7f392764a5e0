#include "format/folded.h"

#include <ctype.h>
#include <errno.h>

#include "catalog/scan.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define EVENT_START "[event "
#define EVENT_IN_NS " (ns)]"
#define EVENT_COUNTED " (count)]"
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

static bool is_utf16(const char *text, size_t size)
{
	return size >= 2 && (memcmp(text, "\xff\xfe", 2) == 0 || memcmp(text, "\xfe\xff", 2) == 0);
}

bool tacho_folded_is_text(const void *start, size_t size)
{
	static const char *const magics[] = { "PERFILE2", "2ELIFREP", "PERFFILE" };

	for (size_t i = 0; i < TACHO_COUNT(magics); i++)
		if (memcmp(start, magics[i], TACHO_MIN(size, strlen(magics[i]))) == 0)
			return false;
	return is_utf16(start, size) || !memchr(start, 0, size);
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

/* Some tools write whole numbers as "12.0". "1.000" might be a thousand. */
static struct tacho_error *parse_weight(const char *text, uint64_t *out)
{
	const char *rest = text + strspn(text, DIGITS);

	if (rest == text || (*rest && strcmp(rest, ".0") != 0 && strcmp(rest, ".00") != 0)) {
		if (!strpbrk(text, DIGITS) || text[strspn(text, DIGITS ".,'_+-eE")])
			return tacho_error_new(TACHO_ERR_FORMAT, REMEDY,
					       "not a recording, and no weight ends the line");
		return tacho_error_new(TACHO_ERR_FORMAT,
				       "write it with digits alone, in a smaller unit if need be",
				       "the weight '%.40s' is not a plain whole number", text);
	}
	errno = 0;
	*out = strtoull(text, NULL, 10);
	if (errno || *out > INT64_MAX)
		return tacho_error_new(TACHO_ERR_LIMIT, "use a larger unit",
				       "the weight '%.40s' is past 2^63", text);
	return NULL;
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
	if (is_utf16(text, strnlen(text, 2)))
		return tacho_error_new(TACHO_ERR_UNSUPPORTED, "save it as UTF-8",
				       "this text is UTF-16");
	if (tacho_starts_with(text, BYTE_ORDER_MARK))
		text += strlen(BYTE_ORDER_MARK);
	text = tacho_scan_trim(text);
	if (!*text || *text == '#')
		return NULL;

	char *weight = text + strlen(text);
	while (weight > text && !isspace((unsigned char)weight[-1]))
		weight--;
	TACHO_TRY(parse_weight(weight, &out->weight));
	*weight = '\0';
	for (char *frame; (frame = strsep(&text, ";"));) {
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
