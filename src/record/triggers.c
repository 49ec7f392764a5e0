#include "record/triggers.h"

#include <stdio.h>

#include "base/clock.h"

/* A snapshot waits this long after the last sign of trouble, and at most this long after the first.
 */
#define AFTERMATH_NS (300 * TACHO_NS_PER_MS)
#define LONGEST_WAIT_NS (10 * TACHO_NS_PER_S)

/* Returns whether it is the worst since the last snapshot, and so should give the cause. */
static bool fire(struct tacho_triggers *triggers, uint64_t time_ns, double excess)
{
	if (triggers->snapshot_ns && time_ns < triggers->snapshot_ns + triggers->opts->interval_ns)
		return false;
	if (!triggers->fired_ns) {
		triggers->fired_ns = time_ns;
		triggers->excess = 0;
	}
	triggers->held_ns = TACHO_MAX(triggers->held_ns, time_ns);
	if (excess < triggers->excess)
		return false;
	triggers->excess = excess;
	return true;
}

static uint64_t step_ns(const struct tacho_trigger *trigger)
{
	return TACHO_MAX(trigger->ns / TACHO_TRIGGER_STEPS, 1);
}

void tacho_triggers_add_cpu_time(struct tacho_triggers *triggers, uint64_t time_ns,
				 uint64_t period_ns)
{
	for (size_t i = 0; i < triggers->opts->count; i++) {
		const uint64_t number = time_ns / step_ns(&triggers->opts->items[i]);
		struct tacho_cpu_step *step =
			&triggers->steps[i][number % TACHO_COUNT(triggers->steps[i])];

		if (step->number < number)
			*step = (struct tacho_cpu_step){ number, 0 };
		step->used_ns += step->number == number ? period_ns : 0;
	}
}

static void check_cpu(struct tacho_triggers *triggers, size_t index, uint64_t time_ns)
{
	const struct tacho_trigger *trigger = &triggers->opts->items[index];
	const uint64_t present = time_ns / step_ns(trigger);
	uint64_t used_ns = 0;

	for (size_t i = 0; i < TACHO_COUNT(triggers->steps[index]); i++) {
		const struct tacho_cpu_step *step = &triggers->steps[index][i];

		if (step->number < present && step->number + TACHO_TRIGGER_STEPS >= present)
			used_ns += step->used_ns;
	}

	const double cpus = (double)used_ns / (double)trigger->ns;
	if (cpus > trigger->cpus && fire(triggers, time_ns, cpus / trigger->cpus))
		snprintf(triggers->cause, sizeof(triggers->cause),
			 "the use of the CPU reached %.0f%%", 100 * cpus);
}

static bool is_named(const char *spec, const char *function)
{
	const size_t extra = strlen(spec) - strlen(function);

	return strlen(spec) >= strlen(function) && strcmp(spec + extra, function) == 0 &&
	       (!extra || spec[extra - 1] == ':');
}

void tacho_triggers_add_call(struct tacho_triggers *triggers, const char *function,
			     uint64_t start_ns, uint64_t end_ns, bool has_ended)
{
	const uint64_t length_ns = end_ns - TACHO_MIN(start_ns, end_ns);

	for (size_t i = 0; i < triggers->opts->count; i++) {
		const struct tacho_trigger *trigger = &triggers->opts->items[i];

		/* One that hangs is news only once. */
		if (trigger->kind != TACHO_TRIGGER_CALL || length_ns <= trigger->ns ||
		    (!has_ended && start_ns + trigger->ns < triggers->snapshot_ns) ||
		    (trigger->function && !is_named(trigger->function, function)))
			continue;
		if (fire(triggers, end_ns, (double)length_ns / (double)trigger->ns))
			snprintf(triggers->cause, sizeof(triggers->cause),
				 "a call of %.128s %s %.1f ms", function,
				 has_ended ? "took" : "has not returned after",
				 (double)length_ns / TACHO_NS_PER_MS);
	}
}

bool tacho_triggers_take_due(struct tacho_triggers *triggers, uint64_t time_ns)
{
	const uint64_t wait_ns = triggers->window_ns
					 ? TACHO_MIN(triggers->window_ns / 2, LONGEST_WAIT_NS)
					 : LONGEST_WAIT_NS;

	for (size_t i = 0; i < triggers->opts->count; i++)
		if (triggers->opts->items[i].kind == TACHO_TRIGGER_CPU)
			check_cpu(triggers, i, time_ns);
	if (!triggers->fired_ns ||
	    time_ns < TACHO_MIN(triggers->held_ns + AFTERMATH_NS, triggers->fired_ns + wait_ns))
		return false;
	triggers->fired_ns = 0;
	triggers->snapshot_ns = time_ns;
	return true;
}
