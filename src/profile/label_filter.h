/* --label KEY=PATTERN: a sample must match one of the patterns of each key. */
#ifndef TACHO_PROFILE_LABEL_FILTER_H
#define TACHO_PROFILE_LABEL_FILTER_H

#include "base/diagnostics.h"
#include "base/intern.h"
#include "format/labels.h"

struct tacho_wanted_label {
	struct tacho_label label;
	bool matched;
};

/** All zeros lets all pass. */
struct tacho_label_filter {
	TACHO_VEC(struct tacho_wanted_label) wanted;
	struct tacho_strings seen; /* sets */
	TACHO_VEC(bool) verdicts;  /* on each of those */
};

void tacho_label_filter_fini(struct tacho_label_filter *filter);

TACHO_MUST_CHECK struct tacho_error *tacho_label_filter_add(struct tacho_label_filter *filter,
							    const char *text);

bool tacho_label_filter_keeps(struct tacho_label_filter *filter, const char *set);

/** Warn of each pattern that matched nothing. Returns whether there was one. */
bool tacho_label_filter_explain(const struct tacho_label_filter *filter,
				struct tacho_diagnostics *diagnostics);

#endif
