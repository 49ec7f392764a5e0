/* Source lines and inlined calls. Any thread may ask. */
#ifndef TACHO_BINARY_DWARF_LINES_H
#define TACHO_BINARY_DWARF_LINES_H

#include "binary/image.h"

/** The strings last as long as the image. */
struct tacho_source_frame {
	const char *function; /* qualified; NULL in the last frame, which the symbol names */
	const char *file;     /* the full path; NULL: unknown */
	uint32_t line;	      /* 0: unknown */
};

struct tacho_source_frames {
	struct tacho_source_frame *items;
	size_t count, capacity;
};

/**
 * Replace `out`, a vector, with the frames at an offset: the innermost inlined function first, and
 * last the function that holds them all. Each has the line that it is at, so all but the first
 * have the line of a call. Without debug information there are none.
 *
 * Without `want_lines`, files and lines are left out, and line tables are not read.
 * Offsets are cheapest in rising order. Fails only without memory.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_image_frames(const struct tacho_image *image,
							uint64_t offset, bool want_lines,
							struct tacho_source_frames *out);

/** The offsets between which the unwind table puts the function at `offset`; false if unknown. */
bool tacho_image_function_bounds(const struct tacho_image *image, uint64_t offset,
				 uint64_t *out_start, uint64_t *out_end);

#endif
