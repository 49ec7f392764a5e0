/*
 * A report's columns. Keys, which tell rows apart, and figures, which add up, are one kind of
 * thing: each reduces its subject to a 64-bit value, and knows how to compare and to show such
 * values.
 */
#ifndef TACHO_REPORT_COLUMNS_COLUMN_H
#define TACHO_REPORT_COLUMNS_COLUMN_H

#include "profile/profile.h"

enum tacho_colour {
	TACHO_PLAIN,
	TACHO_GREEN,
	TACHO_RED
};

/** A column as one report uses it. */
struct tacho_field {
	const struct tacho_column *column;
	const struct tacho_layout *layout;
	unsigned key;	/* of a key: its place among the keys */
	unsigned slot;	/* the index of its slot; of a summed one, its place among those */
	unsigned width; /* 0: as wide as its entries */
	bool hidden;	/* a filter leaves it one value */
};

/** What a column's functions are asked about. */
struct tacho_cell {
	const struct tacho_field *field;
	const struct tacho_profile *profile;
	const struct tacho_entry *entry; /* for a key's `value` */
	/* For figures. A table has a member for each event of a group, or for each input. */
	const struct tacho_report_table *table;
	const struct tacho_row *row;
	unsigned member;
	bool bare; /* for programs: no marks, units or padding, and numbers in full */
};

typedef int tacho_value_order(const struct tacho_cell *cell, uint64_t a, uint64_t b);
typedef void tacho_value_entry(const struct tacho_cell *cell, uint64_t value,
			       struct tacho_text *out);

enum tacho_column_kind {
	TACHO_KEY,
	TACHO_FRAME_KEY, /* with --children, callers have one too; it starts from a frame value */
	TACHO_FIGURE,
};

struct tacho_column {
	const char *name, *header, *help;
	unsigned width; /* at least this, and the header's */
	enum tacho_column_kind kind;
	bool right;	 /* its entries end at the right edge */
	bool ragged;	 /* as the last column, its entries are not padded */
	bool sparse;	 /* a key that is left out of a table in which it is always empty */
	bool number;	 /* its bare entries are numbers, or empty */
	bool whole_row;	 /* a figure that is shown once, not for each member */
	bool detailed;	 /* a figure that reads past TACHO_FIGURE_CHILDREN */
	bool of_waits;	 /* a key that needs a recording with their causes */
	bool cumulative; /* a figure that needs --children */

	const char *grouped_by;	 /* of a figure: the key that naming it in -s brings, unseen */
	unsigned needs;		 /* TACHO_NEED_* */
	struct tacho_slot slot;	 /* if one of its functions is set */
	uint64_t sample_type;	 /* it needs one of these PERF_SAMPLE_* bits recorded... */
	const char *record_flag; /* ...and this flag of `record` does that */

	/** NULL: what its slot gave, or for a frame key the frame. */
	uint64_t (*value)(const struct tacho_cell *cell);
	/** Of a frame key that many frames share: a value for all of them. May be NULL. */
	uint64_t (*like)(const struct tacho_cell *cell, uint64_t frame_value);
	/** Values that compare equal share a row: first by `cmp`, then by `collapse`. Either may be
	 * NULL. Both see each distinct value, not each sample. */
	tacho_value_order *cmp, *collapse;
	/** A saving: values for which this is lower come first by `collapse`. May be NULL. */
	uint64_t (*rough_order)(const struct tacho_cell *cell, uint64_t value);
	/** The order of display. NULL: that of the two above, or of the values; figures fall. */
	tacho_value_order *sort;
	tacho_value_entry *entry;
	enum tacho_colour (*colour)(const struct tacho_cell *cell,
				    uint64_t value); /* may be NULL */
	uintptr_t data;				     /* for its functions */
};

/* Each ends with a column that has no name. */
extern const struct tacho_column tacho_figure_columns[], tacho_sample_columns[],
	tacho_code_columns[], tacho_branch_columns[], tacho_memory_columns[], tacho_trace_columns[],
	tacho_latency_columns[], tacho_wait_columns[], tacho_label_columns[];

#define TACHO_LABEL_COLUMN_PREFIX "label:"

/** The column of one label; NULL without memory. */
const struct tacho_column *tacho_label_column_new(const char *key, struct tacho_arena *arena);

/* A frame value is a frame's id, such as a `location` slot gives. These serve any column of them.
 */

tacho_value_order tacho_order_by_module, tacho_order_by_symbol, tacho_order_by_line;
tacho_value_entry tacho_module_entry, tacho_symbol_entry, tacho_line_entry;

/** A function's name, or its address, as a call graph shows it. */
void tacho_function_text(const struct tacho_function *function, struct tacho_text *out);

/** A frame's file and line, or else its function and offset. */
void tacho_line_text(const struct tacho_profile *profile, uint32_t frame, bool full_path,
		     struct tacho_text *out);

/* For columns of ids in the profile's strings, such as a `text` slot gives. */

tacho_value_order tacho_order_by_string;
tacho_value_entry tacho_string_entry;

tacho_value_entry tacho_number_entry;
tacho_value_order tacho_order_falling;

/** The letter for a record's misc or a CPU mode: k for the kernel, a dot for user space. */
char tacho_level_of(unsigned cpumode);

/** A name as its cell wants it: unchanged for programs, and made safe for people. */
static inline void tacho_cell_name(const struct tacho_cell *cell, const char *name,
				   struct tacho_text *out)
{
	if (cell->bare)
		tacho_text_add(out, name);
	else
		tacho_text_name(out, name);
}

/** As "%.2f%%". */
void tacho_percent_text(double percent, struct tacho_text *out);
/** The same for people, and a bare number for programs. */
void tacho_cell_percent(const struct tacho_cell *cell, double percent, struct tacho_text *out);
enum tacho_colour tacho_percent_colour(double percent);

static inline double tacho_percent(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

#endif
