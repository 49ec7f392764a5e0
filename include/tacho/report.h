/* Building a report: a recording's samples in sorted rows, with built-in columns and your own. */
#ifndef TACHO_REPORT_H
#define TACHO_REPORT_H

#include <tacho/stream.h>

#ifdef __cplusplus
extern "C" {
#endif

struct tacho_report;

/**
 * A column of your own. It reduces a sample to a number, by which rows are told apart, or which
 * they add up. Only `name` and `value` must be set. All but `value` run on the caller's thread.
 */
struct tacho_column_spec {
	size_t size;	    /* sizeof, as the caller compiled it */
	const char *name;   /* for `sort` and `fields`; it hides a built-in column of that name */
	const char *header; /* NULL: the name */
	void *state;	    /* for the functions */
	uint32_t width;	    /* at least this, and the header's */
	uint32_t flags;	    /* TACHO_COLUMN_* */

	/** For each sample, on any thread. It may ask for the sample's thread, frame and stack. */
	uint64_t (*value)(void *state, const struct tacho_sample *sample);
	/**
	 * Orders of values, as for qsort; they see each distinct value, not each sample. Values
	 * that `cmp` calls equal share a row, and then so do those that `collapse` calls equal;
	 * the least of them stands for all. `sort` is the order of display. Without it, keys
	 * follow `collapse` or `cmp`, or else rise; sums fall.
	 */
	int (*cmp)(void *state, uint64_t a, uint64_t b);
	int (*collapse)(void *state, uint64_t a, uint64_t b);
	int (*sort)(void *state, uint64_t a, uint64_t b);
	/** Write a value's text, with its NUL, in at most `size` bytes. NULL: in decimal. */
	void (*entry)(void *state, uint64_t value, char *text, size_t size);
	/** One of TACHO_COLOUR_*. */
	uint32_t (*colour)(void *state, uint64_t value);
};

enum {
	TACHO_COLUMN_SUM = 1 << 0, /* a figure that adds up, not a key */
};

enum {
	TACHO_COLOUR_NONE,
	TACHO_COLOUR_GREEN,
	TACHO_COLOUR_RED
};

struct tacho_report_opts {
	size_t size;	    /* sizeof, as the caller compiled it */
	const char *sort;   /* the keys, as for `tacho report -s`; NULL: the default */
	const char *fields; /* the columns, as for -F; NULL: the default */
	const struct tacho_column_spec *const *columns;
	uint32_t column_count;
	uint32_t flags; /* TACHO_REPORT_* */

	/** Filters, as for --comms, --dsos, --symbols, --pid, --tid, --cpu and --time. NULL: all.
	 */
	const char *comms, *dsos, *symbols, *pids, *tids, *cpus, *time;
};

enum {
	TACHO_REPORT_CHILDREN = 1 << 0, /* callers get rows too, as with --children */
	TACHO_REPORT_COLOUR = 1 << 1,	/* tacho_report_text has terminal colours */
	TACHO_REPORT_EXPORTABLE = 1
				  << 2, /* keep the stacks, threads, times and lines for exports */
};

/**
 * Run a stream that has not been run, and make a table for each event that has samples.
 *
 * The report takes the stream, even if this fails. `opts` may be NULL; its strings and the
 * columns' state must last as long as the report. Use a report from one thread at a time.
 */
TACHO_API TACHO_MUST_CHECK struct tacho_error *tacho_report_build(
	struct tacho_stream *stream, const struct tacho_report_opts *opts,
	struct tacho_report **out);

/** Accepts NULL. */
TACHO_API void tacho_report_free(struct tacho_report *report);

/** The event of a table; NULL past the last table. */
TACHO_API const char *tacho_report_event(const struct tacho_report *report, size_t table);
TACHO_API size_t tacho_report_row_count(const struct tacho_report *report, size_t table);
/** The name of a column; NULL past the last. */
TACHO_API const char *tacho_report_column(const struct tacho_report *report, size_t column);

/** A cell's text, as `tacho report --json` has it. It lasts until the report next gives text. */
TACHO_API TACHO_MUST_CHECK struct tacho_error *tacho_report_entry(struct tacho_report *report,
								  size_t table, size_t row,
								  size_t column, const char **out);

/**
 * A cell as a number: a share in percent, an amount, an id, or the value of a column of your own.
 *
 * An empty cell gives NaN. A column of text gives TACHO_ERR_INVALID. It ends the life of an entry.
 */
TACHO_API TACHO_MUST_CHECK struct tacho_error *tacho_report_number(struct tacho_report *report,
								   size_t table, size_t row,
								   size_t column, double *out);

/**
 * Write the samples that pass the filters, as `tacho export` does. Build the report with
 * TACHO_REPORT_EXPORTABLE.
 *
 * `format` is as for --format, but for "perfetto", or NULL to go by the path's extension. The path
 * "-" is standard output, and one that ends with ".gz" is compressed.
 */
TACHO_API TACHO_MUST_CHECK struct tacho_error *tacho_report_export(
	const struct tacho_report *report, const char *format, const char *path);

/** A table as `tacho report --stdio -g none` prints it. It lasts as an entry does. */
TACHO_API TACHO_MUST_CHECK struct tacho_error *tacho_report_text(struct tacho_report *report,
								 size_t table, const char **out);

/** What is lost, truncated or without symbols in it; NULL past the last. The report owns it. */
TACHO_API const struct tacho_error *tacho_report_warning(const struct tacho_report *report,
							 size_t index);

#ifdef __cplusplus
}
#endif

#endif
