/* When each thread of a recording lived and waited, and who woke it. It ran for the rest. */
#ifndef TACHO_PROFILE_SCHEDULE_H
#define TACHO_PROFILE_SCHEDULE_H

#include "stream/spans.h"
#include "stream/stream.h"

/** What may have ended a sleep whose waker was not recorded. */
enum tacho_wait_end {
	TACHO_ENDED_AS_RECORDED, /* the waker is known, or the call is one that no thread ends */
	TACHO_ENDED_BY_ANYTHING,
	/* By an exit, if by any of the threads. What an exit wakes has no waker on newer kernels.
	 */
	TACHO_ENDED_BY_CHILD,
	TACHO_ENDED_BY_SIBLING, /* a join */
	TACHO_ENDED_BY_CLOSE,	/* of a pipe, by any other process */
	TACHO_ENDED_BY_UNLOCK,	/* with `finds_locks`; also if the waker is known */
};

/** One time off the CPU: asleep from its start, and then ready to run. Either part may be empty. */
struct tacho_schedule_wait {
	uint64_t start_ns, end_ns;
	uint32_t ready_ns;
	uint32_t waker_tid : 28; /* 0 unless it is a thread */
	uint32_t ending : 3;	 /* enum tacho_wait_end */
	bool only_ready : 1;	 /* so `ready_ns`, which may be too small for it, is unused */
};

static inline uint64_t tacho_wait_woken_ns(const struct tacho_schedule_wait *wait)
{
	return wait->only_ready ? wait->start_ns : wait->end_ns - wait->ready_ns;
}

/** A thread, from its fork to its exit. One tid may have several, in turn. */
struct tacho_schedule_thread {
	int32_t pid, tid;
	uint32_t parent;	/* that forked it; TACHO_NO_ID if that was not recorded */
	uint32_t previous;	/* that had its tid, or TACHO_NO_ID */
	int32_t parent_pid;	/* that forked its process; 0 if that was not recorded */
	struct tacho_span life; /* within the schedule's extent */
	bool exited;
	bool unseen;  /* only its fork was recorded, as with --no-inherit; its life is empty */
	bool off_cpu; /* while it is read: its last wait has no end yet */
	TACHO_VEC(struct tacho_schedule_wait) waits; /* in order */
};

/** All zeros is empty. Threads are numbered by their place in `threads`. */
struct tacho_schedule {
	TACHO_VEC(struct tacho_schedule_thread) threads;
	TACHO_VEC(uint32_t) exits; /* threads, in the order of their exits */
	struct tacho_table latest; /* by tid */
	struct tacho_span extent;
	TACHO_VEC(struct tacho_span) pauses; /* in order; what threads did then is unknown */
	bool has_wakers;		     /* wake-ups among its threads were recorded */
	bool finds_locks; /* set before reading, to tell waits for locks by their symbols */
};

/** Whether it has waits, from --wall, or the records of context switches. */
bool tacho_recording_has_schedule(const struct tacho_recording *recording);

/** Run an unread stream. It takes 24 bytes for each context switch. */
TACHO_MUST_CHECK struct tacho_error *tacho_schedule_read(struct tacho_schedule *schedule,
							 struct tacho_stream *stream);
void tacho_schedule_fini(struct tacho_schedule *schedule);

/** The last thread to have got this tid by then, or TACHO_NO_ID. It may have exited since. */
uint32_t tacho_schedule_find(const struct tacho_schedule *schedule, int32_t tid, uint64_t time_ns);

/** How many of a thread's waits start before this time. */
size_t tacho_schedule_waits_before(const struct tacho_schedule_thread *thread, uint64_t time_ns);

/** Take the next part outside the pauses from the start of `rest`. False if there is none. */
bool tacho_schedule_next_recorded(const struct tacho_schedule *schedule, struct tacho_span *rest,
				  struct tacho_span *out);

/** How much of a span is outside the pauses. */
uint64_t tacho_schedule_recorded_ns(const struct tacho_schedule *schedule, struct tacho_span span);

/** How long a thread was not known to wait, in all. */
uint64_t tacho_schedule_running_ns(const struct tacho_schedule_thread *thread);

#endif
