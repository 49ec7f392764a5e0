/* The tool behind script: which records are printed, and with which fields. */
#include "script/run.h"

#include "heap.h"
#include "profile/profile.h"
#include "script/workers.h"
#include "terminal.h"

#define WRITE_BYTES ((size_t)256 << 10)

static bool is_page_fault(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_PAGE_FAULTS ||
						    attr->config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
						    attr->config == PERF_COUNT_SW_PAGE_FAULTS_MAJ);
}

static struct tacho_error *make_plan(struct script *script,
				     const struct tacho_recorded_event *event, size_t name_width,
				     struct script_plan *out)
{
	const bool stacks = !script->options->hide_stacks && tacho_event_has_stacks(event);
	const unsigned fields = script_fields_of(&script->options->choice, event, stacks);
	struct tacho_text *label = &script->scratch;

	label->length = 0;
	tacho_text_repeat(label, ' ', (ptrdiff_t)(name_width - strlen(event->name)));
	tacho_text_name(label, event->name);
	tacho_text_add(label, ": ");
	*out = (struct script_plan){
		.fields = fields,
		.stacks = stacks && fields & FIELD_IP,
		.has_spans = tacho_event_has_spans(event),
		.unwound = event->attr.sample_type & PERF_SAMPLE_STACK_USER,
		.names_data = is_page_fault(&event->attr),
		.label = { tacho_arena_copy(&script->labels, label->bytes, label->length),
			   label->length },
	};
	if (fields & FIELD_TRACE && !tacho_stream_tracepoints(script->stream))
		out->fields &= ~FIELD_TRACE;
	return label->failed || !out->label.data ? tacho_error_no_memory() : NULL;
}

/* A pipe may bring more events at any time. */
static struct tacho_error *make_plans(struct script *script)
{
	const struct tacho_recording *recording = &script->stream->recording;
	size_t name_width = 0;

	script->event_plan = NULL;
	script->plans.count = 0;
	tacho_arena_fini(&script->labels);
	for (size_t i = 0; i < SCRIPT_HEADS; i++)
		script->heads[i].plan = NULL;
	if (!tacho_vec_reserve(&script->plans, recording->events.count))
		return tacho_error_no_memory();
	tacho_vec_each(event, &recording->events)
		name_width = TACHO_MAX(name_width, strlen((*event)->name));
	tacho_vec_each(event, &recording->events)
		TACHO_TRY(make_plan(script, *event, name_width,
				    &script->plans.items[script->plans.count++]));
	return NULL;
}

static uint64_t shown_time(struct script *script, uint64_t time_ns)
{
	const struct script_options *options = script->options;

	if (TACHO_LIKELY(!options->relative_time && !options->delta_time))
		return time_ns;

	const uint64_t origin_ns = script->origin_ns ? script->origin_ns : time_ns;
	script->origin_ns = options->delta_time && time_ns ? time_ns : origin_ns;
	return time_ns - TACHO_MIN(origin_ns, time_ns);
}

static struct tacho_error *end_line(struct script *script)
{
	if (TACHO_UNLIKELY(script->failure))
		return TACHO_STEAL(script->failure);
	return script->out.length >= WRITE_BYTES && !script->worker_resolver ? script_flush(script)
									     : NULL;
}

static bool passes_filter(const struct script *script, const struct tacho_sample *sample)
{
	const struct tacho_filter_spec *spec = &script->options->filter;
	const struct tacho_thread *thread = tacho_sample_thread(sample);
	const struct tacho_frame *frame = spec->dsos || spec->symbols ? tacho_sample_frame(sample)
								      : &(struct tacho_frame){ 0 };
	return tacho_filter_keeps(script->filter,
				  &(struct tacho_filter_subject){
					  thread->name, thread->pid, thread->tid, frame->image,
					  frame->image_path, frame->symbol, NULL, frame->offset,
					  tacho_sample_label_text(sample) });
}

static TACHO_HOT_INLINE struct tacho_error *print_sample(struct script *script,
							 const struct script_plan *plan,
							 const struct tacho_sample *sample,
							 const struct tacho_machine *machine)
{
	script->format->sample(script,
			       &(struct script_line){ sample->record, plan,
						      tacho_sample_view(sample, machine),
						      shown_time(script, sample->record->time_ns) },
			       sample);
	return end_line(script);
}

