/*
 * The frames of language runtimes in a recording. docs/formats.md gives the layout.
 *
 * A sample's callchain stays native, so that other readers see what they know. An overlay, after
 * the sample's last field, says where among its words the runtimes' frames go. Each of those is a
 * pseudo-address that holds a language, a function and a line; records earlier in the same file
 * define the functions.
 */
#ifndef TACHO_FORMAT_OVERLAY_H
#define TACHO_FORMAT_OVERLAY_H

#include <tacho/stream.h>

#include "base/cursor.h"
#include "base/text.h"

#define TACHO_LANGUAGES (TACHO_LANGUAGE_JAVASCRIPT + 1)

/* A pseudo-address, from the top: 8 bits of tag, 3 of language, 31 of function and 22 of line. */
#define TACHO_RUNTIME_TAG UINT64_C(0x7a)
#define TACHO_RUNTIME_LINE_BITS 22
#define TACHO_RUNTIME_FUNCTION_BITS 31
#define TACHO_RUNTIME_OFFSET_BITS (TACHO_RUNTIME_FUNCTION_BITS + TACHO_RUNTIME_LINE_BITS)
/** One below all ones, as a caller's frame is given one more. */
#define TACHO_RUNTIME_MAX_LINE ((UINT32_C(1) << TACHO_RUNTIME_LINE_BITS) - 2)
/** The function that stands for frames that could not be read. */
#define TACHO_RUNTIME_UNREAD 0

static inline uint64_t tacho_runtime_address(enum tacho_language language, uint32_t function)
{
	return TACHO_RUNTIME_TAG << 56 | (uint64_t)language << TACHO_RUNTIME_OFFSET_BITS |
	       (uint64_t)function << TACHO_RUNTIME_LINE_BITS;
}

/** TACHO_LANGUAGE_NATIVE unless it is a pseudo-address. */
static inline enum tacho_language tacho_address_language(uint64_t address)
{
	const uint64_t language = (address >> TACHO_RUNTIME_OFFSET_BITS) - (TACHO_RUNTIME_TAG << 3);

	return language < TACHO_LANGUAGES ? (enum tacho_language)language : TACHO_LANGUAGE_NATIVE;
}

/** A pseudo-address without its tag and language: the offset in that language's image. */
static inline uint64_t tacho_runtime_offset(uint64_t address)
{
	return address & ((UINT64_C(1) << TACHO_RUNTIME_OFFSET_BITS) - 1);
}

/** In lower case: "native", "python", "java" or "javascript". */
const char *tacho_language_name(enum tacho_language language);

/** What native frames are to the runtimes' frames. Recordings store these values. */
enum tacho_frame_role {
	TACHO_FRAME_SHOWN,
	TACHO_FRAME_INTERPRETER, /* the runtime's own work, which its frames stand for */
	TACHO_FRAME_REPLACED,	 /* generated code, which is those frames by another name */
};

/** An overlay's word is a pseudo-address, or this: the role of the callchain's next words. */
static inline uint64_t tacho_overlay_run(enum tacho_frame_role role, uint32_t words)
{
	return (uint64_t)role << 32 | words;
}

struct tacho_overlay {
	struct tacho_cursor words;
	enum tacho_stack_end end; /* of the stack with the runtimes' frames */
};

/** False if the sample has none, or a damaged one. */
bool tacho_overlay_of(const struct tacho_record *sample, struct tacho_overlay *out);

/** Add one to the sample that starts at `start` and ends `out`. False if it does not fit. */
bool tacho_encode_overlay(struct tacho_text *out, size_t start, const uint64_t *words, size_t count,
			  enum tacho_stack_end end);

/** What the recorder knew of a function's source file when it first met the function. */
struct tacho_source_origin {
	uint64_t
		latest_ns; /* since 1970: a file written later is not what was loaded; 0: unknown */
	uint64_t size;	   /* 0: unknown */
	uint32_t user;	   /* whose process gave the path; all ones: unknown, or in a container */
};

struct tacho_runtime_function {
	uint64_t address;	 /* its pseudo-address at line 0 */
	const char *name, *file; /* "" if unknown */
	struct tacho_source_origin source;
	uint32_t first_line; /* 0: unknown */
};

/** Append the record that defines a function. `event_id` is that of any of the file's events. */
void tacho_encode_runtime_function(struct tacho_text *out, uint64_t event_id,
				   const struct tacho_runtime_function *function);

/** False if the EVENT_UPDATE record defines none. The strings point into the record. */
bool tacho_runtime_function_of(const struct tacho_record *update,
			       struct tacho_runtime_function *out);

#endif
