#include "record/inject/inject.h"

#include <sys/mman.h>

#include "record/copy.h"
#include "record/inject/build_ids.h"
#include "record/inject/jitted.h"

struct injection {
	struct tacho_stream *stream;
	struct tacho_inject_opts opts;
	struct tacho_writer *writer;
	struct tacho_id_injector ids;
	struct tacho_jitted *jitted; /* NULL unless it is wanted */
	uint64_t samples;
};

static void injection_fini(struct injection *injection)
{
	injection->stream->before_wait = NULL;
	tacho_writer_close(injection->writer);
	tacho_id_injector_fini(&injection->ids);
	tacho_jitted_free(injection->jitted);
}

static struct tacho_error *flush_if_full(struct injection *injection)
{
	return tacho_writer_records(injection->writer)->length < TACHO_COPY_FLUSH_BYTES
		       ? NULL
		       : tacho_writer_flush(injection->writer);
}

static struct tacho_error *copy(struct injection *injection, const struct tacho_record *record)
{
	struct tacho_text *records = tacho_writer_records(injection->writer);

	tacho_text_append(records, record->bytes, record->size);
	tacho_text_append(records, record->payload, record->payload_size);
	return flush_if_full(injection);
}

static struct tacho_error *on_sample(struct injection *injection, const struct tacho_sample *sample,
				     const struct tacho_machine *machine)
{
	const bool wants_ids = injection->opts.sampled_ids && !injection->opts.all_ids;
	const struct tacho_locations *locations = NULL;

	injection->samples++;
	if (wants_ids || injection->jitted)
		TACHO_TRY(tacho_sample_locations(sample, machine, &locations));
	for (size_t i = 0; wants_ids && i < locations->count; i++)
		TACHO_TRY(tacho_id_injector_add(&injection->ids, locations->items[i].image));
	if (injection->jitted)
		TACHO_TRY(tacho_jitted_map(injection->jitted, sample->record, locations,
					   tacho_writer_records(injection->writer)));
	return copy(injection, sample->record);
}

/* With no callback for samples, each comes here once, whatever counters it has. */
static struct tacho_error *on_record(void *state, const struct tacho_record *record,
				     const struct tacho_machine *machine)
{
	struct injection *injection = state;

	if (record->type == PERF_RECORD_SAMPLE)
		return on_sample(injection, &injection->stream->resolver->decoder->sample, machine);
	if (record->type == TACHO_RECORD_CALLCHAIN_DEFERRED)
		return tacho_error_new(TACHO_ERR_UNSUPPORTED,
				       "record without defer; 'tacho report' reads it as it is",
				       "%s has deferred callchains", injection->stream->name);
	if (record->type == TACHO_RECORD_AUXTRACE_INFO && injection->jitted)
		return tacho_error_new(TACHO_ERR_UNSUPPORTED, "use perf for hardware traces",
				       "%s has a hardware trace, whose JIT code tacho cannot find",
				       injection->stream->name);
	/* Such a trace may lead anywhere. */
	if (record->type == TACHO_RECORD_AUXTRACE_INFO)
		injection->opts.all_ids |= injection->opts.sampled_ids;
	return tacho_copy_keeps(injection->stream->source, record->type) ? copy(injection, record)
									 : NULL;
}

static const struct tacho_image *image_of(struct tacho_stream *stream,
					  const struct tacho_mmap *mmap,
					  const struct tacho_machine *machine)
{
	const unsigned cpumode = tacho_cpumode(mmap->record->misc);
	const struct tacho_map *map = tacho_map_at(
		tacho_resolver_view(stream->resolver, machine, mmap->pid, mmap->tid),
		tacho_is_kernel_mode(cpumode) ? cpumode : PERF_RECORD_MISC_USER, mmap->start);

	return map && map->start == mmap->start ? map->image : NULL;
}