/* Each piece of a span that --time covers is shown as a span of its own. */
static struct tacho_error *print_filtered(struct script *script, const struct script_plan *plan,
					  const struct tacho_sample *sample,
					  const struct tacho_machine *machine)
{
	struct tacho_span rest, span;

	if (!tacho_sample_span(sample, &rest))
		return tacho_filter_covers(script->filter, sample->record) &&
				       passes_filter(script, sample)
			       ? print_sample(script, plan, sample, machine)
			       : NULL;

	struct tacho_record record = *sample->record;
	struct tacho_sample piece = *sample;

	piece.record = &record;
	while (tacho_filter_next_piece(script->filter, &record, &rest, &span) &&
	       passes_filter(script, sample)) {
		record.time_ns = span.end_ns;
		piece.period = tacho_span_length(span);
		TACHO_TRY(print_sample(script, plan, &piece, machine));
	}
	return NULL;
}

static struct tacho_error *on_sample(void *state, const struct tacho_sample *sample,
				     const struct tacho_recorded_event *event,
				     const struct tacho_machine *machine)
{
	struct script *script = state;

	if (TACHO_UNLIKELY(event->index >= script->plans.count))
		TACHO_TRY(make_plans(script));

	const struct script_plan *plan = &script->plans.items[event->index];
	if (!plan->fields)
		return NULL;
	return script->filter ? print_filtered(script, plan, sample, machine)
			      : print_sample(script, plan, sample, machine);
}

/* Whether the record is to be shown, and which thread it is about. */
static bool is_shown(const struct script_options *options, const struct tacho_decoder *decoded,
		     struct tacho_thread *out)
{
	const union tacho_decoded *as = &decoded->as;

	*out = (struct tacho_thread){ decoded->record.pid, decoded->record.tid, NULL };
	switch (decoded->record.type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		*out = (struct tacho_thread){ as->mmap.pid, as->mmap.tid, NULL };
		return options->mmaps;
	case PERF_RECORD_COMM:
		*out = (struct tacho_thread){ as->comm.pid, as->comm.tid, NULL };
		return options->tasks;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		*out = (struct tacho_thread){ as->task.pid, as->task.tid, NULL };
		return options->tasks;
	case PERF_RECORD_NAMESPACES:
		*out = (struct tacho_thread){ as->namespaces.pid, as->namespaces.tid, NULL };
		return options->namespaces;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		return options->switches;
	case PERF_RECORD_LOST:
		return options->losses;
	case PERF_RECORD_CGROUP:
		return options->cgroups;
	case TACHO_RECORD_FINISHED_ROUND:
		return options->rounds;
	default:
		return false;
	}
}

static struct tacho_error *on_other(void *state, const struct tacho_record *given,
				    const struct tacho_machine *machine)
{
	struct script *script = state;
	struct tacho_resolver *resolver =
		script->worker_resolver ? script->worker_resolver : script->stream->resolver;
	const struct tacho_decoder *decoded = resolver->decoder;
	struct tacho_record record = *given;
	struct tacho_thread thread;

	/* As in perf, only the filter on CPUs applies: what follows needs these to make sense. */
	if (!is_shown(script->options, decoded, &thread) ||
	    (record.cpu >= 0 &&
	     !tacho_filter_covers(script->filter, &(struct tacho_record){ .cpu = record.cpu })))
		return NULL;
	if (!record.event)
		record.event = script->stream->recording.events.items[0];
	if (record.event->index >= script->plans.count)
		TACHO_TRY(make_plans(script));
	if (!record.event->trailer_size) {
		const bool is_task =
			record.type == PERF_RECORD_FORK || record.type == PERF_RECORD_EXIT;

		record.pid = thread.pid;
		record.tid = thread.tid;
		record.cpu = 0;
		record.time_ns = is_task ? decoded->as.task.time_ns : 0;
	}
	script->format->record(script,
			       &(struct script_line){ &record,
						      &script->plans.items[record.event->index],
						      tacho_resolver_view(resolver, machine,
									  thread.pid, thread.tid),
						      shown_time(script, record.time_ns) },
			       decoded);
	return end_line(script);
}

