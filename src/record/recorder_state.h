/* For the files that make up the recorder: open.c prepares it, and run.c, pipeline.c and files.c
 * drive it.
 */
#ifndef TACHO_RECORD_RECORDER_STATE_H
#define TACHO_RECORD_RECORDER_STATE_H

#include <poll.h>

#include "capture/descriptors.h"
#include "capture/drain.h"
#include "kernel/child.h"
#include "kernel/control.h"
#include "kernel/exit_watch.h"
#include "kernel/secure_exec.h"
#include "record/recorder.h"
#include "record/rewrite/rewriter.h"

struct tacho_recorder {
	struct tacho_recorder_opts opts;
	struct tacho_diagnostics *diagnostics;
	int stop_fd;
	struct tacho_control control;

	struct tacho_child child;
	int child_fd; /* readable once it has ended; -1 before Linux 5.3 */
	struct tacho_target sampled;
	struct tacho_target processes; /* of sampled threads, as any of theirs can map code */

	struct tacho_exit_watch exit_watch;
	tacho_pending_execs pending_execs;

	struct tacho_timed_functions timed;
	struct tacho_plan plan;
	struct tacho_rings rings;
	struct tacho_python_capture python;
	struct tacho_python_bpf *bpf;	   /* may be NULL */
	struct tacho_waits_bpf *waits_bpf; /* likewise */
	struct tacho_descriptors descriptors;
	struct tacho_schema schema;
	struct tacho_contention contention;
	struct tacho_rate_control *rate; /* NULL if the plan has no levels */
	struct tacho_drain *drain;
	struct tacho_rewriter *rewriter;
	struct tacho_output output;
	struct tacho_triggers triggers;

	bool sampling;
	struct {
		uint64_t since_ns, before; /* the present interval, and the count at its start */
		bool too_many;		   /* for their stacks to be copied */
	} wakeups;

	uint64_t flush_due_ns, round_due_ns;
	bool wrote_last_round;
	bool ending_file;      /* so it takes its part of the waits that go on */
	uint64_t collected_ns; /* by the samples' clock */
	uint64_t written_ns;   /* likewise: all before it has been */
	uint64_t file_begun_ns, file_begun_bytes;
	uint64_t lost_in_files;		   /* already reported in finished files */
	TACHO_VEC(uint64_t) lost_by_event; /* likewise, for each of the plan's */
};

/** The time by the samples' clock. */
uint64_t tacho_pipeline_now(const struct tacho_recorder *recorder);

/** Put in the file what was there before the events were opened. */
TACHO_MUST_CHECK struct tacho_error *tacho_pipeline_start(struct tacho_recorder *recorder);

/** Move the records that are due from the rings to the output, and write if it is time to. */
TACHO_MUST_CHECK struct tacho_error *tacho_pipeline_step(struct tacho_recorder *recorder);

#define TACHO_MAX_WATCHED_RINGS 16

/** Add to `out` the rings whose next sample calls for a step, and return how many. */
size_t tacho_pipeline_watch(const struct tacho_recorder *recorder,
			    struct pollfd out[TACHO_MAX_WATCHED_RINGS]);

/** When to take the next step, if nothing happens before. */
uint64_t tacho_pipeline_due_ns(const struct tacho_recorder *recorder);

/** Move and write every record that the kernel has made so far. */
TACHO_MUST_CHECK struct tacho_error *tacho_pipeline_catch_up(struct tacho_recorder *recorder);

/** Tell the rewriter that sampling has just been turned on, or off. */
TACHO_MUST_CHECK struct tacho_error *tacho_pipeline_switched(struct tacho_recorder *recorder,
							     bool on, uint64_t now_ns);

/** Say in a recording of threads' states that they are unknown from now on, or were until now. */
void tacho_pipeline_mark_pause(struct tacho_recorder *recorder, bool resumes, uint64_t now_ns);

/** Hand the records so far to the output. */
TACHO_MUST_CHECK struct tacho_error *tacho_pipeline_flush(struct tacho_recorder *recorder,
							  bool ends_round);

/** Append the user's labels, with which each file starts. */
void tacho_files_add_labels(struct tacho_recorder *recorder);

/**
 * Finish the file and, unless it is the last, start the next; or write a snapshot. `cause` is for
 * the caller's `finished`.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_files_end(struct tacho_recorder *recorder, bool last,
						     const char *cause);

#endif
