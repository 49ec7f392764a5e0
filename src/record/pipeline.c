/* Moving records from the rings, through the rewriter, to the output. */
#include "base/clock.h"
#include "format/decode.h"
#include "format/pause.h"
#include "kernel/proc.h"
#include "kernel/synthesize.h"
#include "record/recorder_state.h"

#define FLUSH_INTERVAL_NS (100 * TACHO_NS_PER_MS)
/* A new program's first samples are looked at sooner, to copy it before it can be overwritten. */
#define FIRST_LOOK_NS (10 * TACHO_NS_PER_MS)
/* How often samples are collected while a runtime is busy, and once it has long been idle. */
#define PROMPT_NS (TACHO_NS_PER_MS / 2)
#define PATIENT_PROMPT_NS (3 * TACHO_NS_PER_MS)
#define IDLE_PROMPT_NS (10 * TACHO_NS_PER_MS)
/* With sparse samples, each is collected at once for this long after a runtime needed that. */
#define WATCH_NS (TACHO_NS_PER_S / 2)
#define FLUSH_BYTES ((size_t)1024 * 1024)
#define RECORDS_BETWEEN_CHECKS 32
/* A longer wait is written in pieces, so that a file that is never finished has most of it. */
#define MAX_SPAN_NS TACHO_NS_PER_S
/* A sleep may be written only once its thread runs again, and no record may be over a round late.
 */
#define ROUND_OF_WAITS_NS TACHO_NS_PER_S
/* Without BPF, how often sleeping threads are looked at. */
#define LOOK_INTERVAL_NS (4 * TACHO_NS_PER_MS)
/* With more wake-ups than this in an interval, wakers' complete stacks cost too much. */
#define MAX_WAKEUPS 1000
#define WAKEUP_INTERVAL_NS (100 * TACHO_NS_PER_MS)

uint64_t tacho_pipeline_now(const struct tacho_recorder *recorder)
{
	struct timespec now;

	clock_gettime(recorder->opts.sampling.clock, &now);
	return (uint64_t)now.tv_sec * TACHO_NS_PER_S + (uint64_t)now.tv_nsec;
}

static struct tacho_text *records(struct tacho_recorder *recorder)
{
	return tacho_output_records(&recorder->output);
}

struct tacho_error *tacho_pipeline_flush(struct tacho_recorder *recorder, bool ends_round)
{
	struct tacho_output *output = &recorder->output;

	TACHO_TRY(tacho_output_flush(output, ends_round, tacho_rewriter_moment(recorder->rewriter),
				     tacho_pipeline_now(recorder)));
	if (tacho_output_has_window(&output->opts))
		tacho_rewriter_keep_from(recorder->rewriter, output->window.start);
	return NULL;
}

/* A reader holds each round back until the next, so one that had records is followed by another. */
static struct tacho_error *end_round(struct tacho_recorder *recorder)
{
	const bool has_records = records(recorder)->length;

	recorder->flush_due_ns = tacho_clock_ns() + FLUSH_INTERVAL_NS;
	if (tacho_rewriter_holds_round(recorder->rewriter) ||
	    (recorder->schema.runnable && !recorder->opts.live && !recorder->ending_file &&
	     tacho_clock_ns() < recorder->round_due_ns)) {
		recorder->wrote_last_round |= has_records;
		return tacho_pipeline_flush(recorder, false);
	}
	recorder->round_due_ns = tacho_clock_ns() + ROUND_OF_WAITS_NS;
	tacho_rewriter_end_round(recorder->rewriter);
	TACHO_TRY(tacho_pipeline_flush(recorder, has_records || recorder->wrote_last_round));
	recorder->wrote_last_round = has_records;
	return NULL;
}

static struct tacho_error *take_synthetic(struct tacho_recorder *recorder,
					  struct tacho_text *synthetic)
{
	TACHO_TRY(tacho_text_check(synthetic));
	for (size_t at = 0; at < synthetic->length;
	     at += tacho_peek_header(synthetic->bytes + at, false).size)
		TACHO_TRY(tacho_rewriter_take(recorder->rewriter, synthetic->bytes + at,
					      records(recorder)));
	synthetic->length = 0;
	return NULL;
}

static struct tacho_error *list_processes(const struct tacho_target *tracked, tacho_ids *out)
{
	TACHO_LOCAL(tacho_text) list = { 0 };

	if (tracked->kind == TACHO_TARGET_CPUS)
		return tacho_proc_pids(out);
	tacho_vec_each(thread, &tracked->threads)
		tacho_text_printf(&list, "%d,", thread->pid);
	return tacho_ids_parse(tacho_text_string(&list), out);
}

/* The events are open by now, so what changes while /proc is being read is in the rings. */
struct tacho_error *tacho_pipeline_start(struct tacho_recorder *recorder)
{
	const struct tacho_recorded_event *tracking = recorder->schema.tracking;
	const struct tacho_record stamp = { .type = PERF_RECORD_COMM, .event = tracking };
	const pid_t child = recorder->child.pid;
	TACHO_LOCAL(tacho_text) synthetic = { 0 };
	TACHO_AUTOFREE tacho_ids pids = { 0 };

