#include "profile/running_time.h"

#include <math.h>

/* Samples stand for time that exceeds their own by this fraction, plus this many deviations. */
#define TOLERANCE 0.05
#define DEVIATIONS 3
#define MAX_STEPS 100000
#define MIN_UNSAMPLED_WARNING 0.05

struct running_thread {
	int64_t tid;
	int32_t pid;
	double running_ns;
	struct tacho_total sampled;
	double scale;
	double placed_ns; /* the running time of its steps that have any */
};

struct running_step {
	struct running_step_key {
		int64_t tid;
		uint64_t step;
	} key;
	uint64_t start_ns; /* of its selected time */
	double running_ns;
};

void tacho_running_time_fini(struct tacho_running_time *running)
{
	tacho_table_fini(&running->threads);
	tacho_table_fini(&running->steps);
}

/* Add the selected parts of a span to the thread's running time, or with a `sign` of -1, take them.
 */
static bool add_selected(struct tacho_running_time *running, struct running_thread *thread,
			 struct tacho_span rest, double sign)
{
	const struct tacho_record record = { .tid = (int32_t)thread->tid };
	const uint64_t step_ns = running->step_ns;
	struct tacho_span piece;

	while (tacho_filter_next_piece(running->filter, &record, &rest, &piece)) {
		for (uint64_t length_ns; piece.start_ns < piece.end_ns;
		     piece.start_ns += length_ns) {
			struct running_step *step = tacho_table_get(
				&running->steps, &(struct running_step_key){
							 thread->tid, piece.start_ns / step_ns });

			if (!step)
				return false;
			length_ns = TACHO_MIN(tacho_span_length(piece),
					      step_ns - piece.start_ns % step_ns);
			step->start_ns = step->start_ns ? step->start_ns : piece.start_ns;
			step->running_ns += sign * (double)length_ns;
			thread->running_ns += sign * (double)length_ns;
		}
	}
	return true;
}

static struct running_thread *find_thread(const struct tacho_running_time *running, int32_t tid)
{
	return tacho_table_find(&running->threads, &(int64_t){ tid });
}

static struct tacho_error *take_sample(void *state, const struct tacho_sample *sample,
				       const struct tacho_recorded_event *event,
				       const struct tacho_machine *machine)
{
	struct tacho_running_time *running = state;
	struct running_thread *thread = find_thread(running, sample->record->tid);
	struct tacho_span span;

	(void)machine;
	if (!thread)
		return NULL;
	thread->pid = sample->record->pid;
	if (tacho_sample_span(sample, &span))
		return add_selected(running, thread, span, -1) ? NULL : tacho_error_no_memory();
	if (event->index == running->clock->index &&
	    tacho_filter_covers(running->filter, sample->record))
		tacho_total_add(&thread->sampled, (struct tacho_total){ sample->period, 1 });
	return NULL;
}

static struct tacho_error *take_task(void *state, const struct tacho_task *task,
				     const struct tacho_machine *machine)
{
	struct running_thread *thread = find_thread(state, task->tid);

	(void)machine;
	if (thread)
		thread->pid = task->pid;
	return NULL;
}

static struct tacho_error *add_threads(struct tacho_running_time *running, size_t input)
{
	const struct tacho_thread_ranges *ranges = tacho_filter_selected(running->filter, input);
	const double total_ns = (double)tacho_thread_ranges_length(ranges);

	while (total_ns / (double)running->step_ns > MAX_STEPS)
		running->step_ns *= 2;
	for (uint32_t i = 0; i < ranges->threads.count; i++) {
		struct running_thread *thread =
			tacho_table_get(&running->threads, tacho_table_at(&ranges->threads, i));

		if (!thread ||
		    !add_selected(running, thread, (struct tacho_span){ 0, UINT64_MAX }, 1))
			return tacho_error_no_memory();
	}
	return NULL;
}

static bool has_enough_samples(const struct running_thread *thread)
{
	const struct tacho_total sampled = thread->sampled;

	return sampled.period &&
	       thread->running_ns <=
		       (double)sampled.period *
			       (1 + TOLERANCE + DEVIATIONS / sqrt((double)sampled.count));
}

struct tacho_error *tacho_running_time_measure(struct tacho_running_time *running,
					       const struct tacho_profile *profile, uint16_t input,
					       const struct tacho_recorded_event *clock,
					       uint64_t step_ns)
{
	const struct tacho_tool tool = {
		.size = sizeof(tool), .sample = take_sample, .fork = take_task, .exit = take_task
	};
	TACHO_SCOPED(tacho_stream) pass = NULL;

	*running =
		(struct tacho_running_time){ profile->filter, clock, step_ns ? step_ns : UINT64_MAX,
					     TACHO_TABLE(int64_t, struct running_thread),
					     TACHO_TABLE(struct running_step_key,
							 struct running_step) };
	TACHO_TRY(add_threads(running, input));
	TACHO_TRY(
		tacho_stream_reopen(profile->inputs.items[input].stream, "selecting time", &pass));
	TACHO_TRY(tacho_stream_run(pass, &tool, running));
	for (uint32_t i = 0; i < running->threads.count; i++) {
		struct running_thread *thread = tacho_table_at(&running->threads, i);

		thread->scale = has_enough_samples(thread) ? TACHO_MAX(thread->running_ns, 0) /
								     (double)thread->sampled.period
							   : 1;
	}
	for (uint32_t i = 0; i < running->steps.count; i++) {
		const struct running_step *step = tacho_table_at(&running->steps, i);

		find_thread(running, (int32_t)step->key.tid)->placed_ns +=
			TACHO_MAX(step->running_ns, 0);
	}
	return NULL;
}

