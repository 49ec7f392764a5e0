/* The events that the recorder opens: the user's, and after them its own. */
#ifndef TACHO_CAPTURE_PLAN_H
#define TACHO_CAPTURE_PLAN_H

#include <tacho/event.h>

#include "capture/calls/timed.h"
#include "capture/levels.h"
#include "capture/sampling.h"
#include "capture/wakeups.h"
#include "kernel/open.h"
#include "kernel/target.h"

enum tacho_event_role {
	TACHO_ROLE_SAMPLES,	 /* one of the user's */
	TACHO_ROLE_SWITCHES,	 /* where and when threads leave the CPU */
	TACHO_ROLE_SWITCH_TIMES, /* only when, for a first event that is not on every CPU */
	TACHO_ROLE_WAKEUPS,	 /* who wakes them */
	TACHO_ROLE_WAKER_STACKS, /* the same with complete stacks, unless that costs too much */
	TACHO_ROLE_CALLS,	 /* a probe in a function whose calls are timed */
	TACHO_ROLE_TRACKING,	 /* threads, names and mappings; on even while the others are off */
};

struct tacho_planned_event {
	struct tacho_live_event live;
	enum tacho_event_role role;
	const struct tacho_event *parsed; /* NULL for the recorder's own */
	const char *filter;
	/* With TACHO_ROLE_CALLS. */
	const struct tacho_timed_function *function;
	const struct tacho_placed_probe *probe;
	size_t members; /* of a leader, itself included; else 0 */
	tacho_ids cpus; /* that have its PMU; empty: all */
	/** Open it on whole CPUs though the target is threads, and drop other threads' samples. */
	bool cpu_wide;
	bool unwinds;	     /* its stack copies become callchains */
	bool only_leaf;	     /* but they only complete the kernel's */
	bool flexible_stack; /* the size of those copies is ours to choose */
	bool flexible_rate;  /* and so is its frequency */
	/** Of a plan's levels. At any but the first, this is a copy of one of the user's events. */
	size_t level;
};

static inline bool tacho_role_is_wakeups(enum tacho_event_role role)
{
	return role == TACHO_ROLE_WAKEUPS || role == TACHO_ROLE_WAKER_STACKS;
}

/** All zeros is empty. */
struct tacho_plan {
	TACHO_VEC(struct tacho_planned_event) events;
	size_t chosen;		    /* how many are the user's */
	struct tacho_levels levels; /* none if the user's events always sample alike */
	struct tacho_wakeup_format wakeups;
	struct tacho_arena arena;
};

struct tacho_plan_opts {
	const struct tacho_event_list *events; /* must outlive the plan, as must the filters */
	const char *const *filters;	       /* one for each event, or NULL; each may be NULL */
	const struct tacho_sampling *sampling;
	enum tacho_target_kind target;
	bool starts_disabled;
	const struct tacho_timed_functions *timed; /* must outlive the plan; may be NULL */
	struct tacho_wakeup_format wakeups;	   /* for `wall` */
};

TACHO_MUST_CHECK struct tacho_error *tacho_plan_init(struct tacho_plan *plan,
						     const struct tacho_plan_opts *opts,
						     struct tacho_diagnostics *diagnostics);
void tacho_plan_fini(struct tacho_plan *plan);

#endif
