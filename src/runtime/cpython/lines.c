#include "runtime/cpython/lines.h"

/* The kinds of entry from 3.11. */
enum {
	FIRST_ONE_LINE = 10,
	NO_COLUMNS = 13,
	LONG_FORM = 14,
	NO_LOCATION = 15,
};
#define NO_LINE_IN_3_10 (-128)

static uint32_t read_signed_varint(struct tacho_cursor *table)
{
	uint32_t value = 0;

	for (unsigned shift = 0, byte = 0x40; byte & 0x40 && shift < 32; shift += 6) {
		byte = tacho_cursor_u8(table);
		value |= (byte & 0x3f) << shift;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

/* Step `line`, and return how many bytes of bytecode have the new one. */
static uint32_t read_location(struct tacho_cursor *table, uint32_t *line)
{
	const unsigned first = tacho_cursor_u8(table), kind = first >> 3 & 0xf;

	if (kind == NO_COLUMNS || kind == LONG_FORM)
		*line += read_signed_varint(table);
	else if (kind >= FIRST_ONE_LINE && kind != NO_LOCATION)
		*line += kind - FIRST_ONE_LINE;
	/* Only an entry's first byte has the top bit. */
	while (table->left && !(*table->pos & 0x80))
		tacho_cursor_u8(table);
	return ((first & 7) + 1) * 2;
}

static bool add_line(struct tacho_python_lines *lines, uint32_t start, uint32_t line)
{
	return (lines->count && tacho_vec_last(lines)->line == line) ||
	       tacho_vec_push(lines, (struct tacho_python_line){ start, line });
}

bool tacho_python_lines_decode(unsigned minor, struct tacho_cursor table, uint32_t first_line,
			       struct tacho_python_lines *out)
{
	bool added = add_line(out, 0, first_line);

	for (uint32_t offset = 0, line = first_line, length; added && table.left;
	     offset += length) {
		if (minor >= 11) {
			length = read_location(&table, &line);
		} else {
			length = tacho_cursor_u8(&table);

			/* NOLINTNEXTLINE(bugprone-signed-char-misuse): the step has a sign */
			const int step = (int8_t)tacho_cursor_u8(&table);
			line += minor == 10 && step == NO_LINE_IN_3_10 ? 0 : (uint32_t)step;
		}
		/* In 3.9 the length is that of what comes before the step. A module starts at 0. */
		added = add_line(out, minor == 9 ? offset + length : offset,
				 line ? line : first_line);
	}
	return added;
}

uint32_t tacho_python_lines_find(const struct tacho_python_lines *lines, uint32_t offset)
{
	size_t low = 0, high = lines->count;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (lines->items[middle].start <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? lines->items[low - 1].line : 0;
}
