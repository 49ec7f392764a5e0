/* How often to sample, and what each sample holds. */
#ifndef TACHO_CAPTURE_SAMPLING_H
#define TACHO_CAPTURE_SAMPLING_H

#include <time.h>

#include "base/error.h"

#define TACHO_DEFAULT_FREQUENCY 4000
#define TACHO_MAX_FREQUENCY UINT64_MAX /* whatever the kernel allows */
#define TACHO_MAX_STACK_BYTES 65528

enum tacho_stack_method {
	TACHO_STACKS_NONE,
	TACHO_STACKS_FP,
	TACHO_STACKS_DWARF,
	TACHO_STACKS_LBR,
};

struct tacho_stack_choice {
	enum tacho_stack_method method;
	uint32_t bytes;	 /* of stack to copy for DWARF; 0: as many as the buffers allow */
	uint16_t frames; /* the maximum that the kernel walks; 0: its limit */
	bool is_chosen;	 /* by the user, if only to have none */
	bool deferred;	 /* it walks the user's frames when the thread returns to them */
};

/** All zeros is the default, but for `clock`. An event's own terms override these. */
struct tacho_sampling {
	uint64_t frequency, period; /* 0: not given */
	uint64_t default_frequency; /* 0: TACHO_DEFAULT_FREQUENCY */
	bool strict_frequency;	    /* refuse one that is too high, rather than lower it */
	clockid_t clock;

	struct tacho_stack_choice stacks;
	bool keep_stacks; /* store the copies, and unwind nothing */
	bool no_runtimes; /* unwind only native frames */
	bool only_user_frames, only_kernel_frames;

	bool all_user, all_kernel, no_inherit;
	bool thread_counts;
	bool wall, all_wakers, switch_events, namespaces, cgroups;
	struct {
		const char **items; /* each is [PATH:]FUNCTION */
		size_t count, capacity;
	} calls;
	bool no_build_ids;
	bool clock_by_default; /* in place of cycles */
	bool default_event;    /* the user chose no event */

	/* More for each sample. */
	bool addresses, physical_addresses, data_page_size, code_page_size;
	bool data_source, data_mappings; /* `addresses` implies both */
	bool weight, transaction, cpu, raw, with_period;
	uint64_t branches;	       /* PERF_SAMPLE_BRANCH_* */
	uint64_t user_regs, intr_regs; /* see kernel/registers.h */
};

/** The event to sample if the user names none. */
const char *tacho_sampling_default_event(const struct tacho_sampling *sampling);

/** Parse fp[,FRAMES][,defer], dwarf[,BYTES], lbr or no. */
TACHO_MUST_CHECK struct tacho_error *tacho_stack_choice_parse(const char *text,
							      struct tacho_stack_choice *out);

/** Parse a list such as "any_call,u". */
TACHO_MUST_CHECK struct tacho_error *tacho_branches_parse(const char *text, uint64_t *out);

/** Parse a clock's name or number. */
TACHO_MUST_CHECK struct tacho_error *tacho_clock_parse(const char *text, clockid_t *out);

/** Whether stacks are unwound as they come, through language runtimes too. */
static inline bool tacho_sampling_reads_runtimes(const struct tacho_sampling *sampling)
{
	return !sampling->no_runtimes && !sampling->keep_stacks && !sampling->only_kernel_frames &&
	       (sampling->stacks.method == TACHO_STACKS_DWARF ||
		(sampling->wall && !sampling->stacks.method));
}

#endif
