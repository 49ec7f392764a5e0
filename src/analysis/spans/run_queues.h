/* From the scheduler's tracepoints: how long each thread ran, waited, and waited for a CPU. */
#ifndef TACHO_ANALYSIS_SPANS_RUN_QUEUES_H
#define TACHO_ANALYSIS_SPANS_RUN_QUEUES_H

#include "analysis/spans/stage.h"
#include "analysis/spans/totals.h"
#include "base/ids.h"

/** What the `own` of each thread points to. */
struct tacho_sched_thread {
	struct tacho_span_totals delays; /* from runnable to running */
	uint64_t runtime_ns;		 /* as the scheduler accounts it */

	/* Each of these is added to when the thread leaves a CPU. */
	struct tacho_span_totals runs;
	uint64_t sleeping_ns, blocked_ns, preempted_ns, delayed_ns;
	uint64_t migrations;

	/* Private. */
	enum {
		TACHO_SCHED_UNSEEN,
		TACHO_SCHED_RUNNING,
		TACHO_SCHED_OFF_CPU
	} place;
	char left_as;
	uint64_t last_delay_ns;
};

struct tacho_sched_event {
	enum {
		TACHO_SCHED_SWITCH,
		TACHO_SCHED_WAKEUP,
		TACHO_SCHED_MIGRATION
	} kind;
	const struct tacho_sample *sample;
	uint64_t time_ns;
	const struct tacho_span_thread *thread; /* that was running */
	const struct tacho_span_thread *other;	/* that runs next, or is woken or moved */

	/* Of a switch: the run that it ends, and the wait before that, which includes the delay. */
	uint64_t run_ns, wait_ns, delay_ns;
	char state; /* as ps shows it */
	struct tacho_bytes next_name;

	int32_t from_cpu, to_cpu; /* of a migration */
};

/** All zeros is everything. What is left out is neither shown nor added up. */
struct tacho_sched_opts {
	tacho_ids cpus, pids, tids;
	struct tacho_span window; /* an end of 0 is none */
	struct tacho_error *(*show)(void *context, const struct tacho_sched_event *event);
	void *context;
};

struct tacho_sched_cpu {
	uint64_t switched_ns; /* 0: not yet */
	int32_t running_tid;
	struct tacho_span_thread idle;
	struct tacho_sched_thread idle_totals;
};

/** Set `opts`, and leave the rest zero. */
struct tacho_run_queues {
	struct tacho_sched_opts opts;

	struct tacho_span_stage stage;
	TACHO_VEC(struct tacho_sched_cpu *) cpus; /* NULL for one without events */
	struct tacho_span extent;		  /* from the first switch to the last */

	/* Private. */
	struct tacho_table states;
	uint64_t switches, gaps;
};

/** Frees the lists of its options too. */
void tacho_run_queues_fini(struct tacho_run_queues *queues);

/** Warnings go to the stream's. */
TACHO_MUST_CHECK struct tacho_error *tacho_run_queues_run(struct tacho_run_queues *queues,
							  struct tacho_stream *stream);

/** The delays of one thread, or of all that have one name. */
struct tacho_latency_row {
	const struct tacho_span_thread *thread; /* the first */
	size_t threads;
	struct tacho_span_totals delays;
	uint64_t runtime_ns;
};

/** A vector. */
struct tacho_latency_rows {
	struct tacho_latency_row *items;
	size_t count, capacity;
};

/** Append a row for each thread that got a CPU, or for each name of one. */
TACHO_MUST_CHECK struct tacho_error *tacho_run_queues_latencies(
	const struct tacho_run_queues *queues, bool by_name, struct tacho_latency_rows *out);

#endif
