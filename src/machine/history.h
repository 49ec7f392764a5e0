/* The states that something has had, each from one moment until the next one's. */
#ifndef TACHO_MACHINE_HISTORY_H
#define TACHO_MACHINE_HISTORY_H

#include "base/vec.h"
#include "machine/process.h"
#include "machine/view.h"

struct tacho_state {
	tacho_moment since;
	union {
		struct { /* of an address space */
			struct tacho_maps *maps;
			uint64_t version;
			uint32_t execs; /* by the process and its ancestors */
		};
		struct { /* of a thread */
			struct tacho_history *space;
			uint32_t comm;
			int32_t pid;
		};
	};
};

/** Of a thread, or of an address space, which its threads share. */
struct tacho_history {
	TACHO_VEC(struct tacho_state) states;
	size_t references;
	bool of_space;
	struct tacho_process *process; /* that has the space now */
};

/** NULL without memory. */
struct tacho_history *tacho_history_new(bool of_space);
struct tacho_history *tacho_history_keep(struct tacho_history *history);
void tacho_history_release(struct tacho_history *history);

/** NULL for a NULL or empty history. */
const struct tacho_state *tacho_history_latest(const struct tacho_history *history);

/** Append a state, no earlier than the latest, and keep what it refers to. False without memory. */
bool tacho_history_add(struct tacho_history *history, struct tacho_state state);

/** Drop the states that ended by this moment. The oldest that is left then stands for them. */
void tacho_history_prune(struct tacho_history *history, tacho_moment moment);

/** The state at a moment, or NULL; narrows the view's interval to where that answer holds. */
const struct tacho_state *tacho_history_at(const struct tacho_history *history, tacho_moment moment,
					   struct tacho_view *view);

#endif
