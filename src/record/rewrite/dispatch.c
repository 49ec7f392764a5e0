/* A rewriter's life, and handing each record to the part that takes it. */
#include <sys/utsname.h>

#include "record/rewrite/state.h"
#include "record/synthesize_state.h"

void tacho_rewriter_free(struct tacho_rewriter *rewriter)
{
	if (!rewriter)
		return;
	tacho_unwind_workers_free(rewriter->workers);
	tacho_cache_writer_free(rewriter->cache_writer);
	tacho_moved_text_fini(&rewriter->moved_text);
	tacho_deferred_samples_fini(&rewriter->deferred);
	tacho_labeller_fini(&rewriter->labeller);
	tacho_duplicates_fini(&rewriter->duplicates);
	tacho_blocked_fini(&rewriter->blocked);
	tacho_wall_clock_fini(&rewriter->wall);
	tacho_call_timer_fini(&rewriter->calls);
	tacho_probe_traps_fini(&rewriter->traps);
	tacho_runtimes_fini(&rewriter->runtimes);
	tacho_far_stacks_fini(&rewriter->far);
	tacho_chain_builder_fini(&rewriter->chains);
	tacho_machines_free(rewriter->machines);
	tacho_images_free(rewriter->images);
	free(rewriter->decoder);
	free(rewriter);
}

struct tacho_error *tacho_rewriter_new(struct tacho_schema *schema,
				       const struct tacho_sampling *sampling,
				       const struct tacho_cache_writer_opts *keeping,
				       struct tacho_diagnostics *diagnostics,
				       struct tacho_rewriter **out)
{
	TACHO_SCOPED(tacho_rewriter) rewriter = malloc(sizeof(*rewriter));
	const struct perf_event_attr *attr = &schema->tracking->attr;

	if (!rewriter)
		return tacho_error_no_memory();
	*rewriter = (struct tacho_rewriter){
		.schema = schema,
		.keeping = *keeping,
		.defers = sampling->stacks.deferred,
		.kept_from = TACHO_END_OF_TIME,
		.decoder = tacho_decoder_new(&schema->live),
		.images =
			tacho_images_new(&(struct tacho_images_opts){ .diagnostics = diagnostics }),
		.clock = attr->use_clockid ? attr->clockid : CLOCK_MONOTONIC,
	};
	tacho_call_timer_init(&rewriter->calls, &rewriter->totals);
	tacho_runtimes_init(&rewriter->runtimes, rewriter->clock, diagnostics);
	tacho_wall_clock_init(&rewriter->wall, schema, &rewriter->totals, &rewriter->runtimes);
	if (tacho_sampling_reads_runtimes(sampling))
		rewriter->chains =
			(struct tacho_chain_builder){ .unwind = tacho_runtimes_unwind,
						      .unwind_context = &rewriter->runtimes };
	rewriter->blocked.runtimes = rewriter->chains.unwind_context;
	rewriter->chains.is_live = true;
	rewriter->machines = tacho_machines_new(rewriter->images);
	rewriter->cache_writer =
		tacho_cache_writer_new(keeping, rewriter->images, &schema->stored, diagnostics);
	if (!rewriter->decoder || !rewriter->images || !rewriter->cache_writer ||
	    !rewriter->machines)
		return tacho_error_no_memory();
	tacho_images_set_live(rewriter->images, rewriter->clock);
	*out = TACHO_STEAL(rewriter);
	return NULL;
}

uint64_t tacho_rewriter_runtime_seen_ns(const struct tacho_rewriter *rewriter)
{
	return rewriter->runtimes.seen_ns;
}

void tacho_rewriter_set_python(struct tacho_rewriter *rewriter,
			       struct tacho_python_capture *capture, struct tacho_python_bpf *bpf)
{
	rewriter->far.has_jit_reader = &rewriter->runtimes.has_jit_reader;
	rewriter->far.stub = rewriter->clock == CLOCK_MONOTONIC ? bpf : NULL;
	rewriter->runtimes.processes.python = capture;
}

