#include "run/counters.h"

#include "count/live.h"

struct run_counters {
	struct tacho_target target;
	struct tacho_counts counts;
	struct tacho_diagnostics diagnostics; /* never shown: the recorder says the same */
	size_t ends[RUN_COUNTS];	      /* of each one's counters; a hybrid CPU has several */
};

void run_counters_close(struct run_counters *counters)
{
	if (!counters)
		return;
	tacho_counts_fini(&counters->counts);
	tacho_target_fini(&counters->target);
	tacho_diagnostics_fini(&counters->diagnostics);
	free(counters);
}

struct tacho_error *run_counters_open(struct tacho_catalog *catalog,
				      struct tacho_target_opts *target, pid_t child, bool inherit,
				      struct run_counters **out)
{
	/* So few of the CPU's counters, that the sampled event never has to take turns. */
	static const char *const events[RUN_COUNTS] = { "task-clock", "context-switches",
							"page-faults", "cycles", "instructions" };
	TACHO_SCOPED(run_counters) counters = calloc(1, sizeof(*counters));
	unsigned flags = inherit ? TACHO_OPEN_INHERIT : 0;

	if (!counters)
		return tacho_error_no_memory();
	TACHO_TRY(tacho_target_init(&counters->target, target, &counters->diagnostics));
	if (counters->target.kind == TACHO_TARGET_COMMAND) {
		TACHO_TRY(tacho_target_set_child(&counters->target, child));
		flags |= TACHO_OPEN_ON_EXEC;
	}
	for (size_t i = 0; i < RUN_COUNTS; i++) {
		/* On whole CPUs the clock runs while they idle, so it says nothing. */
		if (i != RUN_CPU_NS || counters->target.kind != TACHO_TARGET_CPUS)
			TACHO_TRY(tacho_counts_parse(&counters->counts, catalog, events[i], NULL));
		counters->ends[i] = counters->counts.counters.count;
	}
	TACHO_TRY(tacho_counts_open(&counters->counts, &counters->target, flags,
				    &counters->diagnostics));
	if (!(flags & TACHO_OPEN_ON_EXEC))
		TACHO_TRY(tacho_counts_switch(&counters->counts, true));
	*out = TACHO_STEAL(counters);
	return NULL;
}

struct tacho_error *run_counters_read(struct run_counters *counters, struct run_totals *out)
{
	struct tacho_counts *counts = &counters->counts;

	TACHO_TRY(tacho_counts_read(counts));
	for (size_t which = 0, i = 0; which < RUN_COUNTS; which++) {
		for (; i < counters->ends[which]; i++) {
			const struct tacho_counter *counter = &counts->counters.items[i];

			/* Threads switch in the kernel, so without it that count is a false 0. */
			if (counter->unsupported ||
			    (which == RUN_SWITCHES && counter->live.user_only))
				continue;
			out->known[which] = true;
			for (size_t cell = 0; cell < counter->instances.count; cell++)
				out->counts[which] += tacho_reading_scaled(
					tacho_counter_reading(counts, counter, cell, false));
		}
	}
	return NULL;
}
