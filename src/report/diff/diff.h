/* How a profile's inputs differ from its first, the baseline: a report with columns for that. */
#ifndef TACHO_REPORT_DIFF_DIFF_H
#define TACHO_REPORT_DIFF_DIFF_H

#include "report/diff/noise.h"
#include "report/report.h"

#define TACHO_MAX_COMPARED 8

enum tacho_diff_compute {
	TACHO_DELTA_ABS, /* of shares; the largest first, whichever its sign */
	TACHO_DELTA,
	TACHO_RATIO,  /* of periods */
	TACHO_WDIFF,  /* of periods, each times its weight */
	TACHO_CHANGE, /* of periods; the largest first, whichever its sign */
};

struct tacho_difference_opts {
	/** Keys, filters, --children and the like. It must not have `fields` or `more_columns`. */
	struct tacho_layout_opts layout;
	unsigned inputs; /* 2 to TACHO_MAX_COMPARED */
	unsigned order; /* the input whose comparison sorts the rows; 0: the baseline's shares do */
	enum tacho_diff_compute comparison;
	uint64_t weights[2]; /* the baseline's, and the others' */
	bool show_periods, show_formula, show_change;
	bool by_change;	    /* sort by the size of the change, if that is shown */
	bool separated;	    /* for -t, where perf sets entries to the left and drops a unit */
	bool baseline_only; /* only rows that both the baseline and another input have */
};

struct tacho_difference {
	struct tacho_difference_opts opts;
	struct tacho_layout *layout;
	struct tacho_arena arena;

	/* Once it is computed. */
	const struct tacho_profile *profile;
	struct tacho_report *report;
	struct tacho_noise (*row_noise)[TACHO_MAX_COMPARED]; /* by event and input */
};

/** `recording` is the baseline's, or NULL for folded text. Read `layout->opts.profile` next. */
TACHO_MUST_CHECK struct tacho_error *tacho_difference_new(const struct tacho_difference_opts *opts,
							  const struct tacho_recording *recording,
							  struct tacho_difference **out);
void tacho_difference_free(struct tacho_difference *difference);
TACHO_DEFINE_SCOPED(tacho_difference, tacho_difference_free)

/**
 * Make the report, with a table for each event that the baseline and another input have. Fails if
 * there is none; other events get a warning. The profile must outlive the difference.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_difference_compute(struct tacho_difference *difference,
							      struct tacho_profile *profile);

/** How all that the filters keep of an input differs from the baseline's. */
struct tacho_change tacho_difference_of_total(const struct tacho_difference *difference,
					      const struct tacho_report_table *table,
					      unsigned input);

/** Likewise for one row. */
struct tacho_change tacho_difference_of_row(const struct tacho_difference *difference,
					    const struct tacho_report_table *table,
					    const struct tacho_row *row, unsigned input);

/** Append the change of the total, in words. */
void tacho_difference_total(const struct tacho_difference *difference,
			    const struct tacho_report_table *table, unsigned input,
			    struct tacho_text *out);

#endif
