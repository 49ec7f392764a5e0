/* The one screen that `tacho run` ends with. */
#ifndef TACHO_CLI_RUN_SUMMARY_H
#define TACHO_CLI_RUN_SUMMARY_H

#include "kernel/child.h"
#include "run/counters.h"
#include "run/rows.h"

struct run_summary {
	const char *title, *ending;
	bool went_wrong;
	uint64_t elapsed_ns;
	struct run_totals totals;
	const struct rusage *usage; /* NULL unless a command was the target */
	const struct tacho_profile *profile;
	const struct tacho_findings *findings;
	const struct tacho_elapsed *elapsed; /* empty without --wall */
	const struct run_rows *rows;
	const char *recording, *page; /* the page may be NULL */
	uint64_t recording_bytes;
};

/** Append it, with the profile's diagnostics, to suit the terminal on `fd` if that is one. */
void run_summary_text(const struct run_summary *summary, int fd, struct tacho_text *out);

#endif
