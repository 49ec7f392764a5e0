/* Learning the labels of sampled processes from /proc, and writing them as they change. */
#ifndef TACHO_RECORD_LABELLER_H
#define TACHO_RECORD_LABELLER_H

#include "machine/machine.h"

/** All zeros is empty. */
struct tacho_labeller {
	struct tacho_strings placements; /* sets of labels from control groups */
	struct tacho_text read, set;
};

void tacho_labeller_fini(struct tacho_labeller *labeller);

/** Before a record that shows a process at work: append its labels, if they are news. */
TACHO_MUST_CHECK struct tacho_error *tacho_labeller_see(struct tacho_labeller *labeller,
							struct tacho_machines *machines,
							const struct tacho_record *record,
							uint64_t event_id, struct tacho_text *out);

/** Before a process's fork is applied, as its child may be gone by the time of its samples. */
TACHO_MUST_CHECK struct tacho_error *tacho_labeller_see_parent(struct tacho_labeller *labeller,
							       struct tacho_machines *machines,
							       const struct tacho_task *fork);

#endif
