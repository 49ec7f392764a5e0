/*
 * libtraceevent evaluates a tracepoint's print format with no checks on the sample's values. These
 * guards go into the parsed format, around each divisor, index and length.
 */
#ifndef TACHO_STREAM_PRINT_GUARDS_H
#define TACHO_STREAM_PRINT_GUARDS_H

#include <traceevent/event-parse.h>

#include "base/arena.h"

/** With guards, the library reads no further than this from the start of a sample's data. */
#define TACHO_GUARDED_BYTES (3 * (UINT16_MAX + 1))

/** All zeros is none. */
struct tacho_print_guards {
	struct print_guard *last;
	struct tacho_arena arena;
};

/** One of its own fields, or else of the common ones; NULL if there is none. */
const struct tep_format_field *tacho_format_field(const struct tep_event *format, const char *name);

/** False if the format has something that cannot be guarded, or without memory. */
bool tacho_print_guards_add(struct tacho_print_guards *guards, struct tep_event *format);

/** Takes the guards out again, which must be done before the library frees the formats. */
void tacho_print_guards_fini(struct tacho_print_guards *guards);

#endif
