/* Moving records from the rings, through the rewriter, to the output. */
#include <inttypes.h>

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

static struct tacho_text *records(const struct tacho_recorder *recorder)
{
	return tacho_writer_records(recorder->output.writer);
}

/* A reader holds each round back until the next, so one that had records is followed by another. */
static struct tacho_error *end_round(struct tacho_recorder *recorder)
{
	struct tacho_writer *writer = recorder->output.writer;
	const bool has_records = records(recorder)->length;

	recorder->flush_due_ns = tacho_clock_ns() + FLUSH_INTERVAL_NS;
	if (tacho_rewriter_holds_round(recorder->rewriter) ||
	    (recorder->schema.runnable && !recorder->opts.live && !recorder->ending_file &&
	     tacho_clock_ns() < recorder->round_due_ns)) {
		recorder->wrote_last_round |= has_records;
		return has_records ? tacho_writer_flush(writer) : NULL;
	}
	recorder->round_due_ns = tacho_clock_ns() + ROUND_OF_WAITS_NS;
	tacho_rewriter_end_round(recorder->rewriter);
	if (has_records || recorder->wrote_last_round)
		TACHO_TRY(tacho_writer_end_round(writer));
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
	TACHO_TRY(tacho_writer_flush(recorder->output.writer));
	recorder->file_begun_ns = tacho_clock_ns();
	recorder->file_begun_bytes = tacho_writer_size(recorder->output.writer);
	recorder->flush_due_ns = recorder->file_begun_ns + FLUSH_INTERVAL_NS;
	return NULL;
}

/* `settled_ns` is a time before which every record has been collected. */
static struct tacho_error *write_out(struct tacho_recorder *recorder, uint64_t settled_ns)
{
	tacho_rewriter_advance(
		recorder->rewriter, TACHO_MIN(settled_ns, tacho_drain_oldest_ns(recorder->drain)),
		recorder->opts.live || recorder->ending_file ? 0 : MAX_SPAN_NS, records(recorder));
	return end_round(recorder);
}

/* A backlog must not hold up what is ready. */
static bool cannot_wait(const struct tacho_recorder *recorder, size_t taken)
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

/* What one pass collects is due at the next. */
static struct tacho_error *pass(struct tacho_recorder *recorder)
{
	const uint64_t settled_ns = recorder->collected_ns;
	const size_t images = tacho_rewriter_images(recorder->rewriter);
	const struct perf_event_header *record;