	tacho_files_add_labels(recorder);
	tacho_synthesize_kernel(&synthetic, tracking);
	tacho_synthesize_cgroups(&synthetic, tracking);
	if (recorder->sampled.kind == TACHO_TARGET_COMMAND) {
		tacho_encode_comm(&synthetic, &(struct tacho_comm){ &stamp, child, child,
								    "tacho-exec", false });
		tacho_rewriter_await_exec(recorder->rewriter, recorder->child.program);
	} else {
		TACHO_TRY(list_processes(recorder->descriptors.tracked, &pids));
	}
	tacho_vec_each(pid, &pids) {
		TACHO_TRY(tacho_synthesize_process(&synthetic, tracking, *pid));
		TACHO_TRY(take_synthetic(recorder, &synthetic));
	}
	TACHO_TRY(take_synthetic(recorder, &synthetic));
	TACHO_TRY(tacho_pipeline_flush(recorder, false));
	recorder->file_begun_ns = tacho_clock_ns();
	recorder->file_begun_bytes = tacho_output_size(&recorder->output);
	recorder->flush_due_ns = recorder->file_begun_ns + FLUSH_INTERVAL_NS;
	return NULL;
}

/* `settled_ns` is a time before which every record has been collected. */
static struct tacho_error *write_out(struct tacho_recorder *recorder, uint64_t settled_ns)
{
	recorder->written_ns = TACHO_MIN(settled_ns, tacho_drain_oldest_ns(recorder->drain));
	tacho_rewriter_advance(recorder->rewriter, recorder->written_ns,
			       recorder->opts.live || recorder->ending_file ? 0 : MAX_SPAN_NS,
			       records(recorder));
	return end_round(recorder);
}

/* A backlog must not hold up what is ready. */
static bool cannot_wait(struct tacho_recorder *recorder, size_t taken)
{
	return records(recorder)->length >= FLUSH_BYTES ||
	       (taken % RECORDS_BETWEEN_CHECKS == 0 &&
		tacho_clock_ns() >= recorder->flush_due_ns + FLUSH_INTERVAL_NS / 2);
}

static void limit_waker_stacks(struct tacho_recorder *recorder)
{
	const uint64_t now_ns = tacho_clock_ns(),
		       count = tacho_rewriter_wakeups(recorder->rewriter);
	const bool too_many = count - recorder->wakeups.before > MAX_WAKEUPS;

	if (now_ns >= recorder->wakeups.since_ns + WAKEUP_INTERVAL_NS) {
		recorder->wakeups.since_ns = now_ns;
		recorder->wakeups.before = count;
	} else if (!too_many) {
		return;
	}
	if (recorder->sampling && too_many != recorder->wakeups.too_many) {
		tacho_descriptors_switch_waker_stacks(&recorder->descriptors, !too_many);
		recorder->wakeups.too_many = too_many;
	}
}

static struct tacho_error *take_records(struct tacho_recorder *recorder, size_t count,
					uint64_t settled_ns)
{
	for (size_t taken = 1; taken <= count; taken++) {
		const struct perf_event_header *record = tacho_drain_next(recorder->drain);

		if (record->type != PERF_RECORD_SAMPLE &&
		    recorder->sampled.kind != TACHO_TARGET_CPUS)
			tacho_secure_exec_track(&recorder->pending_execs, record,
						recorder->diagnostics);
		TACHO_TRY(tacho_rewriter_take(recorder->rewriter, record, records(recorder)));
		if (cannot_wait(recorder, taken))
			TACHO_TRY(write_out(recorder, settled_ns));
	}
	return NULL;
}

/* What one pass collects is due at the next. */
static struct tacho_error *pass(struct tacho_recorder *recorder)
{
	const uint64_t settled_ns = recorder->collected_ns;
	const size_t images = tacho_rewriter_images(recorder->rewriter);

	recorder->collected_ns = tacho_pipeline_now(recorder);
	TACHO_TRY(tacho_drain_collect(recorder->drain, tacho_rewriter_preview, recorder->rewriter));
	if (tacho_rewriter_images(recorder->rewriter) > images) {
		const uint64_t soon_ns = tacho_clock_ns() + FIRST_LOOK_NS;

		recorder->flush_due_ns = TACHO_MIN(recorder->flush_due_ns, soon_ns);
	}
	tacho_rewriter_read_notes(recorder->rewriter);
	for (struct tacho_due_records due; (due = tacho_drain_due(recorder->drain)).count;) {
		size_t count;

		TACHO_TRY(tacho_rewriter_look_ahead(recorder->rewriter, due, &count));
		TACHO_TRY(take_records(recorder, count, settled_ns));
	}
	limit_waker_stacks(recorder);
	return NULL;
}

