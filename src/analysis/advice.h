/* Why a run's profile shows less than its user expects, and what would show more. */
#ifndef TACHO_ANALYSIS_ADVICE_H
#define TACHO_ANALYSIS_ADVICE_H

#include <sys/resource.h>

#include "profile/profile.h"

/** What was measured beside the samples. */
struct tacho_run_facts {
	uint64_t elapsed_ns;
	bool has_cpu_time;
	uint64_t cpu_ns;	    /* of the measured threads, the kernel included */
	const struct rusage *usage; /* of a command and the children it waited for, or NULL */
	uint64_t run_delay_ns;	    /* that the command's first thread waited for a CPU, or 0 */
	bool no_inherit;
	bool partly_sampled; /* sampling was off for some of the run */
};

/** Add the most useful warning, if any, to the profile's. Call it after those are gathered. */
void tacho_advise_on_run(struct tacho_profile *profile, const struct tacho_run_facts *facts);

#endif
