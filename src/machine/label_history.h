/* The labels that each process has had. A set has an id, and that of the empty one is 0. */
#ifndef TACHO_MACHINE_LABEL_HISTORY_H
#define TACHO_MACHINE_LABEL_HISTORY_H

#include "base/intern.h"
#include "base/table.h"
#include "format/labels.h"

/** All zeros is empty. */
struct tacho_label_history {
	struct tacho_strings sets;
	struct tacho_table by_pid;
	uint32_t common; /* the recording's, which every other set includes */
};

void tacho_label_history_fini(struct tacho_label_history *history);

/** A process's changes come in time order. False without memory. */
bool tacho_label_history_add(struct tacho_label_history *history,
			     struct tacho_labels_change change);

uint32_t tacho_label_history_find(const struct tacho_label_history *history, int32_t pid,
				  uint64_t time_ns);

static inline uint32_t tacho_label_history_at(const struct tacho_label_history *history,
					      int32_t pid, uint64_t time_ns)
{
	return history->by_pid.count ? tacho_label_history_find(history, pid, time_ns)
				     : history->common;
}

static inline const char *tacho_label_history_text(const struct tacho_label_history *history,
						   uint32_t set)
{
	return set ? tacho_strings_at(&history->sets, set - 1) : "";
}

/** Drop what ended before this time, and the processes that `living` lacks and had ended by then.
 */
void tacho_label_history_prune(struct tacho_label_history *history, uint64_t time_ns,
			       const struct tacho_table *living);

#endif
