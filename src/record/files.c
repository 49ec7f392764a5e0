/* Finishing a recorder's files: one, a series, or snapshots. */
#include <inttypes.h>

#include "base/clock.h"
#include "capture/pending_loss.h"
#include "kernel/host.h"
#include "record/recorder_state.h"

static struct tacho_text *records(struct tacho_recorder *recorder)
{
	return tacho_output_records(&recorder->output);
}

void tacho_files_add_labels(struct tacho_recorder *recorder)
{
	const char *labels = recorder->opts.labels;

	if (labels && *labels)
		tacho_encode_labels(records(recorder),
				    recorder->schema.synthetic.stored->ids.items[0],
				    (struct tacho_labels_change){ TACHO_ALL_PROCESSES, 0, labels });
}

static void write_loss(struct tacho_recorder *recorder, uint32_t type, size_t event, uint64_t count)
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

/* Before Linux 6.0, events keep no count of their losses. */
static void add_pending_loss(struct tacho_recorder *recorder, struct tacho_file_totals *totals)
{
	tacho_drain_close(TACHO_STEAL(recorder->drain));

	const struct tacho_pending_loss pending =
		tacho_pending_loss_take(&recorder->rings, recorder->opts.sampling.clock);
	write_loss(recorder, PERF_RECORD_LOST, 0, pending.samples + pending.tracking);
	totals->lost += pending.samples + pending.tracking;
	totals->lost_tracking += pending.tracking;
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

	if (last && !(recorder->schema.tracking->attr.read_format & PERF_FORMAT_LOST))
		add_pending_loss(recorder, totals);

	bool lost_tracking = totals->lost_tracking;
	for (size_t i = 0; i < recorder->plan.events.count; i++) {
		const uint64_t lost = tacho_descriptors_lost(&recorder->descriptors, i);

		if (i == recorder->lost_by_event.count &&
		    !tacho_vec_push(&recorder->lost_by_event, 0))
			return tacho_error_no_memory();
		if (recorder->plan.events.items[i].role == TACHO_ROLE_TRACKING)
			lost_tracking |= lost > 0;
		else if (recorder->output.writer)
			write_loss(recorder, PERF_RECORD_LOST_SAMPLES,
				   tacho_schema_stored_index(&recorder->plan, i),
				   lost - recorder->lost_by_event.items[i]);
		recorder->lost_by_event.items[i] = lost;
		total += lost;
	}
	if (lost_tracking)
		tacho_warn_error(recorder->diagnostics, TACHO_WARN_LOST_RECORDS, NULL,
				 explain_tracking_loss(recorder));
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

/* The wall clock may have been set since the last file. A call may be older than `start_ns`. */
static struct tacho_error *begin_file(struct tacho_recorder *recorder, tacho_moment moment,
				      uint64_t start_ns)
{
	struct tacho_recording *stored = &recorder->schema.stored;

	stored->features[TACHO_FEATURE_SAMPLE_TIME] = (struct tacho_bytes){ 0 };
	TACHO_TRY(tacho_host_describe_clock(stored, recorder->opts.sampling.clock));
	TACHO_TRY(tacho_output_begin(&recorder->output));
	tacho_files_add_labels(recorder);
	tacho_rewriter_synthesize(recorder->rewriter, moment, records(recorder));
	if (start_ns && recorder->timed.list.count)
		tacho_pipeline_mark_pause(recorder, true, start_ns);
	return tacho_writer_flush(recorder->output.writer);
}

static struct tacho_error *finish_file(struct tacho_recorder *recorder, bool timestamped,
				       struct tacho_recorded_file *file)
{
	TACHO_TRY(set_sample_times(&recorder->schema.stored, &file->totals));
	TACHO_TRY(tacho_output_end(&recorder->output, timestamped, &file->output));

	TACHO_SCOPED(tacho_error) loss = explain_loss(recorder, file);
	file->loss = loss;
	if (recorder->opts.finished)
		recorder->opts.finished(recorder->opts.context, file);
	file->loss = NULL;
	tacho_output_close_ended(&recorder->output);
	return NULL;
}

static struct tacho_error *end_in_series(struct tacho_recorder *recorder, bool last,
					 struct tacho_recorded_file *file)
{
	TACHO_TRY(tacho_rewriter_close_file(recorder->rewriter));
	TACHO_TRY(finish_file(recorder, recorder->opts.output.timestamped, file));
	if (last)
		return NULL;
	TACHO_TRY(begin_file(recorder, tacho_rewriter_moment(recorder->rewriter),
			     recorder->written_ns));
	recorder->file_begun_bytes = tacho_output_size(&recorder->output);
	return tacho_writer_install(recorder->output.writer);
}

static struct tacho_error *explain_short_window(const struct tacho_recorder *recorder,
						const struct tacho_file_totals *totals)
{
	const struct tacho_flight_buffer *window = &recorder->output.window;

	if (!window->opts.ns || window->opts.bytes || !window->full_ns ||
	    window->full_ns + TACHO_NS_PER_S < recorder->written_ns)
		return NULL;
	return tacho_error_new(TACHO_ERR_LIMIT,
			       "allow more, as with a further --last 256M, or lower -F",
			       "only the last %.1f s fitted in %" PRIu64 " MiB of memory",
			       (double)(totals->last_ns - totals->first_ns) / TACHO_NS_PER_S,
			       TACHO_DEFAULT_WINDOW_BYTES >> 20);
}

static struct tacho_error *write_snapshot(struct tacho_recorder *recorder, bool last,
					  struct tacho_recorded_file *file)
{
	struct tacho_output *output = &recorder->output;

	TACHO_TRY(tacho_rewriter_keep_symbols(recorder->rewriter));
	TACHO_TRY(begin_file(recorder, output->window.start, output->window.start_ns));
	TACHO_TRY(tacho_flight_buffer_write(&output->window, output->recording, output->writer,
					    &file->totals));
	tacho_rewriter_add_running_calls(recorder->rewriter, recorder->written_ns, &file->totals,
					 records(recorder));
	write_loss(recorder, PERF_RECORD_LOST_SAMPLES, 0, file->totals.lost);
	tacho_warn_error(recorder->diagnostics, TACHO_WARN_BUFFER_SHRUNK, "--last",
			 explain_short_window(recorder, &file->totals));
	return finish_file(recorder, !last || output->opts.timestamped, file);
}

/* A flight recorder still has its records after a failure, so it goes on. */
static struct tacho_error *snapshot(struct tacho_recorder *recorder, bool last,
				    struct tacho_recorded_file *file)
{
	struct tacho_error *err = write_snapshot(recorder, last, file);

	tacho_writer_close(TACHO_STEAL(recorder->output.writer));
	if (!err || last)
		return err;
	file->failure = err = tacho_error_within(err, "a snapshot was not saved");
	if (recorder->opts.finished)
		recorder->opts.finished(recorder->opts.context, file);
	tacho_error_free(err);
	return NULL;
}

struct tacho_error *tacho_files_end(struct tacho_recorder *recorder, bool last, const char *cause)
{
	const struct tacho_output_opts *opts = &recorder->opts.output;

	recorder->ending_file = true;
	TACHO_TRY(tacho_pipeline_catch_up(recorder));
	recorder->ending_file = false;
	TACHO_TRY(tacho_rewriter_release_all(recorder->rewriter, records(recorder)));
	recorder->file_begun_ns = tacho_clock_ns();

	struct tacho_recorded_file file = { .totals = tacho_rewriter_totals(recorder->rewriter),
					    .cause = cause,
					    .is_last = last };
	if (last || recorder->output.writer)
		TACHO_TRY(account_for_loss(recorder, last, &file.totals));
	if (last && recorder->rate)
		tacho_rate_control_explain(recorder->rate, recorder->diagnostics);
	TACHO_TRY(tacho_pipeline_flush(recorder, false));
	if (opts->no_file)
		return tacho_rewriter_keep_symbols(recorder->rewriter);
	return tacho_output_has_window(opts) ? snapshot(recorder, last, &file)
					     : end_in_series(recorder, last, &file);
}