	recorder->collected_ns = tacho_pipeline_now(recorder);
	TACHO_TRY(tacho_drain_collect(recorder->drain, tacho_rewriter_preview, recorder->rewriter));
	if (tacho_rewriter_images(recorder->rewriter) > images) {
		const uint64_t soon_ns = tacho_clock_ns() + FIRST_LOOK_NS;

		recorder->flush_due_ns = TACHO_MIN(recorder->flush_due_ns, soon_ns);
	}
	tacho_rewriter_read_notes(recorder->rewriter);
	for (size_t taken = 1; (record = tacho_drain_next(recorder->drain)); taken++) {
		if (record->type != PERF_RECORD_SAMPLE &&
		    recorder->sampled.kind != TACHO_TARGET_CPUS)
			tacho_secure_exec_track(&recorder->pending_execs, record,
						recorder->diagnostics);
		TACHO_TRY(tacho_rewriter_take(recorder->rewriter, record, records(recorder)));
		if (cannot_wait(recorder, taken))
			TACHO_TRY(write_out(recorder, settled_ns));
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

/* What a runtime's frames refer to is read from its memory, which does not stay as it was. */
uint64_t tacho_pipeline_due_ns(const struct tacho_recorder *recorder)
{
	const uint64_t seen_ns = tacho_rewriter_runtime_seen_ns(recorder->rewriter);
	const uint64_t hurried_ns = tacho_rewriter_runtime_hurried_ns(recorder->rewriter);
	const uint64_t now_ns = tacho_clock_ns();
	const uint64_t due_ns = looks_at_sleepers(recorder) ? TACHO_MIN(recorder->flush_due_ns,
									now_ns + LOOK_INTERVAL_NS)
							    : recorder->flush_due_ns;

	if (!seen_ns)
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

static void write_loss(const struct tacho_recorder *recorder, uint32_t type, size_t event,
		       uint64_t count)
{
	struct tacho_record record =
		tacho_schema_stamp(recorder->schema.stored.events.items[event], type, 0);

	if (count)
		tacho_encode_lost(records(recorder),
				  &(struct tacho_lost){ &record, record.id, count });
}

static struct tacho_error *explain_tracking_loss(const struct tacho_recorder *recorder)
{
	struct tacho_error *loss = tacho_error_new(
		TACHO_ERR_LIMIT, NULL,
		"records of threads and mappings were lost, so some symbols may be missing or wrong");

	return tacho_rings_advise(&recorder->rings,
				  tacho_rings_size_for_more_tracking(&recorder->rings), loss,
				  "record fewer processes");
}

/* NULL if nothing was lost. */
static struct tacho_error *explain_loss(const struct tacho_recorder *recorder,
					const struct tacho_recorded_file *file)
{
	const uint64_t lost = file->totals.lost;
	const double share = (double)lost / (double)(lost + file->totals.samples);

	if (!lost)
		return NULL;

	struct tacho_error *loss = tacho_error_new(
		TACHO_ERR_LIMIT, NULL,
		"the kernel dropped %" PRIu64
		" records: a buffer was full, or samples came too fast (%.2f%% lost)",
		lost, 100 * share);
	/* Neither -F nor -c applies to the context switches of --wall. */
	loss = tacho_rings_advise(&recorder->rings, 0, loss,
				  recorder->schema.sleeping &&
						  !recorder->opts.sampling.stacks.method
					  ? "use -g, which copies no stacks"
					  : "sample less often (-F or -c)");
	return tacho_warning_of(loss, TACHO_WARN_LOST_RECORDS, file->output.path, share);
}

/*
 * The kernel reports a loss only before the next record that fits, so add what is still unreported.
 * perf shows only the totals for each event. Those say the same again, and readers must not add
 * them.
 */
static struct tacho_error *account_for_loss(struct tacho_recorder *recorder, bool last,
					    struct tacho_file_totals *totals)
{
	uint64_t total = 0;

	for (size_t i = 0; i < recorder->plan.events.count; i++) {
		const uint64_t lost = tacho_descriptors_lost(&recorder->descriptors, i);

		if (i == recorder->lost_by_event.count &&
		    !tacho_vec_push(&recorder->lost_by_event, 0))
			return tacho_error_no_memory();
		if (recorder->plan.events.items[i].role != TACHO_ROLE_TRACKING)
			write_loss(recorder, PERF_RECORD_LOST_SAMPLES,
				   tacho_schema_stored_index(&recorder->plan, i),
				   lost - recorder->lost_by_event.items[i]);
		else if (lost)
			tacho_warn_error(recorder->diagnostics, TACHO_WARN_LOST_RECORDS, NULL,
					 explain_tracking_loss(recorder));
		recorder->lost_by_event.items[i] = lost;
		total += lost;
	}
	recorder->lost_in_files += totals->lost;
	if (last && total > recorder->lost_in_files) {
		write_loss(recorder, PERF_RECORD_LOST, 0, total - recorder->lost_in_files);
		totals->lost += total - recorder->lost_in_files;
	}
	return NULL;
}

static struct tacho_error *set_sample_times(struct tacho_recording *stored,
					    const struct tacho_file_totals *totals)
{
	TACHO_LOCAL(tacho_text) times = { 0 };

	tacho_encode_u64(&times, totals->first_ns);
	tacho_encode_u64(&times, totals->last_ns);
	return tacho_encode_feature(stored, TACHO_FEATURE_SAMPLE_TIME, &times);
}

static struct tacho_error *begin_next_file(struct tacho_recorder *recorder)
{
	recorder->schema.stored.features[TACHO_FEATURE_SAMPLE_TIME] = (struct tacho_bytes){ 0 };
	TACHO_TRY(tacho_output_begin(&recorder->output));
	tacho_rewriter_synthesize(recorder->rewriter, records(recorder));
	TACHO_TRY(tacho_writer_flush(recorder->output.writer));
	recorder->file_begun_ns = tacho_clock_ns();
	recorder->file_begun_bytes = tacho_writer_size(recorder->output.writer);
	return tacho_writer_install(recorder->output.writer);
}

struct tacho_error *tacho_pipeline_end_file(struct tacho_recorder *recorder, bool last)
{
	recorder->ending_file = true;
	TACHO_TRY(tacho_pipeline_catch_up(recorder));
	recorder->ending_file = false;
	TACHO_TRY(tacho_rewriter_release_all(recorder->rewriter, records(recorder)));

	struct tacho_recorded_file file = { .totals = tacho_rewriter_totals(recorder->rewriter) };
	TACHO_TRY(account_for_loss(recorder, last, &file.totals));
	if (last && recorder->rate)
		tacho_rate_control_explain(recorder->rate, recorder->diagnostics);
	TACHO_TRY(set_sample_times(&recorder->schema.stored, &file.totals));
	TACHO_TRY(tacho_rewriter_close_file(recorder->rewriter));
	TACHO_TRY(tacho_output_end(&recorder->output, &file.output));

	TACHO_SCOPED(tacho_error) loss = explain_loss(recorder, &file);
	file.loss = loss;
	if (recorder->opts.finished)
		recorder->opts.finished(recorder->opts.context, &file);
	tacho_output_close_ended(&recorder->output);
	return last ? NULL : begin_next_file(recorder);
}
