/* The functions whose calls are timed: finding them, and the events for their probes. */
#ifndef TACHO_CAPTURE_CALLS_TIMED_H
#define TACHO_CAPTURE_CALLS_TIMED_H

#include <tacho/event.h>

#include "capture/calls/placement.h"
#include "kernel/target.h"

struct tacho_timed_function {
	const char *name;	/* as the user gave it, without a path */
	const char *event_name; /* in the recording */
	int fd;			/* the very file that was decoded */
	const char *fd_path;
	struct tacho_placement placement;
};

/** All zeros is none. */
struct tacho_timed_functions {
	TACHO_VEC(struct tacho_timed_function) list;
	uint32_t pmu_type; /* of uprobes */
	struct tacho_arena arena;
};

struct tacho_timed_opts {
	const char *const *specs; /* each is [PATH:]FUNCTION */
	size_t count;
	struct tacho_catalog *catalog;
	/* Without a path, a function is in the program of the target, or of its command. */
	const struct tacho_target *target;
	const char *command;
};

/** Finish it even if this fails. */
TACHO_MUST_CHECK struct tacho_error *tacho_timed_functions_init(
	struct tacho_timed_functions *functions, const struct tacho_timed_opts *opts);
void tacho_timed_functions_fini(struct tacho_timed_functions *functions);

/** The event for one probe, which points into `functions`. */
struct perf_event_attr tacho_timed_probe_attr(const struct tacho_timed_functions *functions,
					      const struct tacho_timed_function *function,
					      const struct tacho_placed_probe *probe);

/** What a sample of such an event says. */
struct tacho_probe_hit {
	const struct tacho_record *record;
	uint64_t ip, sp;
	uint64_t callee_sp; /* at the entry of a function that is called from here */
	uint64_t goroutine;
	uint64_t return_address; /* at an entry; 0 if it could not be read */
};

/** False if the sample lacks its registers. */
bool tacho_probe_hit_of(const struct tacho_sample *sample, struct tacho_probe_hit *out);

#endif