static struct tacho_error *on_mmap(void *state, const struct tacho_mmap *mmap,
				   const struct tacho_machine *machine)
{
	struct injection *injection = state;
	const struct tacho_image *image = injection->opts.all_ids && mmap->prot & PROT_EXEC
						  ? image_of(injection->stream, mmap, machine)
						  : NULL;

	if (injection->jitted)
		TACHO_TRY(tacho_jitted_unmap(injection->jitted, mmap->pid, mmap->start,
					     mmap->start + mmap->length));
	TACHO_TRY(tacho_id_injector_add(&injection->ids, image));
	if (!image || !injection->opts.mmap_ids || image->spec.kind == TACHO_IMAGE_JIT ||
	    !tacho_image_build_id(image).size || !mmap->record->event)
		return copy(injection, mmap->record);

	struct tacho_record record = *mmap->record;
	struct tacho_mmap identified = *mmap;
	record.type = PERF_RECORD_MMAP2;
	identified.record = &record;
	identified.build_id = tacho_image_build_id(image);
	tacho_encode_mmap(tacho_writer_records(injection->writer), &identified);
	return flush_if_full(injection);
}

static struct tacho_error *on_fork(void *state, const struct tacho_task *task,
				   const struct tacho_machine *machine)
{
	struct injection *injection = state;

	(void)machine;
	if (injection->jitted && task->pid == task->tid)
		TACHO_TRY(tacho_jitted_unmap(injection->jitted, task->pid, 0, UINT64_MAX));
	return copy(injection, task->record);
}

static struct tacho_error *pass_on(void *state, struct tacho_stream *stream)
{
	(void)stream;
	return tacho_writer_flush(((struct injection *)state)->writer);
}

static void warn_without_jitdump(struct tacho_stream *stream)
{
	tacho_vec_each(life, &tacho_images_lives(stream->images)->list)
		if ((*life)->jitdump)
			return;
	tacho_warn(&stream->diagnostics, TACHO_WARN_NO_JIT_SYMBOLS, NULL,
		   "have the runtime write one, as 'node --perf-prof' and 'python -X perf_jit' do; "
		   "a perf map needs no injection",
		   "no process in %s mapped a jitdump", stream->name);
}

struct tacho_error *tacho_inject(struct tacho_stream *stream, const struct tacho_inject_opts *opts,
				 struct tacho_inject_totals *out)
{
	const struct tacho_tool tool = { .size = sizeof(tool),
					 .ordered_events = true,
					 .ordering_requires_timestamps = true,
					 .mmap = on_mmap,
					 .mmap2 = on_mmap,
					 .fork = on_fork,
					 .other = on_record };
	TACHO_LOCAL(injection) injection = { stream, *opts, .ids.stream = stream };
	const size_t events = stream->recording.events.count;

	injection.opts.all_ids |= opts->mmap_ids;
	TACHO_TRY(tacho_copy_open(
		&stream->recording, stream->name,
		&(struct tacho_writer_opts){ .path = opts->output, .fd = STDOUT_FILENO },
		&injection.writer));

	const bool is_file = tacho_writer_file(injection.writer);
	if (opts->jit && !(injection.jitted = tacho_jitted_new(stream, is_file)))
		return tacho_error_no_memory();
	stream->runtimes = TACHO_RUNTIMES_HIDDEN; /* as other readers see the stacks */
	stream->trace_unwanted = true;
	stream->after_batch = NULL;
	stream->before_wait = pass_on;
	stream->after_batch_context = &injection;
	TACHO_TRY(tacho_stream_run(stream, &tool, &injection));
	TACHO_TRY(tacho_copy_check_events(&stream->recording, stream->name, events));
	TACHO_TRY(tacho_copy_finish(injection.writer, stream->source));
	if (is_file)
		tacho_id_injector_cache(&injection.ids);
	if (opts->jit)
		warn_without_jitdump(stream);
	*out = (struct tacho_inject_totals){ injection.samples, injection.ids.added,
					     opts->jit ? tacho_jitted_count(injection.jitted) : 0 };
	return NULL;
}
