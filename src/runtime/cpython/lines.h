/* A code object's table of lines, in each of its three formats. */
#ifndef TACHO_RUNTIME_CPYTHON_LINES_H
#define TACHO_RUNTIME_CPYTHON_LINES_H

#include "base/cursor.h"
#include "base/vec.h"

struct tacho_python_line {
	uint32_t start; /* in bytes of bytecode; it lasts until the next one's */
	uint32_t line;
};

/** A vector. */
struct tacho_python_lines {
	struct tacho_python_line *items;
	size_t count, capacity;
};

/** Instructions without a line get that of the one before. False without memory. */
bool tacho_python_lines_decode(unsigned minor, struct tacho_cursor table, uint32_t first_line,
			       struct tacho_python_lines *out);

uint32_t tacho_python_lines_find(const struct tacho_python_lines *lines, uint32_t offset);

#endif
