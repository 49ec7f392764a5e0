#include "report_threads.h"

#include <inttypes.h>
#include <stdio.h>

#include "presets.h"

#define ID_COLUMNS 2

static bool has_thread_counts(const struct tacho_profile *profile)
{
	tacho_vec_each(input, &profile->inputs)
		for (size_t i = 0; input->stream && i < input->stream->recording.events.count; i++)
			if (input->stream->recording.events.items[i]->attr.inherit_stat)
				return true;
	return false;
}

static const char *heading(const struct tacho_thread_counts *counts, uint32_t column)
{
	return column >= ID_COLUMNS ? counts->events.items[column - ID_COLUMNS]
	       : column		    ? "TID"
				    : "PID";
}

static uint64_t cell(const struct tacho_thread_counts *counts, uint32_t row, uint32_t column)
{
	const struct tacho_counted_thread *thread = tacho_table_at(&counts->threads, row);

	return column >= ID_COLUMNS ? tacho_thread_counts_value(counts, row, column - ID_COLUMNS)
				    : (uint32_t)(column ? thread->tid : thread->pid);
}

struct tacho_error *cli_report_threads(const struct tacho_profile *profile, struct tacho_text *out)
{
	const struct tacho_thread_counts *counts = &profile->thread_counts;
	TACHO_LOCAL_VEC(int) widths = { 0 };

	if (!has_thread_counts(profile))
		return tacho_error_new(TACHO_ERR_NOT_FOUND,
				       "record with -s; or -s pid shows each thread's samples",
				       "-T needs each thread's counts, which were not recorded");
	for (uint32_t column = 0; column < ID_COLUMNS + counts->events.count; column++) {
		int width = (int)strlen(heading(counts, column));

		for (uint32_t row = 0; row < counts->threads.count; row++)
			width = TACHO_MAX(width,
					  snprintf(NULL, 0, "%" PRIu64, cell(counts, row, column)));
		if (!tacho_vec_push(&widths, width))
			return tacho_error_no_memory();
		tacho_text_add(out, column ? "  " : "# ");
		cli_add_padded_name(out, heading(counts, column), width);
	}
	tacho_text_char(out, '\n');
	for (uint32_t row = 0; row < counts->threads.count; row++) {
		for (uint32_t column = 0; column < widths.count; column++)
			tacho_text_printf(out, "  %*" PRIu64, widths.items[column],
					  cell(counts, row, column));
		tacho_text_char(out, '\n');
	}
	return NULL;
}