static uint64_t rounded(double ns)
{
	return ns < 0x1p63 ? (uint64_t)(ns + 0.5) : INT64_MAX;
}

uint64_t tacho_running_time_scale(const struct tacho_running_time *running,
				  const struct tacho_sample *sample)
{
	const struct running_thread *thread = find_thread(running, sample->record->tid);

	return thread ? rounded((double)sample->period * thread->scale) : sample->period;
}

/* What all unsampled entries have in common. */
static bool make_key(struct tacho_profile *profile, struct tacho_entry_key *key)
{
	if (!(profile->opts.needs & TACHO_NEED_IMAGE))
		return true;

	const struct tacho_profile_frame frame = {
		.function = tacho_profile_add_function(
			profile, &(struct tacho_function){ .name = TACHO_UNSAMPLED }),
		.cpumode = key->cpumode,
	};
	key->frame = frame.function == TACHO_NO_ID ? TACHO_NO_ID
						   : tacho_profile_add_frames(profile, &frame, 1);
	return key->frame != TACHO_NO_ID;
}

static struct tacho_error *add_step(struct tacho_profile *profile, struct tacho_entry_key key,
				    const struct running_thread *thread,
				    struct tacho_timed_sample piece)
{
	const struct tacho_profile_opts *opts = &profile->opts;
	const struct tacho_machines *machines = profile->inputs.items[key.input].stream->machines;
	char buffer[TACHO_COMM_BUFFER];
	const char *comm = tacho_machines_comm(
		machines, tacho_machines_last_comm(machines, (int32_t)thread->tid), buffer);
	const uint32_t name = tacho_strings_add(&profile->strings, comm, strlen(comm));

	if (name == TACHO_NO_ID)
		return tacho_error_no_memory();
	key.comm = opts->needs & TACHO_NEED_COMM ? name : 0;
	key.cpu = opts->needs & TACHO_NEED_CPU ? -1 : 0;
	if (opts->needs & TACHO_NEED_THREAD) {
		key.pid = thread->pid;
		key.tid = (int32_t)thread->tid;
		key.thread_name = name;
	}
	if (opts->needs & TACHO_NEED_LABELS)
		key.labels = tacho_profile_add_labels(
			profile, profile->inputs.items[key.input].stream,
			tacho_label_history_at(tacho_machines_labels(machines), thread->pid,
					       piece.time_ns));
	if (key.labels == TACHO_NO_ID)
		return tacho_error_no_memory();
	if (opts->needs & TACHO_NEED_TIME)
		key.time_ns = piece.time_ns - piece.time_ns % TACHO_MAX(opts->time_quantum_ns, 1);
	TACHO_TRY(tacho_profile_add_entry(profile, &key, (struct tacho_total){ piece.period, 0 },
					  NULL));

	const void *entry = tacho_table_find(&profile->entries, &key);
	if (!entry || !(opts->needs & TACHO_NEED_TIMED_SAMPLES))
		return NULL;
	piece.entry = tacho_table_id(&profile->entries, entry);
	return tacho_vec_push(&profile->timed_samples, piece) ? NULL : tacho_error_no_memory();
}

static void warn_unsampled(const struct tacho_running_time *running, struct tacho_profile *profile,
			   const char *input, double share)
{
	const bool user_only = running->clock->attr.exclude_kernel;

	if (share >= MIN_UNSAMPLED_WARNING)
		tacho_warn_share(&profile->diagnostics, TACHO_WARN_UNSAMPLED_TIME, input,
				 TACHO_MIN(share, 1),
				 user_only ? "sample the kernel too, which may take root"
					   : "record with a higher -F",
				 "%.1f%% of the time is " TACHO_UNSAMPLED
				 ": threads ran %s, or while sampling "
				 "was off",
				 100 * share,
				 user_only ? "in the kernel, which was not sampled"
					   : "too briefly for samples");
}

struct tacho_error *tacho_running_time_add_unsampled(const struct tacho_running_time *running,
						     struct tacho_profile *profile, uint16_t event,
						     uint16_t input)
{
	struct tacho_entry_key key = { .event = event,
				       .input = input,
				       .cpumode = PERF_RECORD_MISC_USER };
	uint64_t unsampled_ns = 0;

	for (uint32_t i = 0; i < running->steps.count; i++) {
		const struct running_step *step = tacho_table_at(&running->steps, i);
		const struct running_thread *thread = find_thread(running, (int32_t)step->key.tid);

		if (step->running_ns <= 0 || thread->running_ns <= 0 || has_enough_samples(thread))
			continue;

		const uint64_t length_ns =
			rounded((thread->running_ns - (double)thread->sampled.period) *
				(step->running_ns / thread->placed_ns));
		if (!unsampled_ns && !make_key(profile, &key))
			return tacho_error_no_memory();
		unsampled_ns += length_ns;
		TACHO_TRY(add_step(
			profile, key, thread,
			(struct tacho_timed_sample){ step->start_ns, length_ns, 0, true }));
	}
	if (unsampled_ns && profile->opts.wall != TACHO_WALL_OFF)
		warn_unsampled(running, profile, profile->inputs.items[input].name,
			       (double)unsampled_ns /
				       (double)tacho_profile_total(profile, event, input).period);
	return NULL;
}
