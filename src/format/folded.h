/*
 * Folded text: a line for each stack, "root;caller;leaf WEIGHT".
 *
 * \xNN in a name stands for that byte. A first frame "[event NAME (ns)]" or "[event NAME (count)]"
 * says what the line's weight measures, so that one file can hold several events.
 */
#ifndef TACHO_FORMAT_FOLDED_H
#define TACHO_FORMAT_FOLDED_H

#include "base/text.h"
#include "base/vec.h"

#define TACHO_FOLDED_MAX_LINE_BYTES (64 << 20)

/** Append a name so that it is read back as one frame, and as it was. */
void tacho_folded_add_name(struct tacho_text *out, const char *name);

/** Append the frame that names an event, and its semicolon. */
void tacho_folded_add_event(struct tacho_text *out, const char *name, bool nanoseconds);

/** Whether text that starts with these bytes, or is `all` of them, has a stack on its first line.
 */
bool tacho_folded_is_likely(const char *start, size_t size, bool all);

#define TACHO_FOLDED_DECIMALS 18
#define TACHO_FOLDED_ONE UINT64_C(1000000000000000000)

/** Free `frames` when done. */
struct tacho_folded_line {
	TACHO_VEC(const char *) frames; /* the root first; none for a blank line or a comment */
	const char *event;		/* NULL if the line names none */
	bool nanoseconds;
	bool may_be_comment; /* it starts with '#' and a word, and is taken for a stack */
	uint64_t weight;     /* its whole part */
	uint64_t fraction;   /* the rest, in units of 10^-18 */
};

/** Parse one NUL-ended line in place. */
TACHO_MUST_CHECK struct tacho_error *tacho_folded_parse(char *text, struct tacho_folded_line *out);

#endif
