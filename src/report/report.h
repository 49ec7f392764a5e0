/* A report: a profile's entries, gathered into the sorted rows that a layout asks for. */
#ifndef TACHO_REPORT_REPORT_H
#define TACHO_REPORT_REPORT_H

#include <tacho/report.h>

#include "report/layout.h"
#include "report/ranks.h"

/** An entry's part in a row: whole, or through the frame at `position` of its stack. */
struct tacho_part {
	uint32_t entry, position;
};

#define TACHO_WHOLE_ENTRY UINT32_MAX

struct tacho_row {
	uint32_t entry, location;	 /* one of each that has its keys */
	uint32_t figures;		 /* see tacho_row_figures */
	uint32_t first_part, part_count; /* in its table, if call graphs are shown */
	uint32_t depth;			 /* of its deepest chain */
	/** In a hierarchy: the number of keys before the one that it shows. Rows follow their
	 * parent. */
	uint32_t level;
};

struct tacho_member {
	uint32_t event, input;
	struct tacho_total total; /* what its shares are of */
	struct tacho_total kept;
	uint64_t total_latency, kept_latency; /* if the layout has that */
};

/** The rows of one event, or of one group. */
struct tacho_report_table {
	TACHO_VEC(struct tacho_member) members;
	TACHO_VEC(struct tacho_row) rows; /* in the order of display */
	size_t all_rows;		  /* with those that the options for display leave out */
	TACHO_VEC(uint64_t) figures;
	unsigned figure_words;
	struct tacho_part *parts;
};

struct tacho_report {
	const struct tacho_layout *layout;
	const struct tacho_profile *profile;
	TACHO_VEC(struct tacho_report_table) tables; /* none for events without samples */
	struct tacho_keys keys;
	struct tacho_report_holdings *holdings; /* what one from tacho_report_build owns */
};

/** A further choice of entries, such as a zoom. Shares stay those of the whole. */
struct tacho_zoom {
	bool (*keeps)(const void *context, const struct tacho_profile *profile,
		      const struct tacho_entry *entry);
	const void *context;
};

/**
 * The layout and the profile must outlive the report, unchanged. `zoom` may be NULL.
 *
 * The profile must have the layout's needs and slots: make it from `layout->opts.profile`. For
 * another layout over one profile, put the profile's options in its `profile`.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_report_new(const struct tacho_layout *layout,
						      const struct tacho_profile *profile,
						      const struct tacho_zoom *zoom,
						      struct tacho_report **out);
TACHO_DEFINE_SCOPED(tacho_report, tacho_report_free)

typedef bool tacho_table_test(const struct tacho_report *report,
			      const struct tacho_report_table *table);
void tacho_report_keep_tables(struct tacho_report *report, tacho_table_test *keeps);

/** Fails if the filters have kept no sample. */
TACHO_MUST_CHECK struct tacho_error *tacho_report_check_filters(const struct tacho_report *report);

/** Whether an entry passes the layout's filters and a zoom, which may be NULL. */
bool tacho_report_wants(const struct tacho_report *report, const struct tacho_zoom *zoom,
			const struct tacho_entry *entry);

/** Indexed by tacho_figure. */
static inline uint64_t *tacho_row_figures(const struct tacho_report_table *table,
					  const struct tacho_row *row, size_t member)
{
	return table->figures.items +
	       ((size_t)row->figures * table->members.count + member) * table->figure_words;
}

static inline const uint32_t *tacho_row_rank_at(const struct tacho_report *report,
						const struct tacho_row *row,
						const struct tacho_field *field)
{
	return &report->keys.fields[field->key]
			.ranks[field->column->kind == TACHO_FRAME_KEY ? row->location : row->entry];
}

/** Where a row's key stands among the distinct values of that key. */
static inline uint32_t tacho_row_rank(const struct tacho_report *report,
				      const struct tacho_row *row, const struct tacho_field *field)
{
	return *tacho_row_rank_at(report, row, field);
}

/** The frame that stands for a row. */
static inline uint32_t tacho_row_frame(const struct tacho_report *report,
				       const struct tacho_row *row)
{
	return (uint32_t)report->keys.locations.items[row->location];
}

static inline struct tacho_cell tacho_report_cell(const struct tacho_report *report,
						  const struct tacho_report_table *table,
						  const struct tacho_row *row,
						  const struct tacho_field *field)
{
	return (struct tacho_cell){
		.field = field, .profile = report->profile, .table = table, .row = row
	};
}

/** The value of any cell of a row, to give to its column's `entry` and `colour`. */
uint64_t tacho_cell_value(const struct tacho_report *report, const struct tacho_cell *cell);

/** Append an event's name, or a group's, as in "anon group { cycles, instructions }". */
void tacho_table_title(const struct tacho_report *report, const struct tacho_report_table *table,
		       struct tacho_text *out);

/* For the files that make a report. */

void tacho_report_fini(struct tacho_report *report);

/** Fill a table that has its members, from the ids of its entries, sorted by member. */
TACHO_MUST_CHECK struct tacho_error *tacho_table_gather(const struct tacho_report *report,
							struct tacho_report_table *table,
							const struct tacho_keyed *entries,
							size_t count);

/** Sort its rows, nest them for a hierarchy, and drop those that are not to be shown. */
TACHO_MUST_CHECK struct tacho_error *tacho_table_arrange(const struct tacho_report *report,
							 struct tacho_report_table *table);

#endif
