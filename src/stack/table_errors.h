/* Unwind tables that are wrong, as the instructions show. */
#ifndef TACHO_STACK_TABLE_ERRORS_H
#define TACHO_STACK_TABLE_ERRORS_H

#include "stack/frame_rules.h"

/** How much of the code of a table's row has been looked at. */
struct tacho_scanned_row {
	uint64_t image_id, start;
	uint32_t size;
	bool ends_in_move; /* of the stack pointer */
};

#define TACHO_SCANNED_ROWS TACHO_TABLE(uint64_t[2], struct tacho_scanned_row)

/** `out` has the row that the table gives. */
void tacho_correct_row(const struct tacho_rules_query *query, struct tacho_rules *out);

#endif