void tacho_rewriter_set_waits(struct tacho_rewriter *rewriter, struct tacho_waits_bpf *bpf)
{
	struct utsname host;

	rewriter->wall.known_stacks.bpf = bpf;
	if (bpf && uname(&host) == 0)
		rewriter->wall.known_stacks.cpu = tacho_arch_find(host.machine);
}

void tacho_rewriter_set_rate_control(struct tacho_rewriter *rewriter,
				     struct tacho_rate_control *rate)
{
	rewriter->rate = rate;
}

void tacho_rewriter_be_frugal(struct tacho_rewriter *rewriter)
{
	rewriter->runtimes.trusts_bpf = true;
	tacho_images_be_frugal(rewriter->images);
}

void tacho_rewriter_set_triggers(struct tacho_rewriter *rewriter, struct tacho_triggers *triggers)
{
	rewriter->calls.triggers = triggers;
}

uint64_t tacho_rewriter_wakeups(const struct tacho_rewriter *rewriter)
{
	return rewriter->wall.wakers.count;
}

uint64_t tacho_rewriter_runtime_hurried_ns(const struct tacho_rewriter *rewriter)
{
	return rewriter->runtimes.hurried_ns;
}

size_t tacho_rewriter_images(const struct tacho_rewriter *rewriter)
{
	return tacho_images_count(rewriter->images);
}

static struct tacho_error *take_side_band(struct tacho_rewriter *rewriter,
					  const struct tacho_route *route, struct tacho_text *out)
{
	const struct tacho_schema *schema = rewriter->schema;
	const struct tacho_record *record = &rewriter->decoder->record;
	const union tacho_decoded *as = &rewriter->decoder->as;
	const struct tacho_record stored = tacho_rewriter_as_stored(record, route);

	switch (record->type) {
	case PERF_RECORD_LOST:
		rewriter->totals.lost += as->lost.count;
		rewriter->totals.lost_tracking += route->tracks ? as->lost.count : 0;
		tacho_call_timer_end_all(&rewriter->calls, TACHO_CALL_LOST, record->time_ns, out);
		tacho_encode_lost(out, &(struct tacho_lost){ &stored, stored.id, as->lost.count });
		return NULL;
	case PERF_RECORD_THROTTLE:
		rewriter->totals.throttles++;
		break;
	case PERF_RECORD_COMM:
		rewriter->awaits_exec &= !as->comm.exec;
		if (as->comm.exec)
			tacho_runtime_processes_forget(&rewriter->runtimes.processes, as->comm.pid);
		if (as->comm.exec && schema->sleeping)
			TACHO_TRY(tacho_wall_clock_exec(&rewriter->wall, as->comm.pid,
							record->time_ns));
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		if (as->task.pid == as->task.tid && record->type == PERF_RECORD_FORK)
			tacho_runtime_processes_forget(&rewriter->runtimes.processes, as->task.pid);
		else if (as->task.pid == as->task.tid)
			tacho_runtime_processes_exit(&rewriter->runtimes.processes, as->task.pid,
						     record->time_ns);
		if (record->type == PERF_RECORD_FORK && !rewriter->keeping.no_table)
			TACHO_TRY(tacho_labeller_see_parent(&rewriter->labeller, rewriter->machines,
							    &as->task));
		if (record->type == PERF_RECORD_EXIT) {
			tacho_call_timer_exit(&rewriter->calls, &as->task, out);
			tacho_far_stacks_exit(&rewriter->far, as->task.tid);
		}
		if (schema->sleeping)
			TACHO_TRY(tacho_wall_clock_task(&rewriter->wall, &as->task));
		break;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		if (!route->switches)
			break;
		TACHO_TRY(tacho_wall_clock_switch(&rewriter->wall, &as->context_switch, out));
		route = &schema->synthetic;
		if (!route->stored->attr.context_switch)
			return NULL;
		break;
	default:
		break;
	}
	tacho_schema_copy(schema, route, record, out);
	return NULL;
}

