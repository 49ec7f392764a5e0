/* What a report is to show: its options, and the columns that they come to for one recording. */
#ifndef TACHO_REPORT_LAYOUT_H
#define TACHO_REPORT_LAYOUT_H

#include <regex.h>

#include "base/ids.h"
#include "profile/call_tree.h"
#include "report/columns/column.h"

#define TACHO_MAX_FIELDS 48
#define TACHO_MEMORY_SORT                                                                          \
	"local_weight,mem,sym,dso,symbol_daddr,dso_daddr,snoop,tlb,locked,blocked,local_ins_lat"

/** For options whose default depends on the recording. */
enum tacho_choice {
	TACHO_AUTO,
	TACHO_YES,
	TACHO_NO
};

/** All zeros is perf's default. */
struct tacho_graph_opts {
	enum tacho_graph_form {
		TACHO_GRAPH,
		TACHO_FRACTAL,
		TACHO_FLAT,
		TACHO_FOLDED,
		TACHO_NO_GRAPH
	} form;
	enum {
		TACHO_ORDER_AUTO, /* callers first with --children */
		TACHO_CALLER_FIRST,
		TACHO_CALLEE_FIRST
	} order;
	enum tacho_call_key key;
	enum {
		TACHO_AS_PERCENT,
		TACHO_AS_PERIOD,
		TACHO_AS_COUNT
	} value;
	bool has_threshold, with_branches;
	double threshold; /* percent */
	unsigned print_limit;
};

/** Change `opts` by perf's -g syntax, such as "fractal,1,callee". */
TACHO_MUST_CHECK struct tacho_error *tacho_graph_parse(const char *text,
						       struct tacho_graph_opts *opts);

/** All zeros is perf's default. The strings and columns must outlive the layout. */
struct tacho_layout_opts {
	/** Filters, and any needs and slots beyond the columns'. */
	struct tacho_profile_opts profile;
	const char *sort, *fields, *widths, *parent; /* as -s, -F, -w and -p */
	const char *default_sort;		     /* NULL: perf's, for this recording */
	const char *symbol_part;		     /* show rows whose symbol contains it */
	const struct tacho_column *more_columns;     /* looked at first; ends with { 0 } */
	struct tacho_graph_opts graph;
	enum tacho_choice children, group, branches, inlines;
	bool memory, hierarchy, exclude_other;
	bool raw_trace; /* tracepoints' fields as they are stored, not as they are printed */
	bool by_input;	/* a table's members are the inputs, not the events of a group */
	bool show_count, show_period, show_modes;
	bool relative;	    /* shares are of what the filters keep */
	bool ignore_stacks; /* show the samples as if they had none */
	bool keep_offsets;  /* the profile is also for annotation */
	bool by_extent;	    /* as a symbol, code without a name is grouped as a function is */
	bool verbose, full_paths, nanoseconds;
	double percent_limit;
	unsigned group_sort_index;
	bool hide_kernel, hide_user; /* their samples count only in the totals */
	bool has_socket;
	unsigned socket;
	bool latency;		  /* sort by it, before the overhead */
	bool latency_as_recorded; /* show it if the recording was made with --latency */
	const char *parallelism;  /* a list of levels; other samples count only in the totals */
};

struct tacho_layout {
	/** With each default settled; `profile` is what to make the profile with. */
	struct tacho_layout_opts opts;
	struct tacho_field fields[TACHO_MAX_FIELDS]; /* in the order of display */
	unsigned field_count, key_count;
	uint8_t order[TACHO_MAX_FIELDS]; /* the fields again, as they sort the rows */
	unsigned figure_words;		 /* for each member of a row */
	bool has_stacks, has_parent;
	regex_t parent;
	tacho_ids levels; /* of `parallelism` */
	unsigned parallelism_slot;
	bool has_latency;
	unsigned latency_sum;	  /* its place among the summed slots */
	struct tacho_arena arena; /* for columns that a recording brings */
};

/** `recording` is the first input's, or NULL for folded text. */
TACHO_MUST_CHECK struct tacho_error *tacho_layout_new(const struct tacho_layout_opts *opts,
						      const struct tacho_recording *recording,
						      struct tacho_layout **out);
void tacho_layout_free(struct tacho_layout *layout);
TACHO_DEFINE_SCOPED(tacho_layout, tacho_layout_free)

/** Whether these options are sure to need a first pass, which a pipe does not allow. */
bool tacho_layout_reads_twice(const struct tacho_layout_opts *opts);

/** The built-in columns, one by one; NULL past the last. */
const struct tacho_column *tacho_column_at(size_t index);

const char *tacho_field_header(const struct tacho_field *field);

/** The function of the first frame that matches -p, plus 1; 0 if none does. */
uint64_t tacho_parent_of(const struct tacho_layout *layout, const struct tacho_profile *profile,
			 const struct tacho_entry *entry);

/** The socket of an entry's CPU; -1 if it is unknown. */
int32_t tacho_socket_of(const struct tacho_profile *profile, const struct tacho_entry *entry);

/** What a row adds up, for each member. Those after CHILDREN are there for `detailed` columns. */
enum tacho_figure {
	TACHO_FIGURE_PERIOD,
	TACHO_FIGURE_COUNT,
	TACHO_FIGURE_CHILDREN,
	TACHO_FIGURE_CHILDREN_COUNT,
	TACHO_FIGURE_LATENCY_CHILDREN,
	TACHO_FIGURE_SYS,
	TACHO_FIGURE_US,
	TACHO_FIGURE_GUEST_SYS,
	TACHO_FIGURE_GUEST_US,
	TACHO_FIGURE_STATES, /* by tacho_thread_state; with the children, if they are shown */
	TACHO_FIGURE_SUMS = TACHO_FIGURE_STATES + TACHO_THREAD_STATES, /* of the summed slots */
};

#endif
