#include "capture/rate_control.h"

#include <inttypes.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "format/recording.h"

/* Stacks are taken to be shallow after so many samples that left a good part of a short copy. */
#define SHALLOW_SAMPLES 32
#define SHALLOW_BYTES (TACHO_SHORT_COPY_BYTES * 5 / 8)
/* Contention is remembered for this long, so that the level does not flutter. */
#define HOLD_NS TACHO_NS_PER_S
/* A thread that was being started during a change may have missed it. */
#define FIRST_REPEAT_NS (16 * TACHO_NS_PER_MS)
#define LAST_REPEAT_NS TACHO_NS_PER_S
#define LOW_FREQUENCY 900
#define NOTABLE_CUT_SHARE 0.005

struct tacho_rate_control {
	struct tacho_descriptors *descriptors;
	const struct tacho_levels *levels;
	struct tacho_contention contention;

	_Atomic int64_t threads;
	/* By the samples' clock. What a new thread or program needs is not known yet. */
	_Atomic uint64_t newcomer_ns, shallow_since_ns;
	_Atomic bool deep, nearly_full;
	_Atomic size_t level;

	atomic_flag updating; /* guards these: */
	uint64_t held_ns, changed_ns, repeat_after_ns;
	uint32_t wait_ms;

	/* The unwinding thread's: */
	uint64_t streak, streak_start_ns;
	uint64_t samples, cut;
	double sampled_s;
};

struct tacho_rate_control *tacho_rate_control_new(struct tacho_descriptors *descriptors,
						  struct tacho_contention contention)
{
	struct tacho_rate_control *control = malloc(sizeof(*control));

	if (control)
		*control = (struct tacho_rate_control){ .descriptors = descriptors,
							.levels = &descriptors->plan->levels,
							.contention = contention,
							.threads = (int64_t)contention.threads,
							.level = descriptors->level,
							.updating = ATOMIC_FLAG_INIT };
	return control;
}

void tacho_rate_control_free(struct tacho_rate_control *control)
{
	free(control);
}

void tacho_rate_control_track(struct tacho_rate_control *control,
			      const struct perf_event_header *record, uint64_t time_ns)
{
	const bool forks = record->type == PERF_RECORD_FORK;

	control->threads += forks - (record->type == PERF_RECORD_EXIT);
	if (forks ||
	    (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC))
		control->newcomer_ns = TACHO_MAX(control->newcomer_ns, time_ns);
}

void tacho_rate_control_measure(struct tacho_rate_control *control, const struct tacho_ring *ring)
{
	if (ring->head - ring->tail > ring->size / 16 * 11)
		control->nearly_full = true;
}

/* A ring that nearly filled shows what else holds a drainer up, such as other programs. */
static uint32_t expected_wait_ms(struct tacho_rate_control *control, uint64_t now_ns)
{
	struct tacho_contention contention = control->contention;
	const int64_t threads = control->threads;

	contention.threads = (size_t)TACHO_MAX(threads, 0);

	const uint32_t seen_ms = atomic_exchange(&control->nearly_full, false)
					 ? 2 * control->levels->items[control->level].lasts_ms
					 : 0;
	const uint32_t wait_ms = TACHO_MAX(tacho_contention_wait_ms(contention), seen_ms);
	if (wait_ms >= control->wait_ms || now_ns >= control->held_ns + HOLD_NS) {
		control->wait_ms = wait_ms;
		control->held_ns = now_ns;
	}
	return control->wait_ms;
}

void tacho_rate_control_update(struct tacho_rate_control *control)
{
	if (atomic_flag_test_and_set(&control->updating))
		return;

	const uint64_t now_ns = tacho_clock_ns();
	const bool shallow = !control->deep && control->shallow_since_ns > control->newcomer_ns;
	const size_t level =
		tacho_levels_choose(control->levels, expected_wait_ms(control, now_ns), shallow);
	const bool changes = level != control->level;
	const bool repeats = control->repeat_after_ns &&
			     control->repeat_after_ns <= LAST_REPEAT_NS &&
			     now_ns >= control->changed_ns + control->repeat_after_ns;

	if ((changes || repeats) && tacho_descriptors_try_level(control->descriptors, level)) {
		control->level = level;
		control->changed_ns = now_ns;
		control->repeat_after_ns =
			changes ? FIRST_REPEAT_NS : 32 * control->repeat_after_ns;
	}
	atomic_flag_clear(&control->updating);
}

void tacho_rate_control_learn(struct tacho_rate_control *control, const struct tacho_sample *sample,
			      uint64_t used_bytes, bool cut)
{
	const struct tacho_planned_event *event =
		&control->descriptors->plan->events.items[sample->record->event->index];
	const uint64_t time_ns = sample->record->time_ns;

	control->samples++;
	control->sampled_s += 1.0 / control->levels->items[event->level].frequency;
	control->cut += cut && tacho_level_is_short(control->levels, event->level);
	if (cut || used_bytes > SHALLOW_BYTES)
		control->deep = true;
	if (control->streak_start_ns <= control->newcomer_ns) {
		control->streak = 0;
		control->streak_start_ns = time_ns;
	}
	if (++control->streak == SHALLOW_SAMPLES)
		control->shallow_since_ns = control->streak_start_ns;
}

bool tacho_rate_control_is_urgent(const struct tacho_rate_control *control)
{
	return tacho_level_is_short(control->levels, control->level);
}

void tacho_rate_control_explain(const struct tacho_rate_control *control,
				struct tacho_diagnostics *diagnostics)
{
	const struct tacho_rings *rings = control->descriptors->rings;
	const struct tacho_planned_event *first = control->descriptors->plan->events.items;

	if (!control->samples)
		return;

	const double frequency = (double)control->samples / control->sampled_s;
	if (first->flexible_rate && frequency < LOW_FREQUENCY &&
	    frequency < 0.9 * control->levels->wanted_frequency)
		tacho_warn_error(
			diagnostics, TACHO_WARN_FREQUENCY_LOWERED, NULL,
			tacho_rings_advise(
				rings, 0,
				tacho_error_new(
					TACHO_ERR_LIMIT, NULL,
					"sampled at %.0f Hz on average, so that buffers of %zu "
					"KiB could hold complete stacks",
					frequency, rings->sample_size / 1024),
				"run as root, or set the rate with -F"));
	if ((double)control->cut > NOTABLE_CUT_SHARE * (double)control->samples)
		tacho_warn(diagnostics, TACHO_WARN_BUFFER_SHRUNK, NULL,
			   "use --call-graph dwarf,65528 with a low -F, or run as root",
			   "%" PRIu64 " stacks are truncated: they grew past %d KiB while "
			   "only that much was being copied",
			   control->cut, TACHO_SHORT_COPY_BYTES / 1024);
}
