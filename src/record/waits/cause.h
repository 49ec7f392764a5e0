/* What a sleeping thread waits in, what for, and until when. */
#ifndef TACHO_RECORD_WAITS_CAUSE_H
#define TACHO_RECORD_WAITS_CAUSE_H

#include "capture/wait_call.h"
#include "format/wait.h"

/** All zeros is unknown. */
struct tacho_sleep_cause {
	enum tacho_wait_cause cause;
	uint32_t syscall;
	enum tacho_resource_kind kind;
	uint64_t number;
	struct tacho_text name;
	uint64_t deadline_ns; /* a wake-up from then on is its timeout's; 0: it has none */
	bool is_loopback;     /* it waits for a socket whose peer is on this machine */
};

void tacho_sleep_cause_fini(struct tacho_sleep_cause *cause);
void tacho_sleep_cause_clear(struct tacho_sleep_cause *cause);

/** `second` is the call's second descriptor, or NULL. The sleep began at `start_ns`, by `clock`. */
void tacho_sleep_cause_set(struct tacho_sleep_cause *cause, const struct tacho_wait_call *call,
			   const struct tacho_open_file *file, const struct tacho_open_file *second,
			   clockid_t clock, uint64_t start_ns);

#endif