/* Such a sample needs no look at its thread or its images. */
static bool is_only_copied(const struct tacho_rewriter *rewriter, const struct tacho_route *route)
{
	return rewriter->keeping.no_table && !rewriter->schema->sleeping && !route->unwinds &&
	       !route->cpu_wide && !route->probe && !rewriter->calls.triggers;
}

static struct tacho_error *take_any_sample(struct tacho_rewriter *rewriter,
					   const struct tacho_route *route, struct tacho_text *out)
{
	const struct tacho_record *record = &rewriter->decoder->record;

	if (!is_only_copied(rewriter, route))
		return route->wakes ? tacho_rewriter_take_wakeup(rewriter, route, out)
				    : tacho_rewriter_take_sample(rewriter, route, out);
	tacho_schema_copy(rewriter->schema, route, record, out);
	tacho_file_totals_add(&rewriter->totals, record->time_ns);
	return NULL;
}

static struct tacho_error *take_released(struct tacho_rewriter *rewriter, struct tacho_text *out)
{
	struct tacho_text *ready = &rewriter->deferred.ready;
	const struct tacho_record *record = &rewriter->decoder->record;

	TACHO_TRY(tacho_text_check(ready));
	for (size_t at = 0; at < ready->length;
	     at += tacho_peek_header(ready->bytes + at, false).size)
		if (tacho_decode_sample(rewriter->decoder, ready->bytes + at, 0) == TACHO_DECODED)
			TACHO_TRY(take_any_sample(
				rewriter, tacho_schema_route(rewriter->schema, record->id), out));
	ready->length = 0;
	return NULL;
}

/* After an exit or an exec, the frames that a thread's samples wait for are gone. */
static struct tacho_error *release_deferred(struct tacho_rewriter *rewriter, const void *bytes,
					    struct tacho_text *out)
{
	const union tacho_decoded *as = &rewriter->decoder->as;
	const struct tacho_record *record = &rewriter->decoder->record;

	if (record->type == TACHO_RECORD_CALLCHAIN_DEFERRED)
		tacho_deferred_samples_release(&rewriter->deferred, record->tid, &as->deferred);
	else if (record->type == PERF_RECORD_EXIT ||
		 (record->type == PERF_RECORD_COMM && as->comm.exec))
		tacho_deferred_samples_release(&rewriter->deferred, record->tid, NULL);
	if (!rewriter->deferred.ready.length)
		return NULL;
	TACHO_TRY(take_released(rewriter, out));
	tacho_decode(rewriter->decoder, bytes, 0);
	return NULL;
}

struct tacho_error *tacho_rewriter_release_all(struct tacho_rewriter *rewriter,
					       struct tacho_text *out)
{
	tacho_deferred_samples_release_all(&rewriter->deferred);
	return take_released(rewriter, out);
}

struct tacho_error *tacho_rewriter_take(struct tacho_rewriter *rewriter, const void *bytes,
					struct tacho_text *out)
{
	const struct tacho_record *record = &rewriter->decoder->record;

	rewriter->unwound = rewriter->workers ? tacho_unwind_workers_next(rewriter->workers) : NULL;
	if (TACHO_UNLIKELY(tacho_moved_text_is_due(&rewriter->moved_text, rewriter->newest_ns)))
		TACHO_TRY(tacho_rewriter_restore_moved_text(rewriter, out));
	if (tacho_decode(rewriter->decoder, bytes, 0) != TACHO_DECODED)
		return NULL;
	if (rewriter->defers)
		TACHO_TRY(release_deferred(rewriter, bytes, out));
	if (record->type == TACHO_RECORD_CALLCHAIN_DEFERRED)
		return NULL;

	const struct tacho_route *route = tacho_schema_route(rewriter->schema, record->id);
	if (rewriter->schema->may_repeat && !route->tracks && !route->wakes &&
	    record->type != PERF_RECORD_LOST &&
	    tacho_duplicates_check(&rewriter->duplicates, route, record->tid))
		return NULL;
	rewriter->newest_ns = TACHO_MAX(rewriter->newest_ns, record->time_ns);
	if (record->type == PERF_RECORD_SAMPLE)
		return rewriter->defers &&
				       tacho_sample_awaits_user_frames(&rewriter->decoder->sample)
			       ? tacho_deferred_samples_hold(&rewriter->deferred,
							     &rewriter->decoder->sample)
			       : take_any_sample(rewriter, route, out);
	if (record->type == PERF_RECORD_MMAP2)
		return tacho_rewriter_take_mapping(rewriter, route, out);
	TACHO_TRY(take_side_band(rewriter, route, out));
	TACHO_TRY(tacho_rewriter_apply(rewriter));
	if (!rewriter->schema->sleeping)
		return NULL;