static bool looks_at_sleepers(const struct tacho_recorder *recorder)
{
	return recorder->schema.sleeping && !recorder->waits_bpf;
}

struct tacho_error *tacho_pipeline_step(struct tacho_recorder *recorder)
{
	if (tacho_clock_ns() >= recorder->flush_due_ns) {
		TACHO_TRY(tacho_pipeline_catch_up(recorder));
	} else {
		TACHO_TRY(pass(recorder));
		if (tacho_rewriter_runtime_seen_ns(recorder->rewriter) ||
		    looks_at_sleepers(recorder) ||
		    (recorder->rate && tacho_rate_control_is_urgent(recorder->rate)))
			TACHO_TRY(pass(recorder));
	}
	return looks_at_sleepers(recorder) ? tacho_rewriter_look(recorder->rewriter) : NULL;
}

static uint64_t interval_ns(uint64_t busy_ns, uint64_t seen_ns, uint64_t now_ns)
{
	return TACHO_MIN(busy_ns + (now_ns - TACHO_MIN(seen_ns, now_ns)) / 64, IDLE_PROMPT_NS);
}

static bool can_watch(const struct tacho_recorder *recorder)
{
	return recorder->rings.is_sparse && recorder->rings.cpus.count <= TACHO_MAX_WATCHED_RINGS;
}

static bool is_hurried(const struct tacho_recorder *recorder)
{
	return tacho_rewriter_runtime_hurried_ns(recorder->rewriter) + WATCH_NS > tacho_clock_ns();
}

size_t tacho_pipeline_watch(const struct tacho_recorder *recorder,
			    struct pollfd out[TACHO_MAX_WATCHED_RINGS])
{
	size_t count = 0;

	if (can_watch(recorder) && is_hurried(recorder))
		tacho_vec_each(cpu, &recorder->rings.cpus)
			if (cpu->samples.control)
				out[count++] = (struct pollfd){ cpu->samples.fd, POLLIN, 0 };
	return count;
}

/* What a runtime's frames refer to is read from its memory, which does not stay as it was. */
uint64_t tacho_pipeline_due_ns(const struct tacho_recorder *recorder)
{
	const uint64_t seen_ns = tacho_rewriter_runtime_seen_ns(recorder->rewriter);
	const uint64_t hurried_ns = tacho_rewriter_runtime_hurried_ns(recorder->rewriter);
	const uint64_t now_ns = tacho_clock_ns();
	const uint64_t due_ns = looks_at_sleepers(recorder) ? TACHO_MIN(recorder->flush_due_ns,
									now_ns + LOOK_INTERVAL_NS)
							    : recorder->flush_due_ns;

	if (!seen_ns || can_watch(recorder) || (recorder->rings.is_sparse && !is_hurried(recorder)))
		return due_ns;
	return TACHO_MIN(due_ns,
			 now_ns + TACHO_MIN(interval_ns(PROMPT_NS, hurried_ns, now_ns),
					    interval_ns(PATIENT_PROMPT_NS, seen_ns, now_ns)));
}

struct tacho_error *tacho_pipeline_catch_up(struct tacho_recorder *recorder)
{
	const uint64_t now_ns = tacho_pipeline_now(recorder);

	/* A full queue leaves records in the rings, so two passes may not be enough. */
	TACHO_TRY(pass(recorder));
	do
		TACHO_TRY(pass(recorder));
	while (tacho_drain_oldest_ns(recorder->drain) <= now_ns);
	return write_out(recorder, now_ns);
}

struct tacho_error *tacho_pipeline_switched(struct tacho_recorder *recorder, bool on,
					    uint64_t now_ns)
{
	const struct tacho_target *sampled = &recorder->sampled;

	recorder->sampling = on;
	if (on && recorder->wakeups.too_many) {
		tacho_descriptors_switch_waker_stacks(&recorder->descriptors, true);
		recorder->wakeups.too_many = false;
	}
	if (!recorder->schema.sleeping && (on || !recorder->timed.list.count))
		return NULL;
	if (!on) {
		TACHO_TRY(tacho_pipeline_catch_up(recorder));
		tacho_rewriter_pause(recorder->rewriter, now_ns, records(recorder));
		return NULL;
	}
	/* There is no telling on which CPU, or in which cgroup, a blocked thread will next run. */
	if (sampled->cgroups.count || sampled->cpus.count < recorder->processes.cpus.count)
		return NULL;
	return tacho_rewriter_resume(recorder->rewriter, now_ns,
				     sampled->kind == TACHO_TARGET_THREADS ? &sampled->ids : NULL);
}

void tacho_pipeline_mark_pause(struct tacho_recorder *recorder, bool resumes, uint64_t now_ns)
{
	const struct tacho_recorded_event *first = recorder->schema.stored.events.items[0];

	if (recorder->schema.sleeping || first->attr.context_switch)
		tacho_encode_pause_change(records(recorder), tacho_schema_stamp(first, 0, 0).id,
					  (struct tacho_pause_change){ now_ns, resumes });
}
