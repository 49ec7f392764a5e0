/* Time off the CPU: from context switches to samples whose periods are how long they lasted. */
#ifndef TACHO_RECORD_WALL_H
#define TACHO_RECORD_WALL_H

#include "record/schema.h"
#include "record/totals.h"
#include "runtime/runtimes.h"
#include "stack/unwind.h"

struct tacho_wall_thread {
	int64_t tid;
	int32_t pid, cpu;
	uint64_t since_ns; /* 0 while it runs */
	uint64_t exit_ns;
	bool preempted, exited;
	/* Where it last left the CPU. */
	uint16_t misc;
	uint64_t ip;
	struct tacho_addresses chain;
	struct tacho_live_overlay overlay;
};

/** Start it with TACHO_WALL_CLOCK. Give it everything in time order. */
struct tacho_wall_clock {
	const struct tacho_schema *schema;
	struct tacho_table threads;
	uint32_t exited;
	struct tacho_file_totals *totals;
	struct tacho_runtimes *runtimes; /* whose overlay goes with each stack that is set */
};

#define TACHO_WALL_CLOCK(of, into, with)                                                           \
	((struct tacho_wall_clock){ .schema = (of),                                                \
				    .totals = (into),                                              \
				    .runtimes = (with),                                            \
				    .threads = TACHO_TABLE(int64_t, struct tacho_wall_thread) })

void tacho_wall_clock_fini(struct tacho_wall_clock *wall);

/** Set the stack at which a thread is about to leave the CPU. */
TACHO_MUST_CHECK struct tacho_error *tacho_wall_clock_set_stack(struct tacho_wall_clock *wall,
								const struct tacho_sample *sample);

/** A switch out starts a span, and a switch in appends it to `out`. */
TACHO_MUST_CHECK struct tacho_error *tacho_wall_clock_switch(struct tacho_wall_clock *wall,
							     const struct tacho_switch *change,
							     struct tacho_text *out);

/** Take a sample as proof that its thread runs, in case the switch in was lost. */
void tacho_wall_clock_running(struct tacho_wall_clock *wall, int32_t tid);

/** Take in a FORK or an EXIT. */
TACHO_MUST_CHECK struct tacho_error *tacho_wall_clock_task(struct tacho_wall_clock *wall,
							   const struct tacho_task *task);

/** Append what has passed by `now_ns` of the spans that are at least this long. They go on. */
void tacho_wall_clock_flush(struct tacho_wall_clock *wall, uint64_t now_ns, uint64_t least_ns,
			    struct tacho_text *out);

/** Append and end all spans. */
void tacho_wall_clock_pause(struct tacho_wall_clock *wall, uint64_t now_ns, struct tacho_text *out);

#endif
