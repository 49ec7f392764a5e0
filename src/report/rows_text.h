/* A table's rows with their call graphs: made in runs by several workers, and joined in order. */
#ifndef TACHO_REPORT_ROWS_TEXT_H
#define TACHO_REPORT_ROWS_TEXT_H

#include "report/report_text.h"

struct tacho_rows_text {
	const struct tacho_report *report;
	const struct tacho_report_table *table;
	const struct tacho_text_opts *opts;
	size_t count;
	/** Append a row's own line. Called on any worker, with that worker's `scratch`. */
	void (*add_line)(const void *context, size_t row, struct tacho_text *scratch,
			 struct tacho_text *out);
	const void *context;
};

TACHO_MUST_CHECK struct tacho_error *tacho_rows_text(const struct tacho_rows_text *rows,
						     struct tacho_text *out);

#endif
