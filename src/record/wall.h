/* Time off the CPU: from context switches to samples whose periods are how long they lasted. */
#ifndef TACHO_RECORD_WALL_H
#define TACHO_RECORD_WALL_H

#include "record/schema.h"
#include "record/totals.h"
#include "record/waits/cause.h"
#include "record/waits/exits.h"
#include "record/waits/known_stacks.h"
#include "record/waits/missed_ticks.h"
#include "record/waits/notes.h"
#include "record/waits/overlap.h"
#include "record/waits/wakers.h"

struct tacho_wall_thread {
	int64_t tid;
	int32_t pid, cpu;
	const struct tacho_recorded_event *state; /* NULL while it runs */
	uint64_t start_ns, since_ns;		  /* of that state, and of its unwritten part */
	uint64_t switched_in_ns, exit_ns;
	int64_t unsampled_ns; /* see tacho_switch_overlap_has */
	struct tacho_missed_ticks missed;
	uint64_t forked_ns; /* until it first runs; then 0 */
	bool exited;
	uint32_t quick_switches; /* since `counted_ns` */
	uint64_t counted_ns;

	struct tacho_held_stack stack; /* where it last left the CPU */
	struct tacho_sleep_cause cause;
	/* When /proc gave one or both. That was of a later wait if this one ended before. */
	uint64_t looked_ns;
	bool stack_is_looked;
	bool is_noted; /* its cause needs no look */

	struct tacho_waker waker;
	struct tacho_held_stack waker_stack;

	struct tacho_switch_notes notes;
	uint64_t run_delay_ns; /* these two are from its last note */
	uint32_t arrivals;
};

/** Give it everything in time order. */
struct tacho_wall_clock {
	const struct tacho_schema *schema;
	struct tacho_file_totals *totals;
	struct tacho_runtimes *runtimes; /* whose overlay goes with each stack that is set */
	struct tacho_table threads;
	uint32_t exited;
	uint64_t resumed_ns; /* what a thread did before this is unknown */
	struct tacho_known_stacks known_stacks;
	struct tacho_wakers wakers;
	struct tacho_recent_exits exits;
	struct tacho_switch_overlap overlap;
	/* The newest times of the last two rounds. No sample may be as old as the first. */
	uint64_t rounds_ns[2];
	struct tacho_text raw;
	uint64_t kernel_chain[1 + TACHO_KERNEL_FRAMES];
};

void tacho_wall_clock_init(struct tacho_wall_clock *wall, const struct tacho_schema *schema,
			   struct tacho_file_totals *totals, struct tacho_runtimes *runtimes);
void tacho_wall_clock_fini(struct tacho_wall_clock *wall);

/** NULL if it is unknown. It lasts until the next record is taken in. */
static inline struct tacho_wall_thread *tacho_wall_clock_find(const struct tacho_wall_clock *wall,
							      int32_t tid)
{
	return tacho_table_find(&wall->threads, &(int64_t){ tid });
}

/** Take in the BPF program's notes so far. */
void tacho_wall_clock_read_notes(struct tacho_wall_clock *wall);

/** Give the sample of a context switch the kernel's frames, if its note has them. */
void tacho_wall_clock_add_kernel_frames(struct tacho_wall_clock *wall, struct tacho_sample *sample);

/** Set the stack at which a thread is about to leave the CPU. `copied` is before unwinding. */
TACHO_MUST_CHECK struct tacho_error *tacho_wall_clock_set_stack(struct tacho_wall_clock *wall,
								const struct tacho_sample *sample,
								const struct tacho_sample *copied);

/** A switch out starts a span, and a switch in appends it to `out`. */
TACHO_MUST_CHECK struct tacho_error *tacho_wall_clock_switch(struct tacho_wall_clock *wall,
							     const struct tacho_switch *change,
							     struct tacho_text *out);

/**
 * Say what woke a thread. `at` has the stack of a waker that is a thread, or is NULL. One wake-up
 * may be told of several times.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_wall_clock_wake(struct tacho_wall_clock *wall,
							   struct tacho_wall_thread *thread,
							   const struct tacho_waker *waker,
							   const struct tacho_sample *at);

/**
 * Take a sample of the clock as proof that its thread runs, in case the switch in was lost. False
 * if it should be left out, as its time is part of a wait. Its period grows by any missed ticks.
 */
bool tacho_wall_clock_running(struct tacho_wall_clock *wall, struct tacho_sample *sample);

/** Take in an exec. Whichever thread called it goes on with the pid as its tid. */
TACHO_MUST_CHECK struct tacho_error *tacho_wall_clock_exec(struct tacho_wall_clock *wall,
							   int32_t pid, uint64_t time_ns);

/** Take in a FORK or an EXIT. */
TACHO_MUST_CHECK struct tacho_error *tacho_wall_clock_task(struct tacho_wall_clock *wall,
							   const struct tacho_task *task);

/**
 * Append what has passed by `now_ns` of the spans that are at least this long. If that
 * is 0, they start anew; otherwise they continue.
 */
void tacho_wall_clock_flush(struct tacho_wall_clock *wall, uint64_t now_ns, uint64_t least_ns,
			    struct tacho_text *out);

void tacho_wall_clock_end_round(struct tacho_wall_clock *wall, uint64_t newest_ns);

/** Append and end all spans. */
void tacho_wall_clock_pause(struct tacho_wall_clock *wall, uint64_t now_ns, struct tacho_text *out);

#endif
