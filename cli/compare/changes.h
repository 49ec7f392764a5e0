/* What diff, stat --compare and run --compare have found, in the one form that they all print. */
#ifndef TACHO_CLI_COMPARE_CHANGES_H
#define TACHO_CLI_COMPARE_CHANGES_H

#include "base/arena.h"
#include "base/json.h"
#include "count/comparison.h"

/** The strings are not escaped. */
struct cli_change {
	const char *name;
	const char *place; /* of a part, such as a function's image; may be NULL */
	const char *unit;  /* "ns" and "msec" are shown as time */
	struct tacho_change change;
	bool gated; /* of a total */
};

/** A vector. */
struct cli_change_list {
	struct cli_change *items;
	size_t count, capacity;
};

/** All zeros is empty. */
struct cli_changes {
	const char *sides[2]; /* the commands or the files */
	unsigned runs;	      /* of each command; 0 for files */
	struct tacho_gate gate;
	struct cli_change_list totals;
	struct cli_change_list parts; /* beyond noise; the largest change first */
	const char *part_title;	      /* such as "function"; NULL if parts were not looked at */
	struct tacho_arena arena;     /* for the caller's strings */
};

void cli_changes_fini(struct cli_changes *changes);

/** Take the gate, the runs and the totals from a comparison, which must outlive it. */
TACHO_MUST_CHECK struct tacho_error *cli_changes_take_runs(
	struct cli_changes *changes, const struct tacho_comparison *comparison,
	char *const *commands);

/** Such as "12.5 ms" or "1,200"; with `sign`, "+12.5 ms". */
void cli_add_amount(struct tacho_text *out, double amount, const char *unit, bool sign);

/** Such as "+15.1% +- 1.2%", with `plus_minus` in the middle; in its unit if it was 0 before. */
void cli_add_relative_change(struct tacho_text *out, const struct cli_change *row,
			     const char *plus_minus);

/** "more", "less", "within noise" or "not counted". */
const char *cli_change_words(struct tacho_change change);

/** Write its members: name, any place, unit, before, after, margin and result. */
void cli_change_json(const struct cli_change *row, struct tacho_json *json);

#endif