	/* A thread's waits are written even if it is never sampled. */
	struct tacho_record named = *record;
	if (record->type == PERF_RECORD_COMM)
		named.pid = rewriter->decoder->as.comm.pid;
	return tacho_rewriter_label(rewriter, &named, out);
}

void tacho_rewriter_pause(struct tacho_rewriter *rewriter, uint64_t now_ns, struct tacho_text *out)
{
	tacho_wall_clock_pause(&rewriter->wall, now_ns, out);
	tacho_call_timer_end_all(&rewriter->calls, TACHO_CALL_RUNNING, now_ns, out);
}

void tacho_rewriter_add_running_calls(const struct tacho_rewriter *rewriter, uint64_t now_ns,
				      struct tacho_file_totals *totals, struct tacho_text *out)
{
	tacho_call_timer_add_running(&rewriter->calls, now_ns, totals, out);
}

void tacho_rewriter_advance(struct tacho_rewriter *rewriter, uint64_t time_ns, uint64_t max_span_ns,
			    struct tacho_text *out)
{
	tacho_wall_clock_flush(&rewriter->wall, time_ns, max_span_ns, out);
	tacho_images_set_live(rewriter->images, rewriter->clock);
	tacho_cache_writer_advance(rewriter->cache_writer, rewriter->machines, time_ns);
	tacho_machines_retire(rewriter->machines,
			      TACHO_MIN(tacho_moment_at(time_ns, UINT64_MAX), rewriter->kept_from));
	tacho_call_timer_show_open(&rewriter->calls, time_ns);
	tacho_machines_forget_retired(rewriter->machines);
	tacho_runtime_processes_retire(&rewriter->runtimes.processes, time_ns);
}

bool tacho_rewriter_holds_round(const struct tacho_rewriter *rewriter)
{
	return tacho_deferred_samples_hold_round(&rewriter->deferred);
}

void tacho_rewriter_end_round(struct tacho_rewriter *rewriter)
{
	tacho_deferred_samples_end_round(&rewriter->deferred);
	tacho_wall_clock_end_round(&rewriter->wall,
				   TACHO_MAX(rewriter->totals.last_ns, rewriter->newest_ns));
}

tacho_moment tacho_rewriter_moment(const struct tacho_rewriter *rewriter)
{
	return tacho_moment_at(rewriter->newest_ns, rewriter->position);
}

void tacho_rewriter_keep_from(struct tacho_rewriter *rewriter, tacho_moment moment)
{
	if (moment != rewriter->kept_from)
		tacho_table_fini(&rewriter->wall.wakers.outsiders);
	rewriter->kept_from = moment;
}

void tacho_rewriter_synthesize(const struct tacho_rewriter *rewriter, tacho_moment moment,
			       struct tacho_text *out)
{
	tacho_synthesize_state(rewriter->machines, moment, rewriter->schema->synthetic.stored, out);
}

struct tacho_file_totals tacho_rewriter_totals(const struct tacho_rewriter *rewriter)
{
	return rewriter->totals;
}

struct tacho_error *tacho_rewriter_close_file(struct tacho_rewriter *rewriter)
{
	rewriter->totals = (struct tacho_file_totals){ 0 };
	rewriter->runtimes.functions.file++;
	tacho_table_fini(&rewriter->wall.wakers.outsiders);
	return tacho_rewriter_keep_symbols(rewriter);
}

struct tacho_error *tacho_rewriter_keep_symbols(struct tacho_rewriter *rewriter)
{
	return tacho_cache_writer_add_last(rewriter->cache_writer);
}