/* A recording of counts has its CPUs and threads first, and then the counts in rounds. */

static struct tacho_error *on_cpu_map(void *state, const struct tacho_cpu_map *map,
				      const struct tacho_machine *machine)
{
	struct script *script = state;

	(void)machine;
	script->cpus.count = 0;
	return tacho_vec_append(&script->cpus, map->cpus, map->count) ? NULL
								      : tacho_error_no_memory();
}

static struct tacho_error *on_thread_map(void *state, const struct tacho_thread_map *map,
					 const struct tacho_machine *machine)
{
	struct script *script = state;

	(void)machine;
	script->threads.count = 0;
	for (size_t i = 0; i < map->count; i++)
		if (!tacho_vec_push(&script->threads, map->threads[i].tid))
			return tacho_error_no_memory();
	return NULL;
}

static struct tacho_error *on_count(void *state, const struct tacho_stat *count,
				    const struct tacho_machine *machine)
{
	struct script *script = state;

	(void)machine;
	return !count->event || tacho_vec_push(&script->counts, *count) ? NULL
									: tacho_error_no_memory();
}

static struct tacho_error *on_count_round(void *state, const struct tacho_stat_round *round,
					  const struct tacho_machine *machine)
{
	struct script *script = state;

	(void)machine;
	tacho_vec_each(count, &script->counts) {
		const bool has_cpu = count->cpu_index < script->cpus.count;
		const bool has_thread = count->thread_index < script->threads.count;

		script->format->count(script, count,
				      has_cpu ? script->cpus.items[count->cpu_index] : -1,
				      has_thread ? script->threads.items[count->thread_index] : -1,
				      round->time_ns);
		script->has_counted = true;
	}
	script->counts.count = 0;
	return script_flush(script);
}

/* Whoever watches a live pipe sees each line before the next wait. */
static struct tacho_error *flush_if_idle(void *state, struct tacho_stream *stream)
{
	struct script_workers *workers = state;

	return tacho_source_would_wait(stream->source) ? script_flush(workers->first) : NULL;
}

struct tacho_error *script_run(const struct script_options *options, struct tacho_stream *stream)
{
	static const struct tacho_tool tool = {
		.size = sizeof(tool),
		.ordered_events = true,
		.ordering_requires_timestamps = true,
		.sample = on_sample,
		.cpu_map = on_cpu_map,
		.thread_map = on_thread_map,
		.stat = on_count,
		.stat_round = on_count_round,
		.other = on_other,
	};
	TACHO_SCOPED(tacho_filter) filter = NULL;
	TACHO_LOCAL(script) script;
	TACHO_LOCAL(script_workers) workers = { .first = &script };

	cli_heap_favour_speed();
	script_init(&script, options, stream);
	TACHO_TRY(script_check_choice(&options->choice, &stream->recording));
	TACHO_TRY(tacho_filter_new(&options->filter, &filter));
	script.filter = filter;

	struct tacho_span extent = { 0 };
	if (options->filter.time)
		TACHO_TRY(tacho_stream_extent(stream, &extent));
	TACHO_TRY(tacho_filter_bind(script.filter, &stream->recording, extent));
	TACHO_TRY(tacho_filter_select(script.filter, stream, &stream->diagnostics));
	stream->after_batch = flush_if_idle;
	stream->take_slices = script_can_share_work(&script) ? script_workers_print : NULL;
	stream->after_batch_context = &workers;
	script_fail(&script, tacho_stream_run(stream, &tool, &script));
	script_fail(&script, script_flush(&script));
	script_workers_sum_up(&workers);
	tacho_truncations_warn(&script.truncations, &stream->diagnostics);

	/* Programs cut a recording into slices, of which some are empty, and heed any message. */
	const bool is_slice = options->filter.time || options->filter.cpus;
	if (!is_slice || isatty(STDERR_FILENO))
		tacho_filter_explain(script.filter, &stream->diagnostics);
	if (script.failure || script.has_printed || is_slice)
		return TACHO_STEAL(script.failure);
	cli_show_diagnostics_as(&stream->diagnostics, options->json);
	return tacho_error_new(TACHO_ERR_NOT_FOUND, "'tacho report --stats' lists what is there",
			       "%s has no samples to show", stream->name);
}
