#include "record/repair.h"

#include "catalog/catalog.h"
#include "format/features.h"
#include "kernel/tracing.h"
#include "record/copy.h"

struct repair {
	const struct tacho_repair_opts *opts;
	struct tacho_diagnostics *diagnostics;
	struct tacho_input *input;
	struct tacho_archive *archive;
	struct tacho_recording recording;
	struct tacho_source *source;
	struct tacho_writer *writer; /* NULL until the events are all known */
	struct tacho_text early;     /* the records until then */
	size_t events_written;
	TACHO_VEC(struct tacho_tracepoint_name) tracepoints;
};

static void repair_fini(struct repair *repair)
{
	tacho_writer_close(repair->writer);
	tacho_source_close(repair->source);
	tacho_recording_fini(&repair->recording);
	tacho_vec_fini(&repair->tracepoints);
	tacho_text_fini(&repair->early);
	tacho_archive_close(repair->archive);
	tacho_input_close(repair->input);
}

static struct tacho_error *open_input(struct repair *repair)
{
	const struct tacho_repair_opts *opts = repair->opts;

	TACHO_TRY(tacho_input_open(opts->input, &repair->input));
	TACHO_TRY(tacho_input_check_owner(repair->input, opts->force));
	TACHO_TRY(tacho_input_require_recording(repair->input));
	if (!opts->output && (!repair->input->by_path || !repair->input->is_plain_file ||
			      repair->input->format != TACHO_INPUT_RECORDING))
		return tacho_error_new(
			TACHO_ERR_INVALID, "name the new file with -o",
			"only an uncompressed perf.data file can be repaired in place");
	TACHO_TRY(tacho_source_open(repair->input, &repair->recording, repair->diagnostics,
				    &repair->archive, &repair->source));
	/* So far they can only say that it needs repair. */
	repair->recording.incomplete |= repair->diagnostics->list.count != 0;
	tacho_diagnostics_fini(repair->diagnostics);
	return NULL;
}

static size_t count_tracepoints(const struct tacho_recording *recording, const uint64_t *id)
{
	size_t count = 0;

	tacho_vec_each(event, &recording->events)
		count += (*event)->attr.type == PERF_TYPE_TRACEPOINT &&
			 (!id || (*event)->attr.config == *id);
	return count;
}

static struct tacho_error *match_tracepoint(void *state, const char *system, const char *name,
					    uint64_t id)
{
	struct repair *repair = state;

	for (size_t left = count_tracepoints(&repair->recording, &id); left; left--)
		if (!tacho_vec_push(&repair->tracepoints,
				    (struct tacho_tracepoint_name){ system, name }))
			return tacho_error_no_memory();
	return NULL;
}

/* perf writes the formats of tracepoints last, and reads nothing without them. */
static struct tacho_error *recover_formats(struct repair *repair)
{
	struct tacho_recording *recording = &repair->recording;
	TACHO_SCOPED(tacho_catalog) catalog = NULL;
	const char *root;

	TACHO_TRY(tacho_catalog_new(NULL, &catalog));
	TACHO_TRY(tacho_catalog_tracefs(catalog, &root));
	TACHO_TRY(tacho_catalog_tracepoints(catalog, "*", "*", match_tracepoint, repair));
	if (repair->tracepoints.count < count_tracepoints(recording, NULL))
		return tacho_error_new(TACHO_ERR_NOT_FOUND, "repair it on the machine that made it",
				       "this kernel does not have them");
	TACHO_TRY(tacho_tracing_describe(recording, root, repair->tracepoints.items,
					 repair->tracepoints.count));
	tacho_warn(repair->diagnostics, TACHO_WARN_TRACEPOINT_FORMAT, NULL,
		   "they are right only if this kernel made the recording",
		   "%s lacks the names and formats of its tracepoints, so the running "
		   "kernel's are used",
		   repair->opts->input);
	return tacho_feature_take(recording, TACHO_FEATURE_TRACING_DATA,
				  recording->features[TACHO_FEATURE_TRACING_DATA],
				  repair->diagnostics);
}

static struct tacho_error *open_output(struct repair *repair)
{
	const struct tacho_repair_opts *opts = repair->opts;
	struct tacho_recording *recording = &repair->recording;
	const struct tacho_writer_opts writer = {
		.path = opts->output ? opts->output : opts->input,
		.old_suffix = opts->output ? NULL : TACHO_UNREPAIRED_SUFFIX,
	};

	if (!recording->events.count)
		return tacho_error_new(TACHO_ERR_FORMAT, "record again", "%s describes no events",
				       opts->input);
	if (count_tracepoints(recording, NULL) &&
	    !recording->features[TACHO_FEATURE_TRACING_DATA].data) {
		struct tacho_error *err = recover_formats(repair);

		if (err)
			return tacho_error_within(err, "%s lacks the formats of its tracepoints",
						  opts->input);
	}
	repair->events_written = recording->events.count;
	TACHO_TRY(tacho_copy_open(recording, opts->input, &writer, &repair->writer));
	tacho_text_append(tacho_writer_records(repair->writer), repair->early.bytes,
			  repair->early.length);
	return NULL;
}

static struct tacho_error *copy_chunk(struct repair *repair, const struct tacho_chunk *chunk)
{
	const uint32_t type = chunk->recorder_type;

	if (!tacho_copy_keeps(repair->source, type))
		return NULL;
	/* A pipe may have other records before its last event. */
	if (!repair->writer && type) {
		tacho_text_append(&repair->early, chunk->bytes, chunk->size);
		return tacho_text_check(&repair->early);
	}
	if (!repair->writer)
		TACHO_TRY(open_output(repair));

	struct tacho_text *records = tacho_writer_records(repair->writer);
	tacho_text_append(records, chunk->bytes, chunk->size);
	return records->length < TACHO_COPY_FLUSH_BYTES ? NULL : tacho_writer_flush(repair->writer);
}

static struct tacho_error *copy_records(struct repair *repair)
{
	for (;;) {
		struct tacho_chunk chunk;

		TACHO_TRY(tacho_source_next(repair->source, &chunk));
		if (!chunk.size)
			return repair->writer ? NULL : open_output(repair);

		struct tacho_error *err = copy_chunk(repair, &chunk);
		tacho_block_evict(chunk.block, chunk.bytes, chunk.size);
		tacho_source_release(repair->source, &chunk);
		TACHO_TRY(err);
	}
}

struct tacho_error *tacho_repair(const struct tacho_repair_opts *opts,
				 struct tacho_diagnostics *diagnostics,
				 struct tacho_repair_result *out)
{
	TACHO_LOCAL(repair) repair = { .opts = opts, .diagnostics = diagnostics };

	*out = (struct tacho_repair_result){ 0 };
	tacho_recording_init(&repair.recording);
	TACHO_TRY(open_input(&repair));
	TACHO_TRY(copy_records(&repair));
	TACHO_TRY(tacho_source_check_unchanged(repair.source));
	TACHO_TRY(tacho_copy_check_events(&repair.recording, opts->input, repair.events_written));
	out->samples = tacho_source_totals(repair.source)->records[PERF_RECORD_SAMPLE];
	out->untouched =
		!opts->output && !repair.recording.incomplete && !repair.recording.pipe_form;
	if (out->untouched)
		return NULL;
	TACHO_TRY(tacho_copy_finish(repair.writer, repair.source));
	out->bytes = tacho_writer_size(repair.writer);
	return NULL;
}
